"""From solution notebooks to lessons, whether they are written our way, nbgrader's or otter's."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from grader.checks.check import Check
from grader.course.lessons import markers, nbgrader, otter, otter_files
from grader.course.lessons.declared_cells import find_declarations
from grader.course.lessons.lesson import Lesson
from grader.course.lessons.markers import MarkerFault, Split
from grader.errors import GradeError
from grader.intake.notebook import Cell, code_of, read_notebook
from grader.intake.unreadable import Unreadable
from grader.limits import Limits


def read_lessons(paths: Mapping[str, Path]) -> dict[str, Lesson]:
    """By the name of each handout."""
    notebooks = {name: read_cells(path) for name, path in paths.items()}
    uses: Counter[str] = Counter()
    for name, cells in notebooks.items():
        with blamed_on(paths[name]):
            uses.update(otter.question_names(cells) if otter.is_otter(cells) else nbgrader.graded_ids(cells))
    repeated = {check for check, count in uses.items() if count > 1}
    lessons = {}
    for name, cells in notebooks.items():
        with blamed_on(paths[name]):
            lessons[name] = _read(cells, paths[name], repeated)
    _drop_questions_without_points(list(lessons.values()))
    return lessons


def _drop_questions_without_points(lessons: list[Lesson]) -> None:
    """Nobody should wait for a mark that counts for nothing, unless there is nothing else to the assignment."""

    def counts(check: Check) -> bool:
        return check.is_automatic or bool(check.points)

    if any(lesson.declarations.statements or any(map(counts, lesson.imported)) for lesson in lessons):
        for lesson in lessons:
            idle = {check.name for check in lesson.imported if not counts(check)}
            lesson.imported = list(filter(counts, lesson.imported))
            lesson.answer_of = {name: cell for name, cell in lesson.answer_of.items() if name not in idle}


def read_cells(path: Path) -> list[Cell]:
    try:
        return read_notebook(path.read_bytes(), Limits())
    except (Unreadable, FileNotFoundError) as error:
        raise GradeError(f"{path}: {getattr(error, 'strerror', error)}") from None


@contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except MarkerFault as fault:
        raise GradeError(f"{path}, {fault}") from None


def _read(cells: list[Cell], path: Path, repeated: set[str]) -> Lesson:
    is_otter = otter.is_otter(cells)
    is_nbgrader = not is_otter and nbgrader.is_nbgrader(cells)
    split = nbgrader.split if is_nbgrader else _split
    solution_lines = {cell.number: split(cell).solution_lines for cell in cells if cell.kind == "code"}
    declarations = find_declarations(code_of(cells), solution_lines)
    cells = [declarations.removed_from(cell) for cell in cells]
    if is_otter:
        lesson = otter.read(cells, path.parent, path.stem, repeated)
    elif (path.parent / otter_files.TESTS).is_dir():
        lesson = otter_files.read(cells, path.parent)
    elif is_nbgrader:
        lesson = nbgrader.read(cells, path.stem, repeated)
    else:
        lesson = Lesson()
        for cell in cells:
            lesson.add(_split(cell))
    lesson.declarations = declarations
    return lesson


def _split(cell: Cell) -> Split:
    if nbgrader.is_for_instructors(cell):
        return markers.whole(cell, "private")
    if cell.kind == "markdown" and otter.SOLUTION_TAG in otter.tags(cell):
        return markers.whole(cell, "solution", markers.TEXT_STUB)
    return markers.split(cell)
