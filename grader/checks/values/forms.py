"""The forms in which a student may hold an answer. Other folders import plain data from here."""

import math
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from grader.checks.values.converting import (
    as_array,
    as_flat,
    as_labelled,
    as_plain,
    as_result,
    as_symbolic,
    by_label,
    from_frame,
    object_in,
)
from grader.checks.values.entries import is_a
from grader.checks.values.objects import DEPTH, SEQUENCES, is_frame, is_labelled, is_record, outline
from grader.checks.values.plain import (
    COMPLEX,
    NESTED,
    NESTED_SHAPE,
    NUMBER,
    ROW_LABELS,
    SET,
    SYMBOLIC_SHAPE,
    TABLE,
    UNNAMED,
    Array,
    Plain,
    Shape,
    Table,
    as_complex,
    as_floats,
    has,
    has_times,
    is_text,
    row_count,
    shape_of,
    squeezed,
    structure_of,
    time_columns,
    without_order,
    words,
)
from grader.checks.values.previews import preview
from grader.checks.values.sampling import is_set, is_symbolic

__all__ = [
    "COMPLEX",
    "DEPTH",
    "MAX_ROWS",
    "NESTED",
    "NESTED_SHAPE",
    "NUMBER",
    "ROW_LABELS",
    "SEQUENCES",
    "SET",
    "TABLE",
    "UNNAMED",
    "Array",
    "Plain",
    "Shape",
    "Table",
    "as_array",
    "as_complex",
    "as_floats",
    "as_labelled",
    "as_plain",
    "as_result",
    "forms_of",
    "forms_of_answer",
    "has",
    "has_times",
    "is_frame",
    "is_labelled",
    "is_text",
    "object_in",
    "outline",
    "preview",
    "row_count",
    "shape_of",
    "squeezed",
    "structure_of",
    "time_columns",
    "without_order",
    "words",
]

MAX_SOUGHT = 1000  # items of a container that is looked at in case it is a nested answer
MAX_ROWS = 100_000  # of a table


def forms_of_answer(value: Any, wanted: Collection[Shape]) -> list[Plain]:
    """What a check's own name holds is read even where it cannot be the answer, to say so."""
    forms: list[Plain] = []
    with suppress(Exception):  # a student's object may raise anything
        shape = outline(value)
        is_small = math.prod(shape or ()) <= MAX_ROWS and sys.getsizeof(value) < 10 * MAX_ROWS
        if not (wanted or is_small or is_labelled(value)):  # a solution's may be as large as a student's of its shape
            wanted = [(TABLE, len(value)) if is_frame(value) else squeezed(shape or ())]
        forms = list(forms_of(value, shape, wanted))
        if is_small and (not forms or is_frame(value) or is_labelled(value)):
            own = as_plain(value)  # first, as a message describes that and not what another check wants
            return [own, *(each for each in forms if shape_of(each) != shape_of(own))]
    return forms


def forms_of(value: Any, shape: Shape | None, wanted: Collection[Shape]) -> Iterator[Plain]:
    """The value itself as a table or an array, where that has a wanted shape."""
    is_expression = is_symbolic(value)
    is_small = isinstance(value, (*SEQUENCES, dict, set, frozenset)) and len(value) <= MAX_SOUGHT
    may_be_solutions = is_small and not isinstance(value, dict) and _holds_complex(value)
    if SYMBOLIC_SHAPE in wanted and (is_expression or may_be_solutions or isinstance(value, complex)):
        yield as_symbolic(value)
    if is_expression:
        return
    if any(size[:1] == (TABLE,) for size in wanted):
        with suppress(TypeError, ValueError):
            yield from (table for table in _tables(value, wanted) if shape_of(table) in wanted)
    is_wanted_set = is_set(value) and squeezed((len(value),)) in wanted
    may_be_nested = NESTED_SHAPE in wanted and (is_small or is_set(value))
    if is_wanted_set or may_be_nested:
        with suppress(TypeError, ValueError, RecursionError):
            if shape_of(data := as_plain(value)) in wanted and (has(data, SET) or shape_of(data) == NESTED_SHAPE):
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
    is_tabular = is_frame(value) or is_labelled(value) or is_record(value)
    is_series = is_a(value, "Series")
    if is_series and not is_tabular and (TABLE, 1) in wanted and len(value) <= MAX_SOUGHT:
        yield by_label(value)  # its whole numbers may be labels, though its index has no name
    if not is_tabular or len(value) > MAX_ROWS:
        return
    if not is_series or (TABLE, 1) in wanted or not value.index.is_unique:
        yield (table := as_flat(value))
    if len(value) == 1:  # then both forms have one shape, and the matcher reads one as the other
        return
    if is_series and value.index.is_unique and (TABLE, len(value)) in wanted:
        yield from_frame(value.to_frame(UNNAMED))
    elif is_frame(value) and (TABLE, 1) in wanted and isinstance(table, Table) and (series := as_labelled(table)):
        yield series
