"""Why a value earned nothing, starting from the student's own error or value."""

from collections.abc import Mapping

from grader.checks import blame
from grader.checks.by_name.asked import AskedValue
from grader.checks.by_name.standing import as_it_stands
from grader.checks.observations import Failure, Observation
from grader.checks.reason import Reason, because
from grader.checks.references import KnownMistake
from grader.checks.values.forms import TABLE, Plain, preview, shape_of
from grader.checks.verdict import Verdict, failed
from grader.checks.work import Work


def found_at(found: Observation) -> Reason:
    place = found.place
    if place.name:
        key = "found_local" if place.function else "found"
        return because(key, name=place.expression, function=place.function, cell=place.cell)
    key = "found_returned" if place.seen == "returned" else "found_shown"
    return because(key, function=place.function, cell=place.cell)


class Explanation:
    def __init__(
        self, check: AskedValue, work: Work, earlier: Mapping[str, Verdict], candidates: list[Observation]
    ) -> None:
        self.check, self.work, self.earlier, self.candidates = check, work, earlier, candidates
        self.expected = work.published.values[check.name].value
        self.has_task = check.name in work.notebook.tasks

    def lead(self, found: Observation) -> Reason:
        """The sentence that says which value is meant."""
        place, value = found.place, found.text or preview(found.value)
        if (
            shape_of(found.value)[:1] == (TABLE,)
            and shape_of(found.value) != (TABLE, 1)
            and place.name
            and not self.check.is_answer(found.value, self.work.published)
        ):
            return because("your_table", name=place.expression, cell=place.cell)
        return because("your_value" if place.name else "a_value", name=place.expression, cell=place.cell, value=value)

    def wrong_sources(self) -> dict[str, Observation]:
        sources = {name: self.earlier[name] for name in self.check.sources}
        return {name: source.own for name, source in sources.items() if source.own and source.outcome != "passed"}

    def derived(self) -> Plain | None:
        """What the solver makes of the student's own earlier answers."""
        wrong = {name: own.value for name, own in self.wrong_sources().items()}
        return self.work.published.values[self.check.name].follow(wrong) if wrong else None

    def latest(self, candidates: list[Observation]) -> list[Observation]:
        """What may be the student's last word."""
        return [each for each in candidates if each.place.is_variable(self.check.name)]

    def is_superseded(self, found: Observation, mistake: KnownMistake) -> bool:
        return False

    def mistaken(self, found: Observation, mistake: KnownMistake) -> Verdict:
        reasons = self.lead(found), because("hint", hint=mistake.hint)
        if error := self._cause(found):
            if mistake.inputs:
                return failed(blame.describe(error), *reasons, cell=error.cell)
            return failed(blame.describe(error), cell=error.cell)  # a worked example was no attempt
        return failed(*reasons, cell=found.place.cell, own=found, mistake=mistake.hint)

    def not_on_other_data(self, found: Observation) -> Verdict:
        unsettled = [name for name in self.check.sources if self.earlier[name].outcome == "failed"]
        reason = because("not_general_source", sources=", ".join(unsettled)) if unsettled else because("not_general")
        return failed(self.lead(found), reason, cell=found.place.cell)

    def wrong(self) -> Verdict:
        named = self._named()
        attempt = self._attempt(named)
        if error := self._cause(attempt if attempt is named else None):
            return failed(blame.describe(error), cell=error.cell)
        if attempt is None:
            return self._absent()
        if attempt in self.candidates and self.check.is_answer(attempt.value, self.work.published):
            return self.not_on_other_data(attempt)
        fits = shape_of(attempt.value) == shape_of(self.expected)
        own = attempt if attempt is named and fits else None
        return failed(self.lead(attempt), self._difference(attempt), cell=attempt.place.cell, own=own)

    def _attempt(self, named: Observation | None) -> Observation | None:
        """The value that the student most likely took for the answer."""
        return named

    def _named(self) -> Observation | None:
        """What the check's own name holds, as a table or an array like the reference if it can be read so."""
        states = as_it_stands(self.check.name, self.work)
        forms = [each for each in states if each.place == states[0].place]
        fitting = [each for each in forms if type(each.value) is type(self.expected)]
        of_its_shape = [each for each in fitting if shape_of(each.value) == shape_of(self.expected)]
        return next(iter(of_its_shape or fitting or forms), None)

    def _cause(self, attempt: Observation | None) -> Failure | None:
        unrelated = [verdict.cell for name, verdict in self.earlier.items() if name not in self.check.sources]
        return blame.cause(self.check.name, self.work, after=attempt, explained=unrelated)

    def _difference(self, attempt: Observation) -> Reason:
        matcher, value = self.check.matcher, attempt.value
        if shape_of(value) == shape_of(self.expected):
            if not matcher.is_finished(value, self.expected):
                return because("scores_for_classes")
            if self.has_task and not matcher.has_asked_form(value, self.expected):
                return because("other_coding")
        if (derived := self.derived()) is not None and matcher.matches(value, derived):
            return because("follows_from_wrong", sources=", ".join(self.wrong_sources()))
        for name, other in self.work.checks.items():
            if name != self.check.name and other.is_answer(value, self.work.published):
                return because("other_answer", other=name)
        return matcher.difference(value, self.expected)

    def _absent(self) -> Verdict:
        task = self.work.notebook.tasks.get(self.check.name)
        return failed(because("name_unset", name=self.check.name), cell=min(task.cells, default=None) if task else None)
