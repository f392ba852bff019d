"""Hashes by which a self-check knows an answer, within its tolerance, without holding it.

Text and whole numbers are hashed as they are. Other numbers are first rounded to steps of two tolerances. Each has a
public shift, which puts the reference in the middle of its step, and so tells only where it lies within a step.
"""

import hashlib
import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grader.checks.comparing.flaws import filled, gaps
from grader.checks.comparing.matcher import ROUNDING
from grader.checks.comparing.tolerances import NOISE
from grader.checks.matchers import Matcher, by_kind, close, up_to_scale, up_to_sign
from grader.checks.values.entries import MISSING
from grader.checks.values.forms import Array, Plain, Table, as_floats, is_text

DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"  # a shift is one of these, in 36ths of a step
EXACT = "="  # in place of a shift
# In tolerances. A shift may be 1/72 of a step off, which makes 2.057. The odd digits keep round numbers away from
# the edges between shifts, where the last bit of a machine's arithmetic would decide what is released.
STEP = 2.0713
MAX_SHIFTS = 199  # of a longer value, so many entries are looked at; a prime, so that they fall in every column
NO_FLOOR = 1e-30  # in place of a tolerance of 0 at 0, since a cell divides by it
LOOSE = 3  # a cell that would pass an error of more tolerances than this says that it cannot tell
DIGEST = 10  # hexadecimal digits
IS_MISSING = 'str(entry) in ("nan", "None", "<NA>", "NaT")'
WHY = "a hash, so that this cell does not give the answer away"
HASH = f"hashlib.sha256(ascii([len(entries), *rounded]).encode()).hexdigest()[:{DIGEST}]"
FITS_CLASSES = f"""\
def fits(sides, fingerprint):  # {WHY}
    return hashlib.sha256(ascii([int(side) for side in sides]).encode()).hexdigest()[:{DIGEST}] == fingerprint"""


class Near(float):
    """A number of the reference that need not be hit exactly."""

    tolerance: float


def with_tolerances(value: Plain, matcher: Matcher) -> Any:
    """As nested lists, or a dict of them, in which each number that has a tolerance is `Near`."""
    if not isinstance(value, Table):
        return _with_tolerances(value, matcher, 0)
    scale = max((np.abs(filled(column)).max() for column in value.values() if column.dtype.kind == "f"), default=0)
    return {name: _with_tolerances(column, matcher, NOISE * scale) for name, column in value.items()}


def _with_tolerances(value: Array, matcher: Matcher, noise: float) -> Any:
    items = np.array(value.ravel().tolist(), object)
    if is_text(value):
        items[items == MISSING] = math.nan
        return items.reshape(value.shape).tolist()
    if isinstance(matcher, up_to_sign | up_to_scale) or type(matcher) is close:
        is_near = np.full(items.size, True)
    elif isinstance(matcher, by_kind):
        is_near = np.array([isinstance(item, float) for item in items])
    else:
        is_near = np.array([item % 1 > 0 for item in items])
    is_near &= gaps(value).ravel() == 0
    numbers = as_floats(items[is_near])
    if isinstance(matcher, up_to_scale):
        numbers = numbers / np.linalg.norm(numbers)
    for position, number, tolerance in zip(
        np.flatnonzero(is_near), numbers, _tolerances(np.abs(numbers), matcher, noise), strict=True
    ):
        items[position] = Near(number)
        items[position].tolerance = float(tolerance)
    return items.reshape(value.shape).tolist()


def _tolerances(sizes: Array, matcher: Matcher, noise: float) -> Array:
    if not isinstance(matcher, close):
        return np.full(sizes.shape, getattr(matcher, "atol", ROUNDING))
    atol, largest = max(matcher.atol, noise), sizes.max(initial=0)
    if not largest + atol:
        return np.full(sizes.shape, matcher.floor)
    return np.asarray(atol + matcher.rtol * sizes + matcher.floor * largest)


