"""What the instructor should know about the class as a whole."""

from collections import defaultdict
from collections.abc import Iterator

from grader.record.deadlines import Deadline
from grader.record.marks_file import MarksFile
from grader.record.rows import Row
from grader.record.term import Settings, Term

LISTED = 10


def listing(title: str, items: list[str]) -> list[str]:
    """A notice, or none if there is nothing to list."""
    more = f" and {len(items) - LISTED} more" if len(items) > LISTED else ""
    return [f"{title}: {', '.join(items[:LISTED])}{more}."] if items else []


def notices(rows: list[Row], marks_file: MarksFile, settings: Settings) -> list[str]:
    strays = [f"{mark.student} ({mark.assignment})" for mark in marks_file.marks]
    lines = settings.notices + listing("These marks in marks.json match no submission", strays)
    for name, deadline in marks_file.deadlines.items():
        lines += _about_deadline(name, deadline, [row for row in rows if row.assignment == name and row.counted])
    return lines


def _about_deadline(name: str, deadline: Deadline, rows: list[Row]) -> Iterator[str]:
    if not rows:
        yield f"There is a due date for {name}, but no submission to an assignment of that name."
    if untimed := sum(not row.handed_in and "canvas" not in row.ids for row in rows):
        yield f"{untimed} submissions to {name} carry no hand-in time, so they count as on time."
    unknown = deadline.extensions.keys() - {key for row in rows for key in row.keys}
    yield from listing(f"These extensions for {name} match no submission", sorted(unknown))


def absent_from(term: Term, rows: list[Row]) -> dict[str, list[str]]:
    """For each assignment, those on the roster with nothing for it. A file for no known assignment may be for any."""
    present = defaultdict(set)
    for row in rows:
        present[row.assignment].add(term.students[row.student].person)
    expected = term.settings.expected
    if not expected:
        return {}
    absent = {}
    for name in sorted(present.keys() - {""}):
        accounted_for = present[name] | present[""]
        absent[name] = [label for person, label in expected.items() if person not in accounted_for]
    return absent
