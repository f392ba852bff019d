"""Forbidden and required calls, read from the code. Comments and plain strings do not count."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator

from grader.course.spec import Answer

TAKES_CODE = {"run_cell_magic", "run_line_magic", "eval", "exec", "getattr"}
MAX_PARSED = 20_000  # characters of a cell


def broken_rule(answer: Answer, sources: Iterable[str]) -> str:
    if not answer.forbid and not answer.require:
        return ""
    nodes = [node for source in sources for node in _nodes(source)]
    imported = {node.asname or node.name: node.name.rpartition(".")[2] for node in nodes if isinstance(node, ast.alias)}
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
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


def _tree(source: str) -> ast.AST:
    from IPython.core.inputtransformer2 import TransformerManager

    if len(source) > MAX_PARSED:  # every word counts, as parsing could take minutes
        return ast.Tuple([ast.Name(word, ast.Load()) for word in set(re.findall(r"\w+", source))], ast.Load())
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(TransformerManager().transform_cell(source))
    except (SyntaxError, ValueError, RuntimeError, MemoryError):  # it did not run either
        return ast.Pass()


def _nodes(source: str, depth: int = 3) -> Iterator[ast.AST]:
    for node in ast.walk(_tree(source)):
        yield node
        if (
            depth
            and isinstance(node, ast.Call)
            and getattr(node.func, "attr", getattr(node.func, "id", "")) in TAKES_CODE
        ):
            for argument in node.args:
                if isinstance(argument, ast.Constant) and isinstance(argument.value, str):
                    yield from _nodes(argument.value, depth - 1)