@dataclass
class Fingerprints:
    """Makes those of one cell, and then the code that tests them, with no line that they do not need."""

    matcher: Matcher
    kinds: set[str] = field(default_factory=set)  # of the entries so far: "text", "gap", "whole" or "near"
    has_bare_digest: bool = False  # a fingerprint with no tolerance in it
    is_sampled: bool = False
    is_loose: bool = False

    @property
    def rtol(self) -> float:
        """A little more than the matcher's, so that most values need no floor, which would hint at their size."""
        return float(f"{1.02 * self.matcher.rtol + self.matcher.floor:.3g}") if isinstance(self.matcher, close) else 0

    @property
    def step(self) -> float:
        """A relative tolerance is the same everywhere on a logarithmic scale, where it is widest towards 0."""
        tolerance = -math.log1p(-self.rtol) if self.rtol else 1
        return float(f"{STEP * tolerance:.5g}")

    def of(self, entries: Sequence[Any], *, is_answer: bool = True) -> str:
        """A digest, and if any number has a tolerance, the shifts and the tolerance at 0."""
        size = len(entries)
        if not any(isinstance(entry, Near) for entry in entries):
            self.has_bare_digest = True
            return _digest(size, [self._exact(entry) for entry in entries])
        if size > MAX_SHIFTS:
            self.is_sampled = True
            entries = [entries[index * size // MAX_SHIFTS] for index in range(MAX_SHIFTS)]
        near = [entry for entry in entries if isinstance(entry, Near)]
        floor = self._floor(near)
        self.kinds.add("near")
        self.is_loose |= is_answer and any(floor + self.rtol * abs(each) > LOOSE * each.tolerance for each in near)
        shifts, marks = "", list[object]()
        for entry in entries:
            if isinstance(entry, Near):
                steps = self._steps(entry, floor)
                shift = round(steps % 1 * len(DIGITS)) % len(DIGITS)
                shifts += DIGITS[shift]
                marks.append(round(steps - shift / len(DIGITS)))
            else:
                shifts += EXACT
                marks.append(self._exact(entry))
        return f"{_digest(size, marks)} {shifts} {floor:g}"

    def _floor(self, near: list[Near]) -> float:
        """What the tolerance owes to the largest entry is rounded up to a power of 2, which hides that entry."""
        atol = getattr(self.matcher, "atol", ROUNDING)
        rest = max((each.tolerance - atol - self.rtol * abs(each) for each in near), default=0)
        rest = 2.0 ** math.ceil(round(math.log2(rest), 6)) if rest > 0 else 0
        least = NO_FLOOR if all(each.tolerance > NO_FLOOR for each in near) else 1e-300
        return float(f"{atol + rest:.3g}") or least

    def _steps(self, number: float, floor: float) -> float:
        if not self.rtol:
            return number / floor / self.step
        return math.copysign(math.log1p(self.rtol * abs(number) / floor), number) / self.step

    def _exact(self, entry: Any) -> str:
        if isinstance(entry, float) and not math.isfinite(entry):
            self.kinds.add("gap")
            return str(entry)
        if not isinstance(entry, str):
            self.kinds.add("whole")
            return hex(round(entry))
        self.kinds.add("text")
        return entry if self._is_strict else unicodedata.normalize("NFKC", entry).strip().casefold()

    @property
    def _is_strict(self) -> bool:
        return getattr(self.matcher, "strict", False)

    def code(self, *, for_floats: bool = False) -> str:
        """Defines `fits(entries, fingerprint)`, which does to a student's entries what `of` did to the reference's.

        It is shorter `for_floats`: where the entries are an array of finite floats, and all have a tolerance.
        """
        if for_floats:
            return self._fits_floats()
        return f"{self._rounding()}\n\n{self._fits()}"

    def _scaled(self, number: str) -> str:
        if not self.rtol:
            return f"{number} / float(floor) / {self.step}"
        return f"np.sign({number}) * np.log1p({self.rtol} * np.abs({number}) / float(floor)) / {self.step}"

    def _fits_floats(self) -> str:
        return f"""\
def fits(entries, fingerprint):  # {WHY}
    digest, shifts, floor = fingerprint.split()
    steps = {self._scaled("entries")}
    rounded = [round(steps[{self._index}] - int(shift, 36) / 36) for i, shift in enumerate(shifts)]
    return {HASH} == digest"""

    @property
    def _index(self) -> str:
        return "i * len(entries) // len(shifts)" if self.is_sampled else "i"

    def _rounding(self) -> str:
        has_near = "near" in self.kinds
        lines = []
        if "text" in self.kinds:
            text = "str(entry)" if self._is_strict else 'unicodedata.normalize("NFKC", entry).strip().casefold()'
            lines += ["if isinstance(entry, str):", f"    return {text}"]
        if "gap" in self.kinds:
            lines += [
                f"if {IS_MISSING} or entry in (np.inf, -np.inf):",
                f'    return "nan" if {IS_MISSING} else str(entry)',
            ]
        if "whole" in self.kinds:
            whole = f'return f"{{round(entry.real):#x}}" if abs(entry - round(entry.real)) <= {ROUNDING} else None'
            steps = ["entry = int(entry) if isinstance(entry, numbers.Integral) else complex(entry + 0)", whole]
            lines += [f'if shift == "{EXACT}":', *(f"    {step}" for step in steps)] if has_near else steps
        if has_near:
            lines.append("number = complex(entry + 0).real if not complex(entry + 0).imag else None")
            lines.append(f"return round({self._scaled('number')} - int(shift, 36) / 36)")
        if self.kinds <= {"text", "gap"}:
            lines.append("return None")
        return "\n    ".join(["def plain(entry, shift, floor):" if has_near else "def plain(entry):", *lines])

    def _fits(self) -> str:
        lines = [f"def fits(entries, fingerprint):  # {WHY}"]
        rounded, digest = "[plain(entry) for entry in entries]", "fingerprint"
        if "near" in self.kinds:
            parts = "fingerprint.split()"
            if self.has_bare_digest:
                parts = f'[*{parts}, "{EXACT}" * len(entries), 1][:3]'
            lines.append(f"digest, shifts, floor = {parts}")
            rounded = f"[plain(entries[{self._index}], shift, floor) for i, shift in enumerate(shifts)]"
            digest = "digest"
        lines.append("with contextlib.suppress(ArithmeticError, LookupError, TypeError, ValueError):")
        return "\n    ".join([*lines, f"    rounded = {rounded}", f"    return {HASH} == {digest}"])


def of_classes(sides: list[int]) -> str:
    return hashlib.sha256(ascii(sides).encode()).hexdigest()[:DIGEST]


def _digest(size: int, rounded: Sequence[object]) -> str:
    return hashlib.sha256(ascii([size, *rounded]).encode()).hexdigest()[:DIGEST]
