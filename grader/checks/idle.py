"""The given cells that no answer seems to depend on. A run without them can only confirm that all is right."""

from collections.abc import Collection

from grader.checks import blame
from grader.checks.code import Statement
from grader.checks.departure import CHANCE
from grader.checks.selfcheck import is_self_check
from grader.checks.work import Notebook

# Words of code that may reach later cells by another way than its variables.
EFFECTS = {"open", "save", "savez", "savetxt", "to_csv", "write", "write_text", "dump", "mkdir", "makedirs", "chdir"}
EFFECTS |= {"remove", "seed", "seterr", "set_option", "get_ipython", "exec", "eval", "globals", "setattr", "path"}
EFFECTS |= CHANCE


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


def idle_imports(notebook: Notebook, kept: Collection[int]) -> set[Statement]:
    """The given imports that only the other cells use. A fork without their libraries starts twice as fast."""
    statements = [each for each in notebook.code.statements if each.cell in kept]
    used = {"*"}.union(*(each.reads for each in statements))
    return {each for each in statements if each.is_import and each in notebook.given and not each.parsed.binds & used}
