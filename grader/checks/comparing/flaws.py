"""Whether a value has the reference's form: its shape, its columns, and the places of what is missing."""

from typing import Any

import numpy as np

from grader.checks.reason import Reason, because
from grader.checks.values.entries import MISSING
from grader.checks.values.forms import (
    COMPLEX,
    NESTED,
    ROW_LABELS,
    SET,
    TABLE,
    UNNAMED,
    Array,
    Plain,
    Table,
    as_array,
    as_complex,
    as_labelled,
    has,
    is_text,
    preview,
    row_count,
    shape_of,
)
from grader.checks.values.sampling import SYMBOLIC

GAP_FLAWS = ("not_finite", "missing_elsewhere")  # the form is right, and so an entry can be named


def flaw(value: Plain, reference: Plain) -> Reason | None:
    """What is wrong with the value's form, which no tolerance forgives."""
    if has(value, COMPLEX) and not isinstance(reference, Table):
        return because("should_be_real")
    for mark in (SET, NESTED, COMPLEX, SYMBOLIC):
        if has(value, mark) != has(reference, mark):
            return asked_form(reference)
    if isinstance(value, Table) and isinstance(reference, Table):
        if SYMBOLIC in reference:
            return None
        return _container_flaw(value, reference) or _table_flaw(value, reference)
    if isinstance(value, Table) or isinstance(reference, Table):
        return asked_form(reference)
    return _shape_flaw(value, reference) or _gap_flaw(value, reference)


def _container_flaw(value: Table, reference: Table) -> Reason | None:
    if SET in reference and value[SET].size != reference[SET].size:
        return because("other_item_count", count=value[SET].size)
    if NESTED in reference and not _has_same_sizes(value, reference):
        return because("other_contents")
    if COMPLEX in reference:
        return _shape_flaw(as_complex(value), as_complex(reference))
    return None


def _shape_flaw(value: Array, reference: Array) -> Reason | None:
    if value.shape == reference.shape and value.size:
        return None
    if value.size > 1 and reference.size > 1:
        return because("other_shape", shape=_spelt_shape(value), wanted=_spelt_shape(reference))
    return asked_form(reference)


def _gap_flaw(value: Array, reference: Array) -> Reason | None:
    """What is missing or infinite must stand in the same places."""
    if _is_all_finite(value) and _is_all_finite(reference):
        return None
    own, right = gaps(value), gaps(reference)
    if (own == right).all():
        return None
    if not right.any() and not is_text(value):
        return because("not_finite")
    return because("missing_elsewhere", first=int((own != right).argmax()) + 1)


def _has_same_sizes(value: Table, reference: Table) -> bool:
    return value.keys() == reference.keys() and all(value[name].shape == reference[name].shape for name in value)


def _is_all_finite(value: Array) -> bool:
    """The usual case, and far quicker to tell than `gaps`."""
    return value.dtype.kind in "biu" or (value.dtype.kind == "f" and bool(np.isfinite(value).all()))


def gaps(value: Array) -> Array:
    """For each entry: 1 if it is missing, 2 for infinity, 3 for its negative, and else 0."""
    if is_text(value):
        return np.asarray(value == MISSING, int)
    if value.dtype.kind == "O":
        value = np.array([item if isinstance(item, float) else 0.0 for item in value.flat]).reshape(value.shape)
    return np.asarray(np.isnan(value) + 2 * np.isposinf(value) + 3 * np.isneginf(value))


def filled(value: Any) -> Any:
    """With 0 in the gaps among its numbers, for when `flaw` has found them in the right places."""
    if isinstance(value, Table):
        return value.holding({name: filled(column) for name, column in value.items()})
    if value.dtype.kind not in "fO" or _is_all_finite(value):
        return value
    return np.where(gaps(value) > 0, 0, value)


def _spelt_shape(value: Plain) -> str:
    return " × ".join(map(str, shape_of(value)))


def asked_form(reference: Plain) -> Reason:
    keys = {
        SET: "should_be_set",
        NESTED: "other_contents",
        COMPLEX: "should_be_complex",
        SYMBOLIC: "should_be_symbolic",
    }
    for mark, key in keys.items():
        if has(reference, mark):
            return because(key)
    if isinstance(reference, Table):
        if _is_by_label(reference):
            return because("should_be_labelled")
        return because("should_be_table", rows=shape_of(reference)[1], columns=", ".join(reference))
    if not reference.shape:
        return because("should_be_single")
    return because("should_have_shape", shape=_spelt_shape(reference))


def _is_by_label(table: Table) -> bool:
    return bool(table.source) or shape_of(table) == (TABLE, 1)


def _table_flaw(value: Table, reference: Table) -> Reason | None:
    if shape_of(value) != shape_of(reference) and not (value.source and reference.source):
        if reference.source:
            return because("table_for_labelled", rows=shape_of(value)[1], columns=", ".join(value)[:200])
        if value.source:
            return asked_form(reference)
        return because("other_row_count", rows=shape_of(value)[1], wanted=shape_of(reference)[1])
    missing = [name for name in reference if name not in value]
    if missing and not _is_by_label(reference):
        return because("missing_columns", columns=", ".join(missing[:5]))
    if extra := [name for name in value if name not in reference and name not in value.index]:
        return because(
            "extra_labels" if reference.source else "extra_columns",
            columns=", ".join(map(repr if reference.source else str, extra[:5]))[:200],
        )
    if missing:  # which labels belong may be the very question
        return because("missing_labels", count=len(missing))
    if label := next((name for name in reference if value[name].shape != reference[name].shape), None):
        return because("wrong_label", label=label, own=preview(value[label].squeeze()))
    reasons = filter(None, (flaw(value[name], reference[name]) for name in reference))
    return min(reasons, key=lambda reason: reason.key in GAP_FLAWS, default=None)


def aligned(value: Plain, reference: Plain) -> Plain:
    """The value under the reference's names, where the two differ only in how pandas holds them."""
    if not isinstance(value, Table) or not isinstance(reference, Table) or value.keys() == reference.keys():
        return value
    if reference.source == "series" and not value.source:
        series = as_labelled(value)
        return series if series and series.keys() & reference.keys() else value
    if value.source == "series" and not reference.source:
        return _as_rows(value, reference) or value
    spare = [name for name in value if name not in reference]
    lacking = [name for name in reference if name not in value]
    names = {}
    if UNNAMED in value and lacking:
        names[UNNAMED] = lacking.pop()
    elif UNNAMED in lacking and spare:
        names[spare.pop()] = lacking.pop()
    index = [name for name in spare if name in value.index]
    if len(index) == len(lacking):
        names |= {own: right for own, right in zip(index, lacking, strict=True) if _is_made_up(own, right)}
    return value.holding({names.get(name, name): column for name, column in value.items()})


def _is_made_up(*names: str) -> bool:
    return any(name == ROW_LABELS or name.startswith("level_") for name in names)


def _as_rows(series: Table, reference: Table) -> Table | None:
    model = as_labelled(reference)
    if model is None or model.keys() != series.keys() or row_count(series) != 1:
        return None
    rows = {label: row for row, label in enumerate(model)}
    order = [rows[label] for label in series]
    name = [name for name in reference if name not in reference.index][-1]
    try:
        values = np.atleast_1d(as_array([entry.item() for entry in series.values()]))
    except TypeError:
        return None
    return Table({label: column[order] for label, column in reference.items()} | {name: values})
