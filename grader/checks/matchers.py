"""Ways to compare a student's value with the reference. docs/values.md is their manual."""

from grader.checks.classes import classes, labels
from grader.checks.comparing import LEEWAY, MISS, Matcher
from grader.checks.custom import custom
from grader.checks.flaws import asked_form, flaw
from grader.checks.rows import rows
from grader.checks.symbolic import symbolic
from grader.checks.tolerances import by_kind, close, exact, up_to_scale, up_to_sign

__all__ = [
    "LEEWAY",
    "MISS",
    "Matcher",
    "asked_form",
    "by_kind",
    "classes",
    "close",
    "custom",
    "exact",
    "flaw",
    "labels",
    "rows",
    "symbolic",
    "up_to_scale",
    "up_to_sign",
]
