"""One assignment: its solver module, loaded, checked and solved on the published data."""

import ast
import copy
import hashlib
import sys
import traceback
import types
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from grader.checks.forms import Plain, as_plain, as_result
from grader.checks.matchers import Matcher, close, exact
from grader.course import declarations
from grader.errors import GradeError
from grader.files import read_tree
from grader.limits import Limits

T = TypeVar("T")
SOLVER = "solver.py"
SOLUTION = "solution.ipynb"


@dataclass
class Dataset:
    """One set of inputs, with what the solver makes of them."""

    inputs: dict[str, Any]
    files: dict[str, bytes]
    scope: dict[str, Any] = field(default_factory=dict)  # inputs and answers, as the solver holds them
    expected: dict[str, Plain] = field(default_factory=dict)
    mistaken: dict[str, list[Plain]] = field(default_factory=dict)  # in the order of each answer's mistakes


class Assignment:
    def __init__(self, folder: Path) -> None:
        self.name, self.folder, self.solver = folder.name, folder, folder / SOLVER
        files = read_tree(folder / "data")
        module = types.ModuleType(f"solver of {self.name}")
        module.__file__ = str(self.solver)
        sys.modules[module.__name__] = module  # dataclasses and inspect look modules up by name
        with self.blamed():
            source = self.solver.read_bytes()
            exec(compile(source, self.solver, "exec"), vars(module))
        self._declared = vars(module)
        self.title = (module.__doc__ or self.name).strip().splitlines()[0].rstrip(".")
        self.inputs = self._all(declarations.Input)
        self.data_files = [entry.file for entry in self.inputs.values() if entry.file]
        self.answers = {answer.name: answer for answer in self._all(declarations.Answer).values()}
        self.questions = self._all(declarations.marked)
        self.draw = next(iter(self._all(declarations.hidden).values()), None)
        self.conditions = list(self._all(declarations.fair).values())
        self.figures = list(self._all(declarations.figure).values())
        self.limits = next(iter(self._all(Limits).values()), Limits())
        self.max_score = sum(part.points for part in self.answers.values()) + sum(
            part.points for part in self.questions.values()
        )
        self.digest = hashlib.sha256(repr((source, files)).encode()).hexdigest()
        self._check_names(source)
        self._check_declarations()
        self.published = self.solve({name: self._read(entry, files) for name, entry in self.inputs.items()}, files)
        self.add_mistakes(self.published)
        for name, answer in self.answers.items():
            matcher, reference = self.matcher(answer), self.published.expected[name]
            with self.blamed(answer.line):
                if not matcher.matches(reference, reference):
                    raise self.fault(answer.line, f"the reference {name} {matcher.explain(reference, reference)}")

    def _all(self, kind: type[T]) -> dict[str, T]:
        return {name: value for name, value in self._declared.items() if isinstance(value, kind)}

    def fault(self, line: int | None, message: str) -> GradeError:
        return GradeError(f"{self.solver}{f', line {line}' if line else ''}: {message}")

    def line_of(self, text: str) -> int | None:
        lines = self.solver.read_text(encoding="utf-8-sig").splitlines()
        return next((number for number, line in enumerate(lines, 1) if text in line), None)

    @contextmanager
    def blamed(self, line: int | None = None) -> Iterator[None]:
        """Report an exception by the solver's line that raised it."""
        try:
            yield
        except GradeError:
            raise
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == str(self.solver)]
            if isinstance(error, SyntaxError) and not lines:
                raise self.fault(error.lineno, f"SyntaxError: {error.msg}") from error
            message = " ".join(str(error).split())
            raise self.fault(lines[-1] if lines else line, f"{type(error).__name__}: {message}") from error

    def _read(self, entry: declarations.Input, files: dict[str, bytes]) -> Any:
        if not entry.file:
            return entry.value
        if entry.file not in files:
            raise self.fault(self.line_of(entry.file), f"there is no data/{entry.file}")
        with self.blamed(self.line_of(entry.file)):
            return entry.read(files[entry.file])

    def _check_names(self, source: bytes) -> None:
        """A second check of one name would silently take the first one's place, and its points."""
        seen = set()
        for node in ast.parse(source).body:
            names = [node.name] if isinstance(node, ast.FunctionDef) else []
            names += [target.id for target in getattr(node, "targets", []) if isinstance(target, ast.Name)]
            for name in names:
                if name in seen and name in self.answers | self.questions:
                    raise self.fault(node.lineno, f"{name} is defined twice")
                seen.add(name)

    def _check_declarations(self) -> None:
        if not self.answers and not self.questions:
            raise self.fault(None, "it declares no @answer")
        known = list(self.inputs)
        for answer in self.answers.values():
            for recipe in (answer, *answer.mistakes):
                self._check_needs(recipe, list(self.inputs) if answer.called else known)
            if answer.confirm and self.draw is None:
                raise self.fault(answer.line, f"add a @hidden draw, or confirm=False if {answer.name} may be typed in")
            if (answer.implied or answer.follow_through) and not self.earlier(answer):
                raise self.fault(answer.line, f"{answer.name} takes no earlier answer that it could follow from")
            known += [] if answer.called else [answer.name]
        for recipe in (*self.conditions, *self.figures):
            self._check_needs(recipe, known)
        if self.draw:
            self._check_needs(self.draw, ["rng", *self.inputs])

    def _check_needs(self, recipe: declarations.Recipe, known: list[str]) -> None:
        for name in recipe.needs:
            if name not in known:
                raise self.fault(recipe.line, f"the parameter {name} must be one of: {', '.join(known)}")

    def earlier(self, recipe: declarations.Recipe) -> list[str]:
        return [name for name in recipe.needs if name in self.answers]

    def inputs_of(self, recipe: declarations.Recipe) -> set[str]:
        """The inputs that it depends on, also by way of earlier answers."""
        direct = {name for name in recipe.needs if name in self.inputs}
        return direct.union(*(self.inputs_of(self.answers[name]) for name in self.earlier(recipe)))

    def calls(self, answer: declarations.Answer, data: Dataset) -> list[tuple[Any, ...]]:
        """The arguments of each call of a student's function."""
        return _calls([data.inputs[name] for name in answer.needs], each=answer.each)

    def call(self, recipe: declarations.Recipe, scope: Mapping[str, Any], *, each: bool = False) -> Any:
        arguments = [copy.deepcopy(scope[name]) for name in recipe.needs]
        with self.blamed(recipe.line), np.errstate(all="ignore"):
            results = [recipe(*row) for row in _calls(arguments, each=each)]
        return results if each else results[0]

    def plain(self, recipe: declarations.Recipe, value: Any) -> Plain:
        try:
            return as_result(value) if isinstance(recipe, declarations.Answer) and recipe.called else as_plain(value)
        except (TypeError, ValueError):
            kinds = "a number, text, an array or a DataFrame"
            raise self.fault(recipe.line, f"{recipe.name} must return {kinds}, not {type(value).__name__}") from None

    def solve(self, inputs: dict[str, Any], files: dict[str, bytes]) -> Dataset:
        data = Dataset(inputs, files, scope=dict(inputs))
        for name, answer in self.answers.items():
            data.scope[name] = self.call(answer, data.scope, each=answer.each)
            data.expected[name] = self.plain(answer, data.scope[name])
        return data

    def add_mistakes(self, data: Dataset) -> None:
        for name, answer in self.answers.items():
            results = [self.call(mistake, data.scope, each=answer.each) for mistake in answer.mistakes]
            data.mistaken[name] = [self.plain(answer, value) for value in results]

    def _is_discrete(self, answer: declarations.Answer) -> bool:
        plain = self.published.expected[answer.name]
        if isinstance(plain, dict):
            return False
        return plain.dtype.kind != "f" or np.asarray(self.published.scope[answer.name]).dtype.kind in "iu"

    def matcher(self, answer: declarations.Answer) -> Matcher:
        return answer.match or (exact(strict=answer.called) if self._is_discrete(answer) else close())

    def is_pinned(self, answer: declarations.Answer) -> bool:
        """By default, where a value under some other name could match by chance."""
        if answer.pinned is not None:
            return answer.pinned
        reference = self.published.expected[answer.name]
        if isinstance(reference, dict):
            return False
        is_whole = reference.dtype.kind != "f" or bool((reference == reference.round()).all())
        return not answer.confirm or (is_whole and reference.size < 4)


def _calls(arguments: list[Any], *, each: bool) -> list[tuple[Any, ...]]:
    if not each:
        return [tuple(arguments)]
    columns = [column.tolist() if getattr(column, "ndim", 0) == 1 else column for column in arguments]
    return list(zip(*columns, strict=True))
