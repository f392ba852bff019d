"""Due dates, which stand in `marks.json` so that they can be written by hand, and the penalty for being late."""

import codecs
import math
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from grader import files
from grader.errors import GradeError
from grader.record.rows import Row

Points = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Percent = Annotated[float, msgspec.Meta(ge=0, le=100)]


def time_of(text: str) -> datetime:
    """A bare date means its end, and a time without a zone is this machine's."""
    try:
        return datetime.fromisoformat(text.strip() + ("T23:59:59" if len(text.strip()) <= 10 else "")).astimezone()
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a time such as 2027-01-15 23:59") from None


def with_zone(text: str) -> str:
    return time_of(text).isoformat("T", "seconds") if text else ""


def sortable_time(text: str) -> str:
    return time_of(text).astimezone(UTC).isoformat("T", "seconds") if text else ""


class Deadline(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    due: str
    percent: Percent = 0  # of the score, for being late at all
    percent_per_day: Percent = 0  # for each day that has begun
    extensions: dict[str, str] = {}  # student: their own due time

    def __post_init__(self) -> None:
        for time in (self.due, *self.extensions.values()):
            time_of(time)

    def with_zones(self) -> "Deadline":
        extensions = {student: with_zone(time) for student, time in self.extensions.items()}
        return msgspec.structs.replace(self, due=with_zone(self.due), extensions=extensions)


class Marking(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """All that a person says of one hand-in, as it is written in `marks.json`."""

    student: str
    assignment: str
    sha256: str  # of the notebook that was looked at
    hand_in: int = 0  # where two have that notebook
    points: dict[str, Points] = {}  # by check
    score: Points | None = None  # stands in place of the sum, and of any late penalty
    comment: str = ""
    handed_in: str = ""  # where the download does not say
    counts: bool | None = None  # in place of the student's other hand-ins; None leaves that as it is

    def __post_init__(self) -> None:
        with_zone(self.handed_in)


class MarksFile(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    format: Literal[1] = 1
    deadlines: dict[str, Deadline] = {}
    marks: list[Marking] = []  # until they are moved into the record


def read_marks_file(folder: Path) -> MarksFile:
    path = folder / "marks.json"
    try:
        return msgspec.json.decode(path.read_bytes().removeprefix(codecs.BOM_UTF8), type=MarksFile)
    except FileNotFoundError:
        return MarksFile()
    except ValueError as error:
        raise GradeError(f"{path} cannot be read, and was left as it is: {error}.") from None


def write_marks_file(folder: Path, content: MarksFile) -> None:
    files.replace(folder / "marks.json", msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def penalise(row: Row, deadline: Deadline, unclear_time: str) -> None:
    extension = next((deadline.extensions[key] for key in row.keys if key in deadline.extensions), None)
    days = 0
    if row.handed_in:
        overdue = time_of(row.handed_in).replace(second=0) - time_of(extension or deadline.due)
        days = math.ceil(overdue / timedelta(days=1))
        row.late, row.days_late = days > 0, max(days, 0)
    elif unclear_time and row.status == "graded":
        row.hold(f"Its time, {unclear_time}, cannot be read for certain. Enter the time that it was handed in.")
    elif row.late and row.status == "graded" and (deadline.percent_per_day or (extension and deadline.percent)):
        row.hold("The LMS marks it as late, but not by how much. Enter the time that it was handed in.")
    if row.late and row.score is not None:
        row.penalty = round(row.score * min(deadline.percent + days * deadline.percent_per_day, 100) / 100, 6)
        row.score = round(row.score - row.penalty, 6)
