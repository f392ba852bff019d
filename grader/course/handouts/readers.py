"""The lines by which a self-check turns an answer, in any form that the grader takes, into a flat list of entries."""

import ast
import collections.abc
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from grader.checks.comparing.classes import CLASS_CODES, NEGATION
from grader.checks.matchers import Matcher, labels
from grader.checks.values import forms
from grader.checks.values.entries import TIME_MARK
from grader.checks.values.forms import ROW_LABELS, SET, TABLE, Array, Plain, Table, has, is_text, shape_of
from grader.course.handouts.fingerprints import IS_MISSING, with_tolerances
from grader.course.handouts.literals import Speller
from grader.words.differences import DIFFERENCES
from grader.words.language import gettext

SCORES = np.array([-0.5, 0.5])  # numbers that are no way of writing classes

LABEL = """\
def label(key):  # 1 and 1.0 are one label
    text = ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)
    return re.sub(r"(?<![^ (])(-?\\d+)\\.0\\b|[()']| 00:00:00", r"\\1", text)
"""

ORDER = f"""\
def order(entry):
    if isinstance(entry, str):
        return 0, unicodedata.normalize("NFKC", entry).strip().casefold(), entry
    return (2,) if {IS_MISSING} else (1, entry)
"""

ARRAY = """\
def entries_of(value):
    value = np.array(value, object).squeeze()
    return [str(value.shape), *value.flat]
"""

NESTED = """\
def entries_of(value):
    if isinstance(value, set | frozenset):
        return ["set", *sorted(map(label, value))]
    if isinstance(value, dict) or (hasattr(value, "iloc") and {is_labelled}):
        parts = sorted((label(key), entries_of(item)) for key, item in value.items())
        return [entry for key, entries in parts for entry in [key, *entries]]
    value = np.asarray(value).tolist() if hasattr(value, "__array__") else value
    if isinstance(value, collections.abc.Sequence) and not isinstance(value, str):
        return [entry for item in value for entry in entries_of(item)]
    return [np.nan if value is None else value]
""".format(is_labelled='(value.ndim > 1 or any(value.index.names) or value.index.dtype.kind != "i")')


def spelt(value: object) -> str:
    return Speller().spell(value)


def difference(name: str, key: str, **arguments: object) -> str:
    """In the words that the feedback would use."""
    return f"{name}: {gettext(DIFFERENCES[key]).format_map(arguments)}"


def defined(code: str, name: str) -> Callable[..., Any]:
    """One of a cell's own functions, so that the reference is read as an answer will be."""
    scope: dict[str, Any] = {"np": np, "re": re, "unicodedata": unicodedata, "collections": collections}
    exec(code, scope)
    function: Callable[..., Any] = scope[name]
    return function


label, order = defined(LABEL, "label"), defined(ORDER, "order")


def is_opaque(column: Array) -> bool:
    """Whether it holds dates or the bands of `pd.cut`, which have too many forms for a short cell to read."""
    words = column.ravel().tolist() if is_text(column) else []
    return any(word.endswith(TIME_MARK) or re.fullmatch(r"[\[(].+, .+[])]", word) for word in words)


def other_layout(reference: Table, value: str = "value") -> str:
    """An expression that is true of a pandas object that the grader may read as this table, and a self-check cannot."""
    if shape_of(reference) == (TABLE, 1):
        return f'hasattr({value}, "columns")' if reference.source else ""
    odd_index = f'None in {value}.index.names and {value}.index.dtype.kind != "i"'
    if ROW_LABELS in reference:
        odd_index = f"any({value}.index.names)"
    return f'hasattr({value}, "iloc") and ({value}.ndim == 1 or {value}.columns.nlevels > 1 or ({odd_index}))'


def is_record(table: Table) -> bool:
    """Whether rows such as ("east", 4.5) would make this table."""
    is_numbered = list(table) == [str(number) for number in range(len(table))]
    return is_numbered and len({is_text(column) for column in table.values()}) == 2


def table_lines(tables: Sequence[Table], wanted_level: str) -> str:
    """From `value` to `table`, a dict of columns. `wanted_level` says if an index's `level` counts as a column."""
    other = "enumerate(np.array(value, object, ndmin=2).T)" if any(map(is_record, tables)) else "[]"
    if any(ROW_LABELS in table and shape_of(table) != (TABLE, 1) for table in tables):
        is_column = f'(level or "{ROW_LABELS}") not in value.columns'
        wanted_level = f"level is None or {wanted_level}"
    else:
        is_column = "level and level not in value.columns"
    return f"""\
if hasattr(value, "columns"):  # a DataFrame's index may hold a column
    levels = [level for level in value.index.names if {is_column}]
    value = value.reset_index([level for level in levels if {wanted_level}])
parts = value.items() if hasattr(value, "items") else {other}
table = {{{"label" if needs_label(tables) else "str"}(key): np.array(part, object).ravel() for key, part in parts}}"""


