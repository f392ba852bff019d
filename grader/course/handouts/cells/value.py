"""The self-check of a value."""

from typing import Any

import numpy as np

from grader.checks.comparing.rows import ANY_ORDER, rows
from grader.checks.kinds.value import ValueCheck
from grader.checks.matchers import (
    Matcher,
    by_kind,
    classes,
    custom,
    flaw,
    labels,
    up_to_scale,
    up_to_sign,
)
from grader.checks.references import Reference
from grader.checks.values.forms import SET, TABLE, Plain, Table, as_floats, shape_of
from grader.course.handouts import readers
from grader.course.handouts.cells.comparable import (
    ELEMENTWISE,
    as_strict_as,
    compared_columns,
    comparison_for,
    has_opaque,
    is_numbers,
    is_plain,
    roundings,
)
from grader.course.handouts.cells.writing import assertion, fetch_value, say, say_right, say_unjudged, say_unread
from grader.course.handouts.fingerprints import FITS_CLASSES, Fingerprints, Near, of_classes, with_tolerances
from grader.course.handouts.literals import quoted
from grader.course.handouts.readers import difference, flat, spelt
from grader.words.differences import DIFFERENCES
from grader.words.language import gettext, translated

UNMISTAKABLE = by_kind(rtol=1e-6, strict=True)  # a value so near to a known mistake is that mistake, for any matcher
# These never pass a value of another shape, so a cell may refuse one even where it cannot judge the entries.
STRICT_IN_SHAPE = (custom, classes, *ELEMENTWISE, labels, up_to_sign, up_to_scale)
NO_SIDE = 2  # stands for a name of neither class; a student's sides are only -1, 0 or 1

Mistakes = list[tuple[str, Plain]]  # each with its hint


def value_parts(check: ValueCheck, reference: Reference) -> list[str]:
    """The helper functions that the cell needs, and then its own lines."""
    name = check.name
    right, matcher, mistakes = reference.value, check.matcher, _mistakes(check, reference)
    lines = [fetch_value(name)]

    # A set is compared as a list in any order.
    is_any_order = type(matcher) is rows and matcher.order == ANY_ORDER
    if isinstance(right, Table) and SET in right and (is_any_order or type(matcher) in ELEMENTWISE):
        if not is_any_order:
            lines.append(assertion("isinstance(value, collections.abc.Set)", difference(name, "should_be_set")))
            matcher = rows(ANY_ORDER, matcher)
        right, is_any_order = right[SET].squeeze(), True
        mistakes = [(hint, each[SET].squeeze()) for hint, each in mistakes if isinstance(each, Table)]
    if is_any_order and not isinstance(right, Table):
        lines.append("value = [*value] if isinstance(value, collections.abc.Set) else value")

    comparison = comparison_for(matcher, right)
    can_tell_form = type(matcher) in STRICT_IN_SHAPE and is_plain(right)
    if not comparison and not can_tell_form:
        return [fetch_value(name), say_unjudged(name, gettext("{name} is set."))]
    prints = Fingerprints(as_strict_as(comparison.matcher, right) if comparison else UNMISTAKABLE)
    is_sorted = bool(comparison and comparison.is_sorted)
    is_floats = _is_floats(right, prints.matcher) and type(matcher) is not classes
    lines.append(_reading(name, right, prints.matcher, is_floats=is_floats, is_sorted=is_sorted))

    if is_floats:  # so is a mistake, in whatever type the solver gave it
        mistakes = [(hint, as_floats(each)) for hint, each in mistakes if is_numbers(each)]
        mistakes = [(hint, each) for hint, each in mistakes if _is_floats(each, prints.matcher)]
    if not comparison and has_opaque(right):
        mistakes = []
    lines += _hints(mistakes, prints, is_sorted=is_sorted)

    is_mistake = _fits(right, prints.matcher, "mistake") if mistakes else ""
    if comparison:
        exact = _fingerprint(right, prints, is_sorted=is_sorted)
        is_right = _fits(right, prints.matcher, exact)
        if rounded := [
            _fingerprint(each, prints, is_sorted=is_sorted, is_answer=False)
            for each in roundings(right, comparison.matcher)
        ]:
            lines += ["answers = [", *(f"    {each}," for each in [exact, *rounded]), "]"]
            is_right = f"any({_fits(right, prints.matcher, 'answer')} for answer in answers)"
        lines += _refusing_wrong_values(name, is_right, is_mistake)
        lines.append(_success(check, prints, comparison.leaves_out))
    else:
        lines += _refusing_mistakes(name, is_mistake)
        lines.append(say_unjudged(name, gettext("{name} has the right form.")))

    helpers = []
    if isinstance(right, Table) and readers.needs_label([right]):
        helpers.append(readers.LABEL)
    if is_sorted:
        helpers.append(readers.ORDER)
    if comparison or mistakes:
        helpers.append(FITS_CLASSES if type(prints.matcher) is labels else prints.code(for_floats=is_floats))
    return [*helpers, "\n".join(lines)]


