"""Matchers for numbers and text, entry by entry or as a direction."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grader.checks.comparing.matcher import MISS, Matcher, unequal
from grader.checks.comparing.rounding import is_rounding_of
from grader.checks.reason import Reason, because
from grader.checks.values.entries import TIME_MARK
from grader.checks.values.forms import Array, Plain, Table, as_floats, is_text, words

NOISE = 1e-13  # what rounding may leave of a 0, as a share of the table's largest number


@dataclass(frozen=True)
class exact(Matcher):
    """Equal numbers or text. Unless `strict`, the text's case and outer spaces do not matter."""

    strict: bool = False

    def _spelt(self, text: Array) -> Array:
        return text if self.strict else words(text)


@dataclass(frozen=True)
class close(Matcher):
    """Elementwise: |x − ref| ≤ atol + rtol·|ref| + floor·max|ref|."""

    rtol: float = 1e-4  # an answer that agrees to about four digits passes
    atol: float = 0.0
    floor: float = 1e-7  # about float32's precision, so that an entry that should be 0 may be nearly 0

    def _excess(self, value: Array, reference: Array) -> Array:
        """Each entry's error, in tolerances."""
        value, reference = as_floats(value), as_floats(reference)
        size = np.abs(reference)
        has_scale = size.max() + self.atol > 0
        tolerance = self.atol + self.rtol * size + self.floor * size.max() if has_scale else self.floor
        return np.where(value == reference, 0, np.abs(value - reference) / tolerance)

    def _for_columns_of(self, reference: Table) -> Matcher:
        """In a table, a column of what rounding leaves of 0 takes its scale from the others."""
        scale = max((np.abs(column).max() for column in reference.values() if column.dtype.kind == "f"), default=0)
        return replace(self, atol=max(self.atol, NOISE * scale))

    def _beyond(self, value: Array, reference: Array, leeway: float) -> Array:
        return self._wrong_entries(value, reference) if is_text(value) else self._excess(value, reference) > leeway

    def _gap(self, value: Array, reference: Array) -> float:
        return float(self._excess(value, reference).max())

    def _wrong_entries(self, value: Array, reference: Array) -> Array:
        return super()._wrong_entries(value, reference) if is_text(value) else self._excess(value, reference) > 1

    def _single_difference(self, value: Array, reference: Array) -> Reason:
        if value.dtype.kind == "f" and any(value == np.round(as_floats(reference), digits) for digits in range(1, 6)):
            return because("rounded")
        return super()._single_difference(value, reference)


@dataclass(frozen=True)
class by_kind(close):
    """The default: whole numbers and text are exact wherever they stand, and the other numbers are `close`.

    Only a lone word is forgiven its case and spaces, and none if `strict`.
    """

    strict: bool = False
    digits: int = 0  # significant ones, to which the answer may be rounded; 0 for no rounding
    to_whole: bool = True  # it may be rounded to a whole number

    def _spelt(self, text: Array) -> Array:
        if self.strict:
            return text
        return np.char.rstrip(text, TIME_MARK) if text.ndim else words(text)

    def confirms(self, value: Plain, reference: Plain) -> bool:
        """As many decimals as before may be one digit fewer of another answer."""
        return close.confirms(replace(self, digits=max(self.digits - 1, 0)), value, reference)

    def unrounded(self) -> Matcher:
        return replace(self, digits=0)

    def _excess(self, value: Array, reference: Array) -> Array:
        if reference.dtype.kind == "f":
            excess = super()._excess(value, reference)
            may_be_rounded = self.digits and (excess > 1).any()
            if may_be_rounded and is_rounding_of(as_floats(value), reference, self.digits, to_whole=self.to_whole):
                return np.zeros(excess.shape)
            return excess
        excess = np.array(MISS * unequal(value, reference))
        if reference.dtype.kind == "O":
            is_float = np.array([isinstance(item, float) for item in reference.flat]).reshape(reference.shape)
            if is_float.any():
                excess[is_float] = super()._excess(value[is_float], reference[is_float])
        return excess


@dataclass(frozen=True)
class up_to_sign(Matcher):
    """Within the Euclidean distance `atol` of the reference or of its negative.

    A matrix holds such vectors, as its rows or as its columns, and each has a sign of its own.
    """

    atol: float = 1e-3

    def _gap(self, value: Array, reference: Array) -> float:
        value, reference = as_floats(value), as_floats(reference)
        axes = (0, 1) if value.ndim == 2 else (None,)
        signs = (np.where((value * reference).sum(axis, keepdims=True) < 0, -1, 1) for axis in axes)
        return float(min(np.linalg.norm(sign * value - reference) for sign in signs)) / self.atol

    def _difference(self, value: Any, reference: Any) -> Reason:
        if isinstance(value, Table) or is_text(value) or not value.ndim:
            return super()._difference(value, reference)
        if value.ndim == 2:  # no one angle or length describes it
            return because("other_value")
        if up_to_scale(self.atol).matches(value, reference):
            return because("other_length", length=f"{np.linalg.norm(as_floats(value)):.3g}")
        return up_to_scale(self.atol)._difference(value, reference)


@dataclass(frozen=True)
class up_to_scale(Matcher):
    """Any non-zero multiple of the reference: `up_to_sign` once both have length 1."""

    atol: float = 1e-3

    def _gap(self, value: Array, reference: Array) -> float:
        value, reference = as_floats(value), as_floats(reference)
        return up_to_sign(self.atol)._gap(*(each.ravel() / np.linalg.norm(each) for each in (value, reference)))

    def _difference(self, value: Any, reference: Any) -> Reason:
        if isinstance(value, Table) or is_text(value):
            return super()._difference(value, reference)
        if not value.any():
            return because("all_zero")
        chord = self._gap(value, reference) * self.atol
        return because("other_direction", degrees=f"{np.degrees(2 * np.arcsin(chord / 2)):.2g}")
