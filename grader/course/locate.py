"""Finding a course and loading its assignments."""

from importlib.metadata import files
from pathlib import Path

from grader.course.assignment import SOLVER, Assignment
from grader.errors import GradeError


def is_course(folder: Path) -> bool:
    return any(folder.glob(f"reference/*/{SOLVER}"))


def bundled_course() -> Path:
    checkout = Path(__file__).resolve().parents[2]
    if is_course(checkout):
        return checkout
    solver = next(file for file in files("grade") or [] if file.match(f"share/grade/reference/*/{SOLVER}"))
    return Path(str(solver.locate())).resolve().parents[2]


def nearest_course() -> Path | None:
    return next(filter(is_course, [Path.cwd(), *Path.cwd().parents]), None)


def find_course(named: Path | None) -> Path:
    if named is None:
        return nearest_course() or bundled_course()
    if not is_course(named):
        raise GradeError(f"{named} is not a course: it has no reference/<name>/{SOLVER}.")
    return named.resolve()


def load_course(folder: Path, only: str | None = None) -> dict[str, Assignment]:
    """Every assignment by name. `only` is checked to be one of them."""
    homes = sorted(solver.parent for solver in folder.glob(f"reference/*/{SOLVER}"))
    if only is not None and only not in (names := [home.name for home in homes]):
        raise GradeError(f"The course has no assignment {only}. It has: {', '.join(names)}.")
    course = {home.name: Assignment(home) for home in homes}
    for assignment in course.values():
        for name, answer in assignment.answers.items():
            reference = assignment.published.expected[name]
            with assignment.blamed(answer.line):
                if not assignment.matcher(answer).matches(reference, reference):
                    raise ValueError(f"{name} {assignment.matcher(answer).explain(reference, reference)}")
    return course
