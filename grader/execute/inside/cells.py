"""Executing a job's cells statement by statement, and reporting as it goes."""

import ast
import builtins
import functools
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

from grader.execute.inside import failures
from grader.execute.inside.channel import Channel, Stopped, Stream
from grader.execute.inside.probe import Probe
from grader.execute.inside.shell import Shell
from grader.execute.job import Job
from grader.execute.messages import Flag

MAX_ERRORS = 20  # for one cell
REHEARSAL = [
    "import numpy as np\nx = np.loadtxt(np.lib.npyio.DataSource().open(__import__('os').devnull), ndmin=2)",
    "x = np.array([[1, 2], [3, 5]])\nx = (x - x.mean(axis=0)) / x.std(axis=0) + np.eye(2)\ny = np.linalg.norm(x)",
    "z = np.where(np.linalg.solve(x, x.T @ x[0]) >= 0, 'a', 'b')\nprint(z == 'a', [y], x[0])\nx",
    "1 / 0",
]


class WithoutAsserts(ast.NodeTransformer):
    """A student's check of a published figure must not stop the run on hidden data."""

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        return ast.copy_location(ast.Expr(ast.Tuple([node.test], ast.Load())), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_test = getattr(node.func, "attr", getattr(node.func, "id", "")).startswith("assert_")
        return ast.copy_location(ast.Constant(None), node) if is_test else self.generic_visit(node)


class CellRunner(Shell):
    probe: Probe
    statement: ast.stmt | None = None
    errors = 0  # in this cell
    unimported: set[str]
    names: tuple[str, ...] = ()  # in the running statement
    began = float("inf")  # when the running cell did

    def rehearse(self) -> None:
        """Fill the caches and finish the lazy imports that every fork would otherwise pay for."""
        before = dict(self.user_ns)
        with open(os.devnull, "wb") as nowhere:
            job = Job(cells=dict(enumerate(REHEARSAL * 5, 1)), wanted=frozenset([(2,)]))
            self.execute(job, Channel(nowhere.fileno(), nowhere.fileno(), job))
        self.displayhook.flush()
        self.user_ns.clear()
        self.user_ns.update(before)
        self.user_ns_hidden.update(before)
        self.user_ns["In"][1:] = []
        self.execution_count = 1

    def execute(self, job: Job, channel: Channel) -> None:
        self.job, self.channel, self.unimported = job, channel, set()
        self.probe = Probe(job, channel, self.user_ns, self.user_ns_hidden)
        self.ast_transformers = [WithoutAsserts()] if job.hidden else []
        signal.signal(signal.SIGINT, self._interrupt)
        with redirect_stdout(Stream(channel, "stdout")), redirect_stderr(Stream(channel, "stderr")), self._prints():
            for number, source in job.cells.items():
                self._as_cell(number, functools.partial(self.run_cell, source, store_history=True))
                self._as_cell(number, self.probe.after_cell)
            for number, name in enumerate(job.calls, max(job.cells, default=0) + 1):
                self._as_cell(number, functools.partial(self.probe.call, name, *job.calls[name]))
        channel.send(Flag("done"))

    @contextmanager
    def _prints(self) -> Iterator[None]:
        real = builtins.print

        @functools.wraps(real)
        def watched(*things: Any, **options: Any) -> None:
            if sys._getframe(1).f_globals is self.user_ns:
                self.probe.showings.add(things)
            real(*things, **options)

        builtins.print = watched
        yield
        builtins.print = real

    def _as_cell(self, number: int, work: Callable[[], object]) -> None:
        if number != self.channel.cell:
            self.statement, self.errors = None, 0
            self.channel.at(number, 0)
        stop = self.job.stops.get(number)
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

    async def run_ast_nodes(  # type: ignore[override]
        self, nodelist: list[ast.stmt], cell_name: str, interactivity: str, compiler: Any, result: Any
    ) -> bool:
        channel = self.channel
        for statement in nodelist:
            self.statement = statement
            channel.at(channel.cell, channel.step + 1)
            step, reason = self.job.stops.get(channel.cell, (0, ""))
            if step == channel.step:
                self._report(Stopped(reason))
                return True
            if self.job.hidden and self._only_draws(statement):
                continue
            mode = interactivity if statement is nodelist[-1] or interactivity == "all" else "none"
            self.probe.before_statement(statement)
            failed = await super().run_ast_nodes([statement], cell_name, mode, compiler, result)
            if os.getpid() != channel.pid:  # the notebook forked
                os._exit(0)
            self.probe.after_statement(statement, self.names)
            if failed and not self._goes_on(statement, result.error_in_exec):
                return True
        return False

    async def run_code(self, code_obj: Any, result: Any = None, *, async_: bool = False) -> Any:
        self.names = code_obj.co_names
        return await super().run_code(code_obj, result, async_=async_)  # type: ignore[no-untyped-call]

    def _only_draws(self, statement: ast.stmt) -> bool:
        """A bare call of pyplot, whose arguments call and bind nothing."""
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name))) as call):
                effects = [node for node in ast.walk(call) if isinstance(node, ast.Call | ast.NamedExpr | ast.Starred)]
                return effects == [call] and self.user_ns.get(name, self) is sys.modules.get("matplotlib.pyplot")
        return False

    def _goes_on(self, statement: ast.stmt, error: BaseException | None) -> bool:
        """Past an error that the student did not see, and past one that only hidden data causes."""
        if error and failures.is_foreign(error, self.unimported):
            self.unimported |= failures.imported_names(statement)
            return True
        return self.channel.cell in self.job.sound_cells and not isinstance(error, Stopped)

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        if error := (exc_tuple or sys.exc_info())[1]:
            self._report(error)

    def _report(self, error: BaseException) -> None:
        self.errors += 1
        if self.errors > MAX_ERRORS:
            return
        own = [entry for entry in traceback.walk_tb(error.__traceback__) if entry[0].f_globals is self.user_ns][-10:]
        self.probe.showings.add((), [frame for frame, _ in reversed(own)])  # an answer may be a failed function's local
        failure = failures.describe(error, self.channel.cell, self.statement.lineno if self.statement else 0, own)
        failure.foreign = failures.is_foreign(error, self.unimported) and failures.could_compute(
            self.statement, len(own)
        )
        self.channel.flush()
        self.channel.send(failure)
