"""The way of one submission: read, run, judge and render. This is the job that every pool runs."""

import hashlib
import platform
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path

from grader.collect.notebook import Cell, code_of, read_notebook
from grader.course import draws, identify
from grader.course.assignment import Assignment, Dataset
from grader.course.locate import bundled_course, load_course
from grader.errors import GradeError, Unreadable
from grader.judge.verdict import judge
from grader.limits import Limits
from grader.record.rows import Check, Row
from grader.run import selftest
from grader.run.messages import Run
from grader.run.runner import Runner, modules_for
from grader.sandbox.paths import package_folders
from grader.trial import Trial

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
        self._hidden: dict[str, Dataset] = {}

    @cached_property
    def sandbox(self) -> str:
        import_module("grader.report.notebook")  # slow, and the warm process is still busy with its own imports
        return selftest.prove(self.runner)

    def hidden(self, assignment: Assignment) -> Dataset:
        if assignment.name not in self._hidden:
            self._hidden[assignment.name] = draws.draw(assignment, self.settings.secret)
        return self._hidden[assignment.name]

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
        hidden, limits = self.hidden(assignment), assignment.limits.with_timeout(self.settings.timeout)
        row = Row(student="", file="", sandbox=self.sandbox, versions=versions())
        trial = Trial(self.runner, assignment, hidden, cells, limits)
        verdicts = judge(assignment, trial.code, trial.run, trial.rerun)
        row.checks = [verdict.check for verdict in verdicts.values()] + [
            Check(id=name, label=question.label, max_points=question.points, undecided=True, message="To be marked.")
            for name, question in assignment.questions.items()
        ]
        row.add_up()
        row.notes = _notes(cells, trial.run)
        if row.status == "review" and (missing := _missing(trial.run)):
            row.message += f" Install the package that provides {missing}, and grade again."
        if not any(check.points for check in row.checks) and (
            other := identify.meant_for(self.course, assignment, cells)
        ):
            row.checks = []
            row.hold(f"It was handed in for {assignment.name}, but it looks like the notebook for {other.name}.")
        from grader.report.notebook import notebook_html

        own = {name: verdict.own.data for name, verdict in verdicts.items() if verdict.own}
        return Outcome(row, notebook_html(assignment, own, cells, trial.run).encode())

    def close(self) -> None:
        self.runner.close()


def _missing(run: Run) -> str:
    return ", ".join(sorted({failure.missing for failure in run.failures if failure.missing})[:10])


def _notes(cells: list[Cell], run: Run) -> list[str]:
    notes = []
    raised = {failure.cell for failure in run.failures}
    if not any(cell.has_output for cell in cells):
        notes.append("No saved outputs.")
    elif hidden := [str(cell.number) for cell in cells if cell.number in raised and not cell.has_error]:
        notes.append(f"The saved outputs show no error where the fresh run raised: cell {', '.join(hidden[:10])}.")
    if missing := _missing(run):
        notes.append(f"It imports {missing}, which is not installed here.")
    if run.refusal:
        notes.append(f"Part of the run's report was not read: {run.refusal}.")
    return notes
