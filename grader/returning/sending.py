"""What `grade push` and `grade mail` share: what has changed, showing it, and asking."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import click
import msgspec
from filelock import FileLock, Timeout

from grader.errors import GradeError
from grader.pages.terminal import safe
from grader.record.database import Record
from grader.record.rows import Row
from grader.words.language import gettext


def stamp_of(row: Row, *more: object) -> str:
    """Of all that a student would read anew. A regrade that changes none of it sends nothing."""
    checks = [(check.id, check.points, check.message, check.comment) for check in row.checks]
    return hashlib.sha256(msgspec.json.encode([row.sha256, row.score, row.comment, checks, more])).hexdigest()[:10]


def about_page() -> str:
    return gettext("Your feedback is in the attached file. Save it, and open it in a browser.")


def say(*lines: str) -> None:
    for line in lines:
        print(safe(line), flush=True)


def excerpt(comment: str) -> str:
    return f', "{comment[:60]}{"…" * (len(comment) > 60)}"' if comment else ""


def is_agreed(question: str, *, yes: bool) -> bool:
    try:
        agreed = yes or click.confirm(question)
    except click.Abort:
        raise GradeError("Nothing was sent. To send without being asked, pass --yes.") from None
    if not agreed:
        say("Nothing was sent.")
    return agreed


@contextmanager
def alone(record: Record) -> Iterator[None]:
    """Two at once would each find that nothing has been sent."""
    try:
        with FileLock(record.state / "sending.lock", timeout=0):
            yield
    except Timeout:
        raise GradeError("Another `grade push` or `grade mail` is using these results. Wait for it.") from None
