"""A question that a person marks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from grader.checks.check import Check
from grader.checks.needs import Needs
from grader.checks.notebook import Notebook
from grader.checks.reason import because
from grader.checks.references import References
from grader.checks.verdict import Verdict, for_a_person
from grader.checks.work import Work


@dataclass(frozen=True, kw_only=True)
class MarkedCheck(Check):
    is_automatic = False

    def needs(self, notebook: Notebook, references: Callable[[int], References], draws: range) -> Needs:
        return Needs()

    def judge(self, work: Work, earlier: Mapping[str, Verdict]) -> Verdict:
        cell = next(iter(work.notebook.answers.get(self.name, ())), None)
        return for_a_person(because("to_be_marked"), cell)
