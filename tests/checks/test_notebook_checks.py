"""Assignments that are one notebook: references from running it, and hidden data for free."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.course.data.rows import read_rows, sample_for
from grader.course.locate import for_authoring
from grader.errors import GradeError
from grader.files import write_tree
from grader.handouts.release import handout_files
from support import check, course_of, grade, lesson, passed, solved, task

RNG = np.random.default_rng(1)
UNITS = RNG.permutation(40) + 10
SALES = "shop,units,price\n" + "".join(f"{n % 4},{units},{RNG.uniform(1, 9):.2f}\n" for n, units in enumerate(UNITS))
SHOPS = "shop,town\n0,Ely\n1,Rye\n2,Ayr\n3,Ely\n4,Usk\n"
READ = "import numpy as np, pandas as pd\nsales, shops = pd.read_csv('sales.csv'), pd.read_csv('shops.csv')"
ANSWERS = {
    "count": "count = len(sales)",
    "most": "most = sales.units.max()",
    "big": "big = sales[sales.units > 20][['shop', 'price']]",
    "by_town": "by_town = sales.merge(shops).groupby('town').units.sum()",
    "columns": "columns = sales.shape[1]",
}
ROOT_OF = """
def is_root(root, coefficients):
    return abs(np.polyval(coefficients, root)) < 1e-6

check("root", points=1, satisfies=is_root)

@hidden
def draw(rng, coefficients):
    return {"coefficients": [1.0, *-rng.uniform(1, 9, 2).round(1)]}
"""
POLYNOMIAL = "import numpy as np\ncoefficients = [1.0, -1.0, -6.0]"
DARTS = "points = np.random.default_rng(3).random((4000, 2))\nestimate = 4 * ((points**2).sum(1) < 1).mean()"
FACTORIAL = "def factorial(n):\n    if n < 0: raise ValueError\n    return 1 if n < 2 else n * factorial(n - 1)"
X = RNG.normal(size=100).round(3)
KINDS = np.where(X > 0, "up", "down")
LABELS = np.where(np.arange(100) < 21, np.where(X > 0, "down", "up"), KINDS)  # so the rule is right for 79
MODEL = "import numpy as np, pandas as pd\ntest = pd.read_csv('test.csv')"
RULE = "predicted = np.where(test.x > 0, 'up', 'down')"
FILES = {
    "sales/solution.ipynb": lesson(
        READ, *(f"{solved(code)}check('{name}', points=1)" for name, code in ANSWERS.items())
    ),
    "sales/data/sales.csv": SALES,
    "sales/data/shops.csv": SHOPS,
    "root/solution.ipynb": lesson(POLYNOMIAL, solved("root = np.roots(coefficients).max()") + ROOT_OF),
    "darts/solution.ipynb": lesson("import numpy as np", solved(DARTS) + "check('estimate', points=1, simulated=True)"),
    "calls/solution.ipynb": lesson(
        solved(FACTORIAL) + "check('factorial', points=2, calls=[0, 5, -1], hidden_calls=[7, 30, -4])",
        solved("bonus = 42") + "check('bonus', points=1, confirm=False, extra=True)",
    ),
    "model/solution.ipynb": lesson(MODEL, solved(RULE) + "check('predicted', points=3, score=accuracy, at_least=0.78)"),
    "model/data/test.csv": "x\n" + "".join(f"{x}\n" for x in X),
    "model/held_out/predicted.csv": "id;kind\n" + "".join(f"{n};{kind}\n" for n, kind in enumerate(LABELS)),
    "raises/solver.py": """from grader import *
n = given([4, -1])
@function(points=1, each=True, confirm=False)
def half(n):
    if n < 0:
        raise ValueError("negative")
    return n / 2
