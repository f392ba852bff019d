"""The forms in which a student may hold an answer, reduced to plain data."""

import array
import math
import numbers
import unicodedata
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from grader.checks.values.entries import MISSING, TIME_MARK, as_label, as_word, is_a, is_missing, is_time, is_wordlike
from grader.checks.values.sampling import SYMBOLIC, as_number, is_set, is_symbolic, is_sympy, sampled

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
MAX_LABELS = 2000  # of a table that is also read as a Series
MAX_SOUGHT = 1000  # items of a container that is looked at in case it is a nested answer
DEPTH = 4  # of containers within containers
SEQUENCES = (list, tuple, deque, array.array)
MAX_ROWS = 100_000  # of a table
SHOWN_ITEMS = 6
SHOWN_CHARACTERS = 120


class Table(dict[str, Array]):
    """Columns by name. A dict or a labelled Series is a table of one row."""

    index: frozenset[str] = frozenset()  # the columns that were a DataFrame's index
    presorted: frozenset[str] = frozenset()  # those that were in order before its rows were sorted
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
        if NESTED in value or SYMBOLIC in value:
            return NESTED_SHAPE if NESTED in value else SYMBOLIC_SHAPE
        return (TABLE, max((column.size for column in value.values()), default=0))
    return tuple(value.shape)


def is_text(value: Array) -> bool:
    return bool(value.dtype.kind == "U")


def has(value: Plain, mark: str) -> bool:
    """Whether it stands for a SET, or for something NESTED or SYMBOLIC."""
    return isinstance(value, Table) and mark in value


def words(text: Array) -> Array:
    """Without the case, the width and the outer spaces."""
    plain = [unicodedata.normalize("NFKC", word).strip().casefold() for word in text.ravel().tolist()]
    return np.array(plain).reshape(text.shape)


def is_frame(value: object) -> bool:
    return is_a(value, "DataFrame")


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
    rows = value[:100] if isinstance(value[0], (list, tuple)) else [value]
    items = [item for row in rows if isinstance(row, (list, tuple)) for item in row[:100] if not is_missing(item)]
    return any(map(is_wordlike, items)) and any(isinstance(item, numbers.Real) for item in items)


def outline(value: Any, depth: int = DEPTH) -> Shape | None:
    """The shape that `value` would have as an array, judged without converting it."""
    kind = type(value)
    if isinstance(value, SEQUENCES):
        inner = outline(value[0], depth - 1) if len(value) and depth else None
        if inner is None and len(value) and is_missing(value[0]):
            inner = ()
        return None if inner is None else (len(value), *inner)
    if hasattr(kind, "__array__"):
        return tuple(np.shape(value))
    is_single = isinstance(value, complex) or hasattr(kind, "__float__") or is_wordlike(value)
    return () if is_single else None


def squeezed(shape: Shape) -> Shape:
    return tuple(length for length in shape if length != 1)


def as_array(value: Any) -> Array:
    """Raises TypeError or ValueError for what is neither numbers, booleans, text nor dates."""
    if is_a(value, "Series", "Index", "ExtensionArray") and not isinstance(value.dtype, np.dtype):
        value = value.astype(object)  # NumPy would make floats of integers beside a missing one
    elif is_a(value, "MaskedArray") and value.mask.any():
        value = value.tolist()
    data = np.asarray(value.detach() if hasattr(type(value), "detach") else value)
    if isinstance(value, SEQUENCES) and data.dtype.kind in "fU":
        data = np.array(value, object)  # NumPy has made floats of any integers among them, or text of any numbers
    data = data.squeeze()
    kind = data.dtype.kind
    if kind in "OMmT" or data.dtype == np.uint64:
        return _from_items(list(data.flat)).reshape(data.shape)
    if kind == "c" and data.imag.any():
        raise TypeError("complex numbers")
    plain_type = {"U": str, "S": str, "b": bool, "i": np.int64, "u": np.int64}.get(kind, float)
    return np.array(data.real if kind == "c" else data, plain_type)


def _from_items(items: list[Any]) -> Array:
    if all(isinstance(item, (bool, np.bool_)) for item in items):
        return np.array(items)
    are_words = [is_wordlike(item) for item in items if not is_missing(item)]
    if any(are_words):
        if not all(are_words):
            raise TypeError("text among other things")
        return np.array([as_word(item) for item in items])
    items = [_number(item) for item in items]
    if all(isinstance(item, float) for item in items):
        return np.array(items, float)
    fits = all(isinstance(item, int) and abs(item) < 2**63 for item in items)
    return np.array(items, np.int64 if fits else object)


