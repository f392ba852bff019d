"""The rules of judging, on assignments of other kinds than the bundled two."""

from contextlib import closing

import pytest

from corpus import as_bytes
from grader.batch.grading import Grader, Settings
from grader.checks.rules import Rules
from grader.checks.source.code import Code
from grader.files import write_tree
from support import check, passed, task

RATES = """
counts = given(np.array([41, 13, 27]))
@answer(points=5)
def precision(counts): return counts[0] / (counts[0] + counts[1])
@answer(points=5)
def recall(counts): return counts[0] / (counts[0] + counts[2])
@answer(points=1)
def errs_on_the_safe_side(counts): return bool(counts[1] > counts[2])
@hidden
def draw(rng): return {"counts": rng.integers(10, 150, 3)}
"""
FACTORIAL = """
n = given([0, 1, 5, 10, 25])
@function(points=4, each=True)
def factorial(n): return math.factorial(n)
@factorial.mistake("Include n itself.", credit=0.5)
def _(n): return math.prod(range(1, n))
@hidden
def draw(rng): return {"n": [0, 1, *rng.integers(2, 30, 3).tolist()]}
"""
TASK = "def factorial(n):\n    ### BEGIN SOLUTION\n    return math.factorial(n)\n    ### END SOLUTION"
SELF_CHECK = '__import__("grade_self_check").check("factorial")'
COUNTS = "tp, fp, fn = 41, 13, 27"
RECURSIVE = "def factorial(n): return 1 if n < 2 else n * factorial(n - 1)"


@pytest.fixture(scope="module")
def row_of(tmp_path_factory):
    course, imports = tmp_path_factory.mktemp("course"), "import math\nimport numpy as np\nfrom grader import *\n"
    files = {"rates/solver.py": RATES, "factorial/solver.py": FACTORIAL}
    write_tree(course / "reference", {name: (imports + text).encode() for name, text in files.items()})
    write_tree(course / "reference", {"factorial/solution.ipynb": as_bytes([TASK])})
    with closing(Grader(Settings(course=course, secret=b"tests"))) as grader:
        yield lambda assignment, *cells: grader.grade(task(as_bytes(cells), assignment)).row


@pytest.mark.parametrize(
    ("cell", "right"),
    [
        ("p, r = tp / (tp + fp), tp / (tp + fn)", {"precision", "recall"}),
        ("precision, recall = tp / (tp + fn), tp / (tp + fp)\nprint(precision, recall)", set()),
        ("p, r = tp / (tp + fp), tp / (tp + fn)\nprecision, recall = r, p", set()),
        ("recall = tp / (tp + fp)\nprint(recall)", set()),
        ("precision = tp / (tp + fp)\nrecall = precision", {"precision"}),
    ],
)
def test_a_value_under_another_checks_name_belongs_to_that_check(row_of, cell, right):
    row = row_of("rates", COUNTS, cell)
    assert (row.status, passed(row)) == ("graded", right)


@pytest.mark.parametrize(("value", "right"), [("fp > fn", True), ("tp != 41", False), ("fp > 70", False)])
def test_a_yes_or_no_is_not_right_by_luck(row_of, value, right):
    assert check(row_of("rates", COUNTS, f"errs_on_the_safe_side = {value}"), "errs_on_the_safe_side").passed == right


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("-7 if n == 5 else math.factorial(n)", "Your factorial(5) returns -7, and should return 120."),
        (
            "float(math.factorial(n))",
            "Your factorial(25) returns 1.55112e+25, and should return 15511210043330985984000000.",
        ),
        ("n * math.factorial(n) // n", "Your factorial(0) raises ZeroDivisionError"),
        ("print(1)", "Your factorial(0) returns nothing, and should return 1."),
        (
            "math.factorial(n) if n in (0, 1, 5, 10, 25) else 0",
            "Your factorial() is right for the published calls, but",
        ),
    ],
)
def test_a_wrong_call_is_shown_with_its_result_in_the_functions_cell(row_of, body, message):
    row = row_of("factorial", "import math", f"def factorial(n): return {body}", "x = 1")
    assert (row.score, check(row, "factorial").cell) == (0, 2)
    assert check(row, "factorial").message.startswith(message)


def test_a_functions_known_mistake_earns_its_share(row_of):
    row = row_of("factorial", "import math\ndef factorial(n): return math.prod(range(1, n))")
    assert (row.score, check(row, "factorial").mistake) == (2, "Include n itself.")


@pytest.mark.parametrize(
    "cells",
    [
        [RECURSIVE, SELF_CHECK, "def factorial(n): return n"],
        ["def factorial(n): return n", SELF_CHECK, RECURSIVE],
        ["def factorial(n): return helper(n)", SELF_CHECK, "from math import factorial as helper"],
        ["from math import prod\ndef factorial(n): return prod(range(1, n + 1))", SELF_CHECK, "range = 3"],
        ["from math import factorial as step\ndef factorial(n): return step(n)", "def step(): pass"],
    ],
)
def test_a_function_is_called_as_it_stands_after_its_task_or_else_at_the_end(row_of, cells):
    assert row_of("factorial", *cells).score == 4


@pytest.mark.parametrize(
    ("rule", "source", "is_broken"),
    [
        ("np.linalg.norm", "import numpy\ny = numpy.linalg.norm(x)", True),
        ("np.linalg.norm", "from numpy.linalg import norm as n\ny = n(x)", True),
        ("np.linalg.norm", "from numpy.linalg import *\ny = norm(x)", True),
        ("np.linalg.norm", "import numpy as np\ndef f(v): return np.linalg.norm(v)\ny = f(x)", True),
        ("np.linalg.norm", "class V(list):\n    def norm(self): return 1\ny = V(x).norm()", False),
        ("np.linalg.norm", "def norm(v): return 1\ny = norm(x)", False),
        ("np.linalg.norm", "from scipy import stats\ny = stats.norm.cdf(x)", False),
        ("np.linalg.norm", "import numpy as np\nz = np.linalg.norm(x)\ny = sum(x)", False),
        ("np.linalg.norm", "import numpy as np\nnp.linalg.norm(x)\ny = sum(x)", False),
        ("median", "table.median()\ny = table.x[3]", False),
        ("sort", "x.sort()\ny = x[3]", True),
        ("np.mean", "y = x.mean()", True),
        ("np.split", "y = text.split()", False),
        ("sorted", "%time y = sorted(x)", True),
        ("sum", "sum = 0\nfor v in x: sum += v\ny = sum", False),
    ],
)
def test_a_rule_means_that_function_on_the_way_to_the_answer(rule, source, is_broken):
    code = Code({1: source})
    assert bool(Rules(forbid=[rule]).broken_by(code.way_to_name("y", 1), code)) == is_broken
