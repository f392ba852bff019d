"""What checks ask of a run."""

from dataclasses import dataclass
from typing import Any, Literal

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Calls:
    """Calls of a student's function, made after the last cell with the variables as they stood after `cell`."""

    name: str
    cell: int
    draw: int  # of the hidden data; 0 for the published data too
    arguments: list[tuple[Any, ...]]


# cell: as a cell of the notebook, so later cells see what it changes; a number that it ends with is its score.
# script: on a copy of the notebook's variables. doctest: the same, and it must print what its text says.
TestStyle = Literal["cell", "script", "doctest"]


@dataclass(frozen=True, kw_only=True)
class Case:
    style: TestStyle
    source: str
    shown: str  # as much of the source as students may see: all, part or none
    points: float
    hint: str = ""  # for a student who fails it


@dataclass(frozen=True)
class TestRun:
    """An instructor's code, to be run on the student's live objects."""

    key: str
    after: int  # a code cell; 0 for before the first
    style: TestStyle
    source: str
    reseeds: bool = False  # otter sets its seed once for each question, so this is a check's first case


@dataclass(frozen=True)
class Needs:
    names: frozenset[str] = frozenset()  # variables, whatever they hold
    forms: frozenset[Shape] = frozenset()  # in which those are of use
    shapes: frozenset[Shape] = frozenset()  # to search for everywhere
    lines: bool = False  # straight lines in plots
    calls: tuple[Calls, ...] = ()
    tests: tuple[TestRun, ...] = ()
    compiles: bool = False  # the notebook compiles its functions, so a search must not rewrite them

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(
            self.names | other.names,
            self.forms | other.forms,
            self.shapes | other.shapes,
            self.lines or other.lines,
            self.calls + other.calls,
            self.tests + other.tests,
            self.compiles or other.compiles,
        )
