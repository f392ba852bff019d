"""Warm forks, one for each set of preloaded libraries, so that no run inherits what another notebook needed.

A rung is forked from the one below when it is first asked for, imports its own modules, and never imports more.
It then forks and watches runs. Every rung is a child of the warm process, and dies with it.
"""

import functools
import gc
import json
import os
import select
import signal
import socket
import sys
from typing import NoReturn

from grader.execute import processes
from grader.execute.protocol import Ending, Request, Scratch, encode
from grader.execute.supervise import supervise
from grader.execute.watch import TICK

MAX_MESSAGE = 1 << 16
READY = b"ready"


class Ladder:
    """The warm process's side: a connection to each rung."""

    def __init__(self, scratch: Scratch, parent: int) -> None:
        self.parent = parent
        ours, theirs = _connection()
        if not os.fork():
            ours.close()
            _live(scratch, theirs)
        theirs.close()
        self._receive(ours)
        self.rungs: dict[tuple[str, ...], socket.socket] = {(): ours}  # by all the modules that each has

    def handle(self, request: Request) -> Ending | None:
        self.latest = self._climb(request.rungs)
        return self.tell(encode(request)) if request.limits else None

    def tell(self, message: bytes) -> Ending:
        """To the rung of the latest request."""
        self.latest.send(message)
        return Ending(**json.loads(self._receive(self.latest)))

    def _climb(self, steps: list[list[str]]) -> socket.socket:
        loaded: tuple[str, ...] = ()
        for modules in steps:
            below = self.rungs[loaded]
            loaded += tuple(modules)
            if loaded not in self.rungs:
                ours, theirs = _connection()
                with theirs:
                    socket.send_fds(below, [encode(modules)], [theirs.fileno()])
                self._receive(ours)  # imports are not confined, so they must end before any notebook starts
                self.rungs[loaded] = ours
        return self.rungs[loaded]

    def _receive(self, rung: socket.socket) -> bytes:
        while not select.select([rung], [], [], TICK)[0]:
            if processes.has_lost(self.parent):
                raise SystemExit
        if message := rung.recv(MAX_MESSAGE):
            return message
        raise SystemExit  # the rung has said why, unless it was killed


class Rung:
    """A rung's own side."""

    def __init__(self, scratch: Scratch, connection: socket.socket) -> None:
        self.scratch, self.connection, self.parent = scratch, connection, os.getppid()
        self._settle()
        from grader.execute.inside.child import Child  # here, so that the warm process stays small

        self.child = Child(scratch)
        self.child.shell.rehearse()

    def _settle(self) -> None:
        processes.die_with_parent()
        if processes.has_lost(self.parent):
            raise SystemExit
        processes.adopt_orphans()

    def serve(self) -> None:
        self.connection.send(READY)
        while True:
            message, descriptors, _, _ = socket.recv_fds(self.connection, MAX_MESSAGE, 1)
            if not message:
                return
            if descriptors:
                self._grow(json.loads(message), socket.socket(fileno=descriptors[0]))
            else:
                self._run(Request.decode(message))

    def _run(self, request: Request) -> None:
        assert request.limits
        launch = functools.partial(self._launch, may_pause=request.may_pause)
        self.connection.send(encode(supervise(launch, self.scratch, request.limits, self.parent, self.connection)))

    def _grow(self, modules: list[str], connection: socket.socket) -> None:
        """Both processes return: this rung as it was, and the next one with its own connection."""
        if not processes.fork_sibling():
            connection.close()
            return
        self.connection.close()
        self.connection = connection
        self._settle()
        self.child.preload(modules)
        self.connection.send(READY)

    def _launch(self, *, may_pause: bool) -> processes.Process:
        gc.freeze()  # a collection in the child would copy every page
        if not (pid := os.fork()):
            self.connection.close()  # or the notebook could speak for its watcher
            self.child.main(may_pause=may_pause)
        return processes.Fork(pid, may_pause=may_pause)


def _connection() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(type=socket.SOCK_SEQPACKET)


def _live(scratch: Scratch, connection: socket.socket) -> NoReturn:
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        with open(os.devnull, "r+b") as nowhere:  # what a library prints must not reach the runner as a reply
            os.dup2(nowhere.fileno(), 0)
            os.dup2(nowhere.fileno(), 1)
        Rung(scratch, connection).serve()
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)
