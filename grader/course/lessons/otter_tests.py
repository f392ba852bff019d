"""Otter's test cells as cases, and its ways of sharing out a question's points."""

import ast
import builtins
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from grader.checks.kinds.test import TestCheck
from grader.checks.needs import Case, TestStyle
from grader.course.lessons.markers import MarkerFault
from grader.intake.notebook import Cell

BEGIN_CONFIG = re.compile(r"""(?:.\s*=\s*)?["']{1,3}\s*#\s*BEGIN\s*TEST\s*CONFIG""", re.IGNORECASE)
END_CONFIG = re.compile(r"""["']{1,3};?\s*#\s*END\s*TEST\s*CONFIG""", re.IGNORECASE)
HIDDEN = re.compile(r"\s*#.*\bhidden\b", re.IGNORECASE)
DIGITS = 9  # of a sum of shares, which would otherwise come to 0.9999999999999999


@dataclass
class Test:
    cell: Cell
    statements: list[ast.stmt]
    is_hidden: bool
    points: float | None
    hint: str


def settings_in(cell: Cell, text: str) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise MarkerFault(cell, f"its settings are not YAML: {' '.join(str(error).split())}") from None
    if not isinstance(settings, dict):
        raise MarkerFault(cell, "its settings must be lines of the form `key: value`.")
    return settings


def number(cell: Cell, stated: object) -> float:
    if isinstance(stated, bool) or not isinstance(stated, int | float) or not 0 <= stated < math.inf:
        raise MarkerFault(cell, f"{stated!r} is not a number of points.")
    return stated


def read_test(cell: Cell) -> Test:
    lines, settings = cell.source.split("\n"), {}
    is_hidden = bool(HIDDEN.match(cell.source.lstrip().partition("\n")[0]))
    start = next((index for index, line in enumerate(lines) if BEGIN_CONFIG.match(line)), None)
    if start is not None:
        end = next((index for index in range(start + 1, len(lines)) if END_CONFIG.match(lines[index])), None)
        if end is None:
            raise MarkerFault(cell, "BEGIN TEST CONFIG has no END TEST CONFIG.")
        settings = settings_in(cell, "\n".join(lines[start + 1 : end]))
        del lines[start : end + 1]
    try:
        statements = ast.parse("\n".join(lines)).body
    except SyntaxError as error:
        raise MarkerFault(cell, f"this test is not plain Python: {error.msg}.") from None
    points = None if settings.get("points") is None else number(cell, settings["points"])
    hint = str(settings.get("failure_message") or "")
    return Test(cell, statements, bool(settings.get("hidden", is_hidden)), points, hint)


def as_check(head: Cell, question: dict[str, Any], tests: list[Test], *, doctests: bool) -> TestCheck:
    """`head` is the cell that begins the question."""
    stated = question.get("points")
    if isinstance(stated, dict):
        stated = number(head, stated.get("each", 1)) * len(tests)
    if not doctests:  # otter writes them into one file, where a function replaces its namesake
        tests = list({_function(test).name: test for test in tests}.values())
    cases = []
    for test, points in zip(tests, shares(head, stated, [test.points for test in tests]), strict=True):
        source = _doctest(test) if doctests else script(_function(test))
        shown = "" if test.is_hidden else source
        style: TestStyle = "doctest" if doctests else "script"
        cases.append(Case(style=style, source=source, shown=shown, points=points, hint=test.hint))
    return check_of(question, cases)


def total_of(cases: list[Case]) -> float:
    return round(sum(case.points for case in cases), DIGITS)


def check_of(question: dict[str, Any], cases: list[Case]) -> TestCheck:
    return TestCheck(
        name=question["name"],
        label=question["name"],
        points=total_of(cases),
        cases=tuple(cases),
        all_or_nothing=bool(question.get("all_or_nothing")),
    )


def shares(head: Cell, stated: object, own: list[Any]) -> list[float]:
    """Tests without points of their `own` share what is left of the question's, or 1 if nothing has any."""
    if isinstance(stated, list):
        if len(stated) != len(own):
            raise MarkerFault(head, f"it lists points for {len(stated)} tests, but has {len(own)}.")
        own, stated = stated, None
    own = [None if points is None else number(head, points) for points in own]
    taken = sum(points or 0 for points in own)
    total = (taken or 1) if stated is None else number(head, stated)
    if round(taken, DIGITS) > total:
        raise MarkerFault(head, f"its tests have {taken:g} points, but the question has only {total:g}.")
    return [max(total - taken, 0) / own.count(None) if points is None else points for points in own]


def _doctest(test: Test) -> str:
    """The cell's saved output is what its last statement must print."""
    examples = [">>> " + ast.unparse(each).strip().replace("\n", "\n... ") for each in test.statements]
    printed = (test.cell.stdout + test.cell.value).splitlines()
    return "\n".join(examples + [line if line.strip() else "<BLANKLINE>" for line in printed]) + "\n"


def _function(test: Test) -> ast.FunctionDef:
    match test.statements:
        case [ast.FunctionDef() as function] | [ast.FunctionDef() as function, _]:
            return function
    raise MarkerFault(test.cell, "with `ok_format: false`, a test is one function and one call of it.")


def script(function: ast.FunctionDef, helpers: Sequence[ast.stmt] = ()) -> str:
    """Otter passes the student's variables by name, and None for one that is missing. No helper may hide them."""
    parameters = [each.arg for each in function.args.args + function.args.kwonlyargs]
    scope, keeping = ("_variables", ["_variables = globals().copy()"]) if helpers else ("globals()", [])
    arguments = (f"{name}={scope}" + ("" if name == "env" else f".get({name!r})") for name in parameters)
    names = {node.id for top in [function, *helpers] for node in ast.walk(top) if isinstance(node, ast.Name)}
    built_in = sorted(names.intersection(vars(builtins)).difference(parameters, ["_"]))
    restoring = [f"from builtins import {', '.join(built_in)}"] if built_in else []  # a student may have a `sum`
    definitions = map(ast.unparse, [*helpers, function])
    return "\n".join([*keeping, *restoring, *definitions, f"{function.name}({', '.join(arguments)})"])
