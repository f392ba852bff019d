"""Which of a notebook's values may be its answer to a check."""

import difflib
import math
from typing import TYPE_CHECKING

from grader.checks.matchers import MISS
from grader.checks.observations import Observation
from grader.checks.values.forms import Table, is_text, shape_of
from grader.checks.work import Work

if TYPE_CHECKING:
    from grader.checks.kinds.value import ValueCheck

# The plainest first, which is the one that a message names.
WAYS_OF_SEEING = ["variable", "local", "pair", "returned", "shown", "printed"]
RESULTS_IN_A_ROW = 4
ALIKE = 0.6  # of two names, by difflib's ratio


def candidates(check: "ValueCheck", work: Work) -> list[Observation]:
    matcher, expected = check.matcher, work.published.values[check.name].value
    if check.name in work.notebook.tasks:
        is_sought = not check.pinned and not work.notebook.sets(check.name)
        found = as_it_stands(check.name, work) + (_outside_other_tasks(check, work) if is_sought else [])
        fitting = [each for each in found if shape_of(each.value) == shape_of(expected)]
        return [each for each in fitting if matcher.has_asked_form(each.value, expected)]
    found = _searched(check, work)
    named = [each for each in found if each.place.expression == check.name]
    variables = [each for each in named if each.place.seen == "variable"]
    if check.pinned:  # what may be typed in must not be guessed over and over
        return named if check.draws else final(named, work)[:1]
    if check.implied and variables:
        return [each for each in variables if matcher.is_explicit(each.value)] or variables
    return [each for each in found if each in variables or matcher.is_finished(each.value, expected)]


def as_it_stands(name: str, work: Work) -> list[Observation]:
    """What the name holds where its task ends, and then where the notebook does."""
    notebook = work.notebook
    states = [each for each in work.run.observations if each.place.is_variable(name)]
    found: list[Observation] = []
    for end in notebook.ends(name):
        so_far = [each for each in states if notebook.moment(each.place)[0] <= notebook.code.position[end]]
        last = notebook.moment(so_far[-1].place) if so_far else None
        found += [each for each in so_far if notebook.moment(each.place) == last and each not in found]  # in any form
    return [each for each in found if not notebook.given.issuperset(notebook.way_to(each.place))]


def _outside_other_tasks(check: "ValueCheck", work: Work) -> list[Observation]:
    """A step of another task is no answer to this one, unless its name is only misspelt."""
    tasks = work.notebook.tasks
    elsewhere = {cell for task in tasks.values() for cell in task.cells} - tasks[check.name].cells

    def is_misspelt(each: Observation) -> bool:
        return difflib.SequenceMatcher(None, each.place.expression.casefold(), check.name.casefold()).ratio() >= ALIKE

    return [each for each in _searched(check, work) if each.place.cell not in elsewhere or is_misspelt(each)]


def _searched(check: "ValueCheck", work: Work) -> list[Observation]:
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


def _without_other_answers(found: list[Observation], check: "ValueCheck", work: Work) -> list[Observation]:
    """A value under another check's name belongs to that check, and so do its copies."""
    notebook, others = work.notebook, work.checks.keys() - {check.name}
    claimed = {each.place.name: each for each in found if each.place.is_variable(each.place.name)}
    claims = [claim for name, claim in claimed.items() if name in others]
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
        latest[each.place.holder if each.place.name else each] = each
    return sorted(latest.values(), key=order.__getitem__, reverse=True)


def is_kept(found: Observation) -> bool:
    """In a variable of the notebook, or a named member of one."""
    return found.place.seen in ("variable", "pair") and not _is_entry(found)


def _is_entry(found: Observation) -> bool:
    return bool(found.place.path) and found.place.path[-1].strip("[]-").isdigit()


def is_entry_of_data(found: Observation, candidates: list[Observation]) -> bool:
    """One number of a list that is longer than a row of results would be, such as the sorted data."""
    if shape_of(found.value) or not _is_entry(found):
        return False
    place = found.place
    beside = {
        each.place.path
        for each in candidates
        if (each.place.name, each.place.path[:-1]) == (place.name, place.path[:-1])
    }
    return len(beside) > RESULTS_IN_A_ROW


def is_overshot(right: Observation, check: "ValueCheck", found: list[Observation], work: Work) -> bool:
    """A loop kept the answer as its previous value, and ended on a known mistake just beside it."""
    reference = work.published.values[check.name]
    if not reference.mistakes or right.place.expression == check.name:
        return False
    moment = work.notebook.moment(right.place)
    same_statement = [each for each in found if work.notebook.moment(each.place) == moment]
    held = [each for each in same_statement if each.place.holder[:2] == right.place.holder[:2] and not each.place.path]
    near = (each for each in final(held, work) if check.matcher.distance(each.value, reference.value) < MISS)
    return check.which_mistake(next(near, right).value, work.published) is not None


def likeliest(check: "ValueCheck", found: list[Observation], work: Work) -> Observation | None:
    """The student's attempt, where none is right and none has the check's name. It is only for the message."""
    expected = work.published.values[check.name].value
    others = [other for other in work.checks.values() if other is not check]
    attempts = [
        each
        for each in found
        if each.place.seen in ("variable", "local")
        and not each.place.expression.endswith("]")  # most likely a row of the data
        and not any(other.is_answer(each.value, work.published) for other in others)
    ]

    def remoteness(each: Observation) -> tuple[bool, bool, bool, float]:
        distance = check.matcher.distance(each.value, expected)
        is_alike = _is_alike(each.place.expression, check.name) or each.place.path == (".x",)  # SciPy's result
        is_start = not isinstance(each.value, Table) and not is_text(each.value) and not each.value.any()
        return is_start, not is_alike, each.place.seen == "local", distance if distance < math.inf else 1e300

    attempts = [each for each in attempts if _is_alike(each.place.expression, check.name) or not check.implied]
    return min(final(attempts, work) or attempts, key=remoteness, default=None)


def _is_alike(expression: str, name: str) -> bool:
    word = expression.rpartition(".")[2].casefold()
    starts_alike = word.startswith(name[:4].partition("_")[0]) or name.startswith(word)
    return starts_alike or difflib.SequenceMatcher(None, word, name).ratio() >= ALIKE
