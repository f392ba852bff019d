"""The process of one run: confines itself, and only then executes the notebook."""

import gc
import importlib
import os
import pickle
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from grader.execute import sandbox
from grader.execute.host import home, machine, processes
from grader.execute.inside.patches import redirect, renaming
from grader.execute.protocol import RunFiles, Scratch
from grader.files import write_tree
from grader.limits import MB, Limits

redirect.install()  # before NumPy and IPython take their own references to `open`
renaming.install()

from grader.execute import portable  # noqa: E402, F401 (jobs are pickled with it)
from grader.execute.inside import patching  # noqa: E402
from grader.execute.inside.cells import CellRunner  # noqa: E402
from grader.execute.inside.channel import Channel  # noqa: E402
from grader.execute.inside.shell import new_shell  # noqa: E402
from grader.execute.job import Job  # noqa: E402

if sys.platform != "win32":
    import resource

    from grader.execute.inside import open_files
    from grader.execute.inside.checkpoint import Checkpoint

MAX_OPEN_FILES = 1024


class Child:
    """All that can be made ready before the job is known."""

    def __init__(self, scratch: Scratch) -> None:
        tempfile.tempdir = str(scratch.temporary)
        if scratch.read_setup().confined:
            sandbox.preload()
        self.shell = new_shell(CellRunner)
        patching.prepare(self.shell)

    def move_to(self, scratch: Scratch) -> None:
        """Make this the folder of the runs, and the only one that they can write."""
        self.scratch = scratch
        setup = scratch.read_setup()
        home.set_environment(scratch, setup)
        tempfile.tempdir = str(scratch.temporary)
        self.shell.home_dir = str(scratch.home)
        self.sandbox = sandbox.prepare(scratch, setup) if setup.confined else sandbox.NO_SANDBOX

    def preload(self, modules: list[str]) -> None:
        for module in modules:
            with suppress(Exception):  # missing or broken: a notebook that imports it will be told
                importlib.import_module(module)
                patching.rehearse(module)

    def main(self, launcher: socket.socket | None = None) -> NoReturn:
        """With a connection to its launcher, it becomes a checkpoint."""
        try:
            if launcher:
                self._as_checkpoint(launcher)
            else:
                with self._starting(files := self.scratch.open_run_files()) as job:
                    self._enter(job, files)
                    self.sandbox.seal()
            self.shell.execute()
        finally:
            os._exit(0)

    def _as_checkpoint(self, launcher: socket.socket) -> None:
        """Returns only in a fork, which is then ready for the rest of a notebook."""
        with self._starting(files := self.scratch.open_run_files()) as opening:
            checkpoint = Checkpoint(launcher, self.scratch.home, MAX_OPEN_FILES)
            self._enter(opening, files)
        checkpoint.note_the_start()
        if not self.shell.execute_opening(checkpoint.can_fork):
            checkpoint.give_up()
            raise SystemExit
        with self._starting(files := checkpoint.serve(opening.files)) as job:
            checkpoint.restore()
            self.sandbox.seal()
            self.shell.resume(job, files)

    @contextmanager
    def _starting(self, files: RunFiles) -> Iterator[Job]:
        """Tells the launcher how the start went, in a file that is closed before the notebook can write."""
        with open(files.start, "wb") as start:
            try:
                with open(files.job, "rb") as file:
                    job = pickle.load(file)
                yield job
            except Exception as error:
                start.write(_failure(error).encode())
                raise
            start.write(f"ready {self.sandbox.name}".encode())

    def _enter(self, job: Job, files: RunFiles) -> None:
        scratch = self.scratch
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        processes.lead_own_group()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):  # these lead to the warm process's caller
            os.dup2(nowhere, descriptor)
        if sys.platform == "linux":
            open_files.open_anew()
        write_tree(scratch.work, job.files)
        os.chdir(scratch.work)
        channel = Channel(files.report, files.progress, job)
        _set_limits(job.limits)
        machine.be_first_to_go()
        self.sandbox.enter()
        redirect.activate(scratch, job.files, channel.touched)
        self.shell.begin(job, channel, scratch.work)
        patching.begin(self.shell)
        gc.set_threshold(20_000)
        gc.enable()


def _failure(error: Exception) -> str:
    return f"failed {type(error).__name__}: {error}"


def _set_limits(limits: Limits) -> None:
    """These make a greedy statement raise. The watch holds the run as a whole."""
    if sys.platform == "win32":
        return
    caps = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NOFILE: MAX_OPEN_FILES,
        resource.RLIMIT_FSIZE: max(limits.disk_mb * MB, limits.report_bytes),
    }
    if sys.platform == "linux":
        with open("/proc/self/statm", "rb") as sizes:
            caps[resource.RLIMIT_AS] = int(sizes.read().split()[0]) * resource.getpagesize() + limits.memory_mb * MB
    for kind, cap in caps.items():
        ceiling = resource.getrlimit(kind)[1]
        cap = int(cap if ceiling == resource.RLIM_INFINITY else min(cap, ceiling))
        resource.setrlimit(kind, (cap, cap))


if __name__ == "__main__":
    del sys.path[0]  # the working folder, which `-m` adds
    scratch = Scratch(Path(sys.argv[1]))
    child = Child(scratch)
    try:
        child.move_to(scratch)
    except Exception as error:
        scratch.start.write_text(_failure(error), encoding="utf-8")
        raise
    child.preload(sys.argv[2:])
    child.main()
