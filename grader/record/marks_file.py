"""`marks.json`, in which due dates and marks can be written by hand."""

import codecs
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from grader import files
from grader.errors import GradeError
from grader.record.deadlines import Deadline
from grader.record.times import with_zone

Points = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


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
