"""What the runner and the warm processes tell each other, and the folder that they share.

The warm processes run on the notebooks' Python, so this needs only the standard library.
"""

import json
import select
import socket
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from grader.limits import Limits

PATCHES = Path(__file__).resolve().with_name("inside") / "patches"
STANDINS = PATCHES / "standins"
MAX_MESSAGE = 1 << 16
GO_ON, END = b"go on\n", b"end\n"  # one of these is the next message after a run has paused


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
    may_pause: bool = False

    @classmethod
    def decode(cls, line: bytes) -> "Request":
        fields = json.loads(line)
        return cls(fields["rungs"], Limits(**fields["limits"]), fields["may_pause"])


@dataclass
class Ending:
    """How a run ended, as seen from outside."""

    fault: str = ""  # ours, not the student's
    limit: str = ""  # for which it was killed
    cell: int = 0
    step: int = 0
    seconds: float = 0
    sandbox: str = ""
    is_paused: bool = False  # its process waits for further jobs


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
        self.sequel = root / "sequel"  # the jobs for a paused run; empty until its report has been read
        self.start = root / "start"  # the sandbox's name once it is entered, or what went wrong before
        self.progress = root / "progress"
        self.report = root / "report"
        self.programs = root / "bin"
        self.home = root / "home"
        self.work = self.home / "content"
        self.temporary = self.home / "tmp"

    def read_setup(self) -> Setup:
        return Setup(**json.loads(self.setup.read_bytes()))
