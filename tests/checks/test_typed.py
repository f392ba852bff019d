"""Recognising and replacing data that is typed into cells."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.course.data.typed import replace_typed

OLD = np.array([[10, 17], [13, 18], [15, 18], [19, 16], [23, 17], [25, 16]])
LAYOUTS = [
    lambda p: f"x = {p[:, 0].tolist()}\ny = {tuple(p[:, 1].tolist())}",
    lambda p: f"rows = {p.tolist()}",
    lambda p: f"rows = {p[::-1, ::-1].astype(float).tolist()}",
    lambda p: f"a, b, c, d = {p[3:, 0].tolist()}, {p[3:, 1].tolist()}, {p[:3, 0].tolist()}, {p[:3, 1].tolist()}",
    lambda p: f"rows = {[{'id': n, 'x1': int(x), 'x2': int(y)} for n, (x, y) in enumerate(p)]}",
    lambda p: "text = " + repr("\n".join(f"{x},{y}" for x, y in p)),
    lambda p: "%%writefile d.tsv\n" + "\n".join(f"{x}\t{y}\tblue" for x, y in p),
    lambda p: "\n".join(f"p{n} = P(x={x}, y={y})  # row 10 of 17" for n, (x, y) in enumerate(p)),
    lambda p: f"x, y = {p[[4, 0, 3, 1, 5, 2]].T.tolist()}",
]


@given(st.sampled_from(LAYOUTS), st.lists(st.integers(-99, 99), min_size=12, max_size=12))
def test_the_data_is_replaced_and_nothing_else(layout, numbers):
    new, other = np.reshape(numbers, (6, 2)), "plt.figure(figsize=(10, 17)); n = 13"
    result = replace_typed({1: other, 2: layout(OLD)}, {"points": OLD}, {"points": new})
    assert result.found == {"points"}
    assert result.cells[2] == layout(new)


def test_unrelated_numbers_beside_whole_columns_stay():
    cells = {1: LAYOUTS[0](OLD), 2: "plt.figure(figsize=(10, 17)); n = 13"}
    assert replace_typed(cells, {"points": OLD}, {"points": OLD + 1}).cells[2] == cells[2]


def test_data_in_a_comment_or_with_a_slip_is_not_found():
    for source in (f"# {OLD.tolist()}", LAYOUTS[0](OLD).replace("15", "14")):
        assert not replace_typed({1: source}, {"points": OLD}, {"points": OLD + 1}).found


@pytest.mark.slow
def test_hostile_text_is_scanned_once():
    for source in ("1" * 300_000 + "a", "'\\" * 300_000, "17, " * 300_000):
        assert replace_typed({1: source}, {"points": OLD}, {"points": OLD + 1}).cells == {1: source}


@given(st.integers(0, 999))
def test_a_table_of_few_values_is_replaced_and_the_code_after_it_stays(seed):
    rng = np.random.default_rng(seed)
    old, new = rng.integers(0, 4, (2, 6, 6))
    after = f"\nx = sorted(v)[{old[0, 2]}] + W[{old[1, 2]}, {old[2, 2]}]"
    result = replace_typed({1: f"W = {old.tolist()}{after}"}, {"W": old}, {"W": new})
    assert (result.cells[1], result.found) == (f"W = {new.tolist()}{after}", {"W"})
