"""What happened to an answer on hidden data and in hidden tests, for a marker."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from grader.checks import blame
from grader.checks.finding import as_it_stands, candidates
from grader.checks.kinds.function import FunctionCheck
from grader.checks.kinds.test import TestCheck
from grader.checks.kinds.value import ValueCheck
from grader.checks.matchers import Matcher, by_kind
from grader.checks.observations import Observation, Run
from grader.checks.requests import AllTests, OnDraw, Solved
from grader.checks.values.forms import Plain, Table, preview
from grader.checks.verdict import Verdict
from grader.checks.work import Check, Work
from grader.record.evidence import HiddenLook
from grader.words.wording import worded

MAX_COMPARED = 1000  # unequal entries, most of which may differ only by rounding


def hidden_looks(check: Check, verdict: Verdict, work: Work) -> Iterator[HiddenLook]:
    """Only from runs that judging has made."""
    if isinstance(check, TestCheck):
        results = (
            work.results.get(AllTests(), Run()).tests if verdict.outcome != "passed" and check.has_hidden_part else []
        )
        for result in (each for each in results if each.key.split(" ", 2)[2] == check.name):
            index = int(result.key.split()[1])
            own = result.error or result.outcome.replace("_", " ")
            yield HiddenLook(f"Test {index + 1}", own, check.cases[index].source, result.outcome == "passed")
        return
    if isinstance(check, FunctionCheck):
        yield from _hidden_calls(check, work)
    elif isinstance(check, ValueCheck):
        yield from _hidden_values(check, verdict, work)


def _hidden_values(check: ValueCheck, verdict: Verdict, work: Work) -> Iterator[HiddenLook]:
    found = verdict.own or _likely_answer(check, work)
    for draw in sorted(each.draw for each in work.results if isinstance(each, OnDraw) and not each.in_detail):
        hidden, expected = work.result(OnDraw(draw)), work.result(Solved(draw)).values[check.name]
        if found is None or not expected.is_known:
            continue
        again, errors = hidden.at(found.place, found.value), hidden.new_failures(work.run)
        error = next((f"Cell {each.cell} raised {blame.spelt(each)}" for each in errors), "")
        agrees = again is not None and check.matcher.confirms(again, expected.value)
        own = "" if again is None else preview(again)
        own = own if agrees else " ".join(filter(None, [own, error])) or "Nothing"
        difference = "" if agrees or again is None else _difference(check.matcher, again, expected.value)
        yield HiddenLook(f"Hidden data {draw + 1}", own, preview(expected.value), agrees, difference)


def _difference(matcher: Matcher, own: Plain, expected: Plain) -> str:
    """With the expected entry, which a student's message never has."""
    words = worded([matcher.difference(own, expected)])
    own_columns, columns = (each if isinstance(each, Table) else {"": each} for each in (own, expected))
    for title, theirs in own_columns.items():
        ours = columns.get(title)
        if ours is not None and theirs.shape == ours.shape and ours.ndim:
            for place in islice(np.argwhere(theirs != ours), MAX_COMPARED):
                entries = [np.asarray(each[tuple(place)]) for each in (theirs, ours)]
                if not by_kind().matches(*entries):
                    found, wanted = (each.item() for each in entries)
                    return f"{words} {title}{place.tolist()} is {found!r}, and should be {wanted!r}."
    return words


def _likely_answer(check: ValueCheck, work: Work) -> Observation | None:
    seemingly_right = [each for each in candidates(check, work) if check.is_answer(each.value, work.published)]
    return next(iter(seemingly_right or as_it_stands(check.name, work)), None)


def _hidden_calls(check: FunctionCheck, work: Work) -> Iterator[HiddenLook]:
    """The calls that went wrong."""
    observations = work.result(OnDraw(0)).run.observations if OnDraw(0) in work.results and check.draws else []
    for found in observations:
        place = found.place
        if place.seen == "called" and place.name == check.name and place.site < check.draws:
            for call in work.result(Solved(place.site)).calls[check.name][place.visit : place.visit + 1]:
                if not check.agrees(found, call, call.value, hidden=True):
                    title = f"{check.name}({', '.join(map(preview, call.arguments))})"
                    is_value = not (found.raised or call.raises)
                    difference = _difference(check.matcher, found.value, call.value) if is_value else ""
                    yield HiddenLook(title, found.text, call.raises or call.text, False, difference)
