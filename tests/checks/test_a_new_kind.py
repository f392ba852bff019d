"""A kind of check needs its two methods and nothing else, from the run to the page."""

from dataclasses import dataclass

from grader.checks import finding
from grader.checks.needs import Needs
from grader.checks.reason import because
from grader.checks.verdict import failed, passed
from grader.handouts.checkcells import cells_for
from grader.pages import feedback
from support import course_of, lesson, solved, task


@dataclass(frozen=True)
class IsEven:
    name: str
    label: str
    points: float

    def needs(self, notebook, references, draws):
        return Needs(names=frozenset([self.name]), forms=frozenset([()]))

    def is_answer(self, value, published):
        return False

    def judge(self, work, earlier):
        for found in finding.as_it_stands(self.name, work):
            if found.value % 2 == 0:
                return passed(self.points, because("hint", hint="It is even."), found.place.cell, found)
        return failed(because("hint", hint="It is odd."))


def test_a_kind_that_grade_has_never_seen_is_run_judged_shown_and_released(tmp_path):
    solution = lesson("start = 3", solved("n = start + 1"), 'from grader import check\ncheck("n", points=2)')
    with course_of(tmp_path, {"hw/solution.ipynb": solution}) as grader:
        assignment = grader.course.load("hw")
        assignment.checks["n"] = IsEven("n", "An even number", 2)
        even, odd = (grader.grade(task(lesson("start = 3", f"n = start + {more}"), "hw")) for more in (7, 2))
        assert (even.row.score, odd.row.score) == (2, 0)
        assert b"It is odd." in feedback.page(odd.row, odd.page)
        assert cells_for([assignment.checks["n"]], assignment.published.references, [])[1] == {"n": '_self_check("n")'}
