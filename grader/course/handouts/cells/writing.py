"""The pieces of code that every kind of self-check is written with."""

import ast
import textwrap
from collections.abc import Collection

from grader.checks.kinds.function import FunctionCheck
from grader.checks.kinds.value import ValueCheck
from grader.checks.source import bindings
from grader.checks.source.selfcheck import FUNCTION
from grader.course.handouts.fingerprints import MAX_SHIFTS, WHY, Fingerprints
from grader.course.handouts.literals import NUMPY, quoted
from grader.course.handouts.readers import spelt
from grader.words.language import gettext, joined

CANNOT_TELL = "This cell cannot tell whether it is right"
HIDDEN_TOO = "This cell cannot tell whether it is right: there are hidden tests too."
UNREAD = "{name} has a layout that this cell cannot read, so it is left to grading."
COMMENTS = (  # all that stand in the code of a self-check
    WHY,
    "1 and 1.0 are one label",
    "a DataFrame's index may hold a column",
    "in case you reused these names",
    "its length does not matter",
)
MODULES = ("collections.abc", "contextlib", "copy", "doctest", "hashlib", "numbers", "os", "re", "unicodedata")
OFTEN_REUSED = {"dict", "list", "map", "max", "str"}  # built-in names that beginners take for their own variables
WIDTH = 110  # of a line, before it is indented


def as_function(parts: list[str], parameter: str = "", imports: Collection[str] = (), *, is_ours: bool = True) -> str:
    """All is inside one function, so that none of the student's names is bound."""
    body = "\n\n".join(part.strip("\n") for part in parts if part)
    read = bindings.read(ast.parse(f"def _():\n{textwrap.indent(body, '    ')}").body[0]) if is_ours else set()
    modules = {*imports, *(module for module in MODULES if module.partition(".")[0] in read)}
    if "np" in read:
        modules.add(NUMPY)
    lines = []
    if modules:  # on one line, which keeps the cell short; the comments keep a linter's fixes off it
        comment = "  # noqa" if len(modules) > 1 else ""
        lines.append(f"import {', '.join(sorted(modules))}{comment}")
    if reused := sorted(read & OFTEN_REUSED):
        lines.append(f"from builtins import {', '.join(reused)}  # in case you reused these names  # noqa")
    text = "\n".join([*lines, "", body] if lines else [body])
    for comment in COMMENTS:
        text = text.replace(f"  # {comment}", f"  # {gettext(comment)}")
    return f"def {FUNCTION}({parameter}):\n{indented(text)}"


def indented(code: str) -> str:
    return textwrap.indent(code, "    ")


def f_string(text: str, **expressions: str) -> str:
    """The code of a message whose placeholders are filled when the cell runs."""
    filled = text.format_map({name: f"{{{code}}}" for name, code in expressions.items()})
    has_braces = filled != text or "{" in text
    return f"f{quoted(filled)}" if has_braces else quoted(filled)


def assertion(condition: str, message: str) -> str:
    line = f"assert {condition}, {spelt(message)}"
    return line if len(line) <= WIDTH else f"assert {condition}, (\n    {spelt(message)}\n)"


def say(*sentences: str, **arguments: object) -> str:
    return f"print({spelt(joined(sentences).format_map(arguments))})"


def fetch_value(name: str) -> str:
    advice = spelt(gettext("Store your answer under the name {name}, and run its cell.").format(name=name))
    return f"value = globals().get(name)\nassert value is not None and value is not ..., {advice}"


def say_unjudged(name: str, known: str) -> str:
    return say(known, gettext("This cell cannot tell whether it is right: that is judged at grading."), name=name)


def say_unread(name: str) -> str:
    return say(gettext(UNREAD), name=name)


def say_right(check: ValueCheck | FunctionCheck, prints: Fingerprints) -> str:
    said = [gettext("{name} is right for this data.")]
    if prints.is_loose:
        said = [gettext("{name} is roughly right for this data, and grading is more exact.")]
    if prints.is_sampled:
        said.append(gettext("This cell looked at {count} of its entries."))
    if check.draws and check.rules:
        said.append(gettext("Grading also tries other data and checks the task's rules."))
    elif check.draws:
        said.append(gettext("Grading also tries other data."))
    elif check.rules:
        said.append(gettext("Grading also checks the task's rules."))
    return say(*said, name=check.name, count=MAX_SHIFTS)
