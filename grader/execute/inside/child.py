"""The process of one run: confines itself, and only then executes the notebook."""

import gc
import importlib
import os
import pickle
import signal
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NoReturn

from grader.execute import cleanup, home, machine, processes, sandbox
from grader.execute.inside.patches import redirect, renaming
from grader.execute.job import Job
from grader.execute.protocol import Scratch
from grader.files import write_tree
from grader.limits import MB, Limits

redirect.install()  # before NumPy and IPython take their own references to `open`
renaming.install()

from grader.execute import portable  # noqa: E402, F401 (jobs are pickled with it)
from grader.execute.inside import habits  # noqa: E402
from grader.execute.inside.cells import CellRunner  # noqa: E402
from grader.execute.inside.channel import Channel  # noqa: E402
from grader.execute.inside.shell import new_shell  # noqa: E402

if sys.platform != "win32":
    import resource

MAX_OPEN_FILES = 1024


class Child:
    """All that can be made ready before the job is known."""

    def __init__(self, scratch: Scratch) -> None:
        tempfile.tempdir = str(scratch.temporary)
        if scratch.read_setup().confined:
            sandbox.preload()
        self.shell = new_shell(CellRunner)
        habits.prepare(self.shell)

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
                habits.rehearse(module)

    def main(self, *, may_pause: bool = False) -> NoReturn:
        try:
            sequel = self.scratch.sequel.open("rb")
            with self.scratch.start.open("w", encoding="utf-8") as start:  # closed before the notebook can write
                try:
                    job, channel = self._enter()
                except Exception as error:
                    start.write(_failure(error))
                    raise
                start.write(f"ready {self.sandbox.name}")
            variables, modules = dict(self.shell.user_ns), len(sys.modules)
            self.shell.execute(job, channel)
            for later in chain(job.later, _sequels(sequel) if may_pause else ()):
                self._forget_own_modules(islice(reversed(sys.modules), max(len(sys.modules) - modules, 0)))
                self._start_over(later, variables, Channel(channel.report, channel.progress, later))
        finally:
            os._exit(0)

    def _forget_own_modules(self, names: Iterable[str]) -> None:
        """One of them may have read the data when it was imported."""
        for name in list(names):
            if str(getattr(sys.modules[name], "__file__", "")).startswith(str(self.scratch.home)):
                del sys.modules[name]

    def _start_over(self, job: Job, variables: dict[str, object], channel: Channel) -> None:
        """Less thorough than a new process, so a run that fails this way is made again alone."""
        redirect.active = None
        os.chdir(self.scratch.work)
        cleanup.empty(self.scratch.work)
        cleanup.empty(self.scratch.temporary)
        write_tree(self.scratch.work, job.files)
        redirect.activate(self.scratch, job.files, channel.touched)
        habits.begin_again(job, channel)
        self.shell.user_ns.clear()
        self.shell.user_ns.update(variables)
        self.shell.execute(job, channel)

    def _enter(self) -> tuple[Job, Channel]:
        scratch = self.scratch
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        processes.lead_own_group()
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):  # these lead to the warm process's caller
            os.dup2(nowhere, descriptor)
        job: Job = pickle.loads(scratch.job.read_bytes())
        scratch.job.unlink()
        write_tree(scratch.work, job.files)
        os.chdir(scratch.work)
        append = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)
        channel = Channel(os.open(scratch.report, append), os.open(scratch.progress, append), job)
        _set_limits(job.limits)
        machine.be_first_to_go()
        self.sandbox.enter()
        redirect.activate(scratch, job.files, channel.touched)
        habits.begin(self.shell, job, channel)
        gc.set_threshold(20_000)
        gc.enable()
        return job, channel


def _failure(error: Exception) -> str:
    return f"failed {type(error).__name__}: {error}"


def _sequels(file: BinaryIO) -> Iterator[Job]:
    """The process stops itself, and its watcher wakes it when there are more jobs in the file."""
    while processes.is_alone():
        signal.raise_signal(signal.SIGSTOP)
        yield from pickle.load(file)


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
