"""What all matchers have in common."""

import functools
import math
from typing import Any

import numpy as np

from grader.checks.comparing.flaws import GAP_FLAWS, aligned, filled, flaw, gaps
from grader.checks.comparing.meaning import Meaning
from grader.checks.comparing.ordering import likely_ties, may_have_second_key, paired
from grader.checks.reason import Reason, because
from grader.checks.values.forms import (
    COMPLEX,
    NESTED,
    NESTED_SHAPE,
    SET,
    Array,
    Plain,
    Table,
    as_complex,
    as_floats,
    has,
    has_times,
    is_text,
    preview,
    row_count,
    shape_of,
    words,
)
from grader.checks.values.sampling import SYMBOLIC

MISS = 100.0  # one wrong label, word or whole number, in tolerances: far beyond any leeway
LEEWAY = 5.0  # tolerances on hidden data, for which no student could tune their steps or their grid
ROUNDING = 1e-9  # by which a float may miss a whole number and still be it
EXACT_FLOATS = 2**53  # above this, floats skip whole numbers


class Matcher:
    """A distance in tolerances: up to 1 passes. A wrong shape never does, nor NaN or infinity out of place."""

    def matches(self, value: Plain, reference: Plain) -> bool:
        return self.distance(value, reference) <= 1

    def confirms(self, value: Plain, reference: Plain) -> bool:
        """The comparison on hidden data, for a value that matched on the published data."""
        return self._nearest(value, reference, is_hidden=True) <= LEEWAY

    def unrounded(self) -> "Matcher":
        """The same, but that it does not forgive rounding."""
        return self

    def is_explicit(self, value: Plain) -> bool:
        """Whether `value` can be read in only one way, so that it may be held against its author."""
        return True

    def is_finished(self, value: Plain, reference: Plain) -> bool:
        """False for a value from which the answer is one more step away."""
        return True

    def has_asked_form(self, value: Plain, reference: Plain) -> bool:
        """Whether a handout's task would accept it as it is."""
        return True

    def distance(self, value: Plain, reference: Plain) -> float:
        return self._nearest(value, reference, is_hidden=False)

    def difference(self, value: Plain, reference: Plain) -> Reason:
        """How `value` is off. It never quotes the reference's values."""
        value = aligned(value, reference)
        if isinstance(value, Table) and isinstance(reference, Table) and has_same_rows(value, reference):
            with np.errstate(all="ignore"):
                groups = next(likely_ties(reference), None)
            if groups is not None:  # so that a tie in another order is not named as the fault
                own = Table({name: value[name] for name in reference})
                reference = self.rearranged(reference, own, groups, 1)
        return self.difference_in_order(value, reference)

    def distance_in_order(self, value: Plain, reference: Plain) -> float:
        """Row for row."""
        if has(value, SYMBOLIC) or has(reference, SYMBOLIC):
            return math.inf if Meaning().fault(value, reference) else 0
        if flaw(value, reference):
            return math.inf
        with np.errstate(all="ignore"):
            distance = self._distance(filled(value), filled(reference))
        return math.inf if math.isnan(distance) else distance

    def difference_in_order(self, value: Plain, reference: Plain) -> Reason:
        if has(reference, SYMBOLIC) or (has(value, SYMBOLIC) and not isinstance(reference, Table)):
            return Meaning().fault(value, reference) or because("other_value")
        reason = flaw(value, reference)
        if reason and reason.key not in GAP_FLAWS:
            return reason
        if has(reference, SET):
            return because("other_contents")
        with np.errstate(all="ignore"):
            if shape_of(reference) == NESTED_SHAPE:
                return self._inner_difference(value, reference)
            if isinstance(value, Table):  # its message shows a row as it is, with any gap
                return self._difference(value, reference)
            return reason or self._difference(filled(value), filled(reference))

    def _nearest(self, value: Plain, reference: Plain, *, is_hidden: bool) -> float:
        """The least distance among the orders that its rows may take."""
        value = aligned(value, reference)
        nearest = self.distance_in_order(value, reference)
        if nearest <= 1:
            return nearest
        return min(
            [nearest, *(each for each, _ in self._with_ties_moved(value, reference, LEEWAY if is_hidden else 1))]
        )

    def _with_ties_moved(self, value: Plain, reference: Plain, leeway: float) -> list[tuple[float, bool]]:
        """For each way to tie: the distance, and whether the reference's own order within the ties may be meant."""
        if not isinstance(reference, Table) or reference.source or not has_same_rows(value, reference):
            return []  # a Series or a dict is compared by label, in any order
        with np.errstate(all="ignore"):
            return [
                (
                    self.distance_in_order(self.rearranged(value, reference, groups, leeway), reference),
                    may_have_second_key(reference, groups),
                )
                for groups in likely_ties(reference)
            ]

    def may_break_a_second_key(self, value: Plain, reference: Plain) -> bool:
        """Whether it matches only if tied rows may move, although the reference has them in the order of a column."""
        value = aligned(value, reference)
        ways = self._with_ties_moved(value, reference, 1) if self.distance_in_order(value, reference) > 1 else []
        fitting = [may_be_meant for distance, may_be_meant in ways if distance <= 1]
        return bool(fitting) and all(fitting)

    def rearranged(self, value: Any, reference: Table, groups: Array, leeway: float) -> Table:
        """With the rows of each group in the order that is most like the reference's."""

        order = self.pairing(value, reference, groups, leeway)
        return Table({name: column[order] for name, column in value.items() if name in reference})

    def pairing(self, value: Any, reference: Table, groups: Array, leeway: float) -> Array:
        wrong = functools.partial(self.wrong_in_column, leeway=leeway)
        with np.errstate(all="ignore"):
            return paired([value[name] for name in reference], list(reference.values()), groups, wrong)

    def wrong_in_column(self, own: Array, right: Array, leeway: float = 1) -> Array:
        """Entry by entry, where some may be missing."""
        if is_text(own) != is_text(right):
            are_both_missing = (gaps(own) == 1) & (gaps(right) == 1)
            return np.asarray(~are_both_missing)
        with np.errstate(all="ignore"):
            return np.asarray((gaps(own) != gaps(right)) | self._beyond(filled(own), filled(right), leeway))

    def _beyond(self, value: Array, reference: Array, leeway: float) -> Array:
        return self._wrong_entries(value, reference)

    def _for_columns_of(self, reference: Table) -> "Matcher":
        return self

    def _distance(self, value: Any, reference: Any) -> float:
        if isinstance(reference, Table):
            matcher = self._for_columns_of(reference)
            return max(matcher._distance(value[name].ravel(), column.ravel()) for name, column in reference.items())
        if is_text(value) != is_text(reference):
            return math.inf
        if is_text(reference):
            return MISS * int(self._wrong_entries(value, reference).sum())
        return self._gap(value, reference)

    def _difference(self, value: Any, reference: Any) -> Reason:
        if isinstance(reference, Table):
            return self._table_difference(value, reference)
        if has_times(reference) and not is_text(value):
            return because("numbers_for_times")
        if is_text(value) != is_text(reference):
            return because("text_for_numbers" if is_text(value) else "numbers_for_text")
        if value.ndim == 1 and self.matches(np.sort(value), np.sort(reference)):
            return because("other_order")
        if not is_text(value) and (factor := _common_factor(as_floats(value), as_floats(reference))):
            return because("opposite_sign") if factor == "-1" else because("other_scale", factor=factor)
        wrong = self._wrong_entries(value, reference)
        if not value.ndim:
            return self._single_difference(value, reference)
        return _entries_difference(value, wrong)

    def _inner_difference(self, value: Any, reference: Any) -> Reason:
        """Of complex numbers, or of nested containers."""
        if COMPLEX in reference:
            own = as_complex(value)
            wrong = np.asarray(self.wrong_in_column(value[COMPLEX], reference[COMPLEX]).any(axis=-1))
            return _entries_difference(own, wrong) if own.ndim and wrong.any() else because("other_value")
        wrong = self.wrong_in_column(value["numbers"], reference["numbers"])
        if not wrong.any() or value[NESTED].tolist() != reference[NESTED].tolist():
            return because("other_contents")
        return because("wrong_inside", own=preview(value["numbers"].flat[wrong.argmax()]))

    def _single_difference(self, value: Array, reference: Array) -> Reason:
        if is_text(value) or value.dtype.kind == "b":
            return because("other_value")
        return because("too_large" if value > reference else "too_small")

    def _table_difference(self, value: Table, reference: Table) -> Reason:
        matcher = self._for_columns_of(filled(reference))

        def is_wrong(own: Array, right: Array) -> bool:
            return bool(flaw(own, right)) or not matcher._distance(filled(own), filled(right)) <= 1

        wrong = [name for name in reference if is_wrong(value[name], reference[name])]
        if not wrong:
            return because("other_value")
        if row_count(reference) < 2:
            return _label_difference(value, reference, wrong)
        if name := next((name for name in wrong if _is_of_another_type(value[name], reference[name])), None):
            return because("wrong_column", column=name)
        if not any(is_wrong(np.sort(value[each]), np.sort(reference[each])) for each in wrong):
            return because("other_row_order", column=wrong[0])
        if len(wrong) == 1 and (factor := _factor_of(value[wrong[0]], reference[wrong[0]])):
            return because("column_scale", column=wrong[0], factor=factor)
        row, name = min((int(matcher.wrong_in_column(value[each], reference[each]).argmax()), each) for each in wrong)
        return because("wrong_row", row=row + 1, column=name, own=row_preview(value, row, name))

    def _wrong_entries(self, value: Array, reference: Array) -> Array:
        if is_text(reference):
            return np.asarray(self._spelt(value) != self._spelt(reference))
        return unequal(value, reference)

    def _spelt(self, text: Array) -> Array:
        return words(text)

    def _gap(self, value: Array, reference: Array) -> float:
        return MISS * int(unequal(value, reference).sum())


