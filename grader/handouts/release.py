"""Handouts, made from the solution notebook."""

import html
import io
import json
import re
import shlex
import unicodedata
import zipfile
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from grader import files
from grader.checks.source.selfcheck import FUNCTION
from grader.course.assignment import Assignment
from grader.course.lessons.lesson import Lesson
from grader.course.lessons.markers import TEXT_STUB
from grader.course.lessons.otter import tags
from grader.course.lessons.reading import read_lessons
from grader.course.outline import solutions_in
from grader.errors import GradeError
from grader.handouts.checkcells import FOLDED, cells_for, helper_source, is_current
from grader.handouts.leaks import leaks_in
from grader.handouts.positions import cell_id, with_self_checks
from grader.intake.notebook import Cell
from grader.words.language import assignment_texts, gettext, speaking, spoken, translated

INSTRUCTIONS = """\
# {title}

1. Open {listed} in Jupyter, or upload it to Colab.{data}
2. Run the cells from the top, and replace each `YOUR CODE HERE` or `...`.
3. The self-check cell after each task tells you whether it is right, and says what it cannot tell.
4. Restart, run all cells, save with the outputs, and hand in the `.ipynb` file.{modules}

Compute every answer from the data: the notebook may also be graded on other data of the same kind.

To check from a terminal: `pip install nbval`, then `pytest --nbval-lax --nbval-current-env {spaced}`.
"""
DATA_STEP = "\n   Keep the data files beside it. In Colab, click the folder icon on the left and upload them."
MODULE_STEP = """

Part of your work is in {files}. Write it there, and restart the kernel after each change, so that the notebook sees it.
**Hand in {files} too**, under the same name. Changes to the other given files do not count."""
NO_HANDOUT = "It has no notebook with stubs or solution markers, so go on giving out your old handout."
# Any other metadata or tag could hold an answer.
KEPT_METADATA = ("nbgrader", "editable", "deletable")
KEPT_TAG = re.compile(r"raises-exception|skip-execution|(nbval|hide|remove)-[a-z-]+")
CODE_PROMPT = "# YOUR CODE HERE"


def lessons_of(assignment: Assignment) -> dict[str, Lesson]:
    """Reads them again where they could not be read, to raise the reason."""
    paths = solutions_in(assignment.folder)
    lessons = assignment.lessons or read_lessons(paths)
    has_tasks = assignment.modules_to_write or any(lesson.tasks for lesson in lessons.values())
    if assignment.solver.declared and not has_tasks:
        path = next(iter(paths.values()))
        raise GradeError(f"{path} has no ### BEGIN SOLUTION, so its handout would give the answers away.")
    return lessons


def released(assignment: Assignment, *, solved: bool = False) -> dict[str, list[Cell]]:
    """Each handout's cells with the self-checks among them, or with `solved` those of its solution."""
    data = [name for name in assignment.data_files if name not in assignment.shared]
    references = assignment.published.references
    notebooks = {}
    for name, lesson in lessons_of(assignment).items():
        checks = [check for check in assignment.automatic.values() if check.name in lesson.task_of]
        with _with_own_texts(assignment):
            top, sources = cells_for(checks, references, data)
        first = Cell(0, "code", top, metadata=FOLDED)
        handout = [_prompting(cell) if cell.number in lesson.tasks else cell for cell in lesson.handout]
        notebooks[name] = with_self_checks(lesson, lesson.solution if solved else handout, first, sources)
    return notebooks


def _with_own_texts(assignment: Assignment) -> AbstractContextManager[None]:
    return speaking(spoken(), assignment_texts(assignment.folder, spoken()))


def _prompting(task: Cell) -> Cell:
    """Tasks are found by their ids and places, so the words of a stub may change. nbgrader's have a checksum."""
    stub = CODE_PROMPT if task.kind == "code" else TEXT_STUB
    return task if "nbgrader" in task.metadata else replace(task, source=task.source.replace(stub, gettext(stub)))


