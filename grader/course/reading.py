"""From solution notebooks to lessons."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from grader.course.declared_cells import find_declarations
from grader.course.lesson import Lesson
from grader.errors import GradeError, Unreadable
from grader.intake.notebook import Cell, code_of, read_notebook
from grader.limits import Limits

MARKER = re.compile(r"[\s#=<!%*-]*[#=-][\s#=]*(BEGIN|END)[ _]+(SOLUTION|HIDDEN TESTS|MARK SCHEME)\b", re.IGNORECASE)
STUBS = {"code": ["# YOUR CODE HERE", "raise NotImplementedError"], "markdown": ["YOUR ANSWER HERE"]}


def read_lessons(paths: Mapping[str, Path]) -> dict[str, Lesson]:
    """By the name of each handout."""
    return {name: _read(path) for name, path in paths.items()}


def _read(path: Path) -> Lesson:
    try:
        cells = read_notebook(path.read_bytes(), Limits())
    except (Unreadable, FileNotFoundError) as error:
        raise GradeError(f"{path}: {getattr(error, 'strerror', error)}") from None
    declarations = find_declarations(code_of(cells), {cell.number: _split(cell, path)[1] for cell in cells})
    solution = [declarations.removed_from(cell) for cell in cells]
    lesson = Lesson(solution=solution, handout=[], tasks=set(), secret_lines=[], declarations=declarations)
    for cell in solution:
        shown, secret = _split(cell, path)
        lesson.handout.append(replace(cell, source=shown))
        lesson.secret_lines += [line for index, line in enumerate(cell.source.split("\n")) if index in secret]
        lesson.tasks |= {cell.number} if secret else set()
    return lesson


def _split(cell: Cell, path: Path) -> tuple[str, set[int]]:
    """What students see of a cell, and the lines that they do not."""
    shown, secret, region = list[str](), set[int](), ""
    for index, line in enumerate(cell.source.split("\n")):
        if not (marker := MARKER.match(line)):
            secret.add(index) if region else shown.append(line)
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
