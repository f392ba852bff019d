"""What `verify` tries on an assignment, so that the instructor learns of a weak check before the students do."""

import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from grader.authoring.variants import Variant, variants_of
from grader.checks.check import Trial
from grader.checks.luck import DRAWS_AGAINST_LUCK
from grader.checks.matchers import exact
from grader.checks.references import References
from grader.checks.source.code import Code
from grader.checks.values.forms import Plain
from grader.course.assignment import Assignment
from grader.course.data.draws import Draws
from grader.course.lessons.modules import Module, definitions_in
from grader.handouts.release import released
from grader.intake.notebook import Cell, code_of, numbered

# Whether a notebook and its modules pass all of these checks, with so many seconds for each cell.
Passes = Callable[[Assignment, list[Cell], dict[str, bytes], Collection[str], float], bool]

TRIES = 3  # calls of `@hidden`, of which one must change something
PATIENCE = 0.2  # seconds that a variant's cell may take beyond the whole solution


def weak_checks(assignment: Assignment, draws: Draws, passes: Passes) -> Iterator[str]:
    row_counts = set(map(len, assignment.tables.values()))
    for check in assignment.checks.values():
        hidden = (draws[draw].references for draw in range(DRAWS_AGAINST_LUCK))
        yield from check.weaknesses(Trial(assignment.published.references, hidden, row_counts))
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
