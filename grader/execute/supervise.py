"""One run from outside: start its process, watch it, and end all that it started."""

import socket
from collections.abc import Callable
from dataclasses import replace

from grader.execute import machine, processes
from grader.execute.home import clear_home
from grader.execute.protocol import GO_ON, Ending, Scratch, encode
from grader.execute.watch import Watch
from grader.limits import Limits


def supervise(
    launch: Callable[[], processes.Process],
    scratch: Scratch,
    limits: Limits,
    is_abandoned: Callable[[], bool],
    caller: socket.socket | None = None,
) -> Ending:
    """Whenever the run pauses, `caller` is told, and says whether it goes on."""
    for file in (scratch.start, scratch.progress, scratch.report, scratch.sequel):
        file.unlink(missing_ok=True)  # truncating would make ext4 write the new content to disk at once
        file.touch()
    process = launch()
    watch, awaits_order = Watch(process, scratch, limits, is_abandoned), False
    try:
        watch.until_the_end()
        while caller and isinstance(process, processes.Fork) and process.is_paused and not watch.ending.limit:
            caller.send(encode(replace(_explained(watch.ending, scratch), is_paused=True)))
            watch.until_message(caller)
            awaits_order = bool(watch.ending.limit)
            if awaits_order or caller.recv(len(GO_ON)) != GO_ON:
                break
            process.go_on()
            watch.until_the_end()
    finally:
        processes.end_all(process)
    ending = _explained(watch.ending, scratch)
    clear_home(scratch)
    if caller and awaits_order:  # it passed a limit while it was paused, so the order changes nothing
        caller.recv(len(GO_ON))
    return ending


def _explained(ending: Ending, scratch: Scratch) -> Ending:
    started, _, detail = scratch.start.read_text(encoding="utf-8").partition(" ")
    if started != "ready":
        return Ending(fault=detail or "the notebook's process did not start")
    for folder in (scratch.root, scratch.home):  # a chroot keeps the home elsewhere
        if not ending.limit and machine.is_full(folder):
            return Ending(fault=f"the disk is full at {folder.resolve()}")
    return replace(ending, sandbox=detail)
