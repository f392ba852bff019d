"""A function that the notebook defines. Each call of it is judged alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from grader.checks import blame
from grader.checks.confirm import DRAWS_AGAINST_LUCK
from grader.checks.departure import departure
from grader.checks.matchers import Matcher
from grader.checks.needs import Calls, Needs
from grader.checks.observations import Observation, Run
from grader.checks.reason import Reason, because
from grader.checks.rules import Rules
from grader.checks.source.code import Statement
from grader.checks.source.selfcheck import checked_name
from grader.checks.unconfirmed import broke_on_hidden_data
from grader.checks.values.forms import Plain, preview
from grader.checks.verdict import Doubt, Verdict, failed, passed
from grader.checks.work import Call, KnownMistake, Notebook, References, Work

Results = dict[tuple[int, int], Observation]  # by draw and call
Expected = Callable[[Call], Plain]  # what a call should give: the right result, or that of a known mistake
# Outside a handout, the latest definitions of the name are each tried, since an experiment may follow the answer.
MAX_DEFINITIONS = 3


@dataclass(frozen=True)
class WrongCall:
    call: Call
    result: Observation | None  # None if the run stopped before the call returned


@dataclass(frozen=True, kw_only=True)
class FunctionCheck:
    name: str
    label: str
    points: float
    matcher: Matcher
    draws: int = DRAWS_AGAINST_LUCK  # of hidden data
    parameters: Sequence[str] = ()
    mistakes: Sequence[KnownMistake] = ()
    rules: Rules = field(default_factory=Rules)

    def needs(self, notebook: Notebook, references: Callable[[int], References], draws: range) -> Needs:
        """The published calls are made as draw 0, so that one is needed even without hidden data."""
        draws = range(draws.start, min(draws.stop, max(self.draws, 1)))
        arguments = {draw: [call.arguments for call in references(draw).calls[self.name]] for draw in draws}
        calls = [Calls(self.name, end, draw, arguments[draw]) for end in self._ends(notebook) for draw in draws]
        return Needs(calls=tuple(calls))

    def is_answer(self, value: Plain, published: References) -> bool:
        return False

    def judge(self, work: Work, earlier: Mapping[str, Verdict]) -> Verdict:
        verdicts = [self._judge_at(end, work) for end in self._ends(work.notebook)]
        defined = [verdict for verdict in verdicts if verdict]
        if self.name not in work.notebook.tasks:
            defined.reverse()  # of equally good definitions, the latest is the answer
        best = max(defined, key=_merit) if defined else self._undefined(work)
        if best.outcome != "failed":
            return best
        return best.unless(departure(self.name, work, None, by_name=True))

    def _ends(self, notebook: Notebook) -> list[int]:
        """The cells after which it is called: its task's last, or else those of its latest definitions.

        The notebook's last cell is added if the student later changes the function or what it uses.
        """
        ends = notebook.ends(self.name)
        if self.name not in notebook.tasks:
            defined = [statement.cell for statement in notebook.own if statement.sets(self.name)]
            ends = list(dict.fromkeys([*defined[-MAX_DEFINITIONS:], *ends]))
        if not ends:
            return []
        used = {self.name, "*"}  # `from module import *` may change any name
        used.update(*(statement.reads for statement in blame.way_to_task(self.name, notebook)))
        is_changed_later = any(statement.changes & used for statement in notebook.own_after(ends[0]))
        return ends if is_changed_later else ends[:1]

    def _results(self, run: Run, end: int) -> Results:
        called = (each for each in run.observations if each.place.seen == "called" and each.place.name == self.name)
        return {(each.place.site, each.place.visit): each for each in called if each.place.cell == end}

    def _judge_at(self, end: int, work: Work) -> Verdict | None:
        """The verdict on the function as it stands after the cell `end`. None if it is not defined by then."""
        results = self._results(work.run, end)
        if not results:
            return None
        code = work.notebook.code
        way = code.way_to_name(self.name, end)
        cell = next((statement.cell for statement in reversed(way) if statement.sets(self.name)), None)
        broken = self.rules.broken_by(way, code)
        if wrong := self._first_wrong(results, 0, work.published.calls[self.name], _right_result):
            verdict = failed(*self._describe(wrong.call, wrong.result), cell=cell)
            if self._worked_for_the_student(wrong.result, work.notebook):
                return verdict.for_review(because("may_have_worked"))
            return self._with_known_mistake(verdict, results, end, work, may_earn=not broken)
        if broken:
            return failed(because("function_right_but", name=self.name), broken, cell=cell)
        if self._holds_on_hidden_data(end, work, _right_result):
            return passed(self.points, because("function_right", name=self.name), cell)
        verdict = failed(because("function_not_general", name=self.name), cell=cell)
        return verdict.unless(_doubt_about_hidden_run(way, work))

    def _first_wrong(
        self, results: Results, draw: int, calls: list[Call], expected: Expected, *, hidden: bool = False
    ) -> WrongCall | None:
        for index, call in enumerate(calls):
            result = results.get((draw, index))
            if result is None or not self.agrees(result, call, expected(call), hidden=hidden):
                return WrongCall(call, result)
        return None

    def agrees(self, result: Observation, call: Call, expected: Plain, *, hidden: bool) -> bool:
        if call.raises:
            return result.raised and call.raises in result.value
        if result.raised:
            return False
        if hidden:
            return self.matcher.confirms(result.value, expected)
        return self.matcher.matches(result.value, expected)

    def _holds_on_hidden_data(self, end: int, work: Work, expected: Expected) -> bool:
        if not self.draws:
            return True
        results = self._results(work.hidden.run(0).run, end)  # this one run makes the calls of every draw
        for draw in range(self.draws):
            calls = work.hidden.references(draw).calls[self.name]
            if self._first_wrong(results, draw, calls, expected, hidden=True):
                return False
        return True

    def _with_known_mistake(
        self, verdict: Verdict, results: Results, end: int, work: Work, *, may_earn: bool
    ) -> Verdict:
        """With the hint and the credit of the first known mistake that explains every result, if one does."""
        for index, mistake in enumerate(self.mistakes):

            def mistaken(call: Call, index: int = index) -> Plain:
                return call.mistakes[index]

            if self._first_wrong(results, 0, work.published.calls[self.name], mistaken):
                continue
            earns = may_earn and mistake.credit > 0 and self._holds_on_hidden_data(end, work, mistaken)
            points = mistake.credit * self.points if earns else 0
            reasons = (*verdict.reasons, because("hint", hint=mistake.hint))
            return replace(verdict, reasons=reasons, mistake=mistake.hint, points=points)
        return verdict

    def _worked_for_the_student(self, result: Observation | None, notebook: Notebook) -> bool:
        """Whether a call that raised here may have worked on the student's machine.

        Their saved self-check tells, as it made the same calls. Without one, only what this machine lacks is excused.
        """
        if result is None or not result.raised:
            return False
        checks = [cell for cell, source in notebook.code.cells.items() if checked_name(source) == self.name]
        if saved := [notebook.saved[cell] for cell in checks if cell in notebook.saved]:
            return any(run.stdout and not run.errors for run in saved)
        their_errors = {kind for run in notebook.saved.values() for kind in run.errors}
        kind = result.text.partition(":")[0]
        return kind.startswith(blame.OUT_OF_REACH) and kind not in their_errors

    def _describe(self, call: Call, result: Observation | None) -> list[Reason]:
        spelt = f"{self.name}({', '.join(map(preview, call.arguments))})"
        if result is None:
            return [because("call_stopped", call=spelt)]
        if result.raised and result.text == "NotImplementedError":
            return [because("function_unfinished", name=self.name)]
        if call.raises:
            return [because("call_should_raise", call=spelt, result=result.text, expected=call.raises)]
        if result.raised:
            return [because("call_raised", call=spelt, error=result.text, expected=call.text)]
        if result.text == "None":
            return [because("call_gave_nothing", call=spelt, expected=call.text)]
        if result.text == call.text:  # they differ further on than a preview shows
            return [
                because("call_gave", call=spelt, result=result.text),
                self.matcher.difference(result.value, call.value),
            ]
        return [because("call_wrong", call=spelt, result=result.text, expected=call.text)]

    def _undefined(self, work: Work) -> Verdict:
        missing = because("function_missing", name=self.name, parameters=", ".join(self.parameters))
        if error := blame.cause(self.name, work, after=None, explained=()):
            return failed(blame.describe(error), missing, cell=error.cell)
        return failed(missing)


def _right_result(call: Call) -> Plain:
    return call.value


def _doubt_about_hidden_run(way: list[Statement], work: Work) -> Doubt | None:
    """A hidden run that broke, or that alone reached a limit, says nothing about the function."""
    was_stopped = any(failure.kind == "Stopped" for failure in work.hidden.run(0).run.failures)
    if broke_on_hidden_data(way, work) or (was_stopped and not work.run.failures):
        return Doubt((because("hidden_run_broke"),))
    return None


def _merit(verdict: Verdict) -> tuple[bool, bool, float]:
    return verdict.outcome == "passed", verdict.outcome == "review", verdict.points
