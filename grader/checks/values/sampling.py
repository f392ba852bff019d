"""SymPy's expressions as numbers: their values at fixed points. A student's are sampled only inside the sandbox.

SymPy is imported only once one of its objects has been seen.
"""

import functools
import hashlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np

from grader.checks.values.entries import is_a
from grader.checks.values.evaluation import VANISHING, Evaluation, is_unknown

SYMBOLIC = "<symbolic>"  # the column that marks such a table: "set", "list", or why it is no answer
SLOPE = "slope "  # and a symbol's name

# A symbol's value at each point depends on its name alone. The kinds cover the usual assumptions and domains.
POINTS = ["small"] * 4 + ["positive"] * 8 + ["signed"] * 10 + ["negative"] * 3 + ["large"] * 3
POINTS += ["maybe whole"] * 10 + ["whole"] * 6 + ["signed whole"] * 4
FRACTIONAL = POINTS.index("maybe whole")  # slopes are taken at the points before it, which lie on no kink
ENOUGH_POINTS = 3  # at which the reference must have a value; agreeing at fewer shows nothing

DIGITS = 60  # of all arithmetic, so that a slope over STEP still has many
STEP = 1e-20  # of a difference quotient
FLOAT_NOISE = 1e-14  # in place of VANISHING, where a term holds a float
# Beyond these an answer is "too_intricate", since sampling it could use up the notebook's time.
MAX_NODES = 3000
MAX_LEAVES = 400
MAX_SYMBOLS = 30
MAX_DEPTH = 6  # of containers

CONTAINERS = (list, tuple, set, frozenset, dict)
UNEVALUATED = ("Derivative", "Integral", "Limit", "Sum", "Product", "Subs", "IntegralTransform", "ConditionSet")


class NoAnswer(Exception):
    """Its argument is the key of a reason."""


def is_sympy(value: object) -> bool:
    return "sympy" in sys.modules and is_a(value, "Basic", "MatrixBase", "NDimArray") and is_a(value, "Printable")


def is_set(value: object) -> bool:
    return isinstance(value, (set, frozenset)) or (is_sympy(value) and is_a(value, "FiniteSet", "EmptySet"))


def _parts(value: Any) -> list[Any] | None:
    """What a container holds. A matrix of one row or column is a list."""
    if isinstance(value, dict) or (is_sympy(value) and is_a(value, "Dict")):
        return [item for _, item in sorted(value.items(), key=lambda entry: str(entry[0]))]
    if isinstance(value, CONTAINERS) or is_set(value) or (is_sympy(value) and is_a(value, "Tuple")):
        return list(islice(value, MAX_LEAVES + 1))
    is_objects = isinstance(value, np.ndarray) and value.dtype.kind == "O" and value.ndim > 0
    if is_objects or (is_sympy(value) and is_a(value, "MatrixBase", "NDimArray")):
        grid = np.atleast_1d(np.array(value.tolist(), object).squeeze())
        return list(grid[: MAX_LEAVES + 1].tolist())
    return None


def is_symbolic(value: Any) -> bool:
    """Whether it holds more of SymPy than real numbers, which are compared as any others are."""
    if "sympy" not in sys.modules:
        return False
    return any(is_sympy(item) and as_number(item) is None for item in islice(_contents(value, MAX_DEPTH), MAX_LEAVES))


def _contents(value: Any, depth: int) -> Iterator[Any]:
    parts = _parts(value)
    if parts is None:
        yield value
        return
    if not depth or not parts:
        yield None
        return
    for part in parts:
        yield from _contents(part, depth - 1)


def as_number(value: Any) -> int | float | None:
    """Of an expression that is a real number."""
    if value.is_Integer:
        return int(value)
    try:
        if not is_a(value, "Expr") or _unknowns(value):
            return None
        number = _leaf(value, "").values[0]
    except (NoAnswer, RecursionError):
        return None
    return float(number.real) if number.imag == 0 and not np.isnan(number) else None


@dataclass(frozen=True)
class Leaf:
    """One expression, or the difference of a relation's sides."""

    relation: str
    values: Any  # complex, by point
    in_domain: Any  # by point
    slopes: dict[str, Any]  # by symbol


def sampled(value: Any) -> dict[str, Any]:
    """The columns of its table. `grader.checks.comparing.meaning` reads them."""
    try:
        parts = None if is_a(value, "dict", "Dict") else _parts(value)
        if parts is None:  # it is one item
            parts = [value]
        items: list[tuple[str, list[Leaf]]] = []
        for part in parts:
            items.append(_item(part, MAX_DEPTH))
            if sum(len(leaves) for _, leaves in items) > MAX_LEAVES:
                raise NoAnswer("too_intricate")
    except NoAnswer as error:
        return {SYMBOLIC: np.array([str(error)])}
    except RecursionError:
        return {SYMBOLIC: np.array(["too_intricate"])}
    leaves = [leaf for _, own in items for leaf in own]
    columns = {
        SYMBOLIC: np.array(["set" if is_set(value) else "list"]),
        "items": np.array([structure for structure, _ in items], str),
        "owners": np.array([index for index, (_, own) in enumerate(items) for _ in own], np.int64),
        "relations": np.array([leaf.relation for leaf in leaves], str),
        "values": np.array([leaf.values for leaf in leaves], complex).view(float),
        "in_domain": np.array([leaf.in_domain for leaf in leaves], bool),
    }
    for name in sorted({name for leaf in leaves for name in leaf.slopes}):
        slopes = [leaf.slopes.get(name, np.zeros(FRACTIONAL)) for leaf in leaves]
        columns[SLOPE + name] = np.array(slopes, complex).view(float)
    return columns


