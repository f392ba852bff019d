"""Which statements of a solution notebook declare its checks, and so are the instructor's alone."""

import ast
import copy
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from grader.checks.source import bindings
from grader.checks.source.code import Code, Statement, parse
from grader.course.lessons.modules import lines_of
from grader.intake.notebook import Cell

CALLS = {"check", "marked", "mistake", "Limits"}
DECORATORS = {"test", "hidden", "fair", "figure", "answer", "function"}
METHODS = {"mistake", "shown_by"}
WITH_POINTS = {"check", "marked", "test", "answer", "function"}  # a lesson's own `check(x)` has none
MISTAKE = "_mistake"  # the variable that gets a known mistake's value
UNPARSED = re.compile(r"(?m)^\s*(@hidden\b|(@test|check)\(.*points|mistake\([\"'])")
MARKER_WORDS = re.compile(r"(?i:SOLUTION|(BEGIN|END)[ _]+(HIDDEN|MARK|IGNORE))|HIDDEN|IGNORE|PROMPT")


@dataclass
class Declarations:
    code: Code = field(default_factory=lambda: Code({}))  # the whole solution
    statements: list[Statement] = field(default_factory=list)
    helpers: list[Statement] = field(default_factory=list)  # beside a declaration, and used by nothing else
    misplaced: list[int] = field(default_factory=list)  # cells with one inside a block, a magic or broken code

    def removed_from(self, cell: Cell) -> Cell:
        """The cell without them, and without the comments just above them."""
        private = [statement for statement in self.statements + self.helpers if statement.cell == cell.number]
        if not private:
            return cell
        lines = cell.source.lstrip("\n").split("\n")
        dropped: set[int] = set()
        for statement in private:
            span = self.lines_of(statement)
            first = span.start
            while first and _is_comment(lines[first - 1]):
                first -= 1
            dropped.update(range(first, span.stop))
        kept = [line for index, line in enumerate(lines) if index not in dropped]
        return replace(cell, source="\n".join(kept).strip("\n").rstrip())

    def lines_of(self, statement: Statement) -> range:
        """From 0, in its cell."""
        return lines_of(statement.parsed.nodes[0])

    def text_of(self, statement: Statement) -> str:
        span = self.lines_of(statement)
        return "\n".join(self.code.cells[statement.cell].split("\n")[span.start : span.stop])

    def to_run(self) -> list[Statement]:
        """The declarations and what they use. A test's body and a mistake's value are not run here."""
        elsewhere = [statement for statement in self.statements if is_test(statement) or _wrong_value(statement)]
        way = self.code.way_to(statement for statement in self.statements if statement not in elsewhere)
        is_python = (statement for statement in way if statement.parsed.nodes and "get_ipython" not in statement.reads)
        return sorted({*is_python, *elsewhere}, key=lambda statement: statement.index)

    def as_run_here(self, statement: Statement) -> ast.stmt:
        """A mistake gets code in place of its value: that is run with the solution, on each set of data."""
        if statement not in self.statements or not (value := _wrong_value(statement)):
            return statement.parsed.nodes[0]
        helpers = [self.text_of(each) for each in self.used_by(statement) if each in self.helpers]
        node: Any = copy.deepcopy(statement.parsed.nodes[0])
        node.value.args[1] = ast.copy_location(
            ast.Constant("\n".join([*helpers, f"{MISTAKE} = {ast.unparse(value)}"])), value
        )
        return node  # type: ignore[no-any-return]

    def used_by(self, test: Statement) -> list[Statement]:
        """The helpers and imports that a test brings along. All else that it names is the student's."""
        lent = [*self.helpers, *(each for each in self.code.statements if each.is_import and _is_library(each))]
        wanted, found = set(test.parsed.reads), []
        for statement in sorted(set(lent) - set(self.statements), key=lambda statement: -statement.index):
            if statement.index < test.index and statement.changes & wanted:
                wanted = (wanted - statement.parsed.replaces) | statement.parsed.reads
                found.append(statement)
        return found[::-1]


