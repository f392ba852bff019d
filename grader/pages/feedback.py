"""A feedback page: the score and checks, which marks can change, above the notebook, which they cannot."""

import hashlib

import msgspec

from grader.pages.render import render
from grader.record.rows import Row


def stamp(row: Row, graded_under: str) -> str:
    """Changes whenever the page would."""
    return hashlib.sha256(msgspec.json.encode([row, graded_under])).hexdigest()[:20]


def page(row: Row, notebook: bytes) -> bytes:
    return render("feedback.html", row=row).encode() + notebook
