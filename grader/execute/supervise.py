"""One run from outside: start its process, watch it, and end all that it started."""

import shutil
from collections.abc import Callable

from grader.execute import processes
from grader.execute.protocol import Ending, Scratch
from grader.execute.watch import Watch
from grader.limits import MB, Limits


def supervise(launch: Callable[[], processes.Process], scratch: Scratch, limits: Limits, parent: int) -> Ending:
    for file in (scratch.start, scratch.progress, scratch.report):
        file.unlink(missing_ok=True)  # truncating would make ext4 write the new content to disk at once
        file.touch()
    process = launch()
    try:
        ending = Watch(process, scratch, limits, parent).until_the_end()
    finally:
        processes.end_all(process)
    started, _, detail = scratch.start.read_text(encoding="utf-8").partition(" ")
    if started != "ready":
        return Ending(fault=detail or "the notebook's process did not start")
    if not ending.limit and shutil.disk_usage(scratch.root).free < MB:
        return Ending(fault=f"the disk is full at {scratch.root.parent}")
    ending.sandbox = detail
    return ending
