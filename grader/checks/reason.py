"""Why a check came out as it did, before anyone has put it into words."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reason:
    key: str  # of a sentence in `grader.words.wording`
    arguments: "dict[str, str | int | Reason]" = field(default_factory=dict)


Words = Reason | str  # text is shown as it is: it is not ours, or an earlier version stored it


@dataclass(frozen=True)
class Cause:
    """Why a person must decide. It names no cell and no student, so it is equal for all that one step would settle."""

    kind: str  # of a phrase in `grader.words.causes`
    subject: str = ""  # such as the package that is missing


@dataclass(frozen=True)
class Comparison:
    """One cell's output in the student's own run and in ours, for the person who decides."""

    cell: int
    saved: str
    fresh: str


def because(key: str, /, **arguments: Words | int) -> Reason:
    return Reason(key, arguments)
