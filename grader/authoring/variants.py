"""Small slips in a solution's cell, each of which its checks should catch."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from grader.checks.source import bindings

PER_TASK = 6  # variants, so that `verify` stays quick
# Code is often just as right without these, since the grader takes a value in any form.
FORM = """
    array asarray astype bool copy deepcopy dict expand flatten float int item items keys len list ravel reset_index
    reshape seed simplify squeeze str to_dict to_frame to_list to_numpy toarray tocsr tolist tuple
""".split()  # noqa: SIM905
ACCESSORS = ("str", "dt")  # of pandas, which go with their method
OTHER_OPERATOR: dict[type, ast.operator] = {ast.Add: ast.Sub(), ast.Sub: ast.Add(), ast.Div: ast.Mult()}
OTHER_BOUND: dict[type, ast.cmpop] = {ast.Gt: ast.GtE(), ast.GtE: ast.Gt(), ast.Lt: ast.LtE(), ast.LtE: ast.Lt()}

Change = tuple[ast.stmt | ast.expr, str, str]  # a node, the code in its place, and what that means in words


@dataclass(frozen=True)
class Variant:
    source: str
    slip: str  # such as "Without `.str.lower()`"


def variants_of(source: str, secret_lines: Collection[str], modules: Collection[str]) -> list[Variant]:
    """Only of the lines that students write. The kinds of slip take turns."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # a magic
        return []
    lines = source.split("\n")
    nodes = [node for node in _working(tree) if lines[node.lineno - 1] in secret_lines]
    kinds = [_without_methods(nodes, modules), _without_statements(nodes), _other_bounds(nodes), _other_sums(nodes)]
    changes = filter(None, chain.from_iterable(zip_longest(*kinds, _without_functions(nodes, modules))))
    return [Variant(_replaced(lines, node, code), slip) for node, code, slip in islice(changes, PER_TASK)]


def _working(node: ast.AST) -> Iterator[ast.stmt | ast.expr]:
    """Not what prints, draws or asserts, nor the text of an error."""
    for child in ast.iter_child_nodes(node):
        if bindings.only_calls(child, bindings.SHOWING) or isinstance(child, ast.Assert | ast.Raise | ast.JoinedStr):
            continue
        if isinstance(child, ast.stmt | ast.expr):
            yield child
        yield from _working(child)


def _without_methods(nodes: list[ast.stmt | ast.expr], modules: Collection[str]) -> Iterator[Change]:
    """Those with no arguments first: without most others, the code would merely raise."""
    calls = [node for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)]
    for call in sorted(calls, key=lambda call: bool(call.args)):
        assert isinstance(call.func, ast.Attribute)
        owner = call.func.value
        if isinstance(owner, ast.Attribute) and owner.attr in ACCESSORS:
            owner = owner.value
        if call.func.attr not in FORM and not _is_module(owner, modules):
            dropped = ast.unparse(call).removeprefix(ast.unparse(owner)).removeprefix(f"({ast.unparse(owner)})")
            yield call, f"({ast.unparse(owner)})", f"Without `{dropped}`"


def _without_functions(nodes: list[ast.stmt | ast.expr], modules: Collection[str]) -> Iterator[Change]:
    for node in nodes:
        if isinstance(node, ast.Call) and node.args and bindings.last_name(node.func) not in FORM:
            is_function = not isinstance(node.func, ast.Attribute) or _is_module(node.func.value, modules)
            if is_function and not isinstance(node.args[0], ast.Starred):
                yield node, f"({ast.unparse(node.args[0])})", f"Without `{ast.unparse(node.func)}()`"


def _is_module(node: ast.expr, modules: Collection[str]) -> bool:
    return _is_module(node.value, modules) if isinstance(node, ast.Attribute) else getattr(node, "id", "") in modules


def _without_statements(nodes: list[ast.stmt | ast.expr]) -> Iterator[Change]:
    """Not those that set a new name, as the code would merely raise."""
    for node in nodes:
        is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call | ast.Yield)
        is_special_case = isinstance(node, ast.If) and not node.orelse
        revises = isinstance(node, ast.Assign | ast.AugAssign) and bindings.revised(node)
        if is_special_case or revises or (is_call and "seed" not in ast.unparse(node)):
            yield node, "pass", f"Without `{ast.unparse(node).splitlines()[0]}`"
        elif isinstance(node, ast.Return) and node.value and not isinstance(node.value, ast.Constant):
            yield node.value, f"[{ast.unparse(node.value)}, None][1]", f"If `{ast.unparse(node)}` returns nothing"


def _other_bounds(nodes: list[ast.stmt | ast.expr]) -> Iterator[Change]:
    """Only at a whole number, since a decimal never lies just on its bound."""
    for node in nodes:
        match node:
            case ast.Compare(left, [operator], [ast.Constant(int(bound)) as right]) if (
                bound and type(operator) in OTHER_BOUND
            ):
                yield _instead(node, ast.Compare(left, [OTHER_BOUND[type(operator)]], [right]))


def _other_sums(nodes: list[ast.stmt | ast.expr]) -> Iterator[Change]:
    for node in nodes:
        if isinstance(node, ast.BinOp) and type(node.op) in OTHER_OPERATOR:
            yield _instead(node, ast.BinOp(node.left, OTHER_OPERATOR[type(node.op)], node.right))


def _instead(node: ast.expr, other: ast.expr) -> Change:
    return node, f"({ast.unparse(other)})", f"With `{ast.unparse(other)}` in place of `{ast.unparse(node)}`"


def _replaced(lines: list[str], node: ast.stmt | ast.expr, code: str) -> str:
    """A node's columns count bytes."""
    last = node.end_lineno or node.lineno
    before, after = lines[node.lineno - 1].encode()[: node.col_offset], lines[last - 1].encode()[node.end_col_offset :]
    return "\n".join([*lines[: node.lineno - 1], f"{before.decode()}{code}{after.decode()}", *lines[last:]])
