"""Ways to compare a student's value with the reference. This travels inside handouts."""

import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grader.checks.forms import TABLE, Array, Plain, Table, as_floats, is_text, preview, shape_of
from grader.checks.reason import Reason, because

MISS = 100.0  # one wrong label, word or whole number, in tolerances
LEEWAY = 5.0  # tolerances on hidden data, for which no student could tune their steps or their grid
ROUNDING = 1e-9  # by which a float may miss a whole number and still be it
CLASS_CODES = {"signs": {-1, 1}, "flags": {0, 1}, "ordinals": {1, 2}}
NOISE = 1e-13  # of rounding, beside the largest number
EXACT_FLOATS = 2**53  # above this, floats skip whole numbers


class Matcher:
    """A distance in tolerances: up to 1 passes. NaN, infinity and a wrong shape never do."""

    def matches(self, value: Plain, reference: Plain) -> bool:
        return self.distance(value, reference) <= 1

    def confirms(self, value: Plain, reference: Plain) -> bool:
        """The comparison on hidden data, for a value that matched on the published data."""
        return self.distance(value, reference) <= LEEWAY

    def is_explicit(self, value: Plain) -> bool:
        """Whether `value` can be read in only one way, so that it may be held against its author."""
        return True

    def is_finished(self, value: Plain, reference: Plain) -> bool:
        """False for a value from which the answer is one more step away."""
        return True

    def has_asked_form(self, value: Plain, reference: Plain) -> bool:
        """Whether a handout's task would accept it as it is."""
        return True

    def distance(self, value: Plain, reference: Plain) -> float:
        if flaw(value, reference):
            return math.inf
        with np.errstate(all="ignore"):
            distance = self._distance(value, reference)
        return math.inf if math.isnan(distance) else distance

    def difference(self, value: Plain, reference: Plain) -> Reason:
        """How `value` is off. It never quotes the reference's values."""
        with np.errstate(all="ignore"):
            return flaw(value, reference) or self._difference(value, reference)

    def _distance(self, value: Any, reference: Any) -> float:
        if isinstance(reference, Table):
            return max(self._distance(value[name], column) for name, column in reference.items())
        if is_text(value) != is_text(reference):
            return math.inf
        if is_text(reference):
            return MISS * int(self._wrong_entries(value, reference).sum())
        return self._gap(value, reference)

    def _difference(self, value: Any, reference: Any) -> Reason:
        if isinstance(reference, Table):
            return self._table_difference(value, reference)
        if is_text(value) != is_text(reference):
            return because("text_for_numbers" if is_text(value) else "numbers_for_text")
        if value.ndim == 1 and self.matches(np.sort(value), np.sort(reference)):
            return because("other_order")
        if not is_text(value) and (factor := _common_factor(as_floats(value), as_floats(reference))):
            return because("opposite_sign") if factor == "-1" else because("other_scale", factor=factor)
        wrong = self._wrong_entries(value, reference)
        if not value.ndim:
            return self._single_difference(value, reference)
        first = int(wrong.argmax())
        own = preview(value.flat[first])
        return because("wrong_entries", wrong=int(wrong.sum()), size=value.size, first=first + 1, own=own)

    def _single_difference(self, value: Array, reference: Array) -> Reason:
        if is_text(value) or value.dtype.kind == "b":
            return because("other_value")
        return because("too_large" if value > reference else "too_small")

    def _table_difference(self, value: Table, reference: Table) -> Reason:
        wrong = [name for name in reference if not self.matches(Table(reference | {name: value[name]}), reference)]
        if not wrong:
            return because("other_value")
        name = wrong[0]
        if shape_of(reference) == (TABLE, 1):
            return because("wrong_label", label=name, own=preview(value[name].squeeze()))
        if is_text(value[name]) != is_text(reference[name]):
            return because("wrong_column", column=name)
        if all(self._distance(np.sort(value[each]), np.sort(reference[each])) <= 1 for each in wrong):
            return because("other_row_order", column=name)
        row = int(self._wrong_entries(value[name], reference[name]).argmax())
        own = preview({label: column.flat[row] for label, column in value.items() if row < column.size})
        return because("wrong_row", row=row + 1, column=name, own=own)

    def _wrong_entries(self, value: Array, reference: Array) -> Array:
        if is_text(reference):
            return np.asarray(self._spelt(value) != self._spelt(reference))
        return _unequal(value, reference)

    def _spelt(self, text: Array) -> Array:
        return _words(text)

    def _gap(self, value: Array, reference: Array) -> float:
        return MISS * int(_unequal(value, reference).sum())


def flaw(value: Plain, reference: Plain) -> Reason | None:
    """What no tolerance forgives."""
    if isinstance(reference, Table):
        return _table_flaw(value, reference)
    if isinstance(value, Table) or value.shape != reference.shape or not value.size:
        is_array = not isinstance(value, Table) and value.size > 1 and reference.size > 1
        if is_array:
            return because("other_shape", shape=_spelt_shape(value), wanted=_spelt_shape(reference))
        return asked_form(reference)
    floats = [item for item in value.flat if isinstance(item, float)] if value.dtype.kind == "O" else value
    return None if is_text(value) or np.isfinite(floats).all() else because("not_finite")


