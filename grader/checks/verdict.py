"""What a check concludes."""

from dataclasses import dataclass, replace
from typing import Literal

from grader.checks.observations import Observation
from grader.checks.reason import Comparison, Reason


@dataclass(frozen=True)
class Doubt:
    """Why a failure may not be the student's own fault."""

    reasons: tuple[Reason, ...]
    cell: int | None = None
    comparison: Comparison | None = None


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["passed", "failed", "review"]
    points: float
    reasons: tuple[Reason, ...]
    cell: int | None = None
    own: Observation | None = None  # the student's answer, right or wrong, where it can be told
    mistake: str = ""  # the hint of the known mistake that it is
    comparison: Comparison | None = None

    def unless(self, doubt: Doubt | None) -> "Verdict":
        """The verdict as it is, or sent to review if there is a doubt."""
        if doubt is None:
            return self
        lead = doubt.reasons[0]
        says_it_all = lead == self.reasons[0] or (lead.key == "package_missing" and not self.own)
        reasons = doubt.reasons if says_it_all else doubt.reasons + self.reasons
        cell = doubt.cell or self.cell
        return replace(self, outcome="review", reasons=reasons, cell=cell, comparison=doubt.comparison)

    def for_review(self, reason: Reason) -> "Verdict":
        """Sent to review, with one more reason after its own."""
        return replace(self, outcome="review", reasons=(*self.reasons, reason))


def passed(points: float, reason: Reason, cell: int | None, own: Observation | None = None) -> Verdict:
    return Verdict("passed", points, (reason,), cell, own)


def failed(
    *reasons: Reason, cell: int | None = None, own: Observation | None = None, points: float = 0, mistake: str = ""
) -> Verdict:
    return Verdict("failed", points, reasons, cell, own, mistake)
