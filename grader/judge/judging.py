"""One hand-in from its notebooks' cells to its verdicts.

What renders a notebook is slow to import, so it is imported where it is used: a run with nothing to grade needs none.
"""

import functools
import hashlib
from dataclasses import dataclass, field, replace

from grader.checks.observations import Run
from grader.checks.source.code import Code
from grader.checks.source.passages import Piece, pieces_of
from grader.checks.source.selfcheck import FUNCTION, checked_name
from grader.checks.verdict import Verdict
from grader.checks.work import Work
from grader.course.assignment import Assignment
from grader.course.data.draws import Draws
from grader.course.locate import Course
from grader.course.recognising import identify
from grader.course.recognising.placing import place
from grader.execute.runner import Runner
from grader.intake.notebook import Cell, code_of
from grader.judge.runs import Runs
from grader.judge.shortcuts import judge_in_full, judge_quickly
from grader.record.evidence import Evidence
from grader.record.rows import CheckResult, Row
from grader.words.wording import worded

LIBRARY_ADVICE = "If the students' libraries differ from this machine's, list them in reference/requirements.txt"
LIBRARY_ADVICE += " (see docs/libraries.md), and grade again."


@dataclass
class Attempt:
    """One notebook, judged with its cells in one order."""

    cells: list[Cell]
    verdicts: dict[str, Verdict]
    work: Work
    shown: Run  # with saved outputs where the fresh ones were not needed
    is_reordered: bool

    @property
    def points(self) -> float:
        return sum(verdict.points for verdict in self.verdicts.values())


@dataclass
class Judged:
    """All that is kept of a hand-in beside its row."""

    page: str = ""  # the notebooks' part of the feedback
    evidence: Evidence = field(default_factory=Evidence)
    models: dict[str, bytes] = field(default_factory=dict)  # the model answers that the evidence names, by hash
    pieces: list[Piece] = field(default_factory=list)  # of its own code, less the solution's


