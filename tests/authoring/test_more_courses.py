"""Courses as they are really kept: otter's tests without a master, its old format, and nbgrader's configuration."""

import json
import pprint
from unittest.mock import patch

import pytest

from grader import gradescope
from grader.authoring.importing.command import import_assignment
from grader.authoring.verify import _solution_score
from grader.batch.grading import Grader, Settings, Task
from grader.errors import GradeError
from grader.files import read_tree, write_tree
from grader.handouts.release import handout_files
from notebooks import code, raw, role, text, write
from support import check, grade, scores, zipped


class Imported:
    def __init__(self, course, told, runner):
        with patch("grader.batch.grading.Runner", return_value=runner):
            self.grader = Grader(Settings(course=course, secret=b"tests"))
        (self.assignment,) = self.grader.course.chosen([])
        self.course, self.told = course, "\n".join(told)

    def row(self, *cells, **files):
        content = write(self.course / "work.ipynb", list(cells)).read_bytes()
        return self.grader.grade(Task({"work.ipynb": content}, self.assignment.name, files)).row

    def handout(self):
        return {name: content.decode() for name, content in handout_files(self.assignment).items()}

    def solution_faults(self):
        def graded(notebooks, name, files):
            outcome = self.grader.grade(Task(notebooks, name, files))
            return outcome.row, outcome.judged.evidence

        return list(_solution_score(graded, self.assignment, []))


@pytest.fixture
def imported(tmp_path, homework_runner):
    def run(source, files):
        for name, content in files.items():
            if isinstance(content, list):
                write(tmp_path / name, content)
            else:
                write_tree(tmp_path, {name: content if isinstance(content, bytes) else content.encode()})
        course = tmp_path / "course"
        return Imported(course, import_assignment(tmp_path / source, course), homework_runner)

    return run


CASES = [{"code": "\n    >>> total\n    6\n    ", "hidden": False}, {"code": ">>> total + 1000 == int('1006')\nTrue"}]
DOCTESTS = {"name": "q1", "points": 2, "suites": [{"cases": CASES, "type": "doctest"}]}
FUNCTIONS = """\
from otter.test_files import test_case
OK_FORMAT = False
name = "q2"
expected = "Ada"

@test_case(points=1, hidden=False)
def test_name(name):
    assert name == expected

@test_case(points=3, hidden=True)
def test_own(env, expected):
    assert expected == open("key.txt").read()
"""
TESTS = {"tests/q1.py": f"test = {pprint.pformat(DOCTESTS)}", "tests/q2.py": FUNCTIONS, "tests/__init__.py": ""}
OPENING = code("# Initialize Otter\nimport otter\ngrader = otter.Notebook('lab.ipynb')")


def lab(total, name):
    return [OPENING, code(total), code('grader.check("q1")'), code(name), code('grader.check("q2")'), code("total = 0")]


RIGHT = lab("total = sum([1, 2, 3])", "name, expected = 'Ada', open('names.txt').read()")
SUPPORT = {"key.txt": "Bo", "names.txt": "Bo"}
STUBS = lab("total = ...", "names = open('names.txt').read()\n...")


def test_a_folder_of_tests_beside_the_students_notebook(imported):
    lesson = imported("lab", {f"lab/{name}": each for name, each in (TESTS | SUPPORT | {"lab.ipynb": STUBS}).items()})
    assert "Students get: names.txt" in lesson.told and "hidden tests get: key.txt" in lesson.told
    assert [lesson.row(*cells).score for cells in (RIGHT, STUBS, lab("total = 6", "name = 'Ada'"))] == [6, 0, 3]
    notebook = lesson.handout()["lab.ipynb"]
    assert "otter" not in notebook and "1006" not in notebook and ">>> total" in notebook


@pytest.mark.slow
def test_an_autograder_zip_alone(tmp_path):
    members = TESTS | {f"files/{name}": each for name, each in SUPPORT.items()}
    (tmp_path / "lab-autograder_2026.zip").write_bytes(
        zipped(members | {"otter_config.json": '{"points_possible": 3}'})
    )
    assert "worth 3" in grade("import", "lab-autograder_2026.zip", "--course", ".", cwd=tmp_path).stdout
    write(tmp_path / "s/ann/work.ipynb", RIGHT)
    write(tmp_path / "s/bob/work.ipynb", lab("total = 6", ""))
    grade("s", cwd=tmp_path)
    assert scores(tmp_path / "results") == {"ann": 3, "bob": 1}
    assert "your old handout" in grade("release", cwd=tmp_path).stdout and not (tmp_path / "assignments").exists()


def test_a_notebook_with_unmarked_answers_never_goes_out(imported):
    lesson = imported("lab/lab.ipynb", {f"lab/{name}": each for name, each in (TESTS | {"lab.ipynb": RIGHT}).items()})
    assert not lesson.assignment.has_handout


