"""The .py files of an assignment that have solution markers. Students get a stub of each, and hand it in."""

import ast
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

from grader.checks.source import bindings
from grader.checks.source.code import Code
from grader.course.lessons import markers
from grader.course.lessons.markers import MarkerFault, Split
from grader.errors import GradeError
from grader.intake.notebook import Cell

Definition = tuple[str, str]  # a module's file, and a name that it defines

OUTER_STUB = "# YOUR CODE HERE\n..."  # outside a function, a `raise` would keep every other task from being imported
CODING_LINE = re.compile(r"\A((?:#.*\n)?#.*?coding[:=][ \t]*)[-\w.]+")


@dataclass(frozen=True)
class Module:
    parts: Split
    tasks: tuple[str, ...]  # the functions, classes and variables that students write

    @property
    def solution(self) -> str:
        return self.parts.solution.source

    @property
    def stub(self) -> str:
        return self.parts.handout.source

    def needed_for(self, name: str) -> str:
        """Its definition in the solution, with only what that uses."""
        way = Code.of_module(self.solution).way_to_name(name, 1)
        return "\n".join(ast.unparse(statement.parsed.nodes[0]) for statement in way)


def read_modules(folder: Path, files: Mapping[str, bytes]) -> dict[str, Module]:
    """By file. `files` are those of `folder`."""
    modules = {}
    for name, content in files.items():
        if name.endswith(".py") and markers.has_marker(content.decode(errors="replace")):
            try:
                modules[name] = _read(CODING_LINE.sub(r"\1utf-8", decode_source(content)))
            except MarkerFault as fault:
                raise GradeError(f"{folder / name}: {fault.fault}") from None
            except (SyntaxError, UnicodeDecodeError) as error:
                raise GradeError(f"{folder / name}: {error}") from None
    return modules


def _read(source: str) -> Module:
    statements = ast.parse(source, "it").body
    parts = markers.split(Cell(0, "code", source), is_module=True)
    functions = [node for each in statements for node in ast.walk(each) if isinstance(node, bindings.FUNCTIONS)]
    for index, stub in list(parts.stubs.items()):
        is_in_a_function = any(node.lineno <= index < (node.end_lineno or 0) for node in functions)
        if "raise" in stub and not is_in_a_function:
            parts.hide(range(index, index + 1), "solution", OUTER_STUB)
    ast.parse(parts.handout.source, "the stub for students")
    written = parts.solution_lines
    tasks = (name for each in statements if not written.isdisjoint(lines_of(each)) for name in bindings.bound(each))
    imported = bindings.imports_among(statements)
    return Module(parts, tuple(name for name in dict.fromkeys(tasks) if name not in imported))


def lines_of(statement: ast.stmt) -> range:
    """From 0, with its decorators."""
    first = min(part.lineno for part in [statement, *getattr(statement, "decorator_list", [])])
    return range(first - 1, statement.end_lineno or first)


def definitions_in(source: str, names: Collection[str]) -> list[range]:
    """The lines of the statements that define these names. None if the module cannot be parsed."""
    statements = Code.of_module(source).statements
    return [lines_of(each.parsed.nodes[0]) for each in statements if each.parsed.nodes and each.parsed.binds & {*names}]
