"""Judging a notebook with as little running as its verdicts allow.

A shortcut can only confirm a right answer. Whatever fails is run again without it, so that none changes a grade.
"""

from dataclasses import dataclass, replace

from grader.checks import printing
from grader.checks.observations import SAVED, Output, Run
from grader.checks.source.code import Statement
from grader.checks.verdict import Verdict
from grader.checks.work import Notebook, SavedRun, Work
from grader.intake.notebook import Cell
from grader.judge.idle import idle_cells, spare_drawing, unused_among
from grader.judge.runs import LeftOut, Runs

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
    return _judgement(runs, LeftOut())


def judge_quickly(runs: Runs, cells: list[Cell]) -> Judgement:
    assignment, notebook = runs.assignment, runs.notebook
    for_markers = {number for numbers in notebook.answers.values() for number in numbers} & notebook.code.cells.keys()
    pictured = {cell.number for cell in cells if any(kind.startswith("image/") for kind, _ in cell.shown)}
    undrawn = frozenset(pictured - for_markers)
    if not for_markers and (judgement := _by_hidden_tests_alone(runs, cells)):
        return judgement
    if runs.tests or runs.job.needs.calls or for_markers:  # these may use anything, and a marker must see it all
        runs.idle = set()
        return _explained(runs, LeftOut(figures=undrawn))
    runs.idle = idle_cells(notebook, list(assignment.automatic))
    drawing = runs.mere_drawing(runs.job.needs.lines)
    least = _left_out(runs.idle & notebook.saved.keys(), drawing, undrawn, notebook)
    # To say why something failed, every cell that prints must be compared with its saved run.
    silent = {number for number in least.cells & undrawn if not _prints(notebook.saved[number])}
    enough = _left_out(silent, {each for each in drawing if each.cell in silent}, undrawn, notebook)
    looks_right = not any(saved.errors for saved in notebook.saved.values())  # a failed self-check is an error too
    if looks_right and least != enough:
        runs.run_published(least, may_pause=True)
        judgement = _judgement(runs, least)
        if _is_all_right(judgement, runs) and not _has_new_errors(runs):
            return judgement
    return _explained(runs, enough)


def _by_hidden_tests_alone(runs: Runs, cells: list[Cell]) -> Judgement | None:
    """Their run holds the visible tests too. If all pass, the student needs only the outputs that they saved."""
    if not runs.has_hidden_tests or len(runs.tests) < len(runs.assignment.automatic):
        return None
    run = runs.test_results()
    if run.failures or not run.withheld <= {cell.number for cell in cells if cell.shown}:
        return None
    judgement = _judgement(runs, LeftOut(cells=runs.notebook.code.cells.keys()))
    return judgement if _is_all_right(judgement, runs) else None


def _left_out(idle: set[int], drawing: set[Statement], undrawn: frozenset[int], notebook: Notebook) -> LeftOut:
    cells = unused_among(idle, notebook)
    return LeftOut(cells, spare_drawing(drawing, undrawn, cells, notebook), undrawn)


def _prints(saved: SavedRun) -> bool:
    return bool(printing.tokens(printing.text_of(saved)))


def _explained(runs: Runs, left_out: LeftOut) -> Judgement:
    """With less left out for as long as a shortcut could be to blame for a failed check."""
    runs.run_published(left_out, may_pause=not runs.runs)
    judgement = None if _skips_code(left_out) and _has_new_errors(runs) else _judgement(runs, left_out)
    if judgement is None or (_skips_code(left_out) and _needs_a_person(judgement, runs)):
        left_out = LeftOut(figures=left_out.figures)
        runs.run_published(left_out)
        judgement = _judgement(runs, left_out)
    while runs.run_alone(_draws_to_blame(judgement)):
        judgement = _judgement(runs, left_out)
    return judgement


def _draws_to_blame(judgement: Judgement) -> set[int]:
    refuting = judgement.work.refuting_draws
    return {draw for name in refuting if judgement.verdicts[name].outcome != "passed" for draw in refuting[name]}


def _skips_code(left_out: LeftOut) -> bool:
    return bool(left_out.cells or left_out.statements)


def _needs_a_person(judgement: Judgement, runs: Runs) -> bool:
    return any(judgement.verdicts[name].outcome == "review" for name in runs.assignment.automatic)


def _has_new_errors(runs: Runs) -> bool:
    saved = runs.notebook.saved
    return any(each.cell not in saved or not saved[each.cell].raised(each.kind) for each in runs.published.failures)


def _judgement(runs: Runs, left_out: LeftOut) -> Judgement:
    assignment = runs.assignment
    work = Work(runs.notebook, runs.published, assignment.published.references, runs, assignment.checks)
    return Judgement(work, work.judge(), {*left_out.cells, *left_out.figures})


def _is_all_right(judgement: Judgement, runs: Runs) -> bool:
    return all(judgement.verdicts[name].outcome == "passed" for name in runs.assignment.automatic)
