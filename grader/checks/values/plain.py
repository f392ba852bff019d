"""Plain data, which is all that checks compare: an array, or a table of them."""

import math
import unicodedata
from typing import Any

import numpy as np

from grader.checks.values.entries import TIME_MARK
from grader.checks.values.sampling import SYMBOLIC

# Floats, integers, booleans or text, with no axis of length 1. Integers that are too large for NumPy, or that
# stand among floats, make an array of Python's own numbers. Dates are text, and what is missing is NaN or MISSING.
Array = np.ndarray[Any, Any]
Shape = tuple[int, ...]

TABLE = -1  # a table's shape is (TABLE, rows)
NESTED_SHAPE = (-2,)  # of complex numbers, and of uneven or nested containers, whatever they hold
SYMBOLIC_SHAPE = (-3,)
# Tables with these columns stand for what is no table. So does one with the column SYMBOLIC.
SET = "<set>"  # its items, sorted
NESTED = "<structure>"  # as text, beside a column of the numbers in it
COMPLEX = "<complex>"  # an array with a last axis for the two parts, and at least one axis before it
UNNAMED = "<values>"  # the column that a Series makes
ROW_LABELS = "index"  # the column that an index without a name makes
# In a structure: before each item of the outermost list or set, and for each number. `repr` escapes both in text.
ITEM, NUMBER = "\ue002", "\ue003"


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
        if NESTED in value or COMPLEX in value:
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


def has_times(value: Array) -> bool:
    """Dates or durations, which are held as text with a mark."""
    return is_text(value) and bool(np.char.endswith(value, TIME_MARK).any())


def time_columns(value: Plain) -> int:
    """How many hold dates or durations. An array is one column, and a lone value is none."""
    return sum(has_times(each) for each in (value.values() if isinstance(value, Table) else [value]) if each.ndim)


def has(value: Plain, mark: str) -> bool:
    """Whether it stands for a SET, or for something NESTED, COMPLEX or SYMBOLIC."""
    return isinstance(value, Table) and mark in value


def as_complex(value: Table) -> Array:
    """Empty for a table that only claims to be complex."""
    parts = value[COMPLEX]
    if is_text(parts) or parts.shape[-1:] != (2,):
        return np.zeros(0)
    return np.ascontiguousarray(as_floats(parts)).view(complex).squeeze()


def structure_of(value: Table) -> list[str]:
    """Of what is NESTED: the kind of its outermost list or set, and then each item."""
    return "".join(map(str, value[NESTED].flat)).split(ITEM)


def without_order(value: Plain) -> Plain:
    """For where any order will do: a set or complex numbers as an array, and nested items in an order of ours."""
    if not isinstance(value, Table):
        return value
    if SET in value or COMPLEX in value:
        return value[SET if SET in value else COMPLEX].squeeze()
    structures = structure_of(value)[1:] if NESTED in value else []
    numbers, counts = value.get("numbers", np.zeros(0)).ravel(), [each.count(NUMBER) for each in structures]
    if not structures or is_text(numbers) or numbers.size != 1 + sum(counts):
        return value
    places = np.split(np.arange(1, numbers.size), np.cumsum(counts)[:-1])
    size = np.abs(np.nan_to_num(as_floats(numbers), posinf=0, neginf=0)).max() or 1
    keys = np.nan_to_num(as_floats(numbers) / size).round(9)  # so that rounding seldom decides
    items = sorted(zip(structures, places, strict=True), key=lambda item: (item[0], keys[item[1]].tolist()))
    order = np.concatenate([[0], *(place for _, place in items)])
    return Table({NESTED: np.array([ITEM.join(structure for structure, _ in items)]), "numbers": numbers[order]})


def words(text: Array) -> Array:
    """Without the case, the width and the outer spaces."""
    plain = [unicodedata.normalize("NFKC", word).strip().casefold() for word in text.ravel().tolist()]
    return np.array(plain).reshape(text.shape)


def as_floats(value: Array) -> Array:
    try:
        return value.astype(float)
    except OverflowError:
        return np.full(value.shape, math.inf)
