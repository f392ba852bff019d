"""One hand-in from its notebooks' cells to its verdicts.

What renders a notebook is slow to import, so it is imported where it is used: a run with nothing to grade needs none.
"""

import functools
import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from grader.checks.observations import Run
from grader.checks.reason import because
from grader.checks.requests import Solved
from grader.checks.source.code import Code, Statement
from grader.checks.source.passages import Piece, pieces_of
from grader.checks.source.selfcheck import FUNCTION
from grader.checks.verdict import Verdict
from grader.course.assignment import Assignment
from grader.course.data.draws import Draws
from grader.course.locate import Course
from grader.execute.runner import Runner
from grader.handouts.release import released
from grader.intake.notebook import Cell, as_the_student_wrote_it, code_of, numbered, read_notebook
from grader.judge.attempts import Attempt, Attempts
from grader.judge.grouping import failure_key, saved_self_check
from grader.judge.own_files import own_modules, with_modules_placed
from grader.recognising import identify
from grader.record.evidence import Evidence
from grader.record.rows import CheckResult, Row
from grader.words.causes import OF_LIBRARIES, phrased
from grader.words.wording import worded

LIBRARY_ADVICE = "If the students' libraries differ from this machine's, list them in reference/requirements.txt"
LIBRARY_ADVICE += " (see docs/libraries.md), and grade again."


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
        self.draws = functools.cache(lambda name: Draws(course.load(name), secret))
        self.models = functools.cache(self._models)
        self.idiom = functools.cache(self._idiom)

    def prepare(self, assignment: Assignment) -> None:
        """Fill the caches that a whole class shares."""
        from grader.pages.notebook import notebook_html

        draws = [check.draws for check in assignment.compared.values()]
        for draw in range(max(draws, default=0)):
            self.draws(assignment.name).solve(Solved(draw))
        self.idiom(assignment)
        for lesson in assignment.lessons.values():
            notebook_html(assignment, {}, lesson.handout, Run(), "")

    def grade(self, row: Row, assignment: Assignment, handed_in: dict[str, bytes], files: dict[str, bytes]) -> Judged:
        """Fills in the row. `handed_in` are the notebooks, and `files` all the rest."""
        from grader.judge.evidence import answer_to
        from grader.pages.notebook import modules_html

        notebooks = {name: read_notebook(content, assignment.limits) for name, content in handed_in.items()}
        notebooks = notebooks or {name: numbered(cells) for name, cells in released(assignment).items()}
        files = with_modules_placed(assignment, files)

        shown = {name: name if len(notebooks) > 1 else "" for name in notebooks}  # a lone notebook needs no name
        limits = assignment.limits.with_timeout(self.timeout)
        trying = Attempts(self.runner.run, self.draws(assignment.name), files, limits, _on_disk(assignment, handed_in))
        attempts = {shown[name]: trying.best(cells) for name, cells in notebooks.items()}
        deciding = {check: _deciding(check, attempts) for check in assignment.checks}
        self._fill_in(row, assignment, attempts, deciding)
        modules = own_modules(assignment, files)
        written = {name: modules[name] for name in assignment.modules_to_write if name in modules}
        pages = [_page(assignment, name, attempts[name], deciding) for name in attempts]
        judged = Judged("".join([modules_html(written), *pages]))
        results = {result.id: result for result in row.checks}
        for check in results:
            attempt = attempts[deciding[check]]
            answer = answer_to(check, assignment, attempt, written)
            judged.evidence.answers[check] = answer
            result, verdict, work = results[check], attempt.verdicts[check], attempt.works[check]
            result.failure = failure_key(assignment.checks[check], verdict, work, answer.hidden)
            result.self_check = saved_self_check(assignment.checks[check], verdict, work)
            if model := self.models(assignment).get(check):
                answer.model = hashlib.sha256(model).hexdigest()
                judged.models[answer.model] = model
        judged.pieces = [
            piece
            for attempt in attempts.values()
            for piece in self._pieces(assignment, attempt.notebook.own, attempt.notebook.code)
        ]
        for code in map(Code.of_module, written.values()):
            judged.pieces += [replace(each, cell=0) for each in self._pieces(assignment, code.statements, code)]
        return judged

    def passes(
        self, assignment: Assignment, cells: list[Cell], files: dict[str, bytes], names: Collection[str], seconds: float
    ) -> bool:
        """Whether a notebook passes these checks at the first attempt."""
        limits = assignment.limits.with_timeout(seconds)
        return Attempts(self.runner.run, self.draws(assignment.name), files, limits).passes(cells, names)

    def _fill_in(
        self, row: Row, assignment: Assignment, attempts: dict[str, Attempt], deciding: dict[str, str]
    ) -> None:
        verdicts = {check: attempts[name].verdicts[check] for check, name in deciding.items()}
        row.checks = [_result(assignment, check, verdict, deciding[check]) for check, verdict in verdicts.items()]
        for result in row.checks:
            result.cells = attempts[deciding[result.id]].notebook.answers.get(result.id, ())
        row.add_up()
        row.notes = list(dict.fromkeys(note for attempt in attempts.values() for note in _notes(attempt)))
        row.notes += [f"It waits because it {phrased(cause)}." for cause in row.causes if cause.kind != "to_be_marked"]
        if any(cause.kind in OF_LIBRARIES for cause in row.causes):
            row.message += f" {LIBRARY_ADVICE}"
        if len(attempts) > 1 or any(check.points for check in row.checks):
            return
        (attempt,) = attempts.values()
        if other := identify.meant_for(self.course, assignment, attempt.cells):
            row.checks = []
            row.hold("other_assignment", because("looks_like_other", assignment=assignment.name, other=other.name))

    def _models(self, assignment: Assignment) -> dict[str, bytes]:
        from grader.judge.evidence import model_answers

        return {name: html.encode() for name, html in model_answers(assignment, self.runner).items()}

    def _idiom(self, assignment: Assignment) -> set[int]:
        codes = [Code(code_of(lesson.solution)) for lesson in assignment.lessons.values()]
        codes += [Code.of_module(text) for each in assignment.modules.values() for text in (each.solution, each.stub)]
        pieces = (piece for code in codes for piece in pieces_of(code.statements, code.cells, code.imports))
        return {window for piece in pieces for window in piece.windows}

    def _pieces(self, assignment: Assignment, statements: list[Statement], code: Code) -> list[Piece]:
        pieces, idiom = pieces_of(statements, code.cells, code.imports), self.idiom(assignment)
        own = (replace(piece, windows=tuple(each for each in piece.windows if each not in idiom)) for piece in pieces)
        return [piece for piece in own if piece.windows]


