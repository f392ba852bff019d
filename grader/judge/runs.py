"""One notebook's runs: what each is given, and whether the hidden data really took the published data's place."""

import functools
import operator
from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grader.checks.confirm import DRAWS_AGAINST_LUCK
from grader.checks.decoys import Disguise
from grader.checks.kinds.criterion import CriterionCheck
from grader.checks.kinds.test import TestCheck
from grader.checks.kinds.value import ValueCheck
from grader.checks.needs import Needs
from grader.checks.observations import Run
from grader.checks.source.code import Statement
from grader.checks.work import HiddenRun, Notebook, References, Shuffled
from grader.course.assignment import Assignment
from grader.course.data.draws import Draws
from grader.course.data.typed import Replacement, columns_of, replace_typed
from grader.execute.job import Job
from grader.execute.preloads import modules_for
from grader.execute.runner import Runner
from grader.judge.idle import idle_imports, mere_drawing, mere_printing
from grader.judge.own_files import files_for_run
from grader.judge.row_orders import add_reordered, orders_held, vectors_in
from grader.limits import Limits

QUICK = 1  # second. For a slower notebook, a new process for each draw adds little
MAX_TRANSCRIPT = 100_000  # characters of a cell's saved output
ASKING = ("input", "getpass", "upload")


@dataclass(frozen=True)
class LeftOut:
    """What a run on the published data does without."""

    cells: Set[int] = frozenset()
    statements: Set[Statement] = frozenset()
    figures: frozenset[int] = frozenset()  # the cells whose figures are made but not drawn


NOTHING_LEFT_OUT = LeftOut()


