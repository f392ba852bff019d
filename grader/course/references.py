"""What the declarations make of one set of data: the right answers, the known mistakes and the signs."""

import copy
import functools
import itertools
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grader.checks.observations import NOTHING, Observation
from grader.checks.references import Call, Line, Reference, References
from grader.checks.values.forms import (
    COMPLEX,
    SET,
    TABLE,
    Plain,
    Table,
    as_complex,
    as_plain,
    as_result,
    has,
    is_frame,
    preview,
    row_count,
    shape_of,
)
from grader.course.data.inputs import Data
from grader.course.declared import Declared, Function, Recipe, Satisfying
from grader.course.lessons.declared_cells import MISTAKE
from grader.course.solution import Observed, Solution
from grader.course.solver import Solver
from grader.errors import GradeError

SLIPS = ("NameError", "NotImplementedError")  # no solution means to raise these


@dataclass
class Dataset(Data):
    """With what the solver makes of it."""

    scope: dict[str, Any] = field(default_factory=dict)  # inputs and answers, as the solver holds them
    references: References = field(default_factory=References)
    unsolved: dict[str, str] = field(default_factory=dict)  # by check: why the solution gives no answer
    unsolved_mistakes: dict[str, str] = field(default_factory=dict)  # the same by where each is declared
    read: set[str] = field(default_factory=set)  # by the solution


@dataclass
class Solving:
    solver: Solver
    solution: Solution

    def solve(self, given: Data, *, is_hidden: bool = True, is_for_students: bool = False) -> Dataset:
        """The right answers. `complete` adds what takes longer, and only a draw that is kept needs."""
        solver, inputs = self.solver, given.inputs
        data = Dataset(inputs, given.files, given.sample, scope=dict(inputs))
        valued = {name: each for name, each in solver.declared.items() if name in solver.answers | solver.conditioned}
        listed = {
            name: each.hidden_calls if is_hidden else each.calls
            for name, each in solver.functions.items()
            if each.from_solution
        }
        names = [*solver.variables, *(name for name, each in valued.items() if each.from_solution)]
        observed = self.solution.observe(names, listed, given, is_for_students=is_for_students)
        data.read = observed.read
        data.scope |= {name: natural(found.value) for name, found in observed.values.items()}
        for name, declared in valued.items():
            value = self._observed(name, observed, data) if declared.from_solution else self._computed(declared, data)
            follow = functools.partial(self._follow, declared, data.scope)
            data.references.values[name] = Reference(value, [], [], follow)
        for name, conditioned in solver.conditioned.items():
            data.references.conditions[name] = functools.partial(self._satisfies, conditioned, data.scope)
        for name, function in solver.functions.items():
            if function.from_solution:
                data.references.calls[name] = self._observed_calls(name, listed[name], observed, data)
            else:
                data.references.calls[name] = [
                    self._call(function, each) for each in self._calls(function, function, inputs)
                ]
        return data

    def complete(self, data: Dataset) -> None:
        solver = self.solver
        for name, answer in solver.answers.items():
            reference, recipes = data.references.values[name], [each for each in answer.mistakes if not each.code]
            if reference.is_known:
                reference.mistakes = [self._plain(each, solver.call(each, data.scope)) for each in recipes]
                reference.signs = [sign for recipe in answer.signs for sign in self._signs(recipe, data.scope)]
        for name, function in solver.functions.items():
            for mistake in (each for each in function.mistakes if not each.code):
                calls = data.references.calls[name]
                listed = [call.arguments for call in calls]
                every = listed if function.from_solution else self._calls(function, mistake, data.inputs)
                for call, arguments in zip(calls, itertools.cycle(every)):
                    call.mistakes.append(self._call(mistake, arguments).value)
        self._add_notebook_mistakes(data)

    def _add_notebook_mistakes(self, data: Dataset) -> None:
        """One that has no value on this data is NOTHING, which no answer matches."""
        known = [(name, each) for name, check in self.solver.declared.items() for each in check.mistakes]
        written = {f"{MISTAKE}_{number}": pair for number, pair in enumerate(known) if pair[1].code}
        homes = {
            key: (*home, each.code) for key, (_, each) in written.items() if (home := self.solver.home(each.where))
        }
        calls = {
            key: data.references.calls[name] for key, (name, _) in written.items() if name in data.references.calls
        }
        arguments = {key: [call.arguments for call in each] for key, each in calls.items()}
        observed = self.solution.observe_mistakes(homes, arguments, data)
        for key, (name, mistake) in written.items():
            index = self.solver.declared[name].mistakes.index(mistake)
            results = observed.calls.get(key, [])
            for position, call in enumerate(calls.get(key, [])):
                call.mistakes.insert(index, results[position].value if position < len(results) else NOTHING)
            if key not in calls:
                found = observed.values.get(key)
                data.references.values[name].mistakes.insert(index, found.value if found else NOTHING)
            if key not in observed.values and not results:
                data.unsolved_mistakes[mistake.where] = observed.errors.get(key, "this mistake gives no value")

    def _computed(self, answer: Declared, data: Dataset) -> Plain:
        data.scope[answer.name] = self.solver.call(answer, data.scope)
        return self._plain(answer, data.scope[answer.name])

    def _observed(self, name: str, observed: Observed, data: Dataset) -> Plain:
        found = observed.values.get(name)
        if name in observed.errors or found is None:
            data.unsolved[name] = observed.errors.get(name, f"the solution has no variable {name}")
        elif says_nothing(found.value):
            advice = "Give a function calls=, and use @test for any other object"
            data.unsolved[name] = f"{name} is {found.text}, which is empty, NaN, too large or no data. {advice}"
        else:
            return found.value
        return NOTHING

    def _observed_calls(self, name: str, listed: Any, observed: Observed, data: Dataset) -> list[Call]:
        results: list[Observation] = observed.calls.get(name, [])
        if len(results) < len(listed):
            data.unsolved[name] = observed.errors.get(name, f"the solution has no function {name}")
        elif slip := next((each for each in results if each.raised and each.text.startswith(SLIPS)), None):
            data.unsolved[name] = f"{name}() raised {slip.text}"
        return [
            Call(arguments, result.value, result.text, mistakes=[], raises=_raised_by(result))
            for arguments, result in zip(listed, results, strict=False)
        ]

    def _call(self, recipe: Recipe, arguments: tuple[Any, ...]) -> Call:
        """An exception is the right result if the instructor's own `raise` made it."""
        with self.solver.blamed(recipe.where), np.errstate(all="ignore"):
            try:
                result = recipe(*copy.deepcopy(arguments))
            except Exception as error:
                frames = self.solver.own_frames(error)
                line = frames[-1].line if frames else None
                is_meant = "raise" in (line or "").replace(":", " ").split()
                if not is_meant:
                    raise
                return Call(arguments, np.array(type(error).__name__), "", [], type(error).__name__)
        return Call(arguments, as_result(result), preview(result), [])

    def _calls(self, function: Function, recipe: Recipe, inputs: Mapping[str, Any]) -> list[tuple[Any, ...]]:
        arguments = [inputs[name] for name in recipe.needs]
        if not function.each or not arguments:
            return [tuple(arguments)]
        with self.solver.blamed(recipe.where):
            columns = [column.tolist() if getattr(column, "ndim", 0) == 1 else column for column in arguments]
            return list(zip(*columns, strict=True))

    def _signs(self, recipe: Recipe, scope: Mapping[str, Any]) -> list[Plain | Line]:
        result = self.solver.call(recipe, scope)
        signs = result if isinstance(result, list) else [result]
        return [sign if isinstance(sign, Line) else self._plain(recipe, sign) for sign in signs]

    def _follow(self, answer: Declared, scope: dict[str, Any], own: Mapping[str, Plain]) -> Plain | None:
        with suppress(GradeError), self.solver.blamed():  # a solver need not cope with every wrong value
            theirs = {name: _like(scope[name], own[name]) for name in own}
            return self._plain(answer, self.solver.call(answer, scope | theirs))
        return None

    def _satisfies(self, declared: Satisfying, scope: dict[str, Any], value: Plain) -> bool:
        with suppress(GradeError), self.solver.blamed():
            holds = self.solver.call(declared.condition, scope | {declared.name: natural(value)})
            return 0 not in shape_of(value) and bool(np.asarray(holds).all())
        return False

    def _plain(self, recipe: Recipe, value: Any) -> Plain:
        try:
            return as_plain(value)
        except (TypeError, ValueError):
            message = f"{recipe.name} must return data, not {type(value).__name__}. Use @test for any other object"
            raise self.solver.fault(recipe.where, message) from None


