"""An instructor's test of the student's live objects. It passes only by finishing."""

from dataclasses import dataclass

from grader.checks.needs import TestStyle


@dataclass(frozen=True, kw_only=True)
class Case:
    style: TestStyle
    source: str
    shown: str  # as much of the source as students may see: all, part or none
    points: float
    hint: str = ""  # for a student who fails it


@dataclass(frozen=True, kw_only=True)
class TestCheck:
    name: str
    label: str
    points: float
    cases: tuple[Case, ...]
    all_or_nothing: bool = False
