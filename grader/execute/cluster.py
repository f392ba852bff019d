"""Grading on Dask workers, which share no files with us."""

import queue
import sys
import tempfile
import uuid
from collections.abc import Generator, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from distributed import Client, WorkerPlugin, as_completed, get_worker

from grader.errors import GradeError
from grader.execute.pool import Key
from grader.files import read_tree, write_tree
from grader.grading import Grader, Outcome, Settings, Task, failed, own_digest, versions

AHEAD = 3  # tasks in flight for each thread of the cluster


def build() -> dict[str, str]:
    """What must agree for the same notebook to get the same grade."""
    return versions() | {"python": "{}.{}".format(*sys.version_info), "grade's source": own_digest()[:12]}


class Outpost(WorkerPlugin):
    """The course on a worker, with a grader for each of its threads. Workers that join later get it too."""

    def __init__(self, settings: Settings) -> None:
        self.name = f"grade-{uuid.uuid4().hex}"
        self.settings, self.files, self.build = settings, read_tree(settings.course / "reference"), build()

    def setup(self, worker: Any) -> None:
        self.folder = tempfile.TemporaryDirectory(dir=worker.local_directory)  # Dask clears a dead worker's
        self.graders: list[Grader] = []
        self.idle: queue.SimpleQueue[Grader] = queue.SimpleQueue()
        write_tree(Path(self.folder.name, "reference"), self.files)

    def teardown(self, worker: Any) -> None:
        for grader in self.graders:
            grader.close()
        self.folder.cleanup()

    def grade(self, task: Task | None) -> Outcome | None:
        """With no task, only show that this worker is fit."""
        for name, version in self.build.items():
            if (own := build().get(name, "missing")) != version:
                raise GradeError(f"its {name} is {own}, and ours is {version}.")
        try:
            grader = self.idle.get_nowait()
        except queue.Empty:
            self.graders.append(grader := Grader(replace(self.settings, course=Path(self.folder.name))))
        try:
            return grader.grade(task) if grader.sandbox and task else None
        finally:
            self.idle.put(grader)


def _on_worker(plugin: str, task: Task | None) -> Outcome | None:
    worker: Any = get_worker()
    try:
        outpost: Outpost = worker.plugins[plugin]
        return outpost.grade(task)
    except GradeError as error:
        raise GradeError(f"The worker {worker.address} is not fit to grade: {error}") from None


class ClusterPool:
    def __init__(self, settings: Settings, address: str) -> None:
        self.settings, self.address = settings, address

    def grade(self, tasks: Iterable[tuple[Key, Task]]) -> Generator[tuple[Key, Outcome], None, None]:
        try:
            client: Any = Client(self.address, set_as_default=False)
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise GradeError(f"The Dask scheduler at {self.address} cannot be reached: {error}") from None
        with client:
            outpost = Outpost(self.settings)
            client.register_plugin(outpost)
            try:
                self._check_workers(client, outpost)
                yield from self._stream(client, outpost, iter(tasks))
            finally:
                with suppress(Exception):  # the scheduler may be gone
                    client.unregister_worker_plugin(outpost.name)

    def _check_workers(self, client: Any, outpost: Outpost) -> None:
        if not client.nthreads():
            print("Waiting for a Dask worker to join.", file=sys.stderr)
            client.wait_for_workers(1)
        checks = [
            client.submit(_on_worker, outpost.name, None, workers=[worker], allow_other_workers=True, pure=False)
            for worker in client.nthreads()
        ]
        client.gather(checks)

    def _stream(
        self, client: Any, outpost: Outpost, tasks: Iterable[tuple[Key, Task]]
    ) -> Generator[tuple[Key, Outcome], None, None]:
        keys: dict[str, Key] = {}
        running: Any = as_completed(loop=client.loop)

        def top_up() -> None:
            for key, task in islice(tasks, max(AHEAD * max(sum(client.nthreads().values()), 1) - len(keys), 0)):
                future = client.submit(_on_worker, outpost.name, task, key=f"grade-{uuid.uuid4().hex}")
                keys[future.key] = key
                running.add(future)

        top_up()
        for future in running:
            try:
                outcome = future.result()  # Dask has already retried a task whose worker was lost
            except GradeError:
                raise
            except Exception as error:
                outcome = failed(f"{type(error).__name__}: {error}")
            yield keys.pop(future.key), outcome
            future.release()
            top_up()
