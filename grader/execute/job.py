"""What a run is given."""

import re
from dataclasses import dataclass, field

from grader.checks.needs import Needs
from grader.limits import Limits

RENAMING = re.compile(r" ?\(\d+\)|\.txt$")  # as a browser or Colab renames a file: `a (1).data`, `a.data.txt`


@dataclass(kw_only=True)
class Job:
    cells: dict[int, str]  # code by cell number
    files: dict[str, bytes] = field(default_factory=dict)
    uploads: list[str] = field(default_factory=list)  # those of them that Colab's upload dialog gives
    needs: Needs = field(default_factory=Needs)
    transcripts: dict[int, str] = field(default_factory=dict)  # saved output, which holds replies and uploads
    limits: Limits = field(default_factory=Limits)
    before_each_cell: str = ""  # code
    seed: int = 0  # any other gives other random numbers, also where the notebook sets its own seed
    hidden: bool = False  # nothing is drawn or asserted
    keeps_outputs: bool = True
    previews: bool = True  # of variables, for messages
    # For a cell whose run is known from elsewhere: the errors that ended it there. It goes on past any other.
    ending_errors: dict[int, frozenset[str]] = field(default_factory=dict)
    skipped: frozenset[tuple[int, int]] = frozenset()  # statements, as (cell, step)
    stops: dict[int, tuple[int, str]] = field(default_factory=dict)  # cell: (statement that killed a run, and how)
    undrawn: frozenset[int] = frozenset()  # cells whose figures nobody needs to see
    later: tuple["Job", ...] = ()  # to follow in the same process, each with fresh variables, files and seeds
    modules: list[str] | None = None  # to import ahead, from `modules_for`; None derives them from the cells
