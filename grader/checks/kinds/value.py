"""A value that the notebook computes: found on the published data, and confirmed on hidden data."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from grader.checks import blame
from grader.checks.by_name.asked import AskedValue
from grader.checks.by_name.judging import Judging
from grader.checks.by_name.standing import as_it_stands
from grader.checks.check import Trial
from grader.checks.looks import Look, difference
from grader.checks.luck import times
from grader.checks.matchers import exact, labels, up_to_scale
from grader.checks.needs import Needs
from grader.checks.notebook import Notebook
from grader.checks.references import Line, References
from grader.checks.requests import OnDraw, Solved
from grader.checks.searching import signs
from grader.checks.searching.judging import Searching
from grader.checks.self_checks import SameValue
from grader.checks.values.forms import Table, preview, shape_of
from grader.checks.verdict import Verdict
from grader.checks.work import Work

FAR_OFF = 1.2  # times the answer: a tolerance that takes this is worth a warning


@dataclass(frozen=True, kw_only=True)
class ValueCheck(AskedValue):
    def _is_sought(self, notebook: Notebook) -> bool:
        """In a handout, only if its name is never set."""
        return self.name not in notebook.tasks or not (self.pinned or notebook.sets(self.name))

    def needs(self, notebook: Notebook, references: Callable[[int], References], draws: range) -> Needs:
        reference = references(draws[0]).values[self.name]
        shape = frozenset([shape_of(reference.value)])
        by_name = Needs(names=frozenset([self.name]), forms=shape)
        if self.name in notebook.tasks:
            return by_name | Needs(shapes=shape) if self._is_sought(notebook) else by_name
        lines = any(isinstance(sign, Line) for sign in reference.signs)
        return by_name | Needs(shapes=shape | signs.shapes_of(reference), lines=lines)

    def _judging(self, work: Work, earlier: Mapping[str, Verdict]) -> Judging:
        return (Searching if self._is_sought(work.notebook) else Judging)(self, work, earlier)

    def judge(self, work: Work, earlier: Mapping[str, Verdict]) -> Verdict:
        return self._judging(work, earlier).verdict()

    def looks(self, verdict: Verdict, work: Work) -> Iterator[Look]:
        found = verdict.own or next(iter(self._judging(work, {}).matching or as_it_stands(self.name, work)), None)
        for draw in sorted(each.draw for each in work.results if isinstance(each, OnDraw) and not each.in_detail):
            hidden, expected = work.result(OnDraw(draw)), work.result(Solved(draw)).values[self.name]
            if found is None or not expected.is_known:
                continue
            again, errors = hidden.at(found.place, found.value), hidden.new_failures(work.run)
            error = next((f"Cell {each.cell} raised {blame.spelt(each)}" for each in errors), "")
            agrees = again is not None and self.matcher.confirms(again, expected.value)
            own = "" if again is None else preview(again)
            own = own if agrees else " ".join(filter(None, [own, error])) or "Nothing"
            reasons = () if agrees or again is None else difference(self.matcher, again, expected.value)
            yield Look(f"Hidden data {draw + 1}", own, preview(expected.value), agrees, reasons)

    def self_checking(self, published: References) -> SameValue:
        reference = published.values[self.name]
        mistakes = list(zip((each.hint for each in self.mistakes), reference.mistakes, strict=True))
        return SameValue(reference.value, self.matcher, mistakes, bool(self.draws), self.doubts_order, self.restates)

    def weaknesses(self, trial: Trial) -> Iterator[str]:
        yield from super().weaknesses(trial)
        answer, matcher, name = trial.published.values[self.name].value, self.matcher, self.name
        far, ignores_scale = times(answer, FAR_OFF), isinstance(matcher, up_to_scale | labels)
        if not ignores_scale and not exact().matches(far, answer) and matcher.matches(far, answer):
            yield f"An answer that is {FAR_OFF - 1:.0%} too large passes `{name}`."
        is_default = matcher.unrounded() != matcher
        if isinstance(answer, Table) or answer.ndim or answer.dtype.kind != "f" or not is_default:
            return
        if not matcher.matches(np.asarray(answer.round(2)), answer):
            yield f"A solution that rounds to two places loses `{name}`. Say so in the task, or give it a tolerance."
