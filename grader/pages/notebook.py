"""The lower part of a feedback page: the assignment's figures, and the notebook as it ran on the published data."""

import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from markupsafe import Markup

from grader.checks.forms import Plain
from grader.checks.observations import Failure, Output, Run
from grader.course.assignment import Assignment
from grader.errors import GradeError
from grader.intake.notebook import Cell
from grader.pages import markup
from grader.pages.render import render

PATIENCE = 10  # seconds of formatting, after which the rest is shown as plain text


def notebook_html(
    assignment: Assignment, own: Mapping[str, Plain], cells: list[Cell], run: Run, name: str, given: set[int]
) -> str:
    """`name` is the notebook's, where the hand-in has several."""
    return _html(cells, run, name, _figures(assignment, own))


def cells_html(cells: list[Cell], run: Run) -> str:
    return _html(cells, run, "", [])


def _html(cells: list[Cell], run: Run, name: str, figures: list[tuple[str, Markup]]) -> str:
    deadline = time.process_time() + PATIENCE
    outputs: dict[int, list[Output]] = defaultdict(list)
    failures: dict[int, list[Failure]] = defaultdict(list)
    for output in run.outputs:
        outputs[output.cell].clear() if output.kind == "clear" else outputs[output.cell].append(output)
    for failure in run.failures:
        failures[failure.cell].append(failure)

    def source(cell: Cell) -> Markup:
        if cell.kind == "raw" or time.process_time() > deadline:
            return markup.plain(cell.source)
        return markup.code(cell.source) if cell.kind == "code" else markup.markdown(cell.source, cell.attachments)

    def shown(output: Output) -> Markup:
        return markup.output("stdout" if time.process_time() > deadline else output.kind, output.text)

    return render(
        "notebook.html",
        name=name,
        figures=figures,
        cells=[cell for cell in cells if cell.source.strip()],
        outputs=outputs,
        failures=failures,
        source=source,
        shown=shown,
    )


def _figures(assignment: Assignment, own: Mapping[str, Plain]) -> list[tuple[str, Markup]]:
    """Only from the student's own answers: the reference's would give the solution away."""
    figures = []
    for figure in assignment.solver.figures:
        if own.keys() >= set(assignment.solver.earlier(figure)):
            with suppress(GradeError), assignment.solver.blamed():  # a wrong answer may be impossible to draw
                drawn = assignment.solver.call(figure, {**assignment.published.inputs, **own})
                figures.append((figure.label, markup.drawing(drawn, figure.label)))
    return figures
