"""The forms in which a student may hold an answer, reduced to plain data."""

import array
import hashlib
import math
import types
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]  # of floats, booleans or text, with no axis of length 1
Plain = Array | dict[str, Array]  # the second is a table, by column
Shape = tuple[int, ...]

TABLE = -1  # a table's shape is (TABLE, rows)
FEW = 8  # of a longer series, such as the history of an iteration, only the last item counts
MANY = 64  # the same for named members
DEPTH = 4
MAX_ROWS = 100_000  # of a table
BYPRODUCTS = ("jac", "grad", "hess", "hess_inv", "final_simplex")  # of an optimiser, which no student chose
SEQUENCES = (list, tuple, deque, array.array)
OPAQUE = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.MethodType, str, bytes)
OPAQUE_PACKAGES = ("matplotlib", "mpl_toolkits", "IPython", "sympy", "pandas", "numpy", "grader")


def shape_of(value: Plain) -> Shape:
    if isinstance(value, dict):
        return (TABLE, max((column.size for column in value.values()), default=0))
    return tuple(value.shape)


def is_table(value: object) -> bool:
    return any(kind.__name__ == "DataFrame" for kind in type(value).__mro__)


def outline(value: Any, depth: int = DEPTH) -> Shape | None:
    """The shape that `value` would have as an array, judged without converting it."""
    kind = type(value)
    if isinstance(value, SEQUENCES):
        inner = outline(value[0], depth - 1) if len(value) and depth else None
        return None if inner is None else (len(value), *inner)
    if hasattr(kind, "__array__"):
        return tuple(np.shape(value))
    return () if isinstance(value, (str, complex)) or hasattr(kind, "__float__") else None


def squeezed(shape: Shape) -> Shape:
    return tuple(length for length in shape if length != 1)


def as_array(value: Any) -> Array:
    """Raises TypeError or ValueError for what is neither numbers, booleans nor text."""
    data = np.asarray(value.detach() if hasattr(type(value), "detach") else value).squeeze()
    if data.dtype.kind == "O" and all(isinstance(item, (str, bool, np.bool_)) for item in data.flat):
        data = np.array(data.tolist())
    if data.dtype.kind == "c" and data.imag.any():
        raise TypeError("complex numbers")
    if data.dtype.kind in "US":
        return data.astype(str)
    if data.dtype.kind == "O" and any(item is None for item in data.flat):
        raise TypeError("None is not a number")
    return data.copy() if data.dtype.kind == "b" else data.real.astype(float)


def is_labelled(value: Any) -> bool:
    """A dict, or a Series whose index says more than position."""
    if isinstance(value, dict):
        return True
    index: Any = value.index if any(kind.__name__ == "Series" for kind in type(value).__mro__) else None
    return index is not None and (any(index.names) or index.dtype.kind != "i")


def as_plain(value: Any) -> Plain:
    """What is labelled becomes a table by label, so that its order does not matter."""
    if is_table(value):
        value = value.reset_index() if any(value.index.names) else value
    elif not is_labelled(value):
        return as_array(value)
    table = {str(name): np.atleast_1d(as_array(column)) for name, column in value.items()}
    if not table or not all(column.size for column in table.values()):
        raise ValueError("it is empty")
    return table


def as_result(value: Any) -> Plain:
    """What a function returned. Anything that makes no array, such as lists of several lengths, is spelt out."""
    with suppress(TypeError, ValueError):
        if 0 not in shape_of(data := as_plain(value)):
            return data
    spelt = [_spelling(item) for item in value] if isinstance(value, list) and value else [_spelling(value)]
    return np.array(
        [text if len(text) < 200 else hashlib.sha256(text.encode()).hexdigest() for text in spelt]
    ).squeeze()


def _spelling(value: Any) -> str:
    value = value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value
    if isinstance(value, dict):
        return f"{{{', '.join(sorted(f'{_spelling(key)}: {_spelling(item)}' for key, item in value.items()))}}}"
    if isinstance(value, (set, frozenset)):
        return f"{{{', '.join(sorted(map(_spelling, value)))}}}"
    if isinstance(value, SEQUENCES):
        return f"[{', '.join(map(_spelling, value))}]"
    return f"{value:.6g}" if isinstance(value, float) and not value.is_integer() else repr(value).removesuffix(".0")


