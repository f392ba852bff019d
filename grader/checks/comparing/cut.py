"""A ranking that is cut off, as by `head(n)`, may end on any of the rows that tie there."""

import numpy as np

from grader.checks.comparing.flaws import aligned
from grader.checks.comparing.matcher import Matcher, has_same_rows
from grader.checks.comparing.ordering import is_ranking, ties_by
from grader.checks.comparing.rows import ANY_ORDER, rows
from grader.checks.values.forms import UNNAMED, Plain, Table, is_text, row_count


def differs_only_at_the_cut(value: Plain, reference: Plain, matcher: Matcher) -> bool:
    """Whether it has the same ranked numbers, and the same rows but for others in the place of those that come last."""
    if isinstance(matcher, rows) and not isinstance(matcher.order, str) and len(matcher.order) > 1:
        return False  # the task names a second key
    value = aligned(value, reference)
    if not isinstance(value, Table) or not isinstance(reference, Table):
        return False
    if reference.source:
        value, reference = _as_rows(value), _as_rows(reference)
    if not has_same_rows(value, reference):
        return False
    inner = matcher.inner if isinstance(matcher, rows) else matcher
    labels = [
        name
        for name, column in reference.items()
        if column.dtype.kind != "f" and len(set(column.tolist())) == len(column)
    ]
    for key, column in reference.items():
        if is_text(column) or not is_ranking(column) or inner.wrong_in_column(value[key], column).any():
            continue
        groups = ties_by([column])
        above = groups < groups[-1]
        has_other_row = any(
            name != key and not set(value[name].tolist()) <= set(reference[name].tolist()) for name in labels
        )
        upper = [Table({name: table[name][above] for name in reference}) for table in (value, reference)]
        if has_other_row and rows(ANY_ORDER, inner).matches(*upper):
            return True
    return False


def _as_rows(labelled: Table) -> Table:
    if row_count(labelled) != 1 or any(map(is_text, labelled.values())):
        return Table()
    return Table({"label": np.array(list(labelled)), UNNAMED: np.concatenate(list(labelled.values()))})
