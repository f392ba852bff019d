"""Ways to compare a student's value with the reference."""

import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.checks.forms import TABLE, Array, Plain, shape_of

MISS = 100.0  # one wrong label or word, in tolerances
LEEWAY = 5.0  # tolerances on hidden data, for which no student could tune their steps or their grid


def describe_shape(shape: tuple[int, ...]) -> str:
    if not shape:
        return "a single value"
    if shape[0] == TABLE:
        return "values by label" if shape[1] == 1 else f"a table of {shape[1]} rows"
    return f"{' × '.join(map(str, shape))} values"


def _words(value: Array) -> Array:
    words = [unicodedata.normalize("NFKC", word).strip().casefold() for word in value.ravel().tolist()]
    return np.array(words).reshape(value.shape)


def _is_text(value: Array) -> bool:
    return bool(value.dtype.kind == "U")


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

    def distance(self, value: Plain, reference: Plain) -> float:
        if self._flaw(value, reference):
            return math.inf
        with np.errstate(all="ignore"):
            distance = self._distance(value, reference)
        return math.inf if math.isnan(distance) else distance

    def explain(self, value: Plain, reference: Plain) -> str:
        """How `value` is off, as the rest of a sentence about it. Never quotes the reference."""
        with np.errstate(all="ignore"):
            return self._flaw(value, reference) or self._explain(value, reference)

    def _flaw(self, value: Plain, reference: Plain) -> str:
        if shape_of(value) != shape_of(reference):
            return f"is {describe_shape(shape_of(value))}, not {describe_shape(shape_of(reference))}"
        if isinstance(value, dict) and isinstance(reference, dict):
            if missing := [name for name in reference if name not in value]:
                return f"lacks {missing[0]}"
            if shape_of(reference) == (TABLE, 1) and len(value) > len(reference):
                return "has labels that do not belong"
            return next(filter(None, (self._flaw(value[name], reference[name]) for name in reference)), "")
        assert not isinstance(value, dict)
        return "" if _is_text(value) or np.isfinite(value).all() else "holds NaN or infinity"

    def _distance(self, value: Any, reference: Any) -> float:
        if isinstance(reference, dict):
            return max(self._distance(value[name], column) for name, column in reference.items())
        if _is_text(value) != _is_text(reference):
            return math.inf
        if _is_text(reference):
            return MISS * int((self._spelt(value) != self._spelt(reference)).sum())
        return self._gap(np.asarray(value, float), np.asarray(reference, float))

    def _explain(self, value: Any, reference: Any) -> str:
        if isinstance(reference, dict):
            worst = max(reference, key=lambda name: self._distance(value[name], reference[name]))
            return f"{self._explain(value[worst], reference[worst])}, under {worst}"
        if _is_text(value) != _is_text(reference):
            return "is text, not numbers" if _is_text(value) else "is numbers, not text"
        if _is_text(reference):
            return "is not the expected text"
        return self._explain_gap(np.asarray(value, float), np.asarray(reference, float))

    def _spelt(self, text: Array) -> Array:
        return _words(text)

    def _gap(self, value: Array, reference: Array) -> float:
        return MISS * int((value != reference).sum())

    def _explain_gap(self, value: Array, reference: Array) -> str:
        wrong = int((value != reference).sum())
        return f"differs in {wrong} of {value.size} entries" if value.ndim else "is not the expected value"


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
        size = np.abs(reference)
        tolerance = self.atol + self.rtol * size + self.floor * size.max()
        return np.asarray(np.abs(value - reference) / np.where(size.max() + self.atol, tolerance, self.floor))

    def _gap(self, value: Array, reference: Array) -> float:
        return float(np.where(value == reference, 0, self._excess(value, reference)).max())

    def _explain_gap(self, value: Array, reference: Array) -> str:
        excess = self._excess(value, reference)
        size = f"{float(f'{np.nanmax(excess):.2g}'):g} times the tolerance"
        return (
            f"is off in {(excess > 1).sum()} of {value.size} entries, by up to {size}"
            if value.ndim
            else f"is off by {size}"
        )


