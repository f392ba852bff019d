"""`grade export`: fill in the gradebook that the instructor downloaded."""

import math
from collections.abc import Collection
from pathlib import Path

from grader.errors import GradeError
from grader.files import replace
from grader.gradebook.columns import NoColumnError, score_column
from grader.gradebook.feedback_zip import zip_pages
from grader.gradebook.filling import Column, write_comments, write_scores
from grader.gradebook.uploading import sheets_to_upload, warn_of_reuse
from grader.lms import open_sheet
from grader.record.rows import Results, Row, read_results
from grader.sheets.match import pair
from grader.sheets.sheet import Sheet
from grader.sheets.table import WorkbookTable, read_table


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
    found = read_results(results)
    by_assignment = rows_of(found, results, assignment)
    table = read_table(sheet, encoding)
    book = open_sheet(table, id_column)
    check_outputs(book, sheet, out, feedback_zip)
    takes_one = book.is_for_one_assignment or column or maximum
    if takes_one and len(by_assignment) > 1:
        why = "--column and --max are" if column or maximum else f"{table.name} is"
        names = ", ".join(by_assignment)
        raise GradeError(f"{results} holds results for {names}, and {why} for one. Choose it with --assignment.")
    columns, skipped = find_columns(book, by_assignment, column, found.lms_deducts)
    for each in columns:
        write_scores(book, each, maximum)
        write_comments(book, each, is_alone=len(by_assignment) == 1)
        each.notes += [not_on_sheet(book, row) for row in each.strays]

    files = {}
    if feedback_zip:
        files[feedback_zip] = zip_pages(book, results, columns)
    files |= sheets_to_upload(book, columns[0], out)
    for path, content in files.items():
        try:
            replace(path, content)
        except OSError as error:
            raise GradeError(f"Cannot write {path}: {error.strerror}. Close it, or choose another file.") from None

    warn_of_reuse(book, columns[0], results)
    lines = report(book, columns, skipped, out)
    if feedback_zip:
        lines.append(f"Wrote the feedback of those filled in to {feedback_zip}.")
    return lines


def report(book: Sheet, columns: list[Column], skipped: list[str], out: Path) -> list[str]:
    if len(columns) == 1 and not skipped:
        return [f"{summary(book, columns[0])} Wrote {out}.", *columns[0].notes]
    lines = []
    for column in columns:
        lines.append(summary(book, column))
        lines += [f"  {note}" for note in column.notes]
    return [*lines, *skipped, f"Wrote {out}."]


def find_columns(
    book: Sheet, by_assignment: dict[str, list[Row]], title: str | None, late_policies: Collection[str]
) -> tuple[list[Column], list[str]]:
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
        columns[index] = Column(assignment, index, rows, paired, strays, assignment in late_policies)
    if not columns:
        raise next(iter(refusals.values()))
    return list(columns.values()), [skipping(book, *each) for each in refusals.items()]


def skipping(book: Sheet, assignment: str, refusal: GradeError) -> str:
    if isinstance(refusal, NoColumnError):
        return (
            f"Skipped {assignment}: {book.table.name} has no column for it. Export it with --assignment and --column."
        )
    return f"Skipped {assignment}: nobody who handed it in is on {book.table.name}."


def summary(book: Sheet, column: Column) -> str:
    title = book.table.get(book.header, column.index) or column.assignment
    students = sum(person.expected or person in column.paired for person in book.people)
    filled = f'Filled {len(column.filled)} of {students} in the column "{title}" of {book.table.name}'
    return ", ".join([filled, *sorted(column.scales)]) + "."


def not_on_sheet(book: Sheet, row: Row) -> str:
    is_participant = book.lms == "moodle" and "moodle" in row.ids
    rule = ": no line has both this participant id and this name" if is_participant else ""
    return f"Not on the sheet: {row.student} ({row.file}){rule}"


def nobody_matches(book: Sheet, example: Row) -> GradeError:
    advice = "Use the sheet of this course and assignment, or pass --id-column."
    if "moodle" in example.ids:  # in most languages, the worksheet's columns are known only by their order
        advice += " If you moved or deleted a column of Moodle's worksheet, download it again."
    return GradeError(f"Nobody in the results, such as {example.student}, is on {book.table.name}. {advice}")


def rows_of(found: Results, results: Path, assignment: str | None) -> dict[str, list[Row]]:
    """The rows of that assignment or of each, with those of no known assignment, which may explain a blank."""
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
