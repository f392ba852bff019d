"""A handout's self-checks: one line after each task, and one folded cell at the top that holds the helper."""

import builtins
import functools
import pprint
import textwrap
from collections.abc import Sequence
from contextlib import suppress

from grader.checks.check import Check
from grader.checks.matchers import asked_form, flaw
from grader.checks.reason import because
from grader.checks.references import Call, References
from grader.checks.self_checks import Bounded, Near, PassesCases, SameResults, SameValue, SelfChecking
from grader.checks.source.selfcheck import FUNCTION
from grader.checks.values.forms import time_columns
from grader.checks.values.previews import spelling_of
from grader.handouts import helper
from grader.handouts.bundle import bundled
from grader.handouts.fingerprints import answer_for, answer_near, mistake_for
from grader.handouts.helper import Json
from grader.handouts.literals import Speller, quoted
from grader.words.language import gettext, joined, translated
from grader.words.self_checks import HIDDEN_TOO, UNJUDGED
from grader.words.wording import told

FOLDED = {"jupyter": {"source_hidden": True}, "cellView": "form"}  # in JupyterLab, and in Colab
Judge = tuple[str, Json]  # the helper's function for a check, and what it is given


def cells_for(checks: Sequence[Check], references: References, files: Sequence[str]) -> tuple[str, dict[str, str]]:
    """The cell at the top, and the line of each check that has one."""
    judged = {check.name: each for check in checks if (each := _judge_for(check, references))}
    if not judged and not files:
        return "", {}
    entries = [f"{name!r}: ({judge}, {_spelt(given)})," for name, (judge, given) in judged.items()]
    handout = "\n".join(
        [f'"words": {_spelt(_words())},', f'"files": {_spelt(list(files))},', '"checks": {', *entries, "},"]
    )
    top = f"""\
# @title {gettext("Run this first. It sets up the self-checks, and holds no answer.")}
def {FUNCTION}(name):
    from builtins import globals  # helper {_version()}
{bundled(helper.__name__, "run", *sorted({judge for judge, _ in judged.values()}))}
    run(name, {FUNCTION}, globals(), {{
{textwrap.indent(handout, " " * 8)}
    }})


{FUNCTION}(None)"""
    return top, {name: f"{FUNCTION}({quoted(name)})" for name in judged}


def can_tell(check: Check, references: References) -> bool:
    """Whether its self-check can say that an answer is wrong, and that one is right."""
    judge, given = _judge_for(check, references) or ("is_there", {})
    if judge == "check_bound":
        return True
    if judge == "check_test":
        return gettext(HIDDEN_TOO) not in given["right"]
    answers = (
        [given["answer"]] if "answer" in given else [answer for error, answer in given.get("calls", ()) if not error]
    )
    has_both = all(any(each[what] for each in answer["prints"]) for answer in answers for what in ("enough", "needed"))
    return has_both and bool(answers or given.get("calls"))


def _spelt(data: object) -> str:
    return pprint.pformat(data, width=110, compact=True, sort_dicts=False)


def helper_source() -> str:
    """All of it, of which a handout has only what its checks use."""
    return bundled(helper.__name__, "run", "check_value", "check_function", "check_bound", "check_test")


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
        "wrong": told(because("other_value")),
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


def _judge_for(check: Check, references: References) -> Judge | None:
    way = check.self_checking(references)
    return _written(way, check) if way else None


@functools.singledispatch
def _written(way: SelfChecking, check: Check) -> Judge:
    return "is_there", {}


@_written.register
def _same_value(way: SameValue, check: Check) -> Judge:
    mistakes = [
        (translated(hint), mistake_for(value, way.matcher))
        for hint, value in way.mistakes
        if not flaw(value, way.value) and not way.matcher.matches(value, way.value)
    ]
    spellings = {each: told(because("unchanged_expression")) for each in way.restates} | {spelling_of(way.value): ""}
    return "check_value", {
        **({"spellings": {helper.digest(each): said for each, said in spellings.items()}} if way.restates else {}),
        "answer": answer_for(way.value, way.matcher, doubts_order=way.doubts_order),
        "form": told(asked_form(way.value)),
        "time_columns": time_columns(way.value),
        "mistakes": mistakes,
        "right": _right(has_draws=way.has_draws, has_rules=bool(check.rules)),
    }


@_written.register
def _near(way: Near, check: Check) -> Judge:
    return "check_value", {
        "answer": answer_near(way.middle, way.band),
        "form": told(asked_form(way.middle)),
        "mistakes": [],
        "right": _right(has_draws=way.has_draws, has_rules=bool(check.rules)),
    }


@_written.register
def _bounded(way: Bounded, check: Check) -> Judge:
    return "check_bound", {
        "bounds": (repr(way.least), repr(way.most)),  # as text, since infinity has no literal
        "wrong": told(way.objection),
        "right": _right(has_draws=way.has_draws, has_rules=bool(check.rules)),
    }


@_written.register
def _same_results(way: SameResults, check: Check) -> Judge:
    calls, lines, speller = list[Call](), ["calls = []"], Speller(taken={"calls", *vars(builtins)})
    with suppress(ValueError):  # then none is made
        lines = [f"calls = {speller.spell([list(call.arguments) for call in way.calls])}"]
        lines = [*(f"import {module}" for module in sorted(speller.imports)), *speller.definitions, *lines]
        calls = list(way.calls)
    returning = [call for call in calls if not call.raises]
    mistakes = [
        (translated(hint), [answer_for(call.mistakes[index], way.matcher) for call in returning])
        for index, hint in enumerate(way.hints if returning else ())
    ]
    answer = functools.partial(answer_for, matcher=way.matcher, doubts_order=way.doubts_order)
    return "check_function", {
        "arguments": "\n".join(lines),
        "calls": [(call.raises, {} if call.raises else answer(call.value)) for call in calls],
        "mistakes": mistakes,
        "right": _right(has_draws=way.has_draws, has_rules=bool(check.rules)),
    }


@_written.register
def _passes_cases(way: PassesCases, check: Check) -> Judge:
    shown_pass = joined([gettext("{name} passes the tests shown."), gettext(HIDDEN_TOO)])
    return "check_test", {
        "cases": [(case.style, case.shown.strip("\n"), translated(case.hint)) for case in way.cases],
        "right": shown_pass if check.has_hidden_part else gettext("{name} passes its tests."),
    }
