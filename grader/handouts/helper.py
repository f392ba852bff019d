"""What runs when a student runs a self-check. `bundle.py` copies it into each handout, with all that it imports.

It reads an answer with the grader's own code, and compares it with fingerprints. It must work on Python 3.10.
"""

import builtins
import copy
import doctest
import hashlib
import math
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grader.checks.comparing.flaws import aligned
from grader.checks.values.class_names import classes_of, codings_of, sides_of
from grader.checks.values.converting import as_labelled, as_plain, as_result
from grader.checks.values.entries import MISSING, TIME_MARK
from grader.checks.values.forms import forms_of_answer
from grader.checks.values.plain import (
    NESTED,
    Array,
    Plain,
    Table,
    as_floats,
    has,
    is_text,
    shape_of,
    time_columns,
    without_order,
    words,
)
from grader.checks.values.previews import spelling_of
from grader.checks.values.sampling import SLOPE, SYMBOLIC

Json = dict[str, Any]
Columns = dict[str, Array]
WRONG, UNSURE, RIGHT = range(3)
SHIFTS = 36  # in a step, so that one digit spells a shift
EXACT = "="  # in place of a shift
WHOLE = 1e-9  # by which a float may miss a whole number and still be it


def run(name: str | None, itself: Any, scope: Json, handout: Json) -> None:
    """With no name, it only sets up."""
    if name is None:
        setattr(builtins, itself.__name__, itself)  # so that it outlives %reset
        if missing := [file for file in handout["files"] if not os.path.exists(file)]:
            raise FileNotFoundError(handout["words"]["no_data"].format(files=", ".join(missing)))
        return
    judge, check = handout["checks"][name]
    print(judge(name, check, scope, handout["words"]).replace("{name}", name))


def refuse(text: str, **parts: object) -> AssertionError:
    error = AssertionError(text.format_map(parts))
    vars(error)["_render_traceback_"] = lambda: [f"AssertionError: {error}"]  # Jupyter shows this, and none of our code
    return error


def is_there(name: str, check: Json, scope: Json, said: Json) -> str:
    if scope.get(name) is None or scope[name] is ...:
        raise refuse(said["unset"], name=name)
    return str(said["unjudged"])


def check_value(name: str, check: Json, scope: Json, said: Json) -> str:
    is_there(name, check, scope, said)
    value, answer = scope[name], check["answer"]
    forms = [each for each in forms_of_answer(value, {answer["shape"]}) if shape_of(each) == answer["shape"]]
    if not forms:
        raise refuse("{name}: {form}", name=name, form=check["form"])
    verdict = max(judged(form, answer) for form in forms)
    for hint, mistake in check["mistakes"] if verdict != RIGHT else ():
        if any(judged(form, mistake) == RIGHT for form in forms):
            raise refuse("{name}: {hint}", name=name, hint=hint)
    if verdict == WRONG:
        raise refuse("{name}: {wrong}", name=name, wrong=said["wrong"])
    if "spellings" in check:  # its form is the task
        objection = check["spellings"].get(digest(spelling_of(forms[0])))
        if objection:
            raise refuse("{name}: {wrong}", name=name, wrong=objection)
        verdict = UNSURE if objection is None else verdict
    if max(map(time_columns, forms)) < check.get("time_columns", 0):
        verdict = UNSURE
    return str(check["right"] if verdict == RIGHT else said["unsure"])


def check_bound(name: str, check: Json, scope: Json, said: Json) -> str:
    is_there(name, check, scope, said)
    try:
        value = as_plain(scope[name])
    except (TypeError, ValueError):
        raise refuse("{name}: {wrong}", name=name, wrong=check["wrong"]) from None
    if isinstance(value, Table):
        return str(said["unjudged"])
    least, most = map(float, check["bounds"])
    if is_text(value) or not ((value >= least) & (value <= most)).all():
        raise refuse("{name}: {wrong}", name=name, wrong=check["wrong"])
    return str(check["right"])


