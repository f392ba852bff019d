"""A feedback page: the score and checks, which marks can change, above the notebook, which they cannot."""

import hashlib
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from grader import files
from grader.pages.render import render
from grader.record.database import Record
from grader.record.rows import CheckResult, Row
from grader.record.term import Term
from grader.words.language import ENGLISH, assignment_texts, spoken, translated
from grader.words.wording import told

if TYPE_CHECKING:
    from grader.course.locate import Course

TEXTS = "translations.json"  # in the record's folder, since `review` and `export` write pages without the course


def stamp(row: Row, graded_under: str) -> str:
    """Changes whenever the page would."""
    return hashlib.sha256(msgspec.json.encode([row, graded_under])).hexdigest()[:20]


def page(row: Row, notebook: bytes) -> bytes:
    return render("feedback.html", row=for_student(row)).encode() + notebook


def for_student(row: Row) -> Row:
    """In their language. The record and the instructor's views keep the English."""

    def retold(check: CheckResult) -> CheckResult:
        return replace(check, label=translated(check.label), message=told(*check.reasons) or check.message)

    if spoken() == ENGLISH:
        return row
    return replace(row, message=told(row.reason or row.message), checks=list(map(retold, row.checks)))


def adopt_language(language: str, course: "Course", record: Record, term: Term) -> None:
    """The notebook's part of a page is written in grading. So in a new language, every hand-in is graded again."""
    kept = kept_texts(record)
    is_new = language != term.settings.language
    texts = {} if is_new else dict(kept)
    texts |= {name: assignment_texts(folder, language) for name, folder in course.homes.items()}
    if (texts := {name: each for name, each in texts.items() if each}) != kept:
        files.replace(record.state / TEXTS, msgspec.json.encode(texts))
    for hand_in in term.hand_ins.values() if is_new else ():
        is_gradable = hand_in.is_stored and not hand_in.problem and hand_in.assignment in course.names
        hand_in.awaits_grading |= bool(is_gradable)
    term.settings.language = language


def kept_texts(record: Record) -> dict[str, dict[str, str]]:
    """Each assignment's own translations, as of the latest run. The next run replaces a damaged copy."""
    try:
        return msgspec.json.decode((record.state / TEXTS).read_bytes(), type=dict[str, dict[str, str]])
    except (FileNotFoundError, msgspec.DecodeError):
        return {}
