"""The feedback pages as one zip, each named by its student."""

import io
import re
import zipfile
from pathlib import Path

from grader.errors import GradeError
from grader.gradebook import moodle
from grader.gradebook.cells import fold
from grader.gradebook.sheet import Person, Sheet
from grader.record.rows import Row

UNFIT_FOR_A_NAME = re.compile(r'[\x00-\x20\x7f\s<>:"/\\|?*,_]+')
LONGEST_PART = 100  # bytes, so that a student and an assignment stay within the 255 of a file's name


def zip_pages(book: Sheet, results: Path, pages: list[tuple[Person, Row]]) -> bytes:
    content, taken = io.BytesIO(), set[str]()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for person, row in pages:
            page = (results / row.feedback).resolve()
            if not page.is_file() or not page.is_relative_to(results.resolve()):
                raise GradeError(f"{results} holds no feedback page for {row.student}. Run `grade` again to write it.")
            name = moodle.feedback_path(person) if book.kind == "moodle" else _free_name(person, row, taken)
            taken.add(fold(name))
            archive.write(page, name)
    return content.getvalue()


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
