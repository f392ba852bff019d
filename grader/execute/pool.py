"""Grading on this machine's cores. `grader.execute.cluster` offers the same interface."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Protocol, TypeVar

from grader.errors import GradeError
from grader.grading import Grader, Outcome, Settings, Task, failed

Key = TypeVar("Key")


class Pool(Protocol):
    def grade(self, tasks: Iterable[tuple[Key, Task]]) -> Generator[tuple[Key, Outcome], None, None]:
        """Each outcome as it finishes. Tasks are taken only as they can be started; closing stops the workers."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class LocalPool:
    def __init__(self, settings: Settings, jobs: int) -> None:
        self.settings, self.jobs = settings, jobs

    def grade(self, tasks: Iterable[tuple[Key, Task]]) -> Generator[tuple[Key, Outcome], None, None]:
        waiting, workers = iter(tasks), list[Worker]()
        busy: dict[Any, tuple[Worker, Key]] = {}

        def assign(worker: Worker | None) -> bool:
            for key, task in waiting:
                if worker is None:
                    workers.append(worker := Worker(self.settings))
                worker.send(task)
                busy[worker.connection] = worker, key
                return True
            return False

        try:
            while len(busy) < self.jobs and assign(None):
                pass
            while busy:
                for connection in wait(list(busy)):
                    worker, key = busy.pop(connection)
                    outcome = worker.receive()
                    assign(worker if outcome else None)
                    yield key, outcome or failed("its worker process was killed.")
        finally:
            for worker in workers:
                worker.process.terminate()
            for worker in workers:
                worker.process.join()


class Worker:
    def __init__(self, settings: Settings) -> None:
        context: Any = multiprocessing.get_context(
            "fork" if sys.platform == "linux" and hasattr(os, "fork") else "spawn"
        )
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(settings, theirs), daemon=True)
        self.process.start()
        theirs.close()

    def send(self, task: Task) -> None:
        with suppress(ConnectionError):  # `receive` will tell
            self.connection.send(task)

    def receive(self) -> Outcome | None:
        try:
            outcome: Outcome | GradeError = self.connection.recv()
        except (EOFError, OSError):
            return None
        if isinstance(outcome, GradeError):
            raise outcome
        return outcome


class Dismissed(BaseException):
    """Not SystemExit, which would be taken for a slip in a solver."""


def _dismiss(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise Dismissed


def _work(settings: Settings, connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, _dismiss)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(Dismissed, EOFError, ConnectionError):
        try:
            with closing(Grader(settings)) as grader:
                while True:
                    connection.send(grader.grade(connection.recv()))
        except GradeError as error:
            connection.send(error)
    os._exit(0)


def _die_with_parent() -> None:
    """The warm process notices in turn, ends the notebook and removes its folder."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
