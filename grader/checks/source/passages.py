"""A student's own code as fingerprints that renaming, comments and the order of cells do not change."""

import ast
import builtins
import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from grader.checks.source.code import Statement

WINDOW = 12  # tokens, or about one line with some work in it
MAX_TOKENS = 50_000  # of one notebook; the rest is not compared
KEPT_NAMES = frozenset(vars(builtins))
UNTELLING = (ast.expr_context, ast.Expr, ast.arguments)


@dataclass(frozen=True)
class Piece:
    """One statement. A window belongs to the statement in which it starts."""

    cell: int
    code: str
    windows: tuple[int, ...]


def pieces_of(statements: Iterable[Statement], sources: dict[int, str], imported: Collection[str]) -> list[Piece]:
    """Windows run on from one statement to the next, but not from cell to cell."""
    by_cell: dict[int, list[tuple[ast.stmt, list[str]]]] = {}
    room = MAX_TOKENS
    for statement in statements:
        nodes = statement.parsed.nodes
        for node in nodes[1:] if _is_under_a_magic(statement.cell, sources) else nodes[:1]:
            if not isinstance(node, ast.Import | ast.ImportFrom) and room > 0:
                tokens = list(_tokens(node, imported))[:room]
                by_cell.setdefault(statement.cell, []).append((node, tokens))
                room -= len(tokens)
    pieces = []
    for cell, parts in by_cell.items():
        stream = [token for _, tokens in parts for token in tokens]
        lines = (
            sources[cell].lstrip().split("\n")[1:] if _is_under_a_magic(cell, sources) else sources[cell].split("\n")
        )
        start = 0
        for node, tokens in parts:
            starts = range(start, min(start + len(tokens), len(stream) - WINDOW + 1))
            windows = tuple(zlib.crc32(" ".join(stream[at : at + WINDOW]).encode(errors="replace")) for at in starts)
            pieces.append(Piece(cell, "\n".join(lines[node.lineno - 1 : node.end_lineno]), windows))
            start += len(tokens)
    return pieces


def _is_under_a_magic(cell: int, sources: dict[int, str]) -> bool:
    return sources[cell].lstrip().startswith("%%")


def _tokens(statement: ast.AST, imported: Collection[str]) -> Iterator[str]:
    """The shape of the code, with libraries' names and numbers, and without the student's own names and texts."""
    pending = [statement]
    while pending:
        node = pending.pop()
        match node:
            case ast.Expr(ast.Constant(str())):  # a docstring
                continue
            case ast.Name(name) if name in imported:
                yield "library"
            case ast.Name(name):
                yield name if name in KEPT_NAMES else "name"
            case ast.Attribute(attr=name) | ast.keyword(arg=name):
                yield f".{name}"
            case ast.Constant(str() | bytes()):
                yield "text"
            case ast.Constant(float(value)):
                yield f"{value:.6g}"
            case ast.Constant():
                yield "number"
            case _ if not isinstance(node, UNTELLING):
                yield type(node).__name__
        pending += reversed(list(ast.iter_child_nodes(node)))
