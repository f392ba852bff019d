"""The way of one submission: read, run, judge and render. This is the job that every pool runs."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path

from grader.course.assignment import Assignment
from grader.course.locate import Course, bundled_course
from grader.distribution import DISTRIBUTION
from grader.errors import GradeError, SolverFault
from grader.execute import selftest
from grader.execute.environments.environment import Environment, own_environment
from grader.execute.environments.requirements import environment_for
from grader.execute.host import machine
from grader.execute.preloads import modules_for
from grader.execute.runner import Runner
from grader.files import read_tree
from grader.intake.notebook import code_of
from grader.intake.unreadable import Unreadable
from grader.judge.judging import Judge, Judged
from grader.record.rows import Row, ungraded
from grader.words.language import ENGLISH, assignment_texts, speaking

OUT_OF_MEMORY = "The grading machine ran out of memory, so the checks that failed prove nothing."
MEMORY_ADVICE = "Grade it again with a lower --jobs, or on a machine with more memory."


@dataclass(frozen=True, kw_only=True)
class Settings:
    course: Path
    secret: bytes
    timeout: float | None = None
    confined: bool = True
    private: tuple[Path, ...] = ()  # submissions and results
    python: str | None = None  # an existing one for the notebooks to run on
    language: str = ENGLISH  # of the feedback

    def environment(self) -> Environment:
        """Builds the course's libraries if they are not in the cache."""
        return environment_for(self.course, self.python)


@dataclass
class Task:
    notebooks: dict[str, bytes]  # by name; with none, the handout's run on the student's modules
    assignment: str
    files: dict[str, bytes] = field(default_factory=dict)  # the student's modules and data


@dataclass
class Outcome:
    row: Row  # without its student
    judged: Judged = field(default_factory=Judged)

    @property
    def page(self) -> bytes:
        return self.judged.page.encode()


def failed(message: str) -> Outcome:
    return Outcome(ungraded("error", f"The grader failed: {message}"))


def _doubt_failures(row: Row) -> None:
    """A process that Linux killed for want of memory looks like the notebook's own crash. An error is graded again."""
    doubted = [check for check in row.checks if not check.passed and not check.undecided]
    for check in doubted:
        check.undecided = True
    if doubted:
        row.status, row.score, row.causes = "error", None, []
        row.say(OUT_OF_MEMORY)
        row.notes.append(MEMORY_ADVICE)


def versions(environment: Environment) -> dict[str, str]:
    """What a notebook ran on, and our own version."""
    ours = own_environment().installed.get(DISTRIBUTION.replace("-", "_"))  # as its folder spells it
    if ours is None:  # on Gradescope, the package is copied and not installed
        return environment.versions
    return environment.versions | {"grade": ours}


@cache
def own_digest() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.p[yo]"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()


class Grader:
    """Trusted: it holds the solvers and the secret, and so it runs no student's code itself."""

    def __init__(self, settings: Settings, course: Course | None = None) -> None:
        """With `course`, what has been read of it is not read again."""
        self.settings = settings
        private = [settings.course / "reference", bundled_course() / "reference", *settings.private]
        self.runner = Runner(confined=settings.confined, private=private, environment=settings.environment())
        self.course = course or Course(settings.course, python=settings.python)
        self.course.execute = self.runner.run
        self.judge = Judge(self.runner, self.course, settings.secret, settings.timeout)

    @cached_property
    def sandbox(self) -> str:
        return selftest.prove(self.runner)

    def check(self) -> None:
        _ = self.sandbox  # the self-test runs once, and raises if it fails

    def prepare(self, names: Collection[str]) -> None:
        """Do once, while the warm process imports, what each worker would do for these assignments.

        A solution notebook is left to the workers. Each must run its given cells anyway, for its own checkpoints.
        """
        lessons = [lesson for name in names for lesson in self.course.outline(name).lessons.values()]
        self.runner.preload(modules_for(source for lesson in lessons for source in code_of(lesson.handout).values()))
        import_module("grader.pages.notebook")
        for name in names:
            if not self.course.outline(name).solver.runs_solution:
                with suppress(Exception):  # each hand-in that a fault stops will report it
                    self.judge.prepare(self.course.load(name))
        self.check()
        self.runner.prepare_for_forks()

    def handle(self, task: Task) -> Outcome:
        return self.grade(task)

    def grade(self, task: Task) -> Outcome:
        """Raises only what must stop the whole class: no sandbox, or a solver that cannot be loaded."""
        assignment = self.course.outline(task.assignment)
        self.check()  # before anything runs, also the solution
        try:
            outcome = self._grade(self.course.load(task.assignment), task)
        except Unreadable as error:
            outcome = Outcome(ungraded("unreadable", error.reason))
        except SolverFault as fault:
            outcome = failed(str(fault))
        except GradeError:
            raise
        except Exception as error:
            outcome = failed(f"{type(error).__name__}: {error}")
        outcome.row.assignment, outcome.row.max_score = assignment.name, assignment.max_score
        return outcome

    def _grade(self, assignment: Assignment, task: Task) -> Outcome:
        row = Row(student="", file="", sandbox=self.sandbox, versions=versions(self.runner.environment))
        memory_kills = machine.memory_kills()
        with speaking(self.settings.language, assignment_texts(assignment.folder, self.settings.language)):
            judged = self.judge.grade(row, assignment, task.notebooks, task.files)
        if machine.memory_kills() > memory_kills:
            _doubt_failures(row)
        return Outcome(row, judged)

    def close(self) -> None:
        self.runner.close()


@dataclass(frozen=True)
class Prepared:
    """The work for a pool whose workers are forks of this process."""

    grader: Grader

    def start(self) -> Grader:
        return self.grader

    def failed(self, reason: str) -> Outcome:
        return failed(reason)


@dataclass(frozen=True)
class Grading:
    """The work for a pool whose workers start from nothing, here or on a cluster."""

    settings: Settings

    def start(self) -> Grader:
        return Grader(self.settings)

    def failed(self, reason: str) -> Outcome:
        return failed(reason)

    def files(self) -> dict[str, bytes]:
        return {f"reference/{name}": content for name, content in read_tree(self.settings.course / "reference").items()}

    def moved_to(self, folder: Path) -> "Grading":
        return Grading(replace(self.settings, course=folder))

    def conditions(self) -> dict[str, str]:
        """The notebooks' libraries, and ours, on which the solvers run."""
        notebooks, solvers = (_minor_python(each.versions) for each in (self.settings.environment(), own_environment()))
        ours = {f"{name} for solvers": version for name, version in solvers.items()}
        return notebooks | ours | {"grade's source": own_digest()[:12]}


def _minor_python(versions: dict[str, str]) -> dict[str, str]:
    return versions | {"python": ".".join(versions["python"].split(".")[:2])}
