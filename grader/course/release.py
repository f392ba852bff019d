"""Handouts, made from the solution notebook."""

import io
import json
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grader import files
from grader.course.assignment import SOLUTION, Assignment
from grader.course.checkcells import check_cell, setup_cell
from grader.errors import GradeError, Unreadable
from grader.intake.notebook import Cell, read_notebook

MARKER = re.compile(r"[\s#=<!%*-]*[#=-][\s#=]*(BEGIN|END)[ _]+(SOLUTION|HIDDEN TESTS|MARK SCHEME)\b", re.IGNORECASE)
INSTRUCTIONS = """\
# {title}

1. Open `{name}.ipynb` in Jupyter, or upload it to Colab.{data}
2. Run the first code cell. Then work downwards, and replace each `YOUR CODE HERE`.
3. The self-check cell after each task tells you whether it is right, and gives a hint if not.
4. Restart, run all cells, save with the outputs, and hand in the `.ipynb` file.

Compute every answer from the data: the notebook is also graded on other data of the same kind.

To check from a terminal: `pip install nbval`, then `pytest --nbval-lax --nbval-current-env {name}.ipynb`.
"""
DATA_STEP = "\n   Keep the data files beside it. In Colab, click the folder icon on the left and upload them."


@dataclass
class Lesson:
    handout: list[Cell]
    solution: list[Cell]  # with the same self-check cells
    secret_lines: list[str]


def read_lesson(assignment: Assignment) -> Lesson:
    path = assignment.folder / SOLUTION
    try:
        cells = read_notebook(path.read_bytes(), assignment.limits)
    except (Unreadable, FileNotFoundError) as error:
        raise GradeError(f"{path}: {getattr(error, 'strerror', error)}") from None
    parts = {cell.number: _split(cell, path) for cell in cells}
    tasks = {cell.number: cell.source for cell in cells if cell.kind == "code" and parts[cell.number][1]}
    if assignment.answers and not tasks:
        raise GradeError(f"{path} has no ### BEGIN SOLUTION, so its handout would give the answers away.")
    after = {name: _task_of(name, tasks) for name in assignment.answers}
    lesson = Lesson([], [], [line for _, secret in parts.values() for line in secret])
    first_code = next((cell for cell in cells if cell.kind == "code"), None)
    for cell in cells:
        before = [Cell(0, "code", setup_cell(assignment))] if cell is first_code else []
        checks = [Cell(0, "code", check_cell(name)) for name, number in after.items() if number == cell.number]
        lesson.handout += [*before, Cell(0, cell.kind, parts[cell.number][0], attachments=cell.attachments), *checks]
        lesson.solution += [*before, cell, *checks]
    return lesson


def _split(cell: Cell, path: Path) -> tuple[str, list[str]]:
    """What students see of a cell, and the lines that they do not."""
    shown, secret, region = list[str](), list[str](), ""
    for line in cell.source.split("\n"):
        if not (marker := MARKER.match(line)):
            (secret if region else shown).append(line)
        elif (marker[1].upper(), region) == ("BEGIN", ""):
            region, indent = marker[2].upper(), line[: len(line) - len(line.lstrip())]
            if region == "SOLUTION":
                stub = (
                    ["# YOUR CODE HERE", "raise NotImplementedError"] if cell.kind == "code" else ["YOUR ANSWER HERE"]
                )
                shown += [indent + text for text in stub]
        elif (marker[1].upper(), region) == ("END", marker[2].upper()):
            region = ""
        else:
            raise GradeError(f"{path}, cell {cell.number}: {line.strip()} is out of place.")
    if region:
        raise GradeError(f"{path}, cell {cell.number}: BEGIN {region} has no END {region}.")
    return "\n".join(shown), secret


def _task_of(name: str, tasks: dict[int, str]) -> int:
    """The last task whose cell binds the name."""
    binding = re.compile(rf"^\s*(def +{name}\b|(\w+ *, *)*{name}( *, *\w+)* *=(?!=))", re.MULTILINE)
    return max((number for number, source in tasks.items() if binding.search(source)), default=max(tasks))


def notebook_bytes(cells: list[Cell]) -> bytes:
    """With no outputs and no metadata of the author's, either of which could hold an answer."""

    def as_json(number: int, cell: Cell) -> dict[str, Any]:
        node: dict[str, Any] = {"cell_type": cell.kind, "id": f"cell-{number}", "metadata": {}}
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
    instructions = INSTRUCTIONS.format(title=assignment.title, name=assignment.name, data=DATA_STEP if data else "")
    notebook = notebook_bytes(read_lesson(assignment).handout)
    return {"README.md": instructions.encode(), **data, f"{assignment.name}.ipynb": notebook}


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