class Judge:
    def __init__(self, runner: Runner, course: Course, secret: bytes, timeout: float | None) -> None:
        self.runner, self.course, self.timeout = runner, course, timeout
        self.shortcuts = True  # off only to show that they change no verdict
        self.draws = functools.cache(lambda name: Draws(course.load(name), secret))
        self.models = functools.cache(self._models)
        self.idiom = functools.cache(self._idiom)

    def prepare(self, assignment: Assignment) -> None:
        """Fill the caches that a whole class shares."""
        from grader.pages.notebook import notebook_html

        draws = [check.draws for check in assignment.compared.values()]
        for draw in range(max(draws, default=0)):
            _ = self.draws(assignment.name)[draw]
        self.idiom(assignment)
        for lesson in assignment.lessons.values():
            notebook_html(assignment, {}, lesson.handout, Run(), "")

    def grade(
        self, row: Row, assignment: Assignment, notebooks: dict[str, list[Cell]], files: dict[str, bytes]
    ) -> Judged:
        """Fills in the row."""
        from grader.judge.evidence import answer_to

        shown = {name: name if len(notebooks) > 1 else "" for name in notebooks}  # a lone notebook needs no name
        attempts = {shown[name]: self._best_order(assignment, cells, files) for name, cells in notebooks.items()}
        deciding = {check: _deciding(check, attempts) for check in assignment.checks}
        self._fill_in(row, assignment, attempts, deciding)
        judged = Judged("".join(_page(assignment, name, attempts[name], deciding) for name in attempts))
        for check, name in deciding.items():
            attempt = attempts[name]
            answer = answer_to(check, assignment, attempt.verdicts[check], attempt.cells, attempt.work)
            judged.evidence.answers[check] = answer
            if model := self.models(assignment).get(check):
                answer.model = hashlib.sha256(model).hexdigest()
                judged.models[answer.model] = model
        judged.pieces = [piece for attempt in attempts.values() for piece in self._pieces(assignment, attempt)]
        return judged

    def _fill_in(
        self, row: Row, assignment: Assignment, attempts: dict[str, Attempt], deciding: dict[str, str]
    ) -> None:
        verdicts = {check: attempts[name].verdicts[check] for check, name in deciding.items()}
        row.checks = [_result(assignment, check, verdict, deciding[check]) for check, verdict in verdicts.items()]
        for result in row.checks:
            result.cells = attempts[deciding[result.id]].work.notebook.answers.get(result.id, ())
        row.add_up()
        row.notes = list(dict.fromkeys(note for attempt in attempts.values() for note in _notes(attempt)))
        if any(_may_be_a_library(verdict) for verdict in verdicts.values()):
            row.message += f" {LIBRARY_ADVICE}"
        if len(attempts) > 1 or any(check.points for check in row.checks):
            return
        (attempt,) = attempts.values()
        if other := identify.meant_for(self.course, assignment, attempt.cells):
            row.checks = []
            row.hold(f"It was handed in for {assignment.name}, but it looks like the notebook for {other.name}.")

    def _models(self, assignment: Assignment) -> dict[str, bytes]:
        from grader.judge.evidence import model_answers

        return {name: html.encode() for name, html in model_answers(assignment, self.runner).items()}

    def _idiom(self, assignment: Assignment) -> set[int]:
        codes = [Code(code_of(lesson.solution)) for lesson in assignment.lessons.values()]
        pieces = (piece for code in codes for piece in pieces_of(code.statements, code.cells, code.imports))
        return {window for piece in pieces for window in piece.windows}

    def _pieces(self, assignment: Assignment, attempt: Attempt) -> list[Piece]:
        notebook, idiom = attempt.work.notebook, self.idiom(assignment)
        pieces = pieces_of(notebook.own, notebook.code.cells, notebook.code.imports)
        own = (replace(piece, windows=tuple(each for each in piece.windows if each not in idiom)) for piece in pieces)
        return [piece for piece in own if piece.windows]

    def _best_order(self, assignment: Assignment, cells: list[Cell], files: dict[str, bytes]) -> Attempt:
        attempt = self._attempt(assignment, cells, code_of(cells), files)
        falls_short = any(
            attempt.verdicts[name].outcome != "passed" for name in attempt.work.notebook.tasks or assignment.automatic
        )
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
        judgement = judge_quickly(runs, cells) if self.shortcuts else judge_in_full(runs)
        shown = judgement.run_to_show(cells)
        return Attempt(cells, judgement.verdicts, judgement.work, shown, list(order) != sorted(order))


def _deciding(check: str, attempts: dict[str, Attempt]) -> str:
    """Of several notebooks, the one that does best at the check, among those that hold its task if any does."""

    def merit(name: str) -> tuple[bool, bool, bool, float, bool]:
        notebook = attempts[name].work.notebook
        verdict, has_task = attempts[name].verdicts[check], check in notebook.tasks or check in notebook.answers
        return verdict.outcome == "passed", has_task, verdict.outcome == "review", verdict.points, bool(verdict.cell)

    return max(attempts, key=merit)


def _page(assignment: Assignment, name: str, attempt: Attempt, deciding: dict[str, str]) -> str:
    """Its figures are drawn from the student's own answers to the checks that this notebook decides."""
    from grader.pages.notebook import notebook_html

    verdicts = {check: verdict for check, verdict in attempt.verdicts.items() if deciding[check] == name}
    own = {check: verdict.own.value for check, verdict in verdicts.items() if verdict.own}
    return notebook_html(assignment, own, attempt.cells, attempt.shown, name, _given(assignment, attempt))


def _given(assignment: Assignment, attempt: Attempt) -> set[int]:
    """The cells that are the handout's own, unchanged."""
    lessons, notebook = assignment.lessons.values(), attempt.work.notebook
    sources = {cell.source for lesson in lessons for cell in lesson.handout if cell.number not in lesson.tasks}
    own = {statement.cell for statement in notebook.own}
    from_us = {cell.number for cell in attempt.cells if cell.source in sources or f"def {FUNCTION}(" in cell.source}
    earlier_self_checks = {cell.number for cell in attempt.cells if checked_name(cell.source)}
    return (from_us | earlier_self_checks) - own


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
    cells, run = attempt.cells, attempt.work.run
    notes = []
    if attempt.is_reordered:
        notes.append("Its cells were run in the order of their saved execution counts.")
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
