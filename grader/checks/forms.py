"""The forms in which a student may hold an answer, reduced to plain data. This travels inside handouts."""

import array
import math
import numbers
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

# Floats, integers, booleans or text, with no axis of length 1. Integers that are too large for NumPy, or that
# stand among floats, make an array of Python's own numbers.
Array = np.ndarray[Any, Any]
Shape = tuple[int, ...]

TABLE = -1  # a table's shape is (TABLE, rows)
DEPTH = 4  # of containers within containers
SEQUENCES = (list, tuple, deque, array.array)
MAX_ROWS = 100_000  # of a table
SHOWN_ITEMS = 6
SHOWN_CHARACTERS = 120


class Table(dict[str, Array]):
    """Columns by name. A dict or a labelled Series is a table of one row."""

    index: frozenset[str] = frozenset()  # the columns that were a DataFrame's index


Plain = Array | Table


def shape_of(value: Plain) -> Shape:
    if isinstance(value, Table):
        return (TABLE, max((column.size for column in value.values()), default=0))
    return tuple(value.shape)


def is_text(value: Array) -> bool:
    return bool(value.dtype.kind == "U")


def is_frame(value: object) -> bool:
    return any(kind.__name__ == "DataFrame" for kind in type(value).__mro__)


def is_labelled(value: Any) -> bool:
    """A dict, or a Series whose index says more than position."""
    if isinstance(value, dict):
        return True
    if not any(kind.__name__ == "Series" for kind in type(value).__mro__):
        return False
    return any(value.index.names) or bool(value.index.dtype.kind != "i")


def is_record(value: Any) -> bool:
    """Text beside numbers, such as ("east", 4.5), or a list of such rows."""
    if not isinstance(value, (list, tuple)) or not value:
        return False
    row = value[0] if isinstance(value[0], (list, tuple)) else value
    first = list(islice(row, 100))
    return any(isinstance(item, str) for item in first) and any(isinstance(item, numbers.Real) for item in first)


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
    data = np.asarray(value.detach() if hasattr(type(value), "detach") else value)
    if isinstance(value, SEQUENCES) and data.dtype.kind == "f":
        data = np.array(value, object)  # NumPy has made floats of any integers among them
    data = data.squeeze()
    kind = data.dtype.kind
    if kind == "O" or data.dtype == np.uint64:
        return _from_items(list(data.flat)).reshape(data.shape)
    if kind == "c" and data.imag.any():
        raise TypeError("complex numbers")
    plain_type = {"U": str, "S": str, "b": bool, "i": np.int64, "u": np.int64}.get(kind, float)
    return np.array(data.real if kind == "c" else data, plain_type)


def _from_items(items: list[Any]) -> Array:
    if all(isinstance(item, str) for item in items) or all(isinstance(item, (bool, np.bool_)) for item in items):
        return np.array(items)
    if any(isinstance(item, str) for item in items):
        raise TypeError("text among other things")
    items = [int(item) if isinstance(item, numbers.Integral) else float(item) for item in items]
    if all(isinstance(item, float) for item in items):
        return np.array(items, float)
    fits = all(isinstance(item, int) and abs(item) < 2**63 for item in items)
    return np.array(items, np.int64 if fits else object)


def as_floats(value: Array) -> Array:
    try:
        return value.astype(float)
    except OverflowError:
        return np.full(value.shape, math.inf)


def as_plain(value: Any) -> Plain:
    """What is labelled becomes a table by label, so that its order does not matter."""
    index: list[str] = []
    if is_frame(value):
        index = [name for name in value.index.names if name and name not in value.columns]
        columns = list((value.reset_index(index) if index else value).items())
    elif is_labelled(value):
        columns = list(value.items())
    elif is_record(value):
        has_rows = isinstance(value[0], (list, tuple))
        columns = list(enumerate(zip(*value, strict=True) if has_rows else value))
    else:
        return as_array(value)
    table = Table({_label(name): np.atleast_1d(as_array(column)) for name, column in columns})
    if len(table) < len(columns):
        raise ValueError("a label stands twice")
    if not table or not all(column.size for column in table.values()):
        raise ValueError("it is empty")
    table.index = frozenset(map(_label, index))
    return table