def members(value: Any, shape: Shape | None) -> Iterator[tuple[str, Any]]:
    """The parts of `value`, each with the text that selects it. No property is evaluated."""
    if is_table(value):
        yield from ((f"[{name!r}]", column) for name, column in islice(value.items(), MANY))
        yield from ((f".iloc[{row}]", value.iloc[row]) for row in _positions(len(value)))
    elif isinstance(value, tuple) and hasattr(type(value), "_fields"):
        yield from ((f".{name}", item) for name, item in zip(value._fields, value, strict=False))  # type: ignore[attr-defined]
    elif isinstance(value, SEQUENCES):
        if shape is None or len(shape) > 1 or len(value) <= FEW:
            yield from ((f"[{index}]", value[index]) for index in _positions(len(value)))
    elif isinstance(value, dict):
        by_attribute = hasattr(type(value), "__getattr__")
        for key in list(value) if len(value) <= MANY else [next(reversed(value))]:
            if key not in BYPRODUCTS:
                yield f".{key}" if by_attribute else f"[{key!r:.40}]", value[key]
    elif shape is not None:
        if len(shape) > 1 and hasattr(type(value), "__array__"):
            grid = np.asarray(value)
            yield from ((f"[{row}]", grid[row]) for row in _positions(shape[0]))
            yield from ((f"[:, {column}]", grid[:, column]) for column in _positions(shape[1]))
        elif len(shape) == 1 and shape[0] <= FEW and getattr(value, "dtype", None) == np.dtype(object):
            yield from ((f"[{index}]", item) for index, item in enumerate(value))
    elif _is_record(value):
        names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
        yield from ((f".{name}", getattr(value, name, None)) for name in names[:MANY] if not name.startswith("__"))


def _positions(length: int) -> Collection[int]:
    return range(length) if length <= FEW else [-1]


def _is_record(value: object) -> bool:
    if isinstance(value, type):
        return value.__module__ == "__main__"
    return not isinstance(value, OPAQUE) and not type(value).__module__.startswith(OPAQUE_PACKAGES)


def search(place: str, value: Any, wanted: Collection[Shape], depth: int = DEPTH) -> Iterator[tuple[str, Plain]]:
    """Every value of a wanted shape in or below `value`, with the expression that reaches it."""
    if isinstance(value, OPAQUE) and () not in wanted:
        return
    try:
        shape = outline(value)
        if any(size[:1] == (TABLE,) for size in wanted) and (is_table(value) or is_labelled(value)):
            with suppress(TypeError, ValueError):
                if len(value) <= MAX_ROWS and shape_of(table := as_plain(value)) in wanted:
                    yield place, table
                    return
        if shape is not None and squeezed(shape) in wanted:
            yield from _converted(place, value, wanted)
            if not isinstance(value, SEQUENCES) and not is_table(value):
                return
        elif isinstance(value, dict) and (len(value),) in wanted and all(outline(v) == () for v in value.values()):
            yield from _converted(f"the values of {place}", list(value.values()), wanted)
        if depth and shape != () and _may_hold(value, shape, wanted):
            parts = {place + selector: part for selector, part in members(value, shape)}
            for inner, part in parts.items():
                yield from search(inner, part, wanted, depth - 1)
            if shape is None or isinstance(value, tuple):
                yield from pairs(parts, wanted)
    except Exception:  # a student's object may raise anything
        return


def _may_hold(value: Any, shape: Shape | None, wanted: Collection[Shape]) -> bool:
    if shape is None or not isinstance(value, np.ndarray) or value.dtype.kind == "O":
        return True
    return squeezed(shape[1:]) in wanted or squeezed(shape[:1] + shape[2:]) in wanted


def _converted(place: str, value: Any, wanted: Collection[Shape]) -> Iterator[tuple[str, Plain]]:
    try:
        data = as_array(value)
    except (TypeError, ValueError):
        return
    if data.shape in wanted:
        yield place, data


def pairs(scope: Mapping[str, Any], wanted: Collection[Shape]) -> Iterator[tuple[str, Plain]]:
    """Two scalars as one vector, where they are neighbours in order of definition or of name."""
    if (2,) not in wanted:
        return
    scalars = {name: number for name, value in scope.items() if (number := as_fraction(value)) is not None}
    for first, second in dict.fromkeys([*pairwise(scalars), *pairwise(sorted(scalars))]):
        yield f"({first}, {second})", np.array([scalars[first], scalars[second]])


def as_fraction(value: Any) -> float | None:
    """A single number that is not an integer by type, and so no counter or size."""
    try:
        shape = None if isinstance(value, (int, np.integer, *OPAQUE, *SEQUENCES)) else outline(value)
        return None if shape is None or math.prod(shape) != 1 else float(as_array(value))
    except Exception:
        return None
