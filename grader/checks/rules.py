"""Forbidden and required calls, read from the code that leads to an answer."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from grader.checks import bindings
from grader.checks.code import Code, Statement, imports_in
from grader.checks.reason import Reason, because

CUSTOMARY = {"np": "numpy", "pd": "pandas", "plt": "matplotlib", "sp": "scipy", "sns": "seaborn"}


@dataclass(frozen=True)
class Use:
    name: str
    module: str = ""  # that it comes from, in full
    is_method: bool = False  # of an object whose class cannot be told
    is_own: bool = False  # the student defines something of this name


@dataclass(frozen=True)
class Rules:
    forbid: Sequence[str] = ()
    unless: Sequence[str] = ()  # any of these lifts `forbid`
    require: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.forbid or self.require)

    def broken_by(self, way: list[Statement], code: Code) -> Reason | None:
        if not any("_" in statement.reads for statement in way):  # or what a cell displayed is used again
            way = [statement for statement in way if not statement.only_looks or statement is way[-1]]
        uses = _with_modules(set(_uses(way, code)), code.modules)

        def is_used(rule: str) -> bool:
            return any(_is_use_of(rule, use) for use in uses)

        library_uses = [use for use in uses if not use.is_own]
        for rule in () if any(map(is_used, self.unless)) else self.forbid:
            if any(_is_use_of(rule, use) for use in library_uses):
                return because("forbidden", rule=rule)
        return next((because("required", rule=rule) for rule in self.require if not is_used(rule)), None)


def _with_modules(uses: set[Use], modules: Mapping[str, str]) -> set[Use]:
    """Also what the functions of the student's own modules use."""
    sources = {
        file.removesuffix(".py").removesuffix("/__init__").replace("/", "."): text for file, text in modules.items()
    }
    pending = list(uses)
    while pending:
        if (use := pending.pop()).module in sources:
            code = Code({1: sources[use.module]})
            inner = set(_uses(code.way_to_name(use.name, 1), code)) - uses
            uses |= inner
            pending += inner
    return {replace(use, is_own=True) if use.module in sources else use for use in uses}


def _is_use_of(rule: str, use: Use) -> bool:
    *owners, name = rule.split(".")
    if use.name != name or not owners:
        return use.name == name
    package = CUSTOMARY.get(owners[0], owners[0])
    if use.is_method:  # `x.mean()` is `np.mean`, but `text.split()` is not `np.split`
        return package != "numpy" or hasattr(np.ndarray, name)
    return package in use.module.split(".")


def _uses(way: list[Statement], code: Code) -> Iterator[Use]:
    nodes = [node for statement in way for top in statement.parsed.nodes for node in _outside_asserts(top)]
    imports = code.imports | imports_in(nodes)
    functions = {node.name for node in nodes if isinstance(node, bindings.DEFINITIONS)}
    variables = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    variables |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    for node in nodes:
        match node:
            case ast.Name(name, ast.Load()) if name in imports and name not in functions:
                module, _, original = imports[name].rpartition(".")
                yield Use(original, module)
            case ast.Name(name, ast.Load()):
                yield Use(name, imports.get("*", ""), is_own=name in functions or name in variables)
            case ast.Attribute(owner, name, ast.Load()):
                yield _attribute(owner, name, imports, functions)
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name)), *_]):
                yield _attribute(owner, name, imports, functions)
    for statement in way:
        if not statement.parsed.nodes:  # it cannot be parsed here, so each of its words may be a call
            yield from (Use(word, is_method=True) for word in statement.reads)


def _attribute(owner: ast.expr, name: str, imports: Mapping[str, str], functions: set[str]) -> Use:
    between: list[str] = []
    while isinstance(owner, ast.Attribute):
        between, owner = [owner.attr, *between], owner.value
    if isinstance(owner, ast.Name) and owner.id in imports:
        return Use(name, ".".join([imports[owner.id], *between]))
    return Use(name, is_method=True, is_own=name in functions)


def _outside_asserts(top: ast.AST) -> Iterator[ast.AST]:
    pending = [top]
    while pending:
        if not isinstance(node := pending.pop(), ast.Assert):
            yield node
            pending += ast.iter_child_nodes(node)
