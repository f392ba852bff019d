"""Telling a handout's given cells from the student's, and finding its tasks in their notebook."""

from grader.checks.notebook import Task
from grader.checks.source.code import Code, Parsed, Statement, parse
from grader.checks.source.selfcheck import FUNCTION, checked_name, is_self_check
from grader.course.lessons.lesson import Lesson
from grader.intake.notebook import Cell
from grader.recognising.copies import Copies, given_cells

# A notebook holds the handout if it has half of the given code cells, and at least this many.
# Fewer, such as the imports, may be typed alike by chance.
TELLING_CELLS = 3
TELLING_PROMPT = 40  # characters of the text that sets a task; a shorter one, such as "Task 1", may be typed too


def given_and_tasks(copies: Copies, code: Code) -> tuple[frozenset[Statement], dict[str, Task]]:
    """The notebook's statements that came with the handout, and by check where its task lies."""
    lesson, cells, copy_of = copies.lesson, copies.cells, copies.numbers
    self_checks = {cell.number: checked_name(cell.source) for cell in cells if _has_self_check(cell)}
    held = _held_tasks(lesson, copy_of, self_checks)
    given: set[Statement] = set()
    for number in self_checks:
        statements = code.in_cell.get(number, [])
        given.update(each for each in statements if _is_ours(each.parsed))
    for original, copy in copy_of.items():
        given |= _unchanged(lesson.handout[original - 1], [copy], code)
    if not held:  # someone who types along with a lesson writes given lines too, but on their own data
        first_own = next((each.index for each in code.statements if each not in given), len(code.statements))
        return frozenset(code.statements[:first_own]), {}
    written_in = {number for number in self_checks if not given.issuperset(code.in_cell.get(number, [])[:1])}
    tasks = lesson.tasks.union(lesson.task_of.values())
    regions = {task: _region(task, lesson, copy_of, self_checks, written_in, len(cells)) for task in tasks}
    for task, region in regions.items():
        given |= _unchanged(lesson.handout[task - 1], region, code)
    return frozenset(given), {name: _task(name, lesson, regions, code) for name in held}


def _held_tasks(lesson: Lesson, copy_of: dict[int, int], self_checks: dict[int, str]) -> list[str]:
    """The checks whose tasks the notebook has: all if it began from the handout, or else those that it shows."""
    given_code = [cell.number for cell in given_cells(lesson) if cell.kind == "code"]
    kept = sum(number in copy_of for number in given_code)
    if kept >= max(TELLING_CELLS, len(given_code) / 2):
        return list(lesson.task_of)
    return [name for name in lesson.task_of if name in self_checks.values() or _is_marked(name, lesson, copy_of)]


def _has_self_check(cell: Cell) -> bool:
    return cell.kind == "code" and FUNCTION in cell.source and any(map(_is_ours, parse(cell.source)))


def _is_ours(parsed: Parsed) -> bool:
    return any(map(is_self_check, parsed.nodes[:1]))


def _is_marked(name: str, lesson: Lesson, copy_of: dict[int, int]) -> bool:
    """Whether the notebook has the task's own cell, or the text that sets it."""
    task = lesson.task_of[name]
    if task in copy_of and task in lesson.tasks:
        return True
    if task <= 1:
        return False
    prompt = lesson.handout[task - 2]  # the cell above it, as numbers count from 1
    return prompt.kind == "markdown" and len(prompt.source) >= TELLING_PROMPT and prompt.number in copy_of


def _region(
    task: int, lesson: Lesson, copy_of: dict[int, int], self_checks: dict[int, str], written_in: set[int], size: int
) -> range:
    """All between the handout's cells before and after the task, so also what the student added there.

    That includes a self-check's cell that is `written_in`: one that begins with the student's own code.
    """
    before = [copy_of[original] for original in sorted(copy_of) if original < task]
    start = before[-1] if before else 0
    if task in copy_of:  # wherever it was moved
        start = max((number for number in [*copy_of.values(), *self_checks] if number < copy_of[task]), default=0)
    later = [number for original, number in copy_of.items() if original > task or task in copy_of]
    later += [number for number, name in self_checks.items() if lesson.task_of.get(name, 0) >= task]
    end = min((number for number in later if number > max(start, copy_of.get(task, 0))), default=size + 1)
    last = end if end in written_in else end - 1
    return range(start + 1, last + 1)


def _unchanged(original: Cell, numbers: range | list[int], code: Code) -> set[Statement]:
    """The statements of the handout's cell that stand unchanged in these cells of the notebook."""
    if original.kind != "code":
        return set()
    texts = {each.text for each in parse(original.source)}
    return {each for number in numbers for each in code.in_cell.get(number, []) if each.parsed.text in texts}


def _task(name: str, lesson: Lesson, regions: dict[int, range], code: Code) -> Task:
    def cells_in(task: int) -> list[int]:
        return [number for number in code.cells if number in regions.get(task, ())]

    own, answering = cells_in(lesson.task_of[name]), cells_in(lesson.steps[name].end if name in lesson.steps else 0)
    return Task(frozenset(own), own[-1] if own else 0, answering[-1] if answering else 0)