def find_declarations(cells: Mapping[int, str], solution_lines: Mapping[int, set[int]]) -> Declarations:
    """`solution_lines` are those that students must write, by cell and from 0."""
    found = Declarations(Code({number: source.lstrip("\n") for number, source in cells.items()}))
    statements = [statement for statement in found.code.statements if statement.parsed.nodes]
    defining = (each for each in statements if each.is_import or isinstance(each.parsed.nodes[0], bindings.DEFINITIONS))
    taken = {name for each in defining if not _imports_grader(each) for name in each.parsed.binds}
    found.statements = [each for each in statements if _sets_up(each) or _declares(each.parsed.nodes[0], taken)]
    homes = {each.cell for each in found.statements if not _sets_up(each)}
    checked = {name for each in found.statements for name in _checked_names(each)}
    for statement in reversed(statements):
        if statement.cell not in homes or statement in found.statements:
            continue
        users = {other for other in statements if other is not statement and other.reads & statement.changes}
        skipped = len(cells[statement.cell]) - len(cells[statement.cell].lstrip("\n"))
        is_task = any(line + skipped in solution_lines.get(statement.cell, ()) for line in found.lines_of(statement))
        serves_only_declarations = bool(users) and users <= {*found.statements, *found.helpers}
        if serves_only_declarations and not is_task and not statement.changes & checked:
            found.helpers.insert(0, statement)
    others = [each for each in found.code.statements if each not in found.statements]
    found.misplaced = [each.cell for each in others if _hides_one(each, taken, cells)]
    return found


def _hides_one(statement: Statement, taken: set[str], cells: Mapping[int, str]) -> bool:
    """Whether a declaration stands inside it, where it would not be found."""
    if not statement.parsed.nodes:
        return bool(UNPARSED.search(cells[statement.cell]))
    inner = (node for top in statement.parsed.nodes for node in ast.walk(top) if isinstance(node, ast.stmt))
    return any(_declares(node, taken) for node in inner)


def is_test(statement: Statement) -> bool:
    decorators = getattr(statement.parsed.nodes[0], "decorator_list", [])
    return any(isinstance(each, ast.Call) and bindings.last_name(each.func) == "test" for each in decorators)


def _wrong_value(statement: Statement) -> ast.expr | None:
    match statement.parsed.nodes[0]:
        case ast.Expr(ast.Call(ast.Name("mistake"), [_, value, *_])):
            return value
    return None


def _declares(node: ast.stmt, taken: set[str]) -> bool:
    if isinstance(node, ast.FunctionDef):
        return any(_is_ours(each, DECORATORS - taken) or _is_method(each) for each in node.decorator_list)
    is_call = isinstance(node, ast.Expr | ast.Assign) and isinstance(node.value, ast.Call)
    return is_call and _is_ours(node.value, CALLS - taken)  # type: ignore[attr-defined]


def _is_ours(node: ast.expr, names: set[str]) -> bool:
    called = node.func if isinstance(node, ast.Call) else node
    if not isinstance(called, ast.Name) or called.id not in names:
        return False
    keywords = {keyword.arg for keyword in getattr(node, "keywords", [])}
    if called.id == "mistake":
        return isinstance(node, ast.Call) and len(node.args) > 1 and isinstance(node.args[0], ast.Constant)
    return called.id not in WITH_POINTS or "points" in keywords


def _is_method(decorator: ast.expr) -> bool:
    called = decorator.func if isinstance(decorator, ast.Call) else decorator
    return isinstance(called, ast.Attribute) and called.attr in METHODS


def _checked_names(statement: Statement) -> list[str]:
    match getattr(statement.parsed.nodes[0], "value", None):
        case ast.Call(ast.Name("check"), [ast.Constant(str(name)), *_]):
            return [name]
    return []


def _sets_up(statement: Statement) -> bool:
    """What the instructor needs to run the notebook where it lies."""
    is_magic = "get_ipython" in statement.reads
    return _imports_grader(statement) or (is_magic and statement.parsed.text == parse("%cd data")[0].text)


def _imports_grader(statement: Statement) -> bool:
    node = statement.parsed.nodes[0]
    return isinstance(node, ast.ImportFrom) and node.module == "grader"


def _is_library(statement: Statement) -> bool:
    return "*" not in statement.parsed.binds


def _is_comment(line: str) -> bool:
    """One that is no marker."""
    return line.lstrip().startswith("#") and not MARKER_WORDS.search(line)
