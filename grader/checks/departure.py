"""Where our run of a notebook departs from the student's own, a failed check is not surely their fault."""

from grader.checks import blame, printing
from grader.checks.code import Statement
from grader.checks.forms import Table, as_floats, is_text
from grader.checks.observations import Failure, Observation
from grader.checks.reason import Comparison, because
from grader.checks.verdict import Doubt
from grader.checks.work import Notebook, SavedRun, Work

NOTHING_SHOWN = SavedRun(frozenset(), "", [])
SHOWN = 2000  # characters of each run, for the person who compares them
TELLING_ENTRIES = 3  # of an answer, each of which must have been printed to this many digits


def departure(name: str, work: Work, own: Observation | None) -> Doubt | None:
    """The first departure on the way to the answer. `own` is the wrong answer, where it is known."""
    notebook, fresh = work.notebook, printing.fresh_runs(work.run)
    way = set(_on_the_way(name, notebook))
    if own:
        way = {statement for statement in way if not statement.only_shows or statement.reads & {own.place.name}}
    if own and _student_saw(own, notebook):  # so whatever else differs before it made no difference
        since = notebook.moment(own.place)
        later = (statement for statement in way if notebook.code.moment(statement.cell, statement.step) > since)
        way = {statement for statement in later if not statement.only_shows}
    computed = {name for statement in way - notebook.given for name in statement.changes - notebook.code.imports.keys()}
    first = min((statement.index for statement in way - notebook.given), default=0)
    showing = [statement for statement in notebook.code.statements[first:] if statement.reads & computed]
    cells = {statement.cell for statement in [*way, *showing]}
    erred = {failure.cell for failure in work.run.failures}
    new_errors = {
        failure.cell: failure
        for failure in reversed(work.run.failures)
        if _is_new(failure, notebook) and not way.isdisjoint(notebook.lost_to(failure))
    }
    for cell, source in notebook.code.cells.items():
        saved, ours = notebook.saved.get(cell), fresh.get(cell, NOTHING_SHOWN)
        if cell in new_errors:
            return _error_doubt(new_errors[cell], saved, ours)
        if cell in cells - erred and saved and printing.prints_differ(source, saved, ours):
            comparison = Comparison(cell, printing.text_of(saved)[:SHOWN], printing.text_of(ours)[:SHOWN])
            return Doubt((because("prints_differ", cell=cell),), cell, comparison)
    return _incomplete(work)


def _on_the_way(name: str, notebook: Notebook) -> list[Statement]:
    if name in notebook.tasks and notebook.sets(name):
        return blame.way_to_task(name, notebook)
    other_tasks = {cell for task in notebook.tasks.values() for cell in task.cells}
    other_tasks -= notebook.tasks[name].cells if name in notebook.tasks else frozenset()
    anywhere = [statement for statement in notebook.own if statement.may_answer and statement.cell not in other_tasks]
    return notebook.code.way_to(anywhere + notebook.last_setting(name))


def _student_saw(own: Observation, notebook: Notebook) -> bool:
    """Whether the saved output of the cell that computes a wrong answer shows that very answer."""
    saved = notebook.saved.get(own.place.cell)
    if not saved or isinstance(own.value, Table) or is_text(own.value) or not own.value.size:
        return False
    printed = printing.numbers_in(printing.text_of(saved))
    precise = [spelt for spelt in printed if printing.significant_digits(spelt) >= TELLING_ENTRIES]
    entries = as_floats(own.value).ravel()[:TELLING_ENTRIES]
    return all(any(printing.is_spelling_of(spelt, entry, noise=0) for spelt in precise) for entry in entries)


def _is_new(failure: Failure, notebook: Notebook) -> bool:
    """Without a saved run, only what this machine lacks is known not to be the student's."""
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
    if "overflow" in work.run.flags:
        return Doubt((because("too_many_values"),))
    if "done" not in work.run.flags and work.run.failures:  # the whole notebook reached a limit
        last = work.run.failures[-1]
        return Doubt((blame.describe(last), because("may_have_worked")), last.cell)
    return None
