"""A handout's self-checks: one line after each task, and one folded cell at the top that holds the helper."""

import builtins
import functools
import pprint
import textwrap
from collections.abc import Sequence
from contextlib import suppress

from grader.checks.kinds.criterion import CriterionCheck
from grader.checks.kinds.function import FunctionCheck
from grader.checks.kinds.simulation import Simulation
from grader.checks.kinds.test import TestCheck
from grader.checks.kinds.value import ValueCheck
from grader.checks.matchers import asked_form, flaw
from grader.checks.reason import Reason, because
from grader.checks.references import References
from grader.checks.source.selfcheck import FUNCTION
from grader.checks.work import Check
from grader.handouts import helper
from grader.handouts.bundle import bundled
from grader.handouts.fingerprints import answer_for, mistake_for, simulated
from grader.handouts.helper import Json
from grader.handouts.literals import Speller, quoted
from grader.words.language import gettext, joined, translated
from grader.words.self_checks import HIDDEN_TOO, UNJUDGED
from grader.words.wording import SENTENCES

FOLDED = {"jupyter": {"source_hidden": True}, "cellView": "form"}  # in JupyterLab, and in Colab
Told = tuple[str, Json]  # the helper's function for a check, and what it is given


def cells_for(checks: Sequence[Check], references: References, files: Sequence[str]) -> tuple[str, dict[str, str]]:
    """The cell at the top, and the line of each check that has one."""
    told = {check.name: each for check in checks if (each := _told(check, references))}
    if not told and not files:
        return "", {}
    entries = [f"{name!r}: ({judge}, {_spelt(given)})," for name, (judge, given) in told.items()]
    handout = "\n".join(
        [f'"words": {_spelt(_words())},', f'"files": {_spelt(list(files))},', '"checks": {', *entries, "},"]
    )
    top = f"""\
# @title {gettext("Run this first. It sets up the self-checks, and holds no answer.")}
def {FUNCTION}(name):
    from builtins import globals  # helper {_version()}
{bundled(helper.__name__, "run", *sorted({judge for judge, _ in told.values()}))}
    run(name, {FUNCTION}, globals(), {{
{textwrap.indent(handout, " " * 8)}
    }})


{FUNCTION}(None)"""
    return top, {name: f"{FUNCTION}({quoted(name)})" for name in told}


def can_tell(check: Check, references: References) -> bool:
    """Whether its self-check can say that an answer is wrong, and that one is right."""
    judge, given = _told(check, references) or ("is_there", {})
    if judge == "check_test":
        return gettext(HIDDEN_TOO) not in given["right"]
    answers = (
        [given["answer"]] if "answer" in given else [answer for error, answer in given.get("calls", ()) if not error]
    )
    has_both = all(any(each[what] for each in answer["prints"]) for answer in answers for what in ("enough", "needed"))
    return has_both and bool(answers or given.get("calls"))


def _spelt(data: object) -> str:
    return pprint.pformat(data, width=110, compact=True, sort_dicts=False)


def _worded(reason: Reason) -> str:
    return gettext(SENTENCES[reason.key]).format_map(reason.arguments)


def helper_source() -> str:
    """All of it, of which a handout has only what its checks use."""
    return bundled(helper.__name__, "run", "check_value", "check_function", "check_test")


def _version() -> str:
    return helper.digest(helper_source())


def is_current(top_cell: str) -> bool:
    return f"# helper {_version()}" in top_cell


def _words() -> dict[str, str]:
    advice = gettext(
        "This notebook needs {files} from the handout's folder. In Colab, click the folder icon \n"
        "on the left and upload them there. In Jupyter, put them beside the notebook. Then run this cell again."
    )
    return {
        "no_data": advice.replace("\n", ""),
        "unset": gettext("Store your answer under the name {name}, and run its cell."),
        "undefined": gettext("Define a function named {name}, and run its cell."),
        "unjudged": joined([gettext("{name} is set."), gettext(UNJUDGED)]),
        "unsure": joined([gettext("{name} has the right form."), gettext(UNJUDGED)]),
        "wrong": _worded(because("other_value")),
        "wrong_call": gettext("{name}({arguments}) gave {result}, which is not right."),
        "should_raise": gettext("{name}({arguments}) should raise {error}."),
        "example": gettext("{name}: an example gave something else, as shown above."),
    }


def _right(*, has_draws: bool, has_rules: bool) -> str:
    said = [gettext("{name} is right for this data.")]
    if has_draws and has_rules:
        said.append(gettext("Grading also tries other data and checks the task's rules."))
    elif has_draws:
        said.append(gettext("Grading also tries other data."))
    elif has_rules:
        said.append(gettext("Grading also checks the task's rules."))
    return joined(said)


@functools.singledispatch
def _told(check: Check, references: References) -> Told | None:
    """Of a kind that says no more, a student is told only that the name is set."""
    return "is_there", {}


@_told.register
def _of_a_value(check: ValueCheck, references: References) -> Told:
    reference, matcher = references.values[check.name], check.matcher
    mistakes = [
        (translated(mistake.hint), mistake_for(value, matcher))
        for mistake, value in zip(check.mistakes, reference.mistakes, strict=True)
        if not flaw(value, reference.value) and not matcher.matches(value, reference.value)
    ]
    return "check_value", {
        "answer": answer_for(reference.value, matcher),
        "form": _worded(asked_form(reference.value)),
        "mistakes": mistakes,
        "right": _right(has_draws=bool(check.draws), has_rules=bool(check.rules)),
    }


@_told.register
def _of_a_criterion(check: CriterionCheck, references: References) -> Told:
    if not isinstance(check.criterion, Simulation):  # the others would need the labels, or the instructor's code
        return "is_there", {}
    return "check_value", {
        "answer": simulated(check.criterion),
        "form": _worded(asked_form(check.criterion.samples[0])),
        "mistakes": [],
        "right": _right(has_draws=check.confirm, has_rules=bool(check.rules)),
    }


@_told.register
def _of_a_function(check: FunctionCheck, references: References) -> Told:
    calls, lines, speller = [], ["calls = []"], Speller(taken={"calls", *vars(builtins)})
    with suppress(ValueError):  # then none is made
        lines = [f"calls = {speller.spell([list(call.arguments) for call in references.calls[check.name]])}"]
        lines = [*(f"import {module}" for module in sorted(speller.imports)), *speller.definitions, *lines]
        calls = references.calls[check.name]
    returning = [call for call in calls if not call.raises]
    mistakes = [
        (translated(mistake.hint), [answer_for(call.mistakes[index], check.matcher) for call in returning])
        for index, mistake in enumerate(check.mistakes if returning else ())
    ]
    return "check_function", {
        "arguments": "\n".join(lines),
        "calls": [(call.raises, {} if call.raises else answer_for(call.value, check.matcher)) for call in calls],
        "mistakes": mistakes,
        "right": _right(has_draws=bool(check.draws), has_rules=bool(check.rules)),
    }


@_told.register
def _of_a_test(check: TestCheck, references: References) -> Told | None:
    cases = [(case.style, case.shown.strip("\n"), translated(case.hint)) for case in check.cases if case.shown.strip()]
    if not cases or any(case.style == "cell" for case in check.cases):
        return None
    shown_pass = joined([gettext("{name} passes the tests shown."), gettext(HIDDEN_TOO)])
    return "check_test", {
        "cases": cases,
        "right": shown_pass if check.has_hidden_part else gettext("{name} passes its tests."),
    }
