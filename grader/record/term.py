"""What the record holds. Everything that people read is a view of a `Term`."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

import msgspec

from grader.checks.reason import Words
from grader.record.deadlines import Deadline
from grader.record.rows import Change, Mark, Reply, Row, Similar


class Certainty(IntEnum):
    """Of whose a file is. A later reading replaces an earlier one only if it is better founded."""

    NONE = 0
    FILE_NAME = 1
    MIGRATED = 2
    FOLDER = 3
    OPTION = 4
    ID = 5  # from the LMS or the roster


class Student(msgspec.Struct, kw_only=True, omit_defaults=True):
    key: str
    name: str = ""
    ids: dict[str, str] = {}  # from the LMS, by kind
    aliases: list[str] = []  # from the roster
    sections: list[str] = []  # from the roster
    person: str = ""  # their line on the roster, which two keys may share
    due: dict[str, str] = {}  # by assignment, as the LMS has it for them
    excused: list[str] = []  # from these assignments, by the LMS

    @property
    def identity(self) -> str:
        """The same for all the keys of one person."""
        return f"line {self.person}" if self.person else f"key {self.key}"


class HandIn(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One student's or group's files for one assignment. Runs are numbered from 1."""

    id: int = 0
    student: str
    assignment: str  # empty where it could not be told
    digest: str  # of all its files
    upload: str = ""  # the LMS's number or time for it
    notebooks: dict[str, str] = {}  # the hash of each, by name; none if it was not stored
    files: dict[str, str] = {}  # the same for the modules and data beside them
    sha256: str = ""  # of the first notebook, or of whatever came instead
    problem: Words = ""  # why it cannot be graded
    members: list[str] = []  # the students whom it credits, where it is a group's

    file: str = ""  # where it was last seen, for people
    origin: str = ""  # the same in full. It is a hint, and never a key
    root: str = ""  # the path that was graded
    evidence: Certainty = Certainty.NONE
    alternative: str = ""  # whose it would be if its folder held several students
    question: Words = ""  # what a person must settle before it counts
    download_for: str = ""  # the assignment of its LMS download, if that is another

    attempt: str = ""  # later attempts sort later
    handed_in: str = ""  # ISO 8601, with its zone
    unclear_time: str = ""  # one that was given, but could not be read
    late: bool = False
    is_draft: bool = False  # the LMS has it, but the student has not submitted it
    replies: list[Reply] = []  # to its feedback
    arrival: int = 0  # the run that first saw it
    download: tuple[int, int] = (0, 0)  # the run, and which of its downloads, that last brought news of its student
    downloaded: str = ""  # the time that the zip gives
    reappeared_in: int = 0  # the run that found it again, in a download newer than its successor's
    replaced_in: int = 0  # the run that found other work in its place
    withdrawn: bool = False  # by --prune
    awaits_grading: bool = False
    stands_for: str = ""  # the version that a result from format 1 is taken to be of
    page: str = ""  # its feedback, where that has a name from format 1

    @property
    def is_stored(self) -> bool:
        """Not a result from format 1, nor a file that could not be read."""
        return bool(self.notebooks or self.files)

    @property
    def download_run(self) -> int:
        """0 if it came from no LMS."""
        return self.download[0]


class Result(msgspec.Struct, kw_only=True):
    row: Row  # as the machine graded it, without its student
    version: str  # of the assignment; empty for a result from format 1
    conditions: str = ""  # the secret, options, libraries and grader


class RosterFile(msgspec.Struct):
    path: str
    id_column: str | None
    encoding: str
    sha256: str = ""  # of the stored copy


class Standing(msgspec.Struct, array_like=True):
    """What counted for one student before a run."""

    student: str
    assignment: str
    outcome: float | str  # the score, or else the status
    hand_in: int
    version: str
    max_score: float = 0
    penalty: float | None = None


class RunOptions(msgspec.Struct):
    """Of the latest run, so that `grade review` can grade again in the same way."""

    course: str
    python: str | None
    timeout: float | None
    confined: bool

    @property
    def arguments(self) -> list[str]:
        stated = {"course": self.course, "python": self.python, "timeout": self.timeout}
        return [f"--{name}={value}" for name, value in stated.items() if value] + ["--no-sandbox"] * (not self.confined)


class Settings(msgspec.Struct, kw_only=True):
    run: int = 0  # the latest
    state: Literal["finished", "unfinished"] = "finished"
    before: list[Standing] = []  # kept until the run has finished and said what it changed
    marks_before: int | None = None  # how many marks `before` knew of
    changes: list[Change] = []
    deadlines: dict[str, Deadline] | None = None  # as the latest run found them, or `grade review` set them
    lms_deducts: dict[str, bool] = {}  # by assignment, where it is known: whether the LMS takes a late penalty
    worksheets: dict[str, str] = {}  # which assignment each is of, by its first participant
    options: RunOptions | None = None
    versions: dict[str, str] = {}  # by assignment
    max_scores: dict[str, float] = {}
    roster: RosterFile | None = None
    expected: dict[str, str] = {}  # who should hand in: the label for each line of the roster
    spellings: dict[str, list[str]] = {}  # by line of the roster: all its ids and names
    notices: list[str] = []  # of the latest run
    has_secret: bool = False
    similar: list[Similar] = []
    language: str = "en"  # of the feedback


@dataclass
class Term:
    students: dict[str, Student] = field(default_factory=dict)
    hand_ins: dict[int, HandIn] = field(default_factory=dict)
    results: dict[int, Result] = field(default_factory=dict)  # by hand-in
    marks: dict[int, list[Mark]] = field(default_factory=dict)  # by hand-in, the oldest first
    settings: Settings = field(default_factory=Settings)
