"""Asking the same place again, on data that the student has never seen."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from grader.checks.matchers import Matcher
from grader.checks.observations import Observation
from grader.checks.values.forms import Plain, Table, has
from grader.checks.values.sampling import SYMBOLIC
from grader.checks.work import Work

if TYPE_CHECKING:
    from grader.checks.kinds.value import ValueCheck

# A wrong method that is right on 55% of all data sets passes this many under fewer than 1 secret in 100.
DRAWS_AGAINST_LUCK = 8
MANY_ENTRIES = 30  # so many are not all right by luck, so one draw is enough
# Places that agree on the published data may honestly take this many values on hidden data: the computed answer,
# and a copy of the published one to compare it with. More look like guesses.
HONEST_VARIETY = 2
# Further draws for a notebook that seems to guess. The draws' answers lie apart, so no guess fits two of them.
DRAWS_AGAINST_GUESSES = 2


def draws_for(answer: Plain) -> int:
    """How many draws an answer needs.

    Even a single float may be right by luck: `max(abs(x))` equals `max(x)` on about half of all data sets.
    """
    if has(answer, SYMBOLIC):  # its many entries are one expression's values
        return DRAWS_AGAINST_LUCK
    columns = answer.values() if isinstance(answer, Table) else [answer]
    return 1 if sum(column.size for column in columns) >= MANY_ENTRIES else DRAWS_AGAINST_LUCK


def confirmed(
    found: list[Observation],
    check: "ValueCheck",
    matcher: Matcher,
    work: Work,
    expected: Callable[[int], Plain | None],
) -> list[Observation]:
    """Those of `found` that are right again on every draw.

    If the check's own draws all leave the answer as published, a typed-in one would pass. Then further draws are
    searched for one that changes it.
    """
    draws, published = check.draws, work.published.values[check.name].value
    has_changed = not draws  # an answer that may be typed in need not change
    for draw in range(DRAWS_AGAINST_LUCK + DRAWS_AGAINST_GUESSES):
        is_required = draw < draws
        seeks_change = not has_changed and draw < DRAWS_AGAINST_LUCK
        if not found or not (is_required or seeks_change):
            break
        answer = work.hidden.references(draw).values[check.name]
        if not answer.is_known:
            continue
        changes = not check.matcher.confirms(published, answer.value)
        if not (is_required or changes):
            continue
        run, reference = work.hidden.run(draw), expected(draw)
        again = {each: value for each in found if (value := run.at(each.place, each.value)) is not None}
        if draw == 0 and _are_guesses(list(again.values()), matcher):
            draws += DRAWS_AGAINST_GUESSES
        right = [each for each, value in again.items() if reference is not None and matcher.confirms(value, reference)]
        if not right and work.hidden.hangs_on_a_tie(check.name, draw):
            continue
        work.refute(check.name, set(found).difference(right), draw)
        found, has_changed = right, has_changed or changes
    return found


def _are_guesses(values: list[Plain], matcher: Matcher) -> bool:
    """Whether places that agreed on the published data now scatter."""
    distinct: list[Plain] = []
    for value in values:
        if not any(matcher.matches(value, other) for other in distinct):
            distinct.append(value)
        if len(distinct) > HONEST_VARIETY:
            return True
    return False
