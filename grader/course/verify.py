"""`grade verify`: everything that must hold before a handout goes out."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack

from grader.course.assignment import Assignment
from grader.course.data.draws import Draws, is_blurred
from grader.course.handouts.release import handout_files, handout_folder, lessons_of, notebook_bytes, released
from grader.course.locate import Course
from grader.course.nbval import under_nbval
from grader.course.weak_checks import Passes, changes_nothing, weak_checks
from grader.errors import GradeError, Unreadable
from grader.execute.pool import cores
from grader.files import read_tree
from grader.intake.notebook import Cell, read_notebook
from grader.record.rows import Row

Grade = Callable[[dict[str, bytes], str], Row]  # of notebooks by name, for an assignment

SECRETS = 10  # under each of which `@hidden` must give a fair draw
TELLING_LINE = 16  # characters; a shorter line of a solution may well stand elsewhere by chance


def verify(
    course: Course, names: Sequence[str], grade: Grade, passes: Passes
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each assignment with its faults, and with warnings that do not stop it from going out."""
    assignments = course.chosen(names)
    with ExitStack() as stack:
        kernels = ThreadPoolExecutor(cores())  # they take most of the time, so they run while the rest is checked
        stack.callback(kernels.shutdown, cancel_futures=True)
        on_kernels = [_start_nbval(assignment, kernels) for assignment in assignments]
        for assignment, pending in zip(assignments, on_kernels, strict=True):
            faults, warnings = _examine(assignment, grade, passes)
            for name, lesson in assignment.lessons.items():
                found = pending[name].result() if pending else []
                # Another tool's notebook may use nose or otter, raise on purpose, or read the history that nbval lacks.
                if lesson.tool:
                    warnings += found
                else:
                    faults += found
            yield assignment.name, faults, warnings
    if names:
        return
    for folder in sorted(course.folder.glob("assignments/[!.]*/")):
        if folder.name not in course.names:
            yield folder.name, [f"assignments/{folder.name} has no reference/{folder.name}."], []


def _start_nbval(assignment: Assignment, kernels: Executor) -> dict[str, Future[list[str]]]:
    """The faults to come, by notebook. It is empty if they cannot be released, which `_examine` reports."""
    try:
        solutions, handouts = released(assignment, solved=True), released(assignment)
    except GradeError:
        return {}
    return {name: kernels.submit(list, under_nbval(assignment, solutions[name], handouts[name])) for name in handouts}


def _examine(assignment: Assignment, grade: Grade, passes: Passes) -> tuple[list[str], list[str]]:
    faults, warnings = list[str](), list[str]()
    try:
        faults += [*_stale(assignment), *_leaks(assignment), *_blurred_mistakes(assignment)]
        draws = [Draws(assignment, bytes([number])) for number in range(SECRETS if assignment.solver.draw else 1)]
        if assignment.solver.draw and changes_nothing(assignment, draws[0]):
            raise assignment.solver.fault(assignment.solver.draw.where, "this @hidden function changes no answer")
        for each in draws:
            each.always_easy = draws[0].always_easy  # one search in vain is enough
            each[0]  # raises if no attempt is fair
        faults += _scores(grade, assignment, [released(assignment, solved=True), released(assignment)], warnings)
        warnings += weak_checks(assignment, draws[0], passes)
    except GradeError as error:
        faults.append(str(error))
    return faults, warnings


def _stale(assignment: Assignment) -> Iterator[str]:
    there, due = read_tree(handout_folder(assignment)), handout_files(assignment)
    for name in sorted(there.keys() | due.keys()):
        path = f"assignments/{assignment.name}/{name}"
        if name not in due:
            yield f"{path} is not written by `grade release`. Delete it, or move it to the reference's data/."
        elif there.get(name, b"").replace(b"\r\n", b"\n") != due[name].replace(b"\r\n", b"\n"):
            yield f"{path} is out of date. Run `grade release`."


def _leaks(assignment: Assignment) -> Iterator[str]:
    secret_lines = [line for lesson in lessons_of(assignment).values() for line in lesson.secret_lines]
    telling = [line.strip() for line in secret_lines if len(line.strip()) >= TELLING_LINE]
    secret = [line for line in telling if not line.startswith(("#", "import ", "from ", "print(", "plt."))]
    for name, content in read_tree(handout_folder(assignment)).items():
        text = content.decode(errors="replace")
        if name.lower().endswith(".ipynb"):
            try:
                cells = read_notebook(content, assignment.limits)
            except Unreadable:
                cells = [Cell(0, "raw", text)]
            text = "\n".join(cell.source for cell in cells)
            if any(cell.has_output for cell in cells):
                yield f"assignments/{assignment.name}/{name} holds saved outputs, which may be the solution's."
        if leaked := next((line for line in secret if re.search(rf"(?<!\w){re.escape(line)}(?!\w)", text)), None):
            yield f"assignments/{assignment.name}/{name} holds a line of the solution: {leaked}"


def _blurred_mistakes(assignment: Assignment) -> Iterator[str]:
    for name, check in assignment.compared.items():
        for index, mistake in enumerate(assignment.solver.declared[name].mistakes):
            if is_blurred(check, assignment.published, index):
                yield str(assignment.solver.fault(mistake.where, f"this mistake cannot be told from the right {name}"))


def _scores(
    grade: Grade, assignment: Assignment, versions: Sequence[dict[str, list[Cell]]], warnings: list[str]
) -> Iterator[str]:
    imported = {check.name for lesson in assignment.lessons.values() for check in lesson.imported}
    solution, handout = (
        grade({name: notebook_bytes(cells) for name, cells in notebooks.items()}, assignment.name)
        for notebooks in versions
    )
    for what, row in (("solution", solution), ("handout", handout)):
        if not row.checks:
            yield f"The {what} could not be graded. {row.message}"
    for check in solution.checks:
        fails_at_no_cost = not check.passed and not check.undecided and check.points == check.max_points
        if check.id in imported and fails_at_no_cost:
            warnings.append(f"The solution fails a test that has no points. {check.id}: {check.message}")
        elif check.id in assignment.automatic and not check.passed:
            yield f"The solution does not score in full. {check.id}: {check.message}"
    for check in handout.checks:
        if check.id in imported and check.points:  # as it did in its own tool
            warnings.append(f"The untouched handout earns {check.points:g} for {check.id}.")
        elif check.id not in imported and (check.passed or check.points):
            yield f"The untouched handout does not score 0. {check.id}: {check.message}"