def _number(item: Any) -> int | float:
    if is_missing(item):
        return math.nan
    if isinstance(item, (numbers.Integral, np.bool_)):
        return int(item)
    if isinstance(item, np.complexfloating):
        raise TypeError("complex numbers")
    if isinstance(item, float) or not is_sympy(item):
        return float(item)
    if is_symbolic(item) or not is_a(item, "Expr") or (number := as_number(item)) is None:
        raise TypeError("an expression")
    return number


def as_floats(value: Array) -> Array:
    try:
        return value.astype(float)
    except OverflowError:
        return np.full(value.shape, math.inf)


def as_plain(value: Any) -> Plain:
    """Raises TypeError or ValueError for what is no data, such as None or a model."""
    if value is None:
        raise TypeError("it is None")
    if is_symbolic(value):
        return _symbolic(value)
    return _flat_or_nested(value, takes_any=False)


def as_result(value: Any) -> Plain:
    """What a function returned. None is a missing value here, and other objects are compared as they print."""
    return _symbolic(value) if is_symbolic(value) else _flat_or_nested(value, takes_any=True)


def _symbolic(value: Any) -> Table:
    return Table(sampled(value) | {"text": np.array([_spelt_expression(value)])})


def _flat_or_nested(value: Any, *, takes_any: bool) -> Plain:
    with suppress(TypeError, ValueError):
        if 0 not in shape_of(data := _flat(value)):
            return data
    found: list[Any] = [0]  # so that it is never empty
    structure = _structure(value, found, takes_any)
    return Table({NESTED: np.array([structure]), "numbers": _from_items(found)})


def _flat(value: Any) -> Plain:
    """What is labelled becomes a table by label, so that its order does not matter."""
    if is_set(value):
        if not (items := list(value)) or any(outline(item) != () or is_missing(item) for item in items):
            raise ValueError("it is no set of single values")
        return Table({SET: np.sort(_from_items(items))})
    if is_frame(value):
        return _from_frame(value)
    if is_labelled(value):
        if not isinstance(value, dict) and not value.index.is_unique:
            return _from_frame(value.to_frame(UNNAMED))
        table = _table(list(value.items()))
        table.source = "dict" if isinstance(value, dict) else "series"
        return table
    if is_record(value):
        has_rows = isinstance(value[0], (list, tuple))
        return _table(list(enumerate(zip(*value, strict=True) if has_rows else value)))
    return as_array(value)


def _table(columns: list[tuple[Any, Any]]) -> Table:
    table = Table({as_label(name): np.atleast_1d(as_array(column)) for name, column in columns})
    if len(table) < len(columns):
        raise ValueError("a label stands twice")
    if not table or not all(column.size for column in table.values()):
        raise ValueError("it is empty")
    return table


def _from_frame(frame: Any) -> Table:
    index, columns = _index_columns(frame), _own_columns(frame)
    table = _table(index + columns)
    table.index = frozenset(as_label(name) for name, _ in index)
    if not index and frame.index.dtype.kind == "i" and not frame.index.is_monotonic_increasing:
        before = np.argsort(frame.index.to_numpy())
        with np.errstate(invalid="ignore"):
            columns = [(name, column[before]) for name, column in table.items() if column.ndim == 1]
            table.presorted = frozenset(name for name, column in columns if (column[:-1] <= column[1:]).all())
    return table


def _index_columns(frame: Any) -> list[tuple[Any, Any]]:
    """The levels of the index that say more than position, under the names that `reset_index` gives them."""
    columns = []
    for number, name in enumerate(frame.index.names):
        level = frame.index.get_level_values(number)
        if name is None and level.dtype.kind != "i":
            name = ROW_LABELS if frame.index.nlevels == 1 else f"level_{number}"
        if name is not None and name not in frame.columns:
            columns.append((name, level))
    return columns


