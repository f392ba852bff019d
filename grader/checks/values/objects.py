"""What kind of data a student's object holds, told without converting it."""

import array
import numbers
from collections import deque
from typing import Any

import numpy as np

from grader.checks.values.entries import is_a, is_missing, is_wordlike
from grader.checks.values.plain import Shape

DEPTH = 4  # of containers within containers
SEQUENCES = (list, tuple, deque, array.array)
SAMPLED = 100  # rows, and items of each, from which a record is told


def is_frame(value: object) -> bool:
    return is_a(value, "DataFrame")


def is_sparse(value: object) -> bool:
    return type(value).__module__.startswith("scipy.sparse") and hasattr(value, "toarray")


def is_labelled(value: Any) -> bool:
    """A dict, or a Series whose index says more than position."""
    if isinstance(value, dict):
        return True
    if not is_a(value, "Series"):
        return False
    is_tally = value.name in ("count", "proportion") and not is_a(value.index, "RangeIndex")  # of `value_counts`
    return is_tally or any(value.index.names) or bool(value.index.dtype.kind != "i")


def is_record(value: Any) -> bool:
    """Text beside numbers, such as ("east", 4.5), or a list of such rows."""
    if not isinstance(value, (list, tuple)) or not value:
        return False
    rows = value[:SAMPLED] if isinstance(value[0], (list, tuple)) else [value]
    items = [item for row in rows if isinstance(row, (list, tuple)) for item in row[:SAMPLED] if not is_missing(item)]
    return any(map(is_wordlike, items)) and any(isinstance(item, numbers.Real) for item in items)


def outline(value: Any, depth: int = DEPTH) -> Shape | None:
    """The shape that `value` would have as an array, judged without converting it."""
    kind = type(value)
    if isinstance(value, SEQUENCES):
        inner = outline(value[0], depth - 1) if len(value) and depth else None
        if inner is None and len(value) and is_missing(value[0]):
            inner = ()
        return None if inner is None else (len(value), *inner)
    if hasattr(kind, "__array__") or is_sparse(value):
        return tuple(np.shape(value))
    is_single = isinstance(value, complex) or hasattr(kind, "__float__") or is_wordlike(value)
    return () if is_single else None