class Runs:
    """Each run on hidden data is made when a check first asks for it."""

    def __init__(
        self,
        runner: Runner,
        assignment: Assignment,
        draws: Draws,
        notebook: Notebook,
        files: dict[str, bytes],
        limits: Limits,
    ) -> None:
        self.runner, self.assignment, self.draws, self.notebook = runner, assignment, draws, notebook
        published, cells = assignment.published, notebook.code.cells
        self.own_files = files
        valued = [check for check in assignment.checks.values() if isinstance(check, ValueCheck | CriterionCheck)]
        used = {name for check in valued for name in check.inputs}
        inputs = {name: entry for name, entry in assignment.solver.inputs.items() if name in used}
        self.files = {name: entry.file for name, entry in inputs.items() if entry.file}
        self.typed = {name: published.inputs[name] for name, entry in inputs.items() if not entry.file}
        self.columns = [column for value in self.typed.values() for column in columns_of(value)]
        self.column_shapes = Needs(shapes=frozenset((len(column),) for column in self.columns))
        asks = any(word in source for source in cells.values() for word in ASKING)
        self.tests = [check for check in assignment.checks.values() if isinstance(check, TestCheck)]
        test_code = [case.source for test in self.tests for case in test.cases]
        self.other_code = [*notebook.code.modules.values(), *_libraries_of(published.references), *test_code]
        self.job = Job(
            cells=cells,
            files=self._files(published.files),
            uploads=assignment.data_files,
            needs=self._needs(lambda _: published.references, range(1)),
            transcripts={cell: saved.stdout[:MAX_TRANSCRIPT] for cell, saved in notebook.saved.items() if asks},
            ending_errors={cell: saved.errors for cell, saved in notebook.saved.items()},
            before_each_cell=notebook.before_each_cell,
            limits=limits,
            modules=modules_for([*cells.values(), *self.other_code]),
        )
        self.published, self.orders = Run(), list[list[int]]()
        self.idle: set[int] | None = None  # the cells that hidden runs leave out; None switches their shortcuts off
        self.mere_drawing = functools.cache(functools.partial(mere_drawing, notebook, list(assignment.automatic)))
        self.runs: dict[int, HiddenRun] = {}  # those that a check has asked for
        self._shared: dict[int, HiddenRun] = {}  # made in one process, some before they were asked for
        self._alone: set[int] = set()  # the draws that may not share a process
        self.closer_look = functools.cache(self._closer_look)
        self.reseeded = functools.cache(self._reseeded)
        self.shuffled = functools.cache(self._shuffled)
        self._hidden_tests: Run | None = None
        self.is_thinned = draws.is_thinned

    def run_published(self, left_out: LeftOut = NOTHING_LEFT_OUT, *, may_pause: bool = False) -> None:
        job = replace(self._without(left_out.cells, left_out.statements), undrawn=left_out.figures)
        self.published = self._run_with_tests(job, may_pause=may_pause and self._draws_together() > 0)
        self.orders = self._row_orders(job.cells)
        add_reordered(self.published, self.orders)

    def _without(self, idle: Collection[int], statements: Set[Statement]) -> Job:
        if not idle and not statements:
            return self.job
        code = self.notebook.code
        kept = [each for each in code.statements if each.cell not in idle and each not in statements]
        skipped = set(code.statements).difference(kept)
        if not self.tests and not self.job.needs.calls:  # these may use any import
            skipped |= idle_imports(self.notebook, kept)
        # A search numbers its places through all the cells, and every run must number them alike.
        cells = {number: source for number, source in code.cells.items() if self.job.needs.shapes or number not in idle}
        texts = [each.parsed.text for each in kept if each not in skipped]
        modules = modules_for([*texts, *self.other_code])
        return replace(self.job, cells=cells, skipped=_steps(skipped), modules=modules)

    def run_alone(self, draws: Set[int]) -> bool:
        """From now on, these draws get a process of their own and all the cells. False if they had that already."""
        shared = draws & self._shared.keys()
        for draw in shared:
            del self._shared[draw], self.runs[draw]
        self._alone |= draws
        return bool(shared)

    def _run_with_tests(self, job: Job, *, may_pause: bool = False) -> Run:
        disguise = Disguise(job.needs.tests)
        run = self.runner.run(replace(job, needs=replace(job.needs, tests=tuple(disguise.tests))), may_pause=may_pause)
        disguise.lift(run)
        return run

    @property
    def has_hidden_tests(self) -> bool:
        return bool(self.assignment.private) or any(test.has_hidden_part for test in self.tests)

    def test_results(self) -> Run:
        if not self.has_hidden_tests:
            return self.published
        stops = {cell: stop for cell, stop in self.published.stops.items() if cell in self.job.cells}
        if self._hidden_tests is None or not stops.items() <= self._hidden_tests.stops.items():
            tests = tuple(run for test in self.tests for run in test.runs(self.notebook, in_full=True))
            files = self.job.files | self.assignment.private
            job = replace(self.job, files=files, needs=Needs(tests=tests), keeps_outputs=False, stops=stops)
            self._hidden_tests = self._run_with_tests(job)
        return self._hidden_tests

    def hangs_on_a_tie(self, name: str, draw: int) -> bool:
        check = self.assignment.checks[name]
        return isinstance(check, ValueCheck) and self.draws.hangs_on_a_tie(check, draw)

    def _reseeded(self, seed: int) -> HiddenRun:
        return self._hidden_run(
            self.job.cells, self.assignment.published.files, _values_only(self.job.needs), seed=seed
        )

    def _shuffled(self, rows: int) -> Shuffled:
        order = self.draws.shuffle(rows)
        files = {name: table.only(order) for name, table in self.assignment.tables.items() if len(table.rows) == rows}
        hidden = self._hidden_run(self.job.cells, self.assignment.published.files | files, _values_only(self.job.needs))
        return Shuffled(hidden, order, list(files))

    def _files(self, data: dict[str, bytes]) -> dict[str, bytes]:
        return files_for_run(self.assignment, data, self.own_files)

    def _needs(self, references: Any, draws: range) -> Needs:
        each = (check.needs(self.notebook, references, draws) for check in self.assignment.checks.values())
        needs = functools.reduce(operator.or_, each, Needs())
        return needs | self.column_shapes if needs.shapes else needs

    def references(self, draw: int) -> References:
        return self.draws[draw].references

    def run(self, draw: int) -> HiddenRun:
        if draw in self.runs:
            return self.runs[draw]
        is_quick = self.published.seconds < QUICK and not self.published.stops
        may_share = self.idle is not None and is_quick and self._draws_together() > 0
        if may_share and draw not in self._shared and draw not in self._alone:
            # The first draw refutes most wrong answers, so the others are made only after it.
            ahead = set(range(self._draws_together() if draw else 0)) - self._shared.keys() - self._alone
            self._run_in_one_process(sorted({draw, *ahead}))
        self.runs[draw] = self._shared.get(draw) or self._hidden_run(
            self._replacement(draw).cells, self.draws[draw].files, self._needs_of(draw)
        )
        return self.runs[draw]

    def _draws_together(self) -> int:
        """How many are made at once. A function's calls get a new process, as a test does."""
        draws = [check.draws for check in self.assignment.checks.values() if isinstance(check, ValueCheck)]
        return 0 if self.job.needs.calls else max(draws, default=0)

    @functools.cached_property
    def _lean_job(self) -> Job:
        unneeded = self.mere_drawing(self.job.needs.lines)
        if not self.job.needs.shapes:  # or an answer may be among what is printed
            unneeded = unneeded | mere_printing(self.notebook, self.published.failures)
        return self._without(self.idle or set(), unneeded)

    def _run_in_one_process(self, draws: list[int]) -> None:
        """Without the idle cells. Those that do not go as the published run did are left to run alone."""
        lean, jobs = self._lean_job, []
        for draw in draws:
            cells = replace_typed(lean.cells, self._changed_typed(draw), self.draws[draw].inputs).cells
            job = self._hidden_job(cells, self.draws[draw].files, self._needs_of(draw))
            jobs.append(replace(job, skipped=job.skipped | lean.skipped, modules=lean.modules))
        known = {(failure.cell, failure.step) for failure in self.published.failures}
        for draw, job, run in zip(draws, jobs, self.runner.run_together(jobs, after=self.published), strict=False):
            if all((failure.cell, failure.step) in known for failure in run.failures):
                add_reordered(run, self.orders)
                self._shared[draw] = HiddenRun(self.notebook, run, job.cells)
        self._alone |= set(draws) - self._shared.keys()

    def _needs_of(self, draw: int) -> Needs:
        """The first makes the calls of every draw, since a function needs no new run for new arguments."""
        needs = self._needs(self.references, range(draw, draw + 1 if draw else DRAWS_AGAINST_LUCK))
        return _values_only(needs) if draw else replace(needs, tests=(), lines=self.job.needs.lines)

    def _closer_look(self, draw: int) -> HiddenRun:
        needs = _values_only(self._needs(self.references, range(draw, draw + 1))) | self.column_shapes
        hidden = self._hidden_run(self._replacement(draw).cells, self.draws[draw].files, needs, keeps_outputs=True)
        hidden.unreplaced = self._unreplaced(hidden.run, draw)
        return hidden

    def _replacement(self, draw: int) -> Replacement:
        return replace_typed(self.notebook.code.cells, self._changed_typed(draw), self.draws[draw].inputs)

    def _changed_typed(self, draw: int) -> dict[str, Any]:
        hidden = self.draws[draw].inputs
        return {name: value for name, value in self.typed.items() if not np.array_equal(value, hidden[name])}

    def _hidden_run(self, cells: dict[int, str], files: dict[str, bytes], needs: Needs, **options: Any) -> HiddenRun:
        run = self.runner.run(replace(self._hidden_job(cells, files, needs), **options))
        add_reordered(run, self.orders)
        return HiddenRun(self.notebook, run, cells)

    def _hidden_job(self, cells: dict[int, str], files: dict[str, bytes], needs: Needs) -> Job:
        endings = [failure for failure in self.published.failures if not failure.went_on and failure.cell in cells]
        interrupted = {each.cell: (each.step, each.message) for each in endings if each.kind == "Stopped"}
        return replace(
            self.job,
            cells=cells if needs.calls else {cell: cells[cell] for cell in self._cells_that_matter() if cell in cells},
            files=self._files(files),
            needs=needs,
            hidden=True,
            previews=False,
            skipped=_steps(self.mere_drawing(needs.lines)),
            keeps_outputs=False,
            ending_errors=dict.fromkeys(cells, frozenset()) | {each.cell: frozenset([each.kind]) for each in endings},
            stops=interrupted | {cell: stop for cell, stop in self.published.stops.items() if cell in cells},
        )

    def _cells_that_matter(self) -> list[int]:
        """Up to the last that is the student's, or sets an answer."""
        notebook = self.notebook
        setting = [statement for name in self.job.needs.names for statement in notebook.last_setting(name)]
        last = max((notebook.code.position[statement.cell] for statement in notebook.own + setting), default=0)
        return list(notebook.code.cells)[: last + 1]

    def _row_orders(self, cells: dict[int, str]) -> list[list[int]]:
        """Other orders in which the notebook types the rows, or holds a column of distinct values."""
        typed = replace_typed(cells, self.typed, self.typed).orders
        held = [order for order in orders_held(self.published, self.columns) if order not in typed]
        return typed + held[:1]

    def _unreplaced(self, run: Run, draw: int) -> set[str]:
        hidden, published, typed = self.draws[draw], self.assignment.published, self._changed_typed(draw)
        changed = {name: file for name, file in self.files.items() if hidden.files[file] != published.files[file]}
        unread = {name for name, file in changed.items() if file not in run.read or file in run.written}
        held = vectors_in(run)
        survivors = {
            name
            for name, value in typed.items()
            for old, new in zip(columns_of(value), columns_of(hidden.inputs[name]), strict=True)
            if old != new and old in held
        }
        return unread | survivors | (typed.keys() - self._replacement(draw).found)


def _steps(statements: Iterable[Statement]) -> frozenset[tuple[int, int]]:
    return frozenset((each.cell, each.step) for each in statements)


def _values_only(needs: Needs) -> Needs:
    """One draw settles calls and lines, and tests are for the published data."""
    return replace(needs, calls=(), tests=(), lines=False)


def _libraries_of(references: References) -> set[str]:
    """Those that the arguments of calls come from."""
    calls = (call for calls in references.calls.values() for call in calls)
    return {type(argument).__module__ for call in calls for argument in call.arguments}
