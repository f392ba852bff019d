"""From the machine's records and a person's marks to the rows that count."""

import math
from collections import defaultdict
from datetime import timedelta

from msgspec.structs import replace

from grader.checks.reason import because
from grader.record.marks import Deadline, Mark, Marks, local_time
from grader.record.notices import notices
from grader.record.rows import Results, Row
from grader.record.store import ClassInfo, Record
from grader.wording import worded

MOST_FILES = 4  # in a folder of one student, for one assignment
STALE = "The notebook has changed since it was marked, so the mark is not applied. Look again, and save or clear it."


def settle(records: list[Record], marks: Marks, info: ClassInfo) -> Results:
    by_student: dict[str, dict[str, Mark]] = defaultdict(dict)
    for mark in marks.marks:
        by_student[mark.student][mark.assignment] = mark
    groups: dict[tuple[str, str], list[tuple[Row, int]]] = defaultdict(list)
    for record in records:
        row = replace(record.row, notes=list(record.row.notes), checks=list(record.row.checks))
        for name, mark in by_student[row.student].items():
            if not row.assignment and mark.sha256 == row.sha256:
                row.assignment, row.max_score = name, info.max_scores.get(name, 0)
        groups[row.student, row.assignment].append((row, record.arrival if row.ids else 0))
    rows: list[Row] = []
    for (student, assignment), group in sorted(groups.items()):
        rows += _settle_one(group, by_student[student].get(assignment), marks.deadlines.get(assignment))
    return Results(submissions=rows, absent=info.absent, notices=notices(rows, marks, info))


def _settle_one(group: list[tuple[Row, int]], mark: Mark | None, deadline: Deadline | None) -> list[Row]:
    """One student's files for one assignment, each with its download's number. The one that counts comes last."""

    def is_marked(row: Row) -> bool:
        return mark is not None and mark.sha256 == row.sha256

    def merit(row: Row, download: int) -> tuple[tuple[str, int], bool, float, bool, str]:
        at_best = row.max_score if row.status in ("review", "error") else -1 if row.score is None else row.score
        return (row.attempt, download), is_marked(row), at_best, row.status == "graded", row.file

    ranked = sorted(((merit(*entry), entry[0]) for entry in group), key=lambda entry: entry[0])
    *others, row = (row for _, row in ranked)
    if mark and is_marked(row):
        _apply(mark, row)
    elif mark:
        row.hold(STALE)
    elif row.status == "graded" and not row.ids and len(group) > MOST_FILES:
        row.hold(f"{len(group)} notebooks have this one name. If the folder holds a class, grade that folder itself.")
    if deadline and not (mark and mark.score is not None):
        _penalise(row, deadline)
    if others and row.assignment:
        rule = "last attempt" if ranked[-1][0][0] > ranked[-2][0][0] else "best"
        row.notes.append(f"The {rule} of {len(group)} files counts.")
        for other in others:
            other.counted = False
            other.notes.append("Not counted: another of the student's files is.")
    return [*others, row]


def _apply(mark: Mark, row: Row) -> None:
    row.comment, row.handed_in = mark.comment, mark.handed_in or row.handed_in
    for index, check in enumerate(row.checks):
        if (points := mark.points.get(check.id)) is not None:
            passed, reasons = points == check.max_points, (because("marked"),)
            row.checks[index] = replace(
                check,
                points=points,
                passed=passed,
                undecided=False,
                reasons=reasons,
                message=worded(reasons),
                mistake="",
            )
    if row.checks and mark.points:
        row.add_up()
    most = {check.id: check.max_points for check in row.checks}
    if odd := [name for name, points in mark.points.items() if points > most.get(name, -1)]:
        row.hold(f"marks.json gives points for {odd[0]}, but there is no such check, or it is worth less.")
    if mark.score is not None and mark.score > row.max_score:
        row.hold(f"marks.json gives it {mark.score:g}, but the most is {row.max_score:g}.")
    elif mark.score is not None:
        row.status, row.score, row.message = "graded", mark.score, "The score was set by the instructor."


def _penalise(row: Row, deadline: Deadline) -> None:
    extension = next((deadline.extensions[key] for key in row.keys if key in deadline.extensions), None)
    days = 0
    if row.handed_in:
        overdue = local_time(row.handed_in).replace(second=0) - local_time(extension or deadline.due)
        days = math.ceil(overdue / timedelta(days=1))
        row.late = days > 0
    elif row.late and row.status == "graded" and (deadline.percent_per_day or (extension and deadline.percent)):
        row.hold("The LMS marks it as late, but not by how much. Enter the time that it was handed in.")
    if row.late and row.score is not None:
        row.penalty = round(row.score * min(deadline.percent + days * deadline.percent_per_day, 100) / 100, 6)
        row.score = round(row.score - row.penalty, 6)
