"""Find each answer on the published data, and confirm it on the hidden data."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from grader.checks.forms import Plain, shape_of
from grader.checks.matchers import MISS, describe_shape
from grader.course.assignment import Assignment, Dataset
from grader.course.declarations import Answer, Mistake
from grader.errors import GradeError
from grader.execute.messages import Run, Value
from grader.judge import blame
from grader.judge.calls import broken_rule
from grader.judge.evidence import Rerunner, first_confirmed, moment, name_of, where
from grader.record.rows import Check

CROWD = 100  # among more unnamed values than this, some would split the rows rightly by chance

UNCONFIRMED = "is right for the published data, but not when the notebook runs on other data of the same kind."
UNVERIFIED = "is right for the published data, but could not be confirmed on other data. A person will look at it."


@dataclass
class Verdict:
    check: Check
    own: Value | None = None  # the student's answer, right or wrong, if it was computed and can be told


def judge(assignment: Assignment, cells: Mapping[int, str], run: Run, rerun: Rerunner) -> dict[str, Verdict]:
    verdicts: dict[str, Verdict] = {}
    for name, answer in assignment.answers.items():
        verdicts[name] = Hearing(assignment, answer, cells, run, rerun, verdicts).verdict()
    return verdicts


@dataclass
class Hearing:
    """The judging of one answer."""

    assignment: Assignment
    answer: Answer
    cells: Mapping[int, str]
    run: Run
    rerun: Rerunner
    earlier: Mapping[str, Verdict]

    def __post_init__(self) -> None:
        self.name, self.matcher = self.answer.name, self.assignment.matcher(self.answer)
        self.place = f"{self.name}()" if self.answer.called else self.name
        self.expected = self.assignment.published.expected[self.name]
        self.fitting = [value for value in self.run.values if shape_of(value.data) == shape_of(self.expected)]
        self.named = [value for value in self.fitting if name_of(value) == self.place]
        self.ends = {(value.cell, value.place): value for value in self.fitting}  # of each cell
        self.misfit = next((misfit for misfit in reversed(self.run.misfits) if misfit.name == self.place), None)

    @cached_property
    def candidates(self) -> list[Value]:
        if self.answer.implied and self.named:
            final = list({(value.cell, value.place): value for value in self.named}.values())
            return [value for value in final if self.matcher.is_explicit(value.data)] or final
        if self.assignment.is_pinned(self.answer) or (self.answer.implied and len(self.fitting) > CROWD):
            return self.named
        # The simplest places first, for the message: the check's name, then variables, then what was shown.
        return sorted(self.fitting, key=lambda value: (name_of(value) != self.place, " " in value.place))

    @cached_property
    def right(self) -> list[Value]:
        right = [value for value in self.candidates if self.matcher.matches(value.data, self.expected)]
        return [value for value in right if not self._is_overshot(value)]

    def _is_overshot(self, value: Value) -> bool:
        """An iteration passed through the answer, and ended on a known mistake just beside it."""
        names = self.place, name_of(value).removesuffix(" in a loop")
        end = self.ends.get((value.cell, names[0])) or self.ends.get((value.cell, names[1]))
        if end is None or not 1 < self.matcher.distance(end.data, self.expected) < MISS:
            return False
        return any(self.matcher.matches(end.data, slip) for slip in self.assignment.published.mistaken[self.name])

    def verdict(self) -> Verdict:
        if self.answer.implied and not self.named:
            return self._implied()
        if found := self._confirmed(self.right):
            return self._passed(found)
        if followed := self._followed_through():
            return followed
        if self.right:
            return self._unconfirmed(where(self.right[0]), self.right[0].cell)
        return self._mistaken(self.candidates, surely=False) or self._wrong()

    def _implied(self) -> Verdict:
        """Nothing has the check's name. Other values count where they are clear; else earlier answers decide."""
        explicit = [value for value in self.candidates if self.matcher.is_explicit(value.data)]
        sources = {name: self.earlier[name] for name in self.assignment.earlier(self.answer)}
        if found := self._confirmed([value for value in self.right if value in explicit]):
            return self._passed(found)
        if mistaken := self._mistaken(explicit, surely=True):
            return mistaken
        own = {name: source.own for name, source in sources.items() if source.own}
        since = max((value.cell for value in own.values()), default=0)
        if self.misfit and self.misfit.cell >= since:
            return self._wrong()
        derived = self._from_own(own, hidden=False) if len(own) == len(sources) else None
        origin = " and ".join(map(where, own.values()))
        is_right = derived is not None and self.matcher.matches(derived, self.expected)
        if is_right and (all(source.check.passed for source in sources.values()) or self._holds_on_hidden(own, None)):
            return self._passed(Value(since, 0, self.name, self.expected), f"Follows from {origin}.")
        if found := self._confirmed([value for value in self.right if value not in explicit]):
            return self._passed(found)
        if any(source.check.undecided for source in sources.values()):
            return self._failed(
                f"This follows from {' and '.join(sources)}, which a person will look at.", undecided=True
            )
        if is_right:
            return self._unconfirmed(f"What follows from {origin}", since)
        if self.right and self._is_unverifiable(self.right[0].cell):
            return self._unconfirmed(where(self.right[0]), self.right[0].cell)
        if derived is None:
            lacking = " and ".join(name for name in sources if name not in own)
            return self._failed(f"Looked for {self.name}, or a computed {lacking} to follow from, and found neither.")
        difference = self.matcher.explain(derived, self.expected)
        return self._failed(f"There is no {self.name}, and what follows from {origin}, {difference}.", since)

    def _confirmed(self, values: list[Value], mistake: int | None = None) -> Value | None:
        def expected(data: Dataset) -> Plain:
            return data.expected[self.name] if mistake is None else data.mistaken[self.name][mistake]

        if not self.answer.confirm:
            return next(iter(values), None)
        return first_confirmed(values, self.matcher, self.rerun, expected)

    def _from_own(self, own: Mapping[str, Value], *, hidden: bool) -> Plain | None:
        """What the solver makes of the student's own earlier answers."""
        data, given = self.assignment.published, {name: value.data for name, value in own.items()}
        if hidden:
            rerun = self.rerun(max(value.cell for value in own.values()))
            data = rerun.data
            for name, value in own.items():
                source, again = self.assignment.answers[name], rerun.at(value)
                if again is None or (source.confirm and self.assignment.matcher(source).matches(again, value.data)):
                    return None  # it was typed in
                given[name] = again
        with suppress(GradeError):  # a solver need not cope with every wrong value
            return self.assignment.plain(self.answer, self.assignment.call(self.answer, data.scope | given))
        return None

    def _holds_on_hidden(self, own: Mapping[str, Value], value: Value | None) -> bool:
        """Whether what follows from `own` is again the right answer, or again the student's `value`."""
        if not self.answer.confirm:
            return True
        if (derived := self._from_own(own, hidden=True)) is None:
            return False
        if value is None:
            return self.matcher.confirms(derived, self.rerun(0).data.expected[self.name])
        return first_confirmed([value], self.matcher, self.rerun, lambda _: derived) is not None

    def _mistaken(self, values: list[Value], *, surely: bool) -> Verdict | None:
        """The latest result that is a known mistake. One that was overwritten or followed by the answer is not."""
        final = {name_of(value): value for value in sorted(values, key=moment) if " #" not in value.place}
        shown = [value for value in values if " #" in value.place and not value.place.endswith("#reordered")]
        since = moment(self.named[-1]) if self.named else (0, 0)
        known = list(enumerate(zip(self.answer.mistakes, self.assignment.published.mistaken[self.name], strict=True)))
        for value in sorted([*shown, *final.values()], key=moment, reverse=True)[:CROWD]:
            for index, (mistake, result) in known if moment(value) >= since else []:
                if self.matcher.matches(value.data, result):
                    needs_proof = surely or mistake.credit
                    if not needs_proof or self._confirmed([value], index):
                        same = [other for other in final.values() if self.matcher.matches(other.data, value.data)]
                        own = next((other for other in same if other.place == self.place), same[0] if same else value)
                        return self._hinted(own, mistake)
        return None

    def _hinted(self, value: Value, mistake: Mistake) -> Verdict:
        later = [failure for failure in self.run.failures if failure.cell > value.cell]
        error = blame.cause(self.name, self.assignment.answers, later, self.cells)
        hint = mistake.hint + (f" {blame.describe(error)}" if error else "")
        check = self._check(f"{hint} (Seen in {where(value)}.)", value.cell)
        check.mistake = mistake.hint
        if not broken_rule(self.answer, self._sources(value.cell)):
            check.points = mistake.credit * self.answer.points
        return Verdict(self._undecided_if_hindered(check), value)

    def _followed_through(self) -> Verdict | None:
        sources = {name: self.earlier[name] for name in self.assignment.earlier(self.answer)}
        own = {name: source.own for name, source in sources.items() if source.own and not source.check.passed}
        if not self.answer.follow_through or not own or (derived := self._from_own(own, hidden=False)) is None:
            return None
        fitting = [value for value in self.candidates if self.matcher.matches(value.data, derived)]
        for value in fitting[:3]:
            if self._holds_on_hidden(own, value) and not broken_rule(self.answer, self._sources(value.cell)):
                message = f"{where(value)}, follows rightly from your {' and '.join(own)}, which is wrong."
                check = self._check(message, value.cell)
                check.points = self.answer.follow_through * self.answer.points
                return Verdict(check, value)
        return None

    def _wrong(self) -> Verdict:
        taken = [verdict.own.data for verdict in self.earlier.values() if verdict.own and verdict.check.passed]
        free = [
            value
            for value in self.candidates
            if not any(self.matcher.matches(value.data, other) for other in taken)
            and (not value.place.endswith("]") or self.matcher.distance(value.data, self.expected) < MISS)  # a data row
        ]
        nearest = self.named[-1] if self.named else min(free, key=self._remoteness, default=None)
        if self.misfit and not self.named:
            found, cell = f"{self.place} {self.misfit.description.rstrip('.')}.", self.misfit.cell
        elif nearest:
            difference = self.matcher.explain(nearest.data, self.expected)
            found, cell = f"The nearest is {where(nearest)}, which {difference}.", nearest.cell
        elif returned := next((value for value in self.run.values if value.place == self.place), None):
            found, cell = f"{self.place} {self.matcher.explain(returned.data, self.expected)}.", None
        else:
            found, cell = "", None
        verdict = self._failed(f"{self._looked_for(bool(found))} {found}".strip(), cell)
        verdict.own = self.named[-1] if self.named else None
        return verdict

    def _remoteness(self, value: Value) -> tuple[float, bool]:
        distance = self.matcher.distance(value.data, self.expected)
        return (round(math.log(distance), 1) if 0 < distance < math.inf else distance), " " in value.place

    def _looked_for(self, found: bool = False) -> str:
        if self.answer.called:
            what = f"a function {self.name}({', '.join(self.answer.needs)})"
        else:
            name = f"under the name {self.name}" if self.assignment.is_pinned(self.answer) else "under any name"
            what = f"{describe_shape(shape_of(self.expected))} {name}"
        return f"Looked for {what}{'' if found else ', and found none'}."

    def _sources(self, last: int) -> list[str]:
        return [source for number, source in self.cells.items() if number <= last]

    def _passed(self, value: Value, message: str = "") -> Verdict:
        if rule := broken_rule(self.answer, self._sources(value.cell)):
            return Verdict(self._check(rule, value.cell), value)
        found = f"{self.place} gives the right results." if self.answer.called else f"Found in {where(value)}."
        check = self._check(message or found, value.cell)
        check.passed, check.points = True, self.answer.points
        return Verdict(check, value)

    def _is_unverifiable(self, cell: int) -> bool:
        if not self.answer.confirm:
            return False
        hidden = self.rerun(cell)
        known = {failure.cell for failure in self.run.failures}
        broke = any(failure.cell <= cell and failure.cell not in known for failure in hidden.run.failures)
        unreplaced = not self.answer.called and not hidden.unreplaced.isdisjoint(self.assignment.inputs_of(self.answer))
        return broke or unreplaced or bool(hidden.run.refusal)

    def _unconfirmed(self, subject: str, cell: int) -> Verdict:
        undecided = self._is_unverifiable(max([cell, *(value.cell for value in self.right)]))
        check = self._check(f"{subject}, {UNVERIFIED if undecided else UNCONFIRMED}", cell)
        check.undecided = undecided
        return Verdict(self._undecided_if_hindered(check))

    def _failed(self, message: str, cell: int | None = None, *, undecided: bool = False) -> Verdict:
        if error := blame.cause(self.name, self.assignment.answers, self.run.failures, self.cells):
            message, cell = f"{message} {blame.describe(error)}", error.cell
        if error and error.foreign and not error.missing:
            message, undecided = f"{message} That may have worked on your machine, so a person will look at it.", True
        check = self._check(message, cell)
        check.undecided = undecided
        return Verdict(self._undecided_if_hindered(check))

    def _undecided_if_hindered(self, check: Check) -> Check:
        if missing := next((failure.missing for failure in self.run.failures if failure.missing), None):
            check.message += f" The grading machine lacks {missing}, so a person will look at this."
            check.undecided = True
        elif "overflow" in self.run.flags:
            check.message += " The notebook holds too many values to search them all, so a person will look at this."
            check.undecided = True
        return check

    def _check(self, message: str, cell: int | None) -> Check:
        cell = cell if cell in self.cells else None
        return Check(id=self.name, label=self.answer.label, max_points=self.answer.points, message=message, cell=cell)
