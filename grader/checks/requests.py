"""The runs that a check may ask for. Each is data, and its type parameter is what it gives."""

import bisect
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

from grader.checks.observations import Failure, Observation, Place, Run
from grader.checks.references import References
from grader.checks.source.code import Code
from grader.checks.values.forms import TABLE, Plain, shape_of

MAX_FORMS = 4  # in which one value may be reported
Result = TypeVar("Result", covariant=True)


@dataclass
class HiddenRun:
    """A run on hidden data. No value or text from it may be quoted in a reason, since students read those."""

    code: Code
    run: Run
    cells: Mapping[int, str]  # with the hidden data typed in
    unreplaced: set[str] = field(default_factory=set)  # inputs that may still have had their published values

    @cached_property
    def _histories(self) -> dict[object, list[Observation]]:
        histories: dict[object, list[Observation]] = defaultdict(list)
        for found in self.run.observations:
            histories[found.place.holder, found.place.site, found.place.visit].append(found)
        return histories

    def at(self, place: Place, like: Plain) -> Plain | None:
        """What the same place held at the same moment. An unchanged value is not reported again."""
        history = self._histories.get((place.holder, place.site, place.visit), [])
        moment = self.moment
        end = bisect.bisect_right(history, moment(place), key=lambda old: moment(old.place))
        last = history[max(end - MAX_FORMS, 0) : end]
        forms = [old.value for old in last if old.place == last[-1].place and type(old.value) is type(like)]
        is_labelled = shape_of(like) == (TABLE, 1)
        return min(forms, key=lambda form: (shape_of(form) == (TABLE, 1)) != is_labelled, default=None)

    def moment(self, place: Place) -> tuple[int, int]:
        return self.code.moment(place.cell, place.step)

    def new_failures(self, published: Run) -> list[Failure]:
        known = {(failure.cell, failure.step) for failure in published.failures}
        return [failure for failure in self.run.failures if (failure.cell, failure.step) not in known]


@dataclass
class ShuffledRun:
    hidden: HiddenRun
    order: list[int]  # where each row stood before
    files: list[str]


@dataclass(frozen=True)
class Request(Generic[Result]):
    pass


@dataclass(frozen=True)
class Published(Request[Run]):
    """The notebook on the data that was given out, with the visible tests. No other run is shown to a student."""


@dataclass(frozen=True)
class AllTests(Request[Run]):
    """The same with the hidden tests too."""


@dataclass(frozen=True)
class OnDraw(Request[HiddenRun]):
    """On one set of hidden data. The first also makes the calls of every draw."""

    draw: int
    in_detail: bool = False  # with its outputs, and with `unreplaced` worked out


@dataclass(frozen=True)
class Reseeded(Request[HiddenRun]):
    """On the published data, with other random numbers."""

    seed: int
    keeps_outputs: bool = False
    unrounded: bool = False  # `round` leaves decimals as they are


@dataclass(frozen=True)
class Shuffled(Request[ShuffledRun]):
    """With the rows of each data file of this length in another order."""

    rows: int


@dataclass(frozen=True)
class Solved(Request[References]):
    """The instructor's answers, on a draw or else on the published data."""

    draw: int | None
    is_reversed: bool = False  # with the rows of each data file in the opposite order
