"""An assignment's declarations, from its solver module and its solution notebook: loaded, and checked for slips."""

import ast
import copy
import linecache
import math
import re
import sys
import traceback
import types
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import numpy as np

import grader
from grader.checks.source import bindings
from grader.checks.source.code import Statement
from grader.course.data.typed import replace_typed
from grader.course.declared import (
    DECLARED,
    Answer,
    Declared,
    Function,
    Input,
    Recipe,
    Satisfying,
    Test,
    fair,
    figure,
    hidden,
    marked,
)
from grader.course.lessons.declared_cells import CALLS, DECORATORS, Declarations, find_declarations, is_test
from grader.course.lessons.lesson import Lesson
from grader.course.libraries import Libraries, Seeds
from grader.errors import GradeError, SolverFault
from grader.limits import Limits

T = TypeVar("T")
SOLVER = "solver.py"
OURS = CALLS | DECORATORS
CELL = re.compile(r"(?P<path>.*), cell (?P<cell>\d+), line \d+")


class Solver:
    def __init__(
        self, folder: Path, lessons: Mapping[Path, Lesson], files: dict[str, bytes], libraries: Libraries
    ) -> None:
        self.folder, self.lessons, self.files, self.libraries = folder, lessons, files, libraries
        self.path = folder / SOLVER if (folder / SOLVER).exists() else next(iter(lessons), folder)
        module = types.ModuleType(f"solver of {folder.name}")
        sys.modules[module.__name__] = module  # dataclasses and inspect look modules up by name
        self._members = vars(module)
        self.source = ""
        self._made = self._load()
        self.title = (module.__doc__ or "").strip().partition("\n")[0].rstrip(".")
        self.inputs = self._all(Input)
        self.declared = {each.name: each for each in self._made if isinstance(each, Declared)}
        self.answers = self._of_kind(Answer)
        self.functions = self._of_kind(Function)
        self.tests = self._of_kind(Test)
        self.conditioned = self._of_kind(Satisfying)
        self.questions = {self._name_of(each): each for each in self._made if isinstance(each, marked)}
        self.draw = next(iter(self._all(hidden).values()), None)
        self.conditions = list(self._all(fair).values())
        self.figures = list(self._all(figure).values())
        self.limits = next(iter(self._all(Limits).values()), Limits())
        self.variables: list[str] = []  # of the solution notebook, that recipes take as parameters
        self._infer_inputs()
        self._check_names()
        self._check_declarations()

    @property
    def runs_solution(self) -> bool:
        return bool(self.variables) or any(each.from_solution for each in self.declared.values())

    def _load(self) -> list[Declared | marked]:
        made: list[Declared | marked] = []
        token = DECLARED.set(made)
        try:
            if self.path.name == SOLVER:
                self._members["__file__"] = str(self.path)
                with self.blamed():
                    content = self.path.read_bytes()
                    self.source = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
                    linecache.checkcache(str(self.path))
                    exec(compile(content, self.path, "exec"), self._members)
            for path, lesson in self.lessons.items():
                for cell in lesson.declarations.misplaced:
                    raise self.fault(f"{path}, cell {cell}", "a declaration must stand unindented, in plain Python")
                if lesson.declarations.statements:
                    self._members |= {name: getattr(grader, name) for name in grader.__all__} | self._members
                    self._run(path, lesson.declarations, lesson.declarations.to_run(), self._members)
        finally:
            DECLARED.reset(token)
        return made

    def _run(self, path: Path, found: Declarations, statements: list[Statement], scope: dict[str, Any]) -> None:
        """Statements of a notebook, with its data beside them."""
        texts = " ".join(statement.parsed.text for statement in statements)
        files = {name: self.files[name] for name in [*self._files_in(texts), *self._modules]}
        here = (each for each in statements if not is_test(each))
        self.libraries.borrow(name for each in here for name in each.parsed.imports.values())
        with self.libraries.beside(files), redirect_stdout(None), self.blamed():
            seeds = Seeds()
            for statement in statements:
                seeds.keep_up()
                name, lines = f"{path}, cell {statement.cell}", found.code.cells[statement.cell].splitlines(True)
                if statement in found.statements:  # the lesson may have a variable `test` or `hidden`
                    node = statement.parsed.nodes[0]
                    heads = map(bindings.root, getattr(node, "decorator_list", [getattr(node, "value", node)]))
                    scope |= {word: getattr(grader, word) for word in OURS.intersection(heads)}
                linecache.cache[name] = 0, None, lines, name
                exec(compile(ast.Module([found.as_run_here(statement)], []), name, "exec"), scope)

    @property
    def _modules(self) -> list[str]:
        return [name for name in self.files if name.endswith(".py")]

    def _all(self, kind: type[T]) -> dict[str, T]:
        return {name: value for name, value in self._members.items() if isinstance(value, kind)}

    def _of_kind(self, kind: type[T]) -> dict[str, T]:
        return {name: each for name, each in self.declared.items() if isinstance(each, kind)}

    def _name_of(self, question: marked) -> str:
        """Its variable, or else its first words."""
        words = re.findall(r"\w+", question.label.casefold())[:4]
        return next((name for name, each in self._all(marked).items() if each is question), "_".join(words))

    def home(self, where: str) -> tuple[Lesson, int] | None:
        """The lesson and the cell of a declaration that stands in a notebook."""
        match = CELL.fullmatch(where)
        return (self.lessons[Path(match["path"])], int(match["cell"])) if match else None

    def source_of(self, test: Test) -> str:
        """As a script of its own: what it brings along, its definition and a call."""
        home = self.home(test.where)
        found = home[0].declarations if home else find_declarations({0: self.source}, {})
        own = next(each for each in reversed(found.statements) if test.name in each.parsed.binds)
        node, lent = own.parsed.nodes[0], found.used_by(own)
        lacks_pytest = "pytest" in own.reads and not any("pytest" in each.changes for each in lent)
        imports = ["import pytest"] if lacks_pytest else []
        definition = found.text_of(own).split("\n")[node.lineno - 1 - found.lines_of(own).start :]
        return "\n".join([*imports, *map(found.text_of, lent), *definition, f"{test.name}()"])

    def fault(self, where: str, message: str) -> SolverFault:
        return SolverFault(f"{where or self.path}: {message}")

    @contextmanager
    def blamed(self, where: str = "") -> Iterator[None]:
        """Report an exception by the instructor's line that raised it."""
        try:
            yield
        except GradeError:
            raise
        except (Exception, SystemExit) as error:
            frames = self.own_frames(error)
            if isinstance(error, SyntaxError) and not frames:
                raise self.fault(f"{self.path}, line {error.lineno}", f"SyntaxError: {error.msg}") from error
            where = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else where
            raise self.fault(where, f"{type(error).__name__}: {' '.join(str(error).split())}") from error

    def own_frames(self, error: BaseException) -> list[traceback.FrameSummary]:
        frames = traceback.extract_tb(error.__traceback__)
        return [frame for frame in frames if frame.filename.startswith(str(self.folder))]

    def _files_in(self, code: str) -> list[str]:
        return [name for name in self.files if PurePosixPath(name).name in code and not name.endswith(".py")]

    def _recipes(self) -> list[Recipe]:
        recipes: list[Recipe] = [*self.conditions, *self.figures]
        return recipes + [recipe for each in self.declared.values() for recipe in each.recipes]

    def _infer_inputs(self) -> None:
        """A notebook need not declare its inputs: a parameter may name a data file's stem, or one of its variables."""
        statements = {path: lesson.declarations.code.statements for path, lesson in self.lessons.items()}
        texts = [each.parsed.text for some in statements.values() for each in some]
        modules = (self.libraries.solved_modules.get(name, self.files[name]) for name in self._modules)
        read = self._files_in(" ".join([*texts, *(each.decode(errors="replace") for each in modules)]))
        stems = {re.sub(r"\W", "_", PurePosixPath(name).stem): name for name in read}
        drawn = self.draw.needs if self.draw else []
        for name in dict.fromkeys([*drawn, *(need for recipe in self._recipes() for need in recipe.needs)]):
            if name in self.inputs or name in self.declared or name in ("rng", "draw_number"):
                continue
            setting = [(path, each) for path, some in statements.items() for each in some if each.sets(name)]
            first_setting = setting[0][1].parsed.text if setting else ""
            files = [stems[name]] if name in stems else self._files_in(first_setting)
            if len(files) == 1 and (name in stems or name in drawn):
                self.inputs[name] = Input(file=files[0])
            elif setting and name in drawn:
                self.inputs[name] = self._variable(
                    name, setting[0][0], [each for path, each in setting if path == setting[0][0]]
                )
            elif setting and self.home(next(each.where for each in self._recipes() if name in each.needs)):
                self.variables.append(name)
        declared = {entry.file for entry in self.inputs.values()}
        if self.runs_solution or not self.source:
            self.inputs |= {f"file {name}": Input(file=name, is_parsed=False) for name in read if name not in declared}

    def _variable(self, name: str, path: Path, setting: list[Statement]) -> Input:
        """As it is typed in, or else as the given cells leave it for the next task."""
        lesson, first = self.lessons[path], setting[0]
        found, next_task = (
            lesson.declarations,
            min((each for each in lesson.tasks if each > first.cell), default=math.inf),
        )

        def after(statement: Statement) -> Input:
            scope = dict[str, Any]()
            self._run(path, found, found.code.way_to([statement]), scope)
            return Input(scope[name], set_by=statement.parsed.text)

        typed = after(first)
        given = [each for each in setting if each.cell < next_task and each.cell not in lesson.tasks]
        is_typed = replace_typed(found.code.cells, {name: typed.value}, {name: typed.value}).found
        return typed if is_typed or given[-1:] in ([], [first]) else after(given[-1])

    def _check_names(self) -> None:
        """A second check of one name would silently take the first one's place, and its points."""
        seen = {check.name for lesson in self.lessons.values() for check in lesson.imported}
        if not seen and not self._made:
            raise self.fault("", "it declares no check")
        for each in self._made:
            name = self._name_of(each) if isinstance(each, marked) else each.name
            if name in seen:
                raise self.fault(each.where, f"{name} is defined twice")
            seen.add(name)

    def _check_declarations(self) -> None:
        known = [*self.inputs, *self.variables]
        for each in self.declared.values():
            for recipe in (each, *each.mistakes):
                self._check_needs(recipe, list(self.inputs) if each.name in self.functions else known)
            if each.name in self.conditioned:
                self._check_needs(self.conditioned[each.name].condition, [each.name, *known])
            if each.name in self.answers:
                known.append(each.name)
        for answer in self.answers.values():
            if (answer.implied or answer.follow_through) and not answer.from_solution and not self.earlier(answer):
                raise self.fault(answer.where, f"{answer.name} takes no earlier answer that it could follow from")
        signs = [sign for each in self.answers.values() for sign in each.signs]
        for recipe in (*self.conditions, *self.figures, *signs):
            self._check_needs(recipe, known)
        if self.draw:
            self._check_needs(self.draw, ["rng", "draw_number", *self.inputs])

    def _check_needs(self, recipe: Recipe, known: list[str]) -> None:
        for name in recipe.needs:
            if name not in known:
                names = ", ".join(filter(str.isidentifier, known))
                raise self.fault(recipe.where, f"the parameter {name} must be one of: {names}")

    def earlier(self, recipe: Recipe) -> list[str]:
        return [name for name in recipe.needs if name in self.answers]

    def inputs_of(self, recipe: Recipe) -> frozenset[str]:
        """The inputs that it depends on, also by way of earlier answers. What the solution computes may use any."""
        if getattr(recipe, "from_solution", False) or set(recipe.needs) & set(self.variables):
            return frozenset(self.inputs)
        direct = frozenset(name for name in recipe.needs if name in self.inputs)
        return direct.union(*(self.inputs_of(self.answers[name]) for name in self.earlier(recipe)))

    def read_inputs(self, files: dict[str, bytes]) -> dict[str, Any]:
        parsed = {name: entry for name, entry in self.inputs.items() if entry.is_parsed}
        return {name: self._read(entry, files) if entry.file else entry.value for name, entry in parsed.items()}

    def _read(self, entry: Input, files: dict[str, bytes]) -> Any:
        lines = (number for number, text in enumerate(self.source.splitlines(), 1) if entry.file in text)
        where = next((f"{self.path}, line {number}" for number in lines), "")
        if entry.file not in files:
            raise self.fault(where, f"there is no data/{entry.file}")
        with self.blamed(where):
            return entry.read(files[entry.file])

    def call(self, recipe: Recipe, scope: Mapping[str, Any]) -> Any:
        with self.blamed(recipe.where), np.errstate(all="ignore"):
            return recipe(*copy.deepcopy([scope[name] for name in recipe.needs]))
