"""A feedback page: the score and checks, which marks can change, above the notebook, which they cannot."""

import hashlib
import re
from pathlib import Path

import msgspec

from grader import files
from grader.pages.render import render
from grader.record.rows import Row

DIVIDER = b"<!-- notebook -->"


def page_name(row: Row, origin: str) -> str:
    readable = re.sub(r"[^\w-]+", "_", f"{row.student[:40]}-{row.assignment[:20]}").strip("-_")
    return f"feedback/{readable or 'page'}-{hashlib.sha256(origin.encode()).hexdigest()[:10]}.html"


def _stamp(row: Row) -> bytes:
    return b"<!doctype html><!-- %s -->" % hashlib.sha256(msgspec.json.encode(row)).hexdigest().encode()


def write_page(folder: Path, row: Row, notebook: bytes) -> None:
    head = render("feedback.html", row=row).encode()
    files.replace(folder / row.feedback, _stamp(row) + head + DIVIDER + notebook, sync=False)


def has_page(folder: Path, row: Row) -> bool:
    page = folder / row.feedback
    return page.is_file() and page.stat().st_size > 0


def refresh_page(folder: Path, row: Row) -> None:
    """Rewrite the top of the page if the row has changed."""
    stamp, notebook = _stamp(row), b""
    if has_page(folder, row):
        with (folder / row.feedback).open("rb") as page:
            if page.read(len(stamp)) == stamp:
                return
            notebook = page.read().partition(DIVIDER)[2]
    write_page(folder, row, notebook)
