"""Starting a warm process, and talking to it. Workers that are forked afterwards share it."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from grader.execute import sandbox
from grader.execute.environments.environment import Environment
from grader.execute.host import home, processes
from grader.execute.host.cleanup import remove_tree
from grader.execute.protocol import MAX_MESSAGE, STANDINS, Scratch, Setup, encode, is_hung_up, new_connection
from grader.execute.sandbox.paths import package_folders

FORKS = processes.can_adopt_orphans() and hasattr(os, "fork") and "GRADE_NO_FORK" not in os.environ
PASSED_ON = ["LD_LIBRARY_PATH", "SYSTEMROOT", "OPENBLAS_CORETYPE", "GRADE_LANDLOCK_VERSION"]
PASSED_ON += ["TMPDIR", "TEMP"]  # where the scratch folder goes; a notebook sees its own
# What a run needs beside NumPy and IPython. Each works on any Python 3.10 or later, so another Python borrows ours.
LENT = ["cloudpickle", "matplotlib_fontja", "psutil", "py_landlock", "pyseccomp"]


class RunnerFault(Exception):
    """The run could not be made, through no fault of the notebook."""


def setup_for(*, confined: bool, private: list[Path]) -> Setup:
    font_cache = platformdirs.user_cache_path("grade") / "matplotlib"
    lent = [file.removesuffix("__init__.py") for file in _locate(LENT).values()]
    return Setup(
        confined=confined,
        private=[str(path.resolve()) for path in private],
        font_cache=str(font_cache),
        lent=lent,
        way=next(iter(sandbox.ways()), "") if confined else "",
        bubblewrap=shutil.which("bwrap") or "",
    )


class WarmProcess:
    def __init__(self, environment: Environment, setup: Setup) -> None:
        self.setup, self.owner = setup, os.getpid()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._root: Path | None = None
        self._ladder: socket.socket | None = None
        theirs = None
        if FORKS:
            self._ladder, theirs = new_connection()
        descriptors = [theirs.fileno()] if theirs else []
        self.process = subprocess.Popen(
            [environment.python, "-m", "grader.execute.warm.main", *map(str, descriptors)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            pass_fds=descriptors,
            env=_variables(environment),
            cwd=Path(sys.executable).anchor,
            start_new_session=True,  # it must outlive a kill of our group, to clean up
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # and Ctrl-C on Windows
        )
        if theirs:
            theirs.close()
        self.send(None, encode(setup))

    @property
    def is_alive(self) -> bool:
        return not is_hung_up(self._ladder) if self._ladder else self.process.poll() is None

    def root(self) -> Path:
        """Its folder. This must have been asked for before a worker is forked."""
        self._root = self._root or Path(json.loads(self.receive(None)))
        return self._root

    def new_scratch(self) -> Scratch:
        """A folder for one worker's runs."""
        if not self._ladder:
            scratch = Scratch(self.root())
            scratch.setup.write_bytes(encode(self.setup))
            return scratch
        scratch = Scratch(Path(tempfile.mkdtemp(prefix="worker-", dir=self.root())))
        home.lay_out(scratch, self.setup)
        return scratch

    def preload(self, rungs: list[list[str]]) -> None:
        """Start importing now, without waiting for it."""
        if self._ladder:
            with suppress(ConnectionError):
                self._ladder.send(encode({"rungs": rungs}))

    def new_launcher(self, rungs: list[list[str]], scratch: Scratch) -> socket.socket | None:
        """None where there is no fork, and the warm process starts the runs itself."""
        if not self._ladder:
            return None
        ours, theirs = new_connection()
        with theirs, suppress(ConnectionError):  # `receive` will tell why
            socket.send_fds(self._ladder, [encode({"rungs": rungs, "folder": str(scratch.root)})], [theirs.fileno()])
        return ours

    def send(self, launcher: socket.socket | None, line: bytes) -> None:
        assert self.process.stdin
        with suppress(OSError):  # `receive` will tell why. Windows calls a broken pipe an invalid argument
            if launcher:
                launcher.send(line)
            else:
                self.process.stdin.write(line)
                self.process.stdin.flush()

    def receive(self, launcher: socket.socket | None) -> bytes:
        assert self.process.stdout
        with suppress(ConnectionError):
            if line := launcher.recv(MAX_MESSAGE) if launcher else self.process.stdout.readline():
                return line
        self._errors.seek(0)
        last_words = self._errors.read().decode(errors="replace").strip().splitlines()[-1:]
        raise RunnerFault(f"the runner stopped: {''.join(last_words) or 'it was killed'}")

    def close(self) -> None:
        """Only the process that started it ends it."""
        if self._ladder:
            self._ladder.close()
        if os.getpid() == self.owner:
            if sys.platform != "win32":  # there it could not clean up, and it leaves when its input is closed
                self.process.terminate()
            self.process.communicate()
            if self._root:  # left only if it was killed outright
                remove_tree(self._root)
                sandbox.tidy_up()
        self._errors.close()


def _variables(environment: Environment) -> dict[str, str]:
    libraries = package_folders() if environment.is_own else []  # another Python finds its own
    return {name: os.environ[name] for name in PASSED_ON if name in os.environ} | {
        "PYTHONPATH": os.pathsep.join([str(STANDINS), *libraries]),
        "PYTHONNOUSERSITE": "1",
        "GRADE_LENT": json.dumps(_locate(["grader", *LENT])),  # for sitecustomize
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "MALLOC_ARENA_MAX": "2",  # or each thread would reserve 64 MB of the memory limit
    }


def _locate(names: list[str]) -> dict[str, str]:
    """The file of each module that this platform has."""
    return {name: spec.origin for name in names if (spec := find_spec(name)) and spec.origin}
