"""The student's own error that kept an answer from being computed. It only words a message: `fault.py` decides."""

from collections.abc import Collection, Iterable

from grader.checks.notebook import Notebook
from grader.checks.observations import Failure, Observation
from grader.checks.reason import Reason, because
from grader.checks.source.bindings import DEFINITIONS
from grader.checks.source.code import Statement
from grader.checks.work import Work

MAX_ERRORS = 100  # that are looked into, so that a notebook full of errors cannot stall the worker
MAX_MESSAGE = 200  # characters of an error's message that are quoted


def way_to_task(name: str, notebook: Notebook) -> list[Statement]:
    """All that the check's name depends on. In a handout that leaves it unset, all that its task's cells do."""
    ends = notebook.last_setting(name.partition(".")[0]) or notebook.last_setting("*")
    if any(isinstance(node, DEFINITIONS) for statement in ends for node in statement.parsed.nodes):
        ends += [statement for end in notebook.ends(name) for statement in notebook.code.way_to_name(name, end)]
    if name in notebook.tasks and not notebook.sets(name):
        ends += [statement for statement in notebook.own if statement.cell in notebook.tasks[name].cells]
    return notebook.code.way_to(ends)


def cause(name: str, work: Work, *, after: Observation | None, explained: Collection[int | None]) -> Failure | None:
    """The error that best explains a missing or wrong answer.

    `after` is the last thing that looks like an attempt, and `explained` the cells that other checks blame.
    """
    notebook, failures = work.notebook, work.run.failures[:MAX_ERRORS]
    way = {statement for statement in way_to_task(name, notebook) if not statement.only_looks}
    if on_the_way := first_on(way, failures, notebook):
        return on_the_way
    if name in notebook.tasks:
        stubs = (failure for failure in failures if failure.kind == "NotImplementedError")
        return next((stub for stub in stubs if stub.cell in notebook.tasks[name].cells), None)
    others = {statement for other in work.checks.keys() - {name} for statement in notebook.last_setting(other)}
    since = notebook.moment(after.place) if after else (0, 0)

    def is_suspect(failure: Failure) -> bool:
        is_later = notebook.code.moment(failure.cell, failure.step or 1) >= since
        return is_later and others.isdisjoint(notebook.lost_to(failure)) and _cost_work(failure, notebook)

    return min(filter(is_suspect, failures), key=lambda failure: failure.cell in explained, default=None)


def first_on(way: set[Statement], failures: Iterable[Failure], notebook: Notebook) -> Failure | None:
    """The first error that kept one of these statements from finishing."""
    return next((failure for failure in failures if not way.isdisjoint(notebook.lost_to(failure))), None)


def _cost_work(failure: Failure, notebook: Notebook) -> bool:
    """False where the statements only showed something, or a later cell does them again."""
    lost = [statement for statement in notebook.lost_to(failure) if statement.may_answer and not statement.only_shows]
    if not lost:
        return failure.kind == "NotImplementedError"
    later = notebook.code.statements[lost[-1].index + 1 :]
    redone = {name for statement in later if statement.cell != failure.cell for name in statement.parsed.replaces}
    return any(not statement.parsed.binds or statement.parsed.binds - redone for statement in lost)


def describe(failure: Failure) -> Reason:
    if failure.limit:
        return because("cell_stopped", cell=failure.cell, limit=failure.limit)
    if failure.kind == "NotImplementedError" and not failure.line.endswith(".py"):  # or the stub is a module's
        return because("cell_unfinished", cell=failure.cell)
    if failure.line:
        return because("line_raised", cell=failure.cell, error=spelt(failure), code=failure.line)
    return because("cell_raised", cell=failure.cell, error=spelt(failure))


def spelt(failure: Failure) -> str:
    message = " ".join(failure.message.split())[:MAX_MESSAGE].rstrip(".")
    return f"{failure.kind}: {message}" if message else failure.kind
