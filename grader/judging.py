"""One notebook from its cells to its verdicts."""

from dataclasses import dataclass

from grader.checks.code import Code
from grader.checks.observations import Run
from grader.checks.verdict import Verdict
from grader.checks.work import Notebook, SavedRun, Work
from grader.course import identify
from grader.course.assignment import Assignment
from grader.course.draws import Draws
from grader.course.matching import given_and_tasks
from grader.execute.runner import Runner
from grader.intake.notebook import Cell, code_of
from grader.record.rows import CheckResult, Row
from grader.runs import Runs
from grader.wording import worded

LIBRARY_ADVICE = "If the students' libraries differ from this machine's, list them in reference/requirements.txt"
LIBRARY_ADVICE += " (see docs/libraries.md), and grade again."


@dataclass
class Attempt:
    """The notebook judged with its cells in one order."""

    verdicts: dict[str, Verdict]
    run: Run

    @property
    def points(self) -> float:
        return sum(verdict.points for verdict in self.verdicts.values())


class Judge:
    def __init__(self, runner: Runner, course: dict[str, Assignment], secret: bytes, timeout: float | None) -> None:
        self.runner, self.course, self.timeout = runner, course, timeout
        self.draws = {name: Draws(assignment, secret) for name, assignment in course.items()}

    def grade(self, row: Row, assignment: Assignment, cells: list[Cell]) -> str:
        """Fills in the row, and returns the notebook's part of the feedback."""
        from grader.pages.notebook import notebook_html

        self.draws[assignment.name][0]  # a solver that can draw nothing fair must stop the class at once
        attempt = self._attempt(assignment, cells, code_of(cells))
        row.notes = []
        falls_short = any(attempt.verdicts[name].outcome != "passed" for name in assignment.automatic)
        if falls_short and (reordered := _in_saved_order(cells)):
            second = self._attempt(assignment, cells, reordered)
            if second.points > attempt.points:
                attempt, row.notes = second, ["Its cells were run in the order of their saved execution counts."]
        row.checks = [_result(assignment, name, verdict) for name, verdict in attempt.verdicts.items()]
        row.add_up()
        row.notes += _notes(cells, attempt.run)
        if any(_may_be_a_library(verdict) for verdict in attempt.verdicts.values()):
            row.message += f" {LIBRARY_ADVICE}"
        if not attempt.points and (other := identify.meant_for(self.course, assignment, cells)):
            row.checks = []
            row.hold(f"It was handed in for {assignment.name}, but it looks like the notebook for {other.name}.")
        own = {name: verdict.own.value for name, verdict in attempt.verdicts.items() if verdict.own}
        return notebook_html(assignment, own, cells, attempt.run)

    def _attempt(self, assignment: Assignment, cells: list[Cell], order: dict[int, str]) -> Attempt:
        notebook = Notebook(Code(order), _saved_runs(cells))
        if assignment.lesson:
            notebook.given, notebook.tasks = given_and_tasks(assignment.lesson, cells, notebook.code)
        limits = assignment.limits.with_timeout(self.timeout)
        runs = Runs(self.runner, assignment, self.draws[assignment.name], notebook, limits)
        work = Work(notebook, runs.published, assignment.published.references, runs, assignment.checks)
        return Attempt(work.judge(), runs.published)


def _saved_runs(cells: list[Cell]) -> dict[int, SavedRun]:
    """Colab keeps outputs but drops counts, and then any cell may have run."""
    lacks_counts = any(cell.has_output and cell.count is None for cell in cells)
    were_run = (cell for cell in cells if cell.kind == "code" and (lacks_counts or cell.count is not None))
    return {cell.number: SavedRun(cell.errors, cell.stdout, cell.results) for cell in were_run}


def _in_saved_order(cells: list[Cell]) -> dict[int, str] | None:
    """None unless the execution counts show another order than the page does."""
    code = code_of(cells)
    counts = {cell.number: cell.count for cell in cells if cell.number in code and cell.count is not None}
    if list(counts.values()) == sorted(counts.values()):
        return None
    return {number: code[number] for number in sorted(code, key=lambda number: counts.get(number, float("inf")))}


def _result(assignment: Assignment, name: str, verdict: Verdict) -> CheckResult:
    check = assignment.checks[name]
    return CheckResult(
        id=name,
        label=check.label,
        passed=verdict.outcome == "passed",
        points=verdict.points,
        max_points=check.points,
        reasons=verdict.reasons,
        message=worded(verdict.reasons),
        cell=verdict.cell,
        mistake=verdict.mistake,
        undecided=verdict.outcome == "review",
        comparison=verdict.comparison,
    )


def _may_be_a_library(verdict: Verdict) -> bool:
    return verdict.comparison is not None and verdict.reasons[0].key != "cell_stopped"


def _notes(cells: list[Cell], run: Run) -> list[str]:
    notes = []
    raised = {failure.cell for failure in run.failures}
    unseen = [str(cell.number) for cell in cells if cell.number in raised and not cell.errors]
    if not any(cell.has_output for cell in cells):
        notes.append("No saved outputs.")
    elif unseen:
        notes.append(f"The saved outputs show no error where the fresh run raised: cell {', '.join(unseen[:10])}.")
    if missing := sorted({failure.package for failure in run.failures if failure.package}):
        notes.append(f"It imports {', '.join(missing[:10])}, which is not installed here.")
    if run.refusal:
        notes.append(f"Part of the run's report was not read: {run.refusal}.")
    return notes
