"""Feedback in the forms that Moodle takes."""

import html
import re

from grader.gradebook.sheet import Person


def as_html(comment: str) -> str:
    return "<br>".join(html.escape(comment, quote=False).splitlines())


def feedback_path(person: Person) -> str:
    name = re.sub(r"[\W_]+", " ", person.names[0]) or "Participant"  # Moodle splits the path at underscores
    return f"{name}_{person.lms_id}_assignsubmission_file_/feedback.html"
