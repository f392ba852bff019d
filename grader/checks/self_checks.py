"""The ways in which a handout can check an answer. A check picks one, and `handouts/` writes it without the answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from grader.checks.matchers import Matcher
from grader.checks.needs import Case
from grader.checks.reason import Reason
from grader.checks.references import Call
from grader.checks.values.forms import Array, Plain


class SelfChecking:
    pass


@dataclass(frozen=True)
class IsSet(SelfChecking):
    """It can tell no more."""


@dataclass(frozen=True)
class SameValue(SelfChecking):
    value: Plain
    matcher: Matcher
    mistakes: Sequence[tuple[str, Plain]]  # each with its hint
    has_draws: bool
    doubts_order: bool = False  # as in `Compared`
    restates: Sequence[str] = ()  # as in `AskedValue`


@dataclass(frozen=True)
class SameResults(SelfChecking):
    calls: Sequence[Call]
    matcher: Matcher
    hints: Sequence[str]  # of the calls' mistakes
    has_draws: bool
    doubts_order: bool = False  # as in `Compared`


@dataclass(frozen=True)
class Near(SelfChecking):
    middle: Array
    band: Array  # on either side, before any rounding
    has_draws: bool


@dataclass(frozen=True)
class Bounded(SelfChecking):
    """On one side only: two bounds would give the answer away."""

    least: float
    most: float
    objection: Reason
    has_draws: bool


@dataclass(frozen=True)
class PassesCases(SelfChecking):
    cases: Sequence[Case]
