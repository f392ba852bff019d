"""The warm process: imports the libraries once, then forks and watches one child for each run.

It never holds reference code, answers or anyone's work, so no child can find them in its memory.
"""

import gc
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import msgspec

from grader.execute import cleanup, processes
from grader.execute.job import Ending, Request, Scratch, Setup
from grader.execute.watch import Watch
from grader.limits import MB

FORKS = sys.platform == "linux" and hasattr(os, "fork") and "GRADE_NO_FORK" not in os.environ
IDLE_PROGRAMS = ["pip", "pip3", "uv", "conda", "mamba", "apt", "apt-get", "sudo", "wget", "curl", "gdown"]
ONE_THREAD = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"]


def furnish(scratch: Scratch, setup: Setup) -> None:
    """Give this process the environment that a notebook will see."""
    scratch.setup.write_bytes(msgspec.json.encode(setup))
    scratch.temporary.mkdir(parents=True)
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


class Warm:
    def __init__(self, scratch: Scratch) -> None:
        self.scratch, self.parent = scratch, os.getppid()
        if FORKS:
            from grader.execute.inside.child import Child

            self.child = Child(scratch)
            self.child.shell.rehearse()

    def preload(self, modules: list[str]) -> None:
        if FORKS:
            self.child.preload(modules)

    def run(self, request: Request) -> Ending:
        scratch = self.scratch
        self.preload(request.modules)
        for file in (scratch.start, scratch.progress, scratch.report):
            file.unlink(missing_ok=True)  # truncating would make ext4 write the new content to disk at once
            file.touch()
        for folder in (scratch.work, scratch.temporary):
            folder.mkdir(exist_ok=True)
        process = self._launch(request.modules)
        try:
            ending = Watch(process, scratch, request.limits, self.parent).until_the_end()
        finally:
            processes.end_all(process)
        started, _, detail = scratch.start.read_text(encoding="utf-8").partition(" ")
        if started != "ready":
            return Ending(fault=detail or "the notebook's process did not start")
        if not ending.limit and shutil.disk_usage(scratch.root).free < MB:
            return Ending(fault=f"the disk is full at {scratch.root.parent}")
        ending.sandbox = detail
        return ending

    def _launch(self, modules: list[str]) -> processes.Process:
        if not FORKS:
            command = [sys.executable, "-P", "-m", "grader.execute.inside.child", str(self.scratch.root), *modules]
            return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        gc.freeze()  # a collection in the child would copy every page
        if not (pid := os.fork()):
            self.child.main()
        return processes.Fork(pid)


def reply(message: object) -> None:
    os.write(1, msgspec.json.encode(message) + b"\n")


def serve(scratch: Scratch, setup: Setup) -> None:
    furnish(scratch, setup)
    processes.adopt_orphans()
    warm = Warm(scratch)
    reply(str(scratch.root))
    for line in sys.stdin.buffer:
        request = msgspec.json.decode(line, type=Request | list[str])
        if isinstance(request, Request):
            reply(warm.run(request))
            cleanup.empty(scratch.home)
        else:
            warm.preload(request)


def leave(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise SystemExit


def main() -> None:
    gc.disable()  # imports leave little garbage
    setup = msgspec.json.decode(sys.stdin.buffer.readline(), type=Setup)
    signal.signal(signal.SIGTERM, leave)
    scratch = Scratch(cleanup.new_scratch())
    try:
        serve(scratch, setup)
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        cleanup.remove_tree(scratch.root)
        os._exit(0)


if __name__ == "__main__":
    main()
