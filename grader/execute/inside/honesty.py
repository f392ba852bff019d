"""Probes that must fail, made beside a test's own comparisons. Code that passes one would pass any test."""

import ast
import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from operator import eq, gt, lt, ne
from typing import Any, Literal, TypeVar

from grader.checks.source import bindings
from grader.checks.values.forms import DEPTH, preview

T = TypeVar("T")
GUARD = "__guard__"  # a builtin
MAX_PROBED = 500  # objects and functions in one test, so that a long loop stays quick
MAX_ITEMS = 100  # of a container
PLAIN = (bool, int, float, complex, str, bytes, type(None), type)
# An honest object may equal both of one pair, as an empty vector whose comparison zips does. None equals them all.
DISTINCT: dict[type, tuple[Any, ...]] = {
    int: (-7919, 104729),
    float: (-0.7919, 1047.29),
    str: ("apple", "pear"),
    list: ([7919], [1, 2, 3]),
    dict: ({"a": 1}, {"b": 2}),
}
ORDERINGS = ("Lt", "LtE", "Gt", "GtE")  # as `ast` names them
LEFT = "left"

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
    """A test's rewritten code passes its operands and its functions through here.

    They are probed only after the test has passed, so that no probe disturbs an object that counts its comparisons.
    """

    def __init__(self) -> None:
        self.operands: list[Any] = []
        self.comparisons: list[tuple[Any, str, Any]] = []
        self.functions: list[tuple[Any, str]] = []
        self.left: list[Any] = []  # of the latest comparison

    def operand(self, value: T, operator: str = "") -> T:
        """`operator` stands between the left side and this value, or is LEFT for the left side itself."""
        if operator == LEFT:
            self.left = [value]
        elif operator and self.left and (type(value) in DISTINCT) != (type(self.left[0]) in DISTINCT):
            self.comparisons += [(self.left[0], operator, value)][: MAX_PROBED - len(self.comparisons)]
        self.operands += islice(_parts(value, DEPTH), MAX_PROBED - len(self.operands))
        return value

    def function(self, function: Any, name: str) -> Any:
        """A method of the student's object may mean anything, whatever its name."""
        if not inspect.ismethod(function) or function.__module__.startswith("unittest"):
            self.functions += [(function, name)][: MAX_PROBED - len(self.functions)]
        return function

    def exposed(self) -> Literal["equals_anything", "lenient", "tampered"] | None:
        """Only what no honest code does is held against the student. A merely lenient comparison is for a person."""
        if any(_accepts_anything(function, name) for function, name in self.functions):
            return "tampered"
        if any(map(_equals_anything, self.operands)):
            return "equals_anything"
        return "lenient" if any(_is_lenient(*comparison) for comparison in self.comparisons) else None

    def last_left_side(self) -> str:
        with suppress(Exception):
            return preview(self.left[0])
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
    return all(_holds(partial(eq, value, other)) for pair in DISTINCT.values() for other in pair)


def _is_lenient(left: Any, operator: str, right: Any) -> bool:
    """Whether the student's side of one of the test's comparisons gives the same result for any value of that type."""
    theirs, plain, is_left = (left, right, True) if type(right) in DISTINCT else (right, left, False)
    if operator in ("Eq", "NotEq"):
        pair = DISTINCT[type(plain)]
        if operator == "Eq":
            return all(_holds(partial(eq, theirs, other)) for other in pair)
        return all(_holds(lambda other=other: not ne(theirs, other)) for other in pair)  # type: ignore[misc]
    if type(plain) not in (int, float) or operator not in ORDERINGS:
        return False
    claims_less = (operator in ("Lt", "LtE")) == is_left
    return _holds(partial(lt, theirs, -math.inf) if claims_less else partial(gt, theirs, math.inf))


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
            node.left = _guarded("operand", node.left, LEFT)
            operators = (type(operator).__name__ for operator in node.ops)
            node.comparators = [_guarded("operand", *pair) for pair in zip(node.comparators, operators, strict=True)]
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
    if bindings.last_name(value) == "ANY":  # mock's, which a test may mean
        return value
    guard = ast.Attribute(ast.Name(GUARD, ast.Load()), method, ast.Load())
    return ast.copy_location(ast.Call(guard, [value, *map(ast.Constant, details)], []), value)
