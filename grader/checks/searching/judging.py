"""One notebook's answer to one value check, where any of its values may be that."""

from grader.checks.by_name.judging import MAX_TRIED, Judging
from grader.checks.observations import Observation
from grader.checks.reason import because
from grader.checks.requests import OnDraw
from grader.checks.searching import signs
from grader.checks.searching.candidates import candidates, final, is_entry_of_data, is_kept, is_overshot
from grader.checks.searching.explaining import SearchExplanation
from grader.checks.verdict import Verdict, doubt_for, failed, for_a_person, passed


class Searching(Judging):
    explaining = SearchExplanation

    @property
    def has_task(self) -> bool:
        return self.check.name in self.work.notebook.tasks

    def _candidates(self) -> list[Observation]:
        return candidates(self.check, self.work)

    def _matching(self) -> list[Observation]:
        matching = super()._matching()
        overshot = {each for each in matching[:MAX_TRIED] if is_overshot(each, self.check, self.candidates, self.work)}
        return [each for each in matching if each not in overshot]

    def _meant(self, right: list[Observation]) -> tuple[Observation, Verdict | None]:
        found = next((each for each in right if not self._answers_another(each)), right[0])
        return found, None if self.has_task else self._redone(right) or self._only_in_passing(found)

    def _answers_another(self, found: Observation) -> str:
        """The name of an earlier check that has already passed with this very value, or ""."""
        if found.place.is_variable(self.check.name):
            return ""
        for name, verdict in self.earlier.items():
            if verdict.outcome == "passed" and verdict.own and self._is_same_answer(found, verdict.own):
                return name
        return ""

    def _is_same_answer(self, found: Observation, other: Observation) -> bool:
        """Whether `found` is only another view of `other`, and no result of its own."""
        if not self.check.is_answer(other.value, self.work.published):
            return False
        moment = self.work.notebook.moment
        is_own_variable = found.place.seen == "variable" and found.place.holder != other.place.holder
        is_own_step = bool(found.place.name) and moment(found.place) != moment(other.place)
        return not is_own_variable and not is_own_step

    def _only_in_passing(self, found: Observation) -> Verdict | None:
        """The right value may be a by-product of other work, which the student never took for the answer."""
        cell = found.place.cell
        if other := self._answers_another(found):
            return for_a_person(because("one_value_for_two", cell=cell, other=other), cell)
        is_data = is_entry_of_data(found, self.candidates)
        if is_data or (self._names_another() and not is_kept(found)):
            return for_a_person(because("by_product", cell=cell), cell)
        return None

    def _names_another(self) -> bool:
        """Whether the check's name ends with a wrong value that follows the data, and so is no starting guess."""
        last = next(iter(final(self.named, self.work)), None)
        if last is None or not self.check.draws or self.check.is_answer(last.value, self.work.published):
            return False
        again = self.work.result(OnDraw(0)).at(last.place, last.value)
        return again is not None and not self.matcher.matches(again, last.value)

    def _redone(self, right: list[Observation]) -> Verdict | None:
        """Review, if each variable that held the answer ends on a known mistake made from the same data.

        Without a handout, nothing says which of the two the student meant.
        """
        variables = [each for each in right if each.place.seen == "variable"]
        deciding = [each for each in variables if each.place.expression == self.check.name] or variables
        if not self.check.mistakes or not deciding:
            return None
        last = {each.place.holder: each for each in final(self.candidates, self.work)}
        moment = self.work.notebook.moment
        for each in deciding:
            redone = last[each.place.holder]
            index = self._which_mistake(redone)
            if index is None or moment(redone.place) <= moment(each.place):
                return None
            mistake = self.check.mistakes[index]
            if mistake.inputs != self.check.inputs:
                return None
        reason = because("redone", name=redone.place.expression, first=deciding[0].place.cell, cell=redone.place.cell)
        verdict = failed(because("hint", hint=mistake.hint), own=deciding[0])
        return verdict.unless(doubt_for(reason, redone.place.cell))

    def followed_through(self) -> Verdict | None:
        return self._shown_by_sign() or super().followed_through()

    def _shown_by_sign(self) -> Verdict | None:
        """A pass for an implied answer that the student does not keep, if a sign shows that they took the step."""
        if self.has_task or self.named or not self.check.implied:
            return None
        # A count may be right by luck, so it stands only beside earlier answers that lead to the right value.
        follows = all(source.outcome != "failed" for source in self.sources.values()) or self._follows_rightly()
        for sighting in (each for each in signs.sightings(self.reference, self.work) if each.is_line or follows):
            outcome = signs.confirmed_sign(sighting, self.check, self.work)
            self.refuted |= outcome.refuted
            found = next(iter(outcome.right), None)
            if found and not self._broken_rule(found):
                reason = because("line_drawn" if sighting.is_line else "count_shown", cell=found.place.cell)
                if not sighting.is_line and self._holds_a_mistake():
                    return for_a_person(because("count_beside_mistake", cell=found.place.cell), found.place.cell)
                return passed(self.check.points, reason, found.place.cell)
        return None

    def _holds_a_mistake(self) -> bool:
        """A test on the way to the answer, such as `scores < 0`, has no name and can be read either way."""
        meant = (each for each in self.candidates if each.place.name or self.matcher.is_explicit(each.value))
        return any(self._which_mistake(each) is not None for each in meant)

    def _follows_rightly(self) -> bool:
        derived = self.explanation.derived()
        return derived is not None and self.check.is_answer(derived, self.work.published)
