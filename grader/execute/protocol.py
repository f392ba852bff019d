"""What the runner and the warm processes tell each other, and the folder that they share.

The warm processes run on the notebooks' Python, so this needs only the standard library.
"""

import json
import os
import select
import socket
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from grader.checks.reason import Reason
from grader.limits import Limits

PATCHES = Path(__file__).resolve().with_name("inside") / "patches"
STANDINS = PATCHES / "standins"
MAX_MESSAGE = 1 << 16
# Between a launcher and its checkpoint. FORK is answered by a process id, by STRAYS if the run left any, and by ENDED.
READY, UNFIT, FORK, STRAYS, ENDED = b"r", b"u", b"f", b"s", b"e"
PID_BYTES = 4


@dataclass
class Setup:
    """What the warm process is told when it starts."""

    confined: bool
    private: list[str]
    font_cache: str
    lent: list[str]  # packages of our own installation that a notebook may read
    way: str  # of confining
    bubblewrap: str  # the program, if it is installed


@dataclass
class Request:
    """All that the warm processes learn of a run."""

    rungs: list[list[str]]  # the modules to import ahead, step by step
    limits: Limits
    is_checkpoint: bool = False  # its process stays, and the later runs of this launcher are forks of it

    @classmethod
    def decode(cls, line: bytes) -> "Request":
        fields = json.loads(line)
        return cls(fields["rungs"], Limits(**fields["limits"]), fields["is_checkpoint"])


@dataclass
class Ending:
    """How a run ended, as seen from outside."""

    fault: str = ""  # ours, not the student's
    limit: Reason | None = None  # for which it was killed
    cell: int = 0
    step: int = 0
    seconds: float = 0
    sandbox: str = ""
    is_ready: bool = False  # it is a checkpoint, and waits to be forked
    forkable: int = 0  # of a checkpoint: after how many cells it was last fit to be forked
    memory: int = 0  # bytes that a checkpoint holds beyond its libraries

    @classmethod
    def decode(cls, line: bytes) -> "Ending":
        fields = json.loads(line)
        return cls(**fields | {"limit": fields["limit"] and Reason(**fields["limit"])})


class RunFiles(NamedTuple):
    """A run's ends of the files in the scratch folder, as descriptors: it could not open them once it is confined."""

    job: int
    start: int
    report: int
    progress: int


def encode(message: Any) -> bytes:
    return json.dumps(message, default=asdict).encode() + b"\n"


def new_connection() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(type=socket.SOCK_SEQPACKET)


def is_hung_up(connection: socket.socket) -> bool:
    poll = select.poll()
    poll.register(connection, select.POLLHUP)
    return bool(poll.poll(0))


class Scratch:
    """The folder of one worker's runs. A notebook can reach `home` and `programs`, and nothing else of it."""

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

    def open_run_files(self) -> RunFiles:
        binary = getattr(os, "O_BINARY", 0)
        outputs = (
            os.open(file, os.O_WRONLY | os.O_APPEND | binary) for file in (self.start, self.report, self.progress)
        )
        return RunFiles(os.open(self.job, os.O_RDONLY | binary), *outputs)

    def read_setup(self) -> Setup:
        return Setup(**json.loads(self.setup.read_bytes()))
