"""A handout's self-checks do nothing in grading."""

import ast
import sys
import types
from typing import Any

from grader.checks.selfcheck import OLD_MODULE, is_self_check


class WithoutSelfChecks(ast.NodeTransformer):
    def visit_Module(self, node: ast.Module) -> ast.AST:
        """Each becomes `pass`, so that what a student added to the cell keeps its step."""
        node.body = [ast.copy_location(ast.Pass(), each) if is_self_check(each) else each for each in node.body]
        return node


def install(shell: Any) -> None:
    shell.ast_transformers.append(WithoutSelfChecks())
    sys.modules[OLD_MODULE] = idle = types.ModuleType(OLD_MODULE)
    vars(idle).update(check=lambda *_: None, require_data=lambda: None)
