"""Signs that a student took the step to an answer which they do not keep: a right count, or the right line drawn."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from grader.checks.by_name.asked import AskedValue
from grader.checks.by_name.confirm import Confirmation, confirmed
from grader.checks.luck import DRAWS_AGAINST_LUCK
from grader.checks.matchers import MISS, Matcher, by_kind
from grader.checks.observations import Observation
from grader.checks.references import Line, Reference
from grader.checks.requests import OnDraw, Solved
from grader.checks.values.forms import Array, Plain, Shape, shape_of
from grader.checks.work import Work

LINE_TOLERANCE = 0.008  # in radians: a little more than a fit to a coarse grid of predictions may be off
COARSEST_ROUNDING = 0.006  # of the value: 92% for 92.3% is a sign, and 0.9 is not
DRAWS_FOR_A_COUNT = 3  # even of many rows, a wrong threshold gets the right count one time in five
MOST_DECIMALS = 5  # to which a share may have been rounded; with more, it is within the usual tolerance


@dataclass(frozen=True)
class same_line(Matcher):
    """Compares lines (a, b, c), where ax + by + c = 0 and a² + b² = 1.

    The tolerance of c grows with it, since far from the origin a small turn moves c a long way.
    """

    def _gap(self, value: Array, reference: Array) -> float:
        tolerance = LINE_TOLERANCE * np.array([1, 1, 2 + abs(reference[2])])
        return float(min((abs(side * value - reference) / tolerance).max() for side in (1, -1)))


@dataclass(frozen=True)
class as_rounded(by_kind):
    """Also takes the reference after it was rounded for printing."""

    def _gap(self, value: Array, reference: Array) -> float:
        gap = super()._gap(value, reference)
        if reference.dtype.kind != "f" or gap <= 1:
            return gap
        is_rounding = any((value == reference.round(digits)).all() for digits in range(MOST_DECIMALS + 1))
        return 0 if is_rounding and np.allclose(value, reference, rtol=COARSEST_ROUNDING) else MISS


@dataclass(frozen=True)
class Sighting:
    """The places that show one sign on the published data."""

    index: int
    matcher: Matcher
    found: list[Observation]

    @property
    def is_line(self) -> bool:
        return isinstance(self.matcher, same_line)


def as_plain_sign(sign: Plain | Line) -> Plain:
    if not isinstance(sign, Line):
        return sign
    a, b = np.ravel(sign.normal)
    return np.asarray(np.array([a, b, sign.offset]) / math.hypot(a, b))


def shapes_of(reference: Reference) -> frozenset[Shape]:
    return frozenset(shape_of(sign) for sign in reference.signs if not isinstance(sign, Line))


def sightings(reference: Reference, work: Work) -> Iterator[Sighting]:
    own = [each for each in work.run.observations if work.notebook.is_own(each.place)]
    for index, sign in enumerate(reference.signs):
        is_line, value = isinstance(sign, Line), as_plain_sign(sign)
        matcher = same_line() if is_line else as_rounded()
        fitting = [each for each in own if (each.place.seen == "drawn") == is_line]
        fitting = [each for each in fitting if shape_of(each.value) == shape_of(value)]
        if found := [each for each in fitting if matcher.matches(each.value, value)]:
            yield Sighting(index, matcher, found)


def confirmed_sign(sighting: Sighting, check: AskedValue, work: Work) -> Confirmation:
    """The places that show the sign on hidden data too, and whose values change with the data."""
    if not check.draws:
        return Confirmation(sighting.found, {})

    def expected(draw: int) -> Plain:
        return as_plain_sign(work.result(Solved(draw)).values[check.name].signs[sighting.index])

    def follows_the_data(found: Observation) -> bool:
        again = (work.result(OnDraw(draw)).at(found.place, found.value) for draw in range(draws))
        return any(value is not None and not sighting.matcher.matches(value, found.value) for value in again)

    for_a_count = DRAWS_FOR_A_COUNT if check.draws == 1 else max(check.draws, DRAWS_AGAINST_LUCK)
    draws = 1 if sighting.is_line else for_a_count
    outcome = confirmed(sighting.found, replace(check, draws=draws), sighting.matcher, work, expected)
    right = list(islice(filter(follows_the_data, outcome.right), 1))
    return Confirmation(right, outcome.refuted | dict.fromkeys([] if right else outcome.right, 0))
