"""A failure that could be this machine's is never final, and one that the student saw needs no person."""

import json

import pytest

from grader.checks.reason import Cause
from grader.execute.host import machine
from grader.words.causes import phrased
from homework import MEAN, SHOP, SHOP_CSV, asked
from support import check, solved

WRONG = "mean = shop.price.median()"
# It works in a kernel. The sandbox has no sockets.
ONLY_AT_HOME = "import socket\nsocket.socket().close()"
TANK = """class Tank:
    def __init__(self): self.litres = 0
    def fill(self, litres): self.litres = min(self.litres + litres, 50)"""
TANK_TESTS = """
@test(points=1)
def fills():
    tank = Tank()
    tank.fill(20)
    assert tank.litres == 20

@test(points=1, hidden=True)
def overflows():
    tank = Tank()
    tank.fill(70)
    assert tank.litres == 50
"""


@pytest.fixture
def hw(homework):
    return homework(SHOP, asked("mean", MEAN), asked("top", "top = shop.price.std()", "points=2"), files=SHOP_CSV)


def test_an_error_that_the_student_did_not_see_needs_a_person_whatever_it_seems_to_touch(hw):
    loop = (
        "weights = [0.0]\nsame = weights\nimport socket\nfor _ in [socket.socket()]:\n    same[0] = shop.price.mean()"
    )
    row = hw.row(f"{loop}\nmean = weights[0]", run=True)
    assert (row.status, row.causes) == ("review", [Cause("system", "PermissionError")])
    assert hw.score(f"{ONLY_AT_HOME}\n{WRONG}", run=True) == "system"


def test_an_error_in_a_later_task_does_not_excuse_an_earlier_one(hw):
    assert hw.score(WRONG, f"{ONLY_AT_HOME}\ntop = shop.price.std()", run=True) == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("import absent as a\na.setup()", Cause("package", "absent")),
        ("from absent.tools import *", Cause("package", "absent")),
        ("from numpy import absent", Cause("library_name", "numpy.absent")),
        ("import numpy.absent", Cause("library_name", "numpy.absent")),
        ("kind = np.float", Cause("library_name", "numpy.float")),
        ("more = shop.append(shop)", Cause("library_name", "DataFrame.append")),
        ("more = shop.head(absent=1)", Cause("library_name", "NDFrame.head(absent=)")),
        ("from numpy import *\nmissing = NaN", Cause("library_name", "numpy.*")),
        ("notes = open('C:/mine/notes.txt')", Cause("file", "notes.txt")),
        ("large = bytearray(1 << 40)", Cause("memory")),
        ("mean = shp.price.mean()", None),
        ("mean = [1].mean()", None),
        ("class Own: pass\nmean = Own().mean", None),
        ("def own(): pass\nmean = own(absent=1)", None),
        ("mean = shop['prise']", None),
    ],
)
def test_without_saved_outputs_only_what_any_machine_would_raise_is_final(hw, line, cause):
    row = hw.row(f"{line}\n{WRONG}")
    assert (check(row, "mean").cause, check(row, "mean").undecided) == (cause, bool(cause))
    assert not cause or f"It waits because it {phrased(cause)}." in row.notes


def test_the_same_error_in_the_saved_run_is_final(hw):
    assert hw.score(f"import absent\n{MEAN}", run=True) == 0


def test_one_cause_is_equal_for_all_who_share_it(hw):
    rows = [hw.row(f"{lines}import absent\nmean = absent.mean(shop)") for lines in ("", "x = 1\ny = 2\n")]
    assert rows[0].causes == rows[1].causes == [Cause("package", "absent")]


def test_a_forgotten_random_state_is_final_where_the_self_checks_failed(homework):
    sample = "part = shop.sample(20, random_state=42)\nmean = part.price.mean()"
    hw = homework(SHOP, asked("mean", sample), asked("spread", "spread = part.price.std()"), files=SHOP_CSV)
    answers = sample.replace(", random_state=42", "") + "\nprint(list(part.price))", "spread = part.price.var()"
    assert hw.score(*answers, run=True) == 0
    assert hw.score(*answers, run=True, self_checks=False) == "prints_differ"


