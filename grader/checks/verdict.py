"""What a check concludes."""

from dataclasses import dataclass, replace
from typing import Literal

from grader.checks.observations import Observation
from grader.checks.reason import Cause, Comparison, Reason


@dataclass(frozen=True)
class Doubt:
    """Why a failure may not be the student's own fault."""

    cause: Cause
    reasons: tuple[Reason, ...]
    cell: int | None = None
    comparison: Comparison | None = None
    follows: bool = False  # its reasons speak of the verdict's, and so come after them


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["passed", "failed", "review"]
    points: float
    reasons: tuple[Reason, ...]
    cell: int | None = None
    own: Observation | None = None  # the student's answer, right or wrong, where it can be told
    mistake: str = ""  # the hint of the known mistake that it is
    comparison: Comparison | None = None
    cause: Cause | None = None  # of a review
    is_rounded: bool = False  # it passes though rounded or with another tied row, so work that builds on it may be off

    def unless(self, doubt: Doubt | None) -> "Verdict":
        """The verdict as it is, or sent to review if there is a doubt."""
        if doubt is None:
            return self
        lead = doubt.reasons[0]
        says_it_all = lead == self.reasons[0] or (lead.key == "package_missing" and not self.own)
        reasons = doubt.reasons if says_it_all else doubt.reasons + self.reasons
        if doubt.follows:
            reasons = self.reasons + doubt.reasons
        waiting = replace(self, outcome="review", reasons=reasons, cell=doubt.cell or self.cell)
        return replace(waiting, cause=doubt.cause, comparison=doubt.comparison)


def for_a_person(reason: Reason, cell: int | None) -> Verdict:
    return Verdict("review", 0, (reason,), cell, cause=Cause(reason.key))


def doubt_for(reason: Reason, cell: int | None = None) -> Doubt:
    """One whose reason says all of its cause."""
    return Doubt(Cause(reason.key), (reason,), cell)


def passed(points: float, reason: Reason, cell: int | None, own: Observation | None = None) -> Verdict:
    return Verdict("passed", points, (reason,), cell, own)


def failed(
    *reasons: Reason, cell: int | None = None, own: Observation | None = None, points: float = 0, mistake: str = ""
) -> Verdict:
    return Verdict("failed", points, reasons, cell, own, mistake)
