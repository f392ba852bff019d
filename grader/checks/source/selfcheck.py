"""Recognising a handout's self-check cells, in a student's notebook and in a run."""

import ast
import functools
import json
import re

FUNCTION = "_self_check"  # a self-check cell defines this and calls it, and binds nothing else
CALL = re.compile(rf'(?m)^{FUNCTION}\((?P<name>"(?:[^"\\\x00-\x1f]|\\["\\])*")\)')
PASSED_OVER = "pass"  # runs in the place of such a cell, so that `In` and `Out` count as they did for the student

# Earlier handouts are still out. Their first cell builds this module, unless it is there already.
OLD_MODULE = "grade_self_check"
OLD_CALL = re.compile(rf'(?m)^__import__\("{OLD_MODULE}"\)\.check\((?P<name>"\w+")\)')


@functools.lru_cache(maxsize=1024)  # a class shares the handout's cells
def checked_name(source: str) -> str:
    """The name of the check that a cell is the self-check of, or "" if it is none. A student may have added to it."""
    call = CALL.search(source) or OLD_CALL.search(source)
    return json.loads(call["name"]) if call else ""


def is_self_check(statement: ast.stmt) -> bool:
    """Whether it is one of a self-check cell's two statements. In grading these are given, and do not run."""
    match statement:
        case ast.FunctionDef(name=name) | ast.Expr(ast.Call(ast.Name(name))):
            return name == FUNCTION
    return False
