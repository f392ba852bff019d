"""The code that no answer seems to depend on. A run without it can only confirm that all is right."""

import ast
from collections.abc import Set

from grader.checks import blame
from grader.checks.departure import CHANCE
from grader.checks.observations import Failure
from grader.checks.source import bindings
from grader.checks.source.code import Statement
from grader.checks.source.selfcheck import is_self_check
from grader.checks.work import Notebook

# Words of code that may reach later cells by another way than its variables.
EFFECTS = {"open", "save", "savez", "savetxt", "to_csv", "write", "write_text", "dump", "mkdir", "makedirs", "chdir"}
EFFECTS |= {"remove", "seed", "seterr", "set_option", "get_ipython", "exec", "eval", "globals", "setattr", "path"}
EFFECTS |= CHANCE | {"savefig", "imsave"}
# The calls that a student's drawing may hold and still be left out. Any other could change a variable.
HARMLESS = {"abs", "arange", "array", "cos", "exp", "float", "format", "int", "len", "linspace", "list", "log", "max"}
HARMLESS |= {"mean", "min", "range", "ravel", "round", "sin", "sqrt", "std", "str", "sum", "where"}
PLOTTING = ("matplotlib.pyplot", "seaborn")
OPEN_FIGURE = {"gca", "gcf", "get_fignums"}  # these read what earlier statements drew


def idle_cells(notebook: Notebook, checks: list[str]) -> set[int]:
    code = notebook.code
    ends = notebook.own + [statement for name in checks for statement in blame.way_to_task(name, notebook)]
    working = [each for each in code.statements if not any(map(is_self_check, each.parsed.nodes[:1]))]
    ends += [each for each in working if each.is_import or each.parsed.words & EFFECTS or not each.parsed.nodes]
    effectful = {name for each in working if each.parsed.words & EFFECTS for name in each.parsed.binds}
    ends += [each for each in working if each.calls_own_code and each.reads & effectful]
    return unused_among(code.cells.keys() - {statement.cell for statement in ends}, notebook)


def unused_among(cells: set[int], notebook: Notebook) -> set[int]:
    """Those that none of the other cells depends on. A cell runs whole, or not at all."""
    code, unused = notebook.code, set(cells)
    while True:
        way = code.way_to(statement for statement in code.statements if statement.cell not in unused)
        used = unused & {statement.cell for statement in way}
        if not used:
            return unused
        unused -= used


def idle_imports(notebook: Notebook, kept: list[Statement]) -> set[Statement]:
    """The given imports that none of these statements uses. A fork without their libraries starts sooner."""
    used = {"*"}.union(*(each.reads for each in kept))
    return {each for each in kept if each.is_import and each in notebook.given and not each.parsed.binds & used}


def mere_drawing(notebook: Notebook, checks: list[str], seeks_lines: bool) -> set[Statement]:
    """The plotting that no answer depends on, which would take most of a run's time."""
    ends = [statement for name in checks for statement in blame.way_to_task(name, notebook)]
    ends += [each for each in notebook.own if seeks_lines or not _does_nothing_but_show(each)]
    needed = set(notebook.code.way_to(ends))
    if any(statement.parsed.words & OPEN_FIGURE for statement in needed):
        return set()
    plotting = {name for name, module in notebook.code.imports.items() if module.startswith(PLOTTING)}
    drawing = set()
    for statement in notebook.code.statements:
        is_plain = len(statement.parsed.nodes) == 1  # the places in a magic's code are numbered only when it runs
        if is_plain and statement not in needed and not plotting.isdisjoint(statement.reads):
            drawing.add(statement)
            plotting |= statement.parsed.binds
    return drawing


def mere_printing(notebook: Notebook, failures: list[Failure]) -> set[Statement]:
    """What only shows values, in the cells that did not fail. Printing an array takes longer than computing it."""
    failed = {failure.cell for failure in failures}
    showing = (each for each in notebook.code.statements if each.only_shows and each.changes <= {"_"})
    return {each for each in showing if each.cell not in failed and _is_harmless(each, notebook)}


def spare_drawing(drawing: Set[Statement], cells: Set[int], not_run: Set[int], notebook: Notebook) -> set[Statement]:
    """Of the drawing in these cells, what nothing else uses. A cell is drawn whole, or not at all."""
    running = [each for each in notebook.code.statements if each.cell not in not_run]
    went_well = {cell for cell, saved in notebook.saved.items() if not saved.errors}  # an error may end a cell early
    spare = {each for each in drawing if each.cell in cells and each.cell in went_well and each.cell not in not_run}
    in_use = {each.cell for each in spare if not _is_harmless(each, notebook)}
    while True:
        spare = {each for each in spare if each.cell not in in_use}
        read = {name for each in running if each not in spare for name in each.reads} - {"_"}
        in_use = {each.cell for each in spare if each.parsed.binds & read}
        if not in_use:
            return spare


def _does_nothing_but_show(statement: Statement) -> bool:
    return statement.only_shows and (statement.only_looks or _has_only_harmless_calls(statement))


def _is_harmless(drawing: Statement, notebook: Notebook) -> bool:
    has_effects = bool(drawing.parsed.words & EFFECTS)
    return not has_effects and (drawing in notebook.given or _has_only_harmless_calls(drawing))


def _has_only_harmless_calls(statement: Statement) -> bool:
    nodes = [node for top in statement.parsed.nodes for node in ast.walk(top)]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    assigns = any(isinstance(node, ast.NamedExpr) or getattr(node, "arg", None) == "out" for node in nodes)
    return not assigns and all(
        bindings.root(call) in bindings.SHOWING or bindings.last_name(call.func) in HARMLESS for call in calls
    )
