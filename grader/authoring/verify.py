"""`grade verify`: everything that must hold before a handout goes out."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack

from grader.authoring.nbval import under_nbval
from grader.authoring.weak_checks import Passes, changes_nothing, weak_checks
from grader.course.assignment import Assignment
from grader.course.data.draws import Draws, is_blurred
from grader.course.locate import Course
from grader.errors import GradeError
from grader.execute.environments.environment import Environment
from grader.files import read_tree
from grader.handouts.release import (
    NO_HANDOUT,
    differ_only_by_version,
    handout_files,
    handout_folder,
    notebook_bytes,
    released,
)
from grader.record.evidence import Answer, Evidence
from grader.record.rows import Row
from grader.workers.pool import cores

Grade = Callable[[dict[str, bytes], str, dict[str, bytes]], tuple[Row, Evidence]]  # notebooks, assignment, modules

SECRETS = 10  # under each of which `@hidden` must give a fair draw
NUMPY_2 = (
    "NumPy 2 prints such a value in another way. List numpy<2 in reference/requirements.txt, or save the test anew."
)


def verify(
    course: Course, names: Sequence[str], grade: Grade, passes: Passes, environment: Environment
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each assignment with its faults, and with warnings that do not stop it from going out."""
    assignments = course.chosen(names)
    with ExitStack() as stack:
        kernels = ThreadPoolExecutor(cores())  # they take most of the time, so they run while the rest is checked
        stack.callback(kernels.shutdown, cancel_futures=True)
        on_kernels = [_start_nbval(assignment, kernels, environment) for assignment in assignments]
        for assignment, pending in zip(assignments, on_kernels, strict=True):
            faults, warnings = _examine(assignment, grade, passes) if assignment.has_handout else ([], [NO_HANDOUT])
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


def _start_nbval(assignment: Assignment, kernels: Executor, environment: Environment) -> dict[str, Future[list[str]]]:
    """The faults to come, by notebook. It is empty if they cannot be released, which `_examine` reports."""
    if not assignment.has_solution:
        return {}
    try:
        solutions, handouts = released(assignment, solved=True), released(assignment)
    except GradeError:
        return {}
    return {
        name: kernels.submit(list, under_nbval(assignment, solutions[name], handouts[name], environment))
        for name in handouts
    }


def _examine(assignment: Assignment, grade: Grade, passes: Passes) -> tuple[list[str], list[str]]:
    faults, warnings = list[str](), list[str]()
    try:
        faults += [*_stale(assignment, warnings), *_blurred_mistakes(assignment)]
        draws = [Draws(assignment, bytes([number])) for number in range(SECRETS if assignment.solver.draw else 1)]
        if assignment.solver.draw and changes_nothing(assignment, draws[0]):
            raise assignment.solver.fault(assignment.solver.draw.where, "this @hidden function changes no answer")
        for each in draws:
            each.always_easy = draws[0].always_easy  # one search in vain is enough
            each[0]  # raises if no attempt is fair
        faults += [*_solution_score(grade, assignment, warnings), *_handout_score(grade, assignment, warnings)]
        warnings += weak_checks(assignment, draws[0], passes)
    except GradeError as error:
        faults.append(str(error))
    return faults, warnings


def _stale(assignment: Assignment, warnings: list[str]) -> Iterator[str]:
    there, due = read_tree(handout_folder(assignment)), handout_files(assignment)
    for name in sorted(there.keys() | due.keys()):
        path = f"assignments/{assignment.name}/{name}"
        if name not in due:
            yield f"{path} is not written by `grade release`. Delete it, or move it to the reference's data/."
        elif there.get(name, b"").replace(b"\r\n", b"\n") != due[name].replace(b"\r\n", b"\n"):
            if name.endswith(".ipynb") and name in there and differ_only_by_version(there[name], due[name]):
                warnings.append(f"{path} has the self-checks of another version of grade. `grade release` renews them.")
            else:
                yield f"{path} is out of date. Run `grade release`."


def _blurred_mistakes(assignment: Assignment) -> Iterator[str]:
    for name, check in assignment.compared.items():
        for index, mistake in enumerate(assignment.solver.declared[name].mistakes):
            if is_blurred(check, assignment.published, index):
                yield str(assignment.solver.fault(mistake.where, f"this mistake cannot be told from the right {name}"))


def _graded(grade: Grade, assignment: Assignment, *, solved: bool) -> tuple[Row, Evidence]:
    notebooks = {name: notebook_bytes(cells) for name, cells in released(assignment, solved=solved).items()}
    stubs = {name: assignment.published.files[name] for name in assignment.modules}
    return grade(notebooks, assignment.name, assignment.solved_modules if solved else stubs)


def _solution_score(grade: Grade, assignment: Assignment, warnings: list[str]) -> Iterator[str]:
    if not assignment.has_solution:
        warnings.append("It has no solution, so nothing shows that its tests can be passed.")
        return
    row, evidence = _graded(grade, assignment, solved=True)
    if not row.checks:
        yield f"The solution could not be graded. {row.message}"
    for check in (each for each in row.checks if each.id in assignment.automatic and not each.passed):
        told = " ".join([f"{check.id}: {check.message}", *_first_failed_test(evidence.answers[check.id])])
        if check.id not in assignment.solver.declared and not check.undecided and check.points == check.max_points:
            warnings.append(f"The solution fails a test that has no points. {told}")
        else:
            yield f"The solution does not score in full. {told}"


def _first_failed_test(answer: Answer) -> Iterator[str]:
    """Which a student would not be told."""
    for look in [each for each in answer.hidden if not each.agrees][:1]:
        yield f"{look.title}: {look.own}"
        if "gives np." in look.own:
            yield NUMPY_2


def _handout_score(grade: Grade, assignment: Assignment, warnings: list[str]) -> Iterator[str]:
    row, _ = _graded(grade, assignment, solved=False)
    if not row.checks:
        yield f"The handout could not be graded. {row.message}"
    for check in row.checks:
        is_imported = check.id not in assignment.solver.declared
        if is_imported and check.points:  # as it did in its own tool
            warnings.append(f"The untouched handout earns {check.points:g} for {check.id}.")
        elif not is_imported and (check.passed or check.points):
            yield f"The untouched handout does not score 0. {check.id}: {check.message}"
