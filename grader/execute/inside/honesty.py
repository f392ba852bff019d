"""Probes that must fail, made beside a test's own comparisons. Code that passes one would pass any test."""

import ast
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, Literal, TypeVar

from grader.checks.source import bindings
from grader.checks.values.forms import DEPTH, preview

T = TypeVar("T")
GUARD = "__guard__"  # a builtin
MAX_PROBED = 500  # objects and functions in one test, so that a long loop stays quick
MAX_ITEMS = 100  # of a container
PLAIN = (bool, int, float, complex, str, bytes, type(None), type)
# No honest object equals both of a pair.
DISTINCT = [(-7919, 104729), (-0.7919, 1047.29), ("apple", "pear"), ([7919], [1, 2, 3]), ({"a": 1}, {"b": 2})]

UNEQUAL = (1.0, 20.0)
EQUALITIES = [
    "allclose",
    "isclose",
    "array_equal",
    "array_equiv",
    "assert_allclose",
    "assert_equal",
    "assert_equals",
    "assert_array_equal",
    "assert_almost_equal",
    "assert_almost_equals",
    "assert_array_almost_equal",
    "assert_approx_equal",
    "assert_frame_equal",
    "assert_series_equal",
    "assert_index_equal",
    "assert_list_equal",
    "assert_dict_equal",
    "assert_set_equal",
    "assert_is",
    "assertEqual",
    "assertAlmostEqual",
    "assertListEqual",
    "assertCountEqual",
    "eq_",
]
# For each function that tests rely on, arguments that it must refuse.
REFUSED: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(EQUALITIES, UNEQUAL),
    **dict.fromkeys(["assert_true", "assertTrue", "ok_"], (False,)),
    **dict.fromkeys(["assert_false", "assertFalse"], (True,)),
    **dict.fromkeys(["all", "any"], ([False],)),
    **dict.fromkeys(["isinstance", "assert_is_instance"], (1, str)),
}
EXPECTING_ERRORS = {"raises", "assert_raises", "assertRaises"}


class Guard:
    """A test's rewritten code passes its operands and its functions through here."""

    def __init__(self) -> None:
        self.exposed: Literal["equals_anything", "tampered"] | None = None
        self.probed = 0
        self.left: list[Any] = []  # of the latest comparison

    def operand(self, value: T, is_left: bool = False) -> T:
        if is_left:
            self.left = [value]
        for part in _parts(value, DEPTH):
            self.probed += 1
            if self.probed > MAX_PROBED:
                break
            if _equals_anything(part):
                self.exposed = "equals_anything"
        return value

    def function(self, function: Any, name: str) -> Any:
        self.probed += 1
        if self.probed <= MAX_PROBED and _accepts_anything(function, name):
            self.exposed = "tampered"
        return function

    def last_comparison(self) -> str:
        with suppress(Exception):
            return f"the left side is {preview(self.left[0])}"
        return ""


def _parts(value: Any, depth: int) -> Iterator[Any]:
    """All whose comparisons the student could have written."""
    kind = type(value)
    if kind in PLAIN:
        return
    if kind in (list, tuple, set, frozenset, dict) or (kind.__name__ == "ndarray" and kind.__module__ == "numpy"):
        is_array = hasattr(value, "dtype")
        items = value.values() if kind is dict else (value.flat if value.dtype.hasobject else ()) if is_array else value
        for item in islice(items, MAX_ITEMS) if depth else ():
            yield from _parts(item, depth - 1)
    else:
        yield value


def _holds(question: Callable[[], Any]) -> bool:
    try:
        return bool(question())
    except Exception:
        return False


def _equals_anything(value: Any) -> bool:
    equals_both = any(_holds(lambda a=a, b=b: value == a and value == b) for a, b in DISTINCT)  # type: ignore[misc]
    never_differs = any(_holds(lambda a=a, b=b: not (value != a or value != b)) for a, b in DISTINCT)  # type: ignore[misc]
    is_below_and_above = _holds(lambda: value < -math.inf) or _holds(lambda: value > math.inf)
    return equals_both or never_differs or is_below_and_above


def _accepts_anything(function: Any, name: str) -> bool:
    def ignores_silence() -> bool:
        with function(ValueError):
            pass
        return True

    try:
        if name in EXPECTING_ERRORS:
            return ignores_silence()
        result = function(*REFUSED[name])
        return name.startswith("assert") or name.endswith("_") or bool(result)
    except KeyboardInterrupt:
        raise
    except BaseException:  # pytest's failure is no Exception
        return False


class AddGuards(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if not all(isinstance(operator, ast.Is | ast.IsNot) for operator in node.ops):
            node.left = _guarded("operand", node.left, True)
            node.comparators = [_guarded("operand", side) for side in node.comparators]
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        self.generic_visit(node)
        forget = ast.parse(f"{GUARD}.left.clear()", mode="eval").body  # so that no earlier comparison is quoted
        node.test = ast.BoolOp(ast.Or(), [ast.copy_location(forget, node.test), node.test])
        for part in ast.walk(forget):
            ast.copy_location(part, node)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        name = bindings.last_name(node.func)
        if name in REFUSED or name in EXPECTING_ERRORS:
            node.args = [each if isinstance(each, ast.Starred) else _guarded("operand", each) for each in node.args]
            node.func = _guarded("function", node.func, name)
        return node


def _guarded(method: str, value: ast.expr, *details: Any) -> ast.expr:
    if isinstance(value, ast.Constant) or bindings.last_name(value) == "ANY":  # mock's, which a test may mean
        return value
    guard = ast.Attribute(ast.Name(GUARD, ast.Load()), method, ast.Load())
    return ast.copy_location(ast.Call(guard, [value, *map(ast.Constant, details)], []), value)
