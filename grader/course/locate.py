"""Finding a course and loading its assignments."""

from collections.abc import Sequence
from importlib.metadata import files
from pathlib import Path

from grader.course.assignment import SOLVER, Assignment, load_assignment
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


def own_course(named: Path | None) -> Path:
    """For authoring, which must not fall back on the bundled course."""
    if named is None and nearest_course() is None:
        raise GradeError("There is no course here or above. Start one with `grade new NAME`.")
    return find_course(named)


def chosen(folder: Path, names: Sequence[str]) -> list[Assignment]:
    """The named assignments, or all of them."""
    homes = {solver.parent.name: solver.parent for solver in sorted(folder.glob(f"reference/*/{SOLVER}"))}
    for name in names:
        if name not in homes:
            raise GradeError(f"The course has no assignment {name}. It has: {', '.join(homes)}.")
    return [load_assignment(homes[name]) for name in names or homes]


def load_course(folder: Path) -> dict[str, Assignment]:
    return {assignment.name: assignment for assignment in chosen(folder, [])}
