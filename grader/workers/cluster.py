"""Running tasks on Dask workers, which share no files with us."""

import queue
import sys
import tempfile
import uuid
from collections.abc import Generator, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, Generic, Protocol

from distributed import Client, WorkerPlugin, get_worker, wait

from grader.errors import GradeError
from grader.files import write_tree
from grader.workers.pool import Handler, Key, Outcome, Service, Task

AHEAD = 3  # tasks in flight for each thread of the cluster
PATIENCE = 2  # seconds without an outcome, after which we ask whether any worker is left


class MovableWork(Service[Task, Outcome], Protocol[Task, Outcome]):
    def files(self) -> dict[str, bytes]:
        """What a worker needs a copy of."""

    def moved_to(self, folder: Path) -> "MovableWork[Task, Outcome]":
        """The same work, on that copy."""

    def conditions(self) -> dict[str, str]:
        """What must agree between machines for a task to have the same outcome."""


class WorkPlugin(WorkerPlugin):
    """The work on a worker, with a handler for each of its threads. Workers that join later get it too."""

    def __init__(self, work: MovableWork[Any, Any]) -> None:
        self.name = f"grade-{uuid.uuid4().hex}"
        self.work, self.files, self.conditions = work, work.files(), work.conditions()

    def setup(self, worker: Any) -> None:
        self.folder = tempfile.TemporaryDirectory(dir=worker.local_directory)  # Dask clears a dead worker's
        self.handlers: list[Handler[Any, Any]] = []
        self.idle: queue.SimpleQueue[Handler[Any, Any]] = queue.SimpleQueue()
        write_tree(Path(self.folder.name), self.files)

    def teardown(self, worker: Any) -> None:
        for handler in self.handlers:
            handler.close()
        self.folder.cleanup()

    def handle(self, task: object) -> Any:
        """With None for a task, only show that this worker is fit."""
        try:
            handler = self.idle.get_nowait()
        except queue.Empty:
            self.handlers.append(handler := self._start())
        try:
            handler.check()
            return None if task is None else handler.handle(task)
        finally:
            self.idle.put(handler)

    def _start(self) -> Handler[Any, Any]:
        work = self.work.moved_to(Path(self.folder.name))
        here = work.conditions()
        for name in self.conditions | here:
            its, ours = here.get(name, "missing"), self.conditions.get(name, "missing")
            if its != ours:
                raise GradeError(f"its {name} is {its}, and ours is {ours}.")
        return work.start()


def _on_worker(name: str, task: object) -> Any:
    worker: Any = get_worker()
    try:
        plugin: WorkPlugin = worker.plugins[name]
        return plugin.handle(task)
    except GradeError as error:
        raise GradeError(f"The worker {worker.address} is not fit to grade: {error}") from None


class ClusterPool(Generic[Task, Outcome]):
    def __init__(self, work: MovableWork[Task, Outcome], address: str) -> None:
        self.work, self.address = work, address

    def run(self, tasks: Iterable[tuple[Key, Task]]) -> Generator[tuple[Key, Outcome], None, None]:
        try:
            client: Any = Client(self.address, set_as_default=False)
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise GradeError(f"The Dask scheduler at {self.address} cannot be reached: {error}") from None
        with client:
            plugin = WorkPlugin(self.work)
            client.register_plugin(plugin)
            try:
                self._check_workers(client, plugin)
                yield from self._stream(client, plugin, iter(tasks))
            finally:
                with suppress(Exception):  # the scheduler may be gone
                    client.unregister_worker_plugin(plugin.name)

    def _check_workers(self, client: Any, plugin: WorkPlugin) -> None:
        if not client.nthreads():
            print("Waiting for a Dask worker to join.", file=sys.stderr)
            client.wait_for_workers(1)
        checks = [
            client.submit(_on_worker, plugin.name, None, workers=[worker], allow_other_workers=True, pure=False)
            for worker in client.nthreads()
        ]
        client.gather(checks)

    def _stream(
        self, client: Any, plugin: WorkPlugin, tasks: Iterable[tuple[Key, Task]]
    ) -> Generator[tuple[Key, Outcome], None, None]:
        running: dict[Any, Key] = {}  # by future
        has_workers = True
        while True:
            threads = sum(client.nthreads().values())
            for key, task in islice(tasks, max(AHEAD * max(threads, 1) - len(running), 0)):
                running[client.submit(_on_worker, plugin.name, task, key=f"grade-{uuid.uuid4().hex}")] = key
            if not running:
                return
            if has_workers and not threads:
                print("The last Dask worker is gone. Waiting for one to join.", file=sys.stderr)
            has_workers = bool(threads)
            with client.as_current(), suppress(TimeoutError, CancelledError):  # a future that is cancelled is done
                wait(list(running), timeout=PATIENCE, return_when="FIRST_COMPLETED")
            for future in [each for each in running if each.done()]:
                yield running.pop(future), self._outcome(future)
                future.release()

    def _outcome(self, future: Any) -> Outcome:
        try:
            outcome: Outcome = future.result()  # Dask has already retried a task whose worker was lost
        except GradeError:
            raise
        except Exception as error:
            return self.work.failed(f"{type(error).__name__}: {error}")
        return outcome
