"""What a person decides: `marks.json`, which grading reads and never writes."""

import codecs
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from grader import files
from grader.errors import GradeError

Points = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Percent = Annotated[float, msgspec.Meta(ge=0, le=100)]


def local_time(text: str) -> datetime:
    """A bare date means its end."""
    try:
        time = datetime.fromisoformat(text.strip() + ("T23:59:59" if len(text.strip()) <= 10 else ""))
        return time.astimezone().replace(tzinfo=None) if time.tzinfo else time
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not a time such as 2027-01-15 23:59") from None


class Mark(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    student: str
    assignment: str
    sha256: str  # of the notebook that was looked at
    points: dict[str, Points] = {}  # by check
    score: Points | None = None  # stands in place of the sum, and of any late penalty
    comment: str = ""
    handed_in: str = ""  # where the download does not say

    def __post_init__(self) -> None:
        if self.handed_in:
            local_time(self.handed_in)

    @property
    def is_empty(self) -> bool:
        return not (self.points or self.comment or self.handed_in) and self.score is None


class Deadline(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    due: str
    percent: Percent = 0  # of the score, for being late at all
    percent_per_day: Percent = 0  # for each day that has begun
    extensions: dict[str, str] = {}  # student: their own due time

    def __post_init__(self) -> None:
        for time in (self.due, *self.extensions.values()):
            local_time(time)


class Marks(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    format: Literal[1] = 1
    deadlines: dict[str, Deadline] = {}
    marks: list[Mark] = []


def read_marks(folder: Path) -> Marks:
    path = folder / "marks.json"
    try:
        return msgspec.json.decode(path.read_bytes().removeprefix(codecs.BOM_UTF8), type=Marks)
    except FileNotFoundError:
        return Marks()
    except ValueError as error:
        raise GradeError(f"{path} cannot be read, and was left as it is: {error}.") from None


def write_marks(folder: Path, marks: Marks) -> None:
    files.replace(folder / "marks.json", msgspec.json.format(msgspec.json.encode(marks)) + b"\n")