@dataclass(frozen=True)
class up_to_sign(Matcher):
    """Within the Euclidean distance `atol` of the reference or of its negative."""

    atol: float = 1e-3

    def _gap(self, value: Array, reference: Array) -> float:
        return float(min(np.linalg.norm(value - reference), np.linalg.norm(value + reference))) / self.atol

    def _explain_gap(self, value: Array, reference: Array) -> str:
        if up_to_scale(self.atol).matches(value, reference):
            return f"has the right direction, but its length is {np.linalg.norm(value):.3g}"
        return f"is {self._gap(value, reference) * self.atol:.2g} away, where {self.atol:g} is allowed"


@dataclass(frozen=True)
class up_to_scale(Matcher):
    """Any non-zero multiple of the reference: `up_to_sign` once both have length 1."""

    atol: float = 1e-3

    def _gap(self, value: Array, reference: Array) -> float:
        return up_to_sign(self.atol)._gap(value / np.linalg.norm(value), reference / np.linalg.norm(reference))

    def _explain_gap(self, value: Array, reference: Array) -> str:
        if not value.any():
            return "is zero"
        return f"points {np.degrees(2 * np.arcsin(self._gap(value, reference) * self.atol / 2)):.2g}° away"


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
        if _is_text(value):
            sides = {"-1": -1.0, "1": 1.0, "+1": 1.0}
            for side, names in ((-1.0, self.negative), (1.0, self.positive)):
                sides.update(dict.fromkeys(_words(np.array(names, str, ndmin=1)).tolist(), side))
            words = _words(value).ravel().tolist()
            known = {name: side for name, side in sides.items() if len(name) > 1 and name.isalpha()}
            for word in set(words) - sides.keys():  # such as "class blue"
                named = {side for name, side in known.items() if name in word}
                sides[word] = named.pop() if len(named) == 1 else np.nan
            return np.array([sides[word] for word in words])
        numbers = np.asarray(value, float).ravel()
        kinds = set(numbers.tolist())
        if kinds <= {0, 1} or (self.either_sign and kinds == {1, 2}):
            return np.where(numbers == max(kinds | {1}), 1.0, -1.0)
        return np.where(numbers >= 0, 1.0, -1.0)

    def _wrong(self, value: Array, reference: Array, either_sign: bool) -> int:
        given, right = self._sides(value), self._sides(reference)
        wrong = int((given != right).sum())
        return min(wrong, int((given != -right).sum())) if either_sign else wrong

    def _distance(self, value: Any, reference: Any) -> float:
        return MISS * self._wrong(value, reference, self.either_sign and not _is_text(value))

    def _explain(self, value: Any, reference: Any) -> str:
        if np.isnan(self._sides(value)).any():
            return "holds a name that is neither class"
        return f"is wrong for {self._distance(value, reference) / MISS:.0f} of {value.size} rows"

    def confirms(self, value: Any, reference: Any) -> bool:
        # A student who read off the plot which side is which could not do so for the hidden data.
        return not self._flaw(value, reference) and not self._wrong(value, reference, self.either_sign)

    def is_explicit(self, value: Any) -> bool:
        return _is_text(value) or (not self.either_sign and value.dtype.kind == "f" and bool((abs(value) == 1).all()))


@dataclass(frozen=True)
class custom(Matcher):
    """An instructor's `same(value, reference)`, called only on finite values of the right shape."""

    same: Callable[[Any, Any], bool]

    def _distance(self, value: Any, reference: Any) -> float:
        if not isinstance(value, dict) and _is_text(value) != _is_text(reference):
            return math.inf
        try:
            return 0 if self.same(value, reference) else MISS
        except Exception:
            if value is reference:  # then the slip is the instructor's
                raise
            return math.inf

    def _explain(self, value: Any, reference: Any) -> str:
        return "does not match"
