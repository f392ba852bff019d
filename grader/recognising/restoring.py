"""A student's notebook with the given cells as the handout now has them: they may have been edited, or mended since."""

import ast
from collections.abc import Collection

from grader.checks.source.code import parse
from grader.course.lessons.lesson import Lesson
from grader.intake.notebook import Cell, numbered
from grader.recognising.copies import find_copies, given_cells


def with_given_cells_restored(lessons: Collection[Lesson], cells: list[Cell]) -> list[Cell] | None:
    """The cells, numbered anew. None if that would change no code."""
    copies = max((find_copies(lesson, cells) for lesson in lessons), key=lambda each: len(each.of))
    lesson, copy_of = copies.lesson, copies.numbers
    places: list[tuple[float, Cell]] = []
    for original in (cell for cell in given_cells(lesson) if cell.kind == "code"):
        if original.number not in copy_of:
            places.append((_place_for(original.number, lesson, copy_of), Cell(0, "code", original.source)))
            continue
        copy = cells[copy_of[original.number] - 1]
        if _statements(source := _restored(original.source, copy.source)) != _statements(copy.source):
            places.append((copy.number, Cell(0, "code", source, id=copy.id)))
    if not places:
        return None
    taken = {place for place, _ in places}
    places += [(cell.number, cell) for cell in cells if cell.number not in taken]
    in_order = sorted(places, key=lambda pair: pair[0])
    return numbered([cell for _, cell in in_order])


def _statements(source: str) -> list[str]:
    return [each.text for each in parse(source)]


def _restored(original: str, edited: str) -> str:
    """What the student added under a name of their own stays, such as an import."""
    given = {name for each in parse(original) for name in each.binds | each.mutates} | {"_"}
    added = [
        each for each in parse(edited) if each.nodes and each.binds and given.isdisjoint(each.binds | each.mutates)
    ]
    return "\n".join([original, *(ast.unparse(each.nodes[0]) for each in added)])


def _place_for(number: int, lesson: Lesson, copy_of: dict[int, int]) -> float:
    """For a cell that the notebook lacks: before the next one that it has, unless a task's cells may come first."""
    earlier = max((copy for original, copy in copy_of.items() if original < number), default=0)
    following = min((each for each in [*copy_of, *lesson.tasks] if each > number), default=0)
    if following in copy_of:
        return copy_of[following] - 0.5
    return earlier + 0.5 if following else float("inf")