def needs_label(tables: Sequence[Table]) -> bool:
    """Whether a label may stand for a number or a tuple, which Python has several spellings of."""
    return any(label(name) != name or re.match(r"-?\d", name) for table in tables for name in table)


def labelled_entries(table: Table, matcher: Matcher) -> list[Any]:
    columns = {label(name): column for name, column in with_tolerances(table, matcher).items()}
    return [entry for name in sorted(columns) for entry in [name, *flat(columns[name])]]


def flat(items: Any) -> list[Any]:
    return list(np.array(items, object).flat)


def is_structure(value: Plain) -> bool:
    """Whether it is a function's result that made no array or table."""
    return has(value, forms.NESTED) or has(value, SET)


def rebuilt(value: Plain, matcher: Matcher, *, is_dict: bool) -> Any:
    """A function's result in Python's own types again. Raises ValueError if it cannot be."""
    parts = with_tolerances(value, matcher)
    if not isinstance(value, Table):
        return parts
    if SET in value:
        return _as_set(parts[SET])
    if is_structure(value):
        try:
            text = re.sub(r"number (-?0x[0-9a-f]+):", r"\1:", parts[forms.NESTED][0])  # a whole number as a key
            structure = ast.parse(text, mode="eval").body
        except SyntaxError:
            raise ValueError("it holds an object") from None
        return _from_structure(structure, iter(flat(parts["numbers"])[1:]))
    if is_record(value) and not is_dict:
        return list(zip(*parts.values(), strict=True))
    if shape_of(value) != (TABLE, 1) and value.index:
        raise ValueError("it is a table with an index")
    return parts


def _from_structure(node: ast.expr | None, numbers: Iterator[Any]) -> Any:
    match node:
        case ast.Name("number"):
            return next(numbers)
        case ast.Name("missing"):
            return None
        case ast.List(items):
            return tuple(_from_structure(item, numbers) for item in items)
        case ast.Dict(keys, items):
            return {
                _from_structure(key, iter(())): _from_structure(item, numbers)
                for key, item in zip(keys, items, strict=True)
            }
        case ast.Call(ast.Name("set"), items):
            return _as_set([_from_structure(item, numbers) for item in items])
    return ast.literal_eval(node) if node else None


def _as_set(items: list[Any]) -> set[Any]:
    """A self-check compares a set's items by their spelling, which suits only text and whole numbers."""
    rows = [item if isinstance(item, tuple) else (item,) for item in items]
    parts = [part for row in rows for part in row]
    if not all(type(part) in (str, int) for part in parts):
        raise ValueError("it holds more than text and whole numbers")
    return set(items)


def class_lines(matcher: labels, reference: Array, name: str) -> str:
    """From `value`, a flat array, to `sides`: -1 or 1 for each row. The task decides in which forms they may come."""
    classes = {"-1": -1, "1": 1, "+1": 1}
    for side, words in ((-1, matcher.negative), (1, matcher.positive)):
        classes |= dict.fromkeys(_normal(words), side)
    of_names = f"""\
classes = {spelt(classes)}
words = [unicodedata.normalize("NFKC", entry).strip().casefold() for entry in value]
found = [{{classes[key] for key in classes if key[1:] and key.isalpha() and key in word}} for word in words]
found = [set() if re.search({spelt(NEGATION.pattern)}, word) else each for word, each in zip(words, found, strict=True)]
sides = [classes.get(word, np.sum([*within])) for word, within in zip(words, found, strict=True)]"""
    is_named = "all(isinstance(entry, str) for entry in value)"
    refusal = spelt(difference(name, "other_coding"))
    if not takes_numbers(matcher, reference):
        return f"assert {is_named}, {refusal}\n{of_names}"
    of_numbers, codings = "", _codings(matcher, reference)
    if not matcher.has_asked_form(SCORES, reference):
        condition = " or ".join(f"set(value) <= {{{min(codes)}, {max(codes)}}}" for codes in codings)
        of_numbers = f"assert {condition}, {refusal}\n"
    is_coded = "set(value) <= {0, 1}"
    if matcher.either_sign:
        is_coded += " or set(value) == {1, 2}"
    is_positive = "value > 0" if codings == [{-1, 1}] else f"value == max(1, *value) if {is_coded} else value >= 0"
    of_numbers += f"sides = np.where({is_positive}, 1, -1)"
    return f"if {is_named}:\n{textwrap.indent(of_names, '    ')}\nelse:\n{textwrap.indent(of_numbers, '    ')}"


def takes_numbers(matcher: labels, reference: Array) -> bool:
    return bool(_codings(matcher, reference))


def _normal(words: Sequence[str]) -> list[str]:
    return [unicodedata.normalize("NFKC", word).strip().casefold() for word in np.array(words, str, ndmin=1).tolist()]


def _codings(matcher: labels, reference: Array) -> list[set[int]]:
    return [codes for codes in CLASS_CODES.values() if matcher.has_asked_form(np.array(sorted(codes)), reference)]