def check_function(name: str, check: Json, scope: Json, said: Json) -> str:
    variable, *attributes = name.split(".")
    function = scope.get(variable)
    for attribute in attributes:
        function = getattr(function, attribute, None)
    if not callable(function):
        raise refuse(said["undefined"], name=name)
    made: Json = {}
    exec(check["arguments"], made)
    results = []
    for arguments, (error, answer) in zip(made["calls"], check["calls"], strict=True):
        spelt = str(arguments)[1:-1][:200]
        if not error:
            result = function(*copy.deepcopy(arguments))
            results.append((spelt, result, judged(as_result(result), answer)))
        elif error not in raised_by(function, arguments):
            raise refuse(said["should_raise"], name=name, arguments=spelt, error=error)
    verdict = min((verdict for _, _, verdict in results), default=RIGHT if made["calls"] else UNSURE)
    for hint, answers in check["mistakes"] if verdict != RIGHT else ():
        if all(judged(as_result(own[1]), each) == RIGHT for own, each in zip(results, answers, strict=True)):
            raise refuse("{name}: {hint}", name=name, hint=hint)
    for spelt, result, _ in (each for each in results if each[2] == WRONG):
        raise refuse(said["wrong_call"], name=name, arguments=spelt, result=repr(result)[:200])
    return str(check["right"] if verdict == RIGHT else said["unsure"])


def raised_by(function: Callable[..., object], arguments: list[object]) -> list[str]:
    try:
        function(*arguments)
    except Exception as error:
        return [kind.__name__ for kind in type(error).__mro__]
    return []


def check_test(name: str, check: Json, scope: Json, said: Json) -> str:
    """Each case runs on a copy of the notebook's variables, as in grading. One that fails is shown."""
    for style, source, hint in check["cases"]:
        try:
            if style != "doctest":
                exec(source, dict(scope))
            elif (
                doctest.DocTestRunner(verbose=False)
                .run(doctest.DocTestParser().get_doctest(source, scope, name, None, 0))
                .failed
            ):
                raise refuse(said["example"], name=name)
        except Exception:
            print(source if style != "doctest" else "", hint, sep="\n")
            raise
    return str(check["right"])


def judged(value: Plain, answer: Json) -> int:
    """Each of the answer's prints is `enough` to be right, or `needed`, or both. In between, it cannot tell."""
    best, is_excluded = WRONG, False
    for each in answer["prints"]:
        with np.errstate(all="ignore"):
            verdict = max((agreement(columns, each) for columns in views(value, each)), default=WRONG)
        best = max(best, verdict) if each["enough"] else best
        if each["needed"] and verdict == WRONG:
            is_excluded |= "provided" not in each or judged(value, each["provided"]) == RIGHT
    return best if best == RIGHT else WRONG if is_excluded else UNSURE


def agreement(columns: Columns | None, fingerprint: Json) -> int:
    if columns is None:
        return UNSURE
    by_key = {digest(title): column for title, column in columns.items()}
    if by_key.keys() != fingerprint["columns"].keys():
        return WRONG
    return min(max(fits(by_key[key], each) for each in marks) for key, marks in fingerprint["columns"].items())


def views(value: Plain, how: Json) -> Iterator[Columns | None]:
    """The ways in which its columns may be compared. None stands for one that cannot be followed here."""
    kind = how["view"]
    if kind == "symbolic":
        yield sampled_columns(value, how) if isinstance(value, Table) and "owners" in value else None
        return
    if how.get("any_order"):
        value = without_order(value)
    if has(value, SYMBOLIC):
        yield None
    elif isinstance(value, Table):
        for table in tables(value, how):
            yield in_order(part_of(table, how), kind, how.get("keys", [])) if table else table
    elif kind == "sides":
        if not how["codings"] or is_text(value) or codings_of(value) & set(how["codings"]):
            sides = sides_of(value, how["negative"], how["positive"], either_sign=how["either_sign"])
            for sign in (1, -1) if how["either_sign"] and not is_text(value) else (1,):
                yield {"": sign * sides.reshape(value.shape)}
    elif kind == "classes":
        names = classes_of(value, how["by_code"])
        firsts = {name: number for number, name in enumerate(dict.fromkeys(names))}
        yield {"": np.array([firsts[name] for name in names] if how["any_names"] else names).reshape(value.shape)}
    elif kind in ("sign", "scale", "band"):
        if not is_text(value):
            unit = np.linalg.norm(as_floats(value)) if kind == "scale" else np.array(how.get("unit", 1))
            for sign in (1,) if kind == "band" else (1, -1):
                yield {"": sign * as_floats(value) / unit} if unit.shape in ((), value.shape) else {}
    elif kind == "sizes":
        yield {"": value if is_text(value) else abs(as_floats(value))}
    elif kind == "plain" or not value.ndim:
        yield {"": value}
    else:
        columns = {str(number): column for number, column in enumerate(value.reshape(len(value), -1).T)}
        yield in_order(columns, kind, []) | {"": np.array(value.shape)}


