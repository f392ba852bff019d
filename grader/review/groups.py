"""What one decision can settle: all that waits for one cause, and all that failed in one way."""

from collections import defaultdict
from typing import Any

from grader.checks.reason import Cause
from grader.record.rows import CheckResult, Row
from grader.review.live import is_waiting
from grader.review.scope import Scope
from grader.words.causes import of_students

Json = dict[str, Any]
Waiting = list[tuple[Row, CheckResult]]


def by_cause(scope: Scope) -> dict[Cause, Waiting]:
    """Questions for a person have their own lists."""
    found: dict[Cause, Waiting] = defaultdict(list)
    for row in {row.hand_in: row for row in scope.rows() if row.counted and row.score is None}.values():
        for check in scope.checks(row):
            if is_waiting(row, check) and check.cause and check.cause.kind != "to_be_marked":
                found[check.cause].append((row, check))
    return found


def causes(scope: Scope) -> list[Json]:
    """The largest first."""
    return sorted(
        (summary(cause, waiting) for cause, waiting in by_cause(scope).items()), key=lambda each: -each["count"]
    )


def summary(cause: Cause, waiting: Waiting) -> Json:
    count = len({row.hand_in for row, _ in waiting})
    return {
        "cause": cause,
        "count": count,
        "words": of_students(cause, count),
        "assignments": sorted({row.assignment for row, _ in waiting}),
        "passed": [(row.hand_in, check.id, check.max_points) for row, check in waiting if check.self_check == "passed"],
        "failed": [(row.hand_in, check.id, check.points) for row, check in waiting if check.self_check == "failed"],
    }


def by_failure(scope: Scope) -> dict[tuple[str, str, str], list[Row]]:
    """By assignment, check and failure."""
    found = defaultdict(list)
    for row in {row.hand_in: row for row in scope.rows() if row.counted}.values():
        for check in scope.checks(row):
            if check.failure:
                found[row.assignment, check.id, check.failure].append(row)
    return found


def mistakes(scope: Scope) -> list[Json]:
    """Those that several students share, the largest first."""
    shared = (mistake(scope, *key, rows) for key, rows in by_failure(scope).items() if len(rows) > 1)
    return sorted(shared, key=lambda each: -len(each["members"]))


def mistake(scope: Scope, assignment: str, check: str, failure: str, rows: list[Row]) -> Json:
    """What the group was last given is offered to those of it who have no mark, such as a late hand-in."""
    live = scope.live
    marks = {
        (row.hand_in, kind): live.latest(row.hand_in, kind, check) for row in rows for kind in ("points", "comment")
    }
    standing = {key: mark for key, mark in marks.items() if mark and mark.value is not None}
    of_group = sorted((mark for mark in standing.values() if mark.group == failure), key=lambda mark: mark.number)
    verdict = live.verdict(rows[0].hand_in, check)
    members = []
    for row in rows:
        own = [standing[key] for kind in ("points", "comment") if (key := (row.hand_in, kind)) in standing]
        state = "apart" if any(mark.group != failure for mark in own) else "marked" if own else "open"
        members.append({"hand_in": row.hand_in, "name": row.shown_name, "state": state})
    return {
        "assignment": assignment,
        "check": check,
        "failure": failure,
        "words": verdict.message,
        "most": verdict.max_points,
        "members": members,
        "given": {mark.kind: mark.value for mark in of_group},
    }