def _on_disk(assignment: Assignment, notebooks: dict[str, bytes]) -> dict[str, bytes]:
    """A test of nbgrader or otter may read the notebook itself. A lone one has the handout's name."""
    names = [name for name, lesson in assignment.lessons.items() if lesson.tool]
    notebooks = (
        {name: as_the_student_wrote_it(content, assignment.limits) for name, content in notebooks.items()}
        if names
        else {}
    )
    if len(names) == len(notebooks) == 1:
        return dict(zip(names, notebooks.values(), strict=True))
    return notebooks


def _deciding(check: str, attempts: dict[str, Attempt]) -> str:
    """Of several notebooks, the one that does best at the check, among those that hold its task if any does."""

    def merit(name: str) -> tuple[bool, bool, bool, float, bool]:
        notebook = attempts[name].notebook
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
    lessons, notebook = assignment.lessons.values(), attempt.notebook
    sources = {cell.source for lesson in lessons for cell in lesson.handout if cell.number not in lesson.tasks}
    own = {statement.cell for statement in notebook.own}
    return {cell.number for cell in attempt.cells if cell.source in sources or FUNCTION in cell.source} - own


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
        message=worded(*verdict.reasons),
        cell=verdict.cell,
        notebook=notebook if verdict.cell else "",
        mistake=verdict.mistake,
        undecided=verdict.outcome == "review",
        cause=verdict.cause,
        comparison=verdict.comparison,
    )


def _notes(attempt: Attempt) -> list[str]:
    cells, run = attempt.cells, attempt.run
    notes = []
    if attempt.is_reordered:
        notes.append("Its cells were run in the order of their saved execution counts.")
    raised = {failure.cell for failure in run.failures}
    unseen = [str(cell.number) for cell in cells if cell.number in raised and not cell.errors]
    if not any(cell.has_output for cell in cells):
        notes.append("No saved outputs.")
    elif unseen:
        notes.append(f"The saved outputs show no error where the fresh run raised: cell {', '.join(unseen[:10])}.")
    if missing := sorted({each.lack.subject for each in run.failures if each.lack and each.lack.kind == "package"}):
        notes.append(f"It imports {', '.join(missing[:10])}, which is not installed here.")
    if run.refusal:
        notes.append(f"Part of the run's report was not read: {run.refusal}.")
    return notes
