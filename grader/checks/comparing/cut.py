"""A ranking that is cut off, as by `head(n)`, may end on any of the rows that tie there."""

import numpy as np

from grader.checks.comparing.flaws import aligned
from grader.checks.comparing.matcher import Matcher, has_same_rows
from grader.checks.comparing.ordering import is_ranking, ties_by
from grader.checks.comparing.rows import ANY_ORDER, rows
from grader.checks.values.forms import UNNAMED, Array, Plain, Table, is_text, row_count


def differs_only_at_the_cut(value: Plain, reference: Plain, matcher: Matcher) -> bool:
    """Whether it has the same ranked numbers, and the same rows but for others in the place of those that come last."""
    if not (rankings := rankings_in(reference, matcher)):
        return False
    value = aligned(value, reference)
    if not isinstance(value, Table) or not isinstance(reference, Table):
        return False
    if reference.source:
        value, reference = _as_rows(value), _as_rows(reference)
    if not has_same_rows(value, reference):
        return False
    inner = matcher.inner if isinstance(matcher, rows) else matcher
    for key, groups in rankings.items():
        if inner.wrong_in_column(value[key], reference[key]).any():
            continue
        above = groups < groups[-1]
        has_other_row = any(
            not set(value[name].tolist()) <= set(reference[name].tolist()) for name in labels_in(reference) - {key}
        )
        upper = [Table({name: table[name][above] for name in reference}) for table in (value, reference)]
        if has_other_row and rows(ANY_ORDER, inner).matches(*upper):
            return True
    return False


def rankings_in(reference: Plain, matcher: Matcher) -> dict[str, Array]:
    """The columns by which it may have been cut off, each with the groups of its tied rows."""
    has_second_key = isinstance(matcher, rows) and not isinstance(matcher.order, str) and len(matcher.order) > 1
    if has_second_key or not isinstance(reference, Table):
        return {}
    table = _as_rows(reference) if reference.source else reference
    if row_count(table) < 2:
        return {}
    ranked = [key for key, column in table.items() if not is_text(column) and is_ranking(column)]
    return {key: ties_by([table[key]]) for key in ranked if labels_in(table) - {key}}


def labels_in(table: Table) -> set[str]:
    """The columns that tell its rows apart."""
    return {name for name, each in table.items() if each.dtype.kind != "f" and len(set(each.tolist())) == len(each)}


def _as_rows(labelled: Table) -> Table:
    if row_count(labelled) != 1 or any(map(is_text, labelled.values())):
        return Table()
    return Table({"label": np.array(list(labelled)), UNNAMED: np.concatenate(list(labelled.values()))})
