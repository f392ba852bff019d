"""Feedback in the forms that Moodle takes."""

import html
import io
import re
import zipfile
from pathlib import Path

from grader.errors import GradeError
from grader.gradebook.sheet import Person
from grader.record.rows import Row


def as_html(comment: str) -> str:
    return "<br>".join(html.escape(comment, quote=False).splitlines())


def zip_pages(results: Path, rows: dict[Person, Row]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for person, row in rows.items():
            page = (results / row.feedback).resolve()
            if not page.is_file() or not page.is_relative_to(results.resolve()):
                raise GradeError(f"{results} holds no feedback page for {row.student}. Run `grade` again to write it.")
            name = re.sub(r"[\W_]+", " ", person.names[0]) or "Participant"  # Moodle splits the path at underscores
            archive.write(page, f"{name}_{person.lms_id}_assignsubmission_file_/feedback.html")
    return content.getvalue()
