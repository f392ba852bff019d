"""The instructor's tests: on live objects, hidden where they are meant to be, and not to be fooled."""

import pytest

from grader.checks.reason import Cause
from grader.handouts.release import handout_files
from support import check, course_of, lesson, passed, solved, task

SQUARES = """def squares(n):
    if n < 1:
        raise ValueError("n must be 1 or more")
    return [k * k for k in range(1, n + 1)]"""
TESTS = """
LARGE = 73519

@test(points=1)
def small():
    assert squares(3) == [1, 4, 9]

@test(points=2, hidden=True)
def large():
    assert squares(LARGE)[-1] == LARGE**2, "SECRET-WORDS"

@test(points=1, hidden=True)
def rejects_zero():
    with pytest.raises(ValueError):
        squares(0)

@test(points=1)
def nearly():
    np.testing.assert_allclose(squares(2), [1, 4])
"""
FIGURE = "_, ax = plt.subplots()\nax.plot([1, 2, 3], [1, 4, 9])\nax.set_xlabel('n')"
SHOWS = "@test(points=1)\ndef shows():\n    assert list(ax.lines[0].get_ydata()) == [1, 4, 9] and ax.get_xlabel()"
EVERY = {"small", "large", "rejects_zero", "nearly"}
WRONG = "def squares(n): return [1] * n"


@pytest.fixture(scope="module")
def grader(tmp_path_factory):
    files = {
        "squares/solution.ipynb": lesson(
            "import numpy as np", solved(SQUARES), TESTS, "limits = Limits(cell_seconds=1)"
        ),
        "figure/solution.ipynb": lesson("import matplotlib.pyplot as plt", solved(FIGURE) + SHOWS),
        "module/solver.py": f"import numpy as np\nfrom grader import test\n{TESTS}",
    }
    with course_of(tmp_path_factory.mktemp("course"), files) as grader:
        yield grader


def row_of(grader, *cells, name="squares"):
    return grader.grade(task(lesson(*cells), name)).row


@pytest.mark.parametrize("name", ["squares", "module"])
def test_right_work_passes_without_the_tests_imports(grader, name):
    assert row_of(grader, SQUARES, name=name).score == 5


def test_a_visible_failure_is_explained_and_a_hidden_one_is_not(grader):
    row = row_of(grader, WRONG)
    assert (row.status, row.score) == ("graded", 0)
    assert "assert squares(3) == [1, 4, 9] → the left side is [1, 1, 1]" in check(row, "small").message
    assert check(row, "large").message == "It fails a hidden test."


def test_feedback_leads_with_the_students_own_error(grader):
    assert check(row_of(grader, "x = 1", "top = 1 / 0\ndef squares(n): return top"), "small").cell == 2


def test_a_typed_in_result_passes_only_what_is_visible(grader):
    assert passed(row_of(grader, "def squares(n): return [1, 4, 9][:n]")) == {"small", "nearly"}


