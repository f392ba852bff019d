"""From a student's object to plain data."""

import dataclasses
import enum
import math
import numbers
from collections.abc import ItemsView, KeysView, ValuesView
from contextlib import suppress
from typing import Any

import numpy as np

from grader.checks.values.entries import MISSING, as_label, as_word, is_a, is_missing, is_time, is_wordlike
from grader.checks.values.objects import SEQUENCES, is_frame, is_labelled, is_record, is_sparse, outline
from grader.checks.values.plain import (
    COMPLEX,
    ITEM,
    NESTED,
    NUMBER,
    ROW_LABELS,
    SET,
    UNNAMED,
    Array,
    Plain,
    Table,
    row_count,
    shape_of,
)
from grader.checks.values.previews import spelt_expression
from grader.checks.values.sampling import as_number, is_set, is_symbolic, is_sympy, sampled

OBJECT = "\ue001"  # stands around the class of such an object; a character that no script uses
MAX_LABELS = 2000  # of a table that is also read as a Series
STRAY_IMAGINARY = 1e-7  # of the largest entry: what float32 may leave of an imaginary part of 0


def as_plain(value: Any) -> Plain:
    """Raises TypeError or ValueError for what is no data, such as None or a model."""
    if value is None:
        raise TypeError("it is None")
    if is_symbolic(value):
        return as_symbolic(value)
    return _flat_or_nested(value, takes_any=False)


def as_result(value: Any) -> Plain:
    """What a function returned. None is a missing value here, and any other object is known only by its class."""
    return as_symbolic(value) if is_symbolic(value) else _flat_or_nested(value, takes_any=True)


def object_in(result: Plain) -> str:
    """The class of an object in a function's result that is no data, or ""."""
    parts = "".join(result[NESTED].tolist()).split(OBJECT) if isinstance(result, Table) and NESTED in result else []
    return parts[1] if len(parts) > 1 else ""


def as_array(value: Any) -> Array:
    """Raises TypeError or ValueError for what is neither numbers, booleans, text nor dates."""
    if is_a(value, "Series", "Index", "ExtensionArray") and not isinstance(value.dtype, np.dtype):
        value = value.astype(object)  # NumPy would make floats of integers beside a missing one
    elif is_a(value, "MaskedArray") and value.mask.any():
        value = value.tolist()
    data = np.asarray(_dense(value))
    if isinstance(value, SEQUENCES) and data.dtype.kind in "fU":
        data = np.array(value, object)  # NumPy has made floats of any integers among them, or text of any numbers
    data = data.squeeze()
    kind = data.dtype.kind
    if kind in "OMmT" or data.dtype == np.uint64:
        return _from_items(list(data.flat)).reshape(data.shape)
    if kind == "c" and (abs(data.imag) > STRAY_IMAGINARY * abs(data[np.isfinite(data)]).max(initial=0)).any():
        raise TypeError("complex numbers")
    plain_type = {"U": str, "S": str, "b": bool, "i": np.int64, "u": np.int64}.get(kind, float)
    return np.array(data.real if kind == "c" else data, plain_type)


def _dense(value: Any) -> Any:
    """A sparse matrix or a tensor as what NumPy can read."""
    if is_sparse(value):
        return value.toarray()
    return value.detach().to_dense() if is_a(value, "Tensor") and hasattr(value, "to_dense") else value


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


def as_symbolic(value: Any) -> Table:
    return Table(sampled(value) | {"text": np.array([spelt_expression(value)])})


def _flat_or_nested(value: Any, *, takes_any: bool) -> Plain:
    with suppress(TypeError, ValueError):
        if 0 not in shape_of(data := as_flat(value)):
            return data
    with suppress(TypeError, ValueError):
        if outline(value) is not None and not is_frame(value) and not is_labelled(value):
            return _from_complex(np.atleast_1d(np.asarray(_dense(value)).squeeze()))
    found: list[Any] = [0]  # so that it is never empty
    structure = _structure(value, found, takes_any, ITEM)
    return Table({NESTED: np.array([structure]), "numbers": _from_items(found)})


def _from_complex(data: Array) -> Table:
    if data.dtype.kind != "c" or not data.size:
        raise TypeError("no complex numbers")
    return Table({COMPLEX: np.stack([data.real, data.imag], axis=-1).astype(float)})


def as_flat(value: Any) -> Plain:
    """What is labelled becomes a table by label, so that its order does not matter."""
    if is_set(value):
        items = list(value)
        if not items or any(outline(item) != () or is_missing(item) for item in items):
            raise ValueError("it is no set of single values")
        return Table({SET: np.sort(_from_items(items))})
    if is_frame(value):
        return from_frame(value)
    if is_labelled(value):
        if not isinstance(value, dict) and not value.index.is_unique:
            return from_frame(value.to_frame(UNNAMED))
        return by_label(value)
    if is_record(value):
        has_rows = isinstance(value[0], (list, tuple))
        return _table(list(enumerate(zip(*value, strict=True) if has_rows else value)))
    return as_array(value)


