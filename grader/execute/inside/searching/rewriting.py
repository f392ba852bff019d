"""Where answers are sought by value, the code is rewritten to call the probe. It does all that it did before."""

import ast
from typing import Any

from grader.checks.observations import Seen
from grader.checks.source import bindings
from grader.execute.inside.sites import Site, site_after

PROBE = "__grade__"  # a builtin, so that nothing is bound in the notebook's namespace
COMPUTED = (ast.Call, ast.BinOp, ast.Compare, ast.Subscript, ast.Attribute, ast.ListComp, ast.Tuple, ast.IfExp)


class AddSites(ast.NodeTransformer):
    """Lets the probe see inside loops and functions, and the values that are only passed to a call such as `print`.

    The shell itself looks after each of a cell's own statements. Those under a magic such as `%%time` get sites.
    """

    def __init__(self, sites: list[Site], *, is_cell: bool, in_functions: bool) -> None:
        self.sites, self.is_cell, self.in_functions = sites, is_cell, in_functions
        self.function = ""

    def _add(self, site: Site) -> int:
        self.sites.append(site)
        return len(self.sites) - 1

    def passing(self, value: ast.expr, seen: Seen) -> ast.expr:
        number = ast.Constant(self._add(Site(seen, self.function)))
        return ast.copy_location(ast.Call(_probe("passing"), [number, value], []), value)

    def _with_looks(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        watched: list[ast.stmt] = []
        for statement in statements:
            changes = isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr | ast.For | ast.While)
            site = site_after(statement, self.function) if changes else None
            watched.append(self.visit(statement))
            if site and site.names:
                number = ast.Constant(self._add(site))
                is_open = ast.Subscript(_probe("open"), number, ast.Load())  # far quicker than a call, in a hot loop
                look = ast.If(is_open, [ast.Expr(ast.Call(_probe("look"), [number], []))], [])
                watched.append(ast.copy_location(look, statement))
        return watched

    def visit_Module(self, node: ast.Module) -> ast.AST:
        last = node.body.pop() if node.body and isinstance(node.body[-1], ast.Expr) else None
        node.body = list(map(self.visit, node.body)) if self.is_cell else self._with_looks(node.body)
        if isinstance(last, ast.Expr):  # the cell displays it, so it must stay last
            last.value = self.passing(self.visit(last).value, "shown")
            node.body.append(last)
        return node

    def generic_visit(self, node: Any) -> ast.AST:
        for field in ("body", "orelse", "finalbody"):
            if isinstance(getattr(node, field, None), list):
                setattr(node, field, self._with_looks(getattr(node, field)))
        for clause in getattr(node, "handlers", []) + getattr(node, "cases", []):
            self.generic_visit(clause)
        return node  # type: ignore[no-any-return]

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        if self.in_functions:
            outer, self.function = self.function, node.name
            self.generic_visit(node)
            self.function = outer
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.body = [self.visit(part) if isinstance(part, bindings.DEFINITIONS) else part for part in node.body]
        return node

    def visit_Return(self, node: ast.Return) -> ast.AST:
        if node.value and not isinstance(node.value, ast.Constant):
            node.value = self.passing(node.value, "returned")
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        node.value = WatchArguments(self).visit(node.value)
        return node


class WatchArguments(ast.NodeTransformer):
    def __init__(self, adder: AddSites) -> None:
        self.adder = adder

    def _watched(self, value: ast.expr) -> ast.expr:
        if isinstance(value, ast.Starred):
            value.value = self._watched(value.value)
        return self.adder.passing(value, "shown") if isinstance(value, COMPUTED) else value

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        node.args = list(map(self._watched, node.args))
        for keyword in node.keywords:
            keyword.value = self._watched(keyword.value)
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        node.value = self._watched(self.visit(node.value))
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Mod) and isinstance(node.left, ast.Constant):
            node.right = self._watched(node.right)
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        return node


def _probe(attribute: str) -> ast.expr:
    return ast.Attribute(ast.Name(PROBE, ast.Load()), attribute, ast.Load())