def row_preview(table: Table, row: int, column: str = "") -> str:
    """With its first column and this one in front, so that a wide row still shows them."""
    names = dict.fromkeys([next(iter(table)), *[column] * bool(column), *table])
    return preview({name: table[name].flat[row] for name in names if row < table[name].size})


def _entries_difference(value: Array, wrong: Array) -> Reason:
    first = int(wrong.argmax())
    own = preview(value.flat[first])
    return because("wrong_entries", wrong=int(wrong.sum()), size=value.size, first=first + 1, own=own)


def _is_of_another_type(own: Array, right: Array) -> bool:
    return is_text(own) != is_text(right) or (has_times(right) and not has_times(own))


def _label_difference(value: Table, reference: Table, wrong: list[str]) -> Reason:
    first = next(name for name in value if name in wrong)
    own, right = ([table[name].ravel() for name in reference] for table in (value, reference))
    are_numbers = len(wrong) > 1 and not any(map(is_text, own + right))
    if are_numbers and (factor := _factor_of(np.concatenate(own), np.concatenate(right))):
        return because("opposite_sign") if factor == "-1" else because("other_scale", factor=factor)
    if len(wrong) == 1:
        return because("wrong_label", label=first, own=preview(value[first].squeeze()))
    return because(
        "wrong_labels", wrong=len(wrong), size=len(reference), label=first, own=preview(value[first].squeeze())
    )


