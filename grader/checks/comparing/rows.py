"""The matcher that says in which order rows may come."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grader.checks.comparing.custom import custom
from grader.checks.comparing.flaws import aligned, flaw
from grader.checks.comparing.matcher import LEEWAY, MISS, Matcher, has_same_rows, row_preview
from grader.checks.comparing.ordering import MAX_PAIRED, has_labels_out_of_order, ties_by
from grader.checks.comparing.symbolic import symbolic
from grader.checks.comparing.tolerances import by_kind
from grader.checks.reason import Reason, because
from grader.checks.values.entries import as_label
from grader.checks.values.forms import COMPLEX, Array, Plain, Table, has, row_count, without_order
from grader.checks.values.sampling import SYMBOLIC

ANY_ORDER = "any order"


@dataclass(frozen=True)
class rows(Matcher):
    """In "any order", or sorted as the reference is by a column or a list of them, with ties in any order.

    The rows are then compared by `match`. Whatever the name, a Series or a dict is sorted by its values.
    """

    order: str | Sequence[str]
    match: Matcher | Callable[[Any, Any], bool] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.order, (str, list, tuple)) or not self.order:
            raise TypeError(f'the order of rows is "{ANY_ORDER}", the name of a column, or a list of names')

    @property
    def inner(self) -> Matcher:
        if self.match is None or isinstance(self.match, Matcher):
            return self.match or by_kind()
        return custom(self.match)

    def _nearest(self, value: Plain, reference: Plain, *, is_hidden: bool) -> float:
        matcher, value, reference = self._arranged(value, reference, LEEWAY if is_hidden else 1)
        distance = matcher.distance_in_order(value, reference)
        is_unsorted = self.order != ANY_ORDER and has_labels_out_of_order(value, reference)
        return max(distance, MISS) if is_unsorted else distance

    def confirms(self, value: Plain, reference: Plain) -> bool:
        inner = self.inner
        lenient = replace(inner, digits=max(inner.digits - 1, 0)) if isinstance(inner, by_kind) else inner
        return Matcher.confirms(replace(self, match=lenient), value, reference)

    def may_break_a_second_key(self, value: Plain, reference: Plain) -> bool:
        return False

    def unrounded(self) -> Matcher:
        return replace(self, match=self.inner.unrounded())

    def difference(self, value: Plain, reference: Plain) -> Reason:
        if self.order != ANY_ORDER and rows(ANY_ORDER, self.match).matches(value, reference):
            return because("not_sorted", columns=", ".join(self.keys))
        if has(value, COMPLEX) or has(reference, COMPLEX):  # arranged, they would be told as pairs
            return flaw(value, reference) or because("other_rows")
        own = aligned(value, reference)
        matcher, value, reference = rows(ANY_ORDER, self.match)._arranged(value, reference, 1)
        if _is_no_better(matcher, value, own, reference):
            return matcher.difference_in_order(own, reference)
        reason = matcher.difference_in_order(value, reference)
        if reason.key in ("wrong_row", "other_row_order") and (stray := _first_stray(matcher, own, reference)):
            return stray
        names_a_place = {"row", "first"} & reason.arguments.keys() or reason.key in ("other_row_order", "wrong_inside")
        return because("other_rows") if names_a_place else reason  # it is not where the student has it

    @property
    def keys(self) -> list[str]:
        return [self.order] if isinstance(self.order, str) else [as_label(name) for name in self.order]

    def _arranged(self, value: Plain, reference: Plain, leeway: float) -> tuple[Matcher, Plain, Plain]:
        matcher, value = self.inner, aligned(value, reference)
        if has(reference, SYMBOLIC) or isinstance(matcher, symbolic):
            matcher = matcher if isinstance(matcher, symbolic) else symbolic()
            return replace(matcher, any_order=self.order == ANY_ORDER), value, reference
        if self.order == ANY_ORDER:
            value, reference = without_order(value), without_order(reference)
        if isinstance(reference, Table):
            if has_same_rows(value, reference):
                value = matcher.rearranged(value, reference, self._groups(reference), leeway)
        elif self.order != ANY_ORDER or isinstance(value, Table):
            pass  # an array that is sorted has no ties to tell apart
        elif value.ndim and value.size and value.shape == reference.shape:
            moved = matcher.rearranged(_columns(value), _columns(reference), np.zeros(len(value), int), leeway)
            value = np.stack(list(moved.values()), axis=1).reshape(reference.shape)
        return matcher, value, reference

    def _groups(self, reference: Table) -> Array:
        if self.order == ANY_ORDER:
            return np.zeros(row_count(reference), int)
        if unknown := [name for name in self.keys if name not in reference]:
            raise ValueError(f"rows are to be sorted by {unknown[0]}, but the columns are {', '.join(reference)}")
        with np.errstate(all="ignore"):
            return ties_by([reference[name] for name in self.keys])


def _is_no_better(matcher: Matcher, arranged: Any, own: Any, reference: Plain) -> bool:
    """Whether a table has no more wrong entries in the student's own order."""
    if not isinstance(reference, Table) or not has_same_rows(own, reference):
        return False
    as_it_is, at_best = (
        sum(matcher.wrong_in_column(table[name], column).sum() for name, column in reference.items())
        for table in (own, arranged)
    )
    return bool(as_it_is <= at_best)


def _first_stray(matcher: Matcher, value: Any, reference: Any) -> Reason | None:
    """The student's first row that is none of the right ones, with its column if only one is off."""
    for row in range(min(row_count(value), MAX_PAIRED)):
        entries = {name: np.repeat(value[name][row : row + 1], len(column)) for name, column in reference.items()}
        wrong = np.array([matcher.wrong_in_column(entries[name], column) for name, column in reference.items()])
        nearest = wrong[:, wrong.sum(axis=0).argmin()]
        if nearest.sum() == 1 and len(nearest) > 1:
            column = list(reference)[int(nearest.argmax())]
            return because("wrong_row", row=row + 1, column=column, own=row_preview(value, row, column))
        if nearest.any():
            return because("stray_row", row=row + 1, own=row_preview(value, row))
    return None


def _columns(value: Array) -> Table:
    return Table({str(number): column for number, column in enumerate(value.reshape(len(value), -1).T)})
