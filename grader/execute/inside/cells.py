"""Executing a job's cells statement by statement, and reporting as it goes."""

import ast
import builtins
import functools
import os
import pickle
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from grader.checks.needs import Calls, Needs, TestRun
from grader.checks.observations import TestResult
from grader.checks.reason import because
from grader.checks.source import bindings
from grader.checks.source.selfcheck import PASSED_OVER
from grader.execute.inside import failures
from grader.execute.inside.channel import Channel, Stopped, Stream
from grader.execute.inside.patches import randomness, self_checks
from grader.execute.inside.private_files import PrivateFiles
from grader.execute.inside.probe import Probe
from grader.execute.inside.searching.probe import SearchingProbe
from grader.execute.inside.searching.rewriting import PROBE
from grader.execute.inside.shell import Shell
from grader.execute.inside.sites import BETWEEN_STATEMENTS, site_after
from grader.execute.inside.testing import Tester
from grader.execute.job import AFTER_THE_CELL, Job
from grader.execute.protocol import RunFiles
from grader.files import write_tree

MAX_ERRORS = 20  # for one cell
FIRST_TEST, FIRST_CALL = 1_000_000, 2_000_000  # they are numbered as cells, above any real one
REHEARSAL = [
    "import numpy as np\nx = np.loadtxt(np.lib.npyio.DataSource().open(__import__('os').devnull), ndmin=2)",
    "x = np.array([[1, 2], [3, 5]])\nx = (x - x.mean(axis=0)) / x.std(axis=0) + np.eye(2)\ny = np.linalg.norm(x)",
    "z = np.where(np.linalg.solve(x, x.T @ x[0]) >= 0, 'a', 'b')\nprint(z == 'a', [y], x[0])\nx",
    "1 / 0",
]


