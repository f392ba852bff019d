"""The shape of `results.json`."""

from pathlib import Path
from typing import Literal

import msgspec

from grader.checks.reason import Cause, Comparison, Reason, Words, because
from grader.errors import GradeError
from grader.words.wording import worded

Status = Literal["graded", "review", "unreadable", "error"]
DECIMALS = 6  # of a score: enough for any share of a point, and few enough that 0.1 + 0.2 is 0.3


class CheckResult(msgspec.Struct, kw_only=True):
    id: str
    label: str = ""
    passed: bool = False
    points: float = 0
    max_points: float = 0
    extra: bool = False  # its points are above the assignment's maximum
    reasons: tuple[Reason, ...] = ()
    message: str = ""  # the reasons in words
    cell: int | None = None  # counts every cell, from 1
    cells: tuple[int, ...] = ()  # of the answer to a question for a person
    notebook: str = ""  # which holds that cell, where the hand-in has several
    comment: str = ""  # from the marker to the student: the rubric's items, then any words of their own
    mistake: str = ""  # the hint of the known mistake that was recognised
    undecided: bool = False  # a person must give the points
    cause: Cause | None = None  # why; equal for all that one step would settle
    comparison: Comparison | None = None  # for that person only
    self_check: Literal["", "passed", "failed"] = ""  # as the student saved it, where that may settle a review
    failure: str = ""  # equal for all who failed it with the same wrong value, or the same error


class Mark(msgspec.Struct, kw_only=True):
    """One decision of one person about one hand-in."""

    kind: str  # points, score, comment, handed_in, assignment, counts, or answered
    check: str = ""  # for points, and for a comment on one answer
    value: float | str | None  # None takes an earlier one back
    marker: str
    time: str  # ISO 8601, with its zone
    run: int  # the latest at that time: what came with a later run, the marker had not seen
    number: int = 0  # among all marks
    items: tuple[int, ...] = ()  # of the rubric, where they gave the points
    comment: str = ""  # what those items said
    group: str = ""  # the `failure` for which it was given, to all who had that


class Reply(msgspec.Struct):
    """What a student wrote in the LMS after their feedback."""

    name: str
    time: str
    text: str


class Change(msgspec.Struct):
    student: str
    assignment: str
    before: float | str  # the score, or else the status
    after: float | str
    reason: str


class Row(msgspec.Struct, kw_only=True):
    """One hand-in, for one student."""

    student: str  # unique to one person
    assignment: str = ""  # empty where it could not be told
    file: str
    status: Status = "error"
    score: float | None = None  # a number only when `graded`
    max_score: float = 0
    checks: list[CheckResult] = []
    message: str = ""  # why the status is not `graded`
    reason: Reason | None = None  # the same as data, where a student may read it
    causes: list[Cause] = []  # of a `review`: its own, or else those of its checks
    notes: list[str] = []  # for the instructor only
    comment: str = ""  # from the instructor to the student
    counted: bool = True  # false where another of the student's files stands for this assignment
    asks: bool = False  # a person must say which of the student's files counts
    name: str = ""  # as the LMS spells it
    ids: dict[str, str] = {}  # by kind: canvas, moodle, number (student number), user (login)
    aliases: list[str] = []  # their ids on the roster
    group: str = ""  # whose hand-in it is, where that credits several students
    hand_in: int = 0  # its number in the record
    files: list[str] = []  # all that it holds
    marks: list[Mark] = []  # every one that was ever given
    attempt: str = ""  # later attempts sort later
    handed_in: str = ""  # ISO 8601, with its zone
    late: bool = False
    days_late: int = 0  # that have begun; 0 where the time is not known
    penalty: float = 0  # points already taken off `score` for lateness
    replies: list[Reply] = []  # that nobody has dealt with: each is a request to look again
    feedback: str = ""  # the page, relative to the results folder
    sha256: str = ""
    sandbox: str = ""
    versions: dict[str, str] = {}

    @property
    def keys(self) -> list[str]:
        """Every way to name the student."""
        return [self.student, *self.ids.values(), *self.aliases]

    @property
    def shown_name(self) -> str:
        return self.group or self.name or self.student

    @property
    def is_chosen(self) -> bool:
        """Whether a person has said that this file counts."""
        return bool(next((mark.value for mark in reversed(self.marks) if mark.kind == "counts"), None))

    @property
    def why_no_score(self) -> str:
        """Empty if it has a score that may leave the results folder."""
        if self.status != "graded" or self.score is None:
            return " ".join((f"{self.status} ({self.message})" if self.message else self.status).split())
        return "" if self.assignment and self.max_score > 0 else f"{self.file} has no assignment or no maximum score"

    @property
    def percent(self) -> float:
        """Of the points that are certain. Those that wait for a person count as not earned."""
        earned = sum(check.points for check in self.checks) if self.score is None else self.score
        if not self.max_score:
            return 100 if self.status == "graded" else 0
        return round(100 * earned / self.max_score, DECIMALS)

    def add_up(self) -> None:
        """Set the status and score from the checks."""
        waiting = [check.id for check in self.checks if check.undecided]
        self.status = "review" if waiting else "graded"
        self.score = None if waiting else round(sum(check.points for check in self.checks), DECIMALS)
        self.say(because("must_mark", checks=", ".join(waiting)) if waiting else "")
        self.causes = list(dict.fromkeys(check.cause for check in self.checks if check.undecided and check.cause))

    def say(self, words: Words) -> None:
        self.message, self.reason = worded(words), None if isinstance(words, str) else words

    def hold(self, kind: str, words: Words) -> None:
        self.status, self.score, self.causes = "review", None, [Cause(kind)]
        self.say(words)


def ungraded(status: Status, words: Words) -> Row:
    """Without its student."""
    row = Row(student="", file="", status=status)
    row.say(words)
    return row


class Passage(msgspec.Struct):
    """Code that two students share, as each of them wrote it."""

    cells: tuple[int, int]
    code: tuple[str, str]


class Similar(msgspec.Struct, kw_only=True):
    """Two hand-ins that share rare passages. It says nothing of why."""

    assignment: str
    students: tuple[str, str]
    hand_ins: tuple[int, int]
    share: float  # of the shorter one's own code
    passages: list[Passage]


class Results(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1
    hand_ins: int = 0  # how many the record holds
    marks: int = 0  # how many have been given
    lms_deducts: dict[str, bool] = {}  # by assignment, where it is known: whether the LMS takes a late penalty
    submissions: list[Row]
    absent: list[str] = []  # on the roster, with nothing handed in; with several assignments, each names its own
    absent_from: dict[str, list[str]] = {}  # the same by assignment
    changes: list[Change] = []  # by the latest run
    unfinished: list[str] = []  # assignments with hand-ins that a stopped run left ungraded
    similar: list[Similar] = []
    notices: list[str] = []  # about the class as a whole


def read_results(folder: Path) -> Results:
    path = folder / "results.json"
    try:
        return msgspec.json.decode(path.read_bytes(), type=Results)
    except FileNotFoundError:
        raise GradeError(f"{folder} holds no results. Run `grade` first, or name another folder.") from None
    except msgspec.DecodeError as error:
        raise GradeError(f"{path} is damaged ({error}). Run `grade` again to rewrite it.") from None
