"""What a run is given."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from grader.checks.needs import Needs
from grader.checks.observations import Run
from grader.checks.reason import Reason
from grader.limits import Limits

RENAMING = re.compile(r" ?\(\d+\)|\.txt$")  # as a browser or Colab renames a file: `a (1).data`, `a.data.txt`

BUNDLED_DATA = "<scikit-learn>"  # stands for any of its data sets among the files that a run has read
AFTER_THE_CELL = 0  # in place of a step
Bindings = dict[tuple[int, int], dict[str, bytes]]  # by the cell and step after which each name gets a pickled value


@dataclass(frozen=True)
class Sample:
    """Which rows of a table stay: all but one part of a shuffle."""

    seed: int
    part: int
    parts: int

    def of(self, rows: int) -> Any:
        return np.flatnonzero(np.random.default_rng(self.seed).permutation(rows) % self.parts != self.part)


@dataclass(frozen=True)
class Reseeding:
    """Other random numbers, also where the notebook sets its own seed."""

    seed: int
    after: int  # so many cells, which may make the data and so keep theirs
    unrounded: bool = False  # `round` then leaves decimals as they are


@dataclass(kw_only=True)
class Job:
    cells: dict[int, str]  # code by cell number
    shared: int = 0  # so many opening cells are the instructor's, as are all the files: a checkpoint may run them
    files: dict[str, bytes] = field(default_factory=dict)
    private: dict[str, bytes] = field(default_factory=dict)  # files that are there only while a test runs
    uploads: list[str] = field(default_factory=list)  # the files that Colab's upload dialog gives
    own_modules: frozenset[str] = frozenset()  # of the files, those that the student wrote
    # Files that are written only after any checkpoint, and variables of the environment: as another tool has them.
    late_files: dict[str, bytes] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    needs: Needs = field(default_factory=Needs)
    arguments: tuple[bytes, ...] = ()  # of `needs.calls`, on their way. Loading them may import, and start threads
    transcripts: dict[int, str] = field(default_factory=dict)  # saved output, which holds replies and uploads
    limits: Limits = field(default_factory=Limits)
    before_each_cell: str = ""  # code
    reseeding: Reseeding | None = None
    sample: Sample | None = None  # of the data sets that come with scikit-learn
    bindings: Bindings = field(default_factory=dict)
    exports: frozenset[tuple[int, str]] = frozenset()  # variables to report as pickles, each after its cell
    keeps_outputs: bool = True
    previews: bool = True  # of variables, for messages
    # For a cell whose run is known from elsewhere: the errors that ended it there. It goes on past any other.
    ending_errors: dict[int, frozenset[str]] = field(default_factory=dict)
    stops: dict[int, tuple[int, Reason]] = field(default_factory=dict)  # cell: (statement that killed a run, and how)
    undrawn: frozenset[int] = frozenset()  # cells whose figures are built, but which nobody needs to see
    modules: list[str] | None = None  # to import ahead, from `modules_for`; None derives them from the cells

    def going_like(self, earlier: Run) -> "Job":
        """Its cells end where they did in that run, and go on past any error that only other data causes."""
        endings = [failure for failure in earlier.failures if not failure.went_on and failure.cell in self.cells]
        interrupted = {each.cell: (each.step, each.limit) for each in endings if each.limit}
        errors = {each.cell: frozenset([each.kind]) for each in endings}
        stops = interrupted | {cell: stop for cell, stop in earlier.stops.items() if cell in self.cells}
        return replace(self, ending_errors=dict.fromkeys(self.cells, frozenset()) | errors, stops=stops)
