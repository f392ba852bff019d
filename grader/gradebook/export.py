"""`grade export`: fill in the gradebook that the instructor downloaded."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from grader.errors import GradeError
from grader.files import replace
from grader.gradebook import moodle
from grader.gradebook.cells import decimal, number
from grader.gradebook.columns import NoColumnError, comment_column, score_column, stated_maximum
from grader.gradebook.feedback_zip import zip_pages
from grader.gradebook.match import pair
from grader.gradebook.sheet import Person, Sheet
from grader.gradebook.table import WorkbookTable, read_table
from grader.record.rows import Row, read_results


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


def export(
    sheet: Path,
    results: Path,
    out: Path,
    *,
    assignment: str | None = None,
    column: str | None = None,
    id_column: str | None = None,
    maximum: float | None = None,
    feedback_zip: Path | None = None,
    encoding: str = "utf-8",
) -> list[str]:
    """Write `sheet` with its scores to `out`, and return the lines to print."""
    if maximum is not None and not 0 < maximum < math.inf:
        raise GradeError("--max must be a number above 0.")
    by_assignment = rows_of(results, assignment)
    book = Sheet(table := read_table(sheet, encoding), id_column)
    check_outputs(book, sheet, out, feedback_zip)
    takes_one = book.kind in ("moodle", "manaba") or column or maximum
    if takes_one and len(by_assignment) > 1:
        why = "--column and --max are" if column or maximum else f"{table.name} is"
        names = ", ".join(by_assignment)
        raise GradeError(f"{results} holds results for {names}, and {why} for one. Choose it with --assignment.")
    if book.kind == "moodle":
        table.decimal_mark = "."  # English and Japanese Moodle would not read 7,5 as 7.5

    columns, skipped = find_columns(book, by_assignment, column)
    for each in columns:
        write_scores(book, each, maximum)
        each.notes += write_comments(book, each, is_alone=len(by_assignment) == 1)
        each.notes += [not_on_sheet(book, row) for row in each.strays]

    files = {out: table.content()}
    if feedback_zip:
        pages = [page for each in columns for page in each.filled.items()]
        files = {feedback_zip: zip_pages(book, results, pages)} | files  # `out` last: it may be the input
    for path, content in files.items():
        try:
            replace(path, content)
        except OSError as error:
            raise GradeError(f"Cannot write {path}: {error.strerror}. Close it, or choose another file.") from None

    if len(by_assignment) == 1:
        lines = [f"{summary(book, columns[0])} Wrote {out}.", *columns[0].notes]
    else:
        lines = [line for each in columns for line in (summary(book, each), *(f"  {note}" for note in each.notes))]
        lines += [*skipped, f"Wrote {out}."]
    return [*lines, f"Wrote the feedback of those filled in to {feedback_zip}."] if feedback_zip else lines


def find_columns(book: Sheet, by_assignment: dict[str, list[Row]], title: str | None) -> tuple[list[Column], list[str]]:
    """The columns to fill, and a line for each assignment that the sheet has no place for."""
    columns: dict[int, Column] = {}
    refusals: dict[str, GradeError] = {}
    for assignment, rows in by_assignment.items():
        counted = [row for row in rows if row.counted]
        paired, strays = pair(book, counted)
        if not paired:
            refusals[assignment] = nobody_matches(book, counted[0])
            continue
        try:
            index = score_column(book, assignment, title)
        except NoColumnError as refusal:
            refusals[assignment] = refusal
            continue
        if index in columns:
            raise GradeError(
                f"Both {columns[index].assignment} and {assignment} fit one column of {book.table.name}. "
                "Export each with --assignment and --column."
            )
        columns[index] = Column(assignment, index, rows, paired, strays)
    if not columns:
        raise next(iter(refusals.values()))
    return list(columns.values()), [skipping(book, *each) for each in refusals.items()]


def skipping(book: Sheet, assignment: str, refusal: GradeError) -> str:
    if isinstance(refusal, NoColumnError):
        return (
            f"Skipped {assignment}: {book.table.name} has no column for it. Export it with --assignment and --column."
        )
    return f"Skipped {assignment}: nobody who handed it in is on {book.table.name}."


def write_scores(book: Sheet, column: Column, maximum: float | None) -> None:
    table, notes = book.table, column.notes
    for person in book.people:
        row, before = column.paired.get(person), table.get(person.line, column.index)
        if reason := obstacle(row, before, locked=table.locked(person.line, column.index)):
            if row or person.expected:
                notes.append(f"{f'Left as {before!r}' if before else 'Left blank'}: {person.label}: {reason}")
            continue
        assert row and row.score is not None
        stated = maximum or stated_maximum(book, person.line, column.index)
        full = stated or row.max_score
        score = round(row.score * stated / row.max_score if stated else row.score, 2)
        column.scales.add(f"out of {decimal(full)}" + ("" if stated else " (the sheet states no maximum)"))
        is_above = score > round(full, 2)
        if is_above and book.kind == "moodle":  # its upload would skip the line
            notes.append(f"Lowered {decimal(score)} to {decimal(full)}, as Moodle takes no more: {person.label}")
            score = full
        elif is_above:
            notes.append(f"Above the maximum, with {decimal(score)}: {person.label}")
        if number(before) != score:
            table.put(person.line, column.index, score)
            if before.strip("-"):
                notes.append(f"Replaced {before} with {decimal(score)}: {person.label}")
        column.filled[person] = row


def summary(book: Sheet, column: Column) -> str:
    title = book.table.get(book.header, column.index) or column.assignment
    students = sum(person.expected or person in column.paired for person in book.people)
    filled = f'Filled {len(column.filled)} of {students} in the column "{title}" of {book.table.name}'
    return ", ".join([filled, *sorted(column.scales)]) + "."


def not_on_sheet(book: Sheet, row: Row) -> str:
    is_participant = book.kind == "moodle" and "moodle" in row.ids
    rule = ": no line has both this participant id and this name" if is_participant else ""
    return f"Not on the sheet: {row.student} ({row.file}){rule}"


def nobody_matches(book: Sheet, example: Row) -> GradeError:
    advice = "Use the sheet of this course and assignment, or pass --id-column."
    if "moodle" in example.ids:  # in most languages, the worksheet's columns are known only by their order
        advice += " If you moved or deleted a column of Moodle's worksheet, download it again."
    return GradeError(f"Nobody in the results, such as {example.student}, is on {book.table.name}. {advice}")


def rows_of(results: Path, assignment: str | None) -> dict[str, list[Row]]:
    """The rows of that assignment or of each, with those of no known assignment, which may explain a blank."""
    found = read_results(results)
    rows = found.submissions
    names = sorted({row.assignment for row in rows} - {""})
    if not names:
        raise GradeError(f"{results} holds no results for any assignment. Run `grade` first.")
    if assignment is not None and assignment not in names:
        raise GradeError(f"{results} holds results for {', '.join(names)}. Choose one with --assignment.")
    chosen = [assignment] if assignment else names
    if unfinished := ", ".join(name for name in chosen if name in found.unfinished):
        raise GradeError(f"The last run on {unfinished} is unfinished, so nothing was written. Run `grade regrade`.")
    return {name: [row for row in rows if row.assignment in (name, "")] for name in chosen}


def check_outputs(book: Sheet, sheet: Path, out: Path, feedback_zip: Path | None) -> None:
    workbook = isinstance(book.table, WorkbookTable)
    if workbook != (out.suffix.lower() == ".xlsx"):
        raise GradeError(f"The sheet keeps its format, so end --out in {'.xlsx' if workbook else '.csv or .tsv'}.")
    if feedback_zip and feedback_zip.resolve() in (sheet.resolve(), out.resolve()):
        raise GradeError("--feedback-zip would overwrite the sheet. Give it a name of its own.")


def obstacle(row: Row | None, before: str, *, locked: bool) -> str:
    """Why a cell that holds `before` gets no score, if there is a reason."""
    if row is None:
        return "nothing handed in"
    if row.status != "graded" or row.score is None:
        return " ".join([row.status, *(f"({row.message})".split() if row.message else [])])
    if not row.assignment or row.max_score <= 0:
        return f"{row.file} has no assignment or no maximum score"
    if locked or not re.fullmatch(r"-?[\d.,]*", before):
        return f"scored {decimal(row.score)} of {decimal(row.max_score)}, but the cell holds text or a formula"
    return ""


def write_comments(book: Sheet, scores: Column, *, is_alone: bool) -> list[str]:
    """A comment that was withdrawn goes from the sheet too. What someone else wrote there stays."""
    given: dict[str, set[str]] = defaultdict(set)
    for row in scores.rows:
        given[row.student] |= {
            mark.value for mark in row.marks if mark.kind == "comment" and isinstance(mark.value, str)
        }
    commented = {person: row for person, row in scores.filled.items() if row.comment or given[row.student]}
    if not commented:
        return []
    if (column := comment_column(book, scores.assignment, is_alone=is_alone)) is None:
        is_shared = book.kind != "canvas" and book.columns("comment")
        return [f'Comments not written: add a column titled "{scores.assignment} comment".'] if is_shared else []

    def spelt(comment: str) -> str:
        return moodle.as_html(comment) if book.kind == "moodle" else comment

    notes = []
    for person, row in commented.items():
        before = book.table.get(person.line, column)
        if not row.comment and before.removeprefix("'") not in {spelt(old).strip() for old in given[row.student]}:
            continue
        if book.table.locked(person.line, column):
            notes.append(f"Comment not written: {person.label}: the cell is a formula or is merged")
            continue
        if before.removeprefix("'") not in ("", spelt(row.comment).strip()):
            notes.append(f"{'Replaced' if row.comment else 'Removed'} the comment {before!r}: {person.label}")
        book.table.put(person.line, column, spelt(row.comment))
    return notes
