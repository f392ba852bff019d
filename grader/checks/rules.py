"""Forbidden and required calls, read from the code that leads to an answer."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from grader.checks.observations import Place
from grader.checks.reason import Reason, because
from grader.checks.source import bindings
from grader.checks.source.code import Code, Statement

# A rule may name a package by its usual abbreviation.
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

    def broken_by(
        self, way: list[Statement], code: Code, answer: Place | None = None, function: str = ""
    ) -> Reason | None:
        """`answer` is where a value was seen, or else `function` names it. What is printed counts only as an answer."""
        reuses_display = any("_" in statement.reads for statement in way)  # IPython's name for the last output
        if not reuses_display:
            way = [statement for statement in way if not statement.only_looks or statement is way[-1]]
        named = _uses(Code.of_module(function).statements, code, None)  # it may be a module's
        uses = _with_modules({*_uses(way, code, answer), *named}, code.modules) if self else set()

        def is_used(rule: str) -> bool:
            return any(_is_use_of(each, use) for each in rule.split("|") for use in uses)

        library_uses = [use for use in uses if not use.is_own]
        is_lifted = any(map(is_used, self.unless))
        for rule in self.forbid:
            if not is_lifted and any(_is_use_of(rule, use) for use in library_uses):
                return because("forbidden", rule=rule)
        for rule in self.require:
            if not is_used(rule):
                return because("required", rule=rule.partition("|")[0])
        return None


def _with_modules(uses: set[Use], modules: Mapping[str, str]) -> set[Use]:
    """Also what the functions of the student's own modules use."""
    codes = {_module_name(file): Code.of_module(text) for file, text in modules.items()}

    def homes(use: Use) -> list[Code]:
        """An import may be relative, or bring in every name."""
        module = use.module.removesuffix(".*")
        return [code for name, code in codes.items() if module and f".{name}".endswith(f".{module}")]

    pending = list(uses)
    while pending:
        use = pending.pop()
        for code in homes(use):
            way = [*code.way_to_name(use.name, 1), *Code.of_module(use.name).statements]
            inner = set(_uses(way, code, None)) - uses
            uses |= inner
            pending += inner
    return {replace(use, is_own=True) if _is_defined(use.name, homes(use)) else use for use in uses}


def _is_defined(name: str, modules: list[Code]) -> bool:
    return any(name in each.parsed.binds for code in modules for each in code.statements)


def _module_name(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _is_use_of(rule: str, use: Use) -> bool:
    *owners, name = rule.split(".")
    if use.name != name:
        return False
    if not owners:
        return True
    package = CUSTOMARY.get(owners[0], owners[0])
    if use.is_method:  # `x.mean()` is `np.mean`, but `text.split()` is not `np.split`
        return package != "numpy" or hasattr(np.ndarray, name)
    return package in use.module.split(".")


def _uses(way: list[Statement], code: Code, answer: Place | None) -> Iterator[Use]:
    is_shown = answer is not None and answer.seen in ("shown", "printed", "drawn")
    kept = answer.name if answer else ""
    tops = [top for statement in way for top in statement.parsed.nodes]
    nodes = [node for top in tops for node in _at_work(top, keeps_printing=is_shown, kept=kept)]
    imports = code.imports | bindings.imports_among(nodes)
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    methods = {part.name for each in classes for part in each.body if isinstance(part, bindings.FUNCTIONS)}
    functions = {node.name for node in nodes if isinstance(node, bindings.DEFINITIONS)} - methods
    lambdas = [node for node in nodes if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)]
    functions |= {name for node in lambdas for name in bindings.bound(node)}
    variables = bindings.assigned_among(nodes)
    variables -= {bindings.last_name(node.func) for node in nodes if isinstance(node, ast.Call)}  # as in sum = sum(x)
    variables |= bindings.parameters_among(nodes)
    for node in nodes:
        match node:
            case ast.Name(name, ast.Load()) if name in imports and name not in functions:
                module, _, original = imports[name].rpartition(".")
                yield Use(original, module)
            case ast.Name(name, ast.Load()):
                yield Use(name, imports.get("*", ""), is_own=name in functions or name in variables)
            case ast.Attribute(owner, name, ast.Load()):
                yield _attribute(owner, name, imports, methods)
            case ast.BinOp(_, ast.Pow(), ast.Constant(0.5) | ast.BinOp(ast.Constant(1), ast.Div(), ast.Constant(2))):
                yield Use("sqrt", is_own=True)
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name)), *_]):
                yield _attribute(owner, name, imports, methods)
    for statement in way:
        if not statement.parsed.nodes:  # it cannot be parsed here, so each of its words may be a call
            yield from (Use(word, is_method=True) for word in statement.reads)


def _attribute(owner: ast.expr, name: str, imports: Mapping[str, str], methods: set[str]) -> Use:
    between: list[str] = []
    while isinstance(owner, ast.Attribute):
        between, owner = [owner.attr, *between], owner.value
    if isinstance(owner, ast.Name) and owner.id in imports:
        return Use(name, ".".join([imports[owner.id], *between]))
    return Use(name, is_method=True, is_own=name in methods)


def _at_work(top: ast.AST, *, keeps_printing: bool, kept: str) -> Iterator[ast.AST]:
    """Without the student's own comparisons: asserts, printing, and a function's variables that only those use."""
    pending, unused = [top], set[ast.AST]()
    while pending:
        node = pending.pop()
        is_comparison = isinstance(node, ast.Assert) or (_is_printing(node) and not keeps_printing)
        if is_comparison or node in unused:
            continue
        if isinstance(node, bindings.FUNCTIONS) and not keeps_printing:
            unused |= _unused_assignments(node, kept)
        yield node
        pending += ast.iter_child_nodes(node)


def _unused_assignments(function: ast.FunctionDef | ast.AsyncFunctionDef, kept: str) -> set[ast.stmt]:
    """Those that only asserts and printing read. `kept` names the variable that holds the answer."""
    working = [part for part in function.body if not isinstance(part, ast.Assert) and not _is_printing(part)]
    used = set(re.findall(r"\w+", kept)) | bindings.made_global(function)
    used.update(*map(bindings.read, working))
    assignments = [part for part in working if isinstance(part, ast.Assign) and not bindings.surely_mutated(part)]
    return {part for part in assignments if used.isdisjoint(bindings.bound(part))}


def _is_printing(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and bindings.only_calls(node, bindings.SHOWING) and bindings.only_looks(node)
