"""Whose fault is a check that did not pass? One that could be this machine's goes to a person.

Nothing here asks what an answer depends on: an error anywhere before its task ends may have changed it.
"""

from grader.checks import blame, printing
from grader.checks.notebook import SILENT, Notebook
from grader.checks.observations import Failure, Observation
from grader.checks.other_prints import other_prints
from grader.checks.reason import Cause, Comparison, because
from grader.checks.verdict import Doubt, Verdict, doubt_for
from grader.checks.work import Work

TIME = Cause("limit")


def weighed(verdict: Verdict, name: str, work: Work, *, is_right_as_published: bool) -> Verdict:
    """The verdict, or a review of it. The first piece of evidence that fits decides."""
    if verdict.outcome == "passed" or work.is_altered:
        return verdict
    doubt = _lacking_module(name, work.notebook) or _unseen_error(name, work) or _incomplete(work)
    if doubt and verdict.outcome == "review":  # it says so already, but this is the cause
        return Verdict("review", verdict.points, doubt.reasons, own=verdict.own).unless(doubt)
    if doubt or verdict.outcome == "review" or is_right_as_published:
        return verdict.unless(doubt)
    return verdict.unless(_other_outcome(name, verdict.own, work))


def doubt_about_call(lack: Cause | None, name: str, notebook: Notebook, *, is_hidden: bool = False) -> Doubt | None:
    """A call or a test of ours lacked something. Only a self-check that failed on the same call rules us out."""
    self_check = notebook.self_checks.get(name)
    if lack is None or (self_check and not self_check.has_passed and not is_hidden):
        return None
    return Doubt(lack, (because("may_have_worked"),), follows=True)


def _horizon(name: str, notebook: Notebook) -> int:
    """The position of the last cell that bears on it: its task's last, or a later one that may hold the answer."""
    position, task = notebook.code.position, notebook.tasks.get(name)
    if name in notebook.tests_after:
        return position.get(notebook.tests_after[name], -1)
    if task is None or not task.end:
        return len(position)
    elsewhere, is_set = notebook.cells_of_other_tasks(name), notebook.sets(name)
    later = [each for each in notebook.own if (name in each.changes if is_set else each.cell not in elsewhere)]
    return max(position[cell] for cell in [task.end, *(each.cell for each in later)])


def _lacking_module(name: str, notebook: Notebook) -> Doubt | None:
    """Its stub ran in its place. Only a self-check that failed for the student too rules out that they forgot it."""
    self_check = notebook.self_checks.get(name)
    if not notebook.lacking or (self_check and not self_check.has_passed):
        return None
    files = ", ".join(notebook.lacking)
    return Doubt(Cause("module_missing", files), (because("module_missing", file=files),))


def _unseen_error(name: str, work: Work) -> Doubt | None:
    notebook, horizon = work.notebook, _horizon(name, work.notebook)
    for failure in work.run.failures:
        is_before = notebook.code.position.get(failure.cell, horizon + 1) <= horizon
        if is_before and (cause := _cause_if_unseen(failure, notebook)):
            return _error_doubt(cause, failure, work)
    return None


def _cause_if_unseen(failure: Failure, notebook: Notebook) -> Cause | None:
    """None if the student got this error too. Without a saved run of the cell, that is if any machine would."""
    if failure.kind == "NotImplementedError" and not failure.message:  # a handout's stub raises everywhere
        return None
    saved, is_stopped = notebook.saved.get(failure.cell), bool(failure.limit)
    if saved and saved.raised("KeyboardInterrupt" if is_stopped else failure.kind):
        return None
    if is_stopped or failure.lack:
        return failure.lack or TIME
    if failure.kind == "NameError" and "*" in notebook.code.imports:  # another version may export that name
        return Cause("library_name", notebook.code.imports["*"])
    return Cause("error", failure.kind) if saved else None


def _error_doubt(cause: Cause, failure: Failure, work: Work) -> Doubt:
    saved = work.notebook.saved.get(failure.cell)
    if cause.kind == "package":
        reasons = [because("package_missing", cell=failure.cell, package=cause.subject)]
    else:
        reasons = [blame.describe(failure), because("worked_for_you" if saved else "may_have_worked")]
    fresh = printing.fresh_runs(work.run).get(failure.cell, SILENT)
    ours = f"{printing.excerpt(fresh)}\n{failure.traceback}{blame.spelt(failure)}".strip()
    comparison = Comparison(failure.cell, printing.excerpt(saved or SILENT), ours)
    return Doubt(cause, tuple(reasons), failure.cell, comparison)


def _incomplete(work: Work) -> Doubt | None:
    """A doubt if our run did not report all of the notebook."""
    if "overflow" in work.run.flags:
        return doubt_for(because("too_many_values"))
    if "done" in work.run.flags:
        return None
    last = work.run.failures[-1]  # the whole notebook reached a limit
    if last.cell not in work.notebook.code.cells:
        return Doubt(TIME, (because("may_have_worked"),), follows=True)
    return Doubt(TIME, (blame.describe(last), because("may_have_worked")), last.cell)


def _other_outcome(name: str, own: Observation | None, work: Work) -> Doubt | None:
    """A doubt if the student's own run seems to have had another answer."""
    notebook = work.notebook
    if (self_check := notebook.self_checks.get(name)) is None:
        return other_prints(name, own, _horizon(name, notebook), work)
    if not self_check.has_passed:
        return None
    comparison = Comparison(self_check.cell, printing.excerpt(notebook.saved[self_check.cell]), own.text if own else "")
    return Doubt(Cause("self_check_passed", name), (because("self_check_passed"),), None, comparison, follows=True)