def by_label(value: Any) -> Table:
    has_one_level = not isinstance(value, dict) and value.index.nlevels == 1  # a MultiIndex would give tuples
    table = _table(list((value.set_axis(value.index.get_level_values(0)) if has_one_level else value).items()))
    table.source = "dict" if isinstance(value, dict) else "series"
    return table


def _table(columns: list[tuple[Any, Any]]) -> Table:
    table = Table({as_label(name): np.atleast_1d(as_array(column)) for name, column in columns})
    if len(table) < len(columns):
        raise ValueError("a label stands twice")
    if not table or not all(column.size for column in table.values()):
        raise ValueError("it is empty")
    return table


def from_frame(frame: Any) -> Table:
    index, columns = _index_columns(frame), _own_columns(frame)
    table = _table(index + columns)
    table.index = frozenset(as_label(name) for name, _ in index)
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
    while len({name[0] for name in names if len(name) > 1}) == 1:  # the top level tells nothing
        names = [name[1:] or name for name in names]
    titles = [name[0] if len(name) == 1 else name for name in names]
    return [(title, column) for title, (_, column) in zip(titles, frame.items(), strict=True)]


def _is_padding(part: Any) -> bool:
    """What `reset_index` puts on the lower levels of a column's name."""
    return part == "" if isinstance(part, str) else type(part).__name__ == "NaTType"


def as_labelled(table: Table) -> Table | None:
    """A table of labels and one column of values, as the Series that it would make."""
    labels = [name for name in table if name in table.index] or list(table)[:-1]
    others = [name for name in table if name not in labels]
    has_series_form = bool(labels) and len(others) == 1 and 0 < row_count(table) <= MAX_LABELS
    if table.source or not has_series_form:
        return None
    keys = zip(*(table[name].tolist() for name in labels), strict=True)
    names = [as_label(key[0] if len(key) == 1 else key) for key in keys]
    series = Table({name: _from_items(table[others[0]][row : row + 1].tolist()) for row, name in enumerate(names)})
    series.update({name: np.array([math.nan]) for name, entry in series.items() if entry.tolist() == [MISSING]})
    series.source = "series"
    return series if len(series) == len(names) else None


def _structure(value: Any, found: list[Any], takes_any: bool, mark: str = "") -> str:
    """As text, with its numbers moved to `found`. Those in keys stay, since they decide the order."""
    value = _as_builtin(value)
    if isinstance(value, dict):
        entries = sorted(((_key(key), item) for key, item in value.items()), key=lambda entry: entry[0])
        return "{" + ", ".join(f"{key}: {_structure(item, found, takes_any)}" for key, item in entries) + "}"
    if is_set(value):
        items = sorted(value, key=lambda item: _rank(item, takes_any))
    elif isinstance(value, SEQUENCES):
        items = list(value)
    else:
        return _single_structure(value, found, takes_any)
    inner = "".join(f"{mark}({_structure(item, found, takes_any)})" for item in items)
    return ("set" if is_set(value) else "list") + inner


def _as_builtin(value: Any) -> Any:
    """A library's container as a dict or a list. Anything else stays as it is."""
    if is_frame(value):
        columns = _index_columns(value) + _own_columns(value)
        rows = zip(*(column for _, column in columns), strict=True)
        return [{name: entry for (name, _), entry in zip(columns, row, strict=True)} for row in rows]
    if is_labelled(value):
        return dict(value.items())
    if is_sympy(value) and is_a(value, "Tuple"):
        return list(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    if isinstance(value, (range, bytes, bytearray, KeysView, ValuesView, ItemsView)) and not is_set(value):
        return list(value)
    if isinstance(value, enum.Enum):
        return value.name
    if is_sparse(value) or (hasattr(type(value), "__array__") and not isinstance(value, np.generic)):
        data = np.asarray(_dense(value))
        return list(data) if data.ndim else data[()]
    return value


def _single_structure(value: Any, found: list[Any], takes_any: bool) -> str:
    if is_missing(value):
        return "missing"
    if is_wordlike(value):
        return as_label(value) if is_time(value) else repr(as_word(value))
    if isinstance(value, (complex, np.complexfloating)):
        found += [float(value.real), float(value.imag)]
        return NUMBER + NUMBER
    if hasattr(type(value), "__float__"):
        with suppress(TypeError, ValueError):
            found.append(_number(value))
            return NUMBER
    if not takes_any:
        raise TypeError(f"it holds a {type(value).__name__}")
    return f"{OBJECT}{type(value).__name__}{OBJECT}"


def _key(key: Any) -> str:
    found: list[Any] = []
    structure = _structure(key, found, takes_any=True)
    spelt = (hex(int(each)) if isinstance(each, int) or each.is_integer() else f"{each:.6g}" for each in found)
    return " ".join([structure.replace(NUMBER, "#"), *spelt])


def _rank(item: Any, takes_any: bool) -> tuple[str, list[Any]]:
    """The place of a set's item, which rounding must not decide."""
    found: list[Any] = []
    structure = _structure(item, found, takes_any)
    return structure, [each if isinstance(each, int) or each.is_integer() else float(f"{each:.9g}") for each in found]
