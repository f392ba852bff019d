"""What a run is given, and where its files are."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from grader.checks.needs import Needs
from grader.limits import Limits

SELF_CHECK = "grade_self_check"  # the module that a handout's first cell builds, unless it is there already
STANDINS = Path(__file__).resolve().with_name("inside") / "standins"


@dataclass(kw_only=True)
class Job:
    cells: dict[int, str]  # code by cell number
    files: dict[str, bytes] = field(default_factory=dict)
    uploads: list[str] = field(default_factory=list)  # those of them that Colab's upload dialog gives
    needs: Needs = field(default_factory=Needs)
    transcripts: dict[int, str] = field(default_factory=dict)  # saved output, which holds replies and uploads
    limits: Limits = field(default_factory=Limits)
    hidden: bool = False  # nothing is drawn or asserted
    keeps_outputs: bool = True
    # For a cell whose run is known from elsewhere: the errors that ended it there. It goes on past any other.
    ending_errors: dict[int, frozenset[str]] = field(default_factory=dict)
    skipped: frozenset[tuple[int, int]] = frozenset()  # statements, as (cell, step)
    stops: dict[int, tuple[int, str]] = field(default_factory=dict)  # cell: (statement that killed a run, and how)


class Setup(msgspec.Struct):
    """What the warm process is told when it starts."""

    confined: bool
    private: list[str]
    font_cache: str


class Request(msgspec.Struct):
    """All that the warm process learns of a run."""

    limits: Limits
    modules: list[str]


class Ending(msgspec.Struct):
    """How a run ended, as seen from outside."""

    fault: str = ""  # ours, not the student's
    limit: str = ""  # for which it was killed
    cell: int = 0
    step: int = 0
    seconds: float = 0
    sandbox: str = ""


class Scratch:
    """The warm process's folder. A notebook can reach `home` and `programs`, and nothing else of it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.setup = root / "setup"
        self.job = root / "job"
        self.start = root / "start"  # the sandbox's name once it is entered, or what went wrong before
        self.progress = root / "progress"
        self.report = root / "report"
        self.programs = root / "bin"
        self.home = root / "home"
        self.work = self.home / "content"
        self.temporary = self.home / "tmp"
