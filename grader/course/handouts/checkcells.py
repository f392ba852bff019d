"""A handout's self-check cells: plain Python, written for one check each, that needs only the notebook."""

import ast
import builtins
import re
import textwrap
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np

from grader.checks.comparing.flaws import gaps
from grader.checks.comparing.ordering import likely_ties
from grader.checks.comparing.rows import ANY_ORDER, rows
from grader.checks.kinds.function import FunctionCheck
from grader.checks.kinds.test import Case, TestCheck
from grader.checks.kinds.value import ValueCheck
from grader.checks.matchers import (
    Matcher,
    by_kind,
    classes,
    close,
    custom,
    exact,
    flaw,
    labels,
    up_to_scale,
    up_to_sign,
)
from grader.checks.source import bindings
from grader.checks.source.selfcheck import FUNCTION
from grader.checks.values.forms import (
    SET,
    TABLE,
    UNNAMED,
    Array,
    Plain,
    Table,
    as_floats,
    has,
    is_text,
    row_count,
    shape_of,
)
from grader.checks.values.sampling import SYMBOLIC
from grader.checks.work import Call, Check, Reference, References
from grader.course.handouts import readers
from grader.course.handouts.fingerprints import (
    FITS_CLASSES,
    MAX_SHIFTS,
    WHY,
    Fingerprints,
    Near,
    of_classes,
    with_tolerances,
)
from grader.course.handouts.literals import NUMPY, Speller, quoted
from grader.course.handouts.readers import difference, flat, spelt
from grader.words.differences import DIFFERENCES
from grader.words.language import gettext, joined, translated

CANNOT_TELL = "This cell cannot tell whether it is right"
COMMENTS = (  # all that stand in the code of a self-check
    WHY,
    "1 and 1.0 are one label",
    "a DataFrame's index may hold a column",
    "in case you reused these names",
    "its length does not matter",
)
DETACH = 'value = value.detach() if hasattr(value, "detach") else value'
MODULES = ("collections.abc", "contextlib", "copy", "doctest", "hashlib", "numbers", "os", "re", "unicodedata")
OFTEN_REUSED = {"dict", "list", "map", "max", "str"}  # built-in names that beginners take for their own variables
MAX_RTOL = 0.5  # steps on a logarithmic scale cannot follow a much wider tolerance
UNMISTAKABLE = by_kind(rtol=1e-6, strict=True)  # a value so near to a known mistake is that mistake, for any matcher
WIDTH = 110  # of a line, before it is indented


def data_cell(files: Sequence[str]) -> str:
    """Says how to add missing data. No other cell depends on it."""
    if not files:
        return ""
    advice = gettext(
        "This notebook needs {files} from the handout's folder. In Colab, click the folder icon \n"
        "on the left and upload them there. In Jupyter, put them beside the notebook. Then run this cell again."
    )
    message = "\n        ".join(_f_string(line, files="', '.join(missing)") for line in advice.split("\n"))
    body = f"""\
files = {spelt(list(files))}
if missing := [file for file in files if not os.path.exists(file)]:
    raise FileNotFoundError(
        {message}
    )"""
    heading = gettext("Self-check: are the data files here?")
    return f"# {heading}\n{_function([body])}\n\n\n{FUNCTION}()"


def check_cell(check: Check, references: References, *, has_tensors: bool = False) -> str:
    """The cell for any kind of check, or "" if it gets none."""
    imports = set[str]()
    if isinstance(check, TestCheck):
        parts = _test(check)
    elif isinstance(check, FunctionCheck):
        parts = _calls(check, references.calls[check.name], imports)
    elif isinstance(check, ValueCheck):
        parts = _value(check, references.values[check.name])
    else:
        parts = [_fetch(check.name), _unjudged(check.name, gettext("{name} is set."))]
    if not parts:
        return ""
    if has_tensors:
        parts = [re.sub(r"(?m)^ *(?=value = np\.array\()", rf"\g<0>{DETACH}\n\g<0>", part) for part in parts]
    heading = gettext("Self-check of {name}. Run it after your answer. It does not count towards your grade.")
    function = _function(parts, "name", imports, is_ours=not isinstance(check, TestCheck))
    return f"# {heading.format(name=check.name)}\n{function}\n\n\n{FUNCTION}({quoted(check.name)})"


