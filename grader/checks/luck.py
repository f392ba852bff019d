"""How many sets of hidden data an answer needs, so that no wrong method passes by luck."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from grader.checks.matchers import Matcher
from grader.checks.values.forms import Array, Plain, Table, has
from grader.checks.values.sampling import SYMBOLIC

# A wrong method that is right on 55% of all data sets passes this many under fewer than 1 secret in 100.
DRAWS_AGAINST_LUCK = 8
MANY_ENTRIES = 30  # each is another try for a method that labels or counts row by row, so one draw is enough
NEAR_MISS = 1.01  # a matcher that takes the answer times this is too wide to rule out an accident


def draws_for(answer: Plain, matcher: Matcher, rows: int, is_in_the_data: Callable[[float], bool]) -> int:
    """A decimal that is right on one other data set is no accident. What can take only a few values needs more.

    Those are whole numbers and labels, and also some decimals: a share of the `rows`, and one of the data's own
    numbers. `max(abs(x))` equals `max(x)` on about half of all data sets.
    """
    if has(answer, SYMBOLIC):  # its many entries are one expression's values
        return DRAWS_AGAINST_LUCK
    columns = list(answer.values()) if isinstance(answer, Table) else [answer]
    if sum(column.size for column in columns) >= MANY_ENTRIES:
        return 1
    numbers = [float(each) for column in columns if column.dtype.kind == "f" for each in column[np.isfinite(column)]]
    decimals = (each for each in numbers if not each.is_integer() and not _is_a_share(each, rows))
    is_decimal = any(not is_in_the_data(each) for each in decimals)
    return 1 if is_decimal and not matcher.confirms(times(answer, NEAR_MISS), answer) else DRAWS_AGAINST_LUCK


def _is_a_share(number: float, rows: int) -> bool:
    """As a fraction or in percent."""
    shares = (share for share in (number, number / 100) if 0 < share < 1)
    return any(abs(Fraction(share).limit_denominator(max(rows, 1)) - share) < 1e-15 for share in shares)


def times(answer: Plain, factor: float) -> Plain:
    """With each of its decimals multiplied."""

    def off(column: Array) -> Array:
        return np.asarray(column * factor) if column.dtype.kind == "f" else column

    if isinstance(answer, Table):
        return answer.holding({name: off(column) for name, column in answer.items()})
    return off(answer)
