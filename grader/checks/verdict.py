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
        if doubt is None:
            return self
        repeats_us = self.reasons[0] == doubt.reasons[0] or (doubt.reasons[0].key == "package_missing" and not self.own)
        reasons = doubt.reasons + (() if repeats_us else self.reasons)
        cell = doubt.cell or self.cell
        return replace(self, outcome="review", reasons=reasons, cell=cell, comparison=doubt.comparison)


def passed(points: float, reason: Reason, cell: int | None, own: Observation | None = None) -> Verdict:
    return Verdict("passed", points, (reason,), cell, own)


def failed(
    *reasons: Reason, cell: int | None = None, own: Observation | None = None, points: float = 0, mistake: str = ""
) -> Verdict:
    return Verdict("failed", points, reasons, cell, own, mistake)
