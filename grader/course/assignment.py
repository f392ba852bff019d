"""An assignment, solved on its published data: its checks, with their references."""

import pickle
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from grader.checks.kinds import simulation
from grader.checks.kinds.condition import Condition
from grader.checks.kinds.criterion import Criterion, CriterionCheck
from grader.checks.kinds.function import FunctionCheck
from grader.checks.kinds.marked import MarkedCheck
from grader.checks.kinds.score import Score
from grader.checks.kinds.test import Case, TestCheck
from grader.checks.kinds.value import ValueCheck
from grader.checks.luck import DRAWS_AGAINST_LUCK, draws_for
from grader.checks.matchers import Matcher, by_kind, rows
from grader.checks.references import Call, KnownMistake
from grader.checks.source.code import Code, constants_in
from grader.checks.typed_in import is_typed_in
from grader.checks.values.forms import Plain, Table, as_floats, is_text, object_in
from grader.checks.work import Check
from grader.course.data.held_out import read_labels
from grader.course.data.inputs import Data
from grader.course.data.numbers import DataNumbers
from grader.course.data.rows import Rows, read_rows, rows_to_keep
from grader.course.declared import Answer, Declared, Function, Satisfying, Scored, Test
from grader.course.lessons.lesson import Step
from grader.course.outline import Outline
from grader.course.references import Dataset, Solving, says_nothing
from grader.course.solution import Execute, Solution
from grader.course.solver import Solver
from grader.execute import portable
from grader.execute.job import BUNDLED_DATA
from grader.files import read_tree
from grader.intake.notebook import code_of
from grader.words.wording import worded

DIGITS = 3  # significant ones, to which an answer may be rounded under the default matcher
CHANCE_SIZE = 3  # so few whole numbers, booleans or words could stand under any name by chance
NEAR_ZERO = 1e-12  # what a function may return for an exact 0; less if all its results are below 1


@dataclass(eq=False, kw_only=True)
class Assignment(Outline):
    checks: dict[str, Check]
    published: Dataset
    solving: Solving
    tables: dict[str, Rows]  # the data files that have rows
    private: dict[str, bytes]  # files for the run of hidden tests alone

    @cached_property
    def rows_to_keep(self) -> dict[str, list[int]]:
        """A label that the solution spells out is one that students may look up."""
        statements = (each for lesson in self.lessons.values() for each in Code(code_of(lesson.solution)).statements)
        return rows_to_keep(self.tables, {each for each in constants_in(statements) if isinstance(each, str)})

    @property
    def automatic(self) -> dict[str, Check]:
        return {name: check for name, check in self.checks.items() if not isinstance(check, MarkedCheck)}

    @property
    def compared(self) -> dict[str, ValueCheck | FunctionCheck]:
        """The checks that compare with a reference."""
        return {name: check for name, check in self.checks.items() if isinstance(check, ValueCheck | FunctionCheck)}


def load_assignment(outline: Outline, execute: Execute) -> Assignment:
    solver = outline.solver
    for function in solver.functions.values():
        _check_arguments(function, solver)
    lessons = list(outline.lessons.values())
    solution = Solution(execute, lessons, outline.limits, solver.inputs, outline.data_files, outline.solved_modules)
    solving = Solving(solver, solution)
    published = solving.solve(
        Data(solver.read_inputs(solver.files), solver.files), is_hidden=False, is_for_students=True
    )
    for name, reason in published.unsolved.items():
        raise solver.fault(solver.declared[name].where, reason)
    solving.complete(published)
    for where, reason in published.unsolved_mistakes.items():
        raise solver.fault(where, reason)
    tables = read_rows({name: solver.files[name] for name in outline.data_files}) if solver.declared else {}
    checks: dict[str, Check] = {check.name: check for each in outline.lessons.values() for check in each.imported}
    for name, declared in solver.declared.items():
        can_vary = solver.draw or any(solver.inputs[each].file in tables for each in solver.inputs_of(declared))
        is_drawn = declared.confirm and bool(can_vary or (declared.from_solution and BUNDLED_DATA in published.read))
        checks[name] = _check(declared, published, solving, tables, outline.steps.get(name), is_drawn=is_drawn)
    for name, question in solver.questions.items():
        checks[name] = MarkedCheck(name=name, label=question.label, points=question.points)
    private = read_tree(outline.folder / "private")
    return Assignment(
        **vars(outline), checks=checks, published=published, solving=solving, tables=tables, private=private
    )


def _check_arguments(function: Function, solver: Solver) -> None:
    try:
        portable.dumps([function.calls, function.hidden_calls])
    except (pickle.PicklingError, TypeError, ValueError) as error:
        advice = "Make such an object in a @test"
        raise solver.fault(function.where, f"an argument cannot be sent to a notebook: {error}. {advice}") from None


def _check(
    declared: Declared,
    published: Dataset,
    solving: Solving,
    tables: dict[str, Rows],
    step: Step | None,
    *,
    is_drawn: bool,
) -> Check:
    name, solver = declared.name, solving.solver
    if isinstance(declared, Answer):
        return _value_check(declared, published, solver, tables, step, is_drawn=is_drawn)
    if isinstance(declared, Function):
        return _function_check(declared, published.references.calls[name], solver, is_drawn=is_drawn)
    if isinstance(declared, Test):
        source = solver.source_of(declared)
        case = Case(style="script", source=source, shown="" if declared.is_hidden else source, points=declared.points)
        return TestCheck(name=name, label=declared.label, points=declared.points, cases=(case,))
    return CriterionCheck(
        name=name,
        label=declared.label,
        points=declared.points,
        criterion=_criterion(declared, published, solving),
        may_be_typed=not isinstance(declared, Satisfying)
        or _may_be_typed(declared, published.references.values[name].value, step),
        confirm=is_drawn if isinstance(declared, Satisfying) else declared.confirm,
        inputs=solver.inputs_of(declared),
        rules=declared.rules,
    )


