"""Searching inside a student's object for values of the shapes that checks want."""

import math
import types
from collections.abc import Collection, Iterator, Mapping
from itertools import islice, pairwise
from typing import Any

import numpy as np

from grader.checks.values.forms import (
    DEPTH,
    SEQUENCES,
    Array,
    Plain,
    Shape,
    as_array,
    forms_of,
    is_frame,
    is_labelled,
    outline,
    squeezed,
)

Path = tuple[str, ...]  # each step as Python writes it, such as ".x" or "[0]"

FEW = 8  # of a longer series, such as the history of an iteration, only the last item counts
MANY = 64  # the same for named members
BYPRODUCTS = ("jac", "grad", "hess", "hess_inv", "final_simplex")  # of an optimiser, which no student chose
OPAQUE = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType, str, bytes)
OPAQUE_PACKAGES = ("matplotlib", "mpl_toolkits", "IPython", "sympy", "pandas", "numpy", "grader")


def search(value: Any, wanted: Collection[Shape], path: Path = ()) -> Iterator[tuple[Path, Plain]]:
    """Every value of a wanted shape in or below `value`. Its own forms come with the empty path."""
    if isinstance(value, OPAQUE) and () not in wanted:
        return
    try:
        shape = outline(value)
        for form in forms_of(value, shape, wanted):
            yield path, form
        if len(path) < DEPTH and shape != () and _may_hold(value, shape, wanted):
            parts = dict(_members(value, shape))
            for step, part in parts.items():
                yield from search(part, wanted, (*path, step))
            if shape is None or isinstance(value, tuple):
                for (first, second), pair in pairs(parts, wanted):
                    yield (*path, f"({first}, {second})"), pair
    except Exception:  # a student's object may raise anything
        return


def _may_hold(value: Any, shape: Shape | None, wanted: Collection[Shape]) -> bool:
    if shape is None or not isinstance(value, np.ndarray) or value.dtype.kind == "O":
        return True
    if squeezed(shape) in wanted:  # it is one itself
        return False
    return squeezed(shape[1:]) in wanted or squeezed(shape[:1] + shape[2:]) in wanted


def _members(value: Any, shape: Shape | None) -> Iterator[tuple[str, Any]]:
    """No property is evaluated."""
    if is_frame(value):
        yield from ((f"[{name!r}]", column) for name, column in islice(value.items(), MANY))
        yield from ((f".iloc[{row}]", value.iloc[row]) for row in _positions(len(value)))
    elif isinstance(value, tuple) and hasattr(type(value), "_fields"):
        yield from ((f".{name}", item) for name, item in zip(value._fields, value, strict=False))  # type: ignore[attr-defined]
    elif isinstance(value, SEQUENCES):
        if shape is None or len(shape) > 1 or len(value) <= FEW:
            yield from ((f"[{index}]", value[index]) for index in _positions(len(value)))
    elif isinstance(value, dict):
        by_attribute = hasattr(type(value), "__getattr__")
        keys = list(value) if len(value) <= MANY else [next(reversed(value))]
        for key in keys:
            if key not in BYPRODUCTS:
                yield f".{key}" if by_attribute else f"[{key!r:.40}]", value[key]
    elif shape is not None:
        if len(shape) > 1 and hasattr(type(value), "__array__"):
            grid = np.asarray(value)
            yield from ((f"[{row}]", grid[row]) for row in _positions(shape[0]))
            yield from ((f"[:, {column}]", grid[:, column]) for column in _positions(shape[1]))
        elif is_labelled(value) and len(value) <= MANY:
            yield from ((f"[{label!r:.40}]", item) for label, item in value.items())
        elif len(shape) == 1 and shape[0] <= FEW and getattr(value, "dtype", None) == np.dtype(object):
            yield from ((f"[{index}]", item) for index, item in enumerate(value))
    elif _has_attributes(value):
        names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
        yield from ((f".{name}", getattr(value, name, None)) for name in names[:MANY] if not name.startswith("__"))


def _positions(length: int) -> Collection[int]:
    return range(length) if length <= FEW else [-1]


def _has_attributes(value: object) -> bool:
    if isinstance(value, type):
        return value.__module__ == "__main__"
    return not isinstance(value, OPAQUE) and not type(value).__module__.startswith(OPAQUE_PACKAGES)


def pairs(scope: Mapping[str, Any], wanted: Collection[Shape]) -> Iterator[tuple[tuple[str, str], Array]]:
    """Two scalars as one vector, where they are neighbours in order of definition or of name."""
    if (2,) not in wanted:
        return
    scalars = {name: number for name, value in scope.items() if (number := as_fraction(value)) is not None}
    for first, second in dict.fromkeys([*pairwise(scalars), *pairwise(sorted(scalars))]):
        yield (first, second), np.array([scalars[first], scalars[second]])


def as_fraction(value: Any) -> float | None:
    """A single number that is not an integer by type, and so no counter or size."""
    try:
        if isinstance(value, (int, np.integer, *OPAQUE, *SEQUENCES)):
            return None
        shape = outline(value)
        is_single = shape is not None and math.prod(shape) == 1
        return float(as_array(value)) if is_single else None
    except Exception:
        return None
