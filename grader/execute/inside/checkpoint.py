"""A checkpoint's own side: it runs the instructor's opening cells, and then forks for each run that follows them.

It never reads a student's job, and a fork must share nothing with it that could be changed. So each fork gets the
folder, the open files and the random numbers as the cells left them.
"""

import gc
import os
import random
import re
import select
import signal
import socket
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from grader.execute.host import processes
from grader.execute.inside.open_files import is_only_read
from grader.execute.inside.patches.redirect import real_open
from grader.execute.protocol import ENDED, FORK, PID_BYTES, READY, STRAYS, UNFIT, RunFiles

SHARED_MEMORY = re.compile(rb"(?m)^\S+ ...s .*")  # a line of /proc/self/maps
THREADS = re.compile(rb"Threads:\s*(\d+)")
TIMERS = (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF)


class Checkpoint:
    """Made before the process is confined, which closes /proc."""

    def __init__(self, launcher: socket.socket, home: Path, most_files: int) -> None:
        self.launcher, self.home = launcher, home
        self.status, self.maps = (real_open(f"/proc/self/{name}", "rb", buffering=0) for name in ("status", "maps"))
        self.descriptors = select.poll()
        for descriptor in range(most_files):
            self.descriptors.register(descriptor)
        self.most_files = most_files
        processes.become_reaper()

    def note_the_start(self) -> None:
        """Whatever is open or shared by now is not the cells' doing."""
        self.open_before, self.shared_before = self._open_files(), self._shared_memory()

    def can_fork(self) -> bool:
        """A fork has no other thread, no child and no timer. It would share its open files, and some memory."""
        self.status.seek(0)
        if THREADS.findall(self.status.readall()) != [b"1"] or processes.has_children():
            return False
        if any(signal.getitimer(timer)[0] for timer in TIMERS) or not self._shared_memory() <= self.shared_before:
            return False
        own = [status for _, status in _entries(self.home)]
        is_plain = all(stat.S_ISDIR(each.st_mode) or _is_copyable(each) for each in own)
        own_files = {(each.st_dev, each.st_ino) for each in own}
        return is_plain and all(_is_library_file(each, own_files) for each in self._newly_open())

    def _shared_memory(self) -> set[bytes]:
        self.maps.seek(0)
        return set(SHARED_MEMORY.findall(self.maps.readall()))

    def _open_files(self) -> set[tuple[int, int]]:
        """Each descriptor, with its inode."""
        closed = {descriptor for descriptor, events in self.descriptors.poll(0) if events & select.POLLNVAL}
        return {(each, os.fstat(each).st_ino) for each in set(range(self.most_files)) - closed}

    def _newly_open(self) -> list[int]:
        return [descriptor for descriptor, _ in self._open_files() - self.open_before]

    def give_up(self) -> None:
        self.launcher.send(UNFIT)

    def serve(self, given: dict[str, bytes]) -> RunFiles:
        """Returns only in a fork. `given` are the job's files, which need no second copy in memory."""
        self.folder, self.contents = os.getcwd(), _contents(self.home, {content: content for content in given.values()})
        self.status.close()
        self.maps.close()
        positions = {each: os.lseek(each, 0, os.SEEK_CUR) for each, _ in self._open_files() if is_only_read(each)}
        self.random_state = random.getstate()
        collects = gc.isenabled()
        gc.disable()
        gc.freeze()  # a collection in a fork would copy every page
        self.launcher.send(READY)
        while descriptors := socket.recv_fds(self.launcher, len(FORK), len(RunFiles._fields))[1]:
            for descriptor, position in positions.items():
                os.lseek(descriptor, position, os.SEEK_SET)
            if not (pid := os.fork()):
                self.launcher.close()  # or the notebook could speak for us
                if collects:
                    gc.enable()
                return RunFiles(*descriptors)
            for descriptor in descriptors:
                os.close(descriptor)
            self._outlive(pid)
        raise SystemExit

    def _outlive(self, pid: int) -> None:
        self.launcher.send(pid.to_bytes(PID_BYTES, "little"))
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        processes.kill_group(pid)
        os.waitpid(pid, 0)
        if processes.has_children():
            self.launcher.send(STRAYS)
            with suppress(ChildProcessError):
                while True:
                    os.wait()
        self.launcher.send(ENDED)

    def restore(self) -> None:
        """In a fork, whose folder the launcher has cleared."""
        os.setpgid(0, 0)
        processes.die_with_parent()
        for path, mode, content in self.contents:
            if stat.S_ISLNK(mode):
                os.symlink(content, path)
            elif stat.S_ISDIR(mode):
                with suppress(FileExistsError):
                    os.mkdir(path, stat.S_IMODE(mode))
            else:
                with real_open(os.open(path, os.O_WRONLY | os.O_CREAT, stat.S_IMODE(mode)), "wb") as file:
                    file.write(content)
        os.chdir(os.fsencode(self.folder))
        random.setstate(self.random_state)  # `random` seeds itself anew in a fork


def _entries(folder: Path | bytes) -> Iterator[tuple[bytes, os.stat_result]]:
    """A folder comes before what it holds. Paths are bytes, which `redirect` leaves alone."""
    for entry in list(os.scandir(os.fsencode(folder))):
        yield entry.path, entry.stat(follow_symlinks=False)
        if entry.is_dir(follow_symlinks=False):
            yield from _entries(entry.path)


def _contents(home: Path, known: dict[bytes, bytes]) -> list[tuple[bytes, int, bytes]]:
    """Each path with its mode, and with a file's bytes or a link's target."""
    contents = []
    for path, status in _entries(home):
        content = os.readlink(path) if stat.S_ISLNK(status.st_mode) else b""
        if stat.S_ISREG(status.st_mode):
            with real_open(path, "rb") as file:
                content = file.read()
        contents.append((path, status.st_mode, known.get(content, content)))
    return contents


def _is_copyable(status: os.stat_result) -> bool:
    return (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)) and status.st_nlink == 1


def _is_library_file(descriptor: int, own_files: set[tuple[int, int]]) -> bool:
    """Such as a font. No fork can change it, so only the position in it must be put back."""
    status = os.fstat(descriptor)
    return is_only_read(descriptor) and status.st_nlink > 0 and (status.st_dev, status.st_ino) not in own_files
