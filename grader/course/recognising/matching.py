"""Telling a handout's given cells from the student's, and finding its tasks in their notebook."""

import functools
import itertools
import re
from collections import defaultdict

from grader.checks.source.code import Code, Parsed, Statement, parse
from grader.checks.source.selfcheck import FUNCTION, OLD_MODULE, checked_name, is_self_check
from grader.checks.work import Task
from grader.course.handouts.positions import handout_ids
from grader.course.lessons.lesson import Lesson
from grader.intake.notebook import Cell

OLD_SELF_CHECK = re.compile(r"""grade_self_check(?:"\)\.check\("\w+"\)\s*\Z|"\]\.require_data\(\)\s*\Z)""")
ALIKE = 0.6  # the share of a given cell's lines that an edited copy still has
ALIKE_BY_ID = 0.2  # ids count cells, so after a new release one may name another cell
TELLING_CELLS = 3  # fewer given cells, such as the imports, may be typed alike by chance
TELLING_PROMPT = 40  # characters; a shorter one, such as "Task 1", may be too


def given_and_tasks(lesson: Lesson, cells: list[Cell], code: Code) -> tuple[frozenset[Statement], dict[str, Task]]:
    twins = _twins(lesson, cells)
    self_checks = {cell.number: checked_name(cell.source) for cell in cells if _has_self_check(cell)}
    given_code = [cell.number for cell in _given(lesson) if cell.kind == "code"]
    kept = sum(number in twins for number in given_code)
    is_handout = kept >= max(TELLING_CELLS, len(given_code) / 2)
    held = [
        name for name in lesson.task_of if is_handout or name in self_checks.values() or _is_marked(name, lesson, twins)
    ]
    given = {
        statement
        for number in self_checks
        for statement in code.in_cell.get(number, [])
        if _is_ours(statement.parsed) or _is_old_self_check(code.cells[number])
    }
    for original, twin in twins.items():
        given |= _unchanged(lesson.handout[original - 1], [twin], code)
    if not held:  # someone who types along with a lesson writes given lines too, but on their own data
        first_own = next((each.index for each in code.statements if each not in given), len(code.statements))
        return frozenset(code.statements[:first_own]), {}
    written_in = {number for number in self_checks if not given.issuperset(code.in_cell.get(number, [])[:1])}
    regions = {
        task: _region(task, lesson, twins, self_checks, written_in, len(cells))
        for task in lesson.tasks | {*lesson.task_of.values()}
    }
    for task, region in regions.items():
        given |= _unchanged(lesson.handout[task - 1], region, code)
    return frozenset(given), {name: _task(regions[lesson.task_of[name]], code) for name in held}


def _given(lesson: Lesson) -> list[Cell]:
    """A blank cell is not released."""
    return [cell for cell in lesson.handout if cell.number not in lesson.tasks and cell.source.strip()]


def _has_self_check(cell: Cell) -> bool:
    if cell.kind != "code":
        return False
    return _is_old_self_check(cell.source) or (FUNCTION in cell.source and any(map(_is_ours, parse(cell.source))))


def _is_ours(parsed: Parsed) -> bool:
    return any(map(is_self_check, parsed.nodes[:1]))


def _is_old_self_check(source: str) -> bool:
    """An earlier handout's check cell, of one statement, or its set-up cell, of four, with nothing added."""
    return OLD_MODULE in source and len(parse(source)) in (1, 4) and bool(OLD_SELF_CHECK.search(source))


@functools.lru_cache(maxsize=1024)
def _lines(source: str) -> frozenset[str]:
    return frozenset(filter(None, ("".join(line.split()) for line in source.splitlines())))


def _twins(lesson: Lesson, cells: list[Cell]) -> dict[int, int]:
    """For each of the handout's cells that the notebook still has, its number there."""
    by_id = {cell.id: cell for cell in reversed(cells) if cell.id}
    by_line = defaultdict(list)
    for cell in cells:
        for line in _lines(cell.source):
            by_line[cell.kind, line].append(cell)
    ids, twins, taken = handout_ids(lesson), dict[int, int](), set[int]()

    def likeness(original: Cell, cell: Cell) -> float:
        lines = _lines(original.source)
        return len(lines & _lines(cell.source)) / max(len(lines), 1) if cell.kind == original.kind else -1

    def pair(original: Cell, twin: Cell | None) -> None:
        if twin and original.number not in twins and twin.number not in taken:
            twins[original.number] = twin.number
            taken.add(twin.number)

    given = _given(lesson)
    for original in given:
        if (twin := by_id.get(ids[original.number])) and likeness(original, twin) >= ALIKE_BY_ID:
            pair(original, twin)
    ids_hold = len(twins) * 2 >= sum(ids[cell.number] in by_id for cell in given)
    for original in lesson.handout if ids_hold else []:
        if original.number in lesson.tasks and (twin := by_id.get(ids[original.number])) and not _has_self_check(twin):
            pair(original, twin if twin.kind == original.kind else None)

    def lies_in_a_task(original: Cell, cell: Cell) -> bool:
        """Lines of a worked example that turn up in a later task are the student's own answer."""
        before = max(((twin, number) for number, twin in twins.items() if twin < cell.number), default=(0, 0))[1]
        return before > original.number and before + 1 in lesson.tasks

    for kind, least in itertools.product(("markdown", "code", "raw"), (1, ALIKE)):
        for original in (cell for cell in given if cell.number not in twins and cell.kind == kind):
            sharing = {cell.number: cell for line in _lines(original.source) for cell in by_line[original.kind, line]}
            free = [cell for number, cell in sorted(sharing.items()) if number not in taken]
            alike = [cell for cell in free if likeness(original, cell) >= least and not lies_in_a_task(original, cell)]
            pair(
                original, min(alike, key=lambda cell: len(_lines(cell.source) ^ _lines(original.source)), default=None)
            )
    return twins


def _is_marked(name: str, lesson: Lesson, twins: dict[int, int]) -> bool:
    """Whether the notebook has the task's own cell, or the text that sets it."""
    task = lesson.task_of[name]
    prompt = lesson.handout[task - 2] if task > 1 else None
    has_prompt = (
        prompt and prompt.kind == "markdown" and len(prompt.source) >= TELLING_PROMPT and prompt.number in twins
    )
    return (task in twins and task in lesson.tasks) or bool(has_prompt)


def _region(
    task: int, lesson: Lesson, twins: dict[int, int], self_checks: dict[int, str], written_in: set[int], size: int
) -> range:
    """All between the handout's cells before and after the task, so also what the student added there.

    That includes a self-check's cell that is `written_in`: one that begins with the student's own code.
    """
    before = [twins[original] for original in sorted(twins) if original < task]
    start = before[-1] if before else 0
    if task in twins:  # wherever it was moved
        start = max((number for number in [*twins.values(), *self_checks] if number < twins[task]), default=0)
    later = [number for original, number in twins.items() if original > task or task in twins]
    later += [number for number, name in self_checks.items() if lesson.task_of.get(name, 0) >= task]
    end = min((number for number in later if number > max(start, twins.get(task, 0))), default=size + 1)
    return range(start + 1, end + (end in written_in))


def _unchanged(original: Cell, numbers: range | list[int], code: Code) -> set[Statement]:
    texts = {each.text for each in parse(original.source)} if original.kind == "code" else set()
    return {each for number in numbers for each in code.in_cell.get(number, []) if each.parsed.text in texts}


def _task(region: range, code: Code) -> Task:
    own = [number for number in code.cells if number in region]
    return Task(frozenset(own), own[-1] if own else 0)
