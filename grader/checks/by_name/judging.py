"""One notebook's answer to one value check."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from grader.checks import fault
from grader.checks.by_name.asked import AskedValue
from grader.checks.by_name.confirm import Confirmation, confirmed
from grader.checks.by_name.explaining import Explanation, found_at
from grader.checks.by_name.standing import as_it_stands, in_the_asked_form
from grader.checks.by_name.unconfirmed import doubt_about
from grader.checks.comparing.cut import differs_only_at_the_cut
from grader.checks.luck import DRAWS_AGAINST_LUCK
from grader.checks.observations import Observation
from grader.checks.reason import Cause, Reason, because
from grader.checks.references import Reference
from grader.checks.requests import OnDraw, Solved
from grader.checks.typed_in import is_typed_in
from grader.checks.values.forms import Plain, time_columns
from grader.checks.values.previews import spelling_of
from grader.checks.verdict import Doubt, Verdict, failed, for_a_person, passed
from grader.checks.work import Work

MAX_TRIED = 20  # of the places that hold one value; a notebook with more is guessing


class Judging:
    """Each way of judging gives a verdict, or leaves it to the next."""

    explaining = Explanation

    def __init__(self, check: AskedValue, work: Work, earlier: Mapping[str, Verdict]) -> None:
        self.check, self.work, self.matcher, self.earlier = check, work, check.matcher, earlier
        self.reference = work.published.values[check.name]
        self.candidates = self._candidates()
        self.named = [each for each in self.candidates if each.place.is_variable(check.name)]
        self.matching = self._matching()
        self.explanation = self.explaining(check, work, earlier, self.candidates)
        # The places that show the answer or a sign of it on the published data, each with a draw where it does not.
        self.refuted: dict[Observation, int] = {}

    @property
    def sources(self) -> dict[str, Verdict]:
        return {name: self.earlier[name] for name in self.check.sources}

    def _candidates(self) -> list[Observation]:
        """What may be the answer, right or wrong."""
        return in_the_asked_form(as_it_stands(self.check.name, self.work), self.check, self.work)

    def _matching(self) -> list[Observation]:
        return [each for each in self.candidates if self.check.is_answer(each.value, self.work.published)]

    def verdict(self) -> Verdict:
        verdict = self.right() or self.tied() or self.read_off() or self.followed_through() or self.wrong()
        looks_right = bool(self.matching or self.refuted)
        return fault.weighed(verdict, self.check.name, self.work, is_right_as_published=looks_right)

    def right(self) -> Verdict | None:
        """The verdict if a candidate is right on the published and the hidden data."""
        unrounded = self.matcher.unrounded()
        is_rounded = not any(unrounded.matches(each.value, self.reference.value) for each in self.matching[:MAX_TRIED])
        outcome = self._confirmed_as_answer(self.matching, against_luck=is_rounded)
        right, self.refuted = outcome.right[:MAX_TRIED], outcome.refuted
        if self.check.implied and not any(self.matcher.is_explicit(each.value) for each in right):
            # Classes that are plainly the wrong way round outweigh a split that can be read either way.
            explicit = [each for each in self.candidates if self.matcher.is_explicit(each.value)]
            if verdict := self._known_mistake(explicit, needs_proof=True):
                return verdict
        if not right:
            return None
        broken = {each: self._broken_rule(each) for each in right}
        allowed = [each for each in right if not broken[each]]
        if not allowed:
            reasons = self.explanation.lead(right[0]), *broken[right[0]]
            return failed(*reasons, cell=right[0].place.cell, own=right[0])
        misshapen = {
            each: self._if_in_another_order(each) or self._if_in_another_form(each) or self._if_dates_are_text(each)
            for each in allowed
        }
        found, in_doubt = self._meant([each for each in allowed if not misshapen[each]] or allowed)
        if not outcome.has_changed and not self.check.may_be_typed:
            in_doubt = in_doubt or self._if_typed_in(found)
        in_full = passed(self.check.points, found_at(found), found.place.cell, found)
        return in_doubt or misshapen[found] or replace(in_full, is_rounded=is_rounded)

    def _meant(self, right: list[Observation]) -> tuple[Observation, Verdict | None]:
        """The one that the student took for the answer, and a review if that is in doubt."""
        return right[0], None

    def _confirmed_as_answer(self, found: list[Observation], *, against_luck: bool) -> Confirmation:
        """Rounding, or the choice of a row, leaves an answer only a few values."""
        draws = max(self.check.draws, DRAWS_AGAINST_LUCK) if against_luck and self.check.draws else self.check.draws
        check = replace(self.check, draws=draws)
        return confirmed(found, check, self.matcher, self.work, lambda draw: self._hidden(draw).value)

    def _if_typed_in(self, found: Observation) -> Verdict | None:
        if not is_typed_in(found.value, self.work.notebook.way_to(found.place)) or self._is_read_off():
            return None
        return for_a_person(because("typed_in", cell=found.place.cell), found.place.cell)

    def _if_in_another_order(self, found: Observation) -> Verdict | None:
        """That of tied rows is no part of the task if the solution has another too, on the rows in reverse."""
        matcher, reference = self.matcher, self.reference.value
        if self.check.may_be_unsorted(found.value, reference):
            return replace(for_a_person(because("maybe_unsorted"), found.place.cell), own=found)
        if not matcher.may_break_a_second_key(found.value, reference):
            return None
        backwards = self.work.result(Solved(None, is_reversed=True)).values[self.check.name].value
        if matcher.may_break_a_second_key(backwards, reference):
            return None
        return replace(for_a_person(because("maybe_second_key"), found.place.cell), own=found)

    def _if_in_another_form(self, found: Observation) -> Verdict | None:
        """As where the task is to expand or to factor. Only a person can say if a third form will do."""
        if not self.check.restates or (form := spelling_of(found.value)) == spelling_of(self.reference.value):
            return None
        lead, cell = self.explanation.lead(found), found.place.cell
        if form in self.check.restates:
            return failed(lead, because("unchanged_expression"), cell=cell, own=found)
        return replace(for_a_person(because("maybe_other_form"), cell), own=found)

    def _if_dates_are_text(self, found: Observation) -> Verdict | None:
        """To convert them may be the task, or only the solution's way to it."""
        if time_columns(found.value) >= time_columns(self.reference.value):
            return None
        return replace(for_a_person(because("maybe_unconverted"), found.place.cell), own=found)

    def tied(self) -> Verdict | None:
        """Another of the rows that tie where a ranking is cut off is as right as ours, if the method is."""
        found = [each for each in self.named if differs_only_at_the_cut(each.value, self.reference.value, self.matcher)]
        if self.matching or not found or self._broken_rule(found[0]):
            return None
        outcome, cell = self._confirmed_as_answer(found, against_luck=True), found[0].place.cell
        if outcome.right and outcome.has_changed:
            return replace(passed(self.check.points, found_at(found[0]), cell, found[0]), is_rounded=True)
        return for_a_person(because("maybe_a_tie", cell=cell), cell) if outcome.right else None

    def read_off(self) -> Verdict | None:
        """A conclusion that the student typed, after working out what it is drawn from."""
        found = next((each for each in self.named if each in self.refuted), None)
        if found is None or not is_typed_in(found.value, self.work.notebook.way_to(found.place)):
            return None
        cell, picked_from = found.place.cell, self.check.picked_from
        if self._is_read_off():
            return passed(self.check.points, because("read_off", sources=", ".join(self.check.read_off)), cell, found)
        if picked_from and all(name in self.earlier and self.earlier[name].outcome == "passed" for name in picked_from):
            return for_a_person(because("maybe_read_off", cell=cell, sources=", ".join(picked_from)), cell)
        return None

    def _is_read_off(self) -> bool:
        sources = [self.earlier.get(name) for name in self.check.read_off]
        return bool(sources) and all(each and each.own for each in sources)

    def followed_through(self) -> Verdict | None:
        """Partial credit for a value that follows rightly from the student's own wrong earlier answers."""
        wrong = self.explanation.wrong_sources()
        derived = self.explanation.derived() if self.check.follow_through and wrong else None
        if derived is None:
            return None

        def expected(draw: int) -> Plain | None:
            run = self.work.result(OnDraw(draw))
            again = {name: run.at(own.place, own.value) for name, own in wrong.items()}
            values = {name: value for name, value in again.items() if value is not None}
            is_typed_in = draw == 0 and any(
                self.work.checks[name].is_stuck(wrong[name].value, values[name]) for name in values
            )
            if is_typed_in or len(values) < len(wrong):
                return None
            return self._hidden(draw).follow(values)

        following = [each for each in self.candidates if self.matcher.matches(each.value, derived)]
        for each in self._confirmed(following, expected)[:MAX_TRIED]:
            if not self._broken_rule(each):
                reasons = self.explanation.lead(each), because("follows_from_wrong", sources=", ".join(wrong))
                points = self.check.follow_through * self.check.points
                return failed(*reasons, cell=each.place.cell, own=each, points=points)
        return None

    def wrong(self) -> Verdict:
        """Nothing earns the points in full, so what is left is to say why."""
        doubt = self._doubt_about_refuted()
        # The labels themselves may be the right predictions, and are no attempt at them.
        attempts = [each for each in self.matching if each in self.named or not self.check.implied]
        is_named = any(each in self.named for each in attempts)
        mistake = None if is_named else self._known_mistake(self.candidates, needs_proof=False)
        if attempts and not mistake:
            return self.explanation.not_on_other_data(attempts[0]).unless(doubt)
        return (mistake or self.explanation.wrong()).unless(doubt)

    def _doubt_about_refuted(self) -> Doubt | None:
        if not self.refuted:
            return None
        if waiting := [name for name, source in self.sources.items() if source.outcome == "review"]:
            cause = self.sources[waiting[0]].cause or Cause("source_in_review")  # what settles that settles this
            return Doubt(cause, (because("source_in_review", sources=", ".join(waiting)),))
        # For an implied answer, the earlier one has already shown whether the data was replaced.
        inputs = () if self.check.implied else self.check.inputs
        return doubt_about(self.refuted, inputs, self.work)

    def _known_mistake(self, candidates: list[Observation], *, needs_proof: bool) -> Verdict | None:
        """A mistake is proven if it is the same one on hidden data. Only then does it earn its credit."""
        for each in self.explanation.latest(candidates):
            index = self._which_mistake(each)
            if index is None or self.explanation.is_superseded(each, self.check.mistakes[index]):
                continue
            mistake = self.check.mistakes[index]
            is_proven = bool(needs_proof or mistake.credit) and self._is_proven(each, index)
            if needs_proof and not is_proven:
                continue
            earns = is_proven and not self._broken_rule(each)
            points = mistake.credit * self.check.points if earns else 0
            return replace(self.explanation.mistaken(each, mistake), points=points)
        return None

    def _which_mistake(self, found: Observation) -> int | None:
        return self.check.which_mistake(found.value, self.work.published)

    def _is_proven(self, found: Observation, mistake: int) -> bool:
        return bool(self._confirmed([found], lambda draw: self._hidden(draw).mistakes[mistake]))

    def _confirmed(self, found: list[Observation], expected: Callable[[int], Plain | None]) -> list[Observation]:
        return confirmed(found, self.check, self.matcher, self.work, expected).right

    def _hidden(self, draw: int) -> Reference:
        return self.work.result(Solved(draw)).values[self.check.name]

    def _broken_rule(self, found: Observation) -> tuple[Reason, ...]:
        notebook, rules = self.work.notebook, self.check.rules
        broken = rules.broken_by(notebook.way_to(found.place), notebook.code, found.place) if rules else None
        return (broken,) if broken else ()
