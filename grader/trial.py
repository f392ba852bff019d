"""One notebook's two runs: what each is given, and whether the hidden data really took the published data's place."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from grader.checks.forms import shape_of
from grader.course.assignment import Assignment, Dataset
from grader.course.typed import Replacement, columns_of, replace_typed
from grader.execute.job import Job
from grader.execute.messages import Run
from grader.execute.runner import Runner
from grader.intake.notebook import Cell, code_of
from grader.judge.evidence import Rerun, add_reordered, name_of
from grader.limits import Limits

MAX_TRANSCRIPT = 100_000  # characters of a cell's saved output


class Trial:
    def __init__(
        self, runner: Runner, assignment: Assignment, hidden: Dataset, cells: list[Cell], limits: Limits
    ) -> None:
        self.runner, self.assignment, self.hidden, self.code = runner, assignment, hidden, code_of(cells)
        published = assignment.published
        asked = [answer for answer in assignment.answers.values() if not answer.called]
        changed = {
            name
            for name in set[str]().union(*map(assignment.inputs_of, asked))
            if not np.array_equal(published.inputs[name], hidden.inputs[name])
        }
        self.files = {name: assignment.inputs[name].file for name in changed if assignment.inputs[name].file}
        self.typed = {name: published.inputs[name] for name in assignment.inputs if name in changed - self.files.keys()}
        self.columns = {name: columns_of(value) for name, value in self.typed.items()}
        wanted = {shape_of(published.expected[answer.name]) for answer in asked}
        asks = any(word in source for source in self.code.values() for word in ("input", "getpass", "upload"))
        self.job = Job(
            cells=self.code,
            files=published.files,
            uploads=assignment.data_files,
            wanted=frozenset(wanted | {(len(columns[0]),) for columns in self.columns.values() if columns}),
            names=frozenset(assignment.answers),
            calls=self._calls(published),
            transcripts={cell.number: cell.printed[:MAX_TRANSCRIPT] for cell in cells if asks},
            limits=limits,
        )
        self._rerun: Rerun | None = None
        self._reached = 0
        self.erred = {cell.number for cell in cells if cell.has_error}  # for the student too

    def _calls(self, data: Dataset) -> dict[str, tuple[bool, list[tuple[object, ...]]]]:
        called = [answer for answer in self.assignment.answers.values() if answer.called]
        return {answer.name: (answer.each, self.assignment.calls(answer, data)) for answer in called}

    @cached_property
    def replacement(self) -> Replacement:
        return replace_typed(self.code, self.typed, self.hidden.inputs)

    @cached_property
    def run(self) -> Run:
        run = self.runner.run(self.job)
        for failure in run.failures:
            failure.foreign &= failure.cell not in self.erred
        self.orders = self.replacement.orders + self._orders_in(run)
        add_reordered(run, self.orders)
        return run

    def _orders_in(self, run: Run) -> list[list[int]]:
        """Other orders in which the notebook holds a typed column of distinct values."""
        columns = [column for each in self.columns.values() for column in each if len(set(column)) == len(column)]
        shuffled = {
            tuple(map(column.index, held))
            for held in _vectors(run)
            for column in columns
            if held != column and len(held) == len(column) and set(held) == set(column)
        }
        return [list(order) for order in sorted(shuffled) if list(order) not in self.replacement.orders][:1]

    def rerun(self, cell: int) -> Rerun:
        """The hidden run, at least as far as `cell`."""
        if self._rerun is None or cell > self._reached:
            self._reached = max(cell, self._last_cell(only_right=self._rerun is None))
            failed = {failure.cell for failure in self.run.failures if not failure.missing}
            job = replace(
                self.job,
                cells={number: code for number, code in self.replacement.cells.items() if number <= self._reached},
                files=self.hidden.files,
                calls=self._calls(self.hidden) if self._reached > max(self.code, default=0) else {},
                hidden=True,
                sound_cells=frozenset(self.code.keys() - failed),
                stops=self.run.stops,
            )
            run = self.runner.run(job)
            add_reordered(run, self.orders)
            self._rerun = Rerun(run, self.hidden, self._unreplaced(run))
        return self._rerun

    def _last_cell(self, *, only_right: bool) -> int:
        """A guess at how far the judge will ask: to where an answer has its name, or looks right."""
        if not only_right:
            return max((value.cell for value in self.run.values), default=0)
        cells = [value.cell for value in self.run.values if name_of(value).removesuffix("()") in self.job.names]
        for name, answer in self.assignment.answers.items():
            matcher, expected = self.assignment.matcher(answer), self.assignment.published.expected[name]
            right = (value.cell for value in self.run.values if matcher.matches(value.data, expected))
            cells.append(max(right, default=0))
        return max(cells, default=0)

    def _unreplaced(self, run: Run) -> set[str]:
        unread = {name for name, file in self.files.items() if file not in run.read or file in run.written}
        held = _vectors(run)
        survivors = {
            name
            for name, columns in self.columns.items()
            for old, new in zip(columns, columns_of(self.hidden.inputs[name]), strict=True)
            if old != new and old in held
        }
        return unread | survivors | (self.typed.keys() - self.replacement.found)


def _vectors(run: Run) -> list[list[Any]]:
    return [value.data.tolist() for value in run.values if not isinstance(value.data, dict) and value.data.ndim == 1]
