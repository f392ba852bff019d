"""An assignment: its checks, its data and its handout."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from grader.checks.confirm import draws_for
from grader.checks.forms import Plain, Table, as_floats, is_text
from grader.checks.function import FunctionCheck
from grader.checks.marked import MarkedCheck
from grader.checks.matchers import Matcher, by_kind
from grader.checks.value import ValueCheck
from grader.checks.work import Call, Check, KnownMistake
from grader.course.declarations import Answer, Declared, Function
from grader.course.lesson import Lesson, read_lessons
from grader.course.solver import Dataset, Solver
from grader.errors import GradeError
from grader.files import read_tree
from grader.limits import Limits
from grader.wording import worded

SOLVER = "solver.py"
SOLUTION = "solution.ipynb"
CHANCE_SIZE = 3  # so few whole numbers, booleans or words could stand under any name by chance
NEAR_ZERO = 1e-12  # what a function may return for an exact 0


@dataclass(eq=False, kw_only=True)
class Assignment:
    name: str
    title: str
    folder: Path
    checks: dict[str, Check]
    lessons: dict[str, Lesson]  # by the name of each handout; none if the solution cannot be read
    published: Dataset
    solver: Solver
    limits: Limits

    @property
    def max_score(self) -> float:
        return sum(check.points for check in self.checks.values())

    @property
    def data_files(self) -> list[str]:
        return [entry.file for entry in self.solver.inputs.values() if entry.file]

    @property
    def automatic(self) -> dict[str, ValueCheck | FunctionCheck]:
        return {name: check for name, check in self.checks.items() if isinstance(check, ValueCheck | FunctionCheck)}


def solutions_in(folder: Path) -> dict[str, Path]:
    """The solution notebooks, by the names of their handouts."""
    parts = {path.name: path for path in sorted(folder.glob("solution/*.ipynb"))}
    return parts or {f"{folder.name}.ipynb": folder / SOLUTION}


def load_assignment(folder: Path) -> Assignment:
    solver, files = Solver(folder / SOLVER), read_tree(folder / "data")
    published = solver.solve(solver.read_inputs(files), files)
    solver.complete(published)
    checks: dict[str, Check] = {}
    for name, declared in solver.declared.items():
        if isinstance(declared, Answer):
            checks[name] = _value_check(declared, published.references.values[name].value, solver)
        elif isinstance(declared, Function):
            checks[name] = _function_check(declared, published.references.calls[name], solver)
    for name, question in solver.questions.items():
        checks[name] = MarkedCheck(name=name, label=question.label, points=question.points)
    try:
        lessons = read_lessons(solutions_in(folder), list(solver.declared), solver.limits)
    except GradeError:  # `release` and `verify` say why; notebooks can be graded without them
        lessons = {}
    return Assignment(
        name=folder.name,
        title=solver.title,
        folder=folder,
        checks=checks,
        lessons=lessons,
        published=published,
        solver=solver,
        limits=solver.limits,
    )


def _value_check(answer: Answer, reference: Plain, solver: Solver) -> ValueCheck:
    matcher = answer.match or by_kind()
    _check_reference(answer, matcher, reference, solver)
    return ValueCheck(
        name=answer.name,
        label=answer.label,
        points=answer.points,
        matcher=matcher,
        draws=draws_for(reference) if answer.confirm else 0,
        pinned=_could_match_by_chance(answer, reference) if answer.pinned is None else answer.pinned,
        implied=answer.implied,
        follow_through=answer.follow_through,
        sources=solver.earlier(answer),
        inputs=solver.inputs_of(answer),
        mistakes=_mistakes(answer, solver),
        rules=answer.rules,
    )


def _could_match_by_chance(answer: Answer, reference: Plain) -> bool:
    if isinstance(reference, Table):
        return False
    is_whole = is_text(reference) or bool((as_floats(reference) == as_floats(reference).round()).all())
    return not answer.confirm or (is_whole and reference.size <= CHANCE_SIZE)


def _function_check(function: Function, calls: list[Call], solver: Solver) -> FunctionCheck:
    floats = [call.value for call in calls if not isinstance(call.value, Table) and call.value.dtype.kind == "f"]
    scale = max((float(np.abs(value).max()) for value in floats), default=1.0)
    matcher = function.match or by_kind(strict=True, atol=NEAR_ZERO * min(scale, 1))
    if not calls:
        raise solver.fault(function.line, f"{function.name} has no rows to be called with")
    for call in calls:
        _check_reference(function, matcher, call.value, solver)
    return FunctionCheck(
        name=function.name,
        label=function.label,
        points=function.points,
        matcher=matcher,
        parameters=function.needs,
        mistakes=_mistakes(function, solver),
        rules=function.rules,
    )


def _mistakes(declared: Declared, solver: Solver) -> list[KnownMistake]:
    return [KnownMistake(each.hint, each.credit, solver.inputs_of(each)) for each in declared.mistakes]


def _check_reference(declared: Declared, matcher: Matcher, reference: Plain, solver: Solver) -> None:
    with solver.blamed(declared.line):
        if not matcher.matches(reference, reference):
            difference = worded([matcher.difference(reference, reference)])
            raise solver.fault(declared.line, f"the reference {declared.name} would not pass: {difference}")
