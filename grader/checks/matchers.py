"""Ways to compare a student's value with the reference. docs/values.md is their manual."""

from grader.checks.comparing.classes import classes, labels
from grader.checks.comparing.custom import custom
from grader.checks.comparing.flaws import asked_form, flaw
from grader.checks.comparing.matcher import LEEWAY, MISS, Matcher
from grader.checks.comparing.rows import rows
from grader.checks.comparing.symbolic import symbolic
from grader.checks.comparing.tolerances import by_kind, close, exact, up_to_scale, up_to_sign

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
