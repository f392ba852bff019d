"""What a marker sees of one answer: its cells, the model answer, and what happened on hidden data."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace

from grader.checks import blame
from grader.checks.finding import as_it_stands, candidates
from grader.checks.kinds.function import FunctionCheck
from grader.checks.kinds.test import TestCheck
from grader.checks.kinds.value import ValueCheck
from grader.checks.observations import Observation, Run
from grader.checks.requests import AllTests, OnDraw, Solved
from grader.checks.values.forms import preview
from grader.checks.verdict import Verdict
from grader.checks.work import Check, Work
from grader.course.assignment import Assignment
from grader.course.lessons.lesson import Lesson
from grader.course.lessons.modules import definitions_in
from grader.execute.job import Job
from grader.execute.runner import Runner
from grader.intake.notebook import Cell, code_of
from grader.judge.attempts import Attempt
from grader.pages.notebook import cells_html, modules_html
from grader.record.evidence import Answer, HiddenLook
from grader.words.language import gettext

MAX_LOOKS = 10
MARKER = re.compile(r"(?im)^[^\w\n]*(BEGIN|END) SOLUTION[^\w\n]*$\n?")


def answer_to(name: str, assignment: Assignment, attempt: Attempt, modules: dict[str, str]) -> Answer:
    """Without its model answer. `modules` are those that the student wrote."""
    answer = _in_cells(name, assignment, attempt)
    if not modules or attempt.verdicts[name].outcome == "passed":
        return answer
    definitions = _definitions(name, assignment, modules)
    answer.html = "".join([modules_html(definitions), answer.html, modules_html(modules, is_folded=True)])
    if name in assignment.automatic or not answer.key:  # any of them may bear on it
        answer.key, answer.is_blank = _hashed([answer.key, modules]), False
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
    notebook, verdict, cells, work = attempt.notebook, attempt.verdicts[name], attempt.cells, attempt.works[name]
    if name in assignment.automatic:
        in_task = notebook.tasks[name].cells if name in notebook.tasks else ()
        own = {statement.cell for statement in notebook.own}
        numbers = own.intersection(in_task) | ({verdict.cell} if verdict.cell else set())
    else:
        numbers = set(notebook.answers.get(name, ()))
    chosen = [cell for cell in cells if cell.number in numbers]
    if not chosen:
        return Answer(hidden=list(_hidden_looks(assignment.checks[name], verdict, work)))
    run = Run() if verdict.outcome == "passed" else attempt.run
    html = cells_html(chosen, run)
    handout = {line for lesson in assignment.lessons.values() for line in _lines(_model_cells(name, lesson, False))}
    handout |= {line.replace(line.strip(), gettext(line.strip())) for line in handout}  # the stubs
    is_blank = set(_lines(chosen)) <= handout
    # The same code may show another plot, and the same text another picture.
    shown = [output.text for output in run.outputs if output.cell in numbers]
    content = [] if is_blank else [_lines(chosen), shown, [cell.attachments for cell in chosen]]
    return Answer(
        html=html,
        key=_hashed(content),
        is_blank=is_blank,
        hidden=list(_hidden_looks(assignment.checks[name], verdict, work))[:MAX_LOOKS],
    )


def model_answers(assignment: Assignment, runner: Runner) -> dict[str, str]:
    """As HTML, by check. The solution is run only if a person must mark some of its code."""
    models, files = {}, assignment.published.files | assignment.solved_modules
    solved = {file: MARKER.sub("", module.solution) for file, module in assignment.modules.items()}
    for lesson in assignment.lessons.values():
        marked = [
            cell.number for name in lesson.answer_of for cell in _model_cells(name, lesson, True) if cell.kind == "code"
        ]
        code = {
            number: source for number, source in code_of(lesson.solution).items() if number <= max(marked, default=0)
        }
        run = runner.run(Job(cells=code, files=files, limits=assignment.limits)) if code else Run()
        for name in [*lesson.task_of, *lesson.answer_of]:
            cells = [replace(cell, source=MARKER.sub("", cell.source)) for cell in _model_cells(name, lesson, True)]
            models[name] = modules_html(_definitions(name, assignment, solved)) or cells_html(cells, run)
    return models


def _model_cells(name: str, lesson: Lesson, is_solved: bool) -> list[Cell]:
    cells = lesson.solution if is_solved else lesson.handout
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
        yield HiddenLook(f"Hidden data {draw + 1}", own, preview(expected.value), agrees)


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
                    yield HiddenLook(title, found.text, call.raises or call.text, False)
