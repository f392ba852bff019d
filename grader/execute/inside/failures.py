"""An error in a cell, as it is reported."""

import sys
import traceback
from typing import Any

from grader.checks.observations import Failure
from grader.execute.inside.channel import encodable

SHOWN_FRAMES = 10


def missing_package(error: BaseException) -> str:
    if not isinstance(error, ModuleNotFoundError) or not error.name:
        return ""
    package = error.name.partition(".")[0]
    return "" if package in sys.modules and package != "google" else error.name


def is_out_of_reach(error: BaseException) -> bool:
    """Whether the statement wanted something that the student's own machine may have had."""
    return isinstance(error, OSError | MemoryError) or bool(missing_package(error))


def describe(error: BaseException, cell: int, step: int, namespace: dict[str, Any], *, went_on: bool) -> Failure:
    """With the student's own lines only."""
    own = [entry for entry in traceback.walk_tb(error.__traceback__) if entry[0].f_globals is namespace]
    frames = traceback.StackSummary.extract(iter(own[-SHOWN_FRAMES:]))
    text = "".join(f"line {frame.lineno}, in {frame.name}: {frame.line!s:.300}\n" for frame in frames)
    message = str(error)
    if isinstance(error, SyntaxError):
        message, text = f"{error.msg}, in line {error.lineno}", f"line {error.lineno}: {error.text or ''!s:.300}"
    return Failure(
        cell=cell,
        step=step,
        kind=encodable(type(error).__name__, 100),
        message=encodable(message, 500),
        traceback=encodable(text.replace(", in <module>", ""), 10_000),
        package=encodable(missing_package(error), 100),
        out_of_reach=is_out_of_reach(error),
        went_on=went_on,
    )
