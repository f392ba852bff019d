"""nbgrader's source notebooks, where each cell's metadata says what it is for."""

import math
import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from grader.checks.kinds.marked import MarkedCheck
from grader.checks.kinds.test import TestCheck
from grader.checks.needs import Case
from grader.course.lessons import markers
from grader.course.lessons.lesson import Lesson
from grader.course.lessons.markers import MarkerFault, Split
from grader.intake.notebook import Cell

ROLES = ("grade", "solution", "locked", "task")
NEWEST_SCHEMA = 3
CODE_STUB = "# YOUR CODE HERE\nraise NotImplementedError()"
ALL_HIDDEN = "# The tests in this cell are hidden."
RANDOM_ID = re.compile(r"cell-[0-9a-f]{8,}")
HEADING = re.compile(r"^#+ +(.+)", re.MULTILINE)
LABEL_LENGTH = 60


def is_nbgrader(cells: list[Cell]) -> bool:
    return any(_roles(cell) for cell in cells)


def is_released(cells: list[Cell]) -> bool:
    """Whether `generate_assignment` wrote it. A source that was made from such a copy has its checksums too."""
    solutions = [cell for cell in cells if "solution" in _roles(cell)]
    is_stub = (("YOUR CODE HERE" in each.source or markers.TEXT_STUB in each.source) for each in solutions)
    has_checksums = all("checksum" in _metadata(cell) for cell in solutions)
    return bool(solutions) and has_checksums and all(is_stub) and not any(map(markers.opens_a_solution, solutions))


def is_for_instructors(cell: Cell) -> bool:
    """CoCalc has this kind of cell, which it keeps from students."""
    return bool(_metadata(cell).get("remove"))


def grade_id(cell: Cell) -> str:
    found = _metadata(cell).get("grade_id")
    return found if isinstance(found, str) else ""


def graded_ids(cells: list[Cell]) -> set[str]:
    return {grade_id(cell) for cell in cells if _roles(cell) & {"grade", "task"}}


def split(cell: Cell) -> Split:
    roles = _roles(cell)
    if is_for_instructors(cell):
        return markers.whole(cell, "private")
    if "solution" in roles and not markers.opens_a_solution(cell):
        return markers.whole(cell, "solution", CODE_STUB if cell.kind == "code" else markers.TEXT_STUB)
    parts = markers.split(cell, CODE_STUB, is_lenient=True)
    if cell.kind != "code" or not roles or "solution" in roles:
        return parts
    # Everyone's run needs a locked cell whole, and a test has no solution: a comment that says otherwise is a mere one.
    is_test = "grade" in roles
    comments_are_markers = not parts.is_task if is_test else parts.is_task
    return parts if comments_are_markers else markers.split(cell, CODE_STUB, comments=False, is_lenient=True)


def read(cells: list[Cell], prefix: str, repeated: Collection[str]) -> Lesson:
    """An id in `repeated` is another notebook's too, so its check's name starts with `prefix`."""
    _check_metadata(cells)
    lesson = Lesson(tool="nbgrader", environment={"NBGRADER_EXECUTION": "autograde"})
    heading = ""
    for cell in cells:
        parts, roles = split(cell), _roles(cell)
        lesson.add(parts)
        if cell.kind == "markdown":
            headings = HEADING.findall(parts.handout.source)
            heading = headings[-1] if headings else heading
        name = f"{prefix}_{grade_id(cell)}" if grade_id(cell) in repeated else grade_id(cell)
        label = _label(name, cell, heading, lesson)
        is_fixed_code = cell.kind == "code" and bool(roles) and "solution" not in roles
        hides_tests = bool(parts.fates) and not parts.is_task
        if is_fixed_code and ("grade" in roles or hides_tests):
            _add_test(lesson, parts, name, label)
        elif is_fixed_code and not parts.is_task:
            lesson.locked.add(cell.number)
        elif roles & {"grade", "task"}:
            lesson.imported.append(MarkedCheck(name=name, label=label, points=_points(cell)))
            lesson.answer_of[name] = cell.number
    return lesson


def _add_test(lesson: Lesson, parts: Split, name: str, label: str) -> None:
    cell, shown = parts.cell, parts.handout.source
    if parts.is_task:
        raise MarkerFault(cell, f"the test {name} holds a solution, so no student could pass it.")
    if not shown.strip():  # a handout leaves out blank cells, and this one says where the test runs
        lesson.handout[-1] = lesson.solution[-1] = replace(cell, source=ALL_HIDDEN)
    shows_code = any(line.strip() and not line.lstrip().startswith("#") for line in shown.split("\n"))
    points = _points(cell) if "grade" in _roles(cell) else 0
    case = Case(style="cell", source=cell.source, shown=shown if shows_code or not parts.fates else "", points=points)
    lesson.imported.append(TestCheck(name=name, label=label, points=points, cases=(case,)))
    lesson.task_of[name] = cell.number
    lesson.test_cells[name] = cell.number


def _label(name: str, cell: Cell, heading: str, lesson: Lesson) -> str:
    """An id that nbgrader made up tells a student nothing, so the heading above stands in."""
    title = re.sub(r"<[^>]*>|[*`#]", "", heading).strip()[:LABEL_LENGTH].strip()
    if not (RANDOM_ID.fullmatch(grade_id(cell)) and title):
        return name
    earlier = sum(check.label == title or check.label.startswith(f"{title} (") for check in lesson.imported)
    return f"{title} ({earlier + 1})" if earlier else title


def _check_metadata(cells: list[Cell]) -> None:
    seen = set()
    for cell in filter(_roles, cells):
        version, name = _metadata(cell).get("schema_version", 0), grade_id(cell)
        if version not in range(NEWEST_SCHEMA + 1):
            raise MarkerFault(cell, f"nbgrader's schema version {version} is newer than grade knows.")
        if not name and _roles(cell) & {"grade", "task"}:
            raise MarkerFault(cell, "this graded cell has no grade_id.")
        if name and name in seen:
            raise MarkerFault(cell, f"an earlier cell has the grade_id {name} too.")
        seen.add(name)


def _points(cell: Cell) -> float:
    """The first schema allowed text, and nothing for 0."""
    stated = _metadata(cell).get("points") or 0
    try:
        points = float(stated)
    except (TypeError, ValueError):
        points = math.nan
    if not math.isfinite(points):
        raise MarkerFault(cell, f"{stated!r} is not a number of points.")
    return max(points, 0)


def _roles(cell: Cell) -> set[str]:
    return set() if is_for_instructors(cell) else {role for role in ROLES if _metadata(cell).get(role)}


def _metadata(cell: Cell) -> dict[str, Any]:
    found = cell.metadata.get("nbgrader")
    return found if isinstance(found, dict) else {}
