"""What manaba's `reportlist.xlsx` says about each hand-in."""

import re
from datetime import datetime

from grader.errors import GradeError
from grader.gradebook.sheet import Sheet, end_marker
from grader.gradebook.table import WorkbookTable


def hand_ins(workbook: bytes) -> dict[str, tuple[str, str]]:
    """By user id, the name and the time handed in (naive ISO 8601, or empty)."""
    table = WorkbookTable("reportlist.xlsx", workbook)
    sheet = Sheet(table) if end_marker(table) else None
    if not sheet or sheet.kind != "manaba" or not sheet.columns("user"):
        raise GradeError("reportlist.xlsx is not manaba's list of reports. Download the submissions again.")
    users, times = sheet.columns("user"), sheet.columns("handed_in")
    return {
        user: (person.names[0], iso("".join(sheet.cells(person.line, times))))
        for person in sheet.people
        for user in sheet.cells(person.line, users)
    }


def iso(time: str) -> str:
    """Reads year-first times, with the dashes of manaba or the slashes of Excel."""
    parts = re.findall(r"\d+", time)[:6]
    if len(parts) == 5:
        parts.append("0")  # Excel may leave out the seconds
    try:
        return datetime.strptime(" ".join(parts), "%Y %m %d %H %M %S").isoformat()
    except ValueError:
        return ""
