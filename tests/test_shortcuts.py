"""No shortcut changes a verdict."""

from contextlib import closing

import pytest

import test_importing as importing
from corpus import as_bytes, saved
from grader.course.release import released
from grader.files import write_tree
from grader.grading import Grader, Settings
from support import ROOT, course_of, grade, lesson, solved, task
from test_corpus import EVERY

DATA = "import matplotlib.pyplot as plt\nimport numpy as np\nx = np.array([12.5, 17.1, 9.4, 22.8, 15.3])"
DRAW = "@hidden\ndef draw(rng, x): return {'x': rng.uniform(5, 40, 5).round(1)}"
# Each given cell reaches the answer by another way than a variable.
INDIRECT = {
    "file": ("x.tofile('x.bin')", "total = np.fromfile('x.bin').sum()"),
    "random": ("np.random.seed(3)\nnoise = np.random.normal(size=4)", "total = x.sum() + np.random.normal()"),
    "figure": (
        "%config InlineBackend.close_figures = False\nplt.plot(x)",
        "total = plt.gca().lines[0].get_ydata().sum()",
    ),
    "alias": ("same = x\nsame[0] = same[1]", "total = x.sum()"),
}


def both_ways(grader, content, assignment):
    rows = []
    for grader.judge.shortcuts in (False, True):
        row = grader.grade(task(content, assignment)).row
        rows.append((row.status, [(each.id, each.points, each.undecided, each.message) for each in row.checks]))
    return rows


@pytest.mark.parametrize("way", INDIRECT)
def test_given_cells_with_effects(tmp_path, way):
    given, answer = INDIRECT[way]
    files = {
        "hw/solution.ipynb": lesson(
            DATA, "print('unrelated')", given, solved(answer) + "check('total', points=1)", DRAW
        )
    }
    with course_of(tmp_path, files) as grader:
        handout = [cell.source for cell in released(grader.course.load("hw"))["hw.ipynb"]]
        for code, points in ((answer, 1), (answer + " + 1", 0)):
            cells = [code if "YOUR CODE" in source else source for source in handout if source]
            slow, quick = both_ways(grader, lesson(*cells, saved={2: "unrelated\n"}), "hw")
            assert slow == quick
            assert quick[1][0][1] == points


@pytest.fixture(scope="module")
def graders():
    with (
        closing(Grader(Settings(course=ROOT, secret=b"tests"))) as bundled,
        closing(Grader(Settings(course=ROOT / "tests/corpus/course", secret=b"tests"))) as other,
    ):
        yield lambda name: bundled if name in bundled.course.names else other


def one_in(count, cases):
    """The others are slow tests."""
    return [pytest.param(case, marks=[pytest.mark.slow] * bool(index % count)) for index, case in enumerate(cases)]


@pytest.mark.parametrize("case", one_in(25, saved.CASES))
def test_saved_notebooks(graders, case):
    slow, quick = both_ways(graders(case["assignment"]), saved.content(case), case["assignment"])
    assert slow == quick


@pytest.mark.parametrize("case", one_in(40, EVERY))
def test_the_corpus(graders, case):
    slow, quick = both_ways(graders(case.assignment), as_bytes(case.cells), case.assignment)
    assert slow == quick


def test_an_imported_course(tmp_path):
    importing.write(tmp_path / "hw.ipynb", importing.OTTER)
    write_tree(tmp_path, {"n.txt": b"43210", "key.txt": b"86420"})
    grade("import", "hw.ipynb", "--course", "course", cwd=tmp_path)
    with course_of(tmp_path / "course", {}) as grader:
        for answers, score in ((("x = 86420", "x = 4712", "y = [7, 8]"), 9), (("x = 2", "x = 5", "y = [1, 2]"), 2)):
            importing.write(tmp_path / "work.ipynb", importing.from_otter(*answers))
            slow, quick = both_ways(grader, (tmp_path / "work.ipynb").read_bytes(), "hw")
            assert slow == quick
            assert sum(points for _, points, *_ in quick[1]) == score
