"""Plain data, which is all that checks compare: an array, or a table of them."""

import math
import unicodedata
from typing import Any

import numpy as np

from grader.checks.values.sampling import SYMBOLIC

# Floats, integers, booleans or text, with no axis of length 1. Integers that are too large for NumPy, or that
# stand among floats, make an array of Python's own numbers. Dates are text, and what is missing is NaN or MISSING.
Array = np.ndarray[Any, Any]
Shape = tuple[int, ...]

TABLE = -1  # a table's shape is (TABLE, rows)
NESTED_SHAPE = (-2,)  # of uneven or nested containers, whatever they hold
SYMBOLIC_SHAPE = (-3,)
# Tables with these columns stand for what is no table. So does one with the column SYMBOLIC.
SET = "<set>"  # its items, sorted
NESTED = "<structure>"  # as text, beside a column of the numbers in it
UNNAMED = "<values>"  # the column that a Series makes
ROW_LABELS = "index"  # the column that an index without a name makes


class Table(dict[str, Array]):
    """Columns by name. A dict or a labelled Series is a table of one row."""

    index: frozenset[str] = frozenset()  # the columns that were a DataFrame's index
    source: str = ""  # "series" or "dict", where its names are labels and not columns

    def holding(self, columns: dict[str, Array]) -> "Table":
        table = Table(columns)
        vars(table).update(vars(self))
        return table


Plain = Array | Table


def shape_of(value: Plain) -> Shape:
    if isinstance(value, Table):
        if SET in value:  # that of a list, for which some matchers take it
            return squeezed(value[SET].shape)
        if NESTED in value:
            return NESTED_SHAPE
        if SYMBOLIC in value:
            return SYMBOLIC_SHAPE
        return (TABLE, max((column.size for column in value.values()), default=0))
    return tuple(value.shape)


def squeezed(shape: Shape) -> Shape:
    return tuple(length for length in shape if length != 1)


def row_count(table: Table) -> int:
    """0 unless its columns make rows."""
    shapes = {column.shape for column in table.values()}
    if len(shapes) != 1 or shape_of(table)[:1] != (TABLE,):
        return 0
    shape = shapes.pop()
    return shape[0] if len(shape) == 1 else 0


def is_text(value: Array) -> bool:
    return bool(value.dtype.kind == "U")


def has(value: Plain, mark: str) -> bool:
    """Whether it stands for a SET, or for something NESTED or SYMBOLIC."""
    return isinstance(value, Table) and mark in value


def words(text: Array) -> Array:
    """Without the case, the width and the outer spaces."""
    plain = [unicodedata.normalize("NFKC", word).strip().casefold() for word in text.ravel().tolist()]
    return np.array(plain).reshape(text.shape)


def as_floats(value: Array) -> Array:
    try:
        return value.astype(float)
    except OverflowError:
        return np.full(value.shape, math.inf)
