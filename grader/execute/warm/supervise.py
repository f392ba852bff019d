"""One run from outside: start its process, watch it, and end all that it started."""

from collections.abc import Callable
from dataclasses import replace

from grader.execute.host import machine, processes
from grader.execute.host.home import clear_home
from grader.execute.protocol import Ending, Scratch
from grader.execute.warm.watch import Watch
from grader.limits import Limits


def supervise(
    launch: Callable[[], processes.Process], scratch: Scratch, limits: Limits, is_abandoned: Callable[[], bool]
) -> Ending:
    for file in (scratch.start, scratch.progress, scratch.report):
        file.unlink(missing_ok=True)  # truncating would make ext4 write the new content to disk at once
        file.touch()
    process = launch()
    try:
        ending = Watch(process, scratch, limits, is_abandoned).until_the_end()
    finally:
        process.end()
        scratch.job.unlink(missing_ok=True)
    ending = _explained(ending, scratch)
    clear_home(scratch)
    return ending


def _explained(ending: Ending, scratch: Scratch) -> Ending:
    started, _, detail = scratch.start.read_text(encoding="utf-8").partition(" ")
    if started != "ready":
        return Ending(fault=detail or "the notebook's process did not start")
    for folder in (scratch.root, scratch.home):  # a chroot keeps the home elsewhere
        if not ending.limit and machine.is_full(folder):
            return Ending(fault=f"the disk is full at {folder.resolve()}")
    return replace(ending, sandbox=detail)
