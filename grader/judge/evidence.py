"""What a marker sees of one answer: its cells and the model answer, with their outputs."""

import hashlib
import re
from dataclasses import replace
from itertools import islice, zip_longest

from grader.checks import printing
from grader.checks.notebook import SILENT
from grader.checks.observations import Run
from grader.checks.reason import Cause
from grader.checks.verdict import Verdict
from grader.course.assignment import Assignment
from grader.course.lessons.lesson import Lesson
from grader.course.lessons.modules import definitions_in
from grader.execute.job import Job
from grader.execute.runner import Runner
from grader.intake.notebook import Cell, code_of
from grader.judge.attempts import Attempt
from grader.judge.written import written_for
from grader.pages.notebook import cells_html, modules_html
from grader.record.evidence import Answer, HiddenLook
from grader.words.wording import worded

MAX_LOOKS = 10
MARKER = re.compile(r"(?im)^[^\w\n]*(BEGIN|END) SOLUTION[^\w\n]*$\n?")


def answer_to(name: str, assignment: Assignment, attempt: Attempt, modules: dict[str, str]) -> Answer:
    """Without its model answer. `modules` are those that the student wrote."""
    answer = (_of_a_check if name in assignment.automatic else _of_a_question)(name, assignment, attempt)
    if not modules or attempt.verdicts[name].outcome == "passed":
        return answer
    definitions = _definitions(name, assignment, modules)
    answer.html = "".join([modules_html(definitions), answer.html, modules_html(modules, is_folded=True)])
    if name in assignment.automatic or answer.place:  # any of them may bear on it
        answer.key, answer.is_blank = _hashed([answer.key, _lines(attempt.cells), modules]), False
    return answer


def _definitions(name: str, assignment: Assignment, modules: dict[str, str]) -> dict[str, str]:
    """By file, the text of those that the check judges."""
    judged, texts = assignment.steps[name].definitions if name in assignment.steps else (), {}
    for file, source in modules.items():
        spans, lines = definitions_in(source, [each for home, each in judged if home == file]), source.splitlines()
        texts[file] = "\n\n".join("\n".join(lines[span.start : span.stop]) for span in spans)
    return {file: text for file, text in texts.items() if text}


def _hashed(content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:20]


def _of_a_question(name: str, assignment: Assignment, attempt: Attempt) -> Answer:
    written = written_for(name, assignment, attempt)
    cells = [*written.in_place, *written.elsewhere]
    return Answer(
        html=cells_html(written.in_place, attempt.run, with_saved=True) if written.in_place else "",
        elsewhere=cells_html(written.elsewhere, attempt.run, with_saved=True) if written.elsewhere else "",
        place="not_found" if not written.in_place else "empty" if written.is_untouched else "",
        is_blank=written.is_untouched and not written.elsewhere,
        key=_hashed([_lines(cells), _outputs(cells, attempt.run)]),
    )


def _of_a_check(name: str, assignment: Assignment, attempt: Attempt) -> Answer:
    """The student's own code for it. Any other of their code may bear on it, and so is part of its key."""
    notebook, verdict, work = attempt.notebook, attempt.verdicts[name], attempt.works[name]
    own = {statement.cell for statement in notebook.own}
    numbers = own.intersection(notebook.tasks[name].cells) if name in notebook.tasks else set()
    numbers |= {each.cell for each in notebook.last_setting(name)} | (
        {verdict.own.place.cell} if verdict.own else set()
    )
    hidden = [
        HiddenLook(look.title, worded(look.own), look.expected, look.agrees, worded(*look.difference))
        for look in islice(assignment.checks[name].looks(verdict, work), MAX_LOOKS)
    ]
    if not numbers and verdict.outcome == "review":  # nothing tells its cells, so the whole notebook is shown
        return Answer(hidden=hidden, difference=_first_difference(verdict, attempt))
    chosen = [cell for cell in attempt.cells if cell.number in numbers or cell.number == verdict.cell]
    chosen.sort(key=lambda cell: cell.number not in numbers)  # a cell that only raised before it comes last
    run = Run() if verdict.outcome == "passed" else attempt.run
    theirs = [cell for cell in attempt.cells if cell.number in own]
    return Answer(
        html=cells_html(chosen, run, with_saved=verdict.outcome != "passed") if chosen else "",
        key=_hashed([_lines(theirs), _outputs(chosen, run)]) if chosen else "",
        hidden=hidden,
        difference=_first_difference(verdict, attempt),
    )


def _outputs(cells: list[Cell], run: Run) -> object:
    """The same code may show another plot, and the same text another picture."""
    numbers = {cell.number for cell in cells}
    fresh = [output.text for output in run.outputs if output.cell in numbers]
    return fresh, [(cell.shown, sorted(cell.errors), cell.attachments) for cell in cells]


def _first_difference(verdict: Verdict, attempt: Attempt) -> tuple[str, str] | None:
    cell = verdict.comparison.cell if verdict.comparison and verdict.cause == Cause("prints_differ") else 0
    runs = attempt.notebook.saved, printing.fresh_runs(attempt.run) if cell else {}
    saved, fresh = (printing.text_of(each.get(cell, SILENT)).splitlines() for each in runs)
    return next((pair for pair in zip_longest(saved, fresh, fillvalue="") if pair[0].split() != pair[1].split()), None)


def model_answers(assignment: Assignment, runner: Runner) -> dict[str, str]:
    """As HTML, by check. The solution is run only if a person must mark some of its code."""
    models, files = {}, assignment.published.files | assignment.solved_modules
    solved = {file: MARKER.sub("", module.solution) for file, module in assignment.modules.items()}
    for lesson in assignment.lessons.values():
        marked = [
            cell.number for name in lesson.answer_of for cell in _model_cells(name, lesson) if cell.kind == "code"
        ]
        code = {
            number: source for number, source in code_of(lesson.solution).items() if number <= max(marked, default=0)
        }
        run = runner.run(Job(cells=code, files=files, limits=assignment.limits)) if code else Run()
        for name in [*lesson.task_of, *lesson.answer_of]:
            cells = [replace(cell, source=MARKER.sub("", cell.source)) for cell in _model_cells(name, lesson)]
            models[name] = modules_html(_definitions(name, assignment, solved)) or cells_html(cells, run)
    return models


def _model_cells(name: str, lesson: Lesson) -> list[Cell]:
    cells = lesson.solution
    if name in lesson.answer_of:
        return cells[lesson.answer_of[name] - 1 : lesson.answer_ends.get(name, lesson.answer_of[name])]
    task = max((number for number in lesson.tasks if number <= lesson.task_of.get(name, 0)), default=0)
    return cells[task - 1 : task] if task else []


def _lines(cells: list[Cell]) -> list[str]:
    return [line.rstrip() for cell in cells for line in cell.source.splitlines() if line.strip()]
