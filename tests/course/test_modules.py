"""Assignments in which students edit .py files."""

import json

import pytest

from grader.course.lessons.modules import read_modules
from grader.errors import GradeError
from grader.files import read_tree, write_tree
from grader.handouts.release import handout_files
from support import by_student, check, grade, lesson, scores, solved, zipped

MODULE = """\
import math


def norm(values):
    ### BEGIN SOLUTION
    return math.sqrt(sum(each * each for each in values))
    ### END SOLUTION


def unit(values):
    length = norm(values)  # SOLUTION
    return [each / length for each in values]
"""
NORM = "import math\ndef norm(values):\n    return sum(each**2 for each in values) ** 0.5\n"
UNIT = "def unit(values):\n    return [each / norm(values) for each in values]\n"
NO_ROOT = NORM.replace(" ** 0.5", "")
CHECKS = """\
check("norm", points=1, calls=[[3, 4]], hidden_calls=[[1, 2, 2]], forbid=["hypot"])
check("unit", points=2, calls=[[3, 4]], hidden_calls=[[1, 5]])"""
FILES = {
    "data/geo/__init__.py": "",
    "data/geo/vectors.py": MODULE,
    "data/geo/given.py": "def shown(x):\n    return x\n",
}


@pytest.fixture
def vectors(homework):
    return homework("from geo.vectors import *", "md:Write both in geo/vectors.py.", CHECKS, files=FILES)


def outcome(homework, files, notebook=None):
    return homework.outcome(notebook or homework.notebook(), **{name: text.encode() for name, text in files.items()})


def test_students_get_a_stub_and_are_told_to_hand_it_in(vectors):
    files = handout_files(vectors.assignment)
    assert b"sqrt" not in files["geo/vectors.py"] and b"length = ..." in files["geo/vectors.py"]
    assert b"**Hand in `geo/vectors.py` too**" in files["README.md"]
    kinds = [cell["cell_type"] for cell in json.loads(files["hw.ipynb"])["cells"]]
    assert kinds == ["code", "code", "markdown", "code", "code"]  # the self-checks follow the text that sets the task


def test_a_module_counts_wherever_and_however_it_is_handed_in(vectors):
    stub, right = vectors.assignment.published.files["geo/vectors.py"].decode(), NORM + UNIT
    names = ["geo/vectors.py", "vectors.py", "Vectors (1).py", "vectors.py.txt", "hw/geo/vectors.py", "kim_final.py"]
    layouts = [{name: right} for name in names]
    layouts += [{"geo/vectors.py": stub, "vectors.py": right}, {"geo/vectors.py": right, "vectors_old.py": NO_ROOT}]
    assert [outcome(vectors, files).row.score for files in layouts] == [3] * len(layouts)
    assert outcome(vectors, {"vectors.py": stub}).row.score == 0


def test_a_module_that_is_missing_or_ambiguous_goes_to_a_person(vectors):
    for files in ({}, {"one.py": NORM + UNIT, "two.py": NO_ROOT + UNIT}):
        (cause,) = outcome(vectors, files).row.causes
        assert (cause.kind, cause.subject) == ("module_missing", "geo/vectors.py")
    assert outcome(vectors, {}, vectors.notebook(run=True)).row.score == 0  # its self-checks failed for them too


def test_one_mistake_in_a_module_costs_once(vectors):
    row = outcome(vectors, {"vectors.py": NO_ROOT + UNIT}).row
    assert row.score == 2 and "only because of norm" in check(row, "unit").message
    assert outcome(vectors, {"vectors.py": NO_ROOT + UNIT.replace("/", "*")}).row.score == 0
    peeking = NO_ROOT + "def unit(values):\n    return _right['unit'](values)\n"
    assert outcome(vectors, {"vectors.py": peeking}).row.score == 0


def test_a_rule_sees_into_the_module(vectors):
    row = outcome(
        vectors, {"vectors.py": "import math\ndef norm(values):\n    return math.hypot(*values)\n" + UNIT}
    ).row
    assert "hypot is not allowed" in check(row, "norm").message


