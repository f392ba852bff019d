"""The self-check of an instructor's test, which runs the cases that students may see."""

import ast
import re
from typing import Any

from grader.checks.kinds.test import Case, TestCheck
from grader.checks.source import bindings
from grader.course.handouts.cells.writing import HIDDEN_TOO, f_string, indented, say
from grader.course.handouts.literals import quoted
from grader.words.language import gettext, translated

CELL_NAME = re.compile(r"name|examples|test|failures|test_\d+")  # the cell's own variables
SCOPE_READERS = {"globals", "locals", "vars", "dir", "eval", "exec"}  # these would see the function's scope


def parts_of_test(check: TestCheck) -> list[str]:
    shown = [case for case in check.cases if case.shown.strip()]
    if not shown or any(case.style == "cell" for case in check.cases):
        return []
    parts = [_case(case, number, is_alone=len(shown) == 1) for number, case in enumerate(shown, 1)]
    if check.has_hidden_part:
        said = say(gettext("{name} passes the tests shown."), gettext(HIDDEN_TOO), name=check.name)
    else:
        said = say(gettext("{name} passes its tests."), name=check.name)
    has_doctest = any(case.style == "doctest" for case in shown)
    imports = ["import doctest"] if has_doctest else []
    return [*imports, *parts, said]


def _case(case: Case, number: int, *, is_alone: bool) -> str:
    """Each runs on a copy of the notebook's variables, as in grading."""
    source = case.shown.strip("\n")
    hint = "".join(f"# {line}\n" for line in translated(case.hint).splitlines())
    if case.style == "doctest":
        message = f_string(gettext("{name}: an example gave something else, as shown above."), name="name")
        # IPython takes >>> off the start of a line, even inside a string, and no example would be left to fail.
        lines = "".join(f"    {line!r},\n" for line in source.split("\n"))
        return f"""{hint}examples = [\n{lines}]
test = doctest.DocTestParser().get_doctest("\\n".join(examples), globals(), name, None, 0)
failures = doctest.DocTestRunner(verbose=False).run(test).failed
assert not failures, {message}"""
    if _works_in_a_function(source):
        return hint + source if is_alone else f"{hint}def test_{number}():\n{indented(source)}\n\ntest_{number}()"
    return f'{hint}exec(__import__("textwrap").dedent({_block(source)}), globals().copy())'


def _block(text: str) -> str:
    """A string that reads as it stands, and may be indented."""
    quotes = next((quotes for quotes in ('"""', "'''") if quotes not in text), None)
    return f"r{quotes}\n{text}\n{quotes}" if quotes else quoted(text)


def _works_in_a_function(source: str) -> bool:
    """Not if it rebinds a name of the notebook's, reads one that the cell hides, or has text of several lines."""
    try:
        statements = ast.parse(source).body
        inside = ast.parse(f"def _():\n{indented(source)}")
        compile(inside, "", "exec")
    except SyntaxError:
        return False
    function: Any = inside.body[0]
    if list(map(ast.dump, function.body)) != list(map(ast.dump, statements)) or bindings.made_global(function):
        return False
    bound, from_outside = set[str](), set[str]()
    for statement in statements:
        targets = bindings.bound(statement.target) if isinstance(statement, ast.For) else []
        from_outside |= bindings.read(statement) - bound - set(targets)
        bound.update(bindings.bound(statement))
    reads_cells_name = any(CELL_NAME.fullmatch(name) for name in from_outside)
    return not reads_cells_name and from_outside.isdisjoint(bound | SCOPE_READERS)
