"""What a run is given."""

from dataclasses import dataclass, field
from typing import Any

from grader.limits import Limits

SELF_CHECK = "grade_self_check"  # the module that a handout's first cell builds, unless it is there already


@dataclass(kw_only=True)
class Job:
    cells: dict[int, str]  # code by cell number
    files: dict[str, bytes] = field(default_factory=dict)
    uploads: list[str] = field(default_factory=list)  # those of them that Colab's upload dialog gives
    wanted: frozenset[tuple[int, ...]] = frozenset()
    names: frozenset[str] = frozenset()  # the checks' own names
    calls: dict[str, tuple[bool, list[tuple[Any, ...]]]] = field(default_factory=dict)  # function: (each, arguments)
    transcripts: dict[int, str] = field(default_factory=dict)  # saved output, which holds replies and uploads
    limits: Limits = field(default_factory=Limits)
    hidden: bool = False  # nothing is drawn, shown or asserted
    sound_cells: frozenset[int] = frozenset()  # these go on after an error: they had none on the published data
    stops: dict[int, tuple[int, str]] = field(default_factory=dict)  # cell: (statement that killed a run, and how)
    modules: list[str] | None = None  # to import ahead, from `modules_for`; None derives them from the cells
