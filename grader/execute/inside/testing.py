"""Running one of the instructor's tests on the notebook's live objects."""

import ast
import builtins
import io
import linecache
import traceback
import warnings
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import Any

from grader.checks.needs import TestRun
from grader.checks.observations import TestResult
from grader.checks.reason import Cause, Reason, because
from grader.execute.inside import failures
from grader.execute.inside.channel import Stopped, encodable
from grader.execute.inside.honesty import GUARD, AddGuards, Guard

SHOWN_ERROR = 600  # characters
KEPT_OUTPUT = 10_000


class Printed(io.StringIO):
    """Keeps only the start, so that endless printing costs no memory."""

    def write(self, text: str) -> int:
        return super().write(text) if self.tell() < KEPT_OUTPUT else len(text)


class Tester:
    def __init__(self, shell: Any) -> None:
        self.shell, self.guard = shell, Guard()
        self.lack: Cause | None = None  # of a doctest, which catches its errors
        self.line = ""  # the student's, if their code raised

    def watched(self, tree: ast.AST) -> Any:
        return ast.fix_missing_locations(AddGuards().visit(tree))

    def run(self, test: TestRun) -> TestResult:
        setattr(builtins, GUARD, self.guard)
        way = {"cell": self._as_cell, "script": self._as_script, "doctest": self._as_doctest}[test.style]
        with redirect_stdout(Printed()), redirect_stderr(Printed()) as complaints, warnings.catch_warnings():
            warnings.showwarning = lambda *_, **__: None
            try:
                if test.reseeds:
                    exec(self.shell.job.before_each_cell, self.shell.user_ns)
                (score, error), lack = way(test.source), self.lack
                exposed = None if error else self.guard.exposed()
            except Stopped:
                raise
            except BaseException as raised:
                score, error, exposed = None, self._described(raised, test.source), None
                lack = failures.lack(raised, self.shell.user_ns)
                self.line = failures.own_line(raised, self.shell.user_ns, set(map(str.strip, test.source.splitlines())))
        if test.style == "cell" and not error and complaints.getvalue():
            error = _found("wrote_to_stderr", text=complaints.getvalue())
        if error:
            return TestResult(test.key, "failed", error=error, lack=lack, line=self.line)
        return TestResult(test.key, exposed or "passed", score)

    def _as_cell(self, source: str) -> tuple[float | None, None]:
        result = self.shell.run_cell(source, store_history=True)
        result.raise_error()
        with suppress(ValueError):  # nbgrader reads the text that the cell shows
            return float(repr(result.result)), None
        return None, None

    def _as_script(self, source: str) -> tuple[None, None]:
        linecache.cache["<test>"] = len(source), None, source.splitlines(keepends=True), "<test>"
        exec(compile(self.watched(ast.parse(source)), "<test>", "exec"), dict(self.shell.user_ns))
        return None, None

    def _as_doctest(self, source: str) -> tuple[None, Reason | None]:
        import doctest

        test = doctest.DocTestParser().get_doctest(source, self.shell.user_ns, "test", None, None)
        written = [example.source.strip() for example in test.examples]
        for example in test.examples:
            with suppress(SyntaxError):  # then running it reports the error
                example.source = ast.unparse(self.watched(ast.parse(example.source))) + "\n"
        errors, tester = [], self

        class Runner(doctest.DocTestRunner):
            def report_failure(self, out: Any, test: Any, example: Any, got: str) -> None:
                call = written[test.examples.index(example)]
                value = {"value": got.strip()} if got.strip() else {}
                key = "example_gave" if value else "example_gave_nothing"
                errors.append(_found(key, call=call, **value, wanted=example.want.strip()))

            def report_unexpected_exception(self, out: Any, test: Any, example: Any, exc_info: Any) -> None:
                call = written[test.examples.index(example)]
                errors.append(_found("example_raised", call=call, text=_spelt(exc_info[1])))
                tester.lack = tester.lack or failures.lack(exc_info[1], tester.shell.user_ns)

        Runner(verbose=False).run(test)
        return None, next(iter(errors), None)

    def _described(self, error: BaseException, source: str) -> Reason:
        """The test's own line, and what it compared or raised."""
        own = {line.strip() for line in source.splitlines()}
        lines = [frame.line for frame in traceback.extract_tb(error.__traceback__) if frame.line in own]
        is_bare = type(error) is AssertionError and not str(error)
        line = lines[-1] if lines else None
        if is_bare and (value := self.guard.last_left_side()):
            return _found("line_compared", line=line, value=value) if line else _found("compared", value=value)
        if line and not is_bare:
            return _found("line_failed", line=line, text=_spelt(error))
        return _found("raised", text=line or _spelt(error))


def _found(key: str, /, **parts: str) -> Reason:
    """Its sentence ends on the last part, and brings its own full stop."""
    last = next(reversed(parts))
    parts[last] = parts[last].rstrip(".")
    return because(key, **{name: encodable(text, SHOWN_ERROR) for name, text in parts.items()})


def _spelt(error: BaseException) -> str:
    return ": ".join(filter(None, [type(error).__name__, " ".join(str(error).split())]))
