"""The feedback pages as one zip, each named by its student."""

import io
import re
import zipfile
from collections import defaultdict
from pathlib import Path

from grader.gradebook.filling import Column
from grader.gradebook.scale import page_of
from grader.record.notices import listing
from grader.record.rows import Row
from grader.sheets.cells import fold
from grader.sheets.sheet import Person, Sheet

UNFIT_FOR_A_NAME = re.compile(r'[\x00-\x20\x7f\s<>:"/\\|?*,_]+')
LONGEST_PART = 100  # bytes, so that a student and an assignment stay within the 255 of a file's name


def zip_pages(book: Sheet, results: Path, columns: list[Column]) -> bytes:
    content, taken = io.BytesIO(), set[str]()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for column in columns:
            for name, (person, *_) in _readers(book, column, taken).items():
                archive.writestr(name, page_of(column.filled[person], results, column.scores[person]))
    return content.getvalue()


def _readers(book: Sheet, column: Column, taken: set[str]) -> dict[str, list[Person]]:
    """Who will see the page of each name. A group shares one, so it must be true of all its members."""
    has_groups = any(
        row.group or row.ids.get(book.lms, each.lms_id) != each.lms_id for each, row in column.paired.items()
    )
    has_groups &= any(person.teams for person in book.people)
    readers = defaultdict(list)
    for person, row in column.filled.items():
        name = book.feedback_name(person, row, has_groups=has_groups)
        name = _free_name(person, row, taken) if name is None else name
        taken.add(fold(name))
        readers[name].append(person)
    unfit = [name for name, people in readers.items() if not name or len({column.scores[each] for each in people}) > 1]
    left_out = [person.label for name in unfit for person in readers.pop(name)]
    column.notes += listing("No page in the zip can reach just these. Use `grade push` or `grade mail`", left_out)
    return readers


def _free_name(person: Person, row: Row, taken: set[str]) -> str:
    """Two that differ only in case would overwrite each other when unpacked on Windows or macOS."""
    student, assignment = _part(person.label) or "student", _part(row.assignment)
    name, number = f"{student}_{assignment}.html", 1
    while fold(name) in taken:
        number += 1
        name = f"{student}_{assignment}_{number}.html"
    return name


def _part(text: str) -> str:
    return UNFIT_FOR_A_NAME.sub("_", text).encode()[:LONGEST_PART].decode(errors="ignore").strip("._")