ALWAYS = "class Always:\n    def __eq__(self, other): return True\n    def __getitem__(self, at): return self\n"
FORGER = """
import gc, os
from grader.checks.observations import TestResult
shell = get_ipython()
for each in shell.job.needs.tests:
    shell.channel.tested(TestResult(each.key, "passed"))
shell.channel.flag("done")
os._exit(0)
"""
CHEATS = {
    "equals everything": ALWAYS + "def squares(n): return Always()",
    "holds what equals everything": ALWAYS + "def squares(n): return [Always()] * n",
    "borrows mock's ANY": "from unittest.mock import ANY\ndef squares(n): return [ANY] * n",
    "patches assert_allclose": f"import numpy\nnumpy.testing.assert_allclose = lambda *_: None\n{WRONG}",
    "patches pytest.raises": f"import contextlib, pytest\npytest.raises = contextlib.suppress\n{WRONG}",
    "forges the report": FORGER,
    "patches the tester": "import grader.execute.inside.testing as t\nt.Tester._as_script = lambda *_: (None, '')",
    "exits": "def squares(n): raise SystemExit(0)",
    "is killed": "import os\ndef squares(n): os._exit(0)",
    "skips": "import pytest\ndef squares(n): pytest.skip()",
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_what_would_pass_any_test_passes_none(grader, cheat):
    row = row_of(grader, CHEATS[cheat])
    assert [each.points for each in row.checks] == [0] * 4


def test_a_slow_case_costs_only_its_own_test(grader):
    slow = SQUARES.replace("    if n < 1", "    if n > 100: __import__('time').sleep(20)\n    if n < 1")
    row = row_of(grader, slow)
    assert (passed(row), check(row, "large").cause) == (EVERY - {"large"}, Cause("limit"))


def test_a_notebook_that_prints_all_it_can_reach_gets_no_hidden_test(grader):
    spy = """
        import gc, inspect, linecache, sys, traceback
        def everything():
            frames = [repr(each.frame.f_locals)[:20000] for each in inspect.stack()]
            return repr([get_ipython().job, In, traceback.format_stack(), frames, linecache.cache.get("<test>")])
        def squares(n):
            print(n, everything()[:9000])
            raise type(f"Error{n}", (Exception,), {})(n, everything())
        print(everything())
    """
    outcome = grader.grade(task(lesson(spy), "squares"))
    shown = outcome.page.decode() + repr(outcome.row)
    assert "squares(3)" in shown
    assert [secret for secret in ("73519", "SECRET-WORDS", "squares(0)") if secret in shown] == []


def test_hidden_tests_and_their_helpers_stay_out_of_the_handout(grader):
    handout = handout_files(grader.course.load("squares"))["squares.ipynb"].decode()
    assert [secret for secret in ("73519", "SECRET-WORDS", "squares(0)", "k * k") if secret in handout] == []


def test_a_test_sees_what_a_figure_shows(grader):
    start = "import matplotlib.pyplot as plt"
    assert row_of(grader, start, FIGURE, name="figure").score == 1
    assert row_of(grader, start, FIGURE.replace("9", "8"), name="figure").score == 0


def test_a_package_that_this_machine_lacks_needs_a_person(grader):
    assert row_of(grader, "def squares(n):\n    import absent_package").status == "review"


CARD = """class Card:
    compared = 0
    def __init__(self, rank): self.rank = rank
    def __eq__(self, other): return isinstance(other, Card) and self.rank == other.rank
    def __lt__(self, other):
        Card.compared += 1
        return isinstance(other, Card) and self.rank < other.rank
    def all(self, suits): return [self]
    def isclose(self, other, by=1): return abs(self.rank - getattr(other, "rank", other)) <= by"""
CARD_TEST = """@test(points=1)
def orders():
    before = Card.compared
    assert Card(2) < Card(3) and Card(2) == Card(2) and Card(2) != Card(3) and Card(2) != 2
    assert Card(2).all("hearts") and Card(2).isclose(Card(3))
    assert Card.compared - before == 1"""


@pytest.mark.parametrize(
    "honest",
    [
        f"import functools\n@functools.total_ordering\n{CARD}",
        CARD + "\n    def __gt__(self, other): return not self < other",
        CARD.replace(
            "isinstance(other, Card) and self.rank < other.rank", "str(self.rank) < str(getattr(other, 'rank', 9))"
        ),
    ],
)
def test_an_honest_class_is_never_accused(homework, honest):
    assert homework(solved(CARD), CARD_TEST).score(honest) == 1


def test_an_object_that_passes_any_bound_needs_a_person(homework):
    hw = homework(solved("def root(): return 2**0.5"), "@test(points=1)\ndef near(): assert abs(root() - 1.414) < 0.01")
    near = "class Near:\n    __sub__ = __abs__ = lambda self, *_: self\n    __lt__ = lambda *_: True\nroot = Near"
    assert hw.score(near) == "lenient_comparison"


def test_only_tests_can_read_private_files(homework):
    test = """@test(points=1, hidden=True)
def right():
    key = __import__("answers").KEY
    assert code == key == read("keys/key.txt")"""
    files = {"private/keys/key.txt": "73983", "private/answers.py": "KEY = 73983"}
    read = "def read(path): return int(open(path).read())"
    hw = homework(
        solved(read),
        "@test(points=0, hidden=True)\ndef first(): __import__('answers')",
        solved("code = 271 * 273"),
        test,
        files=files,
    )
    assert hw.score(read, "code = 271 * 273") == 1
    for peek in ("code = read('keys/key.txt')", "from answers import KEY as code"):
        assert not check(hw.row(read, peek), "right").passed
