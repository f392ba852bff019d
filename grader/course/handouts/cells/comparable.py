"""Which of the grader's comparisons a self-check can repeat, and how much of them."""

from dataclasses import dataclass, replace
from typing import TypeGuard

import numpy as np

from grader.checks.comparing.flaws import gaps
from grader.checks.comparing.ordering import likely_ties
from grader.checks.comparing.rows import ANY_ORDER, rows
from grader.checks.matchers import Matcher, by_kind, close, exact, labels, up_to_scale, up_to_sign
from grader.checks.values.forms import TABLE, UNNAMED, Array, Plain, Table, as_floats, is_text, row_count, shape_of
from grader.course.handouts import readers
from grader.words.language import gettext

ELEMENTWISE = (exact, close, by_kind)
DECIMALS = range(7)  # to which students round
MAX_RTOL = 0.5  # steps on a logarithmic scale cannot follow a much wider tolerance


def is_reproducible(matcher: Matcher, reference: Plain) -> bool:
    """Whether a cell can compare as the matcher does. Not for a subclass, which may judge in any way."""
    if not is_plain(reference) or has_opaque(reference):
        return False
    if type(matcher) in (up_to_sign, up_to_scale):
        return is_numbers(reference)
    if type(matcher) is labels:
        return not isinstance(reference, Table) and not gaps(reference).any()
    return type(matcher) in ELEMENTWISE and getattr(matcher, "rtol", 0) <= MAX_RTOL


def as_strict_as(matcher: Matcher, reference: Plain) -> Matcher:
    """The default forgives only a lone word its case and spaces."""
    is_lone = not isinstance(reference, Table) and not reference.ndim
    return replace(matcher, strict=True) if type(matcher) is by_kind and not is_lone else matcher


def roundings(reference: Plain, matcher: Matcher) -> list[Plain]:
    """The ways to round it that pass only as roundings."""

    def rounded(column: Array, decimals: int) -> Array:
        return np.asarray(column.round(decimals)) if column.dtype.kind == "f" else column

    found, unrounded = list[Plain](), matcher.unrounded()
    for decimals in DECIMALS if unrounded != matcher else ():
        if isinstance(reference, Table):
            value: Plain = reference.holding({name: rounded(column, decimals) for name, column in reference.items()})
        else:
            value = rounded(reference, decimals)
        if matcher.matches(value, reference) and not any(
            unrounded.matches(value, each) for each in [reference, *found]
        ):
            found.append(value)
    return found


def is_plain(value: Plain) -> bool:
    """Whether it is an array, or a table with names of its own."""
    if not isinstance(value, Table):
        return True
    is_distinct = len(set(map(readers.label, value))) == len(value)
    has_made_up_names = any(name == UNNAMED or name.startswith("level_") for name in value)
    return shape_of(value)[:1] == (TABLE,) and is_distinct and not has_made_up_names


def is_numbers(value: Plain) -> TypeGuard[Array]:
    return not isinstance(value, Table) and not is_text(value) and bool(np.isfinite(as_floats(value)).all())


def has_opaque(value: Plain) -> bool:
    return any(map(readers.is_opaque, value.values() if isinstance(value, Table) else [value]))


def compared_columns(table: Table) -> Table:
    return Table({title: column for title, column in table.items() if not readers.is_opaque(column)})


def has_ties(value: Plain) -> bool:
    """Whether the grader would let some of its rows change places."""
    if not isinstance(value, Table) or value.source or row_count(value) < 2:
        return False
    return next(likely_ties(value, is_hidden=False), None) is not None


@dataclass
class Comparison:
    """As much of a check's comparison as its cell makes."""

    matcher: Matcher  # entry by entry
    is_sorted: bool = False  # each column is sorted first, since the rows may come in other orders
    leaves_out: str = ""  # what else the grader compares


def comparison_for(matcher: Matcher, right: Plain) -> Comparison | None:
    """None if a cell can compare nothing of it."""
    order = matcher.order if type(matcher) is rows else None
    inner = (matcher.match or by_kind()) if type(matcher) is rows else matcher
    is_table = isinstance(right, Table) and row_count(right) > 1
    compared = compared_columns(right) if isinstance(right, Table) and is_table else right
    if not isinstance(inner, Matcher) or not is_plain(right) or not is_reproducible(inner, compared):
        return None
    if is_table and not len(compared):
        return None
    left_out = [gettext("the dates or bands")] if has_opaque(right) else []
    is_sorted = has_ties(right) or (order is not None and shape_of(right) != (TABLE, 1))
    columns = right.values() if isinstance(right, Table) else [right]
    can_sort = type(inner) in ELEMENTWISE and all(each.dtype.kind != "O" for each in columns)
    if is_sorted and not can_sort:
        return None
    if is_sorted and len(shape_of(right)) > 1:
        left_out.append(gettext("how the values make up rows"))
    if order not in (None, ANY_ORDER) or (order is None and is_sorted):
        left_out.append(gettext("the order"))
    return Comparison(inner, is_sorted, gettext(" and ").join(left_out))
