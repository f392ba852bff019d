"""Recognising a handout's self-check cells, in a student's notebook and in a run."""

import ast
import functools
import json
import re

FUNCTION = "_self_check"  # a handout's first cell defines this, and each self-check calls it
CALL = re.compile(rf'(?m)^{FUNCTION}\((?P<name>"(?:[^"\\\x00-\x1f]|\\["\\])*")\)')
PASSED_OVER = "pass"  # runs in the place of such a cell, so that `In` and `Out` count as they did for the student

DEFINITION = re.compile(rf"(?m)^def {FUNCTION}\(\w*\):\n(?:(?:    .*)?\n)+(?={FUNCTION}\()")
# Hand-ins in a results folder of format 1 have these in place of our two kinds of cell.
FIRST_CALL = re.compile(r'(?m)^__import__\("grade_self_check"\)\.check\(("\w+")\)')
FIRST_SET_UP = re.compile(r'grade_self_check"\]\.require_data\(\)\s*\Z')


def in_todays_form(source: str) -> str:
    return f"{FUNCTION}(None)" if FIRST_SET_UP.search(source) else FIRST_CALL.sub(rf"{FUNCTION}(\1)", source)


def without_helper(source: str) -> str:
    """It never runs in grading, and reading or showing it would take longer than most notebooks run."""
    return DEFINITION.sub(f"def {FUNCTION}(name): ...\n", source, count=1) if FUNCTION in source else source


@functools.lru_cache(maxsize=1024)  # a class shares the handout's cells
def checked_name(source: str) -> str:
    """The name of the check that a cell is the self-check of, or "" if it is none. A student may have added to it."""
    call = CALL.search(source)
    return json.loads(call["name"]) if call else ""


def is_self_check(statement: ast.stmt) -> bool:
    """Whether it is one of a self-check cell's two statements. In grading these are given, and do not run."""
    match statement:
        case ast.FunctionDef(name=name) | ast.Expr(ast.Call(ast.Name(name))):
            return name == FUNCTION
    return False