def tables(value: Table, how: Json) -> Iterator[Columns | None]:
    """Which labels belong to a table of one row may be the very question, so only the titles of others are known."""
    if titles := how.get("titles"):
        named: Any = aligned(value, Table(dict.fromkeys(titles, np.zeros(0))))
        yield {title: column for title, column in named.items() if title in titles or title not in named.index}
        return
    yield dict(value)
    if value.index:
        yield {title: column for title, column in value.items() if title not in value.index}
    if how.get("source") == "series" and (series := as_labelled(value)):
        yield dict(series)
    if how.get("has_index") and not has(value, NESTED):
        yield None


def part_of(columns: Columns, how: Json) -> Columns:
    """Only some columns, or what is certain of a ranking: the rows that are `kept`, and of a Series all values.

    Where any order will do, it is first ranked `by` a column, or with None by its values.
    """
    if "only" in how:
        return {title: column for title, column in columns.items() if title in how["only"]}
    if "kept" not in how or len({column.shape for column in columns.values()}) > 1:
        return columns
    if "by" not in how:
        return {title: column[: how["kept"]] for title, column in columns.items()}
    ranked = np.concatenate(list(columns.values())) if how["by"] is None else columns.get(how["by"])
    if ranked is None or is_text(ranked) or (how["by"] is None and len(ranked) != len(columns)):
        return {}
    order = np.argsort(how["sign"] * as_floats(ranked), kind="stable")
    if how["by"] is not None:
        return {title: column[order[: how["kept"]]] for title, column in columns.items()}
    labels = list(columns)
    return {labels[at] if rank < how["kept"] else f" {rank}": columns[labels[at]] for rank, at in enumerate(order)}


def in_order(columns: Columns, kind: str, sorted_by: list[str]) -> Columns:
    """As they are, or each "sorted" by itself, or sorted as "rows" among neighbours with equal keys.

    A Series or a dict is "pooled" by label, or "listed" as it stands, so that no entry can be guessed by itself.
    """
    if kind in ("pooled", "listed"):
        titles = sorted(columns) if kind == "pooled" else list(columns)
        entries = {title: columns[title].ravel().tolist() for title in titles}
        texts = [
            each for title, own in entries.items() for each in [title, str(len(own)), *own] if isinstance(each, str)
        ]
        others = [each for own in entries.values() for each in own if not isinstance(each, str)]
        return {"labels": np.array(texts), "": np.array(others, object)}
    if kind not in ("sorted", "rows") or len({column.shape for column in columns.values()}) != 1:
        return dict(columns)
    keys = {title: words(each) if is_text(each) else as_floats(each) for title, each in sorted(columns.items())}
    if kind == "sorted":
        return {title: column[np.argsort(keys[title])] for title, column in columns.items()}
    floats_first = sorted(keys.values(), key=lambda key: (key % 1 == 0).all() if key.dtype.kind == "f" else True)
    stated = [columns[title] for title in sorted_by if title in columns]
    order = np.lexsort([*floats_first, *(np.cumsum(np.r_[False, each[1:] != each[:-1]]) for each in stated)])
    return {title: column[order] for title, column in columns.items()}