def can_tell(source: str) -> bool:
    """Whether passing this cell says that an answer is right."""
    return gettext(CANNOT_TELL) not in source


def _function(parts: list[str], parameter: str = "", imports: Collection[str] = (), *, is_ours: bool = True) -> str:
    """All is inside one function, so that none of the student's names is bound."""
    body = "\n\n".join(part.strip("\n") for part in parts if part)
    read = bindings.read(ast.parse(f"def _():\n{textwrap.indent(body, '    ')}").body[0]) if is_ours else set()
    modules = {*imports, *(module for module in MODULES if module.partition(".")[0] in read)}
    modules |= {NUMPY} if "np" in read else set()
    lines = []
    if modules:  # on one line, which keeps the cell short; the comments keep a linter's fixes off it
        lines.append(f"import {', '.join(sorted(modules))}" + "  # noqa" * (len(modules) > 1))
    if reused := sorted(read & OFTEN_REUSED):
        lines.append(f"from builtins import {', '.join(reused)}  # in case you reused these names  # noqa")
    text = "\n".join([*lines, "", body] if lines else [body])
    for comment in COMMENTS:
        text = text.replace(f"  # {comment}", f"  # {gettext(comment)}")
    return f"def {FUNCTION}({parameter}):\n{_indented(text)}"


def _indented(code: str) -> str:
    return textwrap.indent(code, "    ")


def _f_string(text: str, **expressions: str) -> str:
    """The code of a message whose placeholders are filled when the cell runs."""
    filled = text.format_map({name: f"{{{code}}}" for name, code in expressions.items()})
    return "f" * (filled != text or "{" in text) + quoted(filled)


def _printing(*sentences: str, **arguments: object) -> str:
    return f"print({spelt(joined(sentences).format_map(arguments))})"


def _fetch(name: str) -> str:
    advice = spelt(gettext("Store your answer under the name {name}, and run its cell.").format(name=name))
    return f"value = globals().get(name)\nassert value is not None and value is not ..., {advice}"


def _unjudged(name: str, known: str) -> str:
    return _printing(known, gettext("This cell cannot tell whether it is right: that is judged at grading."), name=name)


def _unread(name: str) -> str:
    return _printing(gettext("{name} has a layout that this cell cannot read, so it is left to grading."), name=name)


def _right(check: ValueCheck | FunctionCheck, prints: Fingerprints) -> str:
    said = [gettext("{name} is right for this data.")]
    if prints.is_loose:
        said = [gettext("{name} is roughly right for this data, and grading is more exact.")]
    if prints.is_sampled:
        said.append(gettext("This cell looked at {count} of its entries."))
    if check.draws and check.rules:
        said.append(gettext("Grading also tries other data and checks the task's rules."))
    elif check.draws:
        said.append(gettext("Grading also tries other data."))
    elif check.rules:
        said.append(gettext("Grading also checks the task's rules."))
    return _printing(*said, name=check.name, count=MAX_SHIFTS)


def _is_reproducible(matcher: Matcher, reference: Plain) -> bool:
    """A subclass, or a kind of entry, that is not known here may be judged in any way."""
    if not _is_plain(reference) or _opaque(reference):
        return False
    if type(matcher) in (up_to_sign, up_to_scale):
        return _is_numbers(reference)
    if type(matcher) is labels:
        return not isinstance(reference, Table) and not gaps(reference).any()
    return type(matcher) in (exact, close, by_kind) and getattr(matcher, "rtol", 0) <= MAX_RTOL


def _is_plain(value: Plain) -> bool:
    """Whether it is an array, or a table with names of its own."""
    if not isinstance(value, Table):
        return True
    is_distinct = len(set(map(readers.label, value))) == len(value)
    has_made_up_names = any(name == UNNAMED or name.startswith("level_") for name in value)
    return shape_of(value)[:1] == (TABLE,) and is_distinct and not has_made_up_names


