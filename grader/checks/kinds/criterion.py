"""A variable with no one right value: it must meet a criterion, and be worked out rather than typed in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from grader.checks import blame, fault, finding
from grader.checks.needs import Needs
from grader.checks.notebook import Notebook
from grader.checks.observations import Observation
from grader.checks.reason import Reason, because
from grader.checks.references import References
from grader.checks.rules import Rules
from grader.checks.typed_in import is_typed_in
from grader.checks.values.forms import Plain, Shape, preview
from grader.checks.verdict import Doubt, Verdict, failed, for_a_person, passed
from grader.checks.work import Work


@dataclass(frozen=True)
class Unconfirmed:
    reason: Reason
    doubt: Doubt | None = None


class Criterion(Protocol):
    def form(self, references: References) -> Shape:
        """The form in which a value is most useful."""

    def objection(self, value: Plain, published: References) -> Reason | None: ...

    def confirm(self, found: Observation, work: Work) -> Unconfirmed | None: ...

    def success(self, found: Observation) -> Reason: ...


@dataclass(frozen=True, kw_only=True)
class CriterionCheck:
    name: str
    label: str
    points: float
    criterion: Criterion
    confirm: bool = True
    may_be_typed: bool = True  # or else one that meets it on all data could still have been
    inputs: frozenset[str] = frozenset()
    rules: Rules = field(default_factory=Rules)

    def needs(self, notebook: Notebook, references: Callable[[int], References], draws: range) -> Needs:
        return Needs(names=frozenset([self.name]), forms=frozenset([self.criterion.form(references(draws[0]))]))

    def is_answer(self, value: Plain, published: References) -> bool:
        return False

    def judge(self, work: Work, earlier: Mapping[str, Verdict]) -> Verdict:
        found = finding.as_it_stands(self.name, work)
        verdicts = [self._judge(each, work) for each in found]
        unset = failed(because("name_unset", name=self.name))
        best = max(verdicts, key=lambda each: (each.outcome == "passed", each.outcome == "review"), default=unset)
        if best.outcome == "passed":
            return best
        if best.outcome == "failed" and (error := blame.cause(self.name, work, after=best.own, explained=())):
            best = failed(blame.describe(error), cell=error.cell)
        is_met = any(self.criterion.objection(each.value, work.published) is None for each in found)
        return fault.weighed(best, self.name, work, is_right_as_published=is_met)

    def _judge(self, found: Observation, work: Work) -> Verdict:
        cell, notebook = found.place.cell, work.notebook
        lead = because("your_value", name=self.name, cell=cell, value=found.text or preview(found.value))
        objection = self.criterion.objection(found.value, work.published)
        if objection is None:
            objection = self.rules.broken_by(notebook.way_to(found.place), notebook.code, found.place)
        if objection:
            return failed(lead, objection, cell=cell, own=found)
        if self.confirm and (unconfirmed := self.criterion.confirm(found, work)):
            return failed(lead, unconfirmed.reason, cell=cell).unless(unconfirmed.doubt)
        if not self.may_be_typed and is_typed_in(found.value, notebook.way_to(found.place)):
            return for_a_person(because("typed_in", cell=cell), cell)
        return passed(self.points, self.criterion.success(found), cell, found)
