"""The solution notebook, split into what students get and what they must write."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grader.checks.code import parse
from grader.errors import GradeError, Unreadable
from grader.intake.notebook import Cell, read_notebook
from grader.limits import Limits

MARKER = re.compile(r"[\s#=<!%*-]*[#=-][\s#=]*(BEGIN|END)[ _]+(SOLUTION|HIDDEN TESTS|MARK SCHEME)\b", re.IGNORECASE)
STUBS = {"code": ["# YOUR CODE HERE", "raise NotImplementedError"], "markdown": ["YOUR ANSWER HERE"]}


@dataclass
class Lesson:
    solution: list[Cell]
    handout: list[Cell]  # the same cells with the same numbers, less their solutions
    tasks: set[int]  # the cells that students fill in
    task_of: dict[str, int]  # by check: the cell after which its answer stands
    secret_lines: list[str]


def read_lessons(paths: Mapping[str, Path], checks: Sequence[str], limits: Limits) -> dict[str, Lesson]:
    """Each check goes to the last task that sets its name, or else the last cell that does, or else the last task."""
    lessons = {name: _read(path, limits) for name, path in paths.items()}
    code = [(lesson, cell) for lesson in lessons.values() for cell in lesson.solution if cell.kind == "code"]
    tasks = [(lesson, cell) for lesson, cell in code if cell.number in lesson.tasks]
    if checks and not tasks:
        path = next(iter(paths.values()))
        raise GradeError(f"{path} has no ### BEGIN SOLUTION, so its handout would give the answers away.")
    for name in checks:
        lesson, cell = (_setting(name, tasks) or _setting(name, code) or tasks)[-1]
        lesson.task_of[name] = cell.number
    return lessons


def _read(path: Path, limits: Limits) -> Lesson:
    try:
        cells = read_notebook(path.read_bytes(), limits)
    except (Unreadable, FileNotFoundError) as error:
        raise GradeError(f"{path}: {getattr(error, 'strerror', error)}") from None
    lesson = Lesson(cells, [], set(), {}, [])
    for cell in cells:
        shown, secret = _split(cell, path)
        lesson.handout.append(replace(cell, source=shown))
        lesson.secret_lines += secret
        lesson.tasks |= {cell.number} if secret else set()
    return lesson


def _setting(name: str, cells: list[tuple[Lesson, Cell]]) -> list[tuple[Lesson, Cell]]:
    return [pair for pair in cells if any(name in each.sets for each in parse(pair[1].source))]


def _split(cell: Cell, path: Path) -> tuple[str, list[str]]:
    """What students see of a cell, and the lines that they do not."""
    shown, secret, region = list[str](), list[str](), ""
    for line in cell.source.split("\n"):
        if not (marker := MARKER.match(line)):
            (secret if region else shown).append(line)
        elif (marker[1].upper(), region) == ("BEGIN", ""):
            region, indent = marker[2].upper(), line[: len(line) - len(line.lstrip())]
            if region == "SOLUTION":
                shown += [indent + text for text in STUBS.get(cell.kind, STUBS["markdown"])]
        elif (marker[1].upper(), region) == ("END", marker[2].upper()):
            region = ""
        else:
            raise GradeError(f"{path}, cell {cell.number}: {line.strip()} is out of place.")
    if region:
        raise GradeError(f"{path}, cell {cell.number}: BEGIN {region} has no END {region}.")
    return "\n".join(shown), secret


def with_self_checks(lesson: Lesson, cells: list[Cell], setup: Cell, check: Callable[[str], Cell]) -> list[Cell]:
    """The set-up before the first code cell, and each check after its task."""
    first_code = next((cell for cell in cells if cell.kind == "code"), None)
    whole = []
    for cell in cells:
        whole += [setup] if cell is first_code else []
        whole += [cell, *(check(name) for name, task in lesson.task_of.items() if task == cell.number)]
    return whole


def handout_ids(lesson: Lesson) -> dict[int, str]:
    """The id that each cell has in the released notebook."""
    added = Cell(0, "code", "")
    cells = with_self_checks(lesson, lesson.handout, added, lambda _: added)
    return {cell.number: cell_id(position) for position, cell in enumerate(cells, 1)}


def cell_id(position: int) -> str:
    return f"cell-{position}"
