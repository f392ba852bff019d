"""Where the self-checks stand among a lesson's cells, and which id each cell gets."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from grader.course.lessons.lesson import Lesson
from grader.intake.notebook import Cell


def with_self_checks(lesson: Lesson, cells: list[Cell], first: Cell, checks: Mapping[str, str]) -> list[Cell]:
    """`first` before the first code cell, and each check after its task. Blank cells are left out."""
    return [cell for cell in _places(lesson, cells, first, checks) if cell.source.strip()]


def handout_ids(lesson: Lesson) -> dict[int, str]:
    """The id that each of the lesson's cells has in the released notebook."""
    return {cell.number: cell.id for cell in _places(lesson, lesson.handout, Cell(0, "code", ""), {}) if cell.number}


def cell_id(position: int) -> str:
    return f"cell-{position}"


def _places(lesson: Lesson, cells: list[Cell], first: Cell, checks: Mapping[str, str]) -> Iterator[Cell]:
    """Ids count every place, filled or not. So they are those of earlier handouts, which had a cell in each."""
    first_code = next((cell for cell in cells if cell.kind == "code"), None)
    whole, after = [], lesson.task_of | lesson.shown_after
    for cell in cells:
        if cell is first_code:
            whole.append(first)
        whole.append(cell)
        whole += [Cell(0, "code", checks.get(name, "")) for name, task in after.items() if task == cell.number]
    return (replace(cell, id=cell_id(position)) for position, cell in enumerate(whole, 1))
