"""Guards against what an LMS does, without a word, to a sheet that is uploaded."""

import hashlib
from pathlib import Path

import msgspec

from grader import files
from grader.gradebook.filling import Column
from grader.record.notices import listing
from grader.sheets.sheet import Sheet
from grader.sheets.table import TextTable


def sheets_to_upload(book: Sheet, column: Column, out: Path) -> dict[Path, bytes]:
    """`out` comes last, as it may be the input.

    Moodle would replace every comment by the plain text in the sheet, and so strip its links. Where the sheet has
    comments of others, its column gets a title that Moodle does not know, and ours go up in a sheet of their own.
    """
    table, comments = book.table, book.columns("comment")
    theirs = [each for each in book.people if each not in column.commented and book.cells(each.line, comments)]
    if not (book.upload_rewrites_comments and theirs and isinstance(table, TextTable)):
        return {out: table.content()}
    sheets = {}
    if column.commented:
        ours = out.with_stem(f"{out.stem}-comments")
        sheets[ours] = table.content_of([book.header, *sorted(each.line for each in column.commented)])
        column.notes.append(f"Your comments are in {ours}, so that those of others stay as they are. Upload it first.")
    table.put(book.header, comments[0], "Not uploaded")
    return sheets | {out: table.content()}


def warn_of_reuse(book: Sheet, column: Column, results: Path) -> None:
    """Moodle skips a line that was graded after the download, as every line is by an earlier upload."""
    if not book.upload_skips_newer_lines:
        return
    download = [(each.lms_id, book.cells(each.line, book.columns("modified"))) for each in book.people]
    path = results / "state/filled" / hashlib.sha256(msgspec.json.encode(download)).hexdigest()
    now = {each.label: (column.scores[each].score, row.comment) for each, row in column.filled.items()}
    if not path.exists():
        files.replace(path, msgspec.json.encode(now))
        return
    first = msgspec.json.decode(path.read_bytes(), type=dict[str, tuple[float, str]])
    column.notes += listing(
        "This download was filled in before. If you uploaded it then, download a new one, or Moodle will skip",
        [label for label in now if first.get(label, now[label]) != now[label]],
    )