def _label(key: Any) -> str:
    """Keys that are equal in Python are spelt alike."""
    if isinstance(key, tuple):
        return f"({', '.join(map(_label, key))})"
    return str(int(key) if isinstance(key, (float, np.floating)) and key.is_integer() else key)


def forms_of(value: Any, shape: Shape | None, wanted: Collection[Shape]) -> Iterator[Plain]:
    """The value itself as a table or an array, where that has a wanted shape."""
    wants_table = any(size[:1] == (TABLE,) for size in wanted)
    if wants_table and (is_frame(value) or is_labelled(value) or is_record(value)) and len(value) <= MAX_ROWS:
        with suppress(TypeError, ValueError):
            if shape_of(table := as_plain(value)) in wanted:
                yield table
    if isinstance(value, dict) and (len(value),) in wanted:
        value = list(value.values())
        shape = outline(value)
    if shape is not None and squeezed(shape) in wanted:
        with suppress(TypeError, ValueError):
            if (data := as_array(value)).shape in wanted:
                yield data


def as_result(value: Any) -> Plain:
    """What a function returned. What makes no array or table is split into its structure and its numbers."""
    with suppress(TypeError, ValueError):
        if 0 not in shape_of(data := as_plain(value)):
            return data
    found: list[Any] = [0]  # so that it is never empty
    structure = _structure(value, found)
    return Table(structure=np.array([structure]), numbers=_from_items(found))


def _structure(value: Any, found: list[Any] | None) -> str:
    """As text, with its numbers moved to `found`. Those in keys and sets stay, since they decide the order."""
    if is_frame(value) or is_labelled(value):
        value = dict(value.items())
    elif hasattr(type(value), "__array__"):
        value = np.asarray(value).tolist()
    if isinstance(value, dict):
        entries = sorted(((_structure(key, None), item) for key, item in value.items()), key=lambda entry: entry[0])
        return "{" + ", ".join(f"{key}: {_structure(item, found)}" for key, item in entries) + "}"
    if isinstance(value, (set, frozenset)):
        return "set(" + ", ".join(sorted(_structure(item, None) for item in value)) + ")"
    if isinstance(value, SEQUENCES):
        return "[" + ", ".join(_structure(item, found) for item in value) + "]"
    if not isinstance(value, (int, float)):
        return repr(value)
    if found is not None:
        found.append(value)
        return "number"
    return hex(int(value)) if isinstance(value, int) or value.is_integer() else f"{value:.6g}"


def preview(value: Any) -> str:
    """A short spelling for messages."""
    text = _spelt(value, DEPTH)
    return text if len(text) <= SHOWN_CHARACTERS else text[: SHOWN_CHARACTERS - 1] + "…"


def _spelt(value: Any, depth: int) -> str:
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        value = value.item()
    if isinstance(value, float):
        return f"{value:.6g}" if depth == DEPTH else f"{value:.4g}"
    if isinstance(value, int) and abs(value) > 10**SHOWN_CHARACTERS:  # Python refuses to spell the largest
        return f"≈10^{math.log10(abs(value)):.0f}"
    if isinstance(value, Table) and shape_of(value) == (TABLE, 1):
        value = {name: column.squeeze() for name, column in value.items()}
    if not depth:
        return "…"
    if is_frame(value) or is_labelled(value):
        brackets, items = "{}", (f"{_spelt(key, 1)}: {_spelt(item, depth - 1)}" for key, item in value.items())
    elif isinstance(value, (*SEQUENCES, np.ndarray)) or (value.__class__.__name__ == "Series"):
        rows = np.asarray(value) if isinstance(value, np.ndarray) else value
        brackets, items = "()" if isinstance(value, tuple) else "[]", (_spelt(item, depth - 1) for item in rows)
    else:
        return " ".join(repr(value)[: 2 * SHOWN_CHARACTERS].split("\n"))
    shown = list(islice(items, SHOWN_ITEMS + 1))
    return brackets[0] + ", ".join(shown[:SHOWN_ITEMS] + ["…"] * (len(shown) > SHOWN_ITEMS)) + brackets[1]
