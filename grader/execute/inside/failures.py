"""An error in a cell, as it is reported, and whether it is this machine's doing and not the student's."""

import ast
import re
import sys
import traceback
from types import FrameType

from grader.execute.inside.channel import encodable
from grader.execute.messages import Failure

# What the students' older NumPy or pandas allowed.
OUTDATED = re.compile(
    r"only 0-dimensional arrays can be converted|setting an array element with a sequence\.$"
    r"|was removed in the NumPy|was a deprecated alias|module 'numpy' has no attribute '(in1d|trapz|row_stack|product)'"
    r"|keyword argument '(delim_whitespace|squeeze)'|'(DataFrame|Series)' object has no attribute '(append|applymap)'"
)


def missing_package(error: BaseException) -> str:
    if not isinstance(error, ModuleNotFoundError) or not error.name:
        return ""
    package = error.name.partition(".")[0]
    return "" if package in sys.modules and package != "google" else error.name


def is_foreign(error: BaseException, missing: set[str]) -> bool:
    """Whether the statement may well have worked for the student. `missing` are names that failed imports left out."""
    if isinstance(error, NameError):
        return error.name in missing
    return isinstance(error, ImportError | FileNotFoundError) or bool(OUTDATED.search(str(error)[:500]))


def imported_names(statement: ast.stmt) -> set[str]:
    return {node.asname or node.name.partition(".")[0] for node in ast.walk(statement) if isinstance(node, ast.alias)}


def could_compute(statement: ast.stmt | None, own_frames: int) -> bool:
    """False for one that only prints or draws: nothing is lost with it."""
    binds = ast.Assign | ast.AugAssign | ast.AnnAssign | ast.alias
    return statement is None or own_frames > 1 or any(isinstance(node, binds) for node in ast.walk(statement))


def describe(error: BaseException, cell: int, line: int, frames: list[tuple[FrameType, int]]) -> Failure:
    where = traceback.StackSummary.extract(iter(frames))
    text = "".join(f"line {frame.lineno}, in {frame.name}: {frame.line!s:.300}\n" for frame in where)
    message = str(error)
    if isinstance(error, SyntaxError):
        message, text = error.msg, f"line {error.lineno}: {error.text or ''!s:.300}"
    return Failure(
        cell,
        line,
        encodable(type(error).__name__, 100),
        encodable(message, 500),
        encodable(text.replace(", in <module>", ""), 10_000),
        encodable(missing_package(error), 100),
    )
