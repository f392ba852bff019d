"""What the instructor should know about the class as a whole."""

from collections.abc import Iterator

from grader.record.marks import Deadline, Marks
from grader.record.rows import Row
from grader.record.store import ClassInfo


def notices(rows: list[Row], marks: Marks, info: ClassInfo) -> list[str]:
    known = {(row.student, row.assignment) for row in rows}
    strays = [
        f"{mark.student} ({mark.assignment})" for mark in marks.marks if (mark.student, mark.assignment) not in known
    ]
    lists = {
        "Skipped, as not notebooks": info.skipped,
        "These files are gone, but their rows are kept unless you pass --prune": info.gone,
        "These marks match no submission": strays,
    }
    lines = [f"{title}: {_some(items)}." for title, items in lists.items() if items]
    for name, deadline in marks.deadlines.items():
        lines += _about_deadline(name, deadline, [row for row in rows if row.assignment == name and row.counted])
    return lines


def _some(items: list[str]) -> str:
    return ", ".join(items[:10]) + (f" and {len(items) - 10} more" if len(items) > 10 else "")


def _about_deadline(name: str, deadline: Deadline, rows: list[Row]) -> Iterator[str]:
    if not rows:
        yield f"There is a due date for {name}, but no submission to an assignment of that name."
    if untimed := sum(not row.handed_in and "canvas" not in row.ids for row in rows):
        yield f"{untimed} submissions to {name} carry no hand-in time, so they count as on time."
    if unknown := deadline.extensions.keys() - {key for row in rows for key in row.keys}:
        yield f"These extensions for {name} match no submission: {_some(sorted(unknown))}."