""",
}


@pytest.fixture(scope="module")
def grader(tmp_path_factory):
    with course_of(tmp_path_factory.mktemp("course"), FILES) as grader:
        yield grader


def row_of(grader, name, *cells):
    return grader.grade(task(lesson(*cells), name)).row


@pytest.mark.slow
def test_other_right_solutions_pass_though_the_shapes_change(grader):
    cells = [
        "count = sum(1 for _ in open('sales.csv')) - 1\ncolumns = len(sales.columns)",
        "most = sorted(sales.units)[-1]\nbig = sales.query('units > 20').drop(columns='units')",
        "by_town = sales.units.groupby(sales.shop.map(shops.set_index('shop').town)).sum()",
    ]
    assert row_of(grader, "sales", READ, *cells).score == 5


@pytest.mark.parametrize("secret", [b"a", *(pytest.param(bytes([n]), marks=pytest.mark.slow) for n in range(5))])
@pytest.mark.slow
def test_typed_in_answers_fail_under_any_secret_unless_no_draw_changes_them(tmp_path, secret):
    with course_of(tmp_path, FILES, secret) as grader:
        row = row_of(grader, "sales", READ, "count = 40\nmost = 49\ncolumns = 3")
    assert (passed(row), [each.id for each in row.checks if each.undecided]) == (set(), ["columns"])


def test_work_that_counts_on_the_number_of_rows_needs_a_person(grader):
    row = row_of(grader, "sales", READ, "most = (sales.units * len(sales) / 40).max()")
    assert check(row, "most").undecided


@pytest.mark.parametrize(
    ("name", "cells", "score"),
    [
        ("root", [POLYNOMIAL, "root = np.roots(coefficients).min()"], 1),
        ("root", [POLYNOMIAL, "root = 3"], 0),
        ("root", [POLYNOMIAL, "root = np.mean(coefficients) + 1"], 0),
        ("root", [POLYNOMIAL, "root = None"], 0),
        (
            "darts",
            [
                "import random\nrandom.seed(7)",
                "estimate = sum(random.random() ** 2 + random.random() ** 2 < 1 for _ in range(4000)) / 1000",
            ],
            1,
        ),
        ("darts", ["import numpy as np", DARTS.replace("< 1", "< 0.9")], 0),
        ("darts", ["import math\nestimate = math.pi"], 0),
        ("calls", ["from math import factorial"], 2),
        ("calls", [FACTORIAL, "bonus = 6 * 7"], 3),
        ("calls", [FACTORIAL.replace("raise ValueError", "return 0")], 0),
        ("calls", [FACTORIAL.replace("ValueError", "KeyError")], 0),
        ("calls", [FACTORIAL.replace("1 if n < 2 else n * factorial(n - 1)", "{0: 1, 5: 120}[n]")], 0),
        ("raises", ["class Odd(ValueError): pass\ndef half(n):\n    if n < 0: raise Odd\n    return n / 2"], 1),
        ("raises", ["def half(n): return n / 2"], 0),
        ("model", [MODEL, RULE], 3),
        ("model", [MODEL, "predicted = (test.x > 0).map({True: 'up', False: 'down'})"], 3),
        ("model", [MODEL, RULE.replace("> 0", "> 1")], 0),
        ("model", [MODEL, f"predicted = {LABELS.tolist()}"], 0),
        ("model", [MODEL, "predicted = ['up']"], 0),
        ("model", [MODEL], 0),
    ],
)
def test_each_way_of_judging(grader, name, cells, score):
    row = row_of(grader, name, *cells)
    assert (row.status, row.score) == ("graded", score), row.checks


def test_extra_credit_lies_above_the_maximum(grader):
    row = row_of(grader, "calls", FACTORIAL, "bonus = 42")
    assert (row.score, row.max_score, check(row, "bonus").extra) == (3, 2, True)


@pytest.mark.parametrize("secret", [b"1", *(pytest.param(bytes([n]), marks=pytest.mark.slow) for n in range(5))])
def test_a_model_just_over_the_bar_passes_under_any_secret(tmp_path, secret):
    with course_of(tmp_path, FILES, secret) as grader:
        assert "scores 0.79" in check(row_of(grader, "model", MODEL, RULE), "predicted").message


def test_a_handout_holds_no_declaration_helper_or_label(grader):
    for name in ("root", "model", "calls"):
        text = b"".join(handout_files(grader.course.load(name)).values()).decode()
        assert [word for word in ("points=", "is_root", "def draw", "id;kind", "hidden_calls") if word in text] == []


@pytest.mark.slow
def test_verify_says_what_can_be_typed_in_and_passes(tmp_path):
    write_tree(tmp_path / "reference", {n: d if isinstance(d, bytes) else d.encode() for n, d in FILES.items()})
    grade("release", "sales", cwd=tmp_path)
    lines = grade("verify", "sales", cwd=tmp_path).stdout.splitlines()
    assert [line.partition(": no hidden")[0] for line in lines] == ["sales: `columns` can be typed in", "sales: ok"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([solved("a = 1") + "check('b', points=1)"], "cell 1, line 4: no cell above this sets b"),
        ([solved("a = 1 / 0") + "check('a', points=1)"], "cell 1 raised ZeroDivisionError"),
        ([solved("a = object()") + "check('a', points=1)"], "use @test"),
        ([solved("a = 1") + "check('a', points=1)\ncheck('a', points=2)"], "line 5: a is defined twice"),
        ([solved("a = 1"), "if True:\n    @test(points=1, hidden=True)\n    def t(): pass"], "must stand unindented"),
        ([solved("a = 1") + "check('a', points=1, score=accuracy)"], "goes with one of at_least="),
        ([solved("a = 1") + "check('a', points=1, score=accuracy, at_least=1)"], "put the labels in held_out/a.csv"),
        ([solved("a = 1") + "check('a', points=1, score=accuracy, at_least=1, labels=[7, 8, 9, 7])"], "stand in data/"),
        ([solved("a = 1") + "check('a', points=1, simulated=True)"], "does not change with the random numbers"),
    ],
)
def test_a_slip_in_a_notebook_is_reported_with_its_cell(tmp_path, cells, message):
    write_tree(tmp_path / "reference/hw", {"solution.ipynb": lesson(*cells), "data/t.csv": b"x,y\n1,7\n2,8\n3,9\n4,7"})
    with pytest.raises(GradeError, match=message), for_authoring(tmp_path) as course:
        course.load("hw")


def test_a_lessons_own_check_or_test_is_no_declaration(tmp_path):
    cells = ["def check(x, points): return x\ncheck(1, points=2)\nhidden = test = 3", solved("a = 1")]
    cells.append("@test(points=1, hidden=True)\ndef is_one(): assert a == 1")
    write_tree(tmp_path / "reference/hw", {"solution.ipynb": lesson(*cells)})
    with for_authoring(tmp_path) as course:
        assert list(course.load("hw").checks) == ["is_one"]
        assert course.load("hw").lessons["hw.ipynb"].handout[0].source == cells[0]


FIELD = st.sampled_from(["7", "0012", "", '"a,b"', '"two\nlines"', "東京", "1e3"])


@given(st.lists(st.tuples(FIELD, FIELD), min_size=4, max_size=30), st.sampled_from(["\n", "\r\n"]), st.integers(0, 99))
def test_thinning_keeps_the_header_and_whole_rows_and_reaches_every_row(fields, newline, secret):
    rows = [f"{number},{a},{b}{newline}".encode() for number, (a, b) in enumerate(fields)]
    head = f"A title{newline}id,a,b{newline}".encode()
    tables = read_rows({"t.csv": head + b"".join(rows)})
    kept = [sample_for(draw, secret).of(len(tables["t.csv"])) for draw in range(8)]
    for positions in kept:
        assert tables["t.csv"].only(positions).split() == (head + b"".join(rows[at] for at in positions)).split()
    assert not set.intersection(*map(set, kept))