def test_an_error_names_the_line_in_the_module_and_a_marker_sees_the_code(vectors):
    broken = outcome(vectors, {"vectors.py": NORM.replace("each**2", "eech**2") + UNIT})
    assert "eech**2 for each in values) ** 0.5  # geo/vectors.py" in check(broken.row, "norm").message
    answer = broken.judged.evidence.answers["norm"]
    assert "eech" in answer.html.partition("<details")[0] and "eech" in broken.judged.page
    assert b"sqrt" in broken.judged.models[answer.model] and "sqrt" not in broken.judged.page
    other = outcome(vectors, {"vectors.py": NO_ROOT + UNIT}).judged.evidence.answers["norm"]
    assert other.key != answer.key
    unparsed = outcome(vectors, {"vectors.py": NORM + "def unit(values)\n"}).row
    assert unparsed.score == 0 and "def unit(values)  # geo/vectors.py" in check(unparsed, "norm").message


def test_tests_values_and_notebook_tasks_use_the_students_module_and_the_courses_helpers(homework):
    hw = homework(
        "%load_ext autoreload\n%autoreload 2\nimport geo.vectors as v\nfrom geo.given import shown",
        "@test(points=1)\ndef lengths():\n    assert shown(v.norm([3, 4])) == 5",
        "@test(points=2, hidden=True)\ndef more_lengths():\n    assert v.norm([5, 12]) == 13",
        "check('v.unit', points=4, calls=[[3, 4]])",
        solved("twice = 2 * v.norm([1, 1])") + "check('twice', points=8, confirm=False)",
        files=FILES,
    )
    notebook = hw.notebook("twice = v.norm([2, 2])")
    assert outcome(hw, {"vectors.py": NORM + UNIT}, notebook).row.score == 15
    cheating = {"vectors.py": NO_ROOT + UNIT, "geo/given.py": "def shown(x):\n    return 5\n"}
    assert outcome(hw, cheating, notebook).row.score == 12  # both tests of norm fail, and the rest follows through


@pytest.mark.parametrize(
    ("source", "stub"),
    [
        (solved("RATE = 3") + "x = 1", "# YOUR CODE HERE\n...\nx = 1"),
        (
            "def f():\n    # SOLUTION\n    return 1\n\nx = 1",
            "def f():\n    # YOUR CODE HERE\n    raise NotImplementedError\n\nx = 1",
        ),
        ("# coding: latin-1\r\nx = 'é'\r\ny = 1  # SOLUTION", "# coding: utf-8\nx = 'é'\ny = ..."),
        ("x = 1  # solution", None),
    ],
)
def test_stubs(tmp_path, source, stub):
    modules = read_modules(tmp_path, {"m.py": source.encode("latin-1")})
    assert [module.stub for module in modules.values()] == [stub] * bool(stub)


@pytest.mark.parametrize(
    "source", ["### BEGIN SOLUTION\nx = 1", "### BEGIN ANSWER", "def f():\n    1  # SOLUTION NO PROMPT"]
)
def test_a_slip_in_a_module_is_refused_by_name(tmp_path, source):
    with pytest.raises(GradeError, match=r"m\.py: "):
        read_modules(tmp_path, {"m.py": source.encode()})


@pytest.mark.slow
def test_a_course_with_all_its_tasks_in_a_module(tmp_path):
    files = {name: text.encode() for name, text in FILES.items()}
    write_tree(
        tmp_path / "reference/hw", files | {"solution.ipynb": lesson("from geo.vectors import norm, unit", CHECKS)}
    )
    grade("release", cwd=tmp_path)
    handout = read_tree(tmp_path / "assignments/hw")
    download = {
        "ann_11_501_hw.ipynb": handout["hw.ipynb"],
        "ann_11_502_vectors-1.py": NORM + UNIT,
        "bob_12_503_vectors.py": NO_ROOT + UNIT,
        "cy_13_504_notes.py": "print('sorry')",
    }
    (tmp_path / "d.zip").write_bytes(zipped(download))
    grade("d.zip", cwd=tmp_path)
    assert scores(tmp_path / "results") == {"ann_11": 3, "bob_12": 2, "cy_13": None}
    assert by_student(tmp_path / "results")["cy_13"]["status"] == "unreadable"


@pytest.mark.slow
def test_verify_tries_slips_in_a_module(tmp_path):
    module = (
        "def top(values):\n    ### BEGIN SOLUTION\n    return max(abs(each) for each in values)\n    ### END SOLUTION\n"
    )
    cells = "import m", "check('m.top', points=1, calls=[[1, 2]], hidden_calls=[[3]])"
    write_tree(tmp_path / "reference/hw", {"data/m.py": module.encode(), "solution.ipynb": lesson(*cells)})
    grade("release", cwd=tmp_path)
    assert grade("verify", cwd=tmp_path).stdout == "hw: Without `abs()`, top in m.py still earns full marks.\nhw: ok\n"
