"""A rung's fork for one worker. It starts each run as a fork, of itself or of its checkpoint, and watches it."""

import functools
import gc
import os
import select
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, Protocol

import psutil

from grader.execute.host import processes
from grader.execute.protocol import (
    ENDED,
    FORK,
    MAX_MESSAGE,
    PID_BYTES,
    READY,
    Ending,
    Request,
    Scratch,
    encode,
    is_hung_up,
    new_connection,
)
from grader.execute.warm.supervise import supervise
from grader.execute.warm.watch import TICK
from grader.limits import Limits


class Child(Protocol):
    """`inside.child` has it. The warm process imports this module, and must stay small."""

    def move_to(self, scratch: Scratch) -> None: ...

    def main(self, launcher: socket.socket | None = None) -> NoReturn: ...


class Launcher:
    def __init__(self, child: Child, scratch: Scratch, worker: socket.socket) -> None:
        self.child, self.scratch, self.worker = child, scratch, worker
        self.launch: Callable[[], processes.Process] = lambda: processes.Fork(self._fork())

    def serve(self) -> None:
        self.child.move_to(self.scratch)
        while message := self.worker.recv(MAX_MESSAGE):
            request = Request.decode(message)
            run = self._make_checkpoint if request.is_checkpoint else functools.partial(self._supervise, self.launch)
            self.worker.send(encode(run(request.limits)))

    def _supervise(self, launch: Callable[[], processes.Process], limits: Limits) -> Ending:
        return supervise(launch, self.scratch, limits, functools.partial(is_hung_up, self.worker))

    def _make_checkpoint(self, limits: Limits) -> Ending:
        checkpoint = Checkpoint(self._fork, self.scratch)
        ending = self._supervise(checkpoint.start, limits)
        if checkpoint.is_ready:
            self.launch, ending.is_ready = functools.partial(ForkOfCheckpoint, checkpoint), True
            ending.memory = psutil.Process(checkpoint.pid).memory_info().rss - psutil.Process().memory_info().rss
        return ending

    def _fork(self, connection: tuple[socket.socket, socket.socket] | None = None) -> int:
        gc.freeze()  # a collection in the child would copy every page
        if not (pid := os.fork()):
            self.worker.close()  # or the notebook could speak for its watcher
            if connection:
                connection[0].close()
            self.child.main(connection and connection[1])
        return pid


class Checkpoint(processes.Fork):
    """While it runs the instructor's cells, it is watched as any run is. If it is then ready, it stays."""

    def __init__(self, fork: Callable[[tuple[socket.socket, socket.socket]], int], scratch: Scratch) -> None:
        self.fork, self.scratch, self.is_ready = fork, scratch, False

    def start(self) -> "Checkpoint":
        self.connection, theirs = new_connection()
        with theirs:
            self.pid = self.fork((self.connection, theirs))
        return self

    def has_spoken(self, patience: float) -> bool:
        return bool(select.select([self.connection], [], [], patience)[0])

    def receive(self) -> bytes:
        if message := self.connection.recv(PID_BYTES):
            return message
        raise ConnectionError("the checkpoint is gone")  # this ends the launcher, and its worker starts earlier

    def has_ended(self, patience: float) -> bool:
        if not self.has_spoken(patience):
            return super().has_ended(0)
        self.is_ready = self.connection.recv(len(READY)) == READY
        return True

    def end(self) -> None:
        if not self.is_ready:
            super().end()


class ForkOfCheckpoint:
    """The checkpoint is its parent, and adopts its orphans. Only descriptors pass through it, and never a job."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        files = checkpoint.scratch.open_run_files()
        socket.send_fds(checkpoint.connection, [FORK], files)
        for descriptor in files:
            os.close(descriptor)
        self.pid = int.from_bytes(checkpoint.receive(), "little")

    def has_ended(self, patience: float) -> bool:
        return self.checkpoint.has_spoken(patience)

    def family(self) -> list[psutil.Process]:
        return psutil.Process(self.checkpoint.pid).children(recursive=True)

    def end(self) -> None:
        while not (self.has_ended(0) and self.checkpoint.receive() == ENDED):
            for member in self.family():
                with suppress(psutil.Error):
                    member.kill()
            self.has_ended(TICK)
