"""An error in a cell, as it is reported."""

import errno
import os
import re
import sys
import traceback
import types
from collections.abc import Container
from typing import Any

from grader.checks.observations import Failure
from grader.checks.reason import Cause
from grader.execute.inside.channel import Stopped, encodable

SHOWN_FRAMES = 10
UNKNOWN_KEYWORD = re.compile(r"(?P<function>[\w.<>]+)\(\) got an unexpected keyword argument '(?P<keyword>\w+)'")
UNKNOWN_IMPORT = re.compile(r"cannot import name '(\w+)'")
# A library that is written in C may raise any class for what the system refused, but it quotes the system's words.
REFUSALS = [os.strerror(number) for number in (errno.EACCES, errno.EPERM, errno.ENOSYS)]
NO_MEMORY = re.compile(r"(?i)can(no|')t allocate memory")
NO_GPU = re.compile(r"(?i)\b(cuda|nvidia|mps|gpu)\b")

own_modules: dict[str, str] = {}  # the name of each file that the student wrote, by its path


def lack(error: BaseException, namespace: dict[str, Any]) -> Cause | None:
    """What the statement wanted, if the student's own machine may have had it."""
    kind, subject = _lack(error, namespace)
    return Cause(kind, encodable(subject, 100)) if kind else None


def _lack(error: BaseException, namespace: dict[str, Any]) -> tuple[str, str]:
    if isinstance(error, ImportError):
        return _lacking_import(error)
    if isinstance(error, FileNotFoundError):
        return "file", re.split(r"[/\\]", str(error.filename or ""))[-1]
    told = str(error) if isinstance(error, RuntimeError | AssertionError) else ""
    if isinstance(error, OSError) or any(words in told for words in REFUSALS):
        return "system", type(error).__name__
    if isinstance(error, MemoryError) or NO_MEMORY.search(told):
        return "memory", ""
    if NO_GPU.search(told):
        return "gpu", ""
    if isinstance(error, AttributeError) and (name := _lacking_attribute(error)):
        return "library_name", name
    if isinstance(error, TypeError) and (call := UNKNOWN_KEYWORD.match(str(error))):
        own = namespace.get(call["function"].partition(".")[0])
        if own is None or _is_library(getattr(own, "__module__", "")):
            return "library_name", f"{call['function']}({call['keyword']}=)"
    return "", ""


def _lacking_import(error: ImportError) -> tuple[str, str]:
    module = str(error.name or "")
    package = module.partition(".")[0]
    if package not in sys.modules or package == "google":
        return "package", module
    if not _is_library(package):  # a module of the student's own package may not have been handed in
        return ("file", f"{module.rpartition('.')[2]}.py") if isinstance(error, ModuleNotFoundError) else ("", "")
    return "library_name", ".".join([module, *UNKNOWN_IMPORT.findall(str(error))])


def _lacking_attribute(error: AttributeError) -> str:
    """In full, if it is a library's. A module that explains why a name is gone may not fill in the error's fields."""
    if error.name:
        owner = _library_owner(error.obj)
        return owner and f"{owner}.{error.name}"
    frame, _ = list(traceback.walk_tb(error.__traceback__))[-1]
    module, code = frame.f_globals.get("__name__", ""), frame.f_code
    if code.co_name != "__getattr__" or not code.co_argcount or not _is_library(module):
        return ""
    return f"{module}.{frame.f_locals.get(code.co_varnames[code.co_argcount - 1])}"


def _library_owner(value: object) -> str:
    """The name of the module or class that was asked for an attribute, if that is a library's."""
    if isinstance(value, types.ModuleType):
        return value.__name__ if _is_library(value.__name__) else ""
    kind = value if isinstance(value, type) else type(value)
    return kind.__name__ if _is_library(kind.__module__) else ""


def _is_library(module: str) -> bool:
    """Neither the notebook, nor a module beside it, nor Python's own types."""
    file = str(getattr(sys.modules.get(module), "__file__", ""))
    return module not in ("__main__", "builtins") and not file.startswith(os.environ.get("HOME", os.devnull))


def _own_frames(error: BaseException, namespace: dict[str, Any]) -> traceback.StackSummary:
    entries = traceback.walk_tb(error.__traceback__)
    own = [each for each in entries if each[0].f_globals is namespace or each[0].f_code.co_filename in own_modules]
    return traceback.StackSummary.extract(iter(own[-SHOWN_FRAMES:]))


def _quoted(line: str | None, file: str | None) -> str:
    """A module's line says which file it is of."""
    return f"{(line or '').strip():.200}" + (f"  # {own_modules[file]}" if file in own_modules else "")


def own_line(error: BaseException, namespace: dict[str, Any], other_code: Container[str] = ()) -> str:
    """The last line of the student's own that led to it."""
    frames = [frame for frame in _own_frames(error, namespace) if frame.line and frame.line not in other_code]
    return encodable(_quoted(frames[-1].line, frames[-1].filename), 300) if frames else ""


def describe(error: BaseException, cell: int, step: int, namespace: dict[str, Any], *, went_on: bool) -> Failure:
    """With the student's own lines only."""
    frames = _own_frames(error, namespace)
    text = "".join(f"line {each.lineno}, in {each.name}: {_quoted(each.line, each.filename)}\n" for each in frames)
    message = str(error)
    if isinstance(error, SyntaxError):
        message = f"{error.msg}, in line {error.lineno}"
        text = f"line {error.lineno}: {_quoted(error.text, error.filename)}"
    return Failure(
        cell=cell,
        step=step,
        kind=encodable(type(error).__name__, 100),
        message=encodable(message, 500),
        traceback=encodable(text.replace(", in <module>", ""), 10_000),
        went_on=went_on,
        lack=lack(error, namespace),
        limit=error.limit if isinstance(error, Stopped) else None,
    )
