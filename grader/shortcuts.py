"""Judging a notebook with as little running as its verdicts allow.

A shortcut can only confirm a right answer. Whatever fails is run again without it, so that none changes a grade.
"""

from dataclasses import dataclass, replace

from grader.checks import printing
from grader.checks.idle import idle_cells, unused_among
from grader.checks.observations import SAVED, Output, Run
from grader.checks.verdict import Verdict
from grader.checks.work import Work
from grader.intake.notebook import Cell
from grader.runs import Runs

MAX_OUTPUTS = 200  # of one cell


@dataclass
class Judgement:
    work: Work
    verdicts: dict[str, Verdict]
    as_saved: set[int]  # the cells that were not run or not drawn, since the notebook holds their outputs

    def run_to_show(self, cells: list[Cell]) -> Run:
        outputs = [output for output in self.work.run.outputs if output.cell not in self.as_saved]
        for cell in (cell for cell in cells if cell.number in self.as_saved and cell.shown):
            outputs += [Output(cell.number, kind, text) for kind, text in [(SAVED, ""), *cell.shown[:MAX_OUTPUTS]]]
        return replace(self.work.run, outputs=outputs)


def judge_in_full(runs: Runs) -> Judgement:
    runs.run_published()
    return _judgement(runs, set())


def judge_quickly(runs: Runs, cells: list[Cell]) -> Judgement:
    assignment, notebook = runs.assignment, runs.notebook
    for_markers = {number for numbers in notebook.answers.values() for number in numbers}
    pictured = {cell.number for cell in cells if any(kind.startswith("image/") for kind, _ in cell.shown)}
    undrawn = pictured - for_markers
    # A test or a function may use anything, and a marker must see what the whole notebook gives.
    needs_all = runs.tests or runs.job.needs.calls or for_markers & notebook.code.cells.keys()
    runs.idle = set() if needs_all else idle_cells(notebook, list(assignment.automatic))
    if skipped := unused_among(runs.idle & notebook.saved.keys(), notebook):
        runs.run_published(without=skipped, undrawn=undrawn)
        judgement = _judgement(runs, skipped | undrawn)
        if _is_all_right(judgement, runs) and not _has_new_errors(runs):
            return judgement
    # To say why something failed, every cell that prints must be compared with its saved run.
    silent = {number for number in skipped & pictured if not printing.tokens(printing.text_of(notebook.saved[number]))}
    skipped = unused_among(silent, notebook)
    runs.run_published(without=skipped, undrawn=undrawn)
    if skipped and _has_new_errors(runs):
        runs.run_published(undrawn=undrawn)
    judgement = _judgement(runs, skipped | undrawn)
    if judgement.work.refuted_by and not _is_all_right(judgement, runs):
        runs.forget_shortcuts()
        judgement = _judgement(runs, skipped | undrawn)
    return judgement


def _has_new_errors(runs: Runs) -> bool:
    saved = runs.notebook.saved
    return any(each.cell not in saved or not saved[each.cell].raised(each.kind) for each in runs.published.failures)


def _judgement(runs: Runs, as_saved: set[int]) -> Judgement:
    assignment = runs.assignment
    work = Work(runs.notebook, runs.published, assignment.published.references, runs, assignment.checks)
    return Judgement(work, work.judge(), as_saved)


def _is_all_right(judgement: Judgement, runs: Runs) -> bool:
    return all(judgement.verdicts[name].outcome == "passed" for name in runs.assignment.automatic)
