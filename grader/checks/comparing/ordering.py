"""Which rows may change places, and which of the student's rows stands for which of the reference's."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from grader.checks.values.entries import MISSING, seconds_in
from grader.checks.values.forms import Array, Plain, Table, as_floats, is_text, row_count, words

TIE = 1e-12  # by which rounding may part two equal keys
MAX_PAIRED = 2000  # rows that are each tried against all the others
SMALL_TABLE = 200  # rows; in such a table, even those that already fit may be paired anew

Wrong = Callable[[Array, Array], Array]  # which entries of a column are beyond the tolerance


def ranks(column: Array) -> Array:
    """Numbers that sort as the column does, and NaN for what is missing."""
    if not is_text(column):
        return as_floats(column)
    distinct, inverse = np.unique(column, return_inverse=True)
    seconds = [math.nan if word == MISSING else seconds_in(word) for word in distinct.tolist()]
    if None not in seconds:
        return np.array(seconds)[inverse]
    return np.where(column == MISSING, np.nan, inverse)


def _steps(column: Array) -> Array:
    """From each row to the next: +1, −1, 0 for a tie, and NaN into or out of what is missing."""
    keys = ranks(column)
    before, after = keys[:-1], keys[1:]
    is_tie = np.isclose(before, after, rtol=TIE if column.dtype.kind == "f" else 0, atol=0, equal_nan=True)
    return np.where(is_tie, 0, np.sign(after - before))


def _is_one_way(steps: Array) -> bool:
    return bool((steps > 0).any() != (steps < 0).any())


def _is_sorted(steps: Array) -> bool:
    return _is_one_way(steps) and np.isnan(steps).sum() <= 1


def is_ranking(column: Array) -> bool:
    return _is_sorted(_steps(column))


def is_in_order(column: Array) -> bool:
    """Also if all its entries tie."""
    steps = _steps(column)
    return _is_sorted(steps) or bool((steps == 0).all())


def _groups(tied: Array) -> Array:
    return np.concatenate([[0], np.cumsum(~tied)])


def ties_by(columns: Sequence[Array]) -> Array:
    """A number for each row, which it shares with the neighbours that it ties with."""
    return _groups(np.all([_steps(column) == 0 for column in columns], axis=0))


def has_labels_out_of_order(value: Plain, reference: Plain) -> bool:
    """Of a Series or a dict with the reference's labels. Neighbours with the same value may change places."""
    if not isinstance(value, Table) or not isinstance(reference, Table) or not reference.source:
        return False
    if row_count(reference) != 1 or len(value) != len(reference):
        return False
    has_text = any(map(is_text, reference.values()))
    entries = np.concatenate([each.astype(str) if has_text else each for each in reference.values()])
    with np.errstate(all="ignore"):
        groups = ties_by([entries]).tolist()
    group_of = dict(zip(reference, groups, strict=True))
    return bool([group_of.get(label) for label in value] != groups)


def likely_ties(reference: Table) -> Iterator[Array]:
    """The groups of tied rows, for each column that the table may be sorted by."""
    for steps in map(_steps, reference.values()):
        if _is_sorted(steps) and (steps == 0).any():
            yield _groups(steps == 0)


def may_have_second_key(reference: Table, groups: Array) -> bool:
    """Whether a column is in order within the groups. That may be the task, or chance."""
    return any(_is_one_way(_steps(column)[groups[:-1] == groups[1:]]) for column in reference.values())


def paired(own: Sequence[Array], right: Sequence[Array], groups: Array, wrong: Wrong) -> Array:
    """For each of the reference's rows, the student's row of the same group that best stands for it."""
    floats_last = sorted(range(len(right)), key=lambda index: right[index].dtype.kind == "f")

    def in_order(columns: Sequence[Array]) -> Array:
        keys = [_sort_key(columns[index], is_rough=right[index].dtype.kind == "f") for index in floats_last]
        last_resort = [ranks(columns[index]) for index in floats_last]
        return np.lexsort([groups, *keys, *last_resort][::-1])

    order = np.empty(len(groups), int)
    order[in_order(right)] = in_order(own)
    columns = list(zip(own, right, strict=True))
    unmatched = np.any([wrong(mine[order], column) for mine, column in columns], axis=0)
    # Numbers within the tolerance of each other may have sorted either way, so those rows are tried one by one.
    rows = np.flatnonzero(unmatched) if len(groups) > SMALL_TABLE else np.arange(len(groups))
    if not unmatched.any() or len(rows) > MAX_PAIRED:
        return order
    fits = groups[rows, None] == groups[rows]
    for mine, column in columns:
        for place, row in enumerate(order[rows]):
            fits[:, place] &= ~wrong(np.repeat(mine[row : row + 1], len(rows)), column[rows])
            if not fits[:, place].any():
                return order
    if (partners := pairing(fits)) is not None:
        order[rows] = order[rows][partners]
    return order


def _sort_key(column: Array, *, is_rough: bool) -> Array:
    """Floats lose their last digits, so that rounding seldom decides."""
    if is_text(column):
        return words(column)
    return as_floats(column).astype(np.float32 if is_rough else float)


def pairing(fits: Array) -> Array | None:
    """For each row a column of its own that fits it, if there are enough."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    partners: Array = maximum_bipartite_matching(csr_array(fits), perm_type="column")
    return partners if (partners >= 0).all() else None
