"""What the instructor should know about the class as a whole."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from grader.record.deadlines import Deadline, folded, names_of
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
    by_name = Counter(name for row in rows for name in names_of(row)) if deadline.extensions else Counter()
    unknown = [student for student in deadline.extensions if not by_name[folded(student)]]
    shared = [student for student in deadline.extensions if by_name[folded(student)] > 1]
    yield from listing(f"These extensions for {name} each fit several students", shared)
    yield from listing(f"These extensions for {name} match no submission", sorted(unknown))


def absent_from(term: Term, rows: list[Row]) -> dict[str, list[str]]:
    """For each assignment, those on the roster with nothing for it. A file for no known assignment may be for any."""
    present = defaultdict(set)
    for row in rows:
        present[row.assignment].add(term.students[row.student].person)
    expected = term.settings.expected
    excused = {(student.person, name) for student in term.students.values() for name in student.excused}
    if not expected:
        return {}
    absent = {}
    for name in sorted(present.keys() - {""}):
        accounted_for = present[name] | present[""] | {person for person, excuse in excused if excuse == name}
        absent[name] = [label for person, label in expected.items() if person not in accounted_for]
    return absent