def test_tests_in_the_metadata_of_a_solution(imported, tmp_path):
    write(tmp_path / "lab.ipynb", lab("total = sum([1, 2, 3])  # SOLUTION", "")[:3], otter={"tests": {"q1": DOCTESTS}})
    lesson = imported("lab.ipynb", {})
    assert lesson.solution_faults() == [] and "total = ..." in lesson.handout()["lab.ipynb"]


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("tests/q1.py", "test = make()", "q1.py cannot be read"),
        ("otter_config.json", "{'seed': 1}", "otter_config.json"),
        ("otter_config.json", '{"score_threshold": 0.5}', "score_threshold"),
    ],
)
def test_what_cannot_be_followed_is_refused(imported, tmp_path, name, content, named):
    with pytest.raises(GradeError, match=named):
        imported("lab", {f"lab/{each}": data for each, data in (TESTS | {name: content}).items()})
    assert not (tmp_path / "course").exists()


def old_question(settings, prompt="A question."):
    return text(f"{prompt}\n```\nBEGIN QUESTION\n{settings}\n```")


def test_otters_old_format(imported):
    cells = [
        text("```\nBEGIN ASSIGNMENT\ngenerate:\n  points: 10\n```"),
        code("import otter\nimport math\ngrader = otter.Notebook()"),
        old_question("name: q1\npoints: 2"),
        code("root = math.sqrt(16)  # SOLUTION"),
        code("# TEST\nroot > 0", "True"),
        code("## Hidden Test ##\nroot * 1111", "4444.0"),
        old_question("name: why\nmanual: true\npoints: 3", "Why?"),
        text("**Solution:** Four fours are sixteen."),
        code("root = None"),
    ]
    lesson = imported("hw.ipynb", {"hw.ipynb": cells})
    assert lesson.assignment.points == {"q1": 10, "why": 3}
    notebook = lesson.handout()["hw.ipynb"]
    assert not any(secret in notebook for secret in ("sqrt", "1111", "sixteen", "otter", "BEGIN"))
    assert "import math" in notebook and "Why?" in notebook
    assert check(lesson.row(cells[1], code("root = 3"), code('grader.check("q1")'), cells[-1]), "q1").points == 5


def master(solution, *tests):
    edges = [
        raw(f"# {edge}") for edge in ("BEGIN SOLUTION", "END SOLUTION", "BEGIN TESTS", "END TESTS", "END QUESTION")
    ]
    return [raw("# BEGIN QUESTION\nname: q1"), edges[0], code(solution), *edges[1:3], *tests, *edges[3:]]


def test_verify_says_why_a_hidden_doctest_fails(imported):
    cells = master("import numpy as np\nx = np.ones(2).sum()  # SOLUTION", code("# HIDDEN\nx == 2", "True"))
    (fault,) = imported("hw.ipynb", {"hw.ipynb": cells}).solution_faults()
    assert "x == 2 gives np.True_, and should give True" in fault and "numpy<2" in fault


def test_a_failed_import_in_the_solution_is_named(imported, homework):
    cells = [code("from nowhere import *"), *master("x = two()  # SOLUTION", code("x", "2"))]
    (fault,) = imported("hw.ipynb", {"hw.ipynb": cells}).solution_faults()
    assert "needs nowhere" in fault
    with pytest.raises(GradeError, match="No module named 'nowhere'"):
        homework("from nowhere import *", "x = two()  # SOLUTION\ncheck('x', points=1)")


ANSWER = role("answer", "### BEGIN SOLUTION\nx = 6 * 7\n### END SOLUTION", solution=True)


def cell_of_tests(source):
    return role("tests", source, grade=True, points=1)


PLAIN = {
    "source/hw/hw.ipynb": [ANSWER, cell_of_tests("assert x == 42")],
    "source/hw/key.csv": "42",
    "source/hw/in.csv": "6",
}


@pytest.mark.parametrize(
    "config",
    [
        'c.CourseDirectory.ignore.append("key.csv")',
        'from hub import P\nc.Authenticator.plugin = P\nOURS = ["key.*"]\nc.CourseDirectory.ignore = OURS',
        'import os\nif not os.environ.get("NO_SUCH_NAME"):\n    c.CourseDirectory.ignore.extend(["key.csv"])',
        'c.CourseDirectory.include = ["*.ipynb", "in.csv"]',
    ],
)
def test_what_nbgrader_withheld_stays_withheld(imported, config):
    lesson = imported("source/hw", PLAIN | {"nbgrader_config.py": f"c = get_config()\n{config}"})
    assert sorted(lesson.handout()) == ["README.md", "hw.ipynb", "in.csv"]


