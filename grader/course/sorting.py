"""How a solution says that it sorts its answer. That stands for a `rows=` that the author left out."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import replace

from grader.checks.comparing.ordering import is_in_order
from grader.checks.comparing.rows import ANY_ORDER
from grader.checks.matchers import Matcher, by_kind, close, exact, rows
from grader.checks.source.bindings import last_name
from grader.checks.source.code import Statement, nodes_in
from grader.checks.values.forms import Plain, Table, row_count
from grader.course.lessons.lesson import Step

KEYS_AT = {"sort_values": 0, "nlargest": 1, "nsmallest": 1}  # pandas's methods, with the position of their keys


def matcher_for(
    stated: Matcher | None, default: Matcher, step: Step | None, answers: Sequence[Plain]
) -> tuple[Matcher, bool]:
    """And whether a person must decide on an answer that it takes in another order."""
    if isinstance(stated, rows):
        return replace(stated, match=stated.match or default), False
    matcher = stated or default
    if not step:
        return matcher, False
    if not stated and (keys := _sort_keys(step.way, answers)):
        return rows(keys, default), False
    if _arranges(each for each in step.way if each.cell == step.task):
        return matcher, True  # by itself it takes only a Series or a dict in another order
    if type(matcher) in (by_kind, close, exact) and _are_frames(answers):
        return rows(ANY_ORDER, matcher), True
    return matcher, False


def _are_frames(answers: Sequence[Plain]) -> bool:
    """Tables with named columns. Those of a list of tuples are numbered, and its order is always meant."""
    tables = [each for each in answers if isinstance(each, Table)]
    has_names = all(not each.source and "0" not in each for each in tables)
    has_arrays = any(each.ndim for each in answers if not isinstance(each, Table))
    return has_names and not has_arrays and any(row_count(each) > 1 for each in tables)


def _arranges(statements: Iterable[Statement]) -> bool:
    """A guess, which only says whether a table in another order fails or goes to a person."""
    return any(_is_a_sort(call) or last_name(call.func) in ("most_common", "reindex") for call in _calls_in(statements))


def _sort_keys(way: Iterable[Statement], answers: Sequence[Plain]) -> list[str]:
    """None unless it sorts just once, and every answer is a table in that order."""
    sorts = list(filter(_is_a_sort, _calls_in(way)))
    if len(sorts) != 1 or last_name(sorts[0].func) not in KEYS_AT:
        return []
    named = [each.value for each in sorts[0].keywords if each.arg in ("by", "columns")]
    for stated in [*named, *sorts[0].args[KEYS_AT[last_name(sorts[0].func)] :]][:1]:
        parts = stated.elts if isinstance(stated, ast.List) else [stated]
        keys = [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]
        if keys and len(keys) == len(parts) and all(_is_sorted_by(keys, each) for each in answers):
            return keys
    return []


def _calls_in(statements: Iterable[Statement]) -> list[ast.Call]:
    return [node for node in nodes_in(statements) if isinstance(node, ast.Call)]


def _is_a_sort(call: ast.Call) -> bool:
    return "sort" in last_name(call.func) or last_name(call.func) in KEYS_AT


def _is_sorted_by(keys: list[str], answer: Plain) -> bool:
    has_keys = isinstance(answer, Table) and not answer.source and row_count(answer) and answer.keys() >= set(keys)
    return bool(has_keys) and is_in_order(answer[keys[0]])
