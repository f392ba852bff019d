"""An answer that need only satisfy a property of the inputs, such as being a root."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from grader.checks.by_name.unconfirmed import doubt_about
from grader.checks.check import CAN_BE_TYPED, Trial
from grader.checks.kinds.criterion import Criterion, Unconfirmed
from grader.checks.luck import DRAWS_AGAINST_LUCK
from grader.checks.observations import Observation
from grader.checks.reason import Reason, because
from grader.checks.references import References
from grader.checks.requests import OnDraw, Solved
from grader.checks.self_checks import Bounded, IsSet, SelfChecking
from grader.checks.values.forms import Plain, Shape, shape_of
from grader.checks.work import Work


@dataclass(frozen=True, kw_only=True)
class Condition(Criterion):
    draws: int = DRAWS_AGAINST_LUCK  # of hidden data
    bounds: tuple[float, float] | None = None  # the least and the most, if that is the property

    def form(self, references: References) -> Shape:
        return shape_of(references.values[self.name].value)

    def objection(self, value: Plain, published: References) -> Reason | None:
        return None if published.conditions[self.name](value) else self._unmet()

    def _unmet(self) -> Reason:
        if self.bounds is None:
            return because("condition_unmet")
        least, most = self.bounds
        if math.isinf(least) or math.isinf(most):
            return (
                because("at_most", most=f"{most:g}") if math.isinf(least) else because("at_least", least=f"{least:g}")
            )
        return because("out_of_bounds", least=f"{least:g}", most=f"{most:g}")

    def unconfirmed(self, found: Observation, work: Work) -> Unconfirmed | None:
        for draw in range(self.draws):
            references = work.result(Solved(draw))
            holds = references.conditions[self.name]
            if not holds(references.values[self.name].value):  # the solution fails too, so this draw is unfair
                continue
            again = work.result(OnDraw(draw)).at(found.place, found.value)
            if again is None or not holds(again):
                return Unconfirmed(because("not_general"), doubt_about({found: draw}, self.inputs, work))
        return None

    def self_checking(self, published: References) -> SelfChecking:
        """The author's own condition may show how to solve the task."""
        if self.bounds and any(map(math.isinf, self.bounds)):
            return Bounded(*self.bounds, self._unmet(), has_draws=bool(self.draws))
        return IsSet()

    def weaknesses(self, trial: Trial) -> Iterator[str]:
        answer = trial.published.values[self.name].value
        known = (each for each in trial.hidden if each.values[self.name].is_known)
        if self.confirm and all(each.conditions[self.name](answer) for each in known):
            yield CAN_BE_TYPED.format(name=self.name)
