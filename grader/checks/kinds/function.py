"""A function that the notebook defines. Each call of it is judged alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from grader.checks import blame, fault
from grader.checks.by_name.unconfirmed import broken_run
from grader.checks.check import Compared, Trial
from grader.checks.looks import Look, difference
from grader.checks.luck import DRAWS_AGAINST_LUCK
from grader.checks.needs import Calls, Needs
from grader.checks.notebook import Notebook
from grader.checks.observations import Observation, Run
from grader.checks.reason import Cause, Reason, because
from grader.checks.references import Call, References
from grader.checks.requests import OnDraw, Solved
from grader.checks.self_checks import SameResults
from grader.checks.values.forms import Plain, Table, preview
from grader.checks.verdict import Doubt, Verdict, doubt_for, failed, for_a_person, passed
from grader.checks.work import Work

Results = dict[tuple[int, int], Observation]  # by draw and call
Expected = Callable[[Call], Plain]  # what a call should give: the right result, or that of a known mistake
# Outside a handout, the latest definitions of the name are each tried, since an experiment may follow the answer.
MAX_DEFINITIONS = 3
# All that is told of a hidden call's error. So few names can carry next to nothing of its arguments.
COMMON_ERRORS = ("ZeroDivisionError", "IndexError", "KeyError", "TypeError", "ValueError", "RecursionError")


@dataclass(frozen=True)
class WrongCall:
    call: Call
    result: Observation | None  # None if the run stopped before the call returned

    @property
    def lack(self) -> Cause | None:
        return self.result.lack if self.result else fault.TIME


@dataclass(frozen=True, kw_only=True)
class FunctionCheck(Compared):
    draws: int = DRAWS_AGAINST_LUCK
    per_call: bool = False
    parameters: Sequence[str] = ()
    has_listed_calls: bool = False  # and so only those hidden ones that its author lists too

    def needs(self, notebook: Notebook, references: Callable[[int], References], draws: range) -> Needs:
        """The published calls are made as draw 0, so that one is needed even without hidden data."""
        draws = range(draws.start, min(draws.stop, max(self.draws, 1)))
        arguments = {draw: [call.arguments for call in references(draw).calls[self.name]] for draw in draws}
        calls = [Calls(self.name, end, draw, arguments[draw]) for end in self._ends(notebook) for draw in draws]
        return Needs(calls=tuple(calls))

    def judge(self, work: Work, earlier: Mapping[str, Verdict]) -> Verdict:
        verdicts = [self._judge_at(end, work) for end in self._ends(work.notebook)]
        defined = [verdict for verdict in verdicts if verdict]
        if self.name not in work.notebook.tasks:
            defined.reverse()  # of equally good definitions, the latest is the answer
        best = max(defined, key=_merit) if defined else self._undefined(work)
        if best.outcome == "passed":
            return best
        is_right = any(not self._wrong_as_published(end, work) for end in self._ends(work.notebook))
        return fault.weighed(best, self.name, work, is_right_as_published=is_right)

    def looks(self, verdict: Verdict, work: Work) -> Iterator[Look]:
        """The calls that went wrong."""
        for found in work.result(OnDraw(0)).run.observations if OnDraw(0) in work.results else ():
            place = found.place
            if place.seen != "called" or place.name != self.name or place.site >= self.draws:
                continue
            for call in work.result(Solved(place.site)).calls[self.name][place.visit : place.visit + 1]:
                if not self._agrees(found, call, call.value, hidden=True):
                    reasons = () if found.raised or call.raises else difference(self.matcher, found.value, call.value)
                    yield Look(self._spelt(call), found.text, call.raises or call.text, False, reasons)

    def self_checking(self, published: References) -> SameResults:
        hints = [each.hint for each in self.mistakes]
        return SameResults(published.calls[self.name], self.matcher, hints, bool(self.draws), self.doubts_order)

    def weaknesses(self, trial: Trial) -> Iterator[str]:
        if self.confirm and self.has_listed_calls and not self.draws:
            yield f"The results of {self.name}() can be typed in. Give it hidden_calls=."
        else:
            yield from super().weaknesses(trial)

    def _spelt(self, call: Call) -> str:
        return f"{self.name}({', '.join(map(preview, call.arguments))})"

    def _ends(self, notebook: Notebook) -> list[int]:
        """The cells after which it is called. Outside a handout, those of its latest definitions are among them."""
        if self.name in notebook.tasks:
            return notebook.ends(self.name)
        defined = [statement.cell for statement in notebook.own if statement.sets(self.name)]
        return list(dict.fromkeys([*defined[-MAX_DEFINITIONS:], *notebook.ends(self.name)]))

    def _wrong_as_published(self, end: int, work: Work) -> WrongCall | None:
        return self._first_wrong(self._results(work.run, end), 0, work.published.calls[self.name], _right_result)

    def _results(self, run: Run, end: int) -> Results:
        called = (each for each in run.observations if each.place.seen == "called" and each.place.name == self.name)
        return {(each.place.site, each.place.visit): each for each in called if each.place.cell == end}

    def _judge_at(self, end: int, work: Work) -> Verdict | None:
        """The verdict on the function as it stands after the cell `end`. None if it is not defined by then."""
        results = self._results(work.run, end)
        if not results:
            return self._stopped_at_once(end, work)
        code = work.notebook.code
        way = code.way_to_name(self.name, end)
        cell = next((statement.cell for statement in reversed(way) if statement.sets(self.name)), None)
        broken = self.rules.broken_by(way, code, function=self.name)
        if wrong := self._wrong_as_published(end, work):
            verdict = failed(*self._describe(wrong.call, wrong.result), cell=cell)
            if doubt := fault.doubt_about_call(wrong.lack, self.name, work.notebook):
                return verdict.unless(doubt)
            verdict = self._with_known_mistake(verdict, results, end, work, may_earn=not broken)
            return verdict if broken else self._call_by_call(verdict, end, work)
        if broken:
            return failed(because("function_right_but", name=self.name), broken, cell=cell)
        if wrong := self._wrong_on_hidden_data(end, work, _right_result):
            verdict = self._call_by_call(failed(*self._describe_hidden(wrong, end, work), cell=cell), end, work)
            return verdict.unless(_doubt_about_hidden_call(wrong, end, work))
        matched = self._matched(end, work)
        if any(self.may_be_unsorted(own, right) for own, right in matched):
            return for_a_person(because("maybe_unsorted"), cell)
        if any(self.matcher.may_break_a_second_key(own, right) for own, right in matched):
            return for_a_person(because("maybe_second_key"), cell)
        return passed(self.points, because("function_right", name=self.name), cell)

    def _matched(self, end: int, work: Work) -> list[tuple[Plain, Plain]]:
        """Once every call has matched: each table that it returned, with the right one."""
        hidden = self._results(work.result(OnDraw(0)).run, end) if self.draws else {}
        sets = [(self._results(work.run, end), 0, work.published)]
        sets += [(hidden, draw, work.result(Solved(draw))) for draw in range(self.draws)]
        return [
            (results[draw, index].value, call.value)
            for results, draw, references in sets
            for index, call in enumerate(references.calls[self.name])
            if isinstance(call.value, Table)
        ]

    def _outcomes(self, end: int, work: Work, *, hidden: bool) -> list[bool]:
        """Whether each published call is right, or each hidden one."""
        if hidden and not self.draws:
            return []
        results = self._results(work.result(OnDraw(0)).run if hidden else work.run, end)
        references = [work.result(Solved(draw)) for draw in range(self.draws)] if hidden else [work.published]
        return [
            (draw, index) in results and self._agrees(results[draw, index], call, call.value, hidden=hidden)
            for draw, each in enumerate(references)
            for index, call in enumerate(each.calls[self.name])
        ]

    def _call_by_call(self, verdict: Verdict, end: int, work: Work) -> Verdict:
        """One that gets no hidden call right may have the published results typed in, and earns nothing."""
        if not self.per_call:
            return verdict
        hidden = self._outcomes(end, work, hidden=True)
        outcomes = self._outcomes(end, work, hidden=False) + hidden
        points = round(self.points * sum(outcomes) / len(outcomes), 6)
        if points <= verdict.points or (hidden and not any(hidden)):
            return verdict
        tally = because("calls_right", right=sum(outcomes), calls=len(outcomes))
        return replace(verdict, points=points, reasons=(*verdict.reasons, tally))

    def _describe_hidden(self, wrong: WrongCall, end: int, work: Work) -> list[Reason]:
        """Only in our own words: any text of that run could hold the arguments."""
        outcomes = self._outcomes(end, work, hidden=True)
        lead = because("hidden_calls_wrong", name=self.name, wrong=outcomes.count(False), calls=len(outcomes))
        if wrong.call.raises:
            return [lead, because("hidden_call_should_raise", expected=wrong.call.raises)]
        if wrong.result and wrong.result.raised:
            return [
                lead,
                because(
                    "hidden_call_raised",
                    error=next((each for each in COMMON_ERRORS if each in wrong.result.value), "Exception"),
                ),
            ]
        return [lead, because("hidden_call_gave" if wrong.result else "hidden_call_stopped")]

    def _stopped_at_once(self, end: int, work: Work) -> Verdict | None:
        """A function whose first call reaches a limit reports no result, just as one that is not defined."""
        notebook = work.notebook
        was_stopped = any(each.limit and each.cell not in notebook.code.cells for each in work.run.failures)
        if not was_stopped or not notebook.code.way_to_name(self.name, end):
            return None
        verdict = failed(*self._describe(work.published.calls[self.name][0], None))
        return verdict.unless(fault.doubt_about_call(fault.TIME, self.name, notebook))

    def _first_wrong(
        self, results: Results, draw: int, calls: list[Call], expected: Expected, *, hidden: bool = False
    ) -> WrongCall | None:
        for index, call in enumerate(calls):
            result = results.get((draw, index))
            if result is None or not self._agrees(result, call, expected(call), hidden=hidden):
                return WrongCall(call, result)
        return None

    def _agrees(self, result: Observation, call: Call, expected: Plain, *, hidden: bool) -> bool:
        if call.raises:
            return result.raised and call.raises in result.value
        if result.raised:
            return False
        if hidden:
            return self.matcher.confirms(result.value, expected)
        return self.matcher.matches(result.value, expected)

    def _wrong_on_hidden_data(self, end: int, work: Work, expected: Expected) -> WrongCall | None:
        if not self.draws:
            return None
        work.require(OnDraw(0), *map(Solved, range(self.draws)))
        results = self._results(work.result(OnDraw(0)).run, end)  # this one run makes the calls of every draw
        for draw in range(self.draws):
            calls = work.result(Solved(draw)).calls[self.name]
            if wrong := self._first_wrong(results, draw, calls, expected, hidden=True):
                return wrong
        return None

    def _with_known_mistake(
        self, verdict: Verdict, results: Results, end: int, work: Work, *, may_earn: bool
    ) -> Verdict:
        """With the hint and the credit of the first known mistake that explains every result, if one does."""
        for index, mistake in enumerate(self.mistakes):

            def mistaken(call: Call, index: int = index) -> Plain:
                return call.mistakes[index]

            if self._first_wrong(results, 0, work.published.calls[self.name], mistaken):
                continue
            earns = may_earn and mistake.credit > 0 and not self._wrong_on_hidden_data(end, work, mistaken)
            points = mistake.credit * self.points if earns else 0
            reasons = (*verdict.reasons, because("hint", hint=mistake.hint))
            return replace(verdict, reasons=reasons, mistake=mistake.hint, points=points)
        return verdict

    def _describe(self, call: Call, result: Observation | None) -> list[Reason]:
        spelt = self._spelt(call)
        if result is None:
            return [because("call_stopped", call=spelt)]
        if result.raised and result.text == "NotImplementedError":
            return [because("function_unfinished", name=self.name)]
        if call.raises:
            return [because("call_should_raise", call=spelt, result=result.text, expected=call.raises)]
        if result.raised:
            line = [because("at_line", code=result.line)] if result.line else []
            return [because("call_raised", call=spelt, error=result.text, expected=call.text), *line]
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


def _doubt_about_hidden_call(wrong: WrongCall, end: int, work: Work) -> Doubt | None:
    """A hidden run that broke says nothing about the function. Nor does a call that lacked something."""
    return doubt_for(because("hidden_run_broke")) if wrong.lack else broken_run(work.result(OnDraw(0)), end, work)


def _merit(verdict: Verdict) -> tuple[bool, bool, float]:
    return verdict.outcome == "passed", verdict.outcome == "review", verdict.points
