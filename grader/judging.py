"""One hand-in from its notebooks' cells to its verdicts."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

from grader.checks.observations import Run
from grader.checks.verdict import Verdict
from grader.checks.work import Work
from grader.course import identify
from grader.course.assignment import Assignment
from grader.course.draws import Draws
from grader.course.locate import Course
from grader.course.placing import place
from grader.execute.runner import Runner
from grader.intake.notebook import Cell, code_of
from grader.record.rows import CheckResult, Row
from grader.runs import Runs
from grader.wording import worded

LIBRARY_ADVICE = "If the students' libraries differ from this machine's, list them in reference/requirements.txt"
LIBRARY_ADVICE += " (see docs/libraries.md), and grade again."


@dataclass
class Attempt:
    """One notebook, judged with its cells in one order."""

    cells: list[Cell]
    verdicts: dict[str, Verdict]
    run: Run
    tasks: set[str]  # the checks whose handout's task it holds
    answers: Mapping[str, tuple[int, ...]]
    is_reordered: bool

    @property
    def points(self) -> float:
        return sum(verdict.points for verdict in self.verdicts.values())


class Judge:
    def __init__(self, runner: Runner, course: Course, secret: bytes, timeout: float | None) -> None:
        self.runner, self.course, self.timeout = runner, course, timeout
        self.draws = functools.cache(lambda name: Draws(course.load(name), secret))

    def grade(self, row: Row, assignment: Assignment, notebooks: dict[str, list[Cell]], files: dict[str, bytes]) -> str:
        """Fills in the row, and returns the notebooks' part of the feedback."""
        from grader.pages.notebook import notebook_html

        shown = {name: name if len(notebooks) > 1 else "" for name in notebooks}
        attempts = {shown[name]: self._best_order(assignment, cells, files) for name, cells in notebooks.items()}
        deciding = {check: _deciding(check, attempts) for check in assignment.checks}
        verdicts = {check: attempts[name].verdicts[check] for check, name in deciding.items()}
        row.checks = [_result(assignment, check, verdict, deciding[check]) for check, verdict in verdicts.items()]
        for result in row.checks:
            result.cells = attempts[deciding[result.id]].answers.get(result.id, ())
        row.add_up()
        row.notes = list(dict.fromkeys(note for attempt in attempts.values() for note in _notes(attempt)))
        if any(_may_be_a_library(verdict) for verdict in verdicts.values()):
            row.message += f" {LIBRARY_ADVICE}"
        cells = [cell for attempt in attempts.values() for cell in attempt.cells]
        earns_nothing = not any(check.points for check in row.checks)
        if earns_nothing and len(notebooks) == 1 and (other := identify.meant_for(self.course, assignment, cells)):
            row.checks = []
            row.hold(f"It was handed in for {assignment.name}, but it looks like the notebook for {other.name}.")
        pages = []
        for name, attempt in attempts.items():
            own = {
                check: verdict.own.value
                for check, verdict in verdicts.items()
                if verdict.own and deciding[check] == name
            }
            pages.append(notebook_html(assignment, own, attempt.cells, attempt.run, name))
        return "".join(pages)

    def _best_order(self, assignment: Assignment, cells: list[Cell], files: dict[str, bytes]) -> Attempt:
        attempt = self._attempt(assignment, cells, code_of(cells), files)
        falls_short = any(attempt.verdicts[name].outcome != "passed" for name in attempt.tasks or assignment.automatic)
        is_imported = any(lesson.imported for lesson in assignment.lessons.values())  # its tool runs from the top
        if falls_short and not is_imported and (reordered := _in_saved_order(cells)):
            second = self._attempt(assignment, cells, reordered, files)
            return second if second.points > attempt.points else attempt
        return attempt

    def _attempt(
        self, assignment: Assignment, cells: list[Cell], order: dict[int, str], files: dict[str, bytes]
    ) -> Attempt:
        modules = {name: content.decode(errors="replace") for name, content in files.items() if name.endswith(".py")}
        notebook = place(assignment.lessons, cells, order, modules)
        limits = assignment.limits.with_timeout(self.timeout)
        runs = Runs(self.runner, assignment, self.draws(assignment.name), notebook, files, limits)
        work = Work(notebook, runs.published, assignment.published.references, runs, assignment.checks)
        return Attempt(
            cells, work.judge(), runs.published, set(notebook.tasks), notebook.answers, list(order) != sorted(order)
        )


def _deciding(check: str, attempts: dict[str, Attempt]) -> str:
    """Of several notebooks, the one that does best at the check, among those that hold its task if any does."""

    def merit(name: str) -> tuple[bool, bool, bool, float, bool]:
        attempt = attempts[name]
        verdict, has_task = attempt.verdicts[check], check in attempt.tasks or check in attempt.answers
        return verdict.outcome == "passed", has_task, verdict.outcome == "review", verdict.points, bool(verdict.cell)

    return max(attempts, key=merit)


def _in_saved_order(cells: list[Cell]) -> dict[int, str] | None:
    """None unless the execution counts show another order than the page does."""
    code = code_of(cells)
    counts = {cell.number: cell.count for cell in cells if cell.number in code and cell.count is not None}
    if list(counts.values()) == sorted(counts.values()):
        return None
    return {number: code[number] for number in sorted(code, key=lambda number: counts.get(number, float("inf")))}


def _result(assignment: Assignment, name: str, verdict: Verdict, notebook: str) -> CheckResult:
    check = assignment.checks[name]
    return CheckResult(
        id=name,
        label=check.label,
        passed=verdict.outcome == "passed",
        points=verdict.points,
        max_points=check.points,
        extra=name in assignment.extra,
        reasons=verdict.reasons,
        message=worded(verdict.reasons),
        cell=verdict.cell,
        notebook=notebook if verdict.cell else "",
        mistake=verdict.mistake,
        undecided=verdict.outcome == "review",
        comparison=verdict.comparison,
    )


def _may_be_a_library(verdict: Verdict) -> bool:
    return verdict.comparison is not None and verdict.reasons[0].key != "cell_stopped"


def _notes(attempt: Attempt) -> list[str]:
    cells, run = attempt.cells, attempt.run
    notes = ["Its cells were run in the order of their saved execution counts."] * attempt.is_reordered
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