@pytest.mark.parametrize(
    "config",
    [
        "from mine import HIDE\nc.CourseDirectory.ignore = HIDE",
        "load_subconfig('more.py')",
        "c.Assign.preprocessors = ['x']",
    ],
)
def test_a_configuration_that_cannot_be_read_is_refused(imported, config):
    with pytest.raises(GradeError, match=r"nbgrader_config\.py"):
        imported("source/hw", PLAIN | {"nbgrader_config.py": config})


def test_a_courses_timeout_delimiters_and_editable_files(imported):
    config = """\
c.ExecutePreprocessor.timeout = 120
c.ClearSolutions.begin_solution_delimeter = "ANFANG"
c.ClearSolutions.end_solution_delimeter = "SCHLUSS"
c.Autograde.exclude_overwriting = {"hw": ["mine.py"]}"""
    answer = role("answer", "import mine\n# ANFANG\nx = 6 * 7\n# SCHLUSS", solution=True)
    files = {"source/hw/hw.ipynb": [answer, cell_of_tests("assert mine.y == 2")], "source/hw/mine.py": "y = 1"}
    lesson = imported("source/hw", files | {"nbgrader_config.py": config})
    assert lesson.assignment.limits.cell_seconds == 120
    assert "import mine" in lesson.handout()["hw.ipynb"] and "6 * 7" not in lesson.handout()["hw.ipynb"]
    assert lesson.row(code("import mine"), **{"mine.py": b"y = 2"}).score == 1


def test_shared_helpers_and_data_reach_the_runs_and_no_handout(imported):
    given = code("import os, sys\nsys.path.append('../..')\nimport helpers\nrows = helpers.read('../../data/rows.txt')")
    hidden = "### BEGIN HIDDEN TESTS\nassert x == int(open(os.path.join('..', 'key.txt')).read())\n### END HIDDEN TESTS"
    files = {
        "source/hw/hw.ipynb": [given, ANSWER, cell_of_tests(f"assert rows == '6'\n{hidden}")],
        "helpers.py": "from more import read",
        "more.py": "def read(path):\n    return open(path).read()",
        "data/rows.txt": "6",
        "source/key.txt": "42",
        "source/other/solution.py": "x = 1",
    }
    lesson = imported("source/hw", files)
    kept = {name for name in read_tree(lesson.assignment.folder) if not name.startswith("solution/")}
    assert kept == {"shared/helpers.py", "shared/more.py", "shared/data/rows.txt", "private/key.txt"}
    assert sorted(lesson.handout()) == ["README.md", "hw.ipynb"]
    assert lesson.row(given, code("x = 42")).score == 1


def test_tests_see_what_nbgrader_gave_them(imported):
    tests = cell_of_tests("""\
import json, os
from nose.tools import timed, with_setup
assert os.environ["NBGRADER_EXECUTION"] == "autograde"
assert "mine" in json.load(open("hw.ipynb"))["cells"][0]["source"]
assert with_setup(print)(timed(5)(lambda: x))() == 42""")
    lesson = imported("source/hw", {"source/hw/hw.ipynb": [ANSWER, tests]})
    assert [lesson.row(code(source), tests).score for source in ("x = 42  # mine", "x = 42")] == [1, 0]


def test_slips_that_the_old_tool_takes_and_cells_that_it_keeps_back(imported):
    cells = [
        role("answer", "### BEGIN SOLUTION\nx = 6 * 7\n### END SOLUTION\n### END SOLUTION", solution=True),
        role("notes", "For markers: accept a sum.", "markdown", remove=True),
        code("1 / 0", editable=False, deletable=False, tags=["raises-exception"], answer="42"),
        role("essay", "Because.", "markdown", solution=True, grade=True, points=0),
    ]
    page = "<pre><span>### BEGIN SOLUTION</span></pre>"
    lesson = imported("source/hw", {"source/hw/hw.ipynb": cells, "source/hw/hw.html": page})
    assert lesson.assignment.points == {"essay": 0} and "Kept from students" in lesson.told
    handout = lesson.handout()
    assert "hw.html" not in handout and "markers" not in handout["hw.ipynb"]
    raising = json.loads(handout["hw.ipynb"])["cells"][1]
    assert raising["metadata"] == {"editable": False, "deletable": False, "tags": ["raises-exception"]}
    assert lesson.row(*cells).status == "review"


def test_gradescope_shows_hidden_tests_only_once_they_are_published(imported):
    lesson = imported("lab", {f"lab/{name}": each for name, each in (TESTS | SUPPORT | {"lab.ipynb": STUBS}).items()})

    def shown(cells):
        tests = gradescope._results(lesson.row(*cells), lesson.assignment)["tests"]
        return [test for test in tests if test["visibility"] == "visible"]

    assert shown(RIGHT) == shown(lab("total = 6", "name = 'Ada'")) != shown(STUBS)
    assert not any("score" in test for test in shown(RIGHT))
