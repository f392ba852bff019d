"""An instructor's own comparison as a matcher."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.checks.comparing.flaws import flaw
from grader.checks.comparing.matcher import MISS, Matcher
from grader.checks.reason import Reason, because
from grader.checks.values.entries import TIME_MARK
from grader.checks.values.forms import COMPLEX, Table, as_complex, has, is_text


@dataclass(frozen=True)
class custom(Matcher):
    """An instructor's `same(value, reference)`, called only on values in which `flaw` finds nothing."""

    same: Callable[[Any, Any], bool]

    def distance_in_order(self, value: Any, reference: Any) -> float:
        if flaw(value, reference):
            return math.inf
        if not isinstance(value, Table) and is_text(value) != is_text(reference):
            return math.inf
        try:
            with np.errstate(all="ignore"):
                return 0 if self.same(_unmarked(value), _unmarked(reference)) else MISS
        except Exception:
            if value is reference:  # then the slip is the instructor's
                raise
            return math.inf

    def _difference(self, value: Any, reference: Any) -> Reason:
        return because("other_value")


def _unmarked(value: Any) -> Any:
    """With dates as plain text, which NumPy and pandas can parse."""
    if has(value, COMPLEX):
        return as_complex(value)
    if isinstance(value, Table):
        return value.holding({name: _unmarked(column) for name, column in value.items()})
    return np.asarray(np.char.rstrip(value, TIME_MARK)) if is_text(value) else value
