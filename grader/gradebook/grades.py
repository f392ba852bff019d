"""`grades.csv`: the results as a table that Excel opens."""

import csv
import io

from grader.record.rows import Row
from grader.sheets.cells import decimal, inert

COLUMNS = ["student", "name", "assignment", "status", "score", "max_score", "counted", "file", "message"]
COLUMNS += ["handed_in", "days_late", "penalty"]


def grades_csv(rows: list[Row]) -> bytes:
    checks = list(dict.fromkeys(check.id for row in rows for check in row.checks))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS + [f"{check} (check)" if check in COLUMNS else inert(check) for check in checks])
    for row in rows:
        is_final = row.status == "graded" and row.counted
        score = decimal(row.score) if is_final and row.score is not None else ""
        points = {check.id: decimal(check.points) for check in row.checks if not check.undecided}
        writer.writerow(
            [
                *map(inert, (row.student, row.name, row.assignment, row.status)),
                score,
                decimal(row.max_score),
                "yes" if row.counted else "no",
                *map(inert, (row.file, row.message)),
                row.handed_in,
                _days_late(row),
                decimal(row.penalty) if score else "",
                *(points.get(check, "") for check in checks),
            ]
        )
    return text.getvalue().encode("utf-8-sig", "replace")  # without the mark, Excel assumes a local code page


def _days_late(row: Row) -> str:
    """Blank where it is not known: there is no time, or only the LMS's word that it was late."""
    is_known = row.days_late > 0 or (row.handed_in and not row.late)
    return str(row.days_late) if is_known else ""
