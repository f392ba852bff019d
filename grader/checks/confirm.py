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
MANY_ENTRIES = 30  # so many are not all right by luck
HONEST_VARIETY = 2  # the computed answer, and a copy of the published one to compare it with
DRAWS_AGAINST_GUESSES = 2  # more; the draws' answers lie apart, so that no guess fits two of them


def draws_for(answer: Plain) -> int:
    """Even a fraction may be right by luck, as the largest value is whenever it is also the farthest from 0."""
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
    """Those of `found` that are right again on every draw. At least one must change the answer, if any can."""
    draws, published = check.draws, work.published.values[check.name].value
    has_changed = not draws
    for draw in range(DRAWS_AGAINST_LUCK + DRAWS_AGAINST_GUESSES):
        if not found or (draw >= draws and (has_changed or draw >= DRAWS_AGAINST_LUCK)):
            break
        answer = work.hidden.references(draw).values[check.name]
        changes = answer.is_known and not check.matcher.confirms(published, answer.value)
        if not answer.is_known or (draw >= draws and not changes):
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
