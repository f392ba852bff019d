"""No shortcut changes a verdict."""

import json
from contextlib import closing
from textwrap import dedent

import pytest
from nbformat.v4 import new_output

import test_importing as importing
from corpus import as_bytes, saved
from grader.batch.grading import Grader, Settings
from grader.course.handouts.release import released
from grader.files import write_tree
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


def with_pictures(content, **errors):
    """Each cell that plots has its picture saved, and the error that `errors` names for it."""
    notebook = json.loads(content)
    for cell in (cell for cell in notebook["cells"] if "plt." in cell["source"]):
        cell["outputs"].append(new_output("display_data", {"image/png": "AAAA"}))
        cell["outputs"] += [new_output("error", ename=errors[word]) for word in errors if word in cell["source"]]
    return json.dumps(notebook).encode()


OWN_PLOTS = {
    "plt.plot(x)\ntotal = x.sum()": 1,
    "plt.plott(x)\ntotal = x.sum()": 0,  # the saved error kept the answer from being computed
    "plt.plot(x)\ntotal = plt.gca().lines[0].get_ydata().sum()": 1,
    "total = plt.hist(x, 1, weights=x)[0][0]": 1,
    "plt.plot(x.__imul__(2))\ntotal = x.sum()": 0,
    "plt.plot(x)\ntotal = x.sum() + 1": 0,
}


def test_drawing_whose_picture_was_saved(tmp_path):
    files = {"hw/solution.ipynb": lesson(DATA, solved("total = x.sum()") + "check('total', points=1)", DRAW)}
    with course_of(tmp_path, files) as grader:
        handout = [cell.source for cell in released(grader.course.load("hw"))["hw.ipynb"] if cell.source]
        for code, points in OWN_PLOTS.items():
            cells = [code if "YOUR CODE" in source else source for source in handout]
            slow, quick = both_ways(grader, with_pictures(lesson(*cells, saved={0: ""}), plott="AttributeError"), "hw")
            assert slow == quick, code
            assert quick[1][0][1] == points, code


def test_an_answer_inside_a_function_after_a_given_plot_that_is_left_out(tmp_path):
    plot = "for value in x:\n    height = value / 2\n    plt.plot([0, height])"
    table = "for entry in x:\n    half = entry / 2\n    print(half)"
    tasks = [solved("total = x.sum()") + "check('total', points=1)", solved("top = x.max()") + "check('top', points=2)"]
    with course_of(tmp_path, {"hw/solution.ipynb": lesson(DATA, plot, table, *tasks, DRAW)}) as grader:
        answers = iter(["def show():\n    added = x.sum()\nshow()", "top = x.min()"])
        handout = [cell.source for cell in released(grader.course.load("hw"))["hw.ipynb"] if cell.source]
        cells = [next(answers) if "YOUR CODE" in source else source for source in handout]
        slow, quick = both_ways(grader, with_pictures(lesson(*cells, saved={0: ""})), "hw")
        assert slow == quick
        assert [points for _, points, *_ in quick[1]] == [1, 0]


def test_a_module_that_reads_the_data_when_it_is_imported(tmp_path):
    given = "import numpy as np\nx = np.loadtxt('x.csv')"
    files = {
        "hw/solution.ipynb": lesson(given, solved("total = x.sum()") + "check('total', points=1)"),
        "hw/data/x.csv": "".join(f"{number * 1.37}\n" for number in range(20)),
    }
    with course_of(tmp_path, files) as grader:
        work = task(lesson("from tools import x\ntotal = x.sum()"), "hw", **{"tools.py": given.encode()})
        assert grader.grade(work).row.score == 1


def test_passing_the_hidden_tests_shows_nothing_of_their_run(tmp_path):
    test = "@test(points=1, hidden=True)\ndef unseen():\n    assert double(4711) == 9422"
    answer = "def double(n):\n    return 2 * n"
    with course_of(tmp_path, {"hw/solution.ipynb": lesson(solved(answer), test)}) as grader:
        spy = "print('fresh' + 'ly', get_ipython().job.needs)"
        for printed, shown in (({2: "from home"}, "from home"), (None, "freshly")):
            outcome = grader.grade(task(lesson(answer, spy, saved=printed), "hw"))
            assert outcome.row.score == 1
            assert shown in outcome.judged.page
            assert "4711" not in outcome.judged.page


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


def test_a_slow_draft_leaves_time_for_the_final_function(tmp_path):
    solver = """
        from grader import Limits, function, given, hidden
        limits = Limits(cell_seconds=0.3, notebook_seconds=1.5)
        n = given([1, 2])
        @function(points=1, each=True)
        def double(n): return 2 * n
        @hidden
        def draw(rng): return {"n": rng.integers(10, 99, 2).tolist()}
        """
    draft = "import time\ndef double(n):\n    time.sleep(2 * (n > 9))\n    return n + n"
    with course_of(tmp_path, {"hw/solver.py": dedent(solver)}) as grader:
        assert grader.grade(task(lesson(draft, "def double(n):\n    return 2 * n"), "hw")).row.score == 1
