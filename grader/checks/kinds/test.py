"""An instructor's test of the student's live objects. It passes only by finishing."""

import ast
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from grader.checks import blame
from grader.checks.departure import departure_on
from grader.checks.needs import Needs, TestRun, TestStyle
from grader.checks.observations import Run, TestResult
from grader.checks.reason import Comparison, Reason, because
from grader.checks.source import selfcheck
from grader.checks.source.code import Statement
from grader.checks.values.forms import Plain
from grader.checks.verdict import Doubt, Verdict, failed, passed
from grader.checks.work import Notebook, References, Work

OUT_OF_REACH = re.compile(rf"\b({'|'.join(blame.OUT_OF_REACH)})\b")
POINT_DIGITS = 6  # a sum of the cases' shares is rounded to these, which removes floating point's error
SENTENCE_FOR = {"stopped": "test_stopped", "equals_anything": "equals_anything", "tampered": "test_tampered"}


@dataclass(frozen=True, kw_only=True)
class Case:
    style: TestStyle
    source: str
    shown: str  # as much of the source as students may see: all, part or none
    points: float
    hint: str = ""  # for a student who fails it


@dataclass(frozen=True, kw_only=True)
class TestCheck:
    name: str
    label: str
    points: float
    cases: tuple[Case, ...]
    all_or_nothing: bool = False

    @property
    def has_hidden_part(self) -> bool:
        return any(case.shown != case.source for case in self.cases)

    def needs(self, notebook: Notebook, references: Callable[[int], References], draws: range) -> Needs:
        return Needs(tests=self.runs(notebook, in_full=False))

    def runs(self, notebook: Notebook, *, in_full: bool) -> tuple[TestRun, ...]:
        sources = [case.source if in_full else case.shown for case in self.cases]
        due = [index for index, source in enumerate(sources) if source.strip() or in_full]
        return tuple(
            TestRun(self._key(end, index), end, self.cases[index].style, sources[index], reseeds=index == due[0])
            for end in self._ends(notebook)
            for index in due
        )

    def is_answer(self, value: Plain, published: References) -> bool:
        return False

    def judge(self, work: Work, earlier: Mapping[str, Verdict]) -> Verdict:
        if self.name in work.notebook.elsewhere:
            return failed(because("notebook_missing"))
        run = work.hidden.test_results()
        if "forged" in run.flags:
            return failed(because("test_tampered"))
        verdicts = [self._judge_at(end, run, work) for end in self._ends(work.notebook)]
        return max(verdicts, key=lambda verdict: (verdict.outcome == "passed", verdict.points))

    def _key(self, end: int, case: int) -> str:
        return f"{end} {case} {self.name}"

    def _words(self) -> set[str]:
        return {word for case in self.cases for word in re.findall(r"\w+", case.source)}

    def _ends(self, notebook: Notebook) -> list[int]:
        """The cells after which it runs: its task's last, and the notebook's if the student changes what it uses."""
        if self.name in notebook.elsewhere:
            return []
        if self.name in notebook.tests_after:
            return [notebook.tests_after[self.name]]
        ends, words = notebook.ends(self.name) or [0], self._words()
        is_changed_later = any(statement.changes & words for statement in notebook.own_after(ends[0]))
        return ends if is_changed_later else ends[:1]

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
        cell = next((statement.cell for statement in reversed(way) if statement not in work.notebook.given), None)
        if not failing:
            return passed(self.points, because("test_passed"), cell)

        # The case to explain is the first whose error may be quoted, or else the first that failed.
        visible = {index: _result(work.run, self._key(end, index)) for index in failing if self.cases[index].shown}
        first = next((index for index, result in visible.items() if result.error), failing[0])
        case, result = self.cases[first], results[first]
        reasons = [self._why(case, result, visible.get(first), earned[first])]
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
        doubt = departure_on(set(way), self.name, self.name, work) or self._passed_for_them(visible.get(first), work)
        if doubt is None and _says_nothing(result, run):
            return verdict.for_review(because("may_have_worked"))
        return verdict.unless(doubt)

    def _why(self, case: Case, result: TestResult, visible: TestResult | None, earned: float) -> Reason:
        """No text from the run of hidden tests is used, since the student's code could have put a test into it."""
        if visible and visible.error and result.outcome != "passed":
            return because("test_failed", error=visible.error.rstrip(".") + ".")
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

    def _passed_for_them(self, visible: TestResult | None, work: Work) -> Doubt | None:
        """A doubt if the same test passed in the student's saved run, or if it needs what this machine lacks."""
        if visible is None or not visible.error:
            return None
        notebook = work.notebook
        copies = [cell for cell, source in notebook.code.cells.items() if selfcheck.checked_name(source) == self.name]
        if self.name in notebook.test_copies:
            copies.append(notebook.test_copies[self.name])
        saved = {cell: notebook.saved[cell] for cell in copies if cell in notebook.saved}
        if not saved:
            return Doubt((because("may_have_worked"),)) if OUT_OF_REACH.search(visible.error) else None
        cell = next((cell for cell, run in saved.items() if not run.errors), None)
        if cell is None:
            return None
        return Doubt((because("worked_for_you"),), comparison=Comparison(cell, saved[cell].stdout, visible.error))


def _is_raise(statement: Statement) -> bool:
    return any(isinstance(node, ast.Raise) for node in statement.parsed.nodes[:1])


def _says_nothing(result: TestResult, run: Run) -> bool:
    """A test that was never reached, or that lacked a package, says nothing about the student's work."""
    was_reached = any(each.key == result.key for each in run.tests)
    was_cut_off = not was_reached and "done" not in run.flags
    return was_cut_off or "ModuleNotFoundError" in result.error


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
