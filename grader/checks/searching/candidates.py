"""Which of a notebook's values may be its answer to a check."""

import difflib
import math

from grader.checks.by_name.asked import AskedValue
from grader.checks.by_name.standing import as_it_stands, in_the_asked_form
from grader.checks.matchers import MISS
from grader.checks.observations import Observation
from grader.checks.values.forms import Table, is_text, shape_of
from grader.checks.work import Work

# The plainest first, which is the one that a message names.
WAYS_OF_SEEING = ["variable", "local", "pair", "returned", "shown", "printed"]
RESULTS_IN_A_ROW = 4  # a list of up to this many numbers may be results, as in (low, high); a longer one is data
ALIKE = 0.6  # two names count as one misspelt from this ratio, which is difflib's own cutoff for a close match
STEM = 4  # letters at the start of a check's name that make another name look like it
FARTHEST = 1e300  # stands for a distance that is infinite or NaN, so that distances can be sorted


def candidates(check: AskedValue, work: Work) -> list[Observation]:
    """The values of the right shape that may be the answer, right or wrong, with the plainest first."""
    if check.name in work.notebook.tasks:
        return in_the_asked_form(as_it_stands(check.name, work) + _outside_other_tasks(check, work), check, work)
    return _on_empty_page(check, work)


def _on_empty_page(check: AskedValue, work: Work) -> list[Observation]:
    matcher, expected = check.matcher, work.published.values[check.name].value
    found = _searched(check, work)
    named = [each for each in found if each.place.expression == check.name]
    variables = [each for each in named if each.place.seen == "variable"]
    if check.pinned:
        # Without hidden data only the last value counts, or a student could try one guess after another.
        return named if check.draws else final(named, work)[:1]
    if check.implied and variables:
        return [each for each in variables if matcher.is_explicit(each.value)] or variables
    return [each for each in found if each in variables or matcher.is_finished(each.value, expected)]


def _outside_other_tasks(check: AskedValue, work: Work) -> list[Observation]:
    """A step of another task is no answer to this one, unless its name is only misspelt."""
    elsewhere = work.notebook.cells_of_other_tasks(check.name)

    def is_misspelt(each: Observation) -> bool:
        return difflib.SequenceMatcher(None, each.place.expression.casefold(), check.name.casefold()).ratio() >= ALIKE

    return [each for each in _searched(check, work) if each.place.cell not in elsewhere or is_misspelt(each)]


def _searched(check: AskedValue, work: Work) -> list[Observation]:
    """All values of the right shape in the student's own code, with the plainest first."""
    shape = shape_of(work.published.values[check.name].value)
    fitting = [each for each in work.run.observations if each.place.seen != "drawn" and shape_of(each.value) == shape]
    found = [each for each in _without_drafts(fitting) if each.place.seen != "called"]
    found = [each for each in _without_other_answers(found, check, work) if work.notebook.is_own(each.place)]

    def plainness(each: Observation) -> tuple[bool, bool, int, bool]:
        place = each.place
        return place.expression != check.name, _is_entry(each), WAYS_OF_SEEING.index(place.seen), bool(place.site)

    return sorted(found, key=plainness)


def _without_drafts(found: list[Observation]) -> list[Observation]:
    """A draft is what its own cell goes on to change in place or from itself, as in `w = 2 * w`."""
    drafts, latest = set(), dict[object, Observation]()
    for each in found:
        key = each.place.cell, each.place.holder
        if each.revised and key in latest:
            drafts.add(latest[key])
        latest[key] = each
    return [each for each in found if each not in drafts]


def _without_other_answers(found: list[Observation], check: AskedValue, work: Work) -> list[Observation]:
    """A value under another check's name belongs to that check, and so do its copies."""
    notebook, others = work.notebook, work.checks.keys() - {check.name}
    last_of_name = {each.place.name: each for each in found if each.place.is_variable(each.place.name)}
    claims = [claim for name, claim in last_of_name.items() if name in others]
    has_own_name = notebook.sets(check.name)

    def is_claimed(each: Observation) -> bool:
        if each.place.expression in work.checks:
            return each.place.expression in others
        copied = [claim for claim in claims if check.matcher.matches(each.value, claim.value)]
        return any(has_own_name or notebook.moment(claim.place) <= notebook.moment(each.place) for claim in copied)

    return [each for each in found if not is_claimed(each)]


