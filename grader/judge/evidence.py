"""The two runs of a notebook, and the question that is put to the second."""

import bisect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from grader.checks.forms import Plain
from grader.checks.matchers import LEEWAY, Matcher
from grader.course.assignment import Dataset
from grader.execute.messages import Run, Value

SCATTER = 6  # different values; an honest notebook has a few, such as the labels and a typed-in comparison


@dataclass
class Rerun:
    """The run on hidden data. Nothing in it may reach a message."""

    run: Run
    data: Dataset
    unreplaced: set[str]  # inputs that may still have had their published values
    by_place: dict[str, list[Value]] = field(init=False)

    def __post_init__(self) -> None:
        self.by_place = {}
        for value in self.run.values:
            self.by_place.setdefault(value.place, []).append(value)

    def at(self, value: Value) -> Plain | None:
        """What the same place held at the same point. A value is reported only when it is new."""
        history = self.by_place.get(value.place, [])
        count = bisect.bisect_right(history, moment(value), key=moment)
        return history[count - 1].data if count else None


# Runs the notebook on hidden data as far as a cell, unless that has been done.
Rerunner = Callable[[int], Rerun]


def first_confirmed(
    values: Iterable[Value], matcher: Matcher, rerun: Rerunner, expected: Callable[[Dataset], Plain]
) -> Value | None:
    """Places that agreed on the published data and scatter on the hidden data are guesses, and gain nothing."""
    groups: list[list[tuple[Value, Plain]]] = []  # of places that agree again
    for value in values:
        if (again := rerun(value.cell).at(value)) is not None:
            group = next((group for group in groups if matcher.matches(again, group[0][1])), None)
            group.append((value, again)) if group else groups.append([(value, again)])
        if len(groups) > SCATTER:
            return None
    for value, again in (place for group in groups for place in group):
        reference = expected(rerun(value.cell).data)
        if matcher.confirms(again, reference) and (
            len(groups) <= 2 or not 1 < matcher.distance(again, reference) <= LEEWAY
        ):
            return value
    return None


def add_reordered(run: Run, orders: list[list[int]]) -> None:
    """Where the rows were typed in another order, a value for each row is also read in the published order."""
    for order in orders:
        run.values += [
            Value(value.cell, value.step, f"{value.place} #reordered", value.data[np.argsort(order)])
            for value in run.values
            if not isinstance(value.data, dict) and value.data.shape[:1] == (len(order),)
        ]
    run.values.sort(key=moment)


def moment(value: Value) -> tuple[int, int]:
    return value.cell, value.step


def name_of(value: Value) -> str:
    return value.place.partition(" #")[0]


def where(value: Value) -> str:
    return f"{name_of(value)}, cell {value.cell}"