def _opaque(value: Plain) -> bool:
    return any(map(readers.is_opaque, value.values() if isinstance(value, Table) else [value]))


def _compared(table: Table) -> Table:
    return Table({title: column for title, column in table.items() if not readers.is_opaque(column)})


def _has_ties(value: Plain) -> bool:
    """Whether the grader would let some of its rows change places."""
    if not isinstance(value, Table) or value.source or row_count(value) < 2:
        return False
    return next(likely_ties(value, is_hidden=False), None) is not None


@dataclass
class Comparison:
    """As much of a check's comparison as its cell makes."""

    matcher: Matcher  # entry by entry
    is_sorted: bool = False  # each column is sorted first, since the rows may come in other orders
    leaves_out: str = ""  # what else the grader compares


def _comparison(matcher: Matcher, right: Plain) -> Comparison | None:
    order = matcher.order if type(matcher) is rows else None
    inner = (matcher.match or by_kind()) if type(matcher) is rows else matcher
    is_table = isinstance(right, Table) and row_count(right) > 1
    compared = _compared(right) if isinstance(right, Table) and is_table else right
    if not isinstance(inner, Matcher) or not _is_plain(right) or not _is_reproducible(inner, compared):
        return None
    if is_table and not len(compared):
        return None
    left_out = [gettext("the dates or bands")] * _opaque(right)
    is_sorted = _has_ties(right) or (order is not None and shape_of(right) != (TABLE, 1))
    columns = right.values() if isinstance(right, Table) else [right]
    if is_sorted and (type(inner) not in (exact, close, by_kind) or any(each.dtype.kind == "O" for each in columns)):
        return None
    if is_sorted and len(shape_of(right)) > 1:
        left_out.append(gettext("how the values make up rows"))
    if order not in (None, ANY_ORDER) or (order is None and is_sorted):
        left_out.append(gettext("the order"))
    return Comparison(inner, is_sorted, gettext(" and ").join(left_out))


def _mistakes(check: ValueCheck, reference: Reference) -> list[tuple[str, Plain]]:
    """Those that an answer of the right form can be."""
    hinted = zip((translated(mistake.hint) for mistake in check.mistakes), reference.mistakes, strict=True)
    fitting = [(hint, value) for hint, value in hinted if not flaw(value, reference.value)]
    return [(hint, value) for hint, value in fitting if not check.matcher.matches(value, reference.value)]


