"""Finding a course and loading its assignments."""

import functools
import hashlib
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import files
from pathlib import Path

from grader.course.assignment import SOLVER, Assignment, load_assignment, solutions_in
from grader.errors import GradeError
from grader.files import read_tree
from grader.limits import Limits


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


class Course:
    """Its assignments are loaded when they are first needed, so that a slip in one solver stops no other."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.homes = {solver.parent.name: solver.parent for solver in sorted(folder.glob(f"reference/*/{SOLVER}"))}
        self.names = list(self.homes)
        self.version = functools.cache(self._version)
        self._loaded: dict[str, Assignment | GradeError] = {}

    def load(self, name: str) -> Assignment:
        if name not in self.homes:
            raise GradeError(f"The course has no assignment {name}. It has: {', '.join(self.names)}.")
        if name not in self._loaded:
            try:
                self._loaded[name] = load_assignment(self.homes[name])
            except GradeError as fault:
                self._loaded[name] = fault
        loaded = self._loaded[name]
        if isinstance(loaded, GradeError):
            raise loaded
        return loaded

    def chosen(self, names: Sequence[str]) -> list[Assignment]:
        """The named assignments, or all of them."""
        return [self.load(name) for name in names or self.names]

    def working(self) -> list[Assignment]:
        """All that can be loaded. If there is none, the first one's fault is raised."""
        found = []
        for name in self.names:
            with suppress(GradeError):
                found.append(self.load(name))
        return found or self.chosen([])

    def reading_limits(self) -> Limits:
        """Those of the most generous assignment, for a file whose own is not known yet."""
        every = [assignment.limits for assignment in self.working()]
        return Limits(notebook_mb=max(each.notebook_mb for each in every), nesting=max(each.nesting for each in every))

    def has_parts(self, name: str) -> bool:
        return name in self.homes and len(solutions_in(self.homes[name])) > 1

    def _version(self, name: str) -> str:
        """A hash of all that its grades depend on. The solver is not run for it."""
        digest = hashlib.sha256()
        for path, content in read_tree(self.homes[name]).items():
            digest.update(path.encode(errors="replace") + hashlib.sha256(content).digest())
        return digest.hexdigest()
