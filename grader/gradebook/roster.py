"""Who on a roster handed in nothing."""

from pathlib import Path

from grader.gradebook.match import Directory
from grader.gradebook.sheet import Person, Sheet
from grader.gradebook.table import read_table
from grader.record.rows import Row


def absent(roster: Path, rows: list[Row], *, id_column: str | None = None, encoding: str = "utf-8") -> list[str]:
    """The "id name" of everyone without a row. Namesakes who share a row are all listed, and marked."""
    sheet = Sheet(read_table(roster, encoding), id_column)
    directory = Directory(sheet)
    present: set[Person] = set()
    unsure: set[Person] = set()
    for row in rows:
        # The worksheet of another Moodle assignment has other ids, but still serves as a roster.
        found = directory.find(row) or (directory.named(row.name) if "moodle" in row.ids else set())
        (present if len(found) == 1 else unsure).update(found)
    return [
        person.label + (" (unsure: a submission fits several people)" if person in unsure else "")
        for person in sheet.people
        if person.expected and person not in present
    ]
