"""Due dates, and the penalty for being late."""

import math
from datetime import timedelta
from typing import Annotated

import msgspec

from grader.checks.reason import because
from grader.record.rows import DECIMALS, Row
from grader.record.times import time_of

Percent = Annotated[float, msgspec.Meta(ge=0, le=100)]


class Deadline(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    due: str
    percent: Percent = 0  # of the score, for being late at all
    percent_per_day: Percent = 0  # for each day that has begun
    extensions: dict[str, str] = {}  # student: their own due time

    def __post_init__(self) -> None:
        for time in (self.due, *self.extensions.values()):
            time_of(time)


def folded(name: str) -> str:
    return " ".join(name.casefold().split())


def names_of(row: Row) -> set[str]:
    """By which an extension may name the student: any of their ids, or the name that the pages show."""
    return {folded(each) for each in [*row.keys, row.name] if each}


def penalise(row: Row, deadline: Deadline, unclear_time: str, own_due: str, *, is_exempt: bool) -> None:
    """An extension never brings the due date forward. Work that is exempt is still late, but loses nothing here."""
    names = names_of(row) if deadline.extensions else set()
    extensions = [time for student, time in deadline.extensions.items() if folded(student) in names]
    extensions += [own_due] if own_due else []
    does_time_matter = deadline.percent_per_day or (extensions and deadline.percent)
    days = 0
    if row.handed_in:
        handed_in = time_of(row.handed_in).replace(second=0)  # 23:59:40 meets a due time of 23:59
        overdue = handed_in - max(map(time_of, [deadline.due, *extensions]))
        days = math.ceil(overdue / timedelta(days=1))
        row.late, row.days_late = days > 0, max(days, 0)
    if is_exempt:
        return
    if not row.handed_in and unclear_time and row.status == "graded":
        row.hold("time_unknown", because("time_unclear", time=unclear_time))
    elif not row.handed_in and row.late and row.status == "graded" and does_time_matter:
        row.hold("time_unknown", because("late_by_unknown"))
    if row.late and row.score is not None:
        percent = min(deadline.percent + days * deadline.percent_per_day, 100)
        row.penalty = round(row.score * percent / 100, DECIMALS)
        row.score = round(row.score - row.penalty, DECIMALS)