def _own_columns(frame: Any) -> list[tuple[Any, Any]]:
    """Of several levels of names, those that tell columns apart: a pivot table may repeat the name of its values."""
    if frame.columns.nlevels == 1:
        return list(frame.items())
    names = [(first, *(part for part in rest if not _is_padding(part))) for first, *rest in frame.columns]
    while len({name[0] for name in names if len(name) > 1}) == 1:
        names = [name[1:] or name for name in names]
    return [
        (name[0] if len(name) == 1 else name, column) for name, (_, column) in zip(names, frame.items(), strict=True)
    ]


def _is_padding(part: Any) -> bool:
    """What `reset_index` puts on the lower levels of a column's name."""
    return part == "" if isinstance(part, str) else type(part).__name__ == "NaTType"


def as_labelled(table: Table) -> Table | None:
    """A table of labels and one column of values, as the Series that it would make."""
    labels = [name for name in table if name in table.index] or list(table)[:-1]
    others = [name for name in table if name not in labels]
    if table.source or len(others) != 1 or not labels or not 0 < row_count(table) <= MAX_LABELS:
        return None
    keys = zip(*(table[name].tolist() for name in labels), strict=True)
    names = [as_label(key[0] if len(key) == 1 else key) for key in keys]
    series = Table({name: _from_items(table[others[0]][row : row + 1].tolist()) for row, name in enumerate(names)})
    series.update({name: np.array([math.nan]) for name, entry in series.items() if entry.tolist() == [MISSING]})
    series.source = "series"
    return series if len(series) == len(names) else None


def row_count(table: Table) -> int:
    """0 unless its columns make rows."""
    shapes = {column.shape for column in table.values()}
    is_even = len(shapes) == 1 and shape_of(table)[:1] == (TABLE,)
    return shape[0] if is_even and len(shape := shapes.pop()) == 1 else 0


def forms_of(value: Any, shape: Shape | None, wanted: Collection[Shape]) -> Iterator[Plain]:
    """The value itself as a table or an array, where that has a wanted shape."""
    is_expression = is_symbolic(value)
    is_small = isinstance(value, (*SEQUENCES, dict, set, frozenset)) and len(value) <= MAX_SOUGHT
    may_be_solutions = is_small and not isinstance(value, dict) and _holds_complex(value)
    if SYMBOLIC_SHAPE in wanted and (is_expression or may_be_solutions or isinstance(value, complex)):
        yield _symbolic(value)
    if is_expression:
        return
    if any(size[:1] == (TABLE,) for size in wanted):
        with suppress(TypeError, ValueError):
            yield from (table for table in _tables(value, wanted) if shape_of(table) in wanted)
    is_wanted_set = is_set(value) and squeezed((len(value),)) in wanted
    if is_wanted_set or (NESTED_SHAPE in wanted and (is_small or is_set(value))):
        with suppress(TypeError, ValueError, RecursionError):
            if shape_of(data := as_plain(value)) in wanted and (has(data, SET) or has(data, NESTED)):
                yield data
    if isinstance(value, dict) and (len(value),) in wanted:
        value = list(value.values())
        shape = outline(value)
    if shape is not None and squeezed(shape) in wanted:
        with suppress(TypeError, ValueError):
            if (data := as_array(value)).shape in wanted:
                yield data


def _holds_complex(items: Collection[Any]) -> bool:
    return any(isinstance(item, complex) for item in items)


def _tables(value: Any, wanted: Collection[Shape]) -> Iterator[Plain]:
    """Its own form first. A Series and a table with one column of values may stand for each other."""
    if not (is_frame(value) or is_labelled(value) or is_record(value)) or len(value) > MAX_ROWS:
        return
    is_series = is_a(value, "Series")
    if not is_series or (TABLE, 1) in wanted or not value.index.is_unique:
        yield (table := _flat(value))
    if len(value) == 1:  # then both forms have one shape, and the matcher reads one as the other
        return
    if is_series and value.index.is_unique and (TABLE, len(value)) in wanted:
        yield _from_frame(value.to_frame(UNNAMED))
    elif is_frame(value) and (TABLE, 1) in wanted and isinstance(table, Table) and (series := as_labelled(table)):
        yield series