def _value(check: ValueCheck, reference: Reference) -> list[str]:
    name, right, matcher = check.name, reference.value, check.matcher
    mistakes, lines = _mistakes(check, reference), [_fetch(name)]
    is_any_order = type(matcher) is rows and matcher.order == ANY_ORDER
    if isinstance(right, Table) and SET in right and (is_any_order or type(matcher) in (exact, close, by_kind)):
        if not is_any_order:
            lines.append(_assertion("isinstance(value, collections.abc.Set)", difference(name, "should_be_set")))
            matcher = rows(ANY_ORDER, matcher)
        right, is_any_order = right[SET].squeeze(), True
        mistakes = [(hint, each[SET].squeeze()) for hint, each in mistakes if isinstance(each, Table)]
    if is_any_order and not isinstance(right, Table):
        lines.append("value = [*value] if isinstance(value, collections.abc.Set) else value")
    comparison = _comparison(matcher, right)
    refuses_other_shapes = type(matcher) in (custom, classes, exact, close, by_kind, labels, up_to_sign, up_to_scale)
    if not comparison and not (refuses_other_shapes and _is_plain(right)):
        return [_fetch(name), _unjudged(name, gettext("{name} is set."))]
    prints = Fingerprints(comparison.matcher if comparison else UNMISTAKABLE)
    is_sorted = bool(comparison and comparison.is_sorted)
    is_floats = _is_floats(right, prints.matcher) and type(matcher) is not classes
    if is_floats:  # so is a mistake, in whatever type the solver gave it
        mistakes = [(hint, as_floats(each)) for hint, each in mistakes if _is_numbers(each)]
        mistakes = [(hint, each) for hint, each in mistakes if _is_floats(each, prints.matcher)]
    lines.append(_reading(name, right, prints.matcher, is_floats=is_floats, is_sorted=is_sorted))
    hints: dict[str, str] = {}
    for hint, each in mistakes if comparison or not _opaque(right) else []:
        hints.setdefault(_fingerprint(each, prints, is_sorted=is_sorted, is_answer=False), hint)
    if hints:
        lines += ["hints = {", *(f"    {fingerprint}: {spelt(hint)}," for fingerprint, hint in hints.items()), "}"]
    known = _fits(right, prints.matcher, "mistake")
    if not comparison:
        lines += ["for mistake, hint in hints.items():", f'    assert not {known}, f"{name}: {{hint}}"'] * bool(hints)
        lines.append(_unjudged(name, gettext("{name} has the right form.")))
    else:
        is_right = _fits(right, prints.matcher, _fingerprint(right, prints, is_sorted=is_sorted))
        if hints:
            wrong = quoted(gettext(DIFFERENCES["other_value"]))
            lines.append(f"made = [hints[mistake] for mistake in hints if {known}]")
            lines.append(f'assert {is_right}, "{name}: " + (made[0] if made else {wrong})')
        else:
            lines.append(_assertion(is_right, difference(name, "other_value")))
        partly = (
            gettext("{name} has the right values."),
            gettext("This cell cannot tell whether it is right: grading also checks {rest}."),
        )
        rest = comparison.leaves_out
        lines.append(_printing(*partly, name=name, rest=rest) if rest else _right(check, prints))
    label = readers.LABEL if isinstance(right, Table) and readers.needs_label([right]) else ""
    fits = FITS_CLASSES if type(prints.matcher) is labels else prints.code(for_floats=is_floats)
    return [label, readers.ORDER * is_sorted, fits if comparison or hints else "", "\n".join(lines)]


def _is_floats(value: Plain, matcher: Matcher) -> bool:
    """Whether it is an array whose every entry has a tolerance."""
    if isinstance(matcher, labels) or not _is_numbers(value) or not matcher.matches(value, value):
        return False
    return all(isinstance(entry, Near) for entry in flat(with_tolerances(value, matcher)))


def _is_numbers(value: Plain) -> TypeGuard[Array]:
    return not isinstance(value, Table) and not is_text(value) and bool(np.isfinite(as_floats(value)).all())


def _assertion(condition: str, message: str) -> str:
    line = f"assert {condition}, {spelt(message)}"
    return line if len(line) <= WIDTH else f"assert {condition}, (\n    {spelt(message)}\n)"


def _reading(name: str, reference: Plain, matcher: Matcher, *, is_floats: bool, is_sorted: bool) -> str:
    """Checks the form of `value`, and leaves what `_fits` tests."""
    if isinstance(reference, Table):
        layout = readers.other_layout(reference)
        unread = f"if {layout}:\n    {_unread(name)}\n    return\n" if layout else ""
        return unread + _table_reading(name, reference, is_sorted=is_sorted)
    shape = reference.shape
    if is_floats:
        form = gettext("it should be {shape} numbers.") if shape else gettext("it should be a single number.")
    else:
        form = gettext(DIFFERENCES["should_have_shape" if shape else "should_be_single"])
    wanted = form.format(shape=" × ".join(map(str, shape)))
    source = "[*value.values()] if isinstance(value, dict) else value" if len(shape) == 1 else "value"
    has_form = f"value.shape == {shape}" + " and not isinstance(value.flat[0], str)" * is_floats
    lines = [f"value = np.array({source}, object).squeeze()", _assertion(has_form, f"{name}: {wanted}")]
    if is_sorted:
        lines.append("value = np.array(sorted(value.flat, key=order), object)")
    if is_floats:
        lines.append("value = value.astype(complex).real.ravel()")
        lines.append(_assertion("np.isfinite(value).all()", difference(name, "not_finite")))
    elif len(shape) != 1:
        lines.append("value = value.ravel()")
    if isinstance(matcher, labels):
        lines.append(readers.class_lines(matcher, reference, name))
    if isinstance(matcher, up_to_scale):
        lines.append("value = value / (np.linalg.norm(value) or 1)  # its length does not matter")
    return "\n".join(lines)