def test_a_self_check_that_passed_needs_a_person(hw):
    elsewhere = f"import os\n{MEAN} * (os.environ.get('USER') != 'student')"
    row = hw.row(elsewhere, run=True)
    assert (row.causes, "is right" in check(row, "mean").comparison.saved) == (
        [Cause("self_check_passed", "mean")],
        True,
    )


def test_a_self_check_says_nothing_against_hidden_data_or_a_rule(homework):
    hw = homework(SHOP, asked("mean", "mean = shop.price.sum() / len(shop)", "points=1, forbid='mean'"), files=SHOP_CSV)
    assert [hw.score(answer, run=True) for answer in ("mean = 13.638", MEAN)] == [0, 0]


def test_a_self_check_that_could_not_tell_is_no_evidence(homework):
    positive = "def is_near(mean, shop): return abs(mean - shop.price.mean()) < 0.01"
    hw = homework(SHOP, solved(MEAN), f"{positive}\ncheck('mean', points=1, satisfies=is_near)", files=SHOP_CSV)
    assert hw.score("mean = 1.5", run=True) == 0


def test_a_self_check_that_failed_before_the_answer_was_changed_is_no_evidence(hw):
    notebook = json.loads(hw.notebook(f"{WRONG}\nprint(mean)", run=True))
    (answer,) = (cell for cell in notebook["cells"] if WRONG in "".join(cell["source"]))
    answer["outputs"][0]["text"], answer["execution_count"] = "13.638", 4
    for cell in notebook["cells"][notebook["cells"].index(answer) + 1 :]:
        cell["execution_count"] += cell["execution_count"] > 4
    notebook["cells"][notebook["cells"].index(answer) + 1]["execution_count"] = 3
    assert hw.outcome(json.dumps(notebook).encode()).row.causes == [Cause("prints_differ")]


@pytest.mark.parametrize("mend", [[f"{SHOP}\nshop = shop[shop.price > 5]"], [SHOP, "shop.price *= 2"]])
@pytest.mark.slow
def test_work_on_the_handout_from_before_a_mend_passes(homework, mend):
    old = homework(SHOP, asked("mean", MEAN), files=SHOP_CSV)
    own_import = {"edit": lambda source: f"import statistics\n{source}"}
    right = old.notebook("mean = statistics.mean(shop.price)\nprint(mean)", run=True, **own_import)
    wrong, typed = (old.notebook(answer, run=True) for answer in (WRONG, "mean = 13.638"))
    new = homework(*mend, asked("mean", MEAN), files=SHOP_CSV)
    assert [new.outcome(each).row.checks[0].passed for each in (right, wrong, typed)] == [True, False, False]


def test_a_given_cell_that_was_edited_or_deleted_is_put_back(homework):
    hw = homework(SHOP, "rate = 1.1", "# Tax.\nshop.price *= rate", asked("mean", MEAN), files=SHOP_CSV)
    assert hw.score(MEAN, run=True, edit=lambda source: source.replace("1.1", "3")) == 1
    assert hw.score(MEAN, run=True, edit=lambda source: None if "Tax" in source else source) == 1


def test_tests_that_the_student_could_see_failing_are_final(homework):
    hw = homework(solved(TANK), TANK_TESTS)
    assert hw.score(TANK.replace("min(self.litres + litres, 50)", "self.litres + litres"), run=True) == 1
    assert hw.score(TANK.replace("min(self.litres + litres, 50)", "-1; print('now', self.litres)"), run=True) == 0


@pytest.mark.slow
def test_a_call_that_lacks_something_here_needs_a_person_unless_it_did_for_the_student(homework):
    hw = homework(
        asked("double", "def double(n): return 2 * n", "points=1, calls=[3]"), "limits = Limits(cell_seconds=0.3)"
    )
    lacking, slow = (
        "def double(n):\n    import absent",
        "def double(n):\n    __import__('time').sleep(1)\n    return 2 * n",
    )
    assert [hw.score(lacking), hw.score(lacking, run=True)] == ["package", 0]
    assert [hw.score(slow), hw.score(slow, run=True)] == ["limit", "limit"]


def test_the_text_of_a_full_disk_is_believed_only_if_the_disk_agrees(hw, monkeypatch):
    answers = MEAN, "top = shop.price.std()\nraise OSError(28, 'No space left on device')"
    assert hw.score(*answers) == 3
    monkeypatch.setattr(machine, "has_room", lambda *_: False)
    assert "the disk is full" in hw.row(*answers).message
