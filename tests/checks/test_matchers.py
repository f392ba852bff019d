import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader import close, exact, labels, up_to_scale, up_to_sign
from grader.checks.matchers import by_kind, custom
from grader.checks.values.forms import as_plain, as_result
from grader.words.wording import worded

vectors = st.lists(st.floats(0.01, 100) | st.floats(-100, -0.01), min_size=2, max_size=8).map(np.array)
EVERY = [by_kind(), close(), exact(), up_to_sign(), up_to_scale(), labels(), custom(lambda *_: True)]


@pytest.mark.parametrize("matcher", EVERY)
@given(reference=vectors, flaw=st.sampled_from([np.nan, np.inf, -np.inf]))
def test_only_a_finite_value_of_the_right_shape_can_pass(matcher, reference, flaw):
    assert matcher.matches(reference.copy(), reference)
    for value in (np.r_[flaw, reference[1:]], reference[:1], np.array(reference[0]), np.tile(reference, (2, 1))):
        assert not matcher.matches(value, reference)
        assert not matcher.confirms(value, reference)
        assert worded(matcher.difference(value, reference))


@given(reference=vectors, factor=st.floats(1.2, 1e6))
def test_sign_and_scale(reference, factor):
    assert up_to_sign().matches(-reference, reference)
    assert not close().matches(-reference, reference)
    assert not up_to_sign().matches(factor * reference, reference)
    assert up_to_scale().matches(-factor * reference, reference)
    assert not up_to_scale().matches(0 * reference, reference)


def test_tolerance_scales_with_the_reference_and_not_the_answer():
    assert not close(rtol=1).matches(np.array([1e9, 1e9]), np.array([1.0, 1.0]))
    assert close().matches(np.array(1e-12), np.array(0.0))
    assert not close().matches(np.array(1e-3), np.array(0.0))


@pytest.mark.parametrize(
    ("value", "strict", "either"),
    [
        (["No", " YES", "yes"], True, True),
        (["yes", "no", "no"], False, False),
        (["no", "yes", "maybe"], False, False),
        ([-1.0, 1, 1], True, True),
        ([False, True, True], True, True),
        ([0.0, 1, 1], True, True),
        ([-0.3, 0, 7], True, True),
        ([0.3, -2, -7], False, True),
        ([1.0, 1, 1], False, False),
    ],
)
def test_labels(value, strict, either):
    reference = np.array(["no", "yes", "yes"])
    assert labels(["no"], ["yes"]).matches(np.array(value), reference) == strict
    assert labels(["no"], ["yes"], either_sign=True).matches(np.array(value), reference) == either


TABLE = pd.DataFrame({"name": ["a", "b"], "mean": [1.0, 2.0], "count": [1_000_000, 3]})


@pytest.mark.parametrize(
    ("table", "difference"),
    [
        (TABLE[["count", "mean", "name"]].assign(mean=[1.00001, 2]), ""),
        (TABLE.set_index("name"), ""),
        (TABLE.rename_axis("row"), ""),
        (TABLE.assign(more=0), "it has more, which the task does not ask for."),
        (TABLE.drop(columns="mean"), "it lacks mean."),
        (TABLE[::-1], "its rows are in another order, as name shows."),
        (TABLE.assign(mean=[1.0, 3]), "row 2 is {'name': 'b', 'mean': 3, 'count': 3}, and its mean is wrong."),
        (
            TABLE.assign(count=[1_000_001, 3]),
            "row 1 is {'name': 'a', 'count': 1000001, 'mean': 1}, and its count is wrong.",
        ),
    ],
)
def test_a_table_has_the_columns_that_were_asked_for(table, difference):
    value, reference = as_plain(table), as_plain(TABLE)
    assert by_kind().matches(value, reference) == (not difference)
    assert not difference or worded(by_kind().difference(value, reference)) == difference


CONTAINERS = [
    lambda n: n,
    lambda n: [n, 1],
    lambda n: (n, 0.5),
    lambda n: ("total", n),
    lambda n: {"total": n, "mean": 0.5},
    lambda n: {"a": {"b": [n, [0.5]]}},
    lambda n: {n},
    lambda n: [("a", n), ("b", -1)],
    lambda n: pd.DataFrame({"total": [n, 1], "mean": [0.5, 0.5]}),
]


@given(st.sampled_from(CONTAINERS), st.integers(0, 99) | st.integers(2**50, 2**65) | st.integers(10**30, 10**300))
def test_whole_numbers_are_exact_at_any_size_and_in_any_container(container, number):
    reference = as_result(container(number))
    assert by_kind().matches(as_result(container(number)), reference)
    assert not by_kind().matches(as_result(container(number + 1)), reference)
    assert by_kind().matches(as_result(container(float(number))), reference) == (float(number) == number)


def test_fractions_inside_uneven_results_have_a_tolerance():
    reference = as_result([[0.1234565], [1, 2]])
    assert by_kind().matches(as_result(([0.12345649], (1, 2))), reference)
    assert not by_kind().matches(as_result([[0.1234565, 1], [2]]), reference)
