"""`grade export`: fill in the gradebook that the instructor downloaded."""

import math
import re
from collections import defaultdict
from pathlib import Path

from grader.errors import GradeError
from grader.files import replace
from grader.gradebook import moodle
from grader.gradebook.cells import decimal, number
from grader.gradebook.columns import comment_column, score_column, stated_maximum
from grader.gradebook.match import pair
from grader.gradebook.sheet import Person, Sheet
from grader.gradebook.table import WorkbookTable, read_table
from grader.record.rows import Row, read_results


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
    assignment, every_row = rows_of(results, assignment)
    rows = [row for row in every_row if row.counted]
    book = Sheet(table := read_table(sheet, encoding), id_column)
    check_outputs(book, sheet, out, feedback_zip)
    paired, strays = pair(book, rows)
    if not paired:
        raise nobody_matches(book, rows[0])
    target = score_column(book, assignment, column)
    if book.kind == "moodle":
        table.decimal_mark = "."  # English and Japanese Moodle would not read 7,5 as 7.5

    filled: dict[Person, Row] = {}
    scales: set[str] = set()
    notes = []
    for person in book.people:
        row, before = paired.get(person), table.get(person.line, target)
        if reason := obstacle(row, before, locked=table.locked(person.line, target)):
            if row or person.expected:
                notes.append(f"{f'Left as {before!r}' if before else 'Left blank'}: {person.label}: {reason}")
            continue
        assert row and row.score is not None
        full = maximum or stated_maximum(book, person.line, target)
        score = round(row.score * full / row.max_score if full else row.score, 2)
        scales.add(f"out of {decimal(full or row.max_score)}" + ("" if full else " (the sheet states no maximum)"))
        if number(before) != score:
            table.put(person.line, target, score)
            if before.strip("-"):
                notes.append(f"Replaced {before} with {decimal(score)}: {person.label}")
        filled[person] = row
    notes += write_comments(book, assignment, filled, every_row)
    rule = ": no line has both this participant id and this name" if book.kind == "moodle" else ""
    notes += [f"Not on the sheet: {row.student} ({row.file}){rule if 'moodle' in row.ids else ''}" for row in strays]

    files = {out: table.content()}
    if feedback_zip:
        files = {feedback_zip: moodle.zip_pages(results, filled)} | files  # `out` last: it may be the input
        notes.append(f"Wrote the feedback of those filled in to {feedback_zip}.")
    for path, content in files.items():
        try:
            replace(path, content)
        except OSError as error:
            raise GradeError(f"Cannot write {path}: {error.strerror}. Close it, or choose another file.") from None
    title = table.get(book.header, target) or column or assignment
    students = sum(person.expected or person in paired for person in book.people)
    summary = [f'Filled {len(filled)} of {students} in the column "{title}" of {table.name}', *sorted(scales)]
    return [f"{', '.join(summary)}. Wrote {out}.", *notes]


def nobody_matches(book: Sheet, example: Row) -> GradeError:
    advice = "Use the sheet of this course and assignment, or pass --id-column."
    if "moodle" in example.ids:  # in most languages, the worksheet's columns are known only by their order
        advice += " If you moved or deleted a column of Moodle's worksheet, download it again."
    return GradeError(f"Nobody in the results, such as {example.student}, is on {book.table.name}. {advice}")


def rows_of(results: Path, assignment: str | None) -> tuple[str, list[Row]]:
    """The assignment and its rows, with those of no known assignment, which may explain a blank."""
    found = read_results(results)
    rows = found.submissions
    names = sorted({row.assignment for row in rows} - {""})
    if not names:
        raise GradeError(f"{results} holds no results for any assignment. Run `grade` first.")
    if assignment is None and len(names) == 1:
        assignment = names[0]
    if assignment is None or assignment not in names:
        raise GradeError(f"{results} holds results for {', '.join(names)}. Choose one with --assignment.")
    if assignment in found.unfinished:
        raise GradeError(f"The last run on {assignment} is unfinished, so nothing was written. Run `grade regrade`.")
    return assignment, [row for row in rows if row.assignment in (assignment, "")]


def check_outputs(book: Sheet, sheet: Path, out: Path, feedback_zip: Path | None) -> None:
    workbook = isinstance(book.table, WorkbookTable)
    if workbook != (out.suffix.lower() == ".xlsx"):
        raise GradeError(f"The sheet keeps its format, so end --out in {'.xlsx' if workbook else '.csv or .tsv'}.")
    if feedback_zip and book.kind != "moodle":
        raise GradeError(f"--feedback-zip needs Moodle's grading worksheet, which {sheet.name} is not.")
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


def write_comments(book: Sheet, assignment: str, filled: dict[Person, Row], rows: list[Row]) -> list[str]:
    """A comment that was withdrawn goes from the sheet too. What someone else wrote there stays."""
    given: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        given[row.student] |= {
            mark.value for mark in row.marks if mark.kind == "comment" and isinstance(mark.value, str)
        }
    commented = {person: row for person, row in filled.items() if row.comment or given[row.student]}
    if not commented or (column := comment_column(book, assignment)) is None:
        return []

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
