"""The warm process: owns the scratch folder, and passes each run to the fork of itself that has its libraries.

It never holds reference code, answers or anyone's work, so no child can find them in its memory.
It runs on the notebooks' Python, as does all that it imports.
"""

import gc
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from grader.execute import cleanup, processes
from grader.execute.ladder import Ladder
from grader.execute.protocol import END, Ending, Request, Scratch, Setup, encode
from grader.execute.supervise import supervise

FORKS = sys.platform == "linux" and hasattr(os, "fork") and "GRADE_NO_FORK" not in os.environ
IDLE_PROGRAMS = ["pip", "pip3", "uv", "conda", "mamba", "apt", "apt-get", "sudo", "wget", "curl", "gdown"]
ONE_THREAD = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"]


def furnish(scratch: Scratch, setup: Setup) -> None:
    """Give this process the environment that a notebook will see."""
    scratch.setup.write_bytes(encode(setup))
    scratch.home.mkdir()
    clear_home(scratch)
    with suppress(OSError):  # Matplotlib then finds the fonts anew each time
        Path(setup.font_cache).mkdir(parents=True, exist_ok=True)
    scratch.programs.mkdir()
    for name in IDLE_PROGRAMS:
        (scratch.programs / name).write_text(f"#!/bin/sh\necho '{name} is skipped in grading.'\n", encoding="utf-8")
        (scratch.programs / name).chmod(0o755)
    os.environ.update(
        dict.fromkeys(ONE_THREAD, "1"),
        HOME=str(scratch.home),
        USERPROFILE=str(scratch.home),
        USER="student",
        TMPDIR=str(scratch.temporary),
        TEMP=str(scratch.temporary),
        JOBLIB_TEMP_FOLDER=str(scratch.temporary),
        IPYTHONDIR=str(scratch.temporary),
        MPLCONFIGDIR=setup.font_cache,
        PATH=os.pathsep.join([str(scratch.programs), str(Path(sys.executable).parent), os.environ["PATH"]]),
        LANG="C.UTF-8",
        PIP_NO_INDEX="1",
    )


def clear_home(scratch: Scratch) -> None:
    cleanup.empty(scratch.home)
    scratch.work.mkdir()
    scratch.temporary.mkdir()


class FreshInterpreters:
    """In place of the ladder, where there is no fork."""

    def __init__(self, scratch: Scratch, parent: int) -> None:
        self.scratch, self.parent = scratch, parent

    def handle(self, request: Request) -> Ending | None:
        modules = [module for rung in request.rungs for module in rung]
        command = [sys.executable, "-m", "grader.execute.inside.child", str(self.scratch.root), *modules]

        def launch() -> processes.Process:
            return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)

        return supervise(launch, self.scratch, request.limits, self.parent) if request.limits else None


def serve(scratch: Scratch, setup: Setup) -> None:
    parent = os.getppid()
    furnish(scratch, setup)
    processes.adopt_orphans()
    runs = Ladder(scratch, parent) if FORKS else FreshInterpreters(scratch, parent)
    os.write(1, encode(str(scratch.root)))
    for line in sys.stdin.buffer:
        ending = runs.handle(Request.decode(line))
        if ending and ending.is_paused and isinstance(runs, Ladder):
            os.write(1, encode(ending))
            ending = runs.tell(sys.stdin.buffer.readline() or END)
        if ending:
            os.write(1, encode(ending))
            clear_home(scratch)


def leave(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise SystemExit


def main() -> None:
    del sys.path[0]  # the working folder, which `-m` adds
    gc.disable()  # imports leave little garbage
    setup = Setup(**json.loads(sys.stdin.buffer.readline()))
    signal.signal(signal.SIGTERM, leave)
    scratch = Scratch(cleanup.new_scratch())
    try:
        serve(scratch, setup)
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        processes.end_descendants()
        cleanup.remove_tree(scratch.root)
        os._exit(0)


if __name__ == "__main__":
    main()
