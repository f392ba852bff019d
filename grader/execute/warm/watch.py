"""Holding a run to its limits from outside."""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from grader.checks.reason import Reason, because
from grader.execute.host.processes import Process, as_owner_of
from grader.execute.protocol import Ending, Scratch
from grader.limits import MB, Limits

TICK = 0.1  # seconds between looks
LONGEST_TICK = 5 * TICK  # a longer one means that the machine was suspended
GRACE = 2  # seconds for an interrupted cell to stop
START_UP = 120  # seconds for a child to reach its first cell
MAX_FILES = 10_000
THREADS_PER_PROCESS = 16
INTERRUPT_EVERY = 0.5  # seconds, as a cell may catch an interrupt
WAITING_SHARE = 0.01  # of the wait for a core is charged, so that even a run that never gets one ends
PROGRESS_BYTES = MB // 16  # that one look reads: only the latest lines matter
MAX_POSITION = 10**8  # a higher number of a cell or a step is forged
STARVED = 2  # seconds for which a process that wants a core may show no CPU time, as Windows counts it coarsely


class Watch:
    def __init__(self, process: Process, scratch: Scratch, limits: Limits, is_abandoned: Callable[[], bool]) -> None:
        self.process, self.scratch, self.limits, self.is_abandoned = process, scratch, limits, is_abandoned
        self.ending = Ending()
        self.cell_seconds = self.cpu = 0.0
        self.interrupts = self.progress_read = 0
        self.computed_at = time.monotonic()

    def until_the_end(self) -> Ending:
        while not self.ending.limit:
            began = time.monotonic()
            if self.process.has_ended(TICK):
                break
            self._look(min(time.monotonic() - began, LONGEST_TICK))
        self._read_progress()
        return self.ending

    def _look(self, elapsed: float) -> None:
        if self.is_abandoned():
            raise SystemExit
        family = self.process.family()
        self._charge(family, elapsed)
        self._read_progress()
        self.ending.limit = self._time_limit() or self._other_limit(family)

    def _read_progress(self) -> None:
        """Lines of `at CELL STEP`, `forkable CELL STEP`, and `kill PID SIGNAL` where it may signal no other process."""
        with self.scratch.progress.open("rb") as file:
            file.seek(max(self.progress_read, os.fstat(file.fileno()).st_size - PROGRESS_BYTES))
            lines = file.read(PROGRESS_BYTES).splitlines()
            self.progress_read = file.tell()
        for line in lines:
            with suppress(ValueError, OSError, OverflowError):
                verb, first, second = line.split()
                if verb == b"at":
                    self._move_to(int(first), int(second))
                elif verb == b"forkable":
                    self.ending.forkable = int(first)
                elif verb == b"kill":
                    self._signal_for_it(int(first), int(second))

    def _move_to(self, cell: int, step: int) -> None:
        if not (0 <= cell < MAX_POSITION and 0 <= step < MAX_POSITION):
            return
        if not self.ending.cell:  # starting up is not the notebook's time
            self.ending.seconds = 0
        if cell != self.ending.cell:
            self.cell_seconds = self.interrupts = 0
        self.ending.cell, self.ending.step = cell, step

    def _signal_for_it(self, pid: int, number: int) -> None:
        is_of_this_run = pid > 0 and os.getpgid(pid) == self.process.pid
        if is_of_this_run:
            os.kill(pid, number)

    def _charge(self, family: list[psutil.Process], elapsed: float) -> None:
        """Count computing and sleeping, but not waiting for a core, so that load changes no grade."""
        cpu = 0.0
        for member in family:
            with suppress(psutil.Error):
                times = member.cpu_times()
                cpu += times.user + times.system + times.children_user + times.children_system
        used = max(cpu - self.cpu, 0)
        self.cpu = cpu
        is_busy = any(map(_wants_a_core, family)) if sys.platform == "linux" else self._seems_to_wait(used)
        seconds = max(used, elapsed * WAITING_SHARE if is_busy else elapsed)
        self.cell_seconds += seconds
        self.ending.seconds += seconds

    def _seems_to_wait(self, used: float) -> bool:
        """Only Linux tells who waits for a core. Elsewhere: it has computed of late, and no core is free."""
        if used:
            self.computed_at = time.monotonic()
        free_cores = (1 - psutil.cpu_percent() / 100) * (psutil.cpu_count() or 1)
        return free_cores < 0.5 and time.monotonic() - self.computed_at < STARVED

    def _time_limit(self) -> Reason | None:
        if not self.ending.cell:
            return because("no_start") if self.ending.seconds > START_UP else None
        if self.ending.seconds >= self.limits.notebook_seconds:
            return because("notebook_time")
        overdue = self.cell_seconds - self.limits.cell_seconds
        if overdue > GRACE:
            return because("cell_time", seconds=f"{self.limits.cell_seconds:g}")
        if overdue > self.interrupts * INTERRUPT_EVERY and sys.platform != "win32":
            self.interrupts += 1
            os.kill(self.process.pid, signal.SIGINT)
        return None

    def _other_limit(self, family: list[psutil.Process]) -> Reason | None:
        limits, threads, resident = self.limits, 0, 0
        for member in family:
            with suppress(psutil.Error):
                threads += member.num_threads()
                resident += member.memory_info().rss
        if len(family) > limits.processes or threads > THREADS_PER_PROCESS * limits.processes:
            return because("cell_processes", count=limits.processes)
        memory = limits.memory_mb * MB + psutil.Process().memory_info().rss
        if resident > memory and sum(map(_share_of_memory, family)) > memory:
            return because("cell_memory", size=str(limits.memory_mb))
        if _disk_used(self.scratch.home) + sum(map(_deleted_but_open, family)) > limits.disk_mb * MB:
            return because("cell_disk", size=str(limits.disk_mb), count=MAX_FILES)
        return None


def _wants_a_core(process: psutil.Process) -> bool:
    with suppress(OSError):
        threads = Path(f"/proc/{process.pid}").glob("task/*/stat")
        return any(_state(thread) in b"RD" for thread in threads)  # runnable, or waiting for the disk
    return True


def _state(stat_file: Path) -> bytes:
    """The letter after the program's name, which is in brackets and may hold anything."""
    return stat_file.read_bytes().rpartition(b") ")[2][:1]


def _share_of_memory(process: psutil.Process) -> int:
    """Forks share most of their pages. Slower to read than the resident size."""
    if sys.platform == "linux":
        with suppress(psutil.Error), as_owner_of(process):
            return process.memory_full_info().pss
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def _disk_used(home: Path) -> float:
    total, count, pending = 0, 0, [str(home)]
    while pending:
        try:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    count += 1
                    if count > MAX_FILES:
                        return float("inf")
                    total += entry.stat(follow_symlinks=False).st_size
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:  # too deep, or closed: it could hide anything
            return float("inf")
    return total


def _deleted_but_open(process: psutil.Process) -> int:
    total = 0
    with suppress(OSError, psutil.Error), as_owner_of(process):
        for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
            status = descriptor.stat()
            total += 0 if status.st_nlink else status.st_size
    return total