def _table_reading(name: str, reference: Table, *, is_sorted: bool) -> str:
    count = shape_of(reference)[1]
    if count == 1:  # which labels belong may be the very question
        return "\n".join(
            [
                readers.table_lines([reference], f"len(value.columns) < {len(reference)}"),
                _assertion("table", difference(name, "should_be_labelled")),
                "entries = [entry for key in sorted(table) for entry in [key, *table[key]]]",
            ]
        )
    column = "sorted(table[title], key=order)" if is_sorted else "table[title]"
    titles = spelt(sorted(map(readers.label, _compared(reference)))) if _opaque(reference) else "sorted(wanted)"
    form = difference(name, "should_be_table", rows=count, columns=", ".join(reference))
    return "\n".join(
        [
            f"wanted = {spelt([readers.label(title) for title in reference])}",
            readers.table_lines(
                [reference], f"{'label' if readers.needs_label([reference]) else 'str'}(level) in wanted"
            ),
            _assertion(f"set(table) == set(wanted) and max(map(len, table.values())) == {count}", form),
            f"columns = [{column} for title in {titles}]",
        ]
    )


def _fingerprint(value: Plain, prints: Fingerprints, *, is_sorted: bool, is_answer: bool = True) -> str:
    """As code. A table of several rows has one for each column."""
    matcher = prints.matcher

    def of(items: Any) -> str:
        return prints.of(sorted(flat(items), key=readers.order) if is_sorted else flat(items), is_answer=is_answer)

    if isinstance(value, Table) and shape_of(value) == (TABLE, 1):
        return quoted(prints.of(readers.labelled_entries(value, matcher), is_answer=is_answer))
    if isinstance(value, Table):
        columns = sorted(with_tolerances(value, matcher).items(), key=lambda column: readers.label(column[0]))
        return spelt(tuple(of(column) for title, column in columns if title in _compared(value)))
    if isinstance(matcher, labels):
        return quoted(of_classes(_sides(value, matcher)))
    return quoted(of(with_tolerances(value, matcher)))


def _fits(reference: Plain, matcher: Matcher, fingerprint: str) -> str:
    """An expression that is true if what `_reading` left has this fingerprint."""
    if isinstance(reference, Table):
        is_one_row = shape_of(reference) == (TABLE, 1)
        return f"fits(entries, {fingerprint})" if is_one_row else f"all(map(fits, columns, {fingerprint}))"
    if isinstance(matcher, labels) and matcher.either_sign and readers.takes_numbers(matcher, reference):
        signs = "((1,) if isinstance(value[0], str) else (1, -1))"  # names must be the right way round
        return f"any(fits(sign * np.array(sides), {fingerprint}) for sign in {signs})"
    if isinstance(matcher, up_to_sign | up_to_scale):
        return f"any(fits(sign * value, {fingerprint}) for sign in (1, -1))"
    return f"fits({'sides' if isinstance(matcher, labels) else 'value'}, {fingerprint})"


def _sides(value: Any, matcher: labels) -> list[int]:
    return [int(side) for side in np.nan_to_num(matcher._sides(value), nan=2)]  # 2 is no student's side


def _listed(items: list[str]) -> str:
    line = f"[{', '.join(items)}]"
    return line if len(line) <= WIDTH - 40 else "[\n" + "".join(f"    {item},\n" for item in items) + "]"


