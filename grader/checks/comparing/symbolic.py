"""The matcher for SymPy's expressions."""

import math
from dataclasses import dataclass

from grader.checks.comparing.matcher import Matcher
from grader.checks.comparing.meaning import RTOL, Meaning
from grader.checks.comparing.tolerances import by_kind
from grader.checks.reason import Reason, because
from grader.checks.values.forms import NESTED_SHAPE, TABLE, Plain, shape_of


@dataclass(frozen=True)
class symbolic(Matcher):
    """Equal in meaning, wherever the reference is real and its symbols' assumptions hold.

    `up_to_constant` is True, or the name of the variable if the constant may depend on the other symbols.
    With `any_order`, a list is one of solutions, as a set always is.
    """

    up_to_constant: bool | str = False
    any_order: bool = False
    rtol: float = RTOL

    def _fault(self, value: Plain, reference: Plain) -> Reason | None:
        variable = self.up_to_constant if isinstance(self.up_to_constant, bool) else str(self.up_to_constant)
        return Meaning(variable, self.any_order, self.rtol).fault(value, reference)

    def distance_in_order(self, value: Plain, reference: Plain) -> float:
        if _is_only_numbers(reference):
            return by_kind(rtol=self.rtol, floor=self.rtol).distance_in_order(value, reference)
        return math.inf if self._fault(value, reference) else 0

    def difference_in_order(self, value: Plain, reference: Plain) -> Reason:
        if _is_only_numbers(reference):
            return by_kind(rtol=self.rtol, floor=self.rtol).difference_in_order(value, reference)
        return self._fault(value, reference) or because("other_value")


def _is_only_numbers(reference: Plain) -> bool:
    """Such as {x: 2, y: 3}."""
    return shape_of(reference) == NESTED_SHAPE or shape_of(reference)[:1] == (TABLE,)
