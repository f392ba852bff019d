"""From the machine's records and a person's marks to the rows that count."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import timedelta

from msgspec.structs import replace

from grader.record.marks import Deadline, Mark, Marks, local_time
from grader.record.rows import Results, Row
from grader.record.store import ClassInfo, Record

STALE = "The notebook has changed since it was marked, so the mark is not applied. Look again, and save or clear it."


def settle(records: list[Record], marks: Marks, info: ClassInfo) -> Results:
    by_student: dict[str, dict[str, Mark]] = defaultdict(dict)
    for mark in marks.marks:
        by_student[mark.student][mark.assignment] = mark
    sole = _sole_assignments(records)
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for record in records:
        row = replace(record.row, notes=list(record.row.notes), checks=list(record.row.checks))
        if not row.assignment:
            marked = [name for name, mark in by_student[row.student].items() if mark.sha256 == row.sha256]
            row.assignment = marked[0] if marked else sole.get(record.root, "") if row.ids else ""
            row.max_score = info.max_scores.get(row.assignment, 0)
        groups[row.student, row.assignment].append(row)
    rows: list[Row] = []
    for (student, assignment), group in sorted(groups.items()):
        rows += _settle_one(group, by_student[student].get(assignment), marks.deadlines.get(assignment))
    return Results(submissions=rows, absent=info.absent, notices=_notices(rows, marks, info))


def _sole_assignments(records: list[Record]) -> dict[str, str]:
    """An LMS download is for one assignment, which is so also that of a file that names none."""
    names: dict[str, set[str]] = defaultdict(set)
    for record in records:
        names[record.root] |= {record.row.assignment} - {""}
    return {root: found.pop() for root, found in names.items() if len(found) == 1}


def _settle_one(group: list[Row], mark: Mark | None, deadline: Deadline | None) -> list[Row]:
    """One student's files for one assignment, with the one that counts last."""

    def is_marked(row: Row) -> bool:
        return mark is not None and mark.sha256 == row.sha256

    def merit(row: Row) -> tuple[str, bool, float, bool, str]:
        at_best = row.max_score if row.status in ("review", "error") else -1 if row.score is None else row.score
        return row.attempt, is_marked(row), at_best, row.status == "graded", row.file

    *others, row = sorted(group, key=merit)
    if mark and is_marked(row):
        _apply(mark, row)
    elif mark:
        row.hold(STALE)
    if deadline and not (mark and mark.score is not None):
        _penalise(row, deadline)
    if others and row.assignment:
        rule = "last attempt" if row.attempt > others[-1].attempt else "best"
        row.notes.append(f"The {rule} of {len(group)} files counts.")
        for other in others:
            other.counted = False
            other.notes.append(f"Not counted: {row.file} stands in its place.")
    return [*others, row]


def _apply(mark: Mark, row: Row) -> None:
    row.comment, row.handed_in = mark.comment, mark.handed_in or row.handed_in
    for index, check in enumerate(row.checks):
        if (points := mark.points.get(check.id)) is not None:
            points = min(points, check.max_points)
            passed = points == check.max_points
            message = "Marked by your instructor."
            row.checks[index] = replace(
                check, points=points, passed=passed, undecided=False, message=message, mistake=""
            )
    if row.checks and mark.points:
        row.add_up()
    if mark.score is not None:
        row.status, row.score, row.message = "graded", mark.score, "The score was set by the instructor."


def _penalise(row: Row, deadline: Deadline) -> None:
    extension = next((deadline.extensions[key] for key in _keys(row) if key in deadline.extensions), None)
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


def _keys(row: Row) -> list[str]:
    return [row.student, *row.ids.values()]


def _notices(rows: list[Row], marks: Marks, info: ClassInfo) -> list[str]:
    notices = []
    if info.skipped:
        more = f" and {len(info.skipped) - 10} more" if len(info.skipped) > 10 else ""
        notices.append(f"Skipped, as not notebooks: {', '.join(info.skipped[:10])}{more}.")
    untimed = Counter(row.assignment for row in rows if row.counted and not row.handed_in and "canvas" not in row.ids)
    return notices + _deadline_notices(marks.deadlines, rows, untimed)


def _deadline_notices(deadlines: Mapping[str, Deadline], rows: list[Row], untimed: Counter[str]) -> list[str]:
    notices, people = [], {key for row in rows for key in _keys(row)}
    for name, deadline in deadlines.items():
        if all(row.assignment != name for row in rows):
            notices.append(f"There is a due date for {name}, but no submission to an assignment of that name.")
        if untimed[name]:
            notices.append(f"{untimed[name]} submissions to {name} carry no hand-in time, so they count as on time.")
        if unknown := deadline.extensions.keys() - people:
            notices.append(f"These extensions for {name} match no submission: {', '.join(sorted(unknown))}.")
    return notices
