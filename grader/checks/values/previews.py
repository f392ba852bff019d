"""Short spellings of values, for messages."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from grader.checks.values.entries import MISSING, TIME_MARK, as_label, is_missing, is_time
from grader.checks.values.objects import DEPTH, SEQUENCES, is_frame, is_labelled, is_sparse
from grader.checks.values.plain import COMPLEX, NESTED, SET, TABLE, Plain, Table, as_complex, shape_of
from grader.checks.values.sampling import SYMBOLIC

SHOWN_ITEMS = 6
SHOWN_CHARACTERS = 120


def preview(value: Any) -> str:
    """A short spelling for messages."""
    text = _spelt(value, DEPTH)
    return text if len(text) <= SHOWN_CHARACTERS else text[: SHOWN_CHARACTERS - 1] + "…"


def spelt_expression(value: Any) -> str:
    try:
        return str(value)[: 2 * SHOWN_CHARACTERS]
    except (RecursionError, ValueError):  # too deep, or with too many digits
        return "…"


def spelling_of(value: Plain) -> str:
    """How SymPy wrote a sampled expression. Empty for any other value."""
    is_expression = isinstance(value, Table) and SYMBOLIC in value and "text" in value
    return "".join(map(str, value["text"].flat[:1])) if is_expression else ""


def _spelt(value: Any, depth: int) -> str:
    if is_time(value) and not is_missing(value):
        return as_label(value)
    if isinstance(value, Table) and SYMBOLIC in value:
        return spelling_of(value) or "…"
    if isinstance(value, Table) and SET in value:
        return "{" + _spelt(np.atleast_1d(value[SET]), depth)[1:-1] + "}"
    if isinstance(value, Table) and NESTED in value:
        return "[…]"
    if isinstance(value, Table) and COMPLEX in value:
        value = as_complex(value)
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and not value.ndim):
        value = value.item()
    if isinstance(value, str) and (value == MISSING or value.endswith(TIME_MARK)):
        return as_label(value)
    if isinstance(value, (float, complex)):
        return f"{value:.6g}" if depth == DEPTH else f"{value:.4g}"
    if isinstance(value, int) and abs(value) > 10**SHOWN_CHARACTERS:  # Python refuses to spell the largest
        return f"≈10^{math.log10(abs(value)):.0f}"
    if isinstance(value, Table) and shape_of(value) == (TABLE, 1):
        value = {name: column.squeeze() for name, column in value.items()}
    if not depth:
        return "…"
    if is_sparse(value) and math.prod(value.shape) < 10**6:
        value = value.toarray()
    if callable(value) and hasattr(value, "__name__"):
        return str(value.__name__)
    if is_frame(value) or is_labelled(value):
        return _listed("{}", (f"{_spelt(key, 2)}: {_spelt(item, depth - 1)}" for key, item in value.items()))
    if isinstance(value, (*SEQUENCES, np.ndarray)) or (value.__class__.__name__ == "Series"):
        rows = np.asarray(value) if isinstance(value, np.ndarray) else value
        brackets = "()" if isinstance(value, tuple) else "[]"
        return _listed(brackets, (_spelt(item, depth - 1) for item in rows))
    return " ".join(repr(value)[: 2 * SHOWN_CHARACTERS].split("\n"))


def _listed(brackets: str, items: Iterator[str]) -> str:
    shown = list(islice(items, SHOWN_ITEMS + 1))
    if len(shown) > SHOWN_ITEMS:
        shown[-1] = "…"
    return brackets[0] + ", ".join(shown) + brackets[1]
