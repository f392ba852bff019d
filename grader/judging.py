"""One notebook from its cells to its checks."""

from grader.course import draws, identify
from grader.course.assignment import Assignment, Dataset
from grader.execute.messages import Run
from grader.execute.runner import Runner
from grader.intake.notebook import Cell
from grader.judge.verdict import judge
from grader.record.rows import Check, Row
from grader.trial import Trial


class Judge:
    def __init__(self, runner: Runner, course: dict[str, Assignment], secret: bytes, timeout: float | None) -> None:
        self.runner, self.course, self.secret, self.timeout = runner, course, secret, timeout
        self._hidden: dict[str, Dataset] = {}

    def hidden(self, assignment: Assignment) -> Dataset:
        if assignment.name not in self._hidden:
            self._hidden[assignment.name] = draws.draw(assignment, self.secret)
        return self._hidden[assignment.name]

    def grade(self, row: Row, assignment: Assignment, cells: list[Cell]) -> str:
        hidden, limits = self.hidden(assignment), assignment.limits.with_timeout(self.timeout)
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
        from grader.pages.notebook import notebook_html

        own = {name: verdict.own.data for name, verdict in verdicts.items() if verdict.own}
        return notebook_html(assignment, own, cells, trial.run)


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
