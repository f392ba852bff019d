"""A hand-in is a set of files. These run for real."""

import json

import pytest

from corpus import as_bytes
from corpus.acceptance import DESCENT, LOAD, QR
from grader.files import write_tree
from support import ROOT, by_student, grade, rows, scores, zipped

RAIN = "rain = [1.5, 4.25, 8.0]"
SOLVER = b"""
import numpy as np
from grader import answer, given, hidden, marked
rain = given(np.array([1.5, 4.25, 8.0]))
@answer(points=2, forbid="np.sum")
def total(rain): return rain.sum()
@answer(points=3)
def spread(rain): return rain.std()
@hidden
def draw(rng): return {"rain": rng.uniform(1, 9, 3).round(2)}
"""
TOTAL, SPREAD = "total = sum(rain)", "import statistics\nspread = statistics.pstdev(rain)"


@pytest.mark.slow
def test_modules_packages_and_data_run_with_their_notebook(tmp_path):
    adding, uses_tools = (
        b"def add(values): return sum(values)",
        as_bytes([RAIN, "import tools\ntotal = tools.add(rain)"]),
    )
    uses_package = as_bytes([RAIN, "from mine.sums import add\ntotal = add(rain) * int(open('data/one.txt').read())"])
    files = {
        "reference/rain/solver.py": SOLVER,
        "reference/rain/data/tools.py": b"def add(values): return 0",
        "reference/draft/solver.py": b"def broken(:",
        "s/edits/rain.ipynb": uses_tools,
        "s/edits/tools.py": adding,
        "s/idle/rain.ipynb": uses_tools,
        "s/hides/rain.ipynb": uses_tools,
        "s/hides/tools.py": b"import numpy\ndef add(values): return numpy.sum(values)",
        "s/packs.zip": zipped(
            {"rain.ipynb": uses_package, "mine/sums.py": adding, "data/one.txt": "1", "notes.docx": ""}
        ),
        "s/large/rain.ipynb": as_bytes(["open('big.csv')"]),
        "s/large/big.csv": bytes(101 << 20),
        "canvas.zip": zipped(
            {"ann_1_51_rain.ipynb": uses_tools, "ann_1_52_tools-1.py": adding, "bob_2_53_rain.ipynb": uses_tools}
        ),
    }
    write_tree(tmp_path, files)
    grade("s/edits/rain.ipynb", cwd=tmp_path)
    assert scores(tmp_path / "results") == {"edits": 2}
    grade("s", "canvas.zip", cwd=tmp_path)
    expected = {"edits": 2, "idle": 0, "hides": 0, "packs": 2, "large": None, "ann_1": 2, "bob_2": 0}
    assert (scores(tmp_path / "results"), len(rows(tmp_path / "results"))) == (expected, 7)
    assert by_student(tmp_path / "results")["packs"]["files"] == ["rain.ipynb", "data/one.txt", "mine/sums.py"]
    assert "limit of 100 MB" in by_student(tmp_path / "results")["large"]["message"]


@pytest.mark.slow
def test_the_data_comes_from_the_course_and_parts_make_one_hand_in(tmp_path):
    labels = (ROOT / "reference/breast_cancer/data/train_b.data").read_bytes()
    files = {
        "edited/work.ipynb": as_bytes([LOAD, DESCENT, QR]),
        "edited/train_b.data": b"1\n" * 300,
        "renamed/work.ipynb": as_bytes([LOAD.replace("train_b.data", "labels.txt"), DESCENT, QR]),
        "renamed/labels.txt": labels,
        "parts/part1.ipynb": as_bytes([LOAD, DESCENT]),
        "parts/part2.ipynb": as_bytes([LOAD, QR]),
        "unsure/Untitled0.ipynb": as_bytes([LOAD, DESCENT]),
        "unsure/Untitled1.ipynb": as_bytes([LOAD, QR]),
    }
    write_tree(tmp_path / "s", files)
    grade("s", cwd=tmp_path)
    assert scores(tmp_path / "results") == {"edited": 10, "renamed": 10, "parts": 10, "unsure": None}


@pytest.mark.slow
def test_an_assignment_of_several_notebooks(tmp_path):
    def task(solution):
        return as_bytes([RAIN, f"### BEGIN SOLUTION\n{solution}\n### END SOLUTION"])

    write_tree(
        tmp_path / "reference/rain",
        {"solver.py": SOLVER, "solution/sums.ipynb": task(TOTAL), "solution/spreads.ipynb": task(SPREAD)},
    )
    grade("release", cwd=tmp_path)

    def filled(name, solution):
        handout = (tmp_path / "assignments/rain" / name).read_text(encoding="utf-8")
        return handout.replace("raise NotImplementedError", json.dumps(solution)[1:-1]).encode()

    both = {"sums.ipynb": filled("sums.ipynb", TOTAL), "spreads.ipynb": filled("spreads.ipynb", SPREAD)}
    write_tree(tmp_path / "s/rain/ann", both)
    write_tree(tmp_path / "s/rain/bob", both | {"spreads.ipynb": filled("spreads.ipynb", "spread = 1 / 0")})
    grade("s", cwd=tmp_path)
    assert scores(tmp_path / "results") == {"ann": 5, "bob": 2}
    failed = by_student(tmp_path / "results")["bob"]["checks"][1]
    assert (failed["notebook"], "ZeroDivisionError" in failed["message"]) == ("spreads.ipynb", True)


def test_the_finished_copy_counts_while_an_essay_waits(tmp_path):
    files = {"s/ann/rain (1).ipynb": as_bytes([RAIN, TOTAL]), "s/ann/rain.ipynb": as_bytes([RAIN])}
    write_tree(tmp_path, files | {"reference/rain/solver.py": SOLVER + b'essay = marked("Why?", points=1)'})
    grade("s", cwd=tmp_path)
    assert by_student(tmp_path / "results")["ann"]["file"] == "ann/rain (1).ipynb"
