"""A function that is an argument of a call, as source. Its compiled form would not run on another Python."""

import ast
import copy
import functools
import linecache
import sys
import types
from dataclasses import dataclass
from typing import Any

from grader.checks.source import bindings

Definition = ast.FunctionDef | ast.Lambda
UFUNC_HOMES = ("numpy", "scipy.special")  # a ufunc names a private module, or none


@dataclass
class Source:
    node: Definition  # with no decorators, annotations or defaults, so that defining it runs nothing
    uses: dict[str, Any]  # what it reads from its module, and from the functions around it


def is_authors(value: object) -> bool:
    """Whether it is a function that no import would find."""
    if not isinstance(value, types.FunctionType):
        return False
    is_imported = getattr(sys.modules.get(value.__module__), "__spec__", None) is not None
    return not is_imported or "<" in value.__qualname__


def home_of(value: Any) -> str:
    """The public module that has this function or class under its own name, or ""."""
    name = getattr(value, "__name__", None)
    if not callable(value) or not isinstance(name, str):
        return ""
    for home in (*UFUNC_HOMES, getattr(value, "__module__", None) or ""):
        module = sys.modules.get(home)
        if module and module.__spec__ and vars(module).get(name) is value:
            return home
    return ""


def source_of(function: types.FunctionType) -> Source:
    """Raises ValueError if its source is not to be had."""
    node = copy.deepcopy(_definition(function.__code__))
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    if isinstance(node, ast.FunctionDef):
        node.decorator_list, node.returns = [], None
    for part in ast.walk(node.args):
        if isinstance(part, ast.arg):
            part.annotation = None
    enclosed = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    scope = function.__globals__ | {name: cell.cell_contents for name, cell in enclosed}
    return Source(node, {name: scope[name] for name in sorted(bindings.read(node)) if name in scope})


def _definition(code: types.CodeType) -> Definition:
    linecache.checkcache(code.co_filename)
    definitions = _definitions("".join(linecache.getlines(code.co_filename)))
    found = [node for node in definitions if _is_compiled_to(node, code)]
    if not found:
        raise ValueError(f"the source of {code.co_name} cannot be found")
    return found[-1]  # of lambdas within each other, the innermost


@functools.lru_cache(maxsize=32)
def _definitions(text: str) -> list[Definition]:
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, Definition)]


def _is_compiled_to(node: Definition, code: types.CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
        return (node.name, first_line) == (code.co_name, code.co_firstlineno)
    if ("<lambda>", node.lineno) != (code.co_name, code.co_firstlineno):
        return False
    # One line may hold several lambdas. Instructions that stand for no source end in column 0.
    ends = [(line, column) for _, line, _, column in code.co_positions() if line and column]
    body = node.body
    return all((body.lineno, body.col_offset) < end <= (body.end_lineno, body.end_col_offset) for end in ends)