def _structure(value: Any, found: list[Any], takes_any: bool) -> str:
    """As text, with its numbers moved to `found`. Those in keys stay, since they decide the order."""
    if is_frame(value):
        value = {name: list(column) for name, column in _index_columns(value) + _own_columns(value)}
    elif is_labelled(value):
        value = dict(value.items())
    elif is_sympy(value) and is_a(value, "Tuple"):
        value = list(value)
    elif hasattr(type(value), "__array__") and not isinstance(value, np.generic):
        data = np.asarray(value)
        value = list(data) if data.ndim else data[()]
    if isinstance(value, dict):
        entries = sorted(((_key(key), item) for key, item in value.items()), key=lambda entry: entry[0])
        return "{" + ", ".join(f"{key}: {_structure(item, found, takes_any)}" for key, item in entries) + "}"
    if is_set(value):
        items = sorted(value, key=lambda item: _rank(item, takes_any))
        return "set(" + ", ".join(_structure(item, found, takes_any) for item in items) + ")"
    if isinstance(value, SEQUENCES):
        return "[" + ", ".join(_structure(item, found, takes_any) for item in value) + "]"
    if is_missing(value):
        return "missing"
    if is_wordlike(value):
        return as_label(value) if is_time(value) else repr(as_word(value))
    if isinstance(value, (complex, np.complexfloating)):
        found += [float(value.real), float(value.imag)]
        return "complex"
    if hasattr(type(value), "__float__"):
        with suppress(TypeError, ValueError):
            found.append(_number(value))
            return "number"
    if not takes_any:
        raise TypeError(f"it holds a {type(value).__name__}")
    return repr(value)


def _key(key: Any) -> str:
    found: list[Any] = []
    structure = _structure(key, found, takes_any=True)
    spelt = (hex(int(each)) if isinstance(each, int) or each.is_integer() else f"{each:.6g}" for each in found)
    return " ".join([structure, *spelt])


def _rank(item: Any, takes_any: bool) -> tuple[str, list[Any]]:
    """The place of a set's item, which rounding must not decide."""
    found: list[Any] = []
    structure = _structure(item, found, takes_any)
    return structure, [each if isinstance(each, int) or each.is_integer() else float(f"{each:.9g}") for each in found]


def preview(value: Any) -> str:
    """A short spelling for messages."""
    text = _spelt(value, DEPTH)
    return text if len(text) <= SHOWN_CHARACTERS else text[: SHOWN_CHARACTERS - 1] + "…"


def _spelt_expression(value: Any) -> str:
    try:
        return str(value)[: 2 * SHOWN_CHARACTERS]
    except (RecursionError, ValueError):  # too deep, or with too many digits
        return "…"


def _spelt(value: Any, depth: int) -> str:
    if is_time(value) and not is_missing(value):
        return as_label(value)
    if isinstance(value, Table) and SYMBOLIC in value:
        return "".join(map(str, value.get("text", np.array(["…"])).flat[:1]))
    if isinstance(value, Table) and SET in value:
        return "{" + _spelt(np.atleast_1d(value[SET]), depth)[1:-1] + "}"
    if isinstance(value, Table) and NESTED in value:
        return "a nested container"
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        value = value.item()
    if isinstance(value, str) and (value == MISSING or value.endswith(TIME_MARK)):
        return as_label(value)
    if isinstance(value, float):
        return f"{value:.6g}" if depth == DEPTH else f"{value:.4g}"
    if isinstance(value, int) and abs(value) > 10**SHOWN_CHARACTERS:  # Python refuses to spell the largest
        return f"≈10^{math.log10(abs(value)):.0f}"
    if isinstance(value, Table) and shape_of(value) == (TABLE, 1):
        value = {name: column.squeeze() for name, column in value.items()}
    if not depth:
        return "…"
    if callable(value) and hasattr(value, "__name__"):
        return str(value.__name__)
    if is_frame(value) or is_labelled(value):
        brackets, items = "{}", (f"{_spelt(key, 1)}: {_spelt(item, depth - 1)}" for key, item in value.items())
    elif isinstance(value, (*SEQUENCES, np.ndarray)) or (value.__class__.__name__ == "Series"):
        rows = np.asarray(value) if isinstance(value, np.ndarray) else value
        brackets, items = "()" if isinstance(value, tuple) else "[]", (_spelt(item, depth - 1) for item in rows)
    else:
        return " ".join(repr(value)[: 2 * SHOWN_CHARACTERS].split("\n"))
    shown = list(islice(items, SHOWN_ITEMS + 1))
    return brackets[0] + ", ".join(shown[:SHOWN_ITEMS] + ["…"] * (len(shown) > SHOWN_ITEMS)) + brackets[1]
