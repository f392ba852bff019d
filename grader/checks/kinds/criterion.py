"""A variable with no one right value: it must meet a criterion, and be worked out rather than typed in."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from grader.checks import blame, finding
from grader.checks.departure import departure
from grader.checks.needs import Needs
from grader.checks.observations import Observation
from grader.checks.reason import Reason, because
from grader.checks.rules import Rules
from grader.checks.values.forms import Plain, Shape, preview
from grader.checks.verdict import Doubt, Verdict, failed, passed
from grader.checks.work import Notebook, References, Work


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
    inputs: frozenset[str] = frozenset()
    rules: Rules = field(default_factory=Rules)

    def needs(self, notebook: Notebook, references: Callable[[int], References], draws: range) -> Needs:
        return Needs(names=frozenset([self.name]), forms=frozenset([self.criterion.form(references(draws[0]))]))

    def is_answer(self, value: Plain, published: References) -> bool:
        return False

    def judge(self, work: Work, earlier: Mapping[str, Verdict]) -> Verdict:
        verdicts = [self._judge(each, work) for each in finding.as_it_stands(self.name, work)]
        unset = failed(because("name_unset", name=self.name))
        best = max(verdicts, key=lambda each: (each.outcome == "passed", each.outcome == "review"), default=unset)
        if best.outcome != "failed":
            return best
        if error := blame.cause(self.name, work, after=best.own, explained=()):
            best = failed(blame.describe(error), cell=error.cell)
        return best.unless(departure(self.name, work, best.own, by_name=True))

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
        return passed(self.points, self.criterion.success(found), cell, found)
