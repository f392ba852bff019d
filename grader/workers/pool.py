"""Running tasks on this machine's cores. `grader.workers.cluster` offers the same interface.

ProcessPoolExecutor would not do: if a worker is killed while it sends a large outcome, it waits for ever.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, Protocol, TypeVar

from grader.errors import GradeError

Key = TypeVar("Key")
Task = TypeVar("Task", contravariant=True)
Outcome = TypeVar("Outcome", covariant=True)


class Handler(Protocol[Task, Outcome]):
    """Takes one task at a time. A GradeError from it stops all the work."""

    def handle(self, task: Task) -> Outcome: ...

    def check(self) -> None:
        """Raise a GradeError if no task could be handled here."""

    def close(self) -> None: ...


class Service(Protocol[Task, Outcome]):
    """What a pool runs. It is pickled to reach the workers."""

    def start(self) -> Handler[Task, Outcome]: ...

    def failed(self, reason: str) -> Outcome:
        """The outcome of a task that was lost."""


class Pool(Protocol[Task, Outcome]):
    def run(self, tasks: Iterable[tuple[Key, Task]]) -> Generator[tuple[Key, Outcome], None, None]:
        """Each outcome as it finishes. Tasks are taken only as they can be started; closing stops the workers."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class LocalPool(Generic[Task, Outcome]):
    def __init__(self, work: Service[Task, Outcome], jobs: int) -> None:
        self.work, self.jobs = work, jobs

    def run(self, tasks: Iterable[tuple[Key, Task]]) -> Generator[tuple[Key, Outcome], None, None]:
        waiting, workers = iter(tasks), list[Worker]()
        busy: dict[Any, tuple[Worker, Key]] = {}

        def assign(worker: Worker | None) -> bool:
            for key, task in waiting:
                if worker is None:
                    workers.append(worker := Worker(self.work))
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
                    assign(None if outcome is None else worker)
                    yield key, self.work.failed("its worker process was killed.") if outcome is None else outcome
        finally:
            for worker in workers:
                worker.process.terminate()
            for worker in workers:
                worker.process.join()


class Worker:
    def __init__(self, work: Service[Any, Any]) -> None:
        context: Any = multiprocessing.get_context(
            "fork" if sys.platform == "linux" and hasattr(os, "fork") else "spawn"
        )
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(work, theirs), daemon=True)
        self.process.start()
        theirs.close()

    def send(self, task: object) -> None:
        with suppress(ConnectionError):  # `receive` will tell
            self.connection.send(task)

    def receive(self) -> Any:
        """The outcome, or None if the process is gone."""
        try:
            outcome = self.connection.recv()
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


def _work(work: Service[Any, Any], connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, _dismiss)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(Dismissed, EOFError, ConnectionError):
        try:
            with closing(work.start()) as handler:
                while True:
                    connection.send(handler.handle(connection.recv()))
        except GradeError as error:
            connection.send(error)
    os._exit(0)


def _die_with_parent() -> None:
    """The warm process notices in turn, ends the notebook and removes its folder."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