def _spelt_shape(value: Plain) -> str:
    return " × ".join(map(str, shape_of(value)))


def asked_form(reference: Plain) -> Reason:
    if isinstance(reference, Table):
        if shape_of(reference) == (TABLE, 1):
            return because("should_be_labelled")
        return because("should_be_table", rows=shape_of(reference)[1], columns=", ".join(reference))
    if not reference.shape:
        return because("should_be_single")
    return because("should_have_shape", shape=_spelt_shape(reference))


def _table_flaw(value: Plain, reference: Table) -> Reason | None:
    if not isinstance(value, Table):
        return asked_form(reference)
    if shape_of(value) != shape_of(reference):
        return because("other_row_count", rows=shape_of(value)[1], wanted=shape_of(reference)[1])
    missing = [name for name in reference if name not in value]
    if missing and shape_of(reference) != (TABLE, 1):
        return because("missing_columns", columns=", ".join(missing[:5]))
    if extra := [name for name in value if name not in reference and name not in value.index]:
        return because("extra_columns", columns=", ".join(extra[:5])[:200])
    if missing:  # which labels belong may be the very question
        return because("missing_labels", count=len(missing))
    return next(filter(None, (flaw(value[name], reference[name]) for name in reference)), None)


def _words(text: Array) -> Array:
    words = [unicodedata.normalize("NFKC", word).strip().casefold() for word in text.ravel().tolist()]
    return np.array(words).reshape(text.shape)


def _unequal(value: Array, reference: Array) -> Array:
    """Python compares integers and floats without rounding, where NumPy would round."""
    if value.dtype == reference.dtype:
        return np.asarray(value != reference)
    entries = zip(value.ravel().tolist(), reference.ravel().tolist(), strict=True)
    return np.array([not _is_same_number(*pair) for pair in entries]).reshape(reference.shape)


def _is_same_number(own: float, right: float) -> bool:
    return own == right or (max(abs(own), abs(right)) < EXACT_FLOATS and abs(own - right) <= ROUNDING)


def _common_factor(value: Array, reference: Array) -> str:
    """Of a single number only a sign or a power of ten, since any other factor would give the answer away."""
    factor = float(np.vdot(value, reference) / np.vdot(reference, reference))
    if not factor or not math.isfinite(factor) or abs(factor - 1) < 0.01:
        return ""
    spelt = f"{factor:.3g}"
    if value.size == 1:
        return spelt if spelt in ("-1", "10", "100", "0.1", "0.01") else ""
    return spelt if np.allclose(value, factor * reference, rtol=1e-3, atol=0) else ""


@dataclass(frozen=True)
class exact(Matcher):
    """Equal numbers or text. Unless `strict`, the text's case and outer spaces do not matter."""

    strict: bool = False

    def _spelt(self, text: Array) -> Array:
        return text if self.strict else _words(text)


@dataclass(frozen=True)
class close(Matcher):
    """Elementwise: |x − ref| ≤ atol + rtol·|ref| + floor·max|ref|."""

    rtol: float = 1e-4
    atol: float = 0.0
    floor: float = 1e-7

    def _excess(self, value: Array, reference: Array) -> Array:
        """Each entry's error, in tolerances."""
        value, reference = as_floats(value), as_floats(reference)
        size = np.abs(reference)
        has_scale = size.max() + self.atol > 0
        tolerance = self.atol + self.rtol * size + self.floor * size.max() if has_scale else self.floor
        return np.where(value == reference, 0, np.abs(value - reference) / tolerance)

    def distance(self, value: Plain, reference: Plain) -> float:
        """In a table, a column of what rounding leaves of 0 takes its scale from the others."""
        if not isinstance(reference, Table):
            return super().distance(value, reference)
        scale = max((np.abs(column).max() for column in reference.values() if column.dtype.kind == "f"), default=0)
        return Matcher.distance(replace(self, atol=max(self.atol, NOISE * scale)), value, reference)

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
    """The default: whole numbers and text are exact wherever they stand, and the other numbers are `close`."""

    strict: bool = False

    def _spelt(self, text: Array) -> Array:
        return text if self.strict else _words(text)

    def _excess(self, value: Array, reference: Array) -> Array:
        if reference.dtype.kind == "f":
            return super()._excess(value, reference)
        excess = np.array(MISS * _unequal(value, reference))
        if reference.dtype.kind == "O":
            is_float = np.array([isinstance(item, float) for item in reference.flat]).reshape(reference.shape)
            if is_float.any():
                excess[is_float] = super()._excess(value[is_float], reference[is_float])
        return excess


