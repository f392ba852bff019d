"""A handout's check cells, as they run on a student's machine."""

import copy
import os
import sys
from dataclasses import dataclass
from typing import Any

from grader.checks.forms import Plain, as_plain, as_result, pairs, search, shape_of
from grader.checks.matchers import Matcher


@dataclass
class Expectation:
    matcher: Matcher
    value: Plain
    mistakes: list[tuple[str, Plain]]
    only_by_name: bool
    calls: list[tuple[Any, ...]]  # for a function: the arguments of each call
    each: bool


# A handout fills these in.
EXPECTATIONS: dict[str, Expectation] = {}
DATA_FILES: list[str] = []


def require_data() -> None:
    if missing := [name for name in DATA_FILES if not os.path.exists(name)]:
        raise FileNotFoundError(
            f"This notebook needs {', '.join(missing)} from the handout's folder. In Colab, click the folder icon "
            "on the left and upload them there. In Jupyter, put them beside the notebook. Then run this cell again."
        )


def check(name: str) -> None:
    """Raises with a hint unless the answer is right."""
    variables = {key: value for key, value in sys._getframe(1).f_globals.items() if not key.startswith("_")}
    if hint := _hint(name, EXPECTATIONS[name], variables):
        raise AssertionError(f"{name}: {hint}")
    print(f"{name} is right for this data.")


def _hint(name: str, expectation: Expectation, variables: dict[str, Any]) -> str:
    matcher, expected, own = expectation.matcher, expectation.value, variables.get(name)
    if expectation.calls:
        if not callable(own):
            return "Define a function of this name, and run its cell."
        results = [own(*copy.deepcopy(arguments)) for arguments in expectation.calls]
        own = as_result(results if expectation.each else results[0])
    wanted, others = {shape_of(expected)}, list[Plain]()
    if not expectation.only_by_name:
        finds = [find for key, value in variables.items() for find in search(key, value, wanted)]
        others = [value for _, value in [*finds, *pairs(variables, wanted)]]
    try:
        named = [value for place, value in search(name, own, wanted) if place == name] or [as_plain(own)]
    except (TypeError, ValueError):
        named = []
    if any(matcher.matches(value, expected) for value in named + others):
        return ""
    for value in named or reversed(others):
        for hint, mistaken in expectation.mistakes:
            if matcher.matches(value, mistaken):
                return hint
    if named:
        return f"Your result {matcher.explain(named[0], expected)}."
    return "Store your answer under this name, and run its cell."
