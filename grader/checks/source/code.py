"""A notebook's code as statements, and which of them lead to a value."""

import ast
import functools
import keyword
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from grader.checks.source import bindings
from grader.checks.source.selfcheck import FUNCTION, is_self_check

MAX_PARSED = 200_000  # characters of a cell or module; parsing a hostile one could take minutes
RUNS_TEXT = {"run_cell_magic", "run_line_magic", "eval", "exec"}  # their last argument is code
WRITTEN_MODULE = re.compile(r"\s*%%writefile +(?P<name>\S+\.py) *\n(?P<code>.*)", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Parsed:
    """One statement, wherever it stands."""

    text: str  # the same for two that differ only in layout and comments
    nodes: tuple[ast.stmt, ...]  # with any code that a magic runs; none if it cannot be parsed here
    binds: frozenset[str]
    mutates: frozenset[str]  # those whose objects it may change in place
    sets: frozenset[str]  # those that it binds, or surely changes
    replaces: frozenset[str]  # of those that it binds, the ones whose old value is surely gone
    reads: frozenset[str]
    words: frozenset[str]  # every name and attribute in it
    imports: Mapping[str, str] = field(default_factory=dict)  # name: what it stands for, in full
    holds_code: bool = False  # a function, a class or a lambda


@dataclass(frozen=True, eq=False)
class Statement:
    index: int  # in the order of running
    cell: int
    step: int
    parsed: Parsed
    reads: frozenset[str]  # also by way of the notebook's functions
    changes: frozenset[str]  # all that may be different after it
    only_shows: bool  # prints or draws
    calls_own_code: bool
    only_looks: bool  # most likely changes nothing, whatever `changes` allows for
    may_answer: bool  # it could hold or show a value that no earlier statement has

    @property
    def is_import(self) -> bool:
        return any(isinstance(node, ast.Import | ast.ImportFrom) for node in self.parsed.nodes[:1])

    def sets(self, name: str) -> bool:
        return name in self.parsed.sets


@functools.lru_cache(maxsize=1024)  # a class shares the handout's cells
def parse(source: str) -> tuple[Parsed, ...]:
    try:
        nodes = _statements(source)
        return tuple(_parsed(node, is_last=node is nodes[-1]) for node in nodes)
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # it may still run, on a newer Python
        return (_unparsed(source),)


@functools.lru_cache(maxsize=256)  # a class shares these cells
def is_only_self_check(source: str) -> bool:
    """Whether the student has added no code to the cell."""
    statements = parse(source) if FUNCTION in source else ()
    return bool(statements) and all(each.nodes and is_self_check(each.nodes[0]) for each in statements)


def _unparsed(source: str) -> Parsed:
    """A whole cell as one statement, which may read any word in it."""
    words = frozenset(re.findall(r"\w+", source)) - set(keyword.kwlist)
    binds = frozenset(bindings.bound_in_text(source))
    return Parsed(
        text=source.strip(),
        nodes=(),
        binds=binds,
        mutates=frozenset(),
        sets=binds,
        replaces=frozenset(),
        reads=words,
        words=words,
    )


def _statements(source: str) -> list[ast.stmt]:
    if len(source) > MAX_PARSED:
        raise ValueError("too long")
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source).body
        except SyntaxError:
            from IPython.core.inputtransformer2 import TransformerManager

            return ast.parse(TransformerManager().transform_cell(source)).body


def _parsed(statement: ast.stmt, *, is_last: bool) -> Parsed:
    nodes, parts = [statement], list(ast.walk(statement))
    made_global = bindings.globals_among(parts)
    for node in parts:
        if isinstance(node, ast.Call) and bindings.last_name(node.func) in RUNS_TEXT:
            match node.args[-1:]:
                case [ast.Constant(str(text))]:
                    nodes += [inner for parsed in parse(text) for inner in parsed.nodes]
    parts += [part for node in nodes[1:] for part in ast.walk(node)]
    binds = {name for node in nodes for name in bindings.bound(node)}
    changed = set[str]().union(*map(bindings.surely_mutated, nodes))
    is_sure = isinstance(statement, (ast.Assign, ast.Import, ast.ImportFrom, *bindings.DEFINITIONS))
    is_displayed = is_last and isinstance(statement, ast.Expr)
    return Parsed(
        text=ast.dump(statement),
        nodes=tuple(nodes),
        binds=frozenset(binds | made_global | ({"_"} if is_displayed else set())),
        mutates=frozenset(changed.union(*map(bindings.mutated, nodes))),
        sets=frozenset(binds | changed | made_global),
        replaces=frozenset(binds if is_sure else ()),
        reads=frozenset(name for node in nodes for name in bindings.read(node)),
        words=frozenset(map(bindings.last_name, parts)),
        imports=bindings.imports_among(parts),
        holds_code=any(isinstance(part, bindings.SCOPES) for part in parts),
    )


