"""A kind of check is one module, from its declaration to the page."""

from grader.handouts.release import released
from grader.pages import feedback
from support import course_of, lesson, solved, task

KIND = """
from dataclasses import dataclass

from grader.checks.by_name.standing import as_it_stands
from grader.checks.check import Check
from grader.checks.looks import Look
from grader.checks.reason import because
from grader.checks.rules import Rules
from grader.checks.verdict import failed, passed
from grader.course.building import check_for, common
from grader.course.declared import Declared


@dataclass(frozen=True, kw_only=True)
class IsEven(Check):
    def judge(self, work, earlier):
        for found in as_it_stands(self.name, work):
            if found.value % 2 == 0:
                return passed(self.points, because("hint", hint="It is even."), found.place.cell, found)
        return failed(because("hint", hint="It is odd."))

    def looks(self, verdict, work):
        yield Look("Halved", "", "", verdict.outcome == "passed")


class Even(Declared):
    pass


@check_for.register
def _(declared: Even, setting):
    return IsEven(**common(declared))


def even(compute):
    return Even(compute, points=2, extra=False, confirm=False, match=None, rules=Rules())


@even
def n():
    "An even number"
"""


def test_a_kind_that_grade_has_never_seen_is_declared_run_judged_shown_and_released(tmp_path):
    files = {"hw/solution.ipynb": lesson("start = 3", solved("n = start + 1")), "hw/solver.py": KIND}
    with course_of(tmp_path, files) as grader:
        even, odd = (grader.grade(task(lesson("start = 3", f"n = start + {more}"), "hw")) for more in (7, 2))
        handout = released(grader.course.load("hw"))["hw.ipynb"]
    assert (even.row.score, odd.row.score, odd.row.max_score) == (2, 0, 2)
    assert b"It is odd." in feedback.page(odd.row, odd.page)
    assert [look.title for look in odd.judged.evidence.answers["n"].hidden] == ["Halved"]
    assert handout[-1].source == '_self_check("n")'