def _item(value: Any, depth: int) -> tuple[str, list[Leaf]]:
    """Its structure as text, and the expressions in it."""
    if not depth:
        raise NoAnswer("too_intricate")
    if isinstance(value, (int, float, complex, Fraction, np.number)):
        return "_", [Leaf("", np.full(len(POINTS), complex(value)), np.ones(len(POINTS), bool), {})]
    parts, name, is_unordered = _parts(value), "", is_set(value)
    if is_a(value, "dict", "Dict"):
        name = str(sorted(map(str, value)))
    elif parts is None:
        if not is_sympy(value):
            return repr(value), []
        if is_a(value, "Relational"):
            smaller, larger = (value.lts, value.gts) if value.rel_op[0] in "<>" else value.args
            return "_", [_leaf(larger - smaller, value.rel_op.replace(">", "<"))]
        if is_a(value, "Poly", "Expr") and not is_a(value, "MatrixExpr", "Lambda"):
            return "_", [_leaf(value.as_expr(), "")]
        if is_a(value, *UNEVALUATED):
            raise NoAnswer("unevaluated")
        parts, name = list(value.args), getattr(value, "name", type(value).__name__)
        is_unordered = is_a(value, "Union", "Intersection", "And", "Or")
    if parts is None or len(parts) > MAX_LEAVES:
        raise NoAnswer("too_intricate")
    items = [_item(part, depth - 1) for part in parts]
    if is_unordered:
        items.sort(key=_item_rank)
    return f"{name}({', '.join(structure for structure, _ in items)})", [leaf for _, own in items for leaf in own]


def _item_rank(item: tuple[str, list[Leaf]]) -> tuple[str, list[str]]:
    return item[0], [f"{leaf.values[0] + 0:.6g}" for leaf in item[1]]


def _nodes(expression: Any) -> Iterator[Any]:
    pending = [expression]
    while pending:
        yield (node := pending.pop())
        if not is_unknown(node) and not is_a(node, "ComplexRootOf"):
            pending += node.args


def _unknowns(expression: Any) -> set[Any]:
    nodes = list(islice(_nodes(expression), MAX_NODES + 1))
    unknowns = {node for node in nodes if is_unknown(node)}
    if len(nodes) > MAX_NODES or len(unknowns) > MAX_SYMBOLS:
        raise NoAnswer("too_intricate")
    if any(is_a(node, *UNEVALUATED) for node in nodes if node not in unknowns):
        raise NoAnswer("unevaluated")
    return unknowns


@functools.cache
def _coordinate(name: str, index: int) -> Fraction:
    digest = hashlib.sha256(f"{index} {name}".encode()).digest()
    share = Fraction(2 * int.from_bytes(digest[:3], "big") + 1, 2**25)
    sign = -1 if digest[3] % 2 else 1
    whole = Fraction(1 + digest[4] % 9)  # from 1 to 9
    positive = Fraction(1, 8) + 6 * share**2  # from 1/8 to about 6, and more often small
    return {
        "small": share,
        "positive": positive,
        "signed": sign * positive,
        "negative": -positive,
        "large": (-1 if index % 2 else 1) * (6 + 30 * share),
        "maybe whole": whole if sign > 0 else positive,
        "whole": whole,
        "signed whole": sign * whole,
    }[POINTS[index]]


@functools.cache
def _allowed(symbol: Any) -> list[bool]:
    """The points that meet its assumptions."""
    import sympy

    facts = symbol.assumptions0.items() if symbol.is_Symbol else ()
    numbers = [sympy.Rational(_coordinate(str(symbol), index)) for index in range(len(POINTS))]
    return [all(getattr(number, f"is_{fact}", holds) == holds for fact, holds in facts) for number in numbers]


@functools.lru_cache(maxsize=1000)
def _leaf(expression: Any, relation: str) -> Leaf:
    import mpmath
    import sympy

    unknowns = _unknowns(expression)
    names = {unknown: str(unknown) for unknown in unknowns}
    noise = FLOAT_NOISE if expression.has(sympy.Float) else VANISHING
    values, stays_real = [], []
    slopes: dict[str, list[complex]] = {name: [] for name in names.values()}
    with mpmath.workdps(DIGITS):
        for index in range(len(POINTS) if unknowns else 1):
            point = {name: mpmath.mpf(float(_coordinate(name, index))) for name in slopes}
            here = Evaluation(names, point, noise)
            value = here.result(expression)
            values.append(complex(value))
            stays_real.append(here.stays_real)
            if index >= FRACTIONAL:
                continue
            for name in slopes:
                rise = Evaluation(names, point | {name: point[name] + STEP}, noise).result(expression) - value
                slopes[name].append(0 if abs(rise) <= VANISHING * abs(value) else complex(rise / STEP))
    samples = np.resize(np.array(values), len(POINTS))
    defined = np.array([~np.isnan(samples), *map(_allowed, unknowns)]).all(axis=0)
    real = defined & np.resize(stays_real, len(POINTS))
    is_real_function = real.sum() >= ENOUGH_POINTS and not expression.has(sympy.I)
    return Leaf(relation, samples, real if is_real_function else defined, slopes)
