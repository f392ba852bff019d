"""The self-check of a function, which makes the published calls."""

import builtins
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from grader.checks.kinds.function import FunctionCheck
from grader.checks.matchers import Matcher
from grader.checks.references import Call
from grader.checks.values.forms import SET, TABLE, Plain, Table, has, shape_of
from grader.checks.values.sampling import SYMBOLIC
from grader.course.handouts import readers
from grader.course.handouts.cells.comparable import (
    ELEMENTWISE,
    has_opaque,
    has_ties,
    is_plain,
    is_reproducible,
    roundings,
)
from grader.course.handouts.cells.writing import (
    MODULES,
    WIDTH,
    assertion,
    f_string,
    indented,
    say_right,
    say_unjudged,
    say_unread,
)
from grader.course.handouts.fingerprints import Fingerprints
from grader.course.handouts.literals import Speller, quoted
from grader.course.handouts.readers import spelt
from grader.words.language import gettext, translated

LIST_WIDTH = WIDTH - 40  # which leaves room for the code around a list
# The cell's own names, which a function among the arguments must not take.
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


@dataclass
class Expected:
    """What the calls should give, as code."""

    reader: str  # defines `entries_of`
    right: list[str]  # a fingerprint for each call
    mistakes: list[tuple[str, list[str]]]  # each one's hint, and its fingerprints


def function_parts(check: FunctionCheck, calls: list[Call], imports: set[str]) -> list[str]:
    """The helper functions that the cell needs, and then its own lines. It adds their modules to `imports`."""
    name = check.name
    variable, *attributes = name.split(".")
    found = f"globals().get({quoted(variable) if attributes else 'name'})"
    for attribute in attributes:
        found = f"getattr({found}, {quoted(attribute)}, None)"
    fetch = f"function = {found}\n"
    advice = gettext("Define a function named {name}, and run its cell.")
    fetch += assertion("callable(function)", advice.format(name=name))
    speller = Speller(taken=_CELL_NAMES)
    try:
        spelt_calls = [(speller.spell(list(call.arguments)), call) for call in calls]
    except ValueError:
        return [fetch, say_unjudged(name, gettext("{name} is defined."))]
    imports |= speller.imports
    returning = [call for call in calls if not call.raises]
    raising = [f"({text}, {quoted(call.raises)})" for text, call in spelt_calls if call.raises]
    prints = Fingerprints(check.matcher)
    expected = _expected(check, returning, prints)
    lines = [fetch]
    if returning:
        arguments = [text for text, call in spelt_calls if not call.raises]
        lines.append(f"calls = {_listed(arguments)}")
        lines.append("results = [function(*copy.deepcopy(arguments)) for arguments in calls]")
    if expected:
        lines += _comparing(name, returning, expected)
    if raising:
        message = f_string(gettext("{name}({arguments}) should raise {error}."), **_CALL, error="error")
        lines.append(f"for arguments, error in {_listed(raising)}:\n{_MUST_RAISE}, {message}")
    is_judged = expected is not None or not returning
    lines.append(say_right(check, prints) if is_judged else say_unjudged(name, gettext("{name} runs.")))
    helpers = [expected.reader, prints.code()] if expected else []
    return [*helpers, *speller.definitions, "\n".join(lines)]


def _comparing(name: str, calls: list[Call], expected: Expected) -> list[str]:
    """The lines that test `results`."""
    lines = []
    tables = [call.value for call in calls if isinstance(call.value, Table) and is_plain(call.value)]
    layouts = (readers.other_layout(table, "result") for table in tables)
    if layout := next(filter(None, layouts), ""):
        lines.append(f"if any({layout} for result in results):\n    {say_unread(name)}\n    return")
    if_wrong = [
        assertion(f"not all(map(fits, map(entries_of, results), {_listed(each)}))", f"{name}: {hint}")
        for hint, each in expected.mistakes
    ]
    is_right = "fits(entries_of(result), answer)"
    if any("|" in each for each in expected.right):
        is_right = 'any(fits(entries_of(result), each) for each in answer.split("|"))'
    said = gettext("{name}({arguments}) gave {result}, which is not right.")
    if_wrong.append(f"raise AssertionError({f_string(said, **_CALL, result='result!r:.200')})")
    lines.append(f"answers = {_listed(expected.right)}")
    lines.append("for arguments, result, answer in zip(calls, results, answers, strict=True):")
    lines.append(indented(f"if not {is_right}:\n" + indented("\n".join(if_wrong))))
    return lines


def _listed(items: list[str]) -> str:
    line = f"[{', '.join(items)}]"
    if len(line) <= LIST_WIDTH:
        return line
    return "[\n" + "".join(f"    {item},\n" for item in items) + "]"


def _expected(check: FunctionCheck, calls: list[Call], prints: Fingerprints) -> Expected | None:
    """None if a cell cannot judge every one of these results."""
    matcher, values = check.matcher, [call.value for call in calls]
    if not calls or type(matcher) not in ELEMENTWISE:
        return None
    if not all(_can_judge_result(matcher, value) for value in values):
        return None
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
        return prints.of(entries, is_answer=is_answer)

    def with_roundings(call: Call) -> str:
        rounded = (of(each, call, is_answer=False) for each in roundings(call.value, matcher))
        return quoted("|".join([of(call.value, call, is_answer=True), *rounded]))

    try:
        right = [with_roundings(call) for call in calls]
    except ValueError:
        return None
    mistakes = []
    for index, mistake in enumerate(check.mistakes):
        with suppress(ValueError):
            fingerprints = [quoted(of(call.mistakes[index], call, is_answer=False)) for call in calls]
            mistakes.append((translated(mistake.hint), fingerprints))
    return Expected(reader, right, mistakes)


def _can_judge_result(matcher: Matcher, result: Plain) -> bool:
    if readers.is_structure(result):
        return not (has(result, SET) and has_opaque(result)) and is_reproducible(matcher, np.array(0))
    return is_reproducible(matcher, result) and not has_ties(result)


def _table_reader(tables: list[Table]) -> str:
    titles: set[str] = set()
    for table in tables:
        is_one_row = shape_of(table) == (TABLE, 1)  # then its other names are labels, which may be the question
        titles.update(table.index if is_one_row else table)
    lines = readers.table_lines(tables, f"str(level) in {spelt(sorted(titles))}")
    lines += "\nreturn [entry for key in sorted(table) for entry in [key, *table[key]]]"
    label = f"{readers.LABEL}\n" if readers.needs_label(tables) else ""
    return f"{label}def entries_of(value):\n{indented(lines)}"
