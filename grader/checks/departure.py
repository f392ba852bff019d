"""Where our run of a notebook departs from the student's own, a failed check is not surely their fault."""

from grader.checks import blame, printing
from grader.checks.observations import Failure, Observation
from grader.checks.reason import Comparison, because
from grader.checks.source.code import Statement
from grader.checks.values.forms import Table, as_floats, is_text
from grader.checks.verdict import Doubt
from grader.checks.work import Notebook, SavedRun, Work

# Names in the code that make its printing differ from run to run.
CHANCE = {"random", "default_rng", "sample", "shuffle", "randint", "choice", "rvs", "train_test_split"}
CLOCK = {"time", "perf_counter", "process_time", "monotonic", "timeit", "now", "today"}
MACHINE = {"get_ipython", "drive", "files", "listdir", "getcwd", "glob", "__version__", "version", "info", "dtypes"}
MACHINE |= {"dtype", "executable", "platform"}

NOTHING_SHOWN = SavedRun(frozenset(), "", [])
SHOWN = 2000  # characters of each run, for the person who compares them
# A saved output shows an answer if it has this many of its first entries, each to at least this many digits.
# Fewer could stand there by chance.
TELLING_ENTRIES = 3
TELLING_DIGITS = 3


def departure(name: str, work: Work, own: Observation | None, *, by_name: bool) -> Doubt | None:
    """The first departure on the way to the answer. `own` is the wrong answer, where it is known."""
    way = _way_to_answer(name, work.notebook, own, by_name=by_name)
    return departure_on(way, name, own.place.name if own else name, work)


def departure_on(way: set[Statement], name: str, answer: str, work: Work) -> Doubt | None:
    """`name` is the check's, and `answer` the variable that holds the student's."""
    notebook, fresh = work.notebook, printing.fresh_runs(work.run)
    callers = {each for each in notebook.code.statements if each.calls_own_code and name in each.reads}

    def is_on_the_way(failure: Failure) -> bool:
        return not way.isdisjoint(notebook.lost_to(failure)) or _is_inside(name, failure, callers)

    new_errors: dict[int, Failure] = {}  # the first of each cell
    for failure in work.run.failures:
        if _is_new(failure, notebook) and is_on_the_way(failure):
            new_errors.setdefault(failure.cell, failure)
    compared = _cells_that_show(way, notebook) - {failure.cell for failure in work.run.failures}
    for cell in notebook.code.cells:
        saved, ours = notebook.saved.get(cell), fresh.get(cell, NOTHING_SHOWN)
        if cell in new_errors:
            return _error_doubt(new_errors[cell], saved, ours)
        if saved is None or cell not in compared:
            continue
        if printing.prints_differ(saved, ours) and _matters(cell, answer, way, work, ours):
            comparison = Comparison(cell, printing.text_of(saved)[:SHOWN], printing.text_of(ours)[:SHOWN])
            return Doubt((because("prints_differ", cell=cell),), cell, comparison)
    return _incomplete(work)


def _is_inside(function: str, failure: Failure, callers: set[Statement]) -> bool:
    """Whether a call of the student's function raised in it."""
    return f", in {function}:" in failure.traceback and any(caller.cell == failure.cell for caller in callers)


def _way_to_answer(name: str, notebook: Notebook, own: Observation | None, *, by_name: bool) -> set[Statement]:
    """The statements in which a departure could have changed the answer."""
    if by_name and notebook.sets(name):
        way = set(blame.way_to_task(name, notebook))
    else:  # it could have stood anywhere but in another task
        elsewhere = notebook.cells_of_other_tasks(name)
        anywhere = [statement for statement in notebook.own if statement.may_answer and statement.cell not in elsewhere]
        way = set(notebook.code.way_to(anywhere + notebook.last_setting(name)))
    if own is None:
        return way
    way = {statement for statement in way if not statement.only_shows}
    if not _student_saw(own, notebook):
        return way
    since = notebook.moment(own.place)  # whatever differs before it made no difference
    return {statement for statement in way if notebook.code.moment(statement.cell, statement.step) > since}


def _cells_that_show(way: set[Statement], notebook: Notebook) -> set[int]:
    """Those on the way, and those that use what the student's code on it computes."""
    own = way - notebook.given
    computed = {name for statement in own for name in statement.changes} - notebook.code.imports.keys()
    first = min((statement.index for statement in own), default=0)
    using = [statement for statement in notebook.code.statements[first:] if statement.reads & computed]
    return {statement.cell for statement in [*way, *using]}


def _matters(cell: int, answer: str, way: set[Statement], work: Work, fresh: SavedRun) -> bool:
    """Whether a cell's other printing is a departure. It may only hang on the clock, the machine or chance."""
    statements = work.notebook.code.in_cell[cell]
    behind = [statement for statement in work.notebook.code.way_to(statements) if not statement.is_import]
    by_chance = [statement for statement in behind if statement.parsed.words & CHANCE]
    if by_chance:
        return any(statement in way and not statement.only_looks for statement in by_chance)
    by_clock = any(statement.parsed.words & CLOCK for statement in behind)
    by_machine = any(statement.parsed.words & MACHINE for statement in statements)
    if not by_clock and not by_machine:
        return True
    uses_answer = any(answer in statement.reads for statement in statements)
    has_step = any(statement in way and statement.may_answer and not statement.only_looks for statement in statements)
    return (uses_answer or has_step) and printing.results_differ(work.notebook.saved[cell], fresh)


def _student_saw(own: Observation, notebook: Notebook) -> bool:
    """Whether the saved output of the cell that computes a wrong answer shows that very answer."""
    saved = notebook.saved.get(own.place.cell)
    if not saved or isinstance(own.value, Table):
        return False
    if is_text(own.value) or not own.value.size:
        return False
    printed = printing.numbers_in(printing.text_of(saved))
    precise = [spelt for spelt in printed if printing.significant_digits(spelt) >= TELLING_DIGITS]
    entries = as_floats(own.value).ravel()[:TELLING_ENTRIES]
    return all(any(printing.is_spelling_of(spelt, entry, noise=0) for spelt in precise) for entry in entries)


def _is_new(failure: Failure, notebook: Notebook) -> bool:
    """Whether the student did not get this error. Without a saved run, that is known only of limits and lacks."""
    if failure.kind == "NotImplementedError" and not failure.message:  # a handout's stub raises everywhere
        return False
    saved = notebook.saved.get(failure.cell)
    if saved is None:
        return failure.out_of_reach or failure.kind == "Stopped"
    return not saved.raised("KeyboardInterrupt" if failure.kind == "Stopped" else failure.kind)


def _error_doubt(failure: Failure, saved: SavedRun | None, fresh: SavedRun) -> Doubt:
    if failure.package:
        reasons = [because("package_missing", cell=failure.cell, package=failure.package)]
    else:
        reasons = [blame.describe(failure), because("worked_for_you" if saved else "may_have_worked")]
    ours = f"{printing.text_of(fresh)[:SHOWN]}\n{failure.traceback}{blame.spelt(failure)}".strip()
    theirs = printing.text_of(saved)[:SHOWN] if saved else ""
    return Doubt(tuple(reasons), failure.cell, Comparison(failure.cell, theirs, ours))


def _incomplete(work: Work) -> Doubt | None:
    """A doubt if our run did not report all of the notebook."""
    if "overflow" in work.run.flags:
        return Doubt((because("too_many_values"),))
    if "done" not in work.run.flags and work.run.failures:  # the whole notebook reached a limit
        last = work.run.failures[-1]
        return Doubt((blame.describe(last), because("may_have_worked")), last.cell)
    return None
