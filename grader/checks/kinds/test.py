"""An instructor's test of the student's live objects. It passes only by finishing."""

import ast
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from grader.checks import blame, fault
from grader.checks.check import Check
from grader.checks.looks import Look
from grader.checks.needs import Case, Needs, TestRun
from grader.checks.notebook import Notebook
from grader.checks.observations import Run, TestResult
from grader.checks.reason import Reason, because
from grader.checks.references import References
from grader.checks.requests import AllTests
from grader.checks.self_checks import PassesCases
from grader.checks.source.code import Statement
from grader.checks.verdict import Doubt, Verdict, doubt_for, failed, passed
from grader.checks.work import Work

POINT_DIGITS = 6  # a sum of the cases' shares is rounded to these, which removes floating point's error
SENTENCE_FOR = {"stopped": "test_stopped", "equals_anything": "equals_anything", "tampered": "test_tampered"}


@dataclass(frozen=True, kw_only=True)
class TestCheck(Check):
    all_or_nothing: bool = False

    def needs(self, notebook: Notebook, references: Callable[[int], References], draws: range) -> Needs:
        return Needs(tests=self.tests(notebook, in_full=False))

    def tests(self, notebook: Notebook, *, in_full: bool) -> tuple[TestRun, ...]:
        sources = [case.source if in_full else case.shown for case in self.cases]
        due = [index for index, source in enumerate(sources) if source.strip() or in_full]
        return tuple(
            TestRun(self._key(end, index), end, self.cases[index].style, sources[index], reseeds=index == due[0])
            for end in self._ends(notebook)
            for index in due
        )

    def judge(self, work: Work, earlier: Mapping[str, Verdict]) -> Verdict:
        if self.name in work.notebook.elsewhere:
            return failed(because("notebook_missing"))
        run = work.result(AllTests())
        if "forged" in run.flags:
            return failed(because("test_tampered"))
        verdicts = [self._judge_at(end, run, work) for end in self._ends(work.notebook)]
        return max(verdicts, key=lambda each: (each.outcome == "passed", each.outcome == "review", each.points))

    def looks(self, verdict: Verdict, work: Work) -> Iterator[Look]:
        if verdict.outcome == "passed" or not self.has_hidden_part:
            return
        ends, numbers = self._ends(work.notebook), range(len(self.cases))
        number_of = {self._key(end, number): number for end in ends for number in numbers}
        for result in (each for each in work.results.get(AllTests(), Run()).tests if each.key in number_of):
            number, own = number_of[result.key], result.error or result.outcome.replace("_", " ")
            yield Look(f"Test {number + 1}", own, self.cases[number].source, result.outcome == "passed")

    def self_checking(self, published: References) -> PassesCases | None:
        """A cell of nbgrader's is in the handout itself."""
        shown = [case for case in self.cases if case.shown.strip()]
        return PassesCases(shown) if shown and all(case.style != "cell" for case in self.cases) else None

    def trusts_self_check(self, work: Work) -> bool:
        return not self.has_hidden_part

    def _key(self, end: int, case: int) -> str:
        return f"{end} {case} {self.name}"

    def _words(self) -> set[str]:
        return {word for case in self.cases for word in re.findall(r"\w+", case.source)}

    def _ends(self, notebook: Notebook) -> list[int]:
        """The cells after which it runs: its task's last, and the notebook's if it is retried there."""
        if self.name in notebook.elsewhere:
            return []
        if self.name in notebook.tests_after:
            return [notebook.tests_after[self.name]]
        return notebook.ends(self.name) or [0]

    def _judge_at(self, end: int, run: Run, work: Work) -> Verdict:
        """`run` is that of all tests. The published run, `work.run`, has only those that students may see."""
        results = [_result(run, self._key(end, index)) for index in range(len(self.cases))]
        earned = [_earned(case, result) for case, result in zip(self.cases, results, strict=True)]
        failing = [
            index
            for index, case in enumerate(self.cases)
            if results[index].outcome != "passed" or earned[index] < case.points
        ]
        way = self._way(end, work.notebook)
        own = [statement.cell for statement in way if statement not in work.notebook.given]
        answered = work.notebook.tasks[self.name].answered if self.name in work.notebook.tasks else 0
        cell = answered or next(reversed(own), None)
        if not failing:
            return passed(self.points, because("test_passed"), cell)

        # The case to explain is the first whose error may be quoted, or else the first that failed.
        visible = {index: _result(work.run, self._key(end, index)) for index in failing if self.cases[index].shown}
        first = next((index for index, result in visible.items() if result.error), failing[0])
        case, result = self.cases[first], results[first]
        reasons = [self._why(case, result, visible.get(first), earned[first])]
        if first in visible and (line := visible[first].line):
            cell = _cell_with(line, [cell, *own], work.notebook) or cell
            reasons.append(because("at_line", code=line))
        if case.hint:
            reasons.append(because("hint", hint=case.hint))
        if len(self.cases) > 1:
            reasons.append(because("cases_failed", failed=len(failing), cases=len(self.cases)))
        needed = {statement for statement in way if not statement.only_looks}
        if error := blame.first_on(needed, work.run.failures, work.notebook):
            reasons.insert(0, blame.describe(error))
            cell = error.cell
        points = 0 if self.all_or_nothing else round(sum(earned), POINT_DIGITS)
        verdict = failed(*reasons, cell=cell, points=points)

        if result.outcome in ("equals_anything", "tampered"):
            return verdict
        is_hidden = {index: index not in visible or visible[index].outcome == "passed" for index in failing}
        doubts = (self._doubt_about(results[index], work.notebook, is_hidden=is_hidden[index]) for index in failing)
        verdict = verdict.unless(next(filter(None, doubts), None))
        return fault.weighed(verdict, self.name, work, is_right_as_published=all(is_hidden.values()))

    def _doubt_about(self, result: TestResult, notebook: Notebook, *, is_hidden: bool) -> Doubt | None:
        if result.outcome == "lenient":
            return doubt_for(because("lenient_comparison"))
        lack = fault.TIME if result.outcome == "stopped" else result.lack
        return fault.doubt_about_call(lack, self.name, notebook, is_hidden=is_hidden)

    def _why(self, case: Case, result: TestResult, visible: TestResult | None, earned: float) -> Reason:
        """No text from the run of hidden tests is used, since the student's code could have put a test into it."""
        if visible and visible.error and result.outcome != "passed":
            return because("test_failed", error=visible.error)
        if result.outcome == "lenient":
            return because("lenient_comparison")
        if result.outcome in SENTENCE_FOR:
            return because(SENTENCE_FOR[result.outcome])
        if result.outcome == "passed":
            return because("test_partly", points=f"{earned:g}", most=f"{case.points:g}")
        return because("hidden_test_failed")

    def _way(self, end: int, notebook: Notebook) -> list[Statement]:
        """The statements that lead to the names that the test uses, and to any stub that is left in its task."""
        code = notebook.code
        if not end:
            return []
        words = self._words()
        so_far = [statement for statement in code.statements if code.position[statement.cell] <= code.position[end]]
        latest = {name: statement for statement in so_far for name in statement.changes & words}
        ends = {statement for name in latest for statement in code.way_to_name(name, end)} | set(latest.values())
        in_task = notebook.tasks[self.name].cells if self.name in notebook.tasks else frozenset()
        stubs = [statement for statement in so_far if statement.cell in in_task and _is_raise(statement)]
        return code.way_to([*ends, *stubs])


def _cell_with(line: str, likeliest: list[int | None], notebook: Notebook) -> int | None:
    cells = notebook.code.cells
    return next((cell for cell in [*likeliest, *cells] if cell and line in cells[cell]), None)


def _is_raise(statement: Statement) -> bool:
    return any(isinstance(node, ast.Raise) for node in statement.parsed.nodes[:1])


def _result(run: Run, key: str) -> TestResult:
    """A test that reported nothing has failed."""
    return next((result for result in run.tests if result.key == key), TestResult(key, "stopped"))


def _earned(case: Case, result: TestResult) -> float:
    """As in nbgrader, a number that is no possible score is merely the cell's output."""
    if result.outcome != "passed":
        return 0
    if result.score is not None and math.isfinite(result.score) and 0 <= result.score <= case.points:
        return result.score or 0  # never -0.0
    return case.points
