"""A record that was restored from a backup is older than the results beside it. Nobody must vanish unseen."""

import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from grader.record.database import Record
from grader.record.notices import listing
from grader.record.rows import Results, Row

KEPT = "results-before-{}.json"


class Progress(msgspec.Struct):
    """The part of `results.json` that says how far the record had come."""

    hand_ins: int = 0
    marks: int = 0


def keep_newer_results(record: Record) -> None:
    path = record.folder / "results.json"
    with suppress(FileNotFoundError, msgspec.DecodeError, UnicodeError):
        published = msgspec.json.decode(path.read_bytes(), type=Progress)
        with record.marking() as transaction:
            is_newer = published.hand_ins > transaction.count("hand_ins") or published.marks > transaction.count(
                "marks"
            )
        if is_newer:
            kept = path.rename(path.with_name(KEPT.format(f"{datetime.now():%Y-%m-%d-%H%M%S}")))
            print(f"The record is older than {path.name}, which is now kept as {kept}.", file=sys.stderr)


def what_was_lost(folder: Path, rows: list[Row]) -> list[str]:
    """Notices, for as long as the kept file is there."""
    lines = []
    for path in sorted(folder.glob(KEPT.format("*"))):
        marks = {(row.student, row.sha256): len(row.marks) for row in rows}
        with suppress(msgspec.DecodeError):
            newer = msgspec.json.decode(path.read_bytes(), type=Results).submissions
            lost = [row for row in newer if marks.get((row.student, row.sha256), -1) < len(row.marks)]
            title = f"The restored record lacks work or marks that {path.name} has. Grade or mark them again"
            lines += listing(title, [f"{row.student} ({row.assignment})" for row in lost])
    return lines
