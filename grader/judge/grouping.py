"""What lets one decision cover many students: equal failures, and what their own self-checks said."""

import hashlib
from typing import Literal

import numpy as np

from grader.checks.check import Check
from grader.checks.observations import Observation
from grader.checks.requests import Published
from grader.checks.values.forms import Plain, Table
from grader.checks.verdict import Verdict
from grader.checks.work import Work
from grader.record.evidence import HiddenLook

DIGITS = 6  # to which two decimals must agree, counted from their array's largest
PLACES = ("cell", "code", "name", "value")  # a reason's arguments that say where it is, or preview the value
LEADS = ("at_line", "your_value", "your_table", "a_value")
ALIKE = {"line_raised": "cell_raised", "cell_unfinished": "name_unset"}
RIGHT_BUT = {"forbidden", "required"}


def failure_key(check: Check, verdict: Verdict, work: Work, hidden: list[HiddenLook]) -> str:
    """Equal for failures with the same error, or the same wrong results. Empty unless points were lost."""
    if verdict.outcome != "failed" or verdict.points >= check.points:
        return ""
    reasons = [
        (ALIKE.get(each.key, each.key), [value for key, value in each.arguments.items() if key not in PLACES])
        for each in verdict.reasons
        if each.key not in LEADS
    ]
    facts: list[object] = [reasons]
    if RIGHT_BUT.isdisjoint(each.key for each in verdict.reasons):
        results = [verdict.own] if verdict.own else _calls(check.name, work)
        facts += [each.text if each.raised else _rounded(each.value) for each in results]
        facts += [each.own for each in hidden] if not results or _are_right(check, results, work) else []
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def saved_self_check(check: Check, verdict: Verdict, work: Work) -> Literal["", "passed", "failed"]:
    """For a check that waits: what the student's self-check said, where that may settle it.

    A pass counts for less than our own result. A failure may only follow from an earlier one.
    """
    notebook, name = work.notebook, check.name
    self_check = notebook.self_checks.get(name)
    if verdict.outcome != "review" or self_check is None:
        return ""
    if not self_check.has_passed:
        is_first = all(each.has_passed for each in notebook.self_checks.values() if each.cell < self_check.cell)
        return "failed" if is_first else ""
    if verdict.own or any(not each.raised for each in _calls(name, work)):
        return ""
    return "passed" if check.trusts_self_check(work) else ""


def _calls(name: str, work: Work) -> list[Observation]:
    observations = work.run.observations if Published() in work.results else []
    return [each for each in observations if each.place.seen == "called" and each.place.name == name]


def _are_right(check: Check, results: list[Observation], work: Work) -> bool:
    """Then only hidden data tells the failures apart. A function's hidden calls always count."""
    return results[0].place.seen == "called" or check.is_answer(results[0].value, work.published)


def _rounded(value: Plain) -> object:
    if isinstance(value, Table):
        return [(title, _rounded(column)) for title, column in value.items()]
    largest = float(np.abs(value[np.isfinite(value)]).max(initial=0)) if value.dtype.kind == "f" else 0
    if not largest:
        return value.tolist()
    scale = 10.0 ** np.floor(np.log10(largest))
    return scale, (np.round(value / scale, DIGITS - 1) + 0.0).tolist()
