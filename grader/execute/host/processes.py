"""Starting, waiting for and ending a run's processes."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

import psutil

PR_SET_PDEATHSIG, PR_GET_PDEATHSIG = 1, 2
PR_SET_CHILD_SUBREAPER, PR_GET_CHILD_SUBREAPER = 36, 37

if sys.platform == "linux":
    prctl = ctypes.CDLL(None).prctl
elif sys.platform == "win32":
    from grader.execute.host import windows
elif sys.platform == "darwin":
    from grader.execute.sandbox import macos


class Process(Protocol):
    """A run's first process, as its watcher sees it."""

    pid: int

    def has_ended(self, patience: float) -> bool:
        """Waits for up to so many seconds."""

    def family(self) -> list[psutil.Process]:
        """With all that it has started."""

    def end(self) -> None:
        """Kill the whole family, and wait until it is gone."""


class Fork:
    """Our only child."""

    def __init__(self, pid: int) -> None:
        self.pid = pid

    def has_ended(self, patience: float) -> bool:
        deadline = time.monotonic() + patience
        while not os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if (left := deadline - time.monotonic()) <= 0:
                return False
            signal.sigtimedwait([signal.SIGCHLD], left)
        return True

    def family(self) -> list[psutil.Process]:
        return descendants()

    def end(self) -> None:
        kill_group(self.pid)
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        if has_children():
            end_descendants()


class Program:
    """A fresh interpreter, where there is no fork."""

    def __init__(self, command: list[str]) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        self.pid = self.process.pid

    def has_ended(self, patience: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        return self.process.returncode is not None

    def family(self) -> list[psutil.Process]:
        return descendants()

    def end(self) -> None:
        kill_group(self.pid)
        end_descendants()


def can_adopt_orphans() -> bool:
    """Warm forks need it, and older versions of gVisor lack it."""
    return sys.platform == "linux" and not prctl(PR_GET_CHILD_SUBREAPER, ctypes.byref(ctypes.c_int()))


def become_reaper() -> None:
    prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))


def adopt_orphans() -> None:
    if sys.platform == "linux":
        become_reaper()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # so that it can be waited for
    elif sys.platform == "win32":
        windows.enter_job()


def fork_sibling() -> bool:
    """Fork a process that our parent adopts, so that our only children are those of a run. True in the new one."""
    prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))
    if go_between := os.fork():
        os.waitpid(go_between, 0)
        adopt_orphans()
        return False
    go_between = os.getpid()
    if os.fork():
        os._exit(0)
    while os.getppid() == go_between:
        time.sleep(0.001)
    return True


def die_with_parent() -> None:
    if sys.platform == "linux":
        prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


@contextmanager
def as_owner_of(process: psutil.Process) -> Iterator[None]:
    """Root in a container may not look into the process of another user, such as a run in a chroot."""
    if sys.platform != "linux" or os.geteuid() != 0 or process.uids().real == 0:
        yield
        return
    own_group, death_signal = os.getegid(), ctypes.c_int()
    prctl(PR_GET_PDEATHSIG, ctypes.byref(death_signal))
    try:
        os.setegid(process.gids().real)
        os.seteuid(process.uids().real)
        yield
    finally:
        os.seteuid(0)
        os.setegid(own_group)
        prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(death_signal.value))  # a change of user clears it


def has_lost(parent: int) -> bool:
    if sys.platform == "win32":  # in a virtual environment, our parent is only Python's launcher
        return windows.is_input_closed()
    return os.getppid() != parent or not psutil.pid_exists(parent)


def lead_own_group() -> None:
    """Leave the terminal, so that one signal reaches the whole run, and die with the watcher."""
    if sys.platform != "win32":
        os.setsid()
    die_with_parent()
    if sys.platform == "linux":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])


def has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def descendants() -> list[psutil.Process]:
    if sys.platform == "win32":
        return windows.others_in_job()
    if sys.platform == "darwin":  # which has no way to adopt orphans
        return list({*psutil.Process().children(recursive=True), *macos.runs_of(os.getpid())})
    return psutil.Process().children(recursive=True)


def kill_group(leader: int) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def end_strays() -> None:
    """In the warm process, which adopts what is left of a run if its launcher is killed. A run leads its own group."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            for child in psutil.Process().children():
                with suppress(ProcessLookupError):
                    if (group := os.getpgid(child.pid)) != os.getpgrp():
                        os.killpg(group, signal.SIGKILL)


def end_descendants() -> None:
    while left := descendants():
        for straggler in left:
            with suppress(psutil.Error):
                straggler.kill()
        psutil.wait_procs(left, timeout=1)