@dataclass(frozen=True)
class up_to_sign(Matcher):
    """Within the Euclidean distance `atol` of the reference or of its negative."""

    atol: float = 1e-3

    def _gap(self, value: Array, reference: Array) -> float:
        value, reference = as_floats(value), as_floats(reference)
        return float(min(np.linalg.norm(value - reference), np.linalg.norm(value + reference))) / self.atol

    def _difference(self, value: Any, reference: Any) -> Reason:
        if isinstance(value, Table) or is_text(value) or not value.ndim:
            return super()._difference(value, reference)
        if up_to_scale(self.atol).matches(value, reference):
            return because("other_length", length=f"{np.linalg.norm(as_floats(value)):.3g}")
        return up_to_scale(self.atol)._difference(value, reference)


@dataclass(frozen=True)
class up_to_scale(Matcher):
    """Any non-zero multiple of the reference: `up_to_sign` once both have length 1."""

    atol: float = 1e-3

    def _gap(self, value: Array, reference: Array) -> float:
        value, reference = as_floats(value), as_floats(reference)
        return up_to_sign(self.atol)._gap(value / np.linalg.norm(value), reference / np.linalg.norm(reference))

    def _difference(self, value: Any, reference: Any) -> Reason:
        if isinstance(value, Table) or is_text(value):
            return super()._difference(value, reference)
        if not value.any():
            return because("all_zero")
        chord = self._gap(value, reference) * self.atol
        return because("other_direction", degrees=f"{np.degrees(2 * np.arcsin(chord / 2)):.2g}")


@dataclass(frozen=True)
class labels(Matcher):
    """Two classes, given as names, ±1, booleans, 0 and 1, or scores (0 and above is positive).

    With `either_sign`, numbers need only split the rows rightly; names must still be the right way round.
    """

    negative: Sequence[str] = ()
    positive: Sequence[str] = ()
    either_sign: bool = False

    def _sides(self, value: Array) -> Array:
        """+1 or −1 for each row, and NaN for a name of neither class."""
        if is_text(value):
            return self._sides_of_names(_words(value).ravel().tolist())
        numbers = as_floats(value).ravel()
        kinds = set(numbers.tolist())
        if kinds <= {0, 1} or (self.either_sign and kinds == {1, 2}):
            return np.where(numbers == max(kinds | {1}), 1.0, -1.0)
        return np.where(numbers >= 0, 1.0, -1.0)

    def _sides_of_names(self, words: list[str]) -> Array:
        sides = {"-1": -1.0, "1": 1.0, "+1": 1.0}
        for side, names in ((-1.0, self.negative), (1.0, self.positive)):
            sides.update(dict.fromkeys(_words(np.array(names, str, ndmin=1)).tolist(), side))
        known = {name: side for name, side in sides.items() if len(name) > 1 and name.isalpha()}
        for word in set(words) - sides.keys():  # such as "class blue"
            named = {side for name, side in known.items() if name in word}
            sides[word] = named.pop() if len(named) == 1 else np.nan
        return np.array([sides[word] for word in words])

    def _wrong_rows(self, value: Array, reference: Array, either_sign: bool) -> Array:
        own, right = self._sides(value), self._sides(reference)
        is_negated = either_sign and (own != -right).sum() < (own != right).sum()
        return np.asarray(own != (-right if is_negated else right))

    def _distance(self, value: Any, reference: Any) -> float:
        return MISS * int(self._wrong_rows(value, reference, self.either_sign and not is_text(value)).sum())

    def _difference(self, value: Any, reference: Any) -> Reason:
        if np.isnan(self._sides(value)).any():
            return because("unknown_class")
        wrong = self._wrong_rows(value, reference, self.either_sign and not is_text(value))
        return because("wrong_classes", wrong=int(wrong.sum()), size=value.size, first=int(wrong.argmax()) + 1)

    def confirms(self, value: Any, reference: Any) -> bool:
        # A student who read off the plot which side is which could not do so for the hidden data.
        return not flaw(value, reference) and not self._wrong_rows(value, reference, self.either_sign).any()

    def is_explicit(self, value: Any) -> bool:
        return is_text(value) or (not self.either_sign and "signs" in _codings(value))

    def is_finished(self, value: Any, reference: Any) -> bool:
        return bool(_codings(value)) or not _codings(reference)

    def has_asked_form(self, value: Any, reference: Any) -> bool:
        return self.is_explicit(value) or not _codings(reference) or bool(_codings(value) & _codings(reference))


def _codings(value: Array) -> set[str]:
    """The ways of writing classes that it fits. Scores fit none."""
    if is_text(value):
        return {"names"}
    numbers = set(as_floats(value).ravel().tolist())
    return {name for name, codes in CLASS_CODES.items() if numbers <= codes}


@dataclass(frozen=True)
class custom(Matcher):
    """An instructor's `same(value, reference)`, called only on finite values of the right shape."""

    same: Callable[[Any, Any], bool]

    def _distance(self, value: Any, reference: Any) -> float:
        if not isinstance(value, Table) and is_text(value) != is_text(reference):
            return math.inf
        try:
            return 0 if self.same(value, reference) else MISS
        except Exception:
            if value is reference:  # then the slip is the instructor's
                raise
            return math.inf

    def _difference(self, value: Any, reference: Any) -> Reason:
        return because("other_value")