def _calls(check: FunctionCheck, calls: list[Call], imports: set[str]) -> list[str]:
    name = check.name
    fetch = "function = globals().get(name)\n"
    advice = gettext("Define a function named {name}, and run its cell.")
    fetch += _assertion("callable(function)", advice.format(name=name))
    speller = Speller(taken=_CELL_NAMES)
    try:
        arguments = [speller.spell(list(call.arguments)) for call in calls]
    except ValueError:
        return [fetch, _unjudged(name, gettext("{name} is defined."))]
    imports |= speller.imports
    spelt_calls = list(zip(arguments, calls, strict=True))
    returning = [(text, call) for text, call in spelt_calls if not call.raises]
    raising = [f"({text}, {quoted(call.raises)})" for text, call in spelt_calls if call.raises]
    prints = Fingerprints(check.matcher)
    reader, right, mistakes = _results(check, [call for _, call in returning], prints)
    lines = [fetch]
    if returning:
        lines.append(f"calls = {_listed([text for text, _ in returning])}")
        lines.append("results = [function(*copy.deepcopy(arguments)) for arguments in calls]")
    if right:
        tables = [each for _, call in returning if isinstance(each := call.value, Table) and _is_plain(each)]
        if layout := next(filter(None, (readers.other_layout(table, "result") for table in tables)), ""):
            lines.append(f"if any({layout} for result in results):\n    {_unread(name)}\n    return")
        hints = [
            _assertion(f"not all(map(fits, map(entries_of, results), {_listed(each)}))", f"{name}: {hint}")
            for hint, each in mistakes
        ]
        said = gettext("{name}({arguments}) gave {result}, which is not right.")
        wrong = f"raise AssertionError({_f_string(said, **_CALL, result='result!r:.200')})"
        lines.append(f"answers = {_listed(right)}")
        lines.append("for arguments, result, answer in zip(calls, results, answers, strict=True):")
        lines.append(_indented("if not fits(entries_of(result), answer):\n" + _indented("\n".join([*hints, wrong]))))
    if raising:
        message = _f_string(gettext("{name}({arguments}) should raise {error}."), **_CALL, error="error")
        lines.append(f"for arguments, error in {_listed(raising)}:\n{_MUST_RAISE}, {message}")
    lines.append(_right(check, prints) if right or not returning else _unjudged(name, gettext("{name} runs.")))
    return [reader, prints.code() if right else "", *speller.definitions, "\n".join(lines)]


_CELL_NAMES = {"name", "function", "calls", "results", "answers", "arguments", "result", "answer", "error", "label"}
_CELL_NAMES |= {"raised", "entries_of", "fits", "rounded", "plain", *MODULES, *vars(builtins)}
_CALL = {"name": "name", "arguments": "str(arguments)[1:-1]:.200"}
_MUST_RAISE = """\
    raised = []
    try:
        function(*arguments)
    except Exception as exception:
        raised = [kind.__name__ for kind in type(exception).__mro__]
    assert error in raised"""


def _results(
    check: FunctionCheck, calls: list[Call], prints: Fingerprints
) -> tuple[str, list[str], list[tuple[str, list[str]]]]:
    """The code of `entries_of`, the fingerprints of the right results, and those of each mistake's. Or none of them."""
    matcher, values = check.matcher, [call.value for call in calls]
    is_elementwise = type(matcher) in (exact, close, by_kind)
    if not calls or not is_elementwise or not all(_can_judge_result(matcher, value) for value in values):
        return "", [], []
    tables = [value for value in values if isinstance(value, Table) and not readers.is_structure(value)]
    are_tables = len(tables) == len(values)
    if are_tables:
        reader = _table_reader(tables)
    elif any(isinstance(value, Table) for value in values):
        reader = f"{readers.LABEL}\n{readers.NESTED}"
    else:
        reader = readers.ARRAY

    def of(value: Plain, call: Call, *, is_answer: bool) -> str:
        if has(value, SYMBOLIC):
            raise ValueError("no answer can be it")
        if are_tables and isinstance(value, Table) and not readers.is_structure(value):
            entries = readers.labelled_entries(value, matcher)
        else:
            result = readers.rebuilt(value, matcher, is_dict=call.text.startswith("{"))
            entries = readers.defined(reader, "entries_of")(result)
        if not all(isinstance(entry, str | int | float) for entry in entries):
            raise ValueError("it holds an object")
        return quoted(prints.of(entries, is_answer=is_answer))

    try:
        right = [of(call.value, call, is_answer=True) for call in calls]
    except ValueError:
        return "", [], []
    mistakes = []
    for index, mistake in enumerate(check.mistakes):
        with suppress(ValueError):
            mistakes.append(
                (translated(mistake.hint), [of(call.mistakes[index], call, is_answer=False) for call in calls])
            )
    return reader, right, mistakes


