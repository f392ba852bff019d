"""A student's cells as they are to be run, with the lesson's tasks, tests and questions placed among them."""

from collections.abc import Mapping

from grader.checks.code import Code
from grader.checks.work import Notebook, SavedRun
from grader.course.lesson import Lesson
from grader.course.matching import given_and_tasks
from grader.intake.notebook import Cell


def place(lessons: Mapping[str, Lesson], cells: list[Cell], order: dict[int, str], modules: dict[str, str]) -> Notebook:
    """`order` is the code by cell, in the order of running."""
    notebook = Notebook(Code(order, modules), _saved_runs(cells))
    readings = [given_and_tasks(lesson, cells, notebook.code) for lesson in lessons.values()]
    if readings:
        notebook.given, notebook.tasks = max(readings, key=lambda reading: (bool(reading[1]), len(reading[0])))
    return notebook


def _saved_runs(cells: list[Cell]) -> dict[int, SavedRun]:
    """Colab keeps outputs but drops counts, and then any cell may have run."""
    lacks_counts = any(cell.has_output and cell.count is None for cell in cells)
    were_run = (cell for cell in cells if cell.kind == "code" and (lacks_counts or cell.count is not None))
    return {cell.number: SavedRun(cell.errors, cell.stdout, cell.results) for cell in were_run}
