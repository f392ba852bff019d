"""A variable with no one right value: it must meet a criterion, and be worked out rather than typed in."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from grader.checks import blame, fault
from grader.checks.by_name.explaining import found_at
from grader.checks.by_name.standing import as_it_stands
from grader.checks.check import Check
from grader.checks.needs import Needs
from grader.checks.notebook import Notebook
from grader.checks.observations import Observation
from grader.checks.reason import Reason, because
from grader.checks.references import References
from grader.checks.typed_in import is_typed_in
from grader.checks.values.forms import Plain, Shape, preview
from grader.checks.verdict import Doubt, Verdict, failed, for_a_person, passed
from grader.checks.work import Work


@dataclass(frozen=True)
class Unconfirmed:
    reason: Reason
    doubt: Doubt | None = None


@dataclass(frozen=True, kw_only=True)
class Criterion(Check):
    @abstractmethod
    def form(self, references: References) -> Shape:
        """The form in which a value is most useful."""

    @abstractmethod
    def objection(self, value: Plain, published: References) -> Reason | None: ...

    @abstractmethod
    def unconfirmed(self, found: Observation, work: Work) -> Unconfirmed | None:
        """Why it does not seem to be worked out, if it does not."""

    def success(self, found: Observation) -> Reason:
        return found_at(found)

    def needs(self, notebook: Notebook, references: Callable[[int], References], draws: range) -> Needs:
        return Needs(names=frozenset([self.name]), forms=frozenset([self.form(references(draws[0]))]))

    def judge(self, work: Work, earlier: Mapping[str, Verdict]) -> Verdict:
        found = as_it_stands(self.name, work)
        verdicts = [self._judge(each, work) for each in found]
        unset = failed(because("name_unset", name=self.name))
        best = max(verdicts, key=lambda each: (each.outcome == "passed", each.outcome == "review"), default=unset)
        if best.outcome == "passed":
            return best
        if best.outcome == "failed" and (error := blame.cause(self.name, work, after=best.own, explained=())):
            best = failed(blame.describe(error), cell=error.cell)
        is_met = any(self.objection(each.value, work.published) is None for each in found)
        return fault.weighed(best, self.name, work, is_right_as_published=is_met)

    def _judge(self, found: Observation, work: Work) -> Verdict:
        cell, notebook = found.place.cell, work.notebook
        lead = because("your_value", name=self.name, cell=cell, value=found.text or preview(found.value))
        objection = self.objection(found.value, work.published)
        if objection is None:
            objection = self.rules.broken_by(notebook.way_to(found.place), notebook.code, found.place)
        if objection:
            return failed(lead, objection, cell=cell, own=found)
        if self.confirm and (unconfirmed := self.unconfirmed(found, work)):
            return failed(lead, unconfirmed.reason, cell=cell).unless(unconfirmed.doubt)
        if not self.may_be_typed and is_typed_in(found.value, notebook.way_to(found.place)):
            return for_a_person(because("typed_in", cell=cell), cell)
        return passed(self.points, self.success(found), cell, found)