def _criterion(declared: Declared, published: Dataset, solving: Solving) -> Criterion:
    name, solver = declared.name, solving.solver
    if isinstance(declared, Scored):
        return Score(read_labels(declared, solver), declared.score, declared.bar, declared.is_loss)
    if isinstance(declared, Satisfying):
        if not np.asarray(solver.call(declared.condition, published.scope)).all():
            raise solver.fault(declared.where, f"the solution's own {name} does not satisfy {declared.condition.name}")
        return Condition(name, solver.inputs_of(declared), declared.bounds)
    seeds = range(1, simulation.SEEDS + 1)
    runs = [solving.solution.observe([name], {}, published, seed=seed) for seed in seeds]
    try:
        samples = np.array([run.values[name].value for run in runs], float)
    except (KeyError, TypeError, ValueError):
        reason = runs[0].errors.get(name, f"a simulated {name} must be a number, or an array of one shape")
        raise solver.fault(declared.where, reason) from None
    if not np.ptp(samples, axis=0).any():
        raise solver.fault(declared.where, f"the solution's {name} does not change with the random numbers")
    return simulation.Simulation(samples)


def _value_check(
    answer: Answer, published: Dataset, solver: Solver, tables: dict[str, Rows], step: Step | None, *, is_drawn: bool
) -> ValueCheck:
    matcher, reference = (
        _or_default(answer.match, by_kind(digits=DIGITS)),
        published.references.values[answer.name].value,
    )
    if says_nothing(reference):
        raise solver.fault(answer.where, f"the reference {answer.name} is empty or NaN")
    _check_reference(answer, matcher, reference, solver)
    numbers = DataNumbers(
        {name: value for name, value in published.inputs.items() if solver.inputs[name].file not in tables}, tables
    )
    with solver.blamed(answer.where):
        draws = (answer.draws or draws_for(reference, matcher, numbers.rows, numbers.holds)) if is_drawn else 0
    return ValueCheck(
        name=answer.name,
        label=answer.label,
        points=answer.points,
        matcher=matcher,
        draws=draws,
        pinned=_could_match_by_chance(reference, is_drawn=is_drawn) if answer.pinned is None else answer.pinned,
        implied=answer.implied,
        follow_through=answer.follow_through or 0,
        may_be_typed=_may_be_typed(answer, reference, step),
        picked_from=step.sources[-1:] if step and _is_one_label(reference) else (),
        read_off=step.sources if step and _is_a_conclusion(reference, step) else (),
        sources=solver.earlier(answer),
        inputs=solver.inputs_of(answer),
        mistakes=_mistakes(answer, solver),
        rules=answer.rules,
    )


def _or_default(matcher: Matcher | None, default: Matcher) -> Matcher:
    return replace(matcher, match=default) if isinstance(matcher, rows) and not matcher.match else matcher or default


def _may_be_typed(declared: Declared, reference: Plain, step: Step | None) -> bool:
    return not declared.confirm or bool(step and is_typed_in(reference, step.way))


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


def _function_check(function: Function, calls: list[Call], solver: Solver, *, is_drawn: bool) -> FunctionCheck:
    floats = [call.value for call in calls if not isinstance(call.value, Table) and call.value.dtype.kind == "f"]
    scale = max((float(np.abs(value[np.isfinite(value)]).max(initial=0)) for value in floats), default=1.0)
    default = by_kind(strict=True, atol=NEAR_ZERO * min(scale, 1), digits=DIGITS, to_whole=False)
    matcher = _or_default(function.match, default)
    if not calls:
        raise solver.fault(function.where, f"{function.name} has nothing to be called with")
    for call in calls:
        if kind := object_in(call.value):
            raise solver.fault(
                function.where, f"{function.name}() returns a {kind}, which cannot be compared. Write a @test"
            )
        _check_reference(function, matcher, call.value, solver)
    return FunctionCheck(
        name=function.name,
        label=function.label,
        points=function.points,
        matcher=matcher,
        draws=_function_draws(function, is_drawn=is_drawn),
        per_call=function.per_call,
        parameters=["…"] if function.from_solution else function.needs,
        mistakes=_mistakes(function, solver),
        rules=function.rules,
    )


def _function_draws(function: Function, *, is_drawn: bool) -> int:
    if function.from_solution:  # its hidden calls are listed, so a second draw would only repeat them
        return 1 if function.hidden_calls else 0
    return DRAWS_AGAINST_LUCK if is_drawn else 0


def _mistakes(declared: Declared, solver: Solver) -> list[KnownMistake]:
    return [KnownMistake(each.hint, each.credit, solver.inputs_of(each)) for each in declared.mistakes]


def _check_reference(declared: Declared, matcher: Matcher, reference: Plain, solver: Solver) -> None:
    with solver.blamed(declared.where):
        if not matcher.matches(reference, reference):
            difference = worded([matcher.difference(reference, reference)])
            raise solver.fault(declared.where, f"the reference {declared.name} would not pass: {difference}")