class CellRunner(Shell):
    probe: Probe
    tester: Tester | None = None  # while a test runs
    statement: ast.stmt | None = None  # the one that is running
    names: tuple[str, ...] = ()  # in its code
    errors = 0  # in this cell
    began = float("inf")  # when the running cell did

    def rehearse(self) -> None:
        """Fill the caches and finish the lazy imports that every fork would otherwise pay for."""
        before, streams = dict(self.user_ns), (sys.stdout, sys.stderr)
        with open(os.devnull, "wb") as nowhere:
            needs = Needs(names=frozenset("z"), shapes=frozenset([(2,)]))
            job = Job(cells=dict(enumerate(REHEARSAL * 5, 1)), needs=needs)
            self.begin(job, Channel(nowhere.fileno(), nowhere.fileno(), job), Path(os.devnull))
            self.execute()
        sys.stdout, sys.stderr = streams
        self.displayhook.flush()
        self.user_ns.clear()
        self.user_ns.update(before)
        self.user_ns_hidden.update(before)
        self.user_ns["In"][1:] = []
        self.execution_count = 1

    def begin(self, job: Job, channel: Channel, folder: Path) -> None:
        self.job, self.channel, self.folder = job, channel, folder
        probe = SearchingProbe if job.needs.shapes else Probe
        self.probe = probe(job.needs, channel, self.user_ns, previews=job.previews)
        setattr(builtins, PROBE, self.probe)
        os.environ.update(job.environment)
        signal.signal(signal.SIGINT, self._interrupt)
        sys.stdout, sys.stderr = Stream(channel, "stdout"), Stream(channel, "stderr")

    def execute_opening(self, can_fork: Callable[[], bool]) -> bool:
        """In a checkpoint. Says after each cell whether it could be forked there, and returns that for the last."""
        is_fit = False
        for number, source in self.job.cells.items():
            self._as_cell(number, functools.partial(self._run_own_cell, source))
            self._as_cell(number, functools.partial(self._after_cell, is_last=False))
            if self.errors or self.has_asked:  # how it goes on then depends on the student's saved run
                return False
            if is_fit := can_fork():
                self.channel.forkable()
        return is_fit

    def resume(self, job: Job, files: RunFiles) -> None:
        """In a checkpoint's fork, where the job's shared cells have run."""
        step, self.job = self.channel.step, job
        self.channel.move_to(files.report, files.progress)
        self.channel.at(list(job.cells)[job.shared - 1], step - 1)
        self.probe.needs, self.probe.previews = job.needs, job.previews

    def execute(self) -> None:
        job = self.job
        write_tree(self.folder, job.late_files)
        failures.own_modules = {str(self.folder / name): name for name in job.own_modules}
        last, ends = next(reversed(job.cells), 0), {calls.cell for calls in job.needs.calls}
        variables_after = {}
        tests, private = defaultdict(list), PrivateFiles(self.folder, job.private)
        for number, test in enumerate(job.needs.tests, FIRST_TEST):
            tests[test.after].append((number, test))
        self._run_tests(tests[0], private)
        for position, (number, source) in enumerate(job.cells.items(), 1):
            if job.reseeding and position == job.reseeding.after + 1:
                randomness.vary(job.reseeding.seed, self.user_ns, unrounded=job.reseeding.unrounded)
            if position > job.shared:
                self._as_cell(number, functools.partial(self._run_own_cell, source))
            if position >= job.shared:
                self._as_cell(number, functools.partial(self._after_cell, is_last=number == last))
                self._run_tests(tests[number], private)
            if number in ends:
                variables_after[number] = dict(self.user_ns)
        self._make_all_calls(variables_after)
        self.channel.flag("done")

    def _make_all_calls(self, variables_after: dict[int, dict[str, Any]]) -> None:
        """A definition that reached a limit has failed. More draws would use up the time of the other functions."""
        stopped = set()
        for number, (calls, pickled) in enumerate(
            zip(self.job.needs.calls, self.job.arguments, strict=True), FIRST_CALL
        ):
            if (calls.name, calls.cell) not in stopped:
                self._as_cell(number, functools.partial(self._make_calls, calls, pickled, variables_after[calls.cell]))
                if self.errors:
                    stopped.add((calls.name, calls.cell))

    def _run_own_cell(self, source: str) -> None:
        if source == PASSED_OVER:  # running it would take as long as most cells do
            self.history_manager.store_inputs(self.execution_count, source)  # type: ignore[union-attr]
            self.execution_count += 1
            return
        if self.job.before_each_cell and not source.startswith("%%"):
            exec(self.job.before_each_cell, self.user_ns)
        self.run_cell(source, store_history=True)  # type: ignore[no-untyped-call]

    def _run_tests(self, tests: list[tuple[int, TestRun]], private: PrivateFiles) -> None:
        """Each has a cell's limits. Nothing that it prints or raises is reported as the notebook's."""
        for number, test in tests:
            self.channel.at(number, 0)
            self.tester, result = Tester(self), TestResult(test.key, "stopped")
            with suppress(Stopped), self.probe.switched_off(), private.lent():
                self.began = time.monotonic()
                result = result if number in self.job.stops else self.tester.run(test)
            self.began, self.tester = float("inf"), None
            self.channel.tested(result)

    def _after_cell(self, *, is_last: bool) -> None:
        self.channel.step += 1
        self._bind(AFTER_THE_CELL)
        self.probe.after_cell(is_last=is_last)
        for name in (name for cell, name in self.job.exports if cell == self.channel.cell):
            import cloudpickle  # which, unlike pickle, takes a notebook's functions and classes along

            with suppress(Exception):  # it is unset, or such as a generator
                self.channel.exported(name, cloudpickle.dumps(self.user_ns[name]))

    def _bind(self, step: int) -> None:
        for name, pickled in self.job.bindings.get((self.channel.cell, step), {}).items():
            self.user_ns[name] = pickle.loads(pickled)

    def _make_calls(self, calls: Calls, pickled: bytes, variables: dict[str, Any]) -> None:
        self.user_ns.clear()
        self.user_ns.update(variables)
        with self.probe.switched_off():
            self.probe.make_calls(replace(calls, arguments=pickle.loads(pickled)))

    def _as_cell(self, number: int, work: Callable[[], object]) -> None:
        if number != self.channel.cell:
            self.errors = 0
            self.channel.at(number, 0)
        stop, self.statement = self.job.stops.get(number), None
        try:
            self.began = time.monotonic()
            if stop and not stop[0]:
                raise Stopped(stop[1])
            work()
            self.began = float("inf")
        except BaseException as error:
            self.began = float("inf")
            if not self.errors:
                self._report(error)
        self.channel.flush()

    def _interrupt(self, *_: object) -> None:
        if time.monotonic() - self.began > 0.05:  # or it was meant for the cell before
            raise Stopped(because("cell_time", seconds=f"{self.job.limits.cell_seconds:g}"))

    def transform_ast(self, node: Any) -> Any:
        """IPython calls this for a cell, and for the code under a magic."""
        node = self_checks.left_out(super().transform_ast(node))  # type: ignore[no-untyped-call]
        return self.tester.watched(node) if self.tester else self.probe.rewritten(node, is_cell=not self.statement)

    async def run_ast_nodes(  # type: ignore[override]
        self, nodelist: list[ast.stmt], cell_name: str, interactivity: str, compiler: Any, result: Any
    ) -> bool:
        channel = self.channel
        if self.statement or self.tester:  # a magic such as %%capture runs a cell of its own
            return await super().run_ast_nodes(nodelist, cell_name, interactivity, compiler, result)  # type: ignore[no-any-return]
        for statement in nodelist:
            self.statement = statement
            channel.at(channel.cell, channel.step + 1)
            if (stop := self.job.stops.get(channel.cell)) and stop[0] == channel.step:
                self._report(Stopped(stop[1]))
                return True
            mode = interactivity if statement is nodelist[-1] or interactivity == "all" else "none"
            self.names = ()
            failed = await super().run_ast_nodes([statement], cell_name, mode, compiler, result)
            if os.getpid() != channel.pid:  # the notebook forked
                os._exit(0)
            self._bind(channel.step)
            self._after_statement(statement, failed=failed)
            if failed and not self._goes_on(result.error_in_exec):
                return True
        return False

    def _after_statement(self, statement: ast.stmt, *, failed: bool) -> None:
        if self.probe.watches(self.names):
            # One that raised may not have bound its names, and what they held before is not its doing.
            self.probe.after_statement(BETWEEN_STATEMENTS if failed else site_after(statement), self.names)

    async def run_code(self, code_obj: Any, result: Any = None, *, async_: bool = False) -> Any:
        self.names += code_obj.co_names
        return await super().run_code(code_obj, result, async_=async_)  # type: ignore[no-untyped-call]

    def _goes_on(self, error: BaseException | None) -> bool:
        """Past an error that the student did not see, or may not have."""
        if error is None or self.statement is None or isinstance(error, KeyboardInterrupt | SystemExit | MemoryError):
            return False
        ending = self.job.ending_errors.get(self.channel.cell)
        if ending is not None:
            return ending.isdisjoint({type(error).__name__, ""}) and not isinstance(error, NotImplementedError)
        return bool(failures.lack(error, self.user_ns)) or bindings.only_calls(self.statement, bindings.SHOWING)

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        if (error := (exc_tuple or sys.exc_info())[1]) and not self.tester:
            self._report(error)

    def _report(self, error: BaseException) -> None:
        self.errors += 1
        if self.errors <= MAX_ERRORS:
            cell, step = self.channel.cell, self.channel.step
            self.channel.failure(failures.describe(error, cell, step, self.user_ns, went_on=self._goes_on(error)))
