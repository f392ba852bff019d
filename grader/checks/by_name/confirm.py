"""Asking the same place again, on data that the student has never seen."""

from collections.abc import Callable
from dataclasses import dataclass

from grader.checks.by_name.asked import AskedValue
from grader.checks.comparing.cut import differs_only_at_the_cut
from grader.checks.luck import DRAWS_AGAINST_LUCK
from grader.checks.matchers import Matcher
from grader.checks.observations import Observation
from grader.checks.requests import OnDraw, Solved
from grader.checks.values.forms import Plain
from grader.checks.work import Work

# Places that agree on the published data may honestly take this many values on hidden data: the computed answer,
# and a copy of the published one to compare it with. More look like guesses.
HONEST_VARIETY = 2
# Further draws for a notebook that seems to guess. The draws' answers lie apart, so no guess fits two of them.
DRAWS_AGAINST_GUESSES = 2


@dataclass(frozen=True)
class Confirmation:
    right: list[Observation]  # again on every draw
    refuted: dict[Observation, int]  # the others, each with the draw on which it went wrong
    has_changed: bool = True  # some draw has another answer, so that a typed-in one is refuted


def confirmed(
    found: list[Observation], check: AskedValue, matcher: Matcher, work: Work, expected: Callable[[int], Plain | None]
) -> Confirmation:
    """If the check's own draws all leave the answer as published, a typed-in one would pass.

    Then further draws are searched for one that changes it.
    """
    draws, refuted = check.draws, dict[Observation, int]()
    published, has_changed = work.published.values[check.name].value, False
    # What a student would have typed in: their own rounding of the answer may fit other data too.
    typed = next(
        (each.value for each in found[:1] if matcher is check.matcher and check.is_answer(each.value, work.published)),
        published,
    )
    for draw in range(max(draws, DRAWS_AGAINST_LUCK) + DRAWS_AGAINST_GUESSES if draws else 0):
        is_required = draw < draws
        seeks_change = not has_changed and draw < DRAWS_AGAINST_LUCK
        if not found or not (is_required or seeks_change):
            break
        if draw == 1:  # the first refutes most wrong answers, so the others are asked for only now
            work.require(*map(Solved, range(1, draws)), *map(OnDraw, range(1, draws)))
        answer = work.result(Solved(draw)).values[check.name]
        if not answer.is_known:
            continue
        changes = not check.matcher.confirms(typed, answer.value)
        if not (is_required or changes):
            continue
        run, reference = work.result(OnDraw(draw)), expected(draw)
        again = {each: value for each in found if (value := run.at(each.place, each.value)) is not None}
        if draw == 0 and _are_guesses(list(again.values()), matcher):
            draws += DRAWS_AGAINST_GUESSES
        right = {each for each, value in again.items() if reference is not None and matcher.confirms(value, reference)}
        is_another_cut = any(
            differs_only_at_the_cut(each, answer.value, check.matcher) for each in again.values() if not right
        )
        if not right and (is_another_cut or _hangs_on_a_tie(check, draw, work, found[0].value)):
            continue
        refuted |= {each: draw for each in found if each not in right}
        found, has_changed = [each for each in found if each in right], has_changed or changes
    return Confirmation(found, refuted, has_changed)


def _hangs_on_a_tie(check: AskedValue, draw: int, work: Work, own: Plain) -> bool:
    """Whether the answer on this draw changes with the order of the rows.

    If the published one does too, that order is part of the task, unless the student only cut a ranking elsewhere.
    """

    def needs_order(draw: int | None) -> bool:
        forwards, backwards = (work.result(Solved(draw, way)).values[check.name].value for way in (False, True))
        return not check.matcher.matches(backwards, forwards)

    is_cut = differs_only_at_the_cut(own, work.published.values[check.name].value, check.matcher)
    return work.is_thinned and (is_cut or not needs_order(None)) and needs_order(draw)


def _are_guesses(values: list[Plain], matcher: Matcher) -> bool:
    """Whether places that agreed on the published data now scatter."""
    distinct: list[Plain] = []
    for value in values:
        if not any(matcher.matches(value, other) for other in distinct):
            distinct.append(value)
        if len(distinct) > HONEST_VARIETY:
            return True
    return False
