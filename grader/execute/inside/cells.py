"""Executing a job's cells statement by statement, and reporting as it goes."""

import ast
import builtins
import functools
import os
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import Any

from grader.checks.needs import Calls, Needs, TestRun
from grader.checks.observations import TestResult
from grader.checks.source import bindings
from grader.execute.inside import failures
from grader.execute.inside.channel import Channel, Stopped, Stream
from grader.execute.inside.patches import randomness, self_checks
from grader.execute.inside.probe import Probe
from grader.execute.inside.rewriting import PROBE, AddSites, Site, WithoutAsserts, site_after
from grader.execute.inside.shell import Shell
from grader.execute.inside.testing import Tester
from grader.execute.job import Job

MAX_ERRORS = 20  # for one cell
FIRST_TEST = 1_000_000  # tests are numbered as cells, above any real one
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
    source = ""  # of its cell
    errors = 0  # in this cell
    began = float("inf")  # when the running cell did

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)  # type: ignore[no-untyped-call]
        # Each draw runs the same cells, so what is worked out from their code is kept.
        self.rewritten: dict[tuple[str, int, bool, bool], tuple[ast.AST, list[Site]]] = {}
        self.site_of: dict[tuple[str, int], Site] = {}

    def rehearse(self) -> None:
        """Fill the caches and finish the lazy imports that every fork would otherwise pay for."""
        before = dict(self.user_ns)
        with open(os.devnull, "wb") as nowhere:
            needs = Needs(names=frozenset("z"), shapes=frozenset([(2,)]))
            job = Job(cells=dict(enumerate(REHEARSAL * 5, 1)), needs=needs)
            self.execute(job, Channel(nowhere.fileno(), nowhere.fileno(), job))
        self.rewritten.clear()
        self.displayhook.flush()
        self.user_ns.clear()
        self.user_ns.update(before)
        self.user_ns_hidden.update(before)
        self.user_ns["In"][1:] = []
        self.execution_count = 1

    def execute(self, job: Job, channel: Channel) -> None:
        self.job, self.channel = job, channel
        self.probe = Probe(job.needs, channel, self.user_ns, previews=job.previews)
        setattr(builtins, PROBE, self.probe)
        self.compiles_functions = any("numba" in source for source in job.cells.values())  # which takes no probe
        self.catches_asserts = any("except AssertionError" in source for source in job.cells.values())
        signal.signal(signal.SIGINT, self._interrupt)
        last, ends = next(reversed(job.cells), 0), {calls.cell for calls in job.needs.calls}
        variables_after = {}
        tests = defaultdict(list)
        for number, test in enumerate(job.needs.tests, FIRST_TEST):
            tests[test.after].append((number, test))
        if job.seed:
            randomness.vary(job.seed)
        with redirect_stdout(Stream(channel, "stdout")), redirect_stderr(Stream(channel, "stderr")):
            self._run_tests(tests[0])
            for number, source in job.cells.items():
                self._as_cell(number, functools.partial(self._run_own_cell, source))
                self._as_cell(number, functools.partial(self._after_cell, is_last=number == last))
                self._run_tests(tests[number])
                if number in ends:
                    variables_after[number] = dict(self.user_ns)
            self._make_all_calls(variables_after)
        channel.flag("done")

    def _make_all_calls(self, variables_after: dict[int, dict[str, Any]]) -> None:
        """A definition that reached a limit has failed. More draws would use up the time of the other functions."""
        stopped = set()
        for number, calls in enumerate(self.job.needs.calls, max(self.job.cells, default=0) + 1):
            if (calls.name, calls.cell) not in stopped:
                self._as_cell(number, functools.partial(self._make_calls, calls, variables_after[calls.cell]))
                if self.errors:
                    stopped.add((calls.name, calls.cell))

    def _run_own_cell(self, source: str) -> None:
        self.source = source
        if self.job.before_each_cell and not source.startswith("%%"):
            exec(self.job.before_each_cell, self.user_ns)
        self.run_cell(source, store_history=True)  # type: ignore[no-untyped-call]

    def _run_tests(self, tests: list[tuple[int, TestRun]]) -> None:
        """Each has a cell's limits. Nothing that it prints or raises is reported as the notebook's."""
        for number, test in tests:
            self.channel.at(number, 0)
            self.tester, result = Tester(self), TestResult(test.key, "stopped")
            with suppress(Stopped), self.probe.switched_off():
                self.began = time.monotonic()
                result = result if number in self.job.stops else self.tester.run(test)
            self.began, self.tester = float("inf"), None
            self.channel.tested(result)

    def _after_cell(self, *, is_last: bool) -> None:
        self.channel.step += 1
        self.probe.after_cell(is_last=is_last)

    def _make_calls(self, calls: Calls, variables: dict[str, Any]) -> None:
        self.user_ns.clear()
        self.user_ns.update(variables)
        self.probe.make_calls(calls)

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
            raise Stopped(f"the cell ran for more than {self.job.limits.cell_seconds:g} s")

    def transform_ast(self, node: Any) -> Any:
        """IPython calls this for a cell, and for the code under a magic."""
        node = self_checks.left_out(super().transform_ast(node))  # type: ignore[no-untyped-call]
        if self.tester:
            return self.tester.watched(node)
        sites = self.probe.sites
        # What a single line means can depend on the variables, as with `ls`.
        is_own_code = not (self.statement or self.ast_transformers) and "\n" in self.source.strip()
        key = self.source, len(sites), self.job.hidden, bool(self.job.needs.shapes)
        if is_own_code and key in self.rewritten:
            node, added = self.rewritten[key]
            sites += added
        else:
            node = self._rewrite(node)
            if is_own_code:
                self.rewritten[key] = node, sites[key[1] :]
        self.probe.open += [True] * (len(sites) - len(self.probe.open))
        return node

    def _rewrite(self, node: Any) -> Any:
        if self.job.needs.shapes:
            adder = AddSites(self.probe.sites, is_cell=not self.statement, in_functions=not self.compiles_functions)
            node = adder.visit(node)
        may_assert = self.statement or "assert" in self.source  # under a magic, the code may come from anywhere
        forgives = self.job.hidden and may_assert and not self.catches_asserts
        if forgives:
            node = WithoutAsserts().visit(node)
        return ast.fix_missing_locations(node) if self.job.needs.shapes or forgives else node

    async def run_ast_nodes(  # type: ignore[override]
        self, nodelist: list[ast.stmt], cell_name: str, interactivity: str, compiler: Any, result: Any
    ) -> bool:
        channel = self.channel
        if self.statement or self.tester:  # a magic such as %%capture runs a cell of its own
            return await super().run_ast_nodes(nodelist, cell_name, interactivity, compiler, result)  # type: ignore[no-any-return]
        for statement in nodelist:
            self.statement = statement
            channel.at(channel.cell, channel.step + 1)
            step, reason = self.job.stops.get(channel.cell, (0, ""))
            if step == channel.step:
                self._report(Stopped(reason))
                return True
            if (channel.cell, channel.step) in self.job.skipped:
                continue
            mode = interactivity if statement is nodelist[-1] or interactivity == "all" else "none"
            self.names = ()
            failed = await super().run_ast_nodes([statement], cell_name, mode, compiler, result)
            if os.getpid() != channel.pid:  # the notebook forked
                os._exit(0)
            self._after_statement(statement, failed=failed)
            if failed and not self._goes_on(result.error_in_exec):
                return True
        return False

    def _after_statement(self, statement: ast.stmt, *, failed: bool) -> None:
        if self.job.needs.shapes or not self.job.needs.names.isdisjoint(self.names):
            key = self.source, self.channel.step
            site = self.site_of[key] = self.site_of.get(key) or site_after(statement)
            # One that raised may not have bound its names, and what they held before is not its doing.
            self.probe.after_statement(self.probe.sites[0] if failed else site, self.names)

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
        return failures.is_out_of_reach(error) or bindings.only_calls(self.statement, bindings.SHOWING)

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        if (error := (exc_tuple or sys.exc_info())[1]) and not self.tester:
            self._report(error)

    def _report(self, error: BaseException) -> None:
        self.errors += 1
        if self.errors <= MAX_ERRORS:
            cell, step = self.channel.cell, self.channel.step
            self.channel.failure(failures.describe(error, cell, step, self.user_ns, went_on=self._goes_on(error)))
