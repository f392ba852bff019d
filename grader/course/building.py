"""From a declaration, and what the solution makes of it, to its check. A new kind registers with `check_for`."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.checks.check import Check
from grader.checks.kinds.condition import Condition
from grader.checks.kinds.function import FunctionCheck
from grader.checks.kinds.marked import MarkedCheck
from grader.checks.kinds.score import Score
from grader.checks.kinds.simulation import SEEDS, Simulation
from grader.checks.kinds.test import TestCheck
from grader.checks.kinds.value import ValueCheck
from grader.checks.luck import DRAWS_AGAINST_LUCK, draws_for
from grader.checks.matchers import Matcher, by_kind
from grader.checks.needs import Case
from grader.checks.references import KnownMistake
from grader.checks.source.code import constants_in
from grader.checks.typed_in import is_typed_in
from grader.checks.values.forms import Plain, Table, as_floats, is_text, object_in
from grader.checks.values.previews import spelling_of
from grader.course.data.held_out import read_labels
from grader.course.data.numbers import DataNumbers
from grader.course.data.rows import Rows
from grader.course.declared import Answer, Declared, Function, Satisfying, Scored, Simulated, Test, marked
from grader.course.lessons.lesson import Step
from grader.course.references import Dataset, Solving, says_nothing
from grader.course.solver import Solver
from grader.course.sorting import matcher_for
from grader.words.wording import worded

DIGITS = 3  # significant ones, to which an answer may be rounded under the default matcher
CHANCE_SIZE = 3  # so few whole numbers, booleans or words could stand under any name by chance
NEAR_ZERO = 1e-12  # what a function may return for an exact 0; less if all its results are below 1


@dataclass(frozen=True)
class Setting:
    """Of one declaration."""

    solving: Solving
    published: Dataset
    tables: dict[str, Rows]  # the data files that have rows
    step: Step | None
    is_drawn: bool  # hidden data can change its answer

    @property
    def solver(self) -> Solver:
        return self.solving.solver


@functools.singledispatch
def check_for(declared: Declared, setting: Setting) -> Check:
    raise NotImplementedError(type(declared).__name__)


def question_for(name: str, question: marked) -> Check:
    return MarkedCheck(name=name, label=question.label, points=question.points)


def common(declared: Declared) -> dict[str, Any]:
    """The fields that every check takes from its declaration."""
    return {field: getattr(declared, field) for field in ("name", "label", "points", "confirm", "rules")}


@check_for.register
def _value(answer: Answer, setting: Setting) -> Check:
    solver, published, step = setting.solver, setting.published, setting.step
    reference = published.references.values[answer.name].value
    matcher, doubts_order = matcher_for(answer.match, by_kind(digits=DIGITS), step, [reference])
    if says_nothing(reference):
        raise solver.fault(answer.where, f"the reference {answer.name} is empty or NaN")
    _check_reference(answer, matcher, reference, solver)
    typed = {name: each for name, each in published.inputs.items() if solver.inputs[name].file not in setting.tables}
    numbers = DataNumbers(typed, setting.tables)
    with solver.blamed(answer.where):
        draws = (answer.draws or draws_for(reference, matcher, numbers.rows, numbers.holds)) if setting.is_drawn else 0
    may_be_chance = _could_match_by_chance(reference, is_drawn=setting.is_drawn)
    return ValueCheck(
        **common(answer),
        matcher=matcher,
        draws=draws,
        pinned=may_be_chance if answer.pinned is None else answer.pinned,
        implied=answer.implied,
        follow_through=answer.follow_through or 0,
        may_be_typed=_may_be_typed(answer, reference, step),
        picked_from=step.sources[-1:] if step and _is_one_label(reference) else (),
        read_off=step.sources if step and _is_a_conclusion(reference, step) else (),
        doubts_order=doubts_order,
        restates=_restated(reference, matcher, setting),
        sources=solver.earlier(answer),
        inputs=solver.inputs_of(answer),
        mistakes=_mistakes(answer, solver),
    )


@check_for.register
def _function(function: Function, setting: Setting) -> Check:
    solver, calls = setting.solver, setting.published.references.calls[function.name]
    floats = [call.value for call in calls if not isinstance(call.value, Table) and call.value.dtype.kind == "f"]
    scale = max((float(np.abs(value[np.isfinite(value)]).max(initial=0)) for value in floats), default=1.0)
    default = by_kind(strict=True, atol=NEAR_ZERO * min(scale, 1), digits=DIGITS, to_whole=False)
    matcher, doubts_order = matcher_for(function.match, default, setting.step, [call.value for call in calls])
    if not calls:
        raise solver.fault(function.where, f"{function.name} has nothing to be called with")
    if all(call.text == "None" for call in calls):
        slip = f"{function.name}() returns nothing in any call, as an empty function would"
        raise solver.fault(function.where, f"{slip}. To check what it prints or changes, write a @test")
    for call in calls:
        if kind := object_in(call.value):
            slip = f"{function.name}() returns a {kind}, which cannot be compared. Write a @test"
            raise solver.fault(function.where, slip)
        _check_reference(function, matcher, call.value, solver)
    return FunctionCheck(
        **common(function),
        matcher=matcher,
        draws=_function_draws(function, is_drawn=setting.is_drawn),
        doubts_order=doubts_order,
        per_call=function.per_call,
        has_listed_calls=function.from_solution,
        parameters=["…"] if function.from_solution else function.needs,
        mistakes=_mistakes(function, solver),
    )


@check_for.register
def _test(test: Test, setting: Setting) -> Check:
    source = setting.solver.source_of(test)
    case = Case(style="script", source=source, shown="" if test.is_hidden else source, points=test.points)
    return TestCheck(**common(test), cases=(case,))


@check_for.register
def _score(scored: Scored, setting: Setting) -> Check:
    return Score(
        **common(scored),
        inputs=setting.solver.inputs_of(scored),
        labels=read_labels(scored, setting.solver),
        score=scored.score,
        bar=scored.bar,
        is_loss=scored.is_loss,
    )


@check_for.register
def _condition(declared: Satisfying, setting: Setting) -> Check:
    name, solver, published = declared.name, setting.solver, setting.published
    if not np.asarray(solver.call(declared.condition, published.scope)).all():
        raise solver.fault(declared.where, f"the solution's own {name} does not satisfy {declared.condition.name}")
    return Condition(
        **common(declared),
        inputs=solver.inputs_of(declared),
        may_be_typed=_may_be_typed(declared, published.references.values[name].value, setting.step),
        draws=DRAWS_AGAINST_LUCK if setting.is_drawn else 0,
        bounds=declared.bounds,
    )


@check_for.register
def _simulation(declared: Simulated, setting: Setting) -> Check:
    name, solver = declared.name, setting.solver
    runs = [setting.solving.solution.observe([name], {}, setting.published, seed=seed + 1) for seed in range(SEEDS)]
    try:
        samples = np.array([run.values[name].value for run in runs], float)
    except (KeyError, TypeError, ValueError):
        reason = runs[0].errors.get(name, f"a simulated {name} must be a number, or an array of one shape")
        raise solver.fault(declared.where, reason) from None
    if not np.ptp(samples, axis=0).any():
        raise solver.fault(declared.where, f"the solution's {name} does not change with the random numbers")
    return Simulation(**common(declared), inputs=solver.inputs_of(declared), samples=samples)


def _may_be_typed(declared: Declared, reference: Plain, step: Step | None) -> bool:
    return not declared.confirm or bool(step and is_typed_in(reference, step.way))


def _restated(reference: Plain, matcher: Matcher, setting: Setting) -> list[str]:
    """The expressions that its task starts from, where they are the answer in another form."""
    step = setting.step
    if not step or not spelling_of(reference):
        return []
    given = {name for each in step.way if each.cell < step.task and not each.is_import for name in each.parsed.binds}
    names = sorted(given.intersection(name for each in step.way if each.cell == step.task for name in each.reads))
    values = [each.value for each in setting.solving.solution.observe(names, {}, setting.published).values.values()]
    spellings = {spelling_of(value) for value in values if spelling_of(value) and matcher.matches(value, reference)}
    return [] if spelling_of(reference) in spellings else sorted(spellings)


def _is_one_label(reference: Plain) -> bool:
    return not isinstance(reference, Table) and not reference.ndim and is_text(reference)


def _is_a_conclusion(reference: Plain, step: Step) -> bool:
    """Yes or no, or a word that the solution itself spells out."""
    if isinstance(reference, Table) or reference.ndim:
        return False
    return reference.dtype.kind == "b" or (is_text(reference) and reference.item() in constants_in(step.way[-1:]))


def _could_match_by_chance(reference: Plain, *, is_drawn: bool) -> bool:
    """Whether an unrelated value could pass for it, so that only the check's own name may count."""
    if isinstance(reference, Table):
        return False
    is_whole = is_text(reference) or bool((as_floats(reference) == as_floats(reference).round()).all())
    return not is_drawn or (is_whole and reference.size <= CHANCE_SIZE)


def _function_draws(function: Function, *, is_drawn: bool) -> int:
    if function.from_solution:  # its hidden calls are listed, so a second draw would only repeat them
        return 1 if function.hidden_calls else 0
    return DRAWS_AGAINST_LUCK if is_drawn else 0


def _mistakes(declared: Declared, solver: Solver) -> list[KnownMistake]:
    return [KnownMistake(each.hint, each.credit, solver.inputs_of(each)) for each in declared.mistakes]


def _check_reference(declared: Declared, matcher: Matcher, reference: Plain, solver: Solver) -> None:
    with solver.blamed(declared.where):
        if not matcher.matches(reference, reference):
            difference = worded(matcher.difference(reference, reference))
            raise solver.fault(declared.where, f"the reference {declared.name} would not pass: {difference}")
