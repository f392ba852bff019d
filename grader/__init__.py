"""What a solver module imports. Loaded on first use, so that the command starts without NumPy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grader.checks.matchers import close, exact, labels, up_to_scale, up_to_sign
    from grader.checks.work import Line
    from grader.course.declarations import answer, data_file, fair, figure, function, given, hidden, marked
    from grader.limits import Limits

__all__ = [
    "Limits",
    "Line",
    "answer",
    "close",
    "data_file",
    "exact",
    "fair",
    "figure",
    "function",
    "given",
    "hidden",
    "labels",
    "marked",
    "up_to_scale",
    "up_to_sign",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    homes = map(
        import_module, ("grader.checks.matchers", "grader.checks.work", "grader.course.declarations", "grader.limits")
    )
    return next(getattr(home, name) for home in homes if hasattr(home, name))
