"""The data of each marking page."""

import unicodedata

from grader.checks.reason import Cause
from grader.record.evidence import Answer
from grader.record.notices import notices
from grader.record.rows import Row
from grader.review import groups, remedies
from grader.review.groups import Json as Json
from grader.review.live import is_waiting
from grader.review.scope import Scope
from grader.review.shares import Links

FOUND = 30  # rows for one search


def _brief(row: Row) -> Json:
    fields = ("hand_in", "student", "name", "assignment", "file", "status", "score", "max_score", "message", "counted")
    return {name: getattr(row, name) for name in fields}


def _questions(scope: Scope) -> list[Json]:
    names = (name for name in sorted(scope.live.term.settings.max_scores) if scope.share.assignment in ("", name))
    questions: dict[str, dict[str, Json]] = {name: {} for name in names}
    for row in {row.hand_in: row for row in scope.rows() if row.counted}.values():
        for check in scope.checks(row):
            blank = {"check": check.id, "label": check.label, "most": check.max_points, "answers": 0, "left": 0}
            question = questions.setdefault(row.assignment, {}).setdefault(check.id, blank)
            question["answers"] += 1
            if is_waiting(row, check):
                question["left"] += 1
    return [{"name": name, "questions": list(each.values())} for name, each in questions.items()]


def overview(scope: Scope) -> Json:
    live, rows, is_instructors = scope.live, scope.rows(), scope.share.is_instructors
    return {
        "assignments": _questions(scope),
        "causes": groups.causes(scope),
        "remedies": remedies.possible(live.term.settings.options) if is_instructors else [],
        "mistakes": groups.mistakes(scope),
        "held": [_brief(row) for row in rows if row.counted and _is_held(row) and not scope.share.check],
        "requests": [_brief(row) | {"message": row.replies[-1].text} for row in _asking(scope)],
        "deadlines": live.marks_file.deadlines if is_instructors else {},
        "notices": notices(rows, live.marks_file, live.term.settings) if is_instructors else [],
    }


def _asking(scope: Scope) -> list[Row]:
    return [] if scope.share.check else list({row.hand_in: row for row in scope.rows() if row.replies}.values())


def _is_held(row: Row) -> bool:
    """Whether it waits for a person in a way that no question's list shows."""
    has_open_question = any(check.undecided for check in row.checks)
    return row.score is None and (row.asks or not has_open_question)


def cause(scope: Scope, which: Cause) -> Json:
    waiting = groups.by_cause(scope).get(which, [])
    students: dict[int, Json] = {}
    for row, check in waiting:
        blank = {"hand_in": row.hand_in, "name": row.shown_name, "assignment": row.assignment, "checks": []}
        students.setdefault(row.hand_in, blank)["checks"].append(check.id)
    return groups.summary(which, waiting) | {"students": [students[number] for number in sorted(students)]}


def mistake(scope: Scope, assignment: str, check: str, failure: str) -> Json:
    rows = groups.by_failure(scope).get((assignment, check, failure))
    if not rows:
        raise ValueError("Nobody has this mistake any more.")
    return groups.mistake(scope, assignment, check, failure, rows)


def links(scope: Scope, made: Links) -> Json:
    scope.require_instructor()
    sections = {section for student in scope.live.term.students.values() for section in student.sections}
    return {"links": made.read().links, "sections": sorted(sections), "assignments": _questions(scope)}


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def search(scope: Scope, text: str) -> Json:
    """Also by whatever else the roster calls a student, and among those who handed in nothing."""
    term, wanted = scope.live.term, _plain(text)

    def fits(*names: str) -> bool:
        return bool(wanted) and wanted in _plain("|".join(names))

    on_roster = {
        line for line, label in term.settings.expected.items() if fits(label, *term.settings.spellings.get(line, []))
    }
    rows = [] if scope.share.check else scope.rows()
    found = [row for row in rows if fits(row.name, *row.keys) or term.students[row.student].person in on_roster]
    absent = on_roster - {term.students[row.student].person for row in found} if scope.share.is_whole_class else set()
    return {
        "rows": [_brief(row) for row in found[:FOUND]],
        "absent": sorted(term.settings.expected[each] for each in absent)[:FOUND],
    }


def question(scope: Scope, assignment: str, check: str) -> list[Json]:
    return [
        {
            "hand_in": hand_in,
            "name": row.shown_name,
            "likeness": scope.live.likeness(hand_in, check),
            "marks": [mark for mark in row.marks if mark.check == check],
        }
        for hand_in, (row, _) in sorted(scope.answers(assignment, check).items())
    ]


def answer(scope: Scope, hand_in: int, check: str) -> Json:
    live, row = scope.live, scope.row(hand_in, check)
    verdict, evidence = live.verdict(hand_in, check), live.record.evidence(hand_in).answers.get(check, Answer())
    model = live.record.stored(evidence.model) if evidence.model else None
    return {
        "hand_in": hand_in,
        "name": row.shown_name,
        "counted": row.counted,
        "marks": [mark for mark in row.marks if scope.shows(hand_in, mark)],
        "verdict": verdict,
        "html": evidence.html,
        "is_blank": evidence.is_blank,
        "place": evidence.place,
        "elsewhere": evidence.elsewhere,
        "difference": evidence.difference,
        "hidden": evidence.hidden,
        "model": (model or b"").decode(),
    }


def hand_in(scope: Scope, number: int) -> Json:
    row = scope.row(number)
    others = (each for each in scope.live.rows_beside(number) if each.student == row.student and each.hand_in != number)
    return {
        "row": row,
        "replies": len(scope.live.term.hand_ins[number].replies),
        "others": [_brief(each) for each in others if each.assignment == row.assignment and scope.holds(each)],
        "assignments": sorted(scope.live.term.settings.max_scores),
    }


def notebook(scope: Scope, number: int) -> str:
    """The lower part of the feedback page, which does not carry the student's name."""
    path = scope.live.record.rendered(scope.row(number).hand_in)
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
