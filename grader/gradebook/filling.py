"""Writing one assignment's scores and comments into a sheet's cells, with a note for each that needs a look."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from grader.gradebook import moodle
from grader.gradebook.cells import decimal, number
from grader.gradebook.columns import comment_column, stated_maximum
from grader.gradebook.sheet import Person, Sheet
from grader.record.rows import Row

DECIMALS = 2  # of a score on a sheet
REPLACEABLE = re.compile(r"-?[\d.,]*")  # a number, a dash or nothing. Text such as Canvas's EX is somebody's decision


@dataclass
class Column:
    """One assignment's scores on the sheet."""

    assignment: str
    index: int
    rows: list[Row]  # also those that do not count
    paired: dict[Person, Row]
    strays: list[Row]
    filled: dict[Person, Row] = field(default_factory=dict)
    scales: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def write_scores(book: Sheet, column: Column, maximum: float | None) -> None:
    for person in book.people:
        row = column.paired.get(person)
        before = book.table.get(person.line, column.index)
        reason = _obstacle(row, before, locked=book.table.locked(person.line, column.index))
        if row and not reason:
            _write_score(book, column, person, _scaled(book, column, person, maximum))
            column.filled[person] = row
        elif row or person.expected:
            left = f"Left as {before!r}" if before else "Left blank"
            column.notes.append(f"{left}: {person.label}: {reason}")


def _obstacle(row: Row | None, before: str, *, locked: bool) -> str:
    """Why a cell that holds `before` gets no score, if there is a reason."""
    if row is None:
        return "nothing handed in"
    if row.status != "graded" or row.score is None:
        reason = f"{row.status} ({row.message})" if row.message else row.status
        return " ".join(reason.split())  # on one line
    if not row.assignment or row.max_score <= 0:
        return f"{row.file} has no assignment or no maximum score"
    if locked or not REPLACEABLE.fullmatch(before):
        return f"scored {decimal(row.score)} of {decimal(row.max_score)}, but the cell holds text or a formula"
    return ""


def _scaled(book: Sheet, column: Column, person: Person, maximum: float | None) -> float:
    row = column.paired[person]
    assert row.score is not None
    if stated := maximum or stated_maximum(book, person.line, column.index):
        full, score = stated, round(row.score * stated / row.max_score, DECIMALS)
        column.scales.add(f"out of {decimal(full)}")
    else:
        full, score = row.max_score, round(row.score, DECIMALS)
        column.scales.add(f"out of {decimal(full)} (the sheet states no maximum)")
    if score <= round(full, DECIMALS):
        return score
    if book.kind == "moodle":  # its upload would skip the line
        column.notes.append(f"Lowered {decimal(score)} to {decimal(full)}, as Moodle takes no more: {person.label}")
        return full
    column.notes.append(f"Above the maximum, with {decimal(score)}: {person.label}")
    return score


def _write_score(book: Sheet, column: Column, person: Person, score: float) -> None:
    before = book.table.get(person.line, column.index)
    if number(before) == score:
        return
    book.table.put(person.line, column.index, score)
    if before.strip("-"):
        column.notes.append(f"Replaced {before} with {decimal(score)}: {person.label}")


def write_comments(book: Sheet, scores: Column, *, is_alone: bool) -> None:
    """A comment that was withdrawn goes from the sheet too. What someone else wrote there stays."""
    given = _comments_ever_given(scores.rows)
    commented = {person: row for person, row in scores.filled.items() if row.comment or given[row.student]}
    if not commented:
        return
    column = comment_column(book, scores.assignment, is_alone=is_alone)
    if column is None:
        has_shared_column = book.kind != "canvas" and book.columns("comment")
        if has_shared_column:
            scores.notes.append(f'Comments not written: add a column titled "{scores.assignment} comment".')
        return
    for person, row in commented.items():
        before = book.table.get(person.line, column)
        old_words = before.removeprefix("'")  # which `inert` may have added
        is_ours = any(old_words == _spelt(book, comment).strip() for comment in given[row.student])
        if not row.comment and not is_ours:
            continue
        if book.table.locked(person.line, column):
            scores.notes.append(f"Comment not written: {person.label}: the cell is a formula or is merged")
            continue
        new_words = _spelt(book, row.comment)
        if old_words and old_words != new_words.strip():
            action = "Replaced" if row.comment else "Removed"
            scores.notes.append(f"{action} the comment {before!r}: {person.label}")
        book.table.put(person.line, column, new_words)


def _comments_ever_given(rows: list[Row]) -> defaultdict[str, set[str]]:
    given = defaultdict(set)
    for row in rows:
        for mark in row.marks:
            if mark.kind == "comment" and isinstance(mark.value, str):
                given[row.student].add(mark.value)
    return given


def _spelt(book: Sheet, comment: str) -> str:
    return moodle.as_html(comment) if book.kind == "moodle" else comment
