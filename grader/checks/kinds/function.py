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
from grader.checks.source.selfcheck import checked_name
from grader.checks.unconfirmed import broke_on_hidden_data
from grader.checks.values.forms import Plain, preview
from grader.checks.verdict import Doubt, Verdict, failed, passed
from grader.checks.work import Call, KnownMistake, Notebook, References, Work

Results = dict[tuple[int, int], Observation]  # by draw and call
MAX_DEFINITIONS = 3  # of one name that are tried
OUT_OF_REACH = ("ModuleNotFoundError", "FileNotFoundError", "MemoryError")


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
        draws = range(draws.start, min(draws.stop, max(self.draws, 1)))
        arguments = {draw: [call.arguments for call in references(draw).calls[self.name]] for draw in draws}
        return Needs(
            calls=tuple(Calls(self.name, end, draw, arguments[draw]) for end in self._ends(notebook) for draw in draws)
        )

    def is_answer(self, value: Plain, published: References) -> bool:
        return False

    def judge(self, work: Work, earlier: Mapping[str, Verdict]) -> Verdict:
        verdicts = [self._judge_at(end, work) for end in self._ends(work.notebook)]
        defined = [verdict for verdict in verdicts if verdict]
        if not defined:
            return self._undefined(work).unless(departure(self.name, work, None, by_name=True))
        best = max(defined if self.name in work.notebook.tasks else defined[::-1], key=_merit)
        return best.unless(departure(self.name, work, None, by_name=True)) if best.outcome == "failed" else best

    def _ends(self, notebook: Notebook) -> list[int]:
        """After its task, or else its latest definitions. At the end too, if the student changes it later."""
        ends = notebook.ends(self.name)
        if self.name not in notebook.tasks:
            defined = [statement.cell for statement in notebook.own if statement.sets(self.name)]
            ends = list(dict.fromkeys([*defined[-MAX_DEFINITIONS:], *ends]))
        used = {self.name, "*"}.union(*(statement.reads for statement in blame.way_to_task(self.name, notebook)))
        position = notebook.code.position
        later = [statement for statement in notebook.own if position[statement.cell] > position[ends[0]]]
        return ends if any(statement.changes & used for statement in later) else ends[:1]

    def _results(self, run: Run, end: int) -> Results:
        called = (each for each in run.observations if each.place.seen == "called" and each.place.name == self.name)
        return {(each.place.site, each.place.visit): each for each in called if each.place.cell == end}

    def _judge_at(self, end: int, work: Work) -> Verdict | None:
        results, calls = self._results(work.run, end), work.published.calls[self.name]
        if not results:
            return None
        code = work.notebook.code
        way = code.way_to_name(self.name, end)
        cell = next((statement.cell for statement in reversed(way) if statement.sets(self.name)), None)
        broken = self.rules.broken_by(way, code)
        if wrong := self._first_wrong(results, 0, calls, lambda call: call.value):
            return self._wrong(wrong, results, end, cell, work, may_earn=not broken)
        if broken:
            return failed(because("function_right_but", name=self.name), broken, cell=cell)
        if self._holds_on_hidden_data(end, work, lambda call: call.value):
            return passed(self.points, because("function_right", name=self.name), cell)
        verdict = failed(because("function_not_general", name=self.name), cell=cell)
        was_stopped = any(failure.kind == "Stopped" for failure in work.hidden.run(0).run.failures)
        is_unknown = broke_on_hidden_data(way, work) or (was_stopped and not work.run.failures)
        return verdict.unless(Doubt((because("hidden_run_broke"),)) if is_unknown else None)

    def _first_wrong(
        self, results: Results, draw: int, calls: list[Call], expected: Callable[[Call], Plain], *, hidden: bool = False
    ) -> tuple[Call, Observation | None] | None:
        for index, call in enumerate(calls):
            result = results.get((draw, index))
            if result is None or not self.agrees(result, call, expected(call), hidden=hidden):
                return call, result
        return None

    def agrees(self, result: Observation, call: Call, expected: Plain, *, hidden: bool) -> bool:
        if result.raised or call.raises:
            return result.raised and bool(call.raises) and call.raises in result.value
        return (self.matcher.confirms if hidden else self.matcher.matches)(result.value, expected)

    def _holds_on_hidden_data(self, end: int, work: Work, expected: Callable[[Call], Plain]) -> bool:
        """One run makes the calls of every draw."""
        results = self._results(work.hidden.run(0).run, end) if self.draws else {}
        return not any(
            self._first_wrong(results, draw, work.hidden.references(draw).calls[self.name], expected, hidden=True)
            for draw in range(self.draws)
        )

    def _wrong(
        self,
        wrong: tuple[Call, Observation | None],
        results: Results,
        end: int,
        cell: int | None,
        work: Work,
        *,
        may_earn: bool,
    ) -> Verdict:
        verdict = failed(*self._describe(*wrong), cell=cell)
        if (result := wrong[1]) and result.raised and self._worked_for_the_student(result.text, work.notebook):
            return replace(verdict, outcome="review", reasons=(*verdict.reasons, because("may_have_worked")))
        for index, mistake in enumerate(self.mistakes):

            def mistaken(call: Call, index: int = index) -> Plain:
                return call.mistakes[index]

            if not self._first_wrong(results, 0, work.published.calls[self.name], mistaken):
                earns = may_earn and mistake.credit > 0 and self._holds_on_hidden_data(end, work, mistaken)
                reasons = (*verdict.reasons, because("hint", hint=mistake.hint))
                return replace(
                    verdict, reasons=reasons, mistake=mistake.hint, points=earns * mistake.credit * self.points
                )
        return verdict

    def _worked_for_the_student(self, error: str, notebook: Notebook) -> bool:
        """Their saved self-check made the same calls. Without one, only what this machine lacks is not their fault."""
        checks = [cell for cell, source in notebook.code.cells.items() if checked_name(source) == self.name]
        if saved := [notebook.saved[cell] for cell in checks if cell in notebook.saved]:
            return any(run.stdout and not run.errors for run in saved)
        seen = {kind for run in notebook.saved.values() for kind in run.errors}
        return error.startswith(OUT_OF_REACH) and error.partition(":")[0] not in seen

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


def _merit(verdict: Verdict) -> tuple[bool, bool, float]:
    return verdict.outcome == "passed", verdict.outcome == "review", verdict.points
