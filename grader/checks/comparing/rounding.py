"""Telling an answer that was rounded from one that is wrong."""

import numpy as np

from grader.checks.values.forms import Array

MOST_DIGITS = 12  # to which anyone rounds
HALF = 0.5 + 1e-6  # of the last place, with room for floating point


def is_rounding_of(value: Array, reference: Array, digits: int, *, to_whole: bool) -> bool:
    """Either all entries have as many decimals, which leave the largest this many digits, or each has this many."""
    size = np.abs(reference)
    if not size.any():
        return False
    exponents = np.floor(np.log10(np.where(size > 0, size, size.max())))
    for exponent in (exponents.max(), exponents):
        for kept in range(digits, MOST_DIGITS):
            place = 10.0 ** (exponent + 1 - kept)
            if not (np.abs(value - reference) <= HALF * place).all():
                break
            steps = value / place
            if (np.abs(steps - steps.round()) < 1e-4).all() and (to_whole or (value != value.round()).any()):
                return True
    return False
