"""A solver module: loaded, checked for slips, and run on a set of data."""

import ast
import copy
import functools
import itertools
import sys
import traceback
import types
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from grader.checks import bindings
from grader.checks.forms import Plain, Table, as_plain, as_result, is_frame, preview
from grader.checks.work import Call, Line, Reference, References
from grader.course import declarations
from grader.course.declarations import Answer, Declared, Function, Input, Recipe
from grader.errors import GradeError, SolverFault
from grader.limits import Limits

T = TypeVar("T")


@dataclass
class Dataset:
    """One set of inputs, with what the solver makes of them."""

    inputs: dict[str, Any]
    files: dict[str, bytes]
    scope: dict[str, Any] = field(default_factory=dict)  # inputs and answers, as the solver holds them
    references: References = field(default_factory=References)


class Solver:
    def __init__(self, path: Path) -> None:
        self.path = path
        module = types.ModuleType(f"solver of {path.parent.name}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module  # dataclasses and inspect look modules up by name
        with self.blamed():
            self.source = path.read_bytes()
            exec(compile(self.source, path, "exec"), vars(module))
        self._members = vars(module)
        self.title = (module.__doc__ or path.parent.name).strip().splitlines()[0].rstrip(".")
        self.inputs = self._all(Input)
        self.declared = {each.name: each for each in self._all(Declared).values()}
        self.answers = {name: each for name, each in self.declared.items() if isinstance(each, Answer)}
        self.functions = {name: each for name, each in self.declared.items() if isinstance(each, Function)}
        self.questions = self._all(declarations.marked)
        self.draw = next(iter(self._all(declarations.hidden).values()), None)
        self.conditions = list(self._all(declarations.fair).values())
        self.figures = list(self._all(declarations.figure).values())
        self.limits = next(iter(self._all(Limits).values()), Limits())
        self._check_names()
        self._check_declarations()

    def _all(self, kind: type[T]) -> dict[str, T]:
        return {name: value for name, value in self._members.items() if isinstance(value, kind)}

    def fault(self, line: int | None, message: str) -> SolverFault:
        return SolverFault(f"{self.path}{f', line {line}' if line else ''}: {message}")

    @contextmanager
    def blamed(self, line: int | None = None) -> Iterator[None]:
        """Report an exception by the solver's line that raised it."""
        try:
            yield
        except GradeError:
            raise
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(self.path)]
            if isinstance(error, SyntaxError) and not lines:
                raise self.fault(error.lineno, f"SyntaxError: {error.msg}") from error
            message = " ".join(str(error).split())
            raise self.fault(lines[-1] if lines else line, f"{type(error).__name__}: {message}") from error

    def _check_names(self) -> None:
        """A second check of one name would silently take the first one's place, and its points."""
        seen = set()
        for node in ast.parse(self.source).body:
            for name in bindings.bound(node) if isinstance(node, ast.FunctionDef | ast.Assign) else []:
                if name in seen and name in self.declared | self.questions:
                    raise self.fault(node.lineno, f"{name} is defined twice")
                seen.add(name)

    def _check_declarations(self) -> None:
        if not self.declared and not self.questions:
            raise self.fault(None, "it declares no @answer")
        known = list(self.inputs)
        for each in self.declared.values():
            is_answer = isinstance(each, Answer)
            for recipe in (each, *each.mistakes):
                self._check_needs(recipe, known if is_answer else list(self.inputs))
            if self.draw is None and getattr(each, "confirm", True):
                raise self.fault(each.line, f"add a @hidden draw, or confirm=False if {each.name} may be typed in")
            known += [each.name] * is_answer
        for answer in self.answers.values():
            if (answer.implied or answer.follow_through) and not self.earlier(answer):
                raise self.fault(answer.line, f"{answer.name} takes no earlier answer that it could follow from")
        for recipe in (
            *self.conditions,
            *self.figures,
            *(sign for each in self.answers.values() for sign in each.signs),
        ):
            self._check_needs(recipe, known)
        if self.draw:
            self._check_needs(self.draw, ["rng", "draw_number", *self.inputs])

    def _check_needs(self, recipe: Recipe, known: list[str]) -> None:
        for name in recipe.needs:
            if name not in known:
                raise self.fault(recipe.line, f"the parameter {name} must be one of: {', '.join(known)}")

    def earlier(self, recipe: Recipe) -> list[str]:
        return [name for name in recipe.needs if name in self.answers]

    def inputs_of(self, recipe: Recipe) -> frozenset[str]:
        """The inputs that it depends on, also by way of earlier answers."""
        direct = frozenset(name for name in recipe.needs if name in self.inputs)
        return direct.union(*(self.inputs_of(self.answers[name]) for name in self.earlier(recipe)))

    def read_inputs(self, files: dict[str, bytes]) -> dict[str, Any]:
        return {name: self._read(entry, files) if entry.file else entry.value for name, entry in self.inputs.items()}

    def _read(self, entry: Input, files: dict[str, bytes]) -> Any:
        lines = self.source.decode(errors="replace").splitlines()
        line = next((number for number, text in enumerate(lines, 1) if entry.file in text), None)
        if entry.file not in files:
            raise self.fault(line, f"there is no data/{entry.file}")
        with self.blamed(line):
            return entry.read(files[entry.file])

    def call(self, recipe: Recipe, scope: Mapping[str, Any]) -> Any:
        return self._call(recipe, [scope[name] for name in recipe.needs])

    def _call(self, recipe: Recipe, arguments: Any) -> Any:
        with self.blamed(recipe.line), np.errstate(all="ignore"):
            return recipe(*copy.deepcopy(arguments))

    def solve(self, inputs: dict[str, Any], files: dict[str, bytes]) -> Dataset:
        """The right answers. `complete` adds what takes longer, and only a draw that is kept needs."""
        data = Dataset(inputs, files, scope=dict(inputs))
        for name, answer in self.answers.items():
            data.scope[name] = self.call(answer, data.scope)
            follow = functools.partial(self._follow, answer, data.scope)
            data.references.values[name] = Reference(self._plain(answer, data.scope[name]), [], [], follow)
        for name, function in self.functions.items():
            results = [
                (arguments, self._call(function, arguments)) for arguments in self._calls(function, function, inputs)
            ]
            data.references.calls[name] = [
                Call(arguments, as_result(got), preview(got), []) for arguments, got in results
            ]
        return data

    def complete(self, data: Dataset) -> None:
        for name, answer in self.answers.items():
            reference = data.references.values[name]
            reference.mistakes = [self._plain(each, self.call(each, data.scope)) for each in answer.mistakes]
            reference.signs = [sign for recipe in answer.signs for sign in self._signs(recipe, data.scope)]
        for name, function in self.functions.items():
            for mistake in function.mistakes:
                calls = data.references.calls[name]
                for call, arguments in zip(calls, itertools.cycle(self._calls(function, mistake, data.inputs))):
                    call.mistakes.append(as_result(self._call(mistake, arguments)))

    def _calls(self, function: Function, recipe: Recipe, inputs: Mapping[str, Any]) -> list[tuple[Any, ...]]:
        arguments = [inputs[name] for name in recipe.needs]
        if not function.each or not arguments:
            return [tuple(arguments)]
        with self.blamed(recipe.line):
            columns = [column.tolist() if getattr(column, "ndim", 0) == 1 else column for column in arguments]
            return list(zip(*columns, strict=True))

    def _signs(self, recipe: Recipe, scope: Mapping[str, Any]) -> list[Plain | Line]:
        result = self.call(recipe, scope)
        signs = result if isinstance(result, list) else [result]
        return [sign if isinstance(sign, Line) else self._plain(recipe, sign) for sign in signs]

    def _follow(self, answer: Answer, scope: dict[str, Any], own: Mapping[str, Plain]) -> Plain | None:
        with suppress(GradeError), self.blamed():  # a solver need not cope with every wrong value
            return self._plain(answer, self.call(answer, scope | {name: _like(scope[name], own[name]) for name in own}))
        return None

    def _plain(self, recipe: Recipe, value: Any) -> Plain:
        try:
            return as_plain(value)
        except (TypeError, ValueError):
            kinds = "a number, text, an array or a DataFrame"
            raise self.fault(recipe.line, f"{recipe.name} must return {kinds}, not {type(value).__name__}") from None


def _like(model: Any, value: Plain) -> Any:
    """A student's answer in the type that the solver's own has."""
    if not isinstance(value, Table):
        return value.reshape(np.shape(model)) if np.size(model) == value.size > 1 else value[()]
    if is_frame(model):
        frame = type(model)(dict(value))
        return frame.set_index(list(model.index.names)) if any(model.index.names) else frame
    return type(model)(
        {label: value[spelt].squeeze()[()] for (label, _), spelt in zip(model.items(), as_plain(model), strict=True)}
    )
