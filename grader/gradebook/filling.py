"""Writing one assignment's scores and comments into a sheet's cells, with a note for each that needs a look."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from grader.gradebook.columns import comment_column, stated_maximum
from grader.gradebook.scale import Scaled, scaled
from grader.record.rows import Row
from grader.sheets.cells import decimal, number
from grader.sheets.sheet import Person, Sheet

REPLACEABLE = re.compile(r"-?[\d.,]*")  # a number, a dash or nothing. Text such as Canvas's EX is somebody's decision


@dataclass
class Column:
    """One assignment's scores on the sheet."""

    assignment: str
    index: int
    rows: list[Row]  # also those that do not count
    paired: dict[Person, Row]
    strays: list[Row]
    knows_late_policy: bool  # whether the LMS takes its own late penalty is known
    filled: dict[Person, Row] = field(default_factory=dict)
    scores: dict[Person, Scaled] = field(default_factory=dict)
    commented: set[Person] = field(default_factory=set)  # those whose cell of comments was written
    scales: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def write_scores(book: Sheet, column: Column, maximum: float | None) -> None:
    for person in book.people:
        row = column.paired.get(person)
        before = book.table.get(person.line, column.index)
        reason = _obstacle(row, before, locked=book.table.locked(person.line, column.index))
        if row and not reason:
            reason = book.obstacle(person, row) or _may_be_charged_twice(book, column, row)
        if row and not reason:
            column.filled[person], column.scores[person] = row, _scaled(book, column, person, maximum)
            _write_score(book, column, person, column.scores[person].score)
        elif row or person.expected:
            left = f"Left as {before!r}" if before else "Left blank"
            column.notes.append(f"{left}: {person.label}: {reason}")


def _obstacle(row: Row | None, before: str, *, locked: bool) -> str:
    """Why a cell that holds `before` gets no score, if there is a reason."""
    if row is None:
        return "nothing handed in"
    if reason := row.why_no_score:
        return reason
    if locked or not REPLACEABLE.fullmatch(before):
        return f"scored {decimal(row.score or 0)} of {decimal(row.max_score)}, but the cell holds text or a formula"
    return ""


def _may_be_charged_twice(book: Sheet, column: Column, row: Row) -> str:
    if not row.penalty or not book.may_deduct_for_lateness or column.knows_late_policy:
        return ""
    return "late, and the LMS may take a penalty too. Say who takes it, with --late-penalty here or --late-penalty lms"


def _scaled(book: Sheet, column: Column, person: Person, maximum: float | None) -> Scaled:
    stated = maximum or stated_maximum(book, person.line, column.index)
    result = scaled(column.paired[person], stated)
    score, full = decimal(result.score), decimal(result.full)
    column.scales.add(f"out of {full}" if stated else f"out of {full} (the sheet states no maximum)")
    if result == result.capped:
        return result
    if not book.takes_extra_credit:  # its upload would skip the line
        column.notes.append(f"Lowered {score} to {full}, as {book.lms.title()} takes no more: {person.label}")
        return result.capped
    column.notes.append(f"Above the maximum, with {score}: {person.label}")
    return result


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
        has_shared_column = book.has_comments and book.columns("comment")
        if has_shared_column:
            scores.notes.append(f'Comments not written: add a column titled "{scores.assignment} comment".')
        return
    for person, row in commented.items():
        before = book.table.get(person.line, column)
        old_words = before.removeprefix("'")  # which `inert` may have added
        is_ours = any(old_words in (comment.strip(), book.spelt(comment).strip()) for comment in given[row.student])
        if not row.comment and not is_ours:
            continue
        if book.table.locked(person.line, column):
            scores.notes.append(f"Comment not written: {person.label}: the cell is a formula or is merged")
            continue
        new_words = book.spelt(row.comment)
        if old_words and old_words != new_words.strip():
            action = "Replaced" if row.comment else "Removed"
            scores.notes.append(f"{action} the comment {before!r}: {person.label}")
        book.table.put(person.line, column, new_words)
        scores.commented.add(person)


def _comments_ever_given(rows: list[Row]) -> defaultdict[str, set[str]]:
    given = defaultdict(set)
    for row in rows:
        for mark in row.marks:
            if mark.kind == "comment" and isinstance(mark.value, str):
                given[row.student].add(mark.value)
    return given
