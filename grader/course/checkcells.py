"""A handout's self-check cells, built from the grader's own matchers."""

import base64
import inspect
import re
import textwrap
from typing import Any

import numpy as np

from grader.checks import forms, matchers, reason, selfcheck
from grader.checks.differences import DIFFERENCES
from grader.checks.forms import Plain, Table, is_frame
from grader.checks.function import FunctionCheck
from grader.checks.matchers import Matcher, custom
from grader.checks.selfcheck import SELF_CHECK
from grader.checks.value import ValueCheck
from grader.course.assignment import Assignment

SETUP = f"""\
# @title Self-check: run this cell first, and leave it as it is
import base64
import sys

if "{SELF_CHECK}" not in sys.modules:
    sys.modules["{SELF_CHECK}"] = type(sys)("{SELF_CHECK}")
    exec(base64.b64decode("PROGRAM"), vars(sys.modules["{SELF_CHECK}"]))
sys.modules["{SELF_CHECK}"].require_data()"""


def check_cell(name: str) -> str:
    return (
        "# Self-check. It needs the cell at the top, and does not count towards your grade.\n"
        f'__import__("{SELF_CHECK}").check("{name}")'
    )


def setup_cell(assignment: Assignment) -> str:
    """Encoded only to keep it out of the reader's way. The hidden run is what stops a copied value."""
    library = "\n".join(inspect.getsource(module) for module in (forms, reason, matchers, selfcheck))
    lines = [re.sub(r"(?m)^from grader\..*\n", "", library)]
    lines += [f"DATA_FILES += {assignment.data_files!r}", f"SENTENCES |= {DIFFERENCES!r}"]
    lines += [_expectations(assignment, check) for check in assignment.compared.values()]
    return SETUP.replace("PROGRAM", base64.b64encode("\n".join(lines).encode()).decode())


def _expectations(assignment: Assignment, check: ValueCheck | FunctionCheck) -> str:
    matcher, references = check.matcher, assignment.published.references
    definition, expression = "", repr(matcher)
    if isinstance(matcher, custom):
        definition, expression = textwrap.dedent(inspect.getsource(matcher.same)), f"custom({matcher.same.__name__})"
    expectations = []
    for each in references.of(check.name):
        hints = [mistake.hint for mistake in check.mistakes]
        mistakes = [(hint, _rounded(value, matcher)) for hint, value in zip(hints, each.mistakes, strict=True)]
        parts = [_rounded(each.value, matcher), mistakes, getattr(each, "arguments", None)]
        expectations.append(f"Expectation({expression}, {', '.join(map(_literal, parts))})")
    return f"{definition}EXPECTATIONS[{check.name!r}] = [{', '.join(expectations)}]"


def _rounded(value: Plain, matcher: Matcher) -> Plain:
    """As few digits as the tolerance allows, so that every machine releases the same handout."""

    def to(digits: int, data: Any) -> Any:
        if isinstance(data, Table):
            return Table({name: to(digits, column) for name, column in data.items()})
        if data.dtype.kind != "f":
            return data
        noise = 10.0 ** (-2 * digits) * np.abs(data).max()
        return np.array([0.0 if abs(x) < noise else float(f"{x:.{digits}g}") for x in data.flat]).reshape(data.shape)

    candidates: list[Plain] = [to(digits, value) for digits in (6, 8, 10, 12)]
    return next((rounded for rounded in candidates if matcher.distance(rounded, value) <= 0.01), value)


def _literal(value: Any) -> str:
    if is_frame(value):
        return f"__import__('pandas').DataFrame({_literal(value.to_dict('list'))})"
    if isinstance(value, np.ndarray):
        return f"np.array({_literal(value.tolist())}{', object' * (value.dtype.kind == 'O')})"
    if isinstance(value, Table):
        return f"Table({_literal(dict(value))})"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key!r}: {_literal(item)}' for key, item in value.items())}}}"
    if isinstance(value, list | tuple):
        items = "".join(f"{_literal(item)}," for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    value = value.item() if isinstance(value, np.generic) else value
    return f"float('{value}')" if isinstance(value, float) and not np.isfinite(value) else repr(value)
