"""Hashes by which a self-check knows an answer, within its tolerance, without holding it. `helper.py` reads them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeGuard

import numpy as np

from grader.checks.comparing.cut import labels_in, rankings_in
from grader.checks.comparing.flaws import filled, gaps
from grader.checks.comparing.meaning import FLOOR
from grader.checks.comparing.ordering import is_ranking, likely_ties
from grader.checks.comparing.rounding import MOST_DIGITS
from grader.checks.comparing.rows import ANY_ORDER
from grader.checks.comparing.tolerances import NOISE
from grader.checks.matchers import (
    Matcher,
    by_kind,
    classes,
    close,
    exact,
    labels,
    rows,
    symbolic,
    up_to_scale,
    up_to_sign,
)
from grader.checks.values.class_names import codings_of
from grader.checks.values.forms import (
    COMPLEX,
    SET,
    Array,
    Plain,
    Table,
    as_floats,
    has,
    is_text,
    row_count,
    shape_of,
    without_order,
)
from grader.checks.values.sampling import ENOUGH_POINTS, FRACTIONAL, SLOPE, SYMBOLIC
from grader.handouts.helper import EXACT, SHIFTS, Json, digest, rounded_digest, steps_of, token, views

DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
# In tolerances. A shift may be 1/72 of a step off, which makes 2.057. The odd digits keep round numbers away from
# the edges between shifts, where the last bit of a machine's arithmetic would decide what is released.
STEP = 2.0713
MAX_SHIFTS = 5000  # of a longer column, only so many entries are looked at
MAX_RTOL = 0.3  # steps on a logarithmic scale cannot follow a much wider tolerance
KEPT_DIGITS = range(3, MOST_DIGITS)  # of a rounded answer
WIDEST_ROUNDING = 0.006  # to three digits, as a share of the number
TINY = 1e-30
SAME = by_kind(rtol=1e-6, floor=1e-9, strict=True)  # what nearly any matcher takes for the answer itself


def answer_for(right: Plain, matcher: Matcher, *, doubts_order: bool = False) -> Json:
    prints = list(_prints(right, matcher, doubts_order)) if matcher.matches(right, right) else []
    return {"shape": shape_of(right), "prints": prints}


def mistake_for(value: Plain, matcher: Matcher) -> Json:
    answer = answer_for(value, matcher.unrounded())
    return answer | {
        "prints": [each for each in answer["prints"] if each["enough"]] or [_print(value, SAME, {"view": "plain"})]
    }


def answer_near(mean: Array, band: Array) -> Json:
    """Right within the band, and wrong beyond that and any rounding."""
    inner = np.vectorize(lambda each: float(f"{0.95 * each:.2g}"))(band)
    outer = 2 ** np.ceil(np.log2(band + 0.05 * np.abs(mean).max()))
    prints = [
        _print(
            np.asarray(mean),
            close(0, 1, 0),
            {"view": "band", "unit": unit.tolist()},
            enough=is_inner,
            needed=not is_inner,
        )
        for unit, is_inner in ((inner, True), (outer, False))
    ]
    return {"shape": shape_of(np.asarray(mean)), "prints": prints}


def _prints(right: Plain, matcher: Matcher, doubts_order: bool) -> Iterator[Json]:
    """A subclass of a matcher may judge in any way, so only their own types count."""
    order, inner = (matcher.order, matcher.inner) if type(matcher) is rows else (None, matcher)
    is_array = not isinstance(right, Table)
    if isinstance(right, Table) and SYMBOLIC in right:
        meaning = inner if type(inner) is symbolic else symbolic()
        if type(inner) in (symbolic, by_kind, close, exact):
            yield from _symbolic(right, replace(meaning, any_order=meaning.any_order or order == ANY_ORDER))
    elif type(inner) in (exact, close, by_kind) and getattr(inner, "rtol", 0) <= MAX_RTOL:
        yield from _elementwise(right, matcher, doubts_order)
    elif type(matcher) is labels and is_array and not gaps(np.asarray(right)).any():
        codings = sorted(codings_of(right) | ({"signs"} if codings_of(right) and not matcher.either_sign else set()))
        how = {
            "negative": [*np.atleast_1d(matcher.negative).tolist()],
            "positive": [*np.atleast_1d(matcher.positive).tolist()],
        }
        yield _print(right, exact(), how | {"view": "sides", "either_sign": matcher.either_sign, "codings": codings})
    elif type(matcher) is classes and is_array:
        by_code = {int(code): str(name) for code, name in matcher.by_code.items()}
        yield _print(right, exact(), {"view": "classes", "by_code": by_code, "any_names": matcher.any_names})
    elif (
        isinstance(matcher, up_to_sign | up_to_scale)
        and type(matcher) in (up_to_sign, up_to_scale)
        and _is_numbers(right)
    ):
        view, near = "sign" if type(matcher) is up_to_sign else "scale", close(0, matcher.atol, 0)
        has_many_signs = view == "sign" and len(shape_of(right)) == 2
        yield _print(right, near, {"view": view}, needed=not has_many_signs, as_vector=True)
        if has_many_signs:
            yield _print(right, near, {"view": "sizes"}, enough=False, as_vector=True)
    elif all(matcher.matches(_times(right, 1 + sign * 2 * SAME.rtol), right) for sign in (1, -1)):
        is_listed = doubts_order and _is_labelled(right)
        yield _print(right, SAME, {"view": "listed" if is_listed else "plain"}, needed=False)


def _elementwise(right: Plain, whole: Matcher, doubts_order: bool) -> Iterator[Json]:
    order, matcher = (whole.order, whole.inner) if type(whole) is rows else (None, whole)
    right = without_order(right) if order == ANY_ORDER and has(right, COMPLEX) else right
    is_labelled = isinstance(right, Table) and row_count(right) < 2
    with np.errstate(all="ignore"):
        has_ties = isinstance(right, Table) and not is_labelled and next(likely_ties(right), None) is not None
        cut, keys = _cut(right, whole), _keys(right, whole)
    how = {"any_order": True} if order == ANY_ORDER else {}
    must_be_sorted = order not in (None, ANY_ORDER) and bool(getattr(right, "source", ""))
    may_move = has_ties or (order is not None and (not is_labelled or has(right, SET)))
    if _is_labelled(right):
        yield from _pooled(right, matcher, cut, has_order=must_be_sorted or (doubts_order and bool(right.source)))
        return
    yield _print(right, matcher, how | {"view": "plain"}, enough=not must_be_sorted, needed=not (may_move or cut))
    if not (may_move or cut):
        return
    whole_table = how | {"view": "sorted" if may_move else "plain"}
    if cut.get("kept") != 0:
        yield _print(right, matcher, whole_table | cut, enough=False)
    if cut and isinstance(right, Table):  # with the same labels, no other row has taken a place
        same_labels = _print(right, exact(strict=True), {"view": "sorted", "only": sorted(labels_in(right))})
        yield _print(right, matcher, whole_table, enough=False) | {"provided": {"prints": [same_labels]}}
    if keys:
        yield _print(right, matcher, {"view": "plain", "only": keys}, enough=False)
    if (order == ANY_ORDER and not doubts_order) or (order and keys):
        yield _print(right, matcher, how | {"view": "rows", "keys": keys}, needed=False)


def _keys(right: Plain, matcher: Matcher) -> list[str]:
    """The columns that a right table has in this very order, wherever its tied rows stand."""
    if not isinstance(right, Table) or row_count(right) < 2:
        return []
    if type(matcher) is rows:
        return [] if matcher.order == ANY_ORDER else matcher.keys
    in_order = [title for title, column in right.items() if is_ranking(column)]
    return in_order if len(in_order) == 1 else []


def _cut(right: Plain, matcher: Matcher) -> Json:
    """A ranking may end on other rows that tie there. So only so many rows are needed, counted from its top."""
    rankings = rankings_in(right, matcher)
    if not rankings or not isinstance(right, Table):
        return {}
    key, last = next(iter(rankings)), min(int(groups.argmax()) for groups in rankings.values())
    kept = max(
        row for row in range(last + 1) if all(not row or each[row - 1] < each[row] for each in rankings.values())
    )
    if not right.source and getattr(matcher, "order", None) != ANY_ORDER:
        return {"kept": kept}
    numbers = as_floats(np.concatenate(list(right.values())) if right.source else right[key])
    return {"kept": kept, "by": None if right.source else key, "sign": -1 if (np.diff(numbers) < 0).any() else 1}


def _is_labelled(right: Plain) -> TypeGuard[Table]:
    return isinstance(right, Table) and row_count(right) == 1 and len(right) > 1


def _pooled(right: Table, matcher: Matcher, cut: Json, *, has_order: bool) -> Iterator[Json]:
    """Each entry is a column to the grader, and so has a tolerance and a rounding of its own."""
    each_alone = matcher.unrounded()
    if isinstance(each_alone, close):
        is_all_zero = not any(filled(column).any() for column in right.values() if column.dtype.kind == "f")
        floor = each_alone.floor if is_all_zero else 0
        each_alone = replace(
            each_alone, rtol=each_alone.rtol + each_alone.floor, floor=0, atol=each_alone.atol or floor
        )
    may_round = matcher.unrounded() != matcher
    is_only_way = not (may_round or cut or has_order)
    fingerprint = _print(right, each_alone, {"view": "listed" if has_order else "pooled"}, needed=is_only_way)
    if may_round and isinstance(each_alone, close):
        titles = list(right) if has_order else sorted(right)
        fingerprint["columns"][digest("")].append({"rounded": sorted(set(_pooled_roundings(right, titles, matcher)))})
        each_alone = replace(each_alone, rtol=max(each_alone.rtol, WIDEST_ROUNDING))
    yield fingerprint
    if not is_only_way:
        yield _print(right, each_alone, {"view": "pooled"} | cut, enough=False)


def _pooled_roundings(right: Table, titles: list[str], matcher: Matcher) -> Iterator[str]:
    titles = [title for title in titles if not is_text(right[title])]
    numbers = np.array([as_floats(right[title]).item() for title in titles])
    for rounded in dict.fromkeys(tuple(each) for each in _roundings(numbers)) if titles else ():
        entries = zip(titles, rounded, strict=True)
        own = right.holding(
            right | {title: np.array([each]) for title, each in entries if right[title].dtype.kind == "f"}
        )
        if matcher.matches(own, right):
            yield rounded_digest(np.array([as_floats(own[title]).item() for title in titles]))


def _symbolic(right: Table, matcher: symbolic) -> Iterator[Json]:
    domains = right["in_domain"].reshape(len(right["owners"]), -1)
    symbols = [name.removeprefix(SLOPE) for name in right if name.startswith(SLOPE) and (abs(right[name]) > 0).any()]
    slopes = [each for each in symbols if matcher.up_to_constant in (True, each) and not any(right["relations"])]
    domains = domains[:, :FRACTIONAL] if slopes else domains
    points = np.flatnonzero(domains.all(axis=0)).tolist()
    if len(points) < ENOUGH_POINTS:
        return
    any_order = matcher.any_order or right[SYMBOLIC].tolist() == ["set"]
    how = {"view": "symbolic", "points": points, "slopes": slopes, "any_order": any_order}
    samples = np.abs(next(iter(filter(None, views(right, how))))[""])
    sizes = samples[np.isfinite(samples) & (samples > 0)]
    atol = float(f"{matcher.rtol * FLOOR * (np.median(sizes) if sizes.size else 1):.0e}")
    keeps_items_whole = not any_order or len(right["owners"]) == right["items"].size
    is_whole = bool((domains == domains[0]).all()) and keeps_items_whole
    yield _print(right, close(matcher.rtol, atol, 0), how, enough=is_whole)


def _is_numbers(value: Plain) -> bool:
    return not isinstance(value, Table) and not is_text(value) and bool(np.isfinite(as_floats(value)).all())


def _times(value: Any, factor: float) -> Any:
    if isinstance(value, Table):
        return value.holding({title: _times(column, factor) for title, column in value.items()})
    return np.asarray(value * factor) if value.dtype.kind == "f" else value


def _print(
    right: Plain, matcher: Matcher, how: Json, *, enough: bool = True, needed: bool = True, **more: bool
) -> Json:
    if isinstance(right, Table) and how["view"] != "symbolic":
        has_titles = row_count(right) > 1 and not right.source
        how = how | (
            {"titles": list(right)} if has_titles else {"source": right.source, "has_index": bool(right.index)}
        )
        if isinstance(matcher, close):
            sizes = [np.abs(filled(column)).max() for column in right.values() if column.dtype.kind == "f"]
            matcher = replace(matcher, atol=max(matcher.atol, float(f"{NOISE * max(sizes, default=0):.0e}")))
    columns = next(filter(None, views(right, how)))
    marks = {digest(title): [each | more for each in _marks(column, matcher)] for title, column in columns.items()}
    return how | {"enough": enough, "needed": needed, "columns": dict(sorted(marks.items()))}


def _marks(column: Array, matcher: Matcher) -> Iterator[Json]:
    """Of the column, and of each way to round it that passes only as a rounding."""
    yield _mark(column, matcher)
    unrounded = matcher.unrounded()
    if unrounded != matcher and column.dtype.kind == "f":
        passing = (each for each in _roundings(column) if not unrounded.matches(each, column))
        yield {"rounded": sorted({rounded_digest(each) for each in passing if matcher.matches(each, column)})}


def _roundings(column: Array) -> Iterator[Array]:
    size = np.abs(filled(column))
    exponents = np.floor(np.log10(np.where(size > 0, size, size.max() or 1)) + 1e-12)
    for exponent in (exponents.max(), exponents):
        for kept in KEPT_DIGITS:
            place = 10.0 ** (exponent + 1 - kept)
            for nudge in (0, 1e-7, -1e-7):  # a half may go either way
                yield np.asarray(np.round(column / place + nudge) * place)


def _mark(column: Array, matcher: Matcher) -> Json:
    is_lone_word = type(matcher) is not by_kind or not column.ndim
    mark: Json = {"text": "strict" if getattr(matcher, "strict", False) else "words" if is_lone_word else "dates"}
    mark = mark if is_text(column) else {"text": "strict"}
    is_near = _has_tolerance(column, matcher)
    every = math.ceil(column.size / MAX_SHIFTS) if is_near.any() else 1
    numbers, entries, is_near = column.ravel()[is_near], column.ravel()[::every], is_near[::every]
    tokens = [token(entry, mark) for entry in entries[~is_near].tolist()]
    if not is_near.any() or not isinstance(matcher, close):
        return mark | {"digest": digest([column.shape, tokens, []])}
    largest = float(np.abs(as_floats(numbers)).max())
    atol = matcher.atol if largest + matcher.atol else matcher.floor
    # What the tolerance owes to the largest entry is rounded up to a power of 2, which hides that entry.
    rest = 2.0 ** math.ceil(round(math.log2(matcher.floor * largest), 6)) if matcher.floor * largest else 0
    rtol = float(f"{1.02 * matcher.rtol:.3g}")
    mark["scale"] = (
        rtol,
        float(f"{1.01 * (atol + rest):.3g}") or TINY,
        float(f"{STEP * (-math.log1p(-rtol) or 1):.5g}"),
    )
    steps = steps_of(as_floats(entries[is_near]), mark)
    shifts = np.round(steps % 1 * SHIFTS).astype(int) % SHIFTS
    digits = iter(DIGITS[shift] for shift in shifts)
    return mark | {
        "digest": digest([column.shape, tokens, [round(each) for each in (steps - shifts / SHIFTS).tolist()]]),
        "shifts": "".join(next(digits) if each else EXACT for each in is_near),
        "tolerance": (atol, matcher.rtol, matcher.floor),
        **({"every": every} if every > 1 else {}),
    }


def _has_tolerance(column: Array, matcher: Matcher) -> Array:
    if is_text(column) or not isinstance(matcher, close):
        return np.zeros(column.size, bool)
    is_float = np.array([isinstance(item, float) or type(matcher) is close for item in column.ravel().tolist()], bool)
    return np.asarray(is_float & (gaps(column).ravel() == 0))
