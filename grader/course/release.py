"""Handouts, made from the solution notebook."""

import io
import json
import shlex
import zipfile
from pathlib import Path
from typing import Any

from grader import files
from grader.course.assignment import Assignment
from grader.course.checkcells import check_cell, setup_cell
from grader.course.lesson import Lesson, cell_id, with_self_checks
from grader.course.outline import solutions_in
from grader.course.reading import read_lessons
from grader.errors import GradeError
from grader.intake.notebook import Cell

INSTRUCTIONS = """\
# {title}

1. Open {listed} in Jupyter, or upload it to Colab.{data}
2. Run the first code cell. Then work downwards, and replace each `YOUR CODE HERE`.
3. The self-check cell after each task tells you whether it is right, and gives a hint if not.
4. Restart, run all cells, save with the outputs, and hand in the `.ipynb` file.

Compute every answer from the data: the notebook is also graded on other data of the same kind.

To check from a terminal: `pip install nbval`, then `pytest --nbval-lax --nbval-current-env {spaced}`.
"""
DATA_STEP = "\n   Keep the data files beside it. In Colab, click the folder icon on the left and upload them."


def lessons_of(assignment: Assignment) -> dict[str, Lesson]:
    """Reads them again where they could not be read, to raise the reason."""
    paths = solutions_in(assignment.folder)
    lessons = assignment.lessons or read_lessons(paths)
    if assignment.solver.declared and not any(lesson.tasks for lesson in lessons.values()):
        path = next(iter(paths.values()))
        raise GradeError(f"{path} has no ### BEGIN SOLUTION, so its handout would give the answers away.")
    return lessons


def released(assignment: Assignment, *, solved: bool = False) -> dict[str, list[Cell]]:
    """Each handout's cells with the self-checks among them, or with `solved` those of its solution."""
    setup = Cell(0, "code", setup_cell(assignment))

    def check(name: str) -> Cell:
        return Cell(0, "code", check_cell(name))

    return {
        name: with_self_checks(lesson, lesson.solution if solved else lesson.handout, setup, check)
        for name, lesson in lessons_of(assignment).items()
    }


def notebook_bytes(cells: list[Cell]) -> bytes:
    """With no outputs and no metadata of the author's, either of which could hold an answer."""

    def as_json(number: int, cell: Cell) -> dict[str, Any]:
        node: dict[str, Any] = {"cell_type": cell.kind, "id": cell_id(number), "metadata": {}}
        if cell.kind == "code":
            node |= {"execution_count": None, "outputs": []}
        if cell.source.startswith("# @title"):
            node["metadata"] = {"cellView": "form", "jupyter": {"source_hidden": True}}
        if used := {name: forms for name, forms in cell.attachments.items() if f"attachment:{name}" in cell.source}:
            node["attachments"] = used
        return node | {"source": cell.source.splitlines(keepends=True)}

    notebook = {
        "cells": [as_json(number, cell) for number, cell in enumerate(cells, 1)],
        "metadata": {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return (json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True) + "\n").encode()


def handout_files(assignment: Assignment) -> dict[str, bytes]:
    data = assignment.published.files
    notebooks = {name: notebook_bytes(cells) for name, cells in released(assignment).items()}
    listed, spaced = " and ".join(f"`{name}`" for name in notebooks), " ".join(map(shlex.quote, notebooks))
    instructions = INSTRUCTIONS.format(
        title=assignment.title, listed=listed, spaced=spaced, data=DATA_STEP if data else ""
    )
    return {"README.md": instructions.encode(), **data, **notebooks}


def handout_folder(assignment: Assignment) -> Path:
    return assignment.folder.parents[1] / "assignments" / assignment.name


def release(assignment: Assignment) -> Path:
    for name, content in handout_files(assignment).items():
        files.replace(handout_folder(assignment) / name, content)
    return handout_folder(assignment)


def release_zip(assignment: Assignment) -> Path:
    path = assignment.folder.parents[1] / "dist" / f"{assignment.name}.zip"
    write_zip(path, {f"{assignment.name}/{name}": content for name, content in handout_files(assignment).items()})
    return path


def write_zip(path: Path, members: dict[str, bytes]) -> None:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    files.replace(path, buffer.getvalue())