def _hints(mistakes: Mistakes, prints: Fingerprints, *, is_sorted: bool) -> list[str]:
    """The lines that define `hints`, by fingerprint. Of mistakes that look alike, the first gives the hint."""
    if not mistakes:
        return []
    hints: dict[str, str] = {}
    for hint, value in mistakes:
        hints.setdefault(_fingerprint(value, prints, is_sorted=is_sorted, is_answer=False), hint)
    entries = [f"    {fingerprint}: {spelt(hint)}," for fingerprint, hint in hints.items()]
    return ["hints = {", *entries, "}"]


def _refusing_wrong_values(name: str, is_right: str, is_mistake: str) -> list[str]:
    """`is_right` and `is_mistake` are expressions. The second is "" if there are no hints."""
    if not is_mistake:
        return [assertion(is_right, difference(name, "other_value"))]
    wrong = quoted(gettext(DIFFERENCES["other_value"]))
    return [
        f"made = [hints[mistake] for mistake in hints if {is_mistake}]",
        f'assert {is_right}, "{name}: " + (made[0] if made else {wrong})',
    ]


def _refusing_mistakes(name: str, is_mistake: str) -> list[str]:
    if not is_mistake:
        return []
    return ["for mistake, hint in hints.items():", f'    assert not {is_mistake}, f"{name}: {{hint}}"']


def _success(check: ValueCheck, prints: Fingerprints, left_out: str) -> str:
    if not left_out:
        return say_right(check, prints)
    doubt = gettext("This cell cannot tell whether it is right: grading also checks {rest}.")
    return say(gettext("{name} has the right values."), doubt, name=check.name, rest=left_out)


def _mistakes(check: ValueCheck, reference: Reference) -> Mistakes:
    """Those that an answer of the right form can be."""
    hinted = zip((translated(mistake.hint) for mistake in check.mistakes), reference.mistakes, strict=True)
    fitting = [(hint, value) for hint, value in hinted if not flaw(value, reference.value)]
    return [(hint, value) for hint, value in fitting if not check.matcher.matches(value, reference.value)]


def _is_floats(value: Plain, matcher: Matcher) -> bool:
    """Whether it is an array whose every entry has a tolerance."""
    if isinstance(matcher, labels) or not is_numbers(value) or not matcher.matches(value, value):
        return False
    return all(isinstance(entry, Near) for entry in flat(with_tolerances(value, matcher)))


def _reading(name: str, reference: Plain, matcher: Matcher, *, is_floats: bool, is_sorted: bool) -> str:
    """Checks the form of `value`, and leaves what `_fits` tests."""
    if isinstance(reference, Table):
        layout = readers.other_layout(reference)
        unread = f"if {layout}:\n    {say_unread(name)}\n    return\n" if layout else ""
        return unread + _table_reading(name, reference, is_sorted=is_sorted)
    shape = reference.shape
    if is_floats:
        form = gettext("it should be {shape} numbers.") if shape else gettext("it should be a single number.")
    else:
        form = gettext(DIFFERENCES["should_have_shape" if shape else "should_be_single"])
    wanted = form.format(shape=" × ".join(map(str, shape)))
    source = "[*value.values()] if isinstance(value, dict) else value" if len(shape) == 1 else "value"
    has_form = f"value.shape == {shape}"
    if is_floats:
        has_form += " and not isinstance(value.flat[0], str)"
    lines = [f"value = np.array({source}, object).squeeze()", assertion(has_form, f"{name}: {wanted}")]
    if is_sorted:
        lines.append("value = np.array(sorted(value.flat, key=order), object)")
    if is_floats:
        lines.append(assertion("not value.astype(complex).imag.any()", difference(name, "other_value")))
        lines.append("value = value.astype(complex).real.ravel()")
        lines.append(assertion("np.isfinite(value).all()", difference(name, "not_finite")))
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
                assertion("table", difference(name, "should_be_labelled")),
                "entries = [entry for key in sorted(table) for entry in [key, *table[key]]]",
            ]
        )
    column = "sorted(table[title], key=order)" if is_sorted else "table[title]"
    titles = "sorted(wanted)"
    if has_opaque(reference):
        titles = spelt(sorted(map(readers.label, compared_columns(reference))))
    spell = "label" if readers.needs_label([reference]) else "str"
    form = difference(name, "should_be_table", rows=count, columns=", ".join(reference))
    return "\n".join(
        [
            f"wanted = {spelt([readers.label(title) for title in reference])}",
            readers.table_lines([reference], f"{spell}(level) in wanted"),
            assertion(f"set(table) == set(wanted) and max(map(len, table.values())) == {count}", form),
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
        return spelt(tuple(of(column) for title, column in columns if title in compared_columns(value)))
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
    return [int(side) for side in np.nan_to_num(matcher._sides(value), nan=NO_SIDE)]