def sampled_columns(value: Table, how: Json) -> Columns:
    """An expression's values, or its slopes, at the points where the answer has them."""
    count = len(value["owners"])
    parts = [value.get(SLOPE + symbol) for symbol in how["slopes"]] or [value["values"]]
    if not count or any(part is None for part in parts):
        return {}
    samples = np.hstack([np.array(part, float).reshape(count, -1).view(complex)[:, how["points"]] for part in parts])
    for row, relation in zip(samples, value["relations"], strict=True):
        if relation and row.any():  # both sides may be multiplied by a number
            first = row[np.flatnonzero(row)[0]]
            row /= abs(first) if relation.startswith("<") else first
    items = value["items"].ravel()
    rows = [
        (items[owner], relation, row)
        for owner, relation, row in zip(value["owners"], value["relations"], samples, strict=True)
    ]
    if how["any_order"] or value[SYMBOLIC].tolist() == ["set"]:
        rows.sort(key=lambda each: [f"{part + 0:.5g}" for part in np.round(each[2], 9).view(float)])
    return {"": np.array([row for _, _, row in rows]).view(float), "items": np.array([each[:2] for each in rows])}


def digest(content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:10]


def rounded_digest(column: Array) -> str:
    noise = 1e-12 * np.abs(column[np.isfinite(column)]).max(initial=0)
    return digest([column.shape, ["0" if abs(each) <= noise else f"{each:.12g}" for each in column.ravel().tolist()]])


def token(entry: Any, mark: Json) -> str:
    """Of an entry that has no tolerance."""
    if entry == MISSING:
        return "nan"
    if isinstance(entry, str):
        spelt = {"strict": entry, "dates": entry.rstrip(TIME_MARK), "words": str(words(np.array(entry)))}
        return "text " + spelt[mark["text"]]
    if isinstance(entry, float) and (not math.isfinite(entry) or abs(entry - round(entry)) > WHOLE):
        return repr(entry)
    return hex(round(entry))


def steps_of(numbers: Array, mark: Json) -> Array:
    """A relative tolerance is the same everywhere on a logarithmic scale."""
    rtol, floor, step = mark["scale"]
    return np.asarray((np.sign(numbers) * np.log1p(rtol * np.abs(numbers) / floor) if rtol else numbers / floor) / step)


def fits(column: Array, mark: Json) -> int:
    """Numbers are hashed in steps of two tolerances. A shift for each puts the answer in the middle of its step."""
    if "rounded" in mark:
        return RIGHT if not is_text(column) and rounded_digest(as_floats(column)) in mark["rounded"] else WRONG
    entries, shifts = column.ravel()[:: mark.get("every", 1)], mark.get("shifts", "")
    is_near = np.array([shift != EXACT for shift in shifts or EXACT * entries.size], bool)
    if is_near.size != entries.size or (shifts and is_text(column)):
        return WRONG
    tokens = [token(entry, mark) for entry in entries[~is_near].tolist()]
    if not shifts:
        return RIGHT if digest([column.shape, tokens, []]) == mark["digest"] else WRONG
    own = as_floats(entries[is_near])
    steps = steps_of(own, mark) - np.array([int(shift, SHIFTS) / SHIFTS for shift in shifts if shift != EXACT])
    if (
        not np.isfinite(steps).all()
        or digest([column.shape, tokens, [round(each) for each in steps.tolist()]]) != mark["digest"]
    ):
        return WRONG
    # So it is within a step of the answer, and its place in that step tells how far off it is.
    rtol, floor, step = mark["scale"]
    width = step * (floor / rtol + np.abs(own) if rtol else np.full(own.shape, floor))
    off = np.abs(steps - steps.round())
    slack = 0.5 / SHIFTS + 1.01 * rtol * off  # the shift is rounded, and the scale bends
    least, most = np.maximum(off - slack, 0) * width, (off + slack) * width
    atol, relative, of_largest = mark["tolerance"]
    tolerance = atol + relative * np.abs(own) + of_largest * np.abs(own).max()
    if mark.get("as_vector"):
        least, most = np.array(np.linalg.norm(least)), np.array(np.linalg.norm(most))
    if (least > tolerance * (1.01 + 2 * relative)).any():
        return WRONG
    return RIGHT if (most <= tolerance * (0.99 - relative)).all() and "every" not in mark else UNSURE