def _factor_of(value: Array, reference: Array) -> str:
    if is_text(value) or is_text(reference) or flaw(value, reference):
        return ""
    return _common_factor(as_floats(filled(value)), as_floats(filled(reference)))


def has_same_rows(value: Plain, reference: Table) -> bool:
    """Whether it has as many rows, and the reference's columns with nothing but an index beside them."""
    if not isinstance(value, Table) or not row_count(value) == row_count(reference) > 1:
        return False
    return value.keys() - value.index <= reference.keys() <= value.keys()


def unequal(value: Array, reference: Array) -> Array:
    """Python compares integers and floats without rounding, where NumPy would round."""
    if value.dtype == reference.dtype:
        return np.asarray(value != reference)
    entries = zip(value.ravel().tolist(), reference.ravel().tolist(), strict=True)
    return np.array([not _is_same_number(*pair) for pair in entries]).reshape(reference.shape)


def _is_same_number(own: float, right: float) -> bool:
    return own == right or (max(abs(own), abs(right)) < EXACT_FLOATS and abs(own - right) <= ROUNDING)


def _common_factor(value: Array, reference: Array) -> str:
    """The factor by which the value is off, or "".

    Of a single number only a sign or a power of ten is told, since any other factor would give the answer away.
    """
    factor = float(np.vdot(value, reference) / np.vdot(reference, reference))
    if not factor or not math.isfinite(factor) or abs(factor - 1) < 0.01:
        return ""
    spelt = f"{factor:.3g}"
    if value.size == 1:
        return spelt if spelt in ("-1", "10", "100", "0.1", "0.01") else ""
    return spelt if np.allclose(value, factor * reference, rtol=1e-3, atol=0) else ""
