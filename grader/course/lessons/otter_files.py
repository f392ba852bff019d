"""An otter assignment without its master: a folder of tests, and perhaps a notebook. No test file is run here."""

import ast
import json
import re
from dataclasses import replace
from pathlib import Path
from textwrap import dedent
from typing import Any

from grader.checks.kinds.test import TestCheck
from grader.checks.needs import Case
from grader.course.lessons import markers, otter, otter_old
from grader.course.lessons.lesson import Lesson
from grader.course.lessons.markers import MarkerFault, Split
from grader.course.lessons.otter_tests import check_of, script, shares
from grader.errors import GradeError
from grader.intake.notebook import Cell

TESTS, CONFIG = "otter_tests", "otter_config.json"
STUB = re.compile(r"(?m)(^\s*|=\s*|return )\.\.\.\s*(#.*)?$")
FILE_SETTINGS = ("OK_FORMAT", "name", "points", "all_or_nothing")
CASE_SETTINGS = ("name", "points", "hidden", "success_message", "failure_message")  # as `@test_case` takes them
NO_CELL = Cell(0, "raw", "")


def is_test_file(content: bytes) -> bool:
    return bool(re.search(rb"(?m)^(test\s*=|OK_FORMAT\b|@test_case\b)", content))


def read(cells: list[Cell], folder: Path) -> Lesson:
    settings = {"generate": _configuration(folder / CONFIG)}
    lesson = Lesson(tool="otter", before_each_cell=otter.seeding(settings))
    checked_after: dict[str, int] = {}
    for cell in cells:
        lesson.add(_split(otter.without_otter(cell)))
        if cell.kind == "code" and STUB.search(cell.source):
            lesson.tasks.add(cell.number)
        checked_after |= dict.fromkeys([*otter.checked_in(cell), *otter.tests_after(cell)], _last_given(lesson))
    checks = {path.stem: check for path in sorted((folder / TESTS).glob("*.py")) if (check := _check_in(path)).cases}
    for name in sorted(checks, key=lambda name: checked_after.get(name, len(cells))):
        lesson.imported.append(checks[name])
        lesson.task_of[name] = checked_after.get(name, _last_given(lesson))
        lesson.otter_questions[name] = (name, True)
    otter.scale(lesson, settings)
    if not any(parts.is_task for parts in lesson.splits):
        lesson.origin = "handout" if lesson.tasks else "unknown"
    if any("<!-- BEGIN QUESTION -->" in cell.source for cell in cells):
        lesson.remarks.append("Its manual questions are not graded, as only the master has their points. See marked().")
    return lesson


def _last_given(lesson: Lesson) -> int:
    return max((cell.number for cell in lesson.handout if cell.source.strip()), default=0)


def _split(cell: Cell) -> Split:
    """The notebook that otter writes for the autograder has a prompt before each model answer."""
    if otter_old.is_model_answer(cell) or (cell.kind == "markdown" and otter.SOLUTION_TAG in otter.tags(cell)):
        return markers.whole(cell, "private")
    return markers.split(cell, otter.CODE_STUB)


def _configuration(path: Path) -> dict[str, Any]:
    try:
        config = dict(json.loads(path.read_bytes())) if path.exists() else {}
        otter.refuse_unsupported(NO_CELL, {"generate": config})
    except (ValueError, TypeError, MarkerFault) as error:
        raise GradeError(f"{path}: {getattr(error, 'fault', error)}") from None
    return config


def _check_in(path: Path) -> TestCheck:
    try:
        statements = ast.parse(path.read_bytes()).body
        values = {name: each.value for each in statements if isinstance(each, ast.Assign) and (name := _target(each))}
        if any(map(_decorator, statements)):
            return _of_functions(path.stem, statements, values)
        return _of_doctests(path.stem, ast.literal_eval(values["test"]))
    except MarkerFault as fault:
        raise GradeError(f"{path}: {fault.fault}") from None
    except (SyntaxError, ValueError, TypeError, LookupError, AttributeError) as error:
        advice = "It must hold `test = {…}` in plain values, or functions under @test_case"
        raise GradeError(f"{path} cannot be read ({type(error).__name__}: {error}). {advice}.") from None


def _of_doctests(name: str, test: dict[str, Any]) -> TestCheck:
    suites = test["suites"]
    if len(suites) > 1 or any(each.get("setup") or each.get("teardown") for each in suites):
        raise MarkerFault(NO_CELL, "otter runs only one suite, with no setup and no teardown.")
    listed = [{"hidden": True} | case for suite in suites for case in suite["cases"]]
    cases = [
        Case(style="doctest", source=dedent(each["code"]).strip("\n") + "\n", shown="", points=0) for each in listed
    ]
    return _check(name, test, cases, listed)


def _of_functions(name: str, statements: list[ast.stmt], values: dict[str, ast.expr]) -> TestCheck:
    others = [each for each in statements if not (_decorator(each) or _target(each) in FILE_SETTINGS)]
    helpers = [each for each in others if not ast.unparse(each).startswith(("from otter", "import otter"))]
    functions = {each.name: each for each in statements if isinstance(each, ast.FunctionDef) and _decorator(each)}
    cases, listed = [], []
    for function in functions.values():
        (call,) = [each for each in function.decorator_list if isinstance(each, ast.Call)][:1]
        stated = dict(zip(CASE_SETTINGS, call.args, strict=False)) | {
            str(each.arg): each.value for each in call.keywords
        }
        listed.append({key: ast.literal_eval(value) for key, value in stated.items()})
        function.decorator_list.remove(call)
        cases.append(Case(style="script", source=script(function, helpers), shown="", points=0))
    return _check(name, {key: ast.literal_eval(values[key]) for key in FILE_SETTINGS if key in values}, cases, listed)


def _check(name: str, test: dict[str, Any], cases: list[Case], listed: list[dict[str, Any]]) -> TestCheck:
    """`listed` has the settings of each case."""
    points = shares(NO_CELL, test.get("points"), [each.get("points") for each in listed])
    settled = [
        replace(
            case, shown="" if own.get("hidden") else case.source, points=share, hint=own.get("failure_message") or ""
        )
        for case, own, share in zip(cases, listed, points, strict=True)
    ]
    return check_of(test | {"name": name}, settled)


def _target(statement: ast.stmt) -> str:
    match statement:
        case ast.Assign([ast.Name(name)]):
            return name
    return ""


def _decorator(statement: ast.stmt) -> bool:
    return any("test_case(" in ast.unparse(each) for each in getattr(statement, "decorator_list", [])[:1])
