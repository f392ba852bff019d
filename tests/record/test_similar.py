"""Similar work: disguised copies are listed, honest students are not, and no score changes."""

import json
import random
import re

import pytest

from corpus import save, saved
from grader.checks.source.code import Code
from grader.checks.source.passages import pieces_of
from grader.intake.notebook import code_of, read_notebook
from grader.limits import Limits
from grader.record.rows import Row
from grader.record.similar import similar_pairs
from support import RIGHT, grade, scores

ORIGINAL = [
    "def spread(values):\n    centre = sum(values) / len(values)\n"
    "    return (sum((value - centre) ** 2 for value in values) / len(values)) ** 0.5, centre",
    "def scaled(values):\n    width, centre = spread(values)\n"
    "    return [(value - centre) / width for value in values]",
    "table = np.array(list(zip(scaled(x1), scaled(x2))))\ngap = table[3:].sum(axis=0) / 3 - table[:3].sum(axis=0) / 3\n"
    "w = gap / max(abs(gap))\nw = w / (w[0] ** 2 + w[1] ** 2) ** 0.5",
]
NAMES = {"spread": "f", "scaled": "g", "values": "xs", "value": "x", "centre": "m", "table": "Z", "gap": "d"}


def disguised(cells):
    renamed = [re.sub(r"\w+", lambda word: NAMES.get(word[0], word[0]), cell) for cell in cells]
    return [f"# My own work\n{renamed[1]}", "note = 'thinking'", f"{renamed[0]}  # the deviation", renamed[2]]


def pairs_among(notebooks):
    rows = [Row(student=name, file="", assignment="a", hand_in=number) for number, name in enumerate(notebooks)]
    codes = [Code(dict(enumerate(cells, 1))) for cells in notebooks.values()]
    pieces = {number: pieces_of(code.statements, code.cells, code.imports) for number, code in enumerate(codes)}
    return [pair.students for pair in similar_pairs(rows, pieces)]


@pytest.mark.slow
def test_a_disguised_copy_is_listed_and_changes_nothing(tmp_path):
    start = RIGHT[:-2]
    for name, cells in {"ann": [*start, *ORIGINAL], "bob": [*start, *disguised(ORIGINAL)]}.items():
        save(tmp_path / f"in/{name}/chapter8.ipynb", cells)
    for name in ("cy", "di", "ed"):
        save(tmp_path / f"in/{name}/chapter8.ipynb", [f"author = {name!r}", *RIGHT])
    grade(tmp_path / "in", "--out", tmp_path / "out")
    (pair,) = json.loads((tmp_path / "out/results.json").read_bytes())["similar"]
    assert (pair["assignment"], pair["students"]) == ("chapter8", ["ann", "bob"])
    assert any("def spread" in each["code"][0] and "def f" in each["code"][1] for each in pair["passages"])
    assert scores(tmp_path / "out")["ann"] == scores(tmp_path / "out")["bob"] == 6
    assert not any(b"bob" in page.read_bytes() for page in tmp_path.glob("out/feedback/ann*"))


def test_what_much_of_the_class_writes_does_not_count():
    assert pairs_among({f"s{number}": ORIGINAL for number in range(7)}) == []


def test_a_copy_is_found_in_a_class_of_varied_work():
    rng = random.Random(0)
    own = [code_of(read_notebook(saved.content(case), Limits())).values() for case in saved.CASES]
    cells = [cell for notebook in own for cell in notebook]
    notebooks = {f"s{number}": rng.sample(cells, 3) for number in range(20)}
    assert ("ann", "bob") in pairs_among(notebooks | {"ann": ORIGINAL, "bob": disguised(ORIGINAL)})


def test_a_copy_under_a_magic_is_found_and_parallel_lines_keep_their_order():
    assert pairs_among({"ann": ORIGINAL, "bob": [f"%%time\n{cell}" for cell in ORIGINAL]}) == [("ann", "bob")]
    lines = [f"{name} = ({name} - {name}.mean(axis=0)) / {name}.std(axis=0) + max(abs({name}))" for name in "abc"]
    code = Code({1: "\n".join([*lines, *ORIGINAL])})
    rows = [Row(student=name, file="", hand_in=number) for number, name in enumerate("xy")]
    (pair,) = similar_pairs(rows, dict.fromkeys([0, 1], pieces_of(code.statements, code.cells, code.imports)))
    assert pair.passages[0].code[0] == pair.passages[0].code[1] and pair.passages[0].code[1].startswith(
        "\n".join(lines)
    )