def final(found: list[Observation], work: Work) -> list[Observation]:
    """What was not overwritten later, the latest first."""
    order = {each: index for index, each in enumerate(work.run.observations)}
    latest = {}
    for each in sorted(found, key=order.__getitem__):
        key = each.place.holder if each.place.name else each  # nothing overwrites what has no name
        latest[key] = each
    return sorted(latest.values(), key=order.__getitem__, reverse=True)


def is_kept(found: Observation) -> bool:
    """Whether it is in a variable of the notebook, or in a named member of one."""
    return found.place.seen in ("variable", "pair") and not _is_entry(found)


def _is_entry(found: Observation) -> bool:
    """Whether it was reached by an index, as in `values[3]`."""
    return bool(found.place.path) and found.place.path[-1].strip("[]-").isdigit()


def is_entry_of_data(found: Observation, candidates: list[Observation]) -> bool:
    """Whether it is one number of a list that is too long to be a row of results, such as the sorted data."""
    if shape_of(found.value) or not _is_entry(found):
        return False

    def container(each: Observation) -> tuple[str, tuple[str, ...]]:
        return each.place.name, each.place.path[:-1]

    beside = {each.place.path for each in candidates if container(each) == container(found)}
    return len(beside) > RESULTS_IN_A_ROW


def is_overshot(right: Observation, check: AskedValue, found: list[Observation], work: Work) -> bool:
    """Whether a loop kept the answer only as its previous value, and ended on a known mistake just beside it."""
    reference = work.published.values[check.name]
    if not reference.mistakes or right.place.expression == check.name:
        return False
    moment = work.notebook.moment(right.place)
    same_statement = [each for each in found if work.notebook.moment(each.place) == moment]
    scope = right.place.seen, right.place.function
    held = [each for each in same_statement if (each.place.seen, each.place.function) == scope and not each.place.path]
    near = (each for each in final(held, work) if check.matcher.distance(each.value, reference.value) < MISS)
    return check.which_mistake(next(near, right).value, work.published) is not None


def likeliest(check: AskedValue, found: list[Observation], work: Work) -> Observation | None:
    """The student's attempt, where none is right and none has the check's name. It is only for the message."""
    expected = work.published.values[check.name].value
    others = [other for name, other in work.checks.items() if name != check.name]

    def may_be_attempt(each: Observation) -> bool:
        is_row = each.place.expression.endswith("]")  # most likely of the data
        if is_row or each.place.seen not in ("variable", "local"):
            return False
        if any(other.is_answer(each.value, work.published) for other in others):
            return False
        return not check.implied or _is_alike(each.place.expression, check.name)

    def remoteness(each: Observation) -> tuple[bool, bool, bool, float]:
        distance = check.matcher.distance(each.value, expected)
        is_alike = _is_alike(each.place.expression, check.name) or is_scipy_result(each)
        is_all_zero = not isinstance(each.value, Table) and not is_text(each.value) and not each.value.any()
        return is_all_zero, not is_alike, each.place.seen == "local", distance if distance < math.inf else FARTHEST

    attempts = list(filter(may_be_attempt, found))
    return min(final(attempts, work) or attempts, key=remoteness, default=None)


def is_scipy_result(found: Observation) -> bool:
    """Whether it is the `.x` in which SciPy's optimisers return what they found."""
    return found.place.path == (".x",)


def _is_alike(expression: str, name: str) -> bool:
    word = expression.rpartition(".")[2].casefold()
    stem = name[:STEM].partition("_")[0]
    starts_alike = word.startswith(stem) or name.startswith(word)
    return starts_alike or difflib.SequenceMatcher(None, word, name).ratio() >= ALIKE