def _raised_by(result: Observation) -> str:
    """The class of the exception that a call raised, or ""."""
    return result.text.partition(":")[0] if result.raised else ""


def says_nothing(value: Plain) -> bool:
    """Whether it is empty or all NaN. Where a solution gives that, another right one may raise instead."""
    is_nan = not isinstance(value, Table) and value.dtype.kind == "f" and bool(np.isnan(value).all())
    return is_nan or 0 in shape_of(value)


def natural(value: Plain) -> Any:
    """A value from a notebook, in the type that an instructor's function would expect."""
    if not isinstance(value, Table):
        return value if value.ndim else value.item()
    if has(value, COMPLEX):
        return natural(as_complex(value))
    if has(value, SET):
        return set(value[SET].ravel().tolist())
    if shape_of(value)[:1] != (TABLE,):  # an expression or an uneven container, which only a matcher can read
        return value
    if row_count(value) < 2:  # labelled entries, or a dict of arrays that make no rows
        return {label: column.squeeze()[()] for label, column in value.items()}
    import pandas

    return pandas.DataFrame(dict(value))


def _like(model: Any, value: Plain) -> Any:
    """A student's answer in the type that the solver's own has."""
    if not isinstance(value, Table):
        return value.reshape(np.shape(model)) if np.size(model) == value.size > 1 else value[()]
    if is_frame(model):
        frame = type(model)(dict(value))
        return frame.set_index(list(model.index.names)) if any(model.index.names) else frame
    labels = [label for label, _ in model.items()]
    entries = [value[spelt].squeeze()[()] for spelt in as_plain(model)]
    return type(model)(dict(zip(labels, entries, strict=True)))
