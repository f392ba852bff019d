"""A handout's self-checks do nothing in grading."""

import ast
import re
import sys
import types
from typing import Any

from grader.checks.source.selfcheck import FUNCTION, OLD_MODULE, is_self_check

DEFINITION = re.compile(rf"(?m)^def {FUNCTION}\(\w*\):\n(?:(?:    .*)?\n)+(?={FUNCTION}\()")


def without_body(cell: str) -> str:
    """Parsing a self-check takes longer than running most cells. Line numbers stay."""
    return DEFINITION.sub(lambda found: f"def {FUNCTION}(): pass" + "\n" * found[0].count("\n"), cell, count=1)


def left_out(node: ast.AST) -> Any:
    """Each becomes `pass`, so that what a student added to the cell keeps its step."""
    if isinstance(node, ast.Module):
        node.body = [ast.copy_location(ast.Pass(), each) if is_self_check(each) else each for each in node.body]
    return node


def install(shell: Any) -> None:
    transform = shell.transform_cell
    shell.transform_cell = lambda cell: transform(without_body(cell))
    sys.modules[OLD_MODULE] = idle = types.ModuleType(OLD_MODULE)
    vars(idle).update(check=lambda *_: None, require_data=lambda: None)
