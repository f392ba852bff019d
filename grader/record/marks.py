"""What people decide about a hand-in. A mark is never changed: a later one takes its place."""

from collections.abc import Iterable

from msgspec.structs import replace

from grader.checks.reason import because
from grader.record.marks_file import Marking
from grader.record.rows import Mark, Row
from grader.record.times import time_now, with_zone
from grader.words.wording import worded

Marks = dict[tuple[str, str], Mark]  # those that stand, by kind and check


def standing(history: Iterable[Mark]) -> Marks:
    latest = {(mark.kind, mark.check): mark for mark in history}
    return {key: mark for key, mark in latest.items() if mark.value is not None}


def value_of(marks: Marks, kind: str) -> float | str | None:
    return marks[kind, ""].value if (kind, "") in marks else None


def new_marks(marking: Marking, history: list[Mark], *, assignment: str, marker: str, run: int) -> list[Mark]:
    """Those that turn what stands into `marking`. `assignment` is the one that the hand-in has by itself."""
    wanted: dict[tuple[str, str], float | str | None] = {
        ("score", ""): marking.score,
        ("comment", ""): marking.comment or None,
        ("handed_in", ""): with_zone(marking.handed_in) or None,
        ("assignment", ""): marking.assignment if marking.assignment != assignment else None,
        **{("points", check): points for check, points in marking.points.items()},
    }
    now = {key: mark.value for key, mark in standing(history).items()}
    # A marking says nothing of the comments on single answers, or of replies, so they stay.
    wanted |= {key: text for key, text in now.items() if key[0] == "answered" or (key[0] == "comment" and key[1])}
    changed = {key: wanted.get(key) for key in [*wanted, *now] if wanted.get(key) != now.get(key)}
    if marking.counts:
        changed["counts", ""] = "yes"
    elif marking.counts is None or marking.points or marking.score is not None or marking.comment:
        changed.pop(("counts", ""), None)  # only clearing everything takes a choice back
    time = time_now()
    return [
        Mark(kind=kind, check=check, value=value, marker=marker, time=time, run=run)
        for (kind, check), value in changed.items()
    ]


def _comment_on(check: str, marks: Marks) -> str:
    points, own = marks.get(("points", check)), marks.get(("comment", check))
    return "\n".join(filter(None, [points.comment if points else "", str(own.value) if own else ""]))


def apply_marks(marks: Marks, row: Row) -> None:
    row.comment = str(value_of(marks, "comment") or "")
    row.handed_in = str(value_of(marks, "handed_in") or row.handed_in)
    points = {check: float(mark.value or 0) for (kind, check), mark in marks.items() if kind == "points"}
    for index, check in enumerate(row.checks):
        if check.id in points:
            is_full = points[check.id] == check.max_points
            is_still_wrong = check.failure and not is_full
            reasons = (*(check.reasons if is_still_wrong else ()), because("marked"))
            given = replace(check, points=points[check.id], passed=is_full, cause=None)
            row.checks[index] = replace(given, undecided=False, reasons=reasons, message=worded(*reasons), mistake="")
        if comment := _comment_on(check.id, marks):
            row.checks[index] = replace(row.checks[index], comment=comment)
    if row.checks and points:
        row.add_up()
    most = {check.id: check.max_points for check in row.checks}
    odd = [name for name in points if name not in most or points[name] > most[name]]
    if odd and row.status != "error":  # it has no checks, through no fault of the mark
        row.hold("mark_out_of_range", because("mark_for_no_check", check=odd[0]))
    score = value_of(marks, "score")
    if score is not None and float(score) > row.max_score:
        row.hold("mark_out_of_range", because("mark_too_high", points=f"{score:g}", most=f"{row.max_score:g}"))
    elif score is not None:
        row.status, row.score, row.causes = "graded", float(score), []
        row.say(because("score_set"))
