"""What a solution notebook or a solver imports. Loaded on first use, so that the command starts without NumPy."""

from importlib import import_module
from typing import Any

HOMES = {
    "grader.checks.matchers": ["classes", "close", "exact", "labels", "rows", "symbolic", "up_to_scale", "up_to_sign"],
    "grader.checks.kinds.score": ["accuracy", "rmse"],
    "grader.checks.references": ["Line"],
    "grader.course.declarations": ["answer", "check", "data_file", "function", "given", "mistake", "test"],
    "grader.course.declared": ["fair", "figure", "hidden", "marked"],
    "grader.limits": ["Limits"],
    "grader.words.language": ["translated"],
}
__all__ = [name for names in HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in HOMES.items():
        if name in names:
            return getattr(import_module(home), name)
    raise AttributeError(f"module 'grader' has no attribute {name!r}")