def _can_judge_result(matcher: Matcher, result: Plain) -> bool:
    if readers.is_structure(result):
        return not (has(result, SET) and _opaque(result)) and _is_reproducible(matcher, np.array(0))
    return _is_reproducible(matcher, result) and not _has_ties(result)


def _table_reader(tables: list[Table]) -> str:
    titles = {title for table in tables for title in (table if shape_of(table) != (TABLE, 1) else table.index)}
    lines = readers.table_lines(tables, f"str(level) in {spelt(sorted(titles))}")
    lines += "\nreturn [entry for key in sorted(table) for entry in [key, *table[key]]]"
    label = f"{readers.LABEL}\n" * readers.needs_label(tables)
    return f"{label}def entries_of(value):\n{_indented(lines)}"


def _test(check: TestCheck) -> list[str]:
    shown = [case for case in check.cases if case.shown.strip()]
    if not shown or any(case.style == "cell" for case in check.cases):
        return []
    parts = [_case(case, number, is_alone=len(shown) == 1) for number, case in enumerate(shown, 1)]
    if check.has_hidden_part:
        hidden = gettext("This cell cannot tell whether it is right: there are hidden tests too.")
        said = _printing(gettext("{name} passes the tests shown."), hidden, name=check.name)
    else:
        said = _printing(gettext("{name} passes its tests."), name=check.name)
    return ["import doctest" * any(case.style == "doctest" for case in shown), *parts, said]


def _case(case: Case, number: int, *, is_alone: bool) -> str:
    """Each runs on a copy of the notebook's variables, as in grading."""
    source, hint = case.shown.strip("\n"), "".join(f"# {line}\n" for line in translated(case.hint).splitlines())
    if case.style == "doctest":
        message = _f_string(gettext("{name}: an example gave something else, as shown above."), name="name")
        # IPython takes >>> off the start of a line, even inside a string, and no example would be left to fail.
        lines = "".join(f"    {line!r},\n" for line in source.split("\n"))
        return f"""{hint}examples = [\n{lines}]
test = doctest.DocTestParser().get_doctest("\\n".join(examples), globals(), name, None, 0)
failures = doctest.DocTestRunner(verbose=False).run(test).failed
assert not failures, {message}"""
    if _works_in_a_function(source):
        return hint + source if is_alone else f"{hint}def test_{number}():\n{_indented(source)}\n\ntest_{number}()"
    return f'{hint}exec(__import__("textwrap").dedent({_block(source)}), globals().copy())'


def _block(text: str) -> str:
    """A string that reads as it stands, and may be indented."""
    quotes = next((quotes for quotes in ('"""', "'''") if quotes not in text), None)
    return f"r{quotes}\n{text}\n{quotes}" if quotes else quoted(text)


def _works_in_a_function(source: str) -> bool:
    """Not if it rebinds a name of the notebook's, reads one that the cell hides, or has text of several lines."""
    try:
        statements = ast.parse(source).body
        inside = ast.parse(f"def _():\n{_indented(source)}")
        compile(inside, "", "exec")
    except SyntaxError:
        return False
    function: Any = inside.body[0]
    if list(map(ast.dump, function.body)) != list(map(ast.dump, statements)) or bindings.made_global(function):
        return False
    bound, from_outside = set[str](), set[str]()
    for statement in statements:
        targets = bindings.bound(statement.target) if isinstance(statement, ast.For) else []
        from_outside |= bindings.read(statement) - bound - set(targets)
        bound.update(bindings.bound(statement))
    is_hidden = any(re.fullmatch(r"name|examples|test|failures|test_\d+", name) for name in from_outside)
    return not is_hidden and not from_outside & (bound | {"globals", "locals", "vars", "dir", "eval", "exec"})
