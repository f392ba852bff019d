"""What a marker sees of one answer: its cells, the model answer, and what happened on hidden data."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np

from grader.checks import blame, printing
from grader.checks.finding import as_it_stands, candidates
from grader.checks.kinds.function import FunctionCheck
from grader.checks.kinds.test import TestCheck
from grader.checks.kinds.value import ValueCheck
from grader.checks.matchers import Matcher, by_kind
from grader.checks.notebook import SILENT
from grader.checks.observations import Observation, Run
from grader.checks.reason import Cause
from grader.checks.requests import AllTests, OnDraw, Solved
from grader.checks.values.forms import Plain, Table, preview
from grader.checks.verdict import Verdict
from grader.checks.work import Check, Work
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
MAX_COMPARED = 1000  # unequal entries, most of which may differ only by rounding
MARKER = re.compile(r"(?im)^[^\w\n]*(BEGIN|END) SOLUTION[^\w\n]*$\n?")


def answer_to(name: str, assignment: Assignment, attempt: Attempt, modules: dict[str, str]) -> Answer:
    """Without its model answer. `modules` are those that the student wrote."""
    answer = _in_cells(name, assignment, attempt)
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


def _in_cells(name: str, assignment: Assignment, attempt: Attempt) -> Answer:
    return (
        _of_a_check(name, assignment, attempt)
        if name in assignment.automatic
        else _of_a_question(name, assignment, attempt)
    )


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
    hidden = list(_hidden_looks(assignment.checks[name], verdict, work))[:MAX_LOOKS]
    if (
        not numbers and verdict.outcome == "review"
    ):  # nothing tells which cells it is in, so the whole notebook is shown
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


def _hidden_looks(check: Check, verdict: Verdict, work: Work) -> Iterator[HiddenLook]:
    """Only from runs that judging has made."""
    if isinstance(check, TestCheck):
        results = (
            work.results.get(AllTests(), Run()).tests if verdict.outcome != "passed" and check.has_hidden_part else []
        )
        for result in (each for each in results if each.key.split(" ", 2)[2] == check.name):
            index = int(result.key.split()[1])
            own = result.error or result.outcome.replace("_", " ")
            yield HiddenLook(f"Test {index + 1}", own, check.cases[index].source, result.outcome == "passed")
        return
    if isinstance(check, FunctionCheck):
        yield from _hidden_calls(check, work)
    elif isinstance(check, ValueCheck):
        yield from _hidden_values(check, verdict, work)


def _hidden_values(check: ValueCheck, verdict: Verdict, work: Work) -> Iterator[HiddenLook]:
    found = verdict.own or _likely_answer(check, work)
    for draw in sorted(each.draw for each in work.results if isinstance(each, OnDraw) and not each.in_detail):
        hidden, expected = work.result(OnDraw(draw)), work.result(Solved(draw)).values[check.name]
        if found is None or not expected.is_known:
            continue
        again, errors = hidden.at(found.place, found.value), hidden.new_failures(work.run)
        error = next((f"Cell {each.cell} raised {blame.spelt(each)}" for each in errors), "")
        agrees = again is not None and check.matcher.confirms(again, expected.value)
        own = "" if again is None else preview(again)
        own = own if agrees else " ".join(filter(None, [own, error])) or "Nothing"
        difference = "" if agrees or again is None else _difference(check.matcher, again, expected.value)
        yield HiddenLook(f"Hidden data {draw + 1}", own, preview(expected.value), agrees, difference)


def _difference(matcher: Matcher, own: Plain, expected: Plain) -> str:
    """With the expected entry, which a student's message never has."""
    words = worded([matcher.difference(own, expected)])
    own_columns, columns = (each if isinstance(each, Table) else {"": each} for each in (own, expected))
    for title, theirs in own_columns.items():
        ours = columns.get(title)
        if ours is not None and theirs.shape == ours.shape and ours.ndim:
            for place in islice(np.argwhere(theirs != ours), MAX_COMPARED):
                entries = [np.asarray(each[tuple(place)]) for each in (theirs, ours)]
                if not by_kind().matches(*entries):
                    found, wanted = (each.item() for each in entries)
                    return f"{words} {title}{place.tolist()} is {found!r}, and should be {wanted!r}."
    return words


def _likely_answer(check: ValueCheck, work: Work) -> Observation | None:
    seemingly_right = [each for each in candidates(check, work) if check.is_answer(each.value, work.published)]
    return next(iter(seemingly_right or as_it_stands(check.name, work)), None)


def _hidden_calls(check: FunctionCheck, work: Work) -> Iterator[HiddenLook]:
    """The calls that went wrong."""
    observations = work.result(OnDraw(0)).run.observations if OnDraw(0) in work.results and check.draws else []
    for found in observations:
        place = found.place
        if place.seen == "called" and place.name == check.name and place.site < check.draws:
            for call in work.result(Solved(place.site)).calls[check.name][place.visit : place.visit + 1]:
                if not check.agrees(found, call, call.value, hidden=True):
                    title = f"{check.name}({', '.join(map(preview, call.arguments))})"
                    is_value = not (found.raised or call.raises)
                    difference = _difference(check.matcher, found.value, call.value) if is_value else ""
                    yield HiddenLook(title, found.text, call.raises or call.text, False, difference)
