"""A handout's self-checks do nothing in grading."""

import ast
from typing import Any

from grader.checks.source.selfcheck import is_self_check


def left_out(node: ast.AST) -> Any:
    """Each becomes `pass`, so that what a student added to the cell keeps its step."""
    if isinstance(node, ast.Module):
        node.body = [ast.copy_location(ast.Pass(), each) if is_self_check(each) else each for each in node.body]
    return node
