"""Forbidden and required calls, read from the code. Comments and plain strings do not count."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator

from grader.course.declarations import Answer

TAKES_CODE = {"run_cell_magic", "run_line_magic", "eval", "exec", "getattr"}
MAX_PARSED = 20_000  # characters of a cell


def broken_rule(answer: Answer, sources: Iterable[str]) -> str:
    if not answer.forbid and not answer.require:
        return ""
    statements = [statement for source in sources for statement in _statements(source)]
    statements = _needed_by(answer.name, statements) if answer.called else statements
    nodes = [node for statement in statements if not isinstance(statement, ast.Assert) for node in _nodes(statement)]
    imported = {node.asname or node.name: node.name.rpartition(".")[2] for node in nodes if isinstance(node, ast.alias)}
    own = set(map(_bound, nodes))
    names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    used = {imported.get(name, name) for name in names if name in imported or name not in own}
    used |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    called = {node.func.id for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)}
    for name in answer.forbid:
        if name.rpartition(".")[2] in used:
            return f"The value is right, but {name} is not allowed here."
    for name in answer.require:
        if name.rpartition(".")[2] not in used | called:
            return f"The value is right, but it must be worked out with {name}."
    return ""


def _statements(source: str) -> list[ast.AST]:
    from IPython.core.inputtransformer2 import TransformerManager

    if len(source) > MAX_PARSED:  # every word counts, as parsing could take minutes
        return [ast.Tuple([ast.Name(word, ast.Load()) for word in set(re.findall(r"\w+", source))], ast.Load())]
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(ast.parse(TransformerManager().transform_cell(source)).body)
    except (SyntaxError, ValueError, RuntimeError, MemoryError):  # it did not run either
        return []


def _nodes(statement: ast.AST, depth: int = 3) -> Iterator[ast.AST]:
    """Those of code in strings too, where something runs it."""
    for node in ast.walk(statement):
        yield node
        if isinstance(node, ast.Call) and getattr(node.func, "attr", getattr(node.func, "id", "")) in TAKES_CODE:
            texts = [part.value for part in node.args if isinstance(part, ast.Constant) and isinstance(part.value, str)]
            for inner in (inner for text in texts if depth for inner in _statements(text)):
                yield from _nodes(inner, depth - 1)


def _bound(node: ast.AST) -> str:
    if isinstance(node, ast.alias):
        return node.asname or node.name
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return node.name
    return node.id if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) else ""


def _needed_by(name: str, statements: list[ast.AST]) -> list[ast.AST]:
    """A function's definition and all that it refers to, without the student's own tests of it."""
    binding = defaultdict(list)
    for statement in statements:
        is_definition = isinstance(statement, ast.FunctionDef | ast.ClassDef)
        for bound in {_bound(node) for node in ([statement] if is_definition else _nodes(statement))}:
            binding[bound].append(statement)
    needed, pending = list[ast.AST](), [name]
    while pending:
        for statement in binding.pop(pending.pop(), []):
            needed.append(statement)
            nodes = list(_nodes(statement))
            local = {node.arg if isinstance(node, ast.arg) else _bound(node) for node in nodes}
            pending += {node.id for node in nodes if isinstance(node, ast.Name)} - local
    return needed or statements
