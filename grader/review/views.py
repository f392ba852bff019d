"""The data of each marking page."""

import unicodedata
from typing import Any

from grader.record.evidence import Answer
from grader.record.notices import notices
from grader.record.rows import Row
from grader.review.live import LiveTerm, is_waiting

FOUND = 30  # rows for one search

Json = dict[str, Any]


def _brief(row: Row) -> Json:
    fields = ("hand_in", "student", "name", "assignment", "file", "status", "score", "max_score", "message", "counted")
    return {name: getattr(row, name) for name in fields}


def overview(live: LiveTerm) -> Json:
    rows = live.rows()
    questions: dict[str, dict[str, Json]] = {name: {} for name in sorted(live.term.settings.max_scores)}
    counted = [row for row in rows if row.counted]
    for row in {row.hand_in: row for row in counted}.values():
        for check in row.checks:
            blank = {"check": check.id, "label": check.label, "most": check.max_points, "answers": 0, "left": 0}
            question = questions.setdefault(row.assignment, {}).setdefault(check.id, blank)
            question["answers"] += 1
            if is_waiting(row, check):
                question["left"] += 1
    return {
        "assignments": [{"name": name, "questions": list(each.values())} for name, each in questions.items()],
        "held": [_brief(row) for row in counted if _is_held(row)],
        "deadlines": live.marks_file.deadlines,
        "notices": notices(rows, live.marks_file, live.term.settings),
    }


def _is_held(row: Row) -> bool:
    """Whether it waits for a person in a way that no question's list shows."""
    has_open_question = any(check.undecided for check in row.checks)
    return row.score is None and (row.asks or not has_open_question)


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def search(live: LiveTerm, text: str) -> list[Json]:
    wanted = _plain(text)
    found = [row for row in live.rows() if wanted and wanted in _plain("|".join([row.name, *row.keys]))]
    return [_brief(row) for row in found[:FOUND]]


def question(live: LiveTerm, assignment: str, check: str) -> list[Json]:
    return [
        {
            "hand_in": hand_in,
            "name": _name(row),
            "likeness": live.likeness(hand_in, check),
            "marks": [mark for mark in row.marks if mark.check == check],
        }
        for hand_in, (row, _) in sorted(live.answers(assignment, check).items())
    ]


def _name(row: Row) -> str:
    return row.group or row.name or row.student


def answer(live: LiveTerm, hand_in: int, check: str) -> Json:
    row, verdict = live.row(hand_in), live.verdict(hand_in, check)
    evidence = live.record.evidence(hand_in).answers.get(check, Answer())
    model = live.record.stored(evidence.model) if evidence.model else None
    return {
        "hand_in": hand_in,
        "name": _name(row),
        "counted": row.counted,
        "marks": row.marks,
        "verdict": verdict,
        "html": evidence.html,
        "is_blank": evidence.is_blank,
        "hidden": evidence.hidden,
        "model": (model or b"").decode(),
    }


def hand_in(live: LiveTerm, number: int) -> Json:
    row = live.row(number)
    others = (each for each in live.rows_beside(number) if each.student == row.student and each.hand_in != number)
    return {
        "row": row,
        "others": [_brief(each) for each in others if each.assignment == row.assignment],
        "assignments": sorted(live.term.settings.max_scores),
    }


def notebook(live: LiveTerm, number: int) -> str:
    """The lower part of the feedback page, which does not carry the student's name."""
    path = live.record.rendered(number)
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
