"""The two runs of a notebook, and the question that is put to the second."""

import bisect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from grader.answers.forms import Plain
from grader.answers.matchers import Matcher
from grader.course.assignment import Dataset
from grader.run.messages import Run, Value

TRIES = 4  # different wrong values on hidden data before no further place is asked, so that guessing gains nothing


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
    wrong: list[Plain] = []
    for value in values:
        hidden = rerun(value.cell)
        if (again := hidden.at(value)) is None:
            continue
        if matcher.confirms(again, expected(hidden.data)):
            return value
        if not any(matcher.matches(again, tried) for tried in wrong):
            wrong.append(again)
        if len(wrong) >= TRIES:
            break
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
