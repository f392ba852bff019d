"""Which names a statement binds, changes and reads. The code is read, and not traced."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
SCOPES = (*DEFINITIONS, ast.Lambda)
# Calls of these names, and of their methods, are taken to print or draw and to compute no answer.
SHOWING = {"print", "display", "pprint", "plt", "sns", "ax", "axes", "axs", "fig"}
# Methods that are taken to change their object in place.
MUTATORS = {"append", "extend", "insert", "pop", "remove", "add", "update", "sort", "reverse", "shuffle", "fill", "fit"}
# At the start of a line: `def name`, `class name`, or the names before an assignment's sign.
BINDING_LINE = r"(?m)^(?:(?:def|class) +(\w+)|(\w[\w ,]{0,200}?) ?[-+*/@]?=(?!=))"


def in_scope(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run with it, so none inside a function or class that it defines."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.comprehension):
            pending += [*reversed(node.ifs), node.iter]  # its own variable stays inside
        elif not isinstance(node, SCOPES):
            pending += reversed(list(ast.iter_child_nodes(node)))


def bound(statement: ast.AST) -> list[str]:
    """The names that it assigns, defines or imports, with the latest last."""
    names = []
    for node in in_scope(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.append(node.id)
        elif isinstance(node, DEFINITIONS):
            names.append(node.name)
        elif isinstance(node, ast.alias):
            names.append(_imported_as(node))
    return list(dict.fromkeys(reversed(names)))[::-1]


def bound_in_text(source: str) -> set[str]:
    """A guess at `bound`, for code that this Python cannot parse."""
    targets = " ".join(" ".join(groups) for groups in re.findall(BINDING_LINE, source))
    return set(re.findall(r"\w+", targets))


def assigned_among(nodes: Iterable[ast.AST]) -> set[str]:
    """The variables that these very nodes assign, in whatever scope."""
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def parameters_among(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.arg for node in nodes if isinstance(node, ast.arg)}


def globals_among(nodes: Iterable[ast.AST]) -> set[str]:
    return {name for node in nodes if isinstance(node, ast.Global) for name in node.names}


def made_global(statement: ast.AST) -> set[str]:
    return globals_among(ast.walk(statement))


def imports_among(nodes: Iterable[ast.AST]) -> dict[str, str]:
    """Each name that these nodes import, with the full name of what it stands for."""
    found: dict[str, str] = {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                found[_imported_as(alias)] = f"{node.module}.{alias.name}"
        elif isinstance(node, ast.Import):
            for alias in node.names:
                name = _imported_as(alias)
                found[name] = alias.name if alias.asname else name
    return found


def _imported_as(alias: ast.alias) -> str:
    """`import a.b` binds `a`."""
    return alias.asname or alias.name.partition(".")[0]


def root(node: ast.AST) -> str:
    """The name at the start of `a.b[0].c()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call | ast.Await):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def mutated(statement: ast.AST) -> set[str]:
    """The names whose objects it assigns into, or calls a method of for its effect."""
    names = set()
    for node in in_scope(statement):
        match node:
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                names.add(root(node))
            case ast.Expr(ast.Call(ast.Attribute() as method)):
                names.add(root(method))
            case ast.For(target, items) if surely_mutated(node).intersection(bound(target)):  # it changes its items
                names.update(map(root, items.args if isinstance(items, ast.Call) else [items]))
    return names - {""}


def surely_mutated(statement: ast.AST) -> set[str]:
    """Those that it assigns into, or changes by one of the usual methods, wherever that call stands."""
    names = set()
    for node in in_scope(statement):
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            names.add(root(node))
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and _changes_in_place(node):
            names.add(root(node.func))
    return names - {""}


def _changes_in_place(call: ast.Call) -> bool:
    return last_name(call.func) in MUTATORS or any(keyword.arg in ("inplace", "out") for keyword in call.keywords)


def changes_its_arguments(definition: ast.AST) -> bool:
    """Whether a function in it may change an object that it is given."""
    for function in (node for node in ast.walk(definition) if isinstance(node, FUNCTIONS)):
        parameters = parameters_among(ast.walk(function.args))
        augmented = {root(node.target) for node in ast.walk(function) if isinstance(node, ast.AugAssign)}
        changed = augmented.union(*(mutated(part) | surely_mutated(part) for part in function.body))
        if parameters & changed:
            return True
    return False


def revised(statement: ast.AST) -> set[str]:
    """The names that it computes from their own old value."""
    names = set()
    for node in in_scope(statement):
        if isinstance(node, ast.AugAssign):
            names.add(root(node.target))
        elif isinstance(node, ast.Assign):
            targets = [part for target in node.targets for part in getattr(target, "elts", [target])]
            roots = set(map(root, targets))
            selections = ast.Name | ast.Attribute | ast.Subscript
            used = [part for part in ast.walk(node.value) if isinstance(part, selections) and root(part) in roots]
            spellings = set(map(ast.unparse, used))
            names |= {root(target) for target in targets if spellings and ast.unparse(target) in spellings}
    return names - {""}


def read(statement: ast.AST) -> set[str]:
    """The outer names that it reads, also in the functions that it defines."""
    names, pending = set[str](), [statement]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Store):
                names.add(node.id)
        elif isinstance(node, (*FUNCTIONS, ast.Lambda)):
            body: list[ast.AST] = list(node.body) if isinstance(node.body, list) else [node.body]
            own = {name for part in body for name in bound(part)} - made_global(node)
            own |= parameters_among(ast.walk(node.args))
            names |= {name for part in body for name in read(part)} - own
            pending += [node.args, *getattr(node, "decorator_list", [])]
        elif isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
            own = {name for loop in node.generators for name in bound(loop.target)}
            names |= {name for part in ast.iter_child_nodes(node) for name in read(part)} - own
            pending.append(node.generators[0].iter)
        else:
            if isinstance(node, ast.AugAssign):
                names.add(root(node.target))
            pending += ast.iter_child_nodes(node)
    return names


def only_calls(statement: ast.AST, callees: Collection[str] | None = None) -> bool:
    """A bare call, or a loop or branch of them. With `callees`, only of those names and their methods."""
    match statement:
        case ast.Expr(ast.Call() as call):
            return callees is None or root(call) in callees
        case ast.For() | ast.If():
            return all(only_calls(inner, callees) for inner in statement.body + statement.orelse)
    return False


def only_shows(statement: ast.AST, helpers: Collection[str]) -> bool:
    """Whether it, or the function that it defines, does nothing but print or draw. `helpers` are known to."""
    callees = SHOWING.union(helpers)
    if not isinstance(statement, FUNCTIONS):
        return only_calls(statement, callees)
    texts = [part for part in statement.body if isinstance(part, ast.Assign | ast.Expr) and not read(part)]
    return all(part in texts or only_calls(part, callees) for part in statement.body)


def only_looks(statement: ast.AST) -> bool:
    """A bare expression such as `table.median()`, with none of the usual ways to change an object in place."""
    calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
    return isinstance(statement, ast.Expr) and not any(map(_changes_in_place, calls))


def only_repeats(statement: ast.AST, helpers: Collection[str]) -> bool:
    """Whether it prints nothing but values that the notebook holds anyway."""
    printers = {"print", "display", "pprint", *helpers}
    formatters = printers | {"range", "len", "enumerate", "zip", "float", "str", "round", "format"}
    for node in ast.walk(statement):
        is_arithmetic = isinstance(node, ast.BinOp) and not isinstance(node.op, ast.Mod)
        is_other_call = isinstance(node, ast.Call) and last_name(node.func) not in formatters
        if is_arithmetic or is_other_call or isinstance(node, ast.Compare):
            return False
    return only_calls(statement, printers)


def last_name(node: ast.AST) -> str:
    """The `c` of `a.b.c`."""
    return getattr(node, "attr", None) or getattr(node, "id", "")
