"""What a run tells the checks. All of it is merely the student's claim."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from grader.checks.reason import Cause, Reason
from grader.checks.values.forms import Plain

Seen = Literal["variable", "local", "pair", "returned", "shown", "printed", "drawn", "called"]
SAVED = "saved"  # an output of this kind says that its cell's others are from the student's own run
NOTHING = np.zeros(0)  # no answer is empty, so this matches none
MAX_DISPLAYS = 100  # with one id, that an update reaches


@dataclass(frozen=True)
class Place:
    """Where a value was seen. A run on other data has the same places."""

    cell: int
    step: int  # which of the cell's statements was running, from 1
    seen: Seen
    name: str = ""
    path: tuple[str, ...] = ()  # within the value
    function: str = ""  # that held or returned it
    site: int = 0  # which spot inside a statement or function; for a call, the draw
    visit: int = 0  # how often that spot had been passed; for a call, which one
    row_order: int = 0  # above 0 where its rows were put back into the published order

    @property
    def expression(self) -> str:
        return self.name + "".join(self.path)

    @property
    def holder(self) -> tuple[str, str, str, tuple[str, ...], int]:
        """What stays the same while the value changes."""
        return self.seen, self.function, self.name, self.path, self.row_order

    def is_variable(self, name: str) -> bool:
        """The notebook's variable itself, between two statements."""
        return self.seen == "variable" and self.name == name and not self.path and not self.site


@dataclass(frozen=True, eq=False)
class Observation:
    place: Place
    value: Plain  # NOTHING where a check's own name holds no data
    text: str = ""  # a preview of what a check's own name holds, or of what a call gave
    revised: bool = False  # changed in place, or computed from what it held before
    raised: bool = False  # then `text` is the error, and `value` the names of its classes
    lack: Cause | None = None  # as for a `Failure`
    line: str = ""  # the student's own, where that raised


@dataclass(frozen=True)
class Output:
    cell: int
    kind: str  # stdout, stderr, clear or a MIME type. `display` and `update` give the next output's display id
    text: str


def with_updates(outputs: Iterable[Output]) -> list[Output]:
    """Each display as its last update left it."""
    kept: list[Output] = []
    places: dict[str, list[int]] = {}
    for before, output in pairwise([Output(0, "", ""), *outputs]):
        if output.kind in ("display", "update"):
            continue
        if before.kind == "update":
            for place in places.get(before.text, []):
                kept[place] = replace(output, cell=kept[place].cell)
            continue
        if before.kind == "display":
            places[before.text] = [*places.get(before.text, [])[-MAX_DISPLAYS:], len(kept)]
        kept.append(output)
    return kept


@dataclass(frozen=True)
class Failure:
    cell: int
    step: int  # 0 where no statement had begun
    kind: str  # the exception's class
    message: str
    traceback: str = ""
    went_on: bool = False  # the rest of the cell still ran
    lack: Cause | None = None  # what it wanted, if another machine might have that
    limit: Reason | None = None  # that stopped it

    @property
    def line(self) -> str:
        """The last of the student's own."""
        return self.traceback.strip().rpartition("\n")[2].partition(": ")[2].strip()


@dataclass(frozen=True)
class TestResult:
    key: str
    outcome: Literal["passed", "failed", "stopped", "equals_anything", "lenient", "tampered"]
    score: float | None = None  # the number that a test cell ended with
    error: Reason | None = None  # it may quote the test
    lack: Cause | None = None  # as for a `Failure`
    line: str = ""  # the student's own, where that raised


@dataclass
class Run:
    tests: list[TestResult] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    exports: dict[tuple[int, str], bytes] = field(default_factory=dict)  # only the solution's are used
    read: set[str] = field(default_factory=set)  # of the data files
    written: set[str] = field(default_factory=set)
    withheld: set[int] = field(default_factory=set)  # the cells with outputs, in a run that keeps none
    flags: set[str] = field(default_factory=set)
    refusal: str = ""  # why the rest of the report was not read
    stops: dict[int, tuple[int, Reason]] = field(default_factory=dict)
