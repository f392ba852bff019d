"""An answer that need only satisfy a property of the inputs, such as being a root."""

import math
from dataclasses import dataclass

from grader.checks.explaining import found_at
from grader.checks.kinds.criterion import Unconfirmed
from grader.checks.luck import DRAWS_AGAINST_LUCK
from grader.checks.observations import Observation
from grader.checks.reason import Reason, because
from grader.checks.references import References
from grader.checks.requests import OnDraw, Solved
from grader.checks.unconfirmed import doubt_about
from grader.checks.values.forms import Plain, Shape, shape_of
from grader.checks.work import Work


@dataclass(frozen=True)
class Condition:
    name: str
    inputs: frozenset[str]
    bounds: tuple[float | None, float | None] | None = None  # the least and the most, if that is the property

    def form(self, references: References) -> Shape:
        return shape_of(references.values[self.name].value)

    def objection(self, value: Plain, published: References) -> Reason | None:
        if published.conditions[self.name](value):
            return None
        if self.bounds is None:
            return because("condition_unmet")
        least, most = (
            f"{default if bound is None else bound:g}"
            for bound, default in zip(self.bounds, (-math.inf, math.inf), strict=True)
        )
        return because("out_of_bounds", least=least, most=most)

    def confirm(self, found: Observation, work: Work) -> Unconfirmed | None:
        for draw in range(DRAWS_AGAINST_LUCK):
            references = work.result(Solved(draw))
            holds = references.conditions[self.name]
            if not holds(references.values[self.name].value):  # the solution fails too, so this draw is unfair
                continue
            again = work.result(OnDraw(draw)).at(found.place, found.value)
            if again is None or not holds(again):
                return Unconfirmed(because("not_general"), doubt_about({found: draw}, self.inputs, work))
        return None

    def success(self, found: Observation) -> Reason:
        return found_at(found)
