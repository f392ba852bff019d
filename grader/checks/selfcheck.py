"""A handout's check cells, as they run on a student's machine. This travels inside handouts."""

import copy
import os
import sys
from dataclasses import dataclass
from typing import Any

from grader.checks.forms import Plain, as_plain, as_result, forms_of, outline, preview, shape_of
from grader.checks.matchers import Matcher, flaw
from grader.checks.reason import because

SELF_CHECK = "grade_self_check"  # the module that a handout's first cell builds, unless it is there already


@dataclass
class Expectation:
    """Of a value, or of one call of a function."""

    matcher: Matcher
    value: Plain
    mistakes: list[tuple[str, Plain]]
    arguments: tuple[Any, ...] | None


# A handout fills these in.
EXPECTATIONS: dict[str, list[Expectation]] = {}
DATA_FILES: list[str] = []
SENTENCES: dict[str, str] = {}


def require_data() -> None:
    if missing := [name for name in DATA_FILES if not os.path.exists(name)]:
        raise FileNotFoundError(
            f"This notebook needs {', '.join(missing)} from the handout's folder. In Colab, click the folder icon "
            "on the left and upload them there. In Jupyter, put them beside the notebook. Then run this cell again."
        )


def check(name: str) -> None:
    """Raises with a hint unless the answer is right."""
    own = sys._getframe(1).f_globals.get(name)
    for expectation in EXPECTATIONS[name]:
        if expectation.arguments is None:
            subject, hint = name, _hint_for_value(own, expectation)
        elif callable(own):
            subject = f"{name}({', '.join(map(preview, expectation.arguments))})"
            hint = _hint(as_result(own(*copy.deepcopy(expectation.arguments))), expectation)
        else:
            subject, hint = name, "Define a function of this name, and run its cell."
        if hint:
            raise AssertionError(f"{subject}: {hint}")
    print(f"{name} is right for this data.")


def _hint_for_value(own: Any, expectation: Expectation) -> str:
    try:
        forms = list(forms_of(own, outline(own), {shape_of(expectation.value)})) or [as_plain(own)]
    except (TypeError, ValueError):
        return "Store your answer under this name, and run its cell."
    if not flaw(forms[0], expectation.value) and not expectation.matcher.has_asked_form(forms[0], expectation.value):
        return SENTENCES["other_coding"]
    return _hint(forms[0], expectation)


def _hint(value: Plain, expectation: Expectation) -> str:
    matcher = expectation.matcher
    if matcher.matches(value, expectation.value):
        return ""
    hints = (because("hint", hint=hint) for hint, mistaken in expectation.mistakes if matcher.matches(value, mistaken))
    reason = next(hints, None) or matcher.difference(value, expectation.value)
    return SENTENCES[reason.key].format(**reason.arguments)


def checked_name(source: str) -> str:
    return source.rstrip().removesuffix('")').rpartition('.check("')[2] if SELF_CHECK in source else ""
