"""The lower part of a feedback page: the assignment's figures, and the notebook as it ran on the published data."""

import itertools
import re
import time
from collections import defaultdict
from collections.abc import Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field

from markupsafe import Markup

from grader.checks.observations import SAVED, Failure, Output, Run
from grader.checks.values.forms import Plain
from grader.course.assignment import Assignment
from grader.errors import GradeError
from grader.intake.notebook import Cell
from grader.pages import markup, outputs, tex
from grader.pages.outputs import Shown
from grader.pages.render import render
from grader.words.language import translated

MAX_SAVED = 50  # outputs of one cell
PATIENCE = 10  # seconds of formatting, after which the rest is shown as plain text
HEADING = re.compile(r"<h[1-6]>(.{0,500}?)</h[1-6]>")


@dataclass
class ShownCell:
    number: int
    kind: str
    source: Shown
    outputs: list[tuple[str, Shown]]  # each with its kind
    failures: list[Failure]
    is_saved: bool  # its outputs are from the student's own run
    saved: list[tuple[str, Shown]] = field(default_factory=list)  # for a marker, where they differ from ours


@dataclass
class Stretch:
    """Neighbouring cells that are all the handout's, or all the student's."""

    is_given: bool
    cells: list[ShownCell]

    @property
    def heading(self) -> str:
        """The last one, which is the title of the student's cells that follow."""
        for cell in reversed(self.cells):
            if cell.kind == "markdown" and (headings := HEADING.findall(cell.source.html)):
                return Markup(headings[-1]).striptags()
        return ""


def notebook_html(
    assignment: Assignment,
    own: Mapping[str, Plain],
    cells: list[Cell],
    run: Run,
    name: str,
    given: Set[int] = frozenset(),
) -> str:
    """`name` is the notebook's, where the hand-in has several. The cells whose numbers are in `given` are folded."""
    groups = itertools.groupby(_shown_cells(cells, run), lambda cell: cell.number in given)
    stretches = [Stretch(is_given, list(group)) for is_given, group in groups]
    return render("notebook.html", name=name, figures=_figures(assignment, own), stretches=stretches)


def cells_html(cells: list[Cell], run: Run, *, with_saved: bool = False) -> str:
    """Only these cells, with their outputs. They have no ids, so one page can hold those of many notebooks."""
    shown, by_number = _shown_cells(cells, run), {cell.number: cell for cell in cells}
    for each in shown if with_saved else ():
        cell = by_number[each.number]
        saved = outputs.by_cell(Output(cell.number, kind, text) for kind, text in cell.shown[:MAX_SAVED])[cell.number]
        each.saved = [(output.kind, outputs.shown(output, ())) for output in saved]
        each.saved += [("stderr", outputs.as_text(error or "An error")) for error in sorted(cell.errors)]
        if each.saved == each.outputs:
            each.saved = []
    return render("cells.html", cells=shown)


def modules_html(modules: Mapping[str, str], *, is_folded: bool = False) -> str:
    """Their code, by file."""
    shown = {name: markup.code(source) for name, source in modules.items()}
    return render("modules.html", modules=shown, is_folded=is_folded) if modules else ""


def _shown_cells(cells: list[Cell], run: Run) -> list[ShownCell]:
    deadline = time.process_time() + PATIENCE
    outputs_of = outputs.by_cell(run.outputs)
    failures: dict[int, list[Failure]] = defaultdict(list)
    for failure in run.failures:
        failures[failure.cell].append(failure)

    def is_late() -> bool:
        return time.process_time() > deadline

    shown_cells = []
    macros: tex.Macros = ()
    for cell in cells:
        if not cell.source.strip():
            continue
        if cell.kind == "raw" or is_late():
            source = Shown(markup.plain(cell.source))
        elif cell.kind == "code":
            source = Shown(markup.code(cell.source))
        else:
            source = outputs.with_pictures(markup.markdown(cell.source, cell.attachments, macros))
            macros = tex.macros_after(cell.source[: markup.MAX_RICH], macros)
        shown = [
            (output.kind, outputs.as_text(output.text) if is_late() else outputs.shown(output, macros))
            for output in outputs_of.get(cell.number, [])
            if output.kind != SAVED
        ]
        is_saved = any(output.kind == SAVED for output in outputs_of.get(cell.number, []))
        shown_cells.append(ShownCell(cell.number, cell.kind, source, shown, failures[cell.number], is_saved))
    return shown_cells


def _figures(assignment: Assignment, own: Mapping[str, Plain]) -> list[tuple[str, Markup]]:
    """Only from the student's own answers: the reference's would give the solution away."""
    figures = []
    for figure in assignment.solver.figures:
        if own.keys() >= set(assignment.solver.earlier(figure)):
            with suppress(GradeError), assignment.solver.blamed():  # a wrong answer may be impossible to draw
                drawn = assignment.solver.call(figure, {**assignment.published.inputs, **own})
                caption = translated(figure.label)
                figures.append((caption, markup.drawing(drawn, caption)))
    return figures