def notebook_bytes(cells: list[Cell]) -> bytes:
    """With no outputs."""
    import nbformat

    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    nodes = [_node(cell, cell.id or cell_id(position)) for position, cell in enumerate(cells, 1)]
    notebook = {"cells": nodes, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    return f"{nbformat.writes(nbformat.from_dict(notebook))}\n".encode()


def _node(cell: Cell, identifier: str) -> dict[str, Any]:
    metadata = {key: value for key, value in cell.metadata.items() if key in KEPT_METADATA or cell.metadata is FOLDED}
    if kept := [tag for tag in tags(cell) if KEPT_TAG.fullmatch(str(tag))]:
        metadata["tags"] = kept
    node = {"cell_type": cell.kind, "id": identifier, "metadata": metadata, "source": cell.source}
    if cell.kind == "code":
        return node | {"execution_count": None, "outputs": []}
    used = {name: forms for name, forms in cell.attachments.items() if _is_shown(name, cell.source)}
    return node | {"attachments": used} if used else node


def _is_shown(attachment: str, text: str) -> bool:
    """Editors escape a name for a URL, for Markdown or for HTML, and macOS takes its accents apart."""
    unescaped = html.unescape(re.sub(r"\\(\W|_)", r"\1", text))
    names = "|".join(re.escape(unicodedata.normalize("NFC", name)) for name in (attachment, unquote(attachment)))
    link = re.compile(rf"""attachment:(?:{names})(?=[)>"'?#]|\s+["'()]|\s+\w+=|\s*/?>|\s*$)""", re.MULTILINE)
    return any(link.search(unicodedata.normalize("NFC", each)) for each in (text, unescaped, unquote(unescaped)))


def handout_files(assignment: Assignment) -> dict[str, bytes]:
    """Raises if one of them holds a solution or a hidden test."""
    data = {name: content for name, content in assignment.published.files.items() if name not in assignment.shared}
    notebooks = {name: notebook_bytes(cells) for name, cells in released(assignment).items()}
    contents = {
        "README.md": _instructions(assignment, list(notebooks), has_data=bool(data)).encode(),
        **data,
        **notebooks,
    }
    if leaks := list(leaks_in(assignment, contents, helper_source())):
        advice = "Take it out, or move the file from data/ to private/."
        raise GradeError("\n".join([*(f"In the handout of {assignment.name}, {leak}" for leak in leaks), advice]))
    return contents


def _instructions(assignment: Assignment, notebooks: list[str], *, has_data: bool) -> str:
    def listed(names: list[str]) -> str:
        return gettext(" and ").join(f"`{name}`" for name in names)

    modules = assignment.modules_to_write
    with _with_own_texts(assignment):
        return gettext(INSTRUCTIONS).format(
            title=translated(assignment.title),
            listed=listed(notebooks),
            spaced=" ".join(map(shlex.quote, notebooks)),
            data=gettext(DATA_STEP) if has_data else "",
            modules=gettext(MODULE_STEP).format(files=listed(modules)) if modules else "",
        )


def differ_only_by_version(written: bytes, due: bytes) -> bool:
    """Whether two handouts are the same but for their self-checks, which another helper runs."""

    try:
        old, new = (["".join(cell["source"]) for cell in json.loads(each)["cells"]] for each in (written, due))
        has_outputs = any(cell.get("outputs") for cell in json.loads(written)["cells"])
    except (ValueError, KeyError, TypeError):
        return False
    helpers = [source for source in old if f"def {FUNCTION}(" in source]
    is_same = [each for each in old if FUNCTION not in each] == [each for each in new if FUNCTION not in each]
    return is_same and not has_outputs and bool(helpers) and not any(map(is_current, helpers))


def handout_folder(assignment: Assignment) -> Path:
    return assignment.folder.parents[1] / "assignments" / assignment.name


def release(assignments: Sequence[Assignment], *, with_zip: bool = False) -> list[Path]:
    """Returns what it wrote. That is nothing unless all of them can go out."""
    written = []
    for assignment, contents in [(each, handout_files(each)) for each in assignments]:
        written.append(handout_folder(assignment))
        for name, content in contents.items():
            files.replace(handout_folder(assignment) / name, content)
        if with_zip:
            written.append(assignment.folder.parents[1] / "dist" / f"{assignment.name}.zip")
            write_zip(written[-1], {f"{assignment.name}/{name}": content for name, content in contents.items()})
    return written


def write_zip(path: Path, members: dict[str, bytes]) -> None:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    files.replace(path, buffer.getvalue())