class Code:
    """Cells by number, in the order in which they run."""

    def __init__(self, cells: Mapping[int, str], modules: Mapping[str, str] | None = None) -> None:
        self.cells = dict(cells)
        written = (WRITTEN_MODULE.match(source) for source in cells.values())
        self.modules = {match["name"]: match["code"] for match in written if match} | dict(modules or {})  # by file
        self.position = {cell: position for position, cell in enumerate(cells)}
        self.statements: list[Statement] = []
        self.in_cell: dict[int, list[Statement]] = {cell: [] for cell in cells}
        self.imports: dict[str, str] = {}  # name: what it stands for, in full
        self._functions: dict[str, Parsed] = {}  # name: the definition that runs when it is used
        self._showing: set[str] = set()  # functions that only print or draw
        for cell, source in cells.items():
            for step, parsed in enumerate(parse(source), 1):
                self._add(cell, step, parsed)

    @classmethod
    def of_module(cls, source: str) -> "Code":
        return cls({1: source})

    def _add(self, cell: int, step: int, parsed: Parsed) -> None:
        """Appends a statement, with what it reads and changes through the functions defined so far."""
        node = parsed.nodes[0] if parsed.nodes else ast.Pass()
        is_definition = isinstance(node, bindings.DEFINITIONS)
        only_shows, only_repeats, only_calls, only_looks = _manner(node, frozenset(self._showing))
        prepares = is_definition or isinstance(node, ast.Import | ast.ImportFrom | ast.Assert | ast.Raise)
        called = [] if is_definition else self._called(parsed)
        reads = parsed.reads.union(*(function.reads for function in called))
        changes = parsed.binds | parsed.mutates
        changes |= {name for function in called for name in _changed_outside(function)}
        is_for_effect = only_calls and not only_shows and not called
        if is_for_effect or any(map(_changes_its_arguments, called)):
            changes |= {name for name in parsed.reads if not self._is_defined(name)}
        changes -= self.imports.keys() - parsed.binds  # a call of `np.save` leaves `np` as it was
        is_idle = not (changes or called or only_shows)
        statement = Statement(
            index=len(self.statements),
            cell=cell,
            step=step,
            parsed=parsed,
            reads=reads,
            changes=changes,
            only_shows=only_shows and not is_definition,
            calls_own_code=bool(called),
            only_looks=only_looks and not called and not parsed.binds - {"_"},
            may_answer=not (prepares or is_idle or only_repeats),
        )
        self.statements.append(statement)
        self.in_cell[cell].append(statement)
        self._remember(parsed, node, called, only_shows)

    def _is_defined(self, name: str) -> bool:
        return name in self._functions and isinstance(self._functions[name].nodes[0], bindings.DEFINITIONS)

    def _called(self, parsed: Parsed) -> list[Parsed]:
        """The notebook's functions and classes that it uses, also by way of each other."""
        found, pending = dict[str, Parsed](), set(parsed.reads)
        while pending:
            if (name := pending.pop()) in self._functions and name not in found:
                found[name] = self._functions[name]
                pending |= found[name].reads
        return list(found.values())

    def _remember(self, parsed: Parsed, node: ast.stmt, called: list[Parsed], only_shows: bool) -> None:
        """Notes which names now stand for code or for imports, and forgets what they stood for before."""
        makes_object = any(isinstance(function.nodes[0], ast.ClassDef) for function in called)
        holds_code = makes_object or parsed.holds_code
        for name in parsed.binds:
            self._showing.discard(name)
            self._functions.pop(name, None)
            self.imports.pop(name, None)
            if holds_code:
                self._functions[name] = parsed
        if only_shows and isinstance(node, bindings.FUNCTIONS):
            self._showing.add(node.name)
        self.imports |= parsed.imports

    def at(self, cell: int, step: int) -> list[Statement]:
        """The statement that was running. For a step before or after the cell's statements, all of them."""
        statements = self.in_cell.get(cell, [])
        return statements[max(step - 1, 0) : step] or statements

    def moment(self, cell: int, step: int) -> tuple[int, int]:
        return self.position.get(cell, len(self.position)), step

    def way_to(self, ends: Iterable[Statement]) -> list[Statement]:
        """These statements, and all the earlier ones that they may depend on."""
        indices = {statement.index for statement in ends}
        needed, way = set[str](), []
        for statement in reversed(self.statements[: max(indices, default=-1) + 1]):
            if statement.index in indices or not needed.isdisjoint(statement.changes):
                needed -= statement.parsed.replaces
                needed |= statement.reads
                way.append(statement)
        return way[::-1]

    def way_to_name(self, name: str, end: int) -> list[Statement]:
        """All that a use of the name after the cell `end` may depend on, so also helpers that are defined later."""
        so_far = [statement for statement in self.statements if self.position[statement.cell] <= self.position[end]]
        latest = {bound: statement for statement in so_far for bound in statement.parsed.binds}
        ends, pending = set[Statement](), [name]
        while pending:
            if (statement := latest.get(pending.pop())) and statement not in ends:
                ends.add(statement)
                pending += statement.reads
        return self.way_to(ends)


@functools.lru_cache(maxsize=1024)
def _manner(node: ast.stmt, showing: frozenset[str]) -> tuple[bool, bool, bool, bool]:
    """Whether it only shows, only repeats, only calls and only looks."""
    shows, repeats = bindings.only_shows(node, showing), bindings.only_repeats(node, showing)
    return shows, repeats, bindings.only_calls(node), bindings.only_looks(node)


@functools.lru_cache(maxsize=1024)
def _changed_outside(function: Parsed) -> set[str]:
    """The notebook's variables that a function may change."""
    definitions = [part for part in ast.walk(function.nodes[0]) if isinstance(part, bindings.FUNCTIONS)]
    mutated = {name for definition in definitions for part in definition.body for name in bindings.mutated(part)}
    return (mutated & function.reads) | bindings.made_global(function.nodes[0])


@functools.lru_cache(maxsize=1024)
def _changes_its_arguments(function: Parsed) -> bool:
    return bindings.changes_its_arguments(function.nodes[0])


def nodes_in(statements: Iterable[Statement]) -> list[ast.AST]:
    return [node for statement in statements for top in statement.parsed.nodes for node in ast.walk(top)]


def constants_in(statements: Iterable[Statement]) -> list[object]:
    return [node.value for node in nodes_in(statements) if isinstance(node, ast.Constant)]
