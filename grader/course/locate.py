"""Finding a course and loading its assignments."""

import functools
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.metadata import files
from pathlib import Path
from typing import TypeVar

from grader.checks.observations import Run
from grader.course.assignment import Assignment, load_assignment
from grader.course.outline import Outline, is_assignment, read_outline, solutions_in
from grader.course.solution import Execute
from grader.course.solver import SOLVER
from grader.distribution import DISTRIBUTION
from grader.errors import GradeError
from grader.execute.environments.requirements import environment_for
from grader.execute.job import Job
from grader.execute.runner import Runner
from grader.execute.warm_client import RunnerFault
from grader.files import read_tree
from grader.limits import Limits

T = TypeVar("T")


def is_course(folder: Path) -> bool:
    return any(map(is_assignment, folder.glob("reference/*/")))


def bundled_course() -> Path:
    checkout = Path(__file__).resolve().parents[2]
    if is_course(checkout):
        return checkout
    installed = files(DISTRIBUTION) or []
    solver = next(file for file in installed if file.match(f"share/grade/reference/*/{SOLVER}"))
    return Path(str(solver.locate())).resolve().parents[2]


def nearest_course() -> Path | None:
    return next(filter(is_course, [Path.cwd(), *Path.cwd().parents]), None)


def find_course(named: Path | None) -> Path:
    if named is None:
        return nearest_course() or bundled_course()
    if not is_course(named):
        raise GradeError(f"{named} is not a course: it has no reference/<name>/solution.ipynb.")
    return named.resolve()


def own_course(named: Path | None) -> Path:
    """For authoring, which must not fall back on the bundled course."""
    if named is None and nearest_course() is None:
        raise GradeError("There is no course here or above. Start one with `grade new NAME`.")
    return find_course(named)


def _once(load: Callable[[str], T]) -> Callable[[str], T]:
    """A cache that also remembers a fault."""
    outcomes: dict[str, T | GradeError] = {}

    def cached(name: str) -> T:
        if name not in outcomes:
            try:
                outcomes[name] = load(name)
            except GradeError as fault:
                outcomes[name] = fault
        if isinstance(outcome := outcomes[name], GradeError):
            raise outcome
        return outcome

    return cached


class Course:
    """Its assignments are loaded when they are first needed, so that a slip in one solver stops no other."""

    def __init__(self, folder: Path, execute: Execute | None = None, *, python: str | None = None) -> None:
        """`execute` runs solution notebooks. Without it, one that has to be run gives only its outline."""
        self.folder, self.execute = folder, execute
        self.homes = {home.name: home for home in sorted(folder.glob("reference/*/")) if is_assignment(home)}
        self.names = list(self.homes)
        self.version = functools.cache(self._version)
        self._read = _once(lambda name: read_outline(self.homes[name], python))
        self.load = _once(self._load)

    def outline(self, name: str) -> Outline:
        """Runs no notebook. A solver module is run, so that its slips are found before any grade is touched."""
        return self._outline(name) if self._outline(name).solver.runs_solution else self.load(name)

    def _outline(self, name: str) -> Outline:
        if name not in self.homes:
            raise GradeError(f"The course has no assignment {name}. It has: {', '.join(self.names)}.")
        return self._read(name)

    def _load(self, name: str) -> Assignment:
        def execute(job: Job) -> Run:
            assert self.execute
            return self.execute(job)

        return load_assignment(self._outline(name), execute)

    def chosen(self, names: Sequence[str]) -> list[Assignment]:
        """The named assignments, or all of them."""
        return [self.load(name) for name in names or self.names]

    def working(self) -> list[Outline]:
        """All that can be loaded. If there is none, the first one's fault is raised."""
        found = []
        for name in self.names:
            with suppress(GradeError):
                found.append(self.outline(name))
        return found or [self.outline(name) for name in self.names]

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


@contextmanager
def for_authoring(folder: Path, python: str | None = None) -> Iterator[Course]:
    """Its solutions run unconfined, as they are the instructor's own. The runner starts only if one has to."""
    with ExitStack() as stack:

        @functools.cache
        def runner() -> Runner:
            return stack.enter_context(closing(Runner(confined=False, environment=environment_for(folder, python))))

        try:
            yield Course(folder, lambda job: runner().run(job), python=python)
        except RunnerFault as fault:
            raise GradeError(f"The solution could not be run: {fault}") from None
