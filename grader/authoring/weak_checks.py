"""What `verify` tries on an assignment, so that the instructor learns of a weak check before the students do."""

import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import numpy as np

from grader.authoring.variants import Variant, variants_of
from grader.checks.kinds.criterion import CriterionCheck
from grader.checks.kinds.function import FunctionCheck
from grader.checks.kinds.score import Score
from grader.checks.kinds.value import ValueCheck
from grader.checks.luck import DRAWS_AGAINST_LUCK, times
from grader.checks.matchers import exact, labels, up_to_scale
from grader.checks.observations import NOTHING
from grader.checks.references import References
from grader.checks.source.code import Code
from grader.checks.values.forms import Plain, Table
from grader.checks.work import Check
from grader.course.assignment import Assignment
from grader.course.data.draws import Draws
from grader.course.lessons.modules import Module, definitions_in
from grader.handouts.release import released
from grader.intake.notebook import Cell, code_of, numbered

# Whether a notebook and its modules pass all of these checks, with so many seconds for each cell.
Passes = Callable[[Assignment, list[Cell], dict[str, bytes], Collection[str], float], bool]

TRIES = 3  # calls of `@hidden`, of which one must change something
PATIENCE = 0.2  # seconds that a variant's cell may take beyond the whole solution
FAR_OFF = 1.2  # times the answer


def weak_checks(assignment: Assignment, draws: Draws, passes: Passes) -> Iterator[str]:
    yield from _open_to_typing(assignment, draws)
    yield from _odd_tolerances(assignment)
    yield from _slips_that_pass(assignment, passes)


def changes_nothing(assignment: Assignment, draws: Draws) -> bool:
    """Whether its `@hidden` function leaves every answer and every call as published."""
    published = assignment.published.references

    def results(references: References) -> list[Plain]:
        return [
            each.value
            for name in [*published.values, *published.calls]
            if name not in listed
            for each in references.of(name)
        ]

    listed = {name for name, each in assignment.solver.functions.items() if each.from_solution}
    hidden = (assignment.solving.solve(draws.drawn(), is_hidden=False).references for _ in range(TRIES))
    return all(all(map(exact(strict=True).matches, results(each), results(published))) for each in hidden)


def _slips_that_pass(assignment: Assignment, passes: Passes) -> Iterator[str]:
    """One in a cell is judged by the checks of its own task, and one in a module by all."""
    solutions, solved = released(assignment, solved=True), assignment.solved_modules
    for name, lesson in assignment.lessons.items():
        cells, began = solutions[name], time.monotonic()
        if not lesson.steps or not passes(
            assignment, numbered(cells), solved, lesson.steps, assignment.limits.cell_seconds
        ):
            continue
        seconds = PATIENCE + time.monotonic() - began  # a slip may make a loop endless
        imports = Code(code_of(lesson.solution)).imports
        for task in sorted({step.task for step in lesson.steps.values() if step.task}):
            checks = [check for check, step in lesson.steps.items() if step.task == task]
            where = f"cell {task} of {name}" if len(assignment.lessons) > 1 else f"cell {task}"
            secret = [line for parts in lesson.splits if parts.cell.number == task for line in parts.secret_lines]
            for variant in variants_of(lesson.solution[task - 1].source, secret, imports):
                slipped = [replace(cell, source=variant.source) if cell.number == task else cell for cell in cells]
                if passes(assignment, numbered(slipped), solved, checks, seconds):
                    yield f"{variant.slip}, {where} still earns full marks."
        for file, defined in (each for step in lesson.steps.values() for each in step.definitions):
            for variant in _variants_in(assignment.modules[file], defined):
                if passes(assignment, numbered(cells), solved | {file: variant.source.encode()}, lesson.steps, seconds):
                    yield f"{variant.slip}, {defined} in {file} still earns full marks."


def _variants_in(module: Module, name: str) -> list[Variant]:
    lines, secret = module.solution.split("\n"), module.parts.secret_lines
    own = [lines[index] for span in definitions_in(module.solution, [name]) for index in span if lines[index] in secret]
    return variants_of(module.solution, own, Code.of_module(module.solution).imports)


def _odd_tolerances(assignment: Assignment) -> Iterator[str]:
    published = assignment.published.references
    for name, check in assignment.checks.items():
        if isinstance(check, CriterionCheck) and isinstance(score := check.criterion, Score):
            classes, counts = np.unique(score.labels, return_counts=True)
            guess = score.labels.mean() if score.labels.dtype.kind == "f" else classes[counts.argmax()]
            if score.objection(np.full(score.labels.shape, guess), published) is None:
                yield f"One guess for every row reaches the bar of `{name}`."
        if not isinstance(check, ValueCheck):
            continue
        answer, matcher = published.values[name].value, check.matcher
        far = times(answer, FAR_OFF)
        if (
            not isinstance(matcher, up_to_scale | labels)
            and not exact().matches(far, answer)
            and matcher.matches(far, answer)
        ):
            yield f"An answer that is {FAR_OFF - 1:.0%} too large passes `{name}`."
        if isinstance(answer, Table) or answer.ndim or assignment.solver.declared[name].match:
            continue
        if answer.dtype.kind == "f" and not matcher.matches(np.asarray(answer.round(2)), answer):
            yield f"A solution that rounds to two places loses `{name}`. Say so in the task, or give it a tolerance."


def _open_to_typing(assignment: Assignment, draws: Draws) -> Iterator[str]:
    published = assignment.published.references
    for name, declared in assignment.solver.declared.items():
        check = assignment.checks[name]
        hidden = (draws[draw].references for draw in range(DRAWS_AGAINST_LUCK))
        if not declared.confirm:
            continue
        if isinstance(check, FunctionCheck) and declared.from_solution and not check.draws:
            yield f"The results of {name}() can be typed in. Give it hidden_calls=."
        elif name in published.values or name in published.calls:
            if not any(_changes(check, published, references) for references in hidden):
                yield f"`{name}` can be typed in: no hidden data changes it. Add a @hidden draw, or say confirm=False."
        elif isinstance(check, CriterionCheck) and isinstance(check.criterion, Score):
            rows = len(check.criterion.labels)
            if not any(len(table) == rows for table in assignment.tables.values()):
                yield f"`{name}` can be typed in: no data file has its {rows} rows."


def _changes(check: Check, published: References, hidden: References) -> bool:
    """Whether the published answer would be wrong on the hidden data."""
    pairs = list(zip(published.of(check.name), hidden.of(check.name), strict=False))
    if any(new.value is NOTHING for _, new in pairs):
        return False
    if isinstance(check, ValueCheck | FunctionCheck):
        return not all(check.matcher.confirms(old.value, new.value) for old, new in pairs)
    return not hidden.conditions[check.name](pairs[0][0].value)
