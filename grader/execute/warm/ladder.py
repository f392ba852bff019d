"""Warm forks, one for each set of preloaded libraries, so that no run inherits what another notebook needed.

A rung is forked from the one below when it is first asked for, imports its own modules, and never imports more.
A launcher is a rung's fork for one worker: it starts and watches that worker's runs, in that worker's folder.
All of them are children of the warm process, and die with it.
"""

import json
import os
import select
import signal
import socket
import sys
from pathlib import Path
from typing import Any, NoReturn

from grader.execute.host import processes
from grader.execute.protocol import MAX_MESSAGE, Scratch, encode, new_connection
from grader.execute.warm.launcher import Launcher
from grader.execute.warm.watch import TICK


class Ladder:
    """The warm process's side: a connection to each rung, and one that all the workers share."""

    def __init__(self, scratch: Scratch, parent: int, workers: socket.socket) -> None:
        self.parent, self.workers = parent, workers
        ours, theirs = new_connection()
        if not os.fork():
            ours.close()
            workers.close()
            _live(scratch, theirs)
        theirs.close()
        self._receive(ours)
        self.rungs: dict[tuple[str, ...], socket.socket] = {(): ours}  # by all the modules that each has

    def serve(self) -> None:
        """A message asks for a rung. With a connection, it asks for a launcher from that rung too."""
        while True:
            message, descriptors = self._receive(self.workers)
            rung = self._climb(message["rungs"])
            for descriptor in descriptors:
                socket.send_fds(rung, [encode({"folder": message["folder"]})], [descriptor])
                os.close(descriptor)

    def _climb(self, steps: list[list[str]]) -> socket.socket:
        loaded: tuple[str, ...] = ()
        for modules in steps:
            below = self.rungs[loaded]
            loaded += tuple(modules)
            if loaded not in self.rungs:
                ours, theirs = new_connection()
                with theirs:
                    socket.send_fds(below, [encode({"modules": modules})], [theirs.fileno()])
                self._receive(ours)
                self.rungs[loaded] = ours
        return self.rungs[loaded]

    def _receive(self, connection: socket.socket) -> tuple[Any, list[int]]:
        while not select.select([connection], [], [], TICK)[0]:
            if processes.has_lost(self.parent):
                raise SystemExit
            processes.end_strays()
        message, descriptors, _, _ = socket.recv_fds(connection, MAX_MESSAGE, 1)
        if not message:
            raise SystemExit  # the workers are done, or a rung has said why it ended, unless it was killed
        return json.loads(message), descriptors


class Rung:
    """A rung's own side. Its imports are not confined, so its home is one that no notebook can write."""

    def __init__(self, scratch: Scratch, connection: socket.socket) -> None:
        self.connection, self.parent = connection, os.getppid()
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
        self.connection.send(encode("ready"))
        while True:
            message, descriptors, _, _ = socket.recv_fds(self.connection, MAX_MESSAGE, 1)
            if not message:
                return
            if not self._fork(socket.socket(fileno=descriptors[0])):
                continue
            order = json.loads(message)
            if "folder" in order:
                Launcher(self.child, Scratch(Path(order["folder"])), self.connection).serve()
                return
            self.child.preload(order["modules"])
            self.connection.send(encode("ready"))

    def _fork(self, connection: socket.socket) -> bool:
        """True in the new process, which has that connection in place of ours."""
        if not processes.fork_sibling():
            connection.close()
            return False
        self.connection.close()
        self.connection = connection
        self._settle()
        return True


def _live(scratch: Scratch, connection: socket.socket) -> NoReturn:
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        with open(os.devnull, "r+b") as nowhere:  # what a library prints must not reach the runner as a reply
            os.dup2(nowhere.fileno(), 0)
            os.dup2(nowhere.fileno(), 1)
        Rung(scratch, connection).serve()
    except ConnectionError:  # its worker is gone
        pass
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)
