"""One worker's checkpoints: confined processes that have run the opening given cells, each on one set of data.

A fork of one is exact, since the same code has run on the same data. `inside/checkpoint.py` is their own side.
"""

import socket
from collections.abc import Callable
from dataclasses import dataclass, replace

from grader.checks.needs import Needs
from grader.checks.observations import Run
from grader.execute.job import AFTER_THE_CELL, Job
from grader.execute.preloads import rungs_for
from grader.execute.protocol import Ending
from grader.limits import MB

# An assignment needs one for each of up to 11 data sets, and again for students who import other libraries.
MAX_KEPT = 32


@dataclass(eq=False)
class Checkpoint:
    opening: Job
    launcher: socket.socket
    run: Run
    ending: Ending

    @property
    def cells(self) -> int:
        return len(self.opening.cells)

    def followed_by(self, rest: Run, job: Job) -> Run:
        """The whole run, with the cells numbered as in the student's notebook."""
        number, start = dict(enumerate(job.cells, 1)), self.run
        found = [replace(each, place=replace(each.place, cell=number[each.place.cell])) for each in start.observations]
        return replace(
            rest,
            observations=found + rest.observations,
            outputs=[replace(each, cell=number[each.cell]) for each in start.outputs] + rest.outputs,
            read=start.read | rest.read,
            written=start.written | rest.written,
            withheld={number[cell] for cell in start.withheld} | rest.withheld,
            flags=start.flags | rest.flags,
        )


class Checkpoints:
    def __init__(self, make: Callable[[Job], Checkpoint]) -> None:
        self.make = make
        self.kept: list[Checkpoint] = []  # the latest used comes last

    def latest_for(self, job: Job) -> Checkpoint | None:
        """The one furthest into the job. Where the cells leave what a fork cannot have, it is an earlier one."""
        cells = _shareable(job)
        while cells:
            checkpoint = self._of(_opening(job, cells))
            if checkpoint.ending.is_ready:
                return checkpoint
            cells = min(checkpoint.ending.forkable, cells - 1)
        return None

    def _of(self, opening: Job) -> Checkpoint:
        checkpoint = next((each for each in reversed(self.kept) if each.opening == opening), None)
        if checkpoint:
            self.kept.remove(checkpoint)
        else:
            checkpoint = self.make(opening)
            self._make_room(opening.limits.memory_mb * MB - checkpoint.ending.memory)
            if not checkpoint.ending.is_ready:  # it is kept only to say so
                checkpoint.launcher.close()
        self.kept.append(checkpoint)
        return checkpoint

    def _make_room(self, memory: int) -> None:
        """Together they hold no more memory than one run may."""
        while self.kept and (len(self.kept) >= MAX_KEPT or sum(each.ending.memory for each in self.kept) > memory):
            self.kept.pop(0).launcher.close()

    def clear(self) -> None:
        while self.kept:
            self.kept.pop().launcher.close()


def _shareable(job: Job) -> int:
    """A fork can begin with a test or a call, but none can lie before it. Nor can a cell that must be stopped."""
    visited = {test.after for test in job.needs.tests} | {calls.cell for calls in job.needs.calls}
    visited |= {*(cell for cell, _ in job.exports), *(cell for cell, step in job.bindings if step == AFTER_THE_CELL)}
    most, previous = min(job.shared, job.reseeding.after if job.reseeding else job.shared), 0
    for count, cell in enumerate(list(job.cells)[:most]):
        if previous in visited or cell in job.stops:
            return count
        previous = cell
    return min(most, len(job.cells))


def _opening(job: Job, cells: int) -> Job:
    """All of a job that bears on its first cells, and nothing of the student's."""
    position = {cell: number for number, cell in enumerate(list(job.cells)[:cells], 1)}
    is_search = bool(job.needs.shapes)  # a name alone can be looked up in the fork
    return Job(
        cells={number: job.cells[cell] for cell, number in position.items()},
        files=job.files,
        uploads=job.uploads,
        needs=replace(job.needs, calls=(), tests=()) if is_search else Needs(),
        limits=job.limits,
        environment=job.environment,
        before_each_cell=job.before_each_cell,
        sample=job.sample,
        bindings={
            (position[cell], step): each for (cell, step), each in job.bindings.items() if cell in position and step
        },
        keeps_outputs=job.keeps_outputs,
        previews=job.previews and is_search,
        undrawn=frozenset(position[cell] for cell in position.keys() & job.undrawn if job.keeps_outputs),
        modules=[module for rung in rungs_for(job.modules or []) for module in rung],
    )
