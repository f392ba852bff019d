"""The way of one submission: read, run, judge and render. This is the job that every pool runs."""

import hashlib
import platform
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path

from grader.course import identify
from grader.course.assignment import Assignment
from grader.course.locate import bundled_course, load_course
from grader.errors import GradeError, Unreadable
from grader.execute import selftest
from grader.execute.runner import Runner, modules_for
from grader.execute.sandbox.paths import package_folders
from grader.intake.notebook import Cell, code_of, read_notebook
from grader.judging import Judge
from grader.limits import Limits
from grader.record.rows import Row

RECORDED = {"grade", "ipython", "matplotlib", "numpy", "pandas", "scikit_learn", "scipy", "sympy"}


@dataclass(frozen=True, kw_only=True)
class Settings:
    course: Path
    secret: bytes
    timeout: float | None = None
    confined: bool = True
    private: tuple[Path, ...] = ()  # submissions and results


@dataclass
class Task:
    content: bytes
    assignment: str | None  # None leaves it to the content


@dataclass
class Outcome:
    row: Row  # without its student
    page: bytes = b""  # the notebook's part of the feedback


def unreadable(error: Unreadable, assignment: Assignment | None) -> Outcome:
    return _for(assignment, Outcome(Row(student="", file="", status="unreadable", message=str(error))))


def _for(assignment: Assignment | None, outcome: Outcome) -> Outcome:
    if assignment:
        outcome.row.assignment, outcome.row.max_score = assignment.name, assignment.max_score
    return outcome


def failed(message: str) -> Outcome:
    return Outcome(Row(student="", file="", status="error", message=f"The grader failed: {message}"))


@cache
def installed() -> dict[str, str]:
    """Every library's version, from the names of its folders: opening each one's metadata takes far longer."""
    folders = map(Path, reversed(package_folders()))
    names = (info.stem.lower().partition("-") for folder in folders for info in sorted(folder.glob("*.*-info")))
    return {"python": platform.python_version()} | {name: version for name, _, version in names}


def versions() -> dict[str, str]:
    return {name: version for name, version in installed().items() if name in RECORDED or name == "python"}


@cache
def own_digest() -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py"))))).hexdigest()


def reading_limits(course: dict[str, Assignment]) -> Limits:
    """Those of the most generous assignment, for a file whose own is not known yet."""
    every = [assignment.limits for assignment in course.values()]
    return Limits(notebook_mb=max(each.notebook_mb for each in every), nesting=max(each.nesting for each in every))


class Grader:
    """Trusted: it holds the solvers and the secret, and so it runs no student's code itself."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        private = [settings.course / "reference", bundled_course() / "reference", *settings.private]
        self.runner = Runner(confined=settings.confined, private=private)
        self.course = load_course(settings.course)
        self.judge = Judge(self.runner, self.course, settings.secret, settings.timeout)

    @cached_property
    def sandbox(self) -> str:
        import_module("grader.pages.notebook")  # slow, and the warm process is still busy with its own imports
        return selftest.prove(self.runner)

    def grade(self, task: Task) -> Outcome:
        """Raises only what must stop the whole class: no sandbox, or a broken solver."""
        assignment = self.course[task.assignment] if task.assignment else None
        try:
            cells = read_notebook(task.content, assignment.limits if assignment else reading_limits(self.course))
            if assignment is None:
                assignment = self._recognise(task, cells)
            return _for(assignment, self._grade(assignment, cells))
        except Unreadable as error:
            return unreadable(error, assignment)
        except GradeError:
            raise
        except Exception as error:
            return _for(assignment, failed(f"{type(error).__name__}: {error}"))

    def _recognise(self, task: Task, cells: list[Cell]) -> Assignment:
        assignment = identify.by_content(self.course, cells)
        if assignment is None:
            known = ", ".join(self.course)
            raise Unreadable(f"Neither its name nor its content tells which assignment it is for ({known}).")
        if reading_limits({assignment.name: assignment}) != reading_limits(self.course):
            read_notebook(task.content, assignment.limits)
        return assignment

    def _grade(self, assignment: Assignment, cells: list[Cell]) -> Outcome:
        self.runner.preload(modules_for(code_of(cells).values()))
        row = Row(student="", file="", sandbox=self.sandbox, versions=versions())
        page = self.judge.grade(row, assignment, cells)
        return Outcome(row, page.encode())

    def close(self) -> None:
        self.runner.close()
