"""From the record to the rows of results."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from grader.checks.reason import because
from grader.record.counting import Candidate, choose
from grader.record.deadlines import Deadline, penalise
from grader.record.marks import Marks, apply_marks, standing, value_of
from grader.record.marks_file import MarksFile
from grader.record.notices import absent_from, notices
from grader.record.rows import Results, Row, ungraded
from grader.record.term import HandIn, Student, Term
from grader.record.times import sortable_time

UNFINISHED = "The run was stopped before this was graded. Run `grade regrade`."
UNGRADABLE = -1  # as the best that a file can score, so that a notebook with 0 points counts before it


class Credit(NamedTuple):
    """A hand-in, for one of the students whom it credits."""

    hand_in: HandIn
    student: Student
    marks: Marks


def settle(term: Term, marks_file: MarksFile) -> Results:
    rows = rows_of(term, marks_file.deadlines)
    absent = absent_from(term, rows)
    several = len(absent) > 1
    waiting = [each for each in term.hand_ins.values() if each.awaits_grading and not each.withdrawn]
    return Results(
        hand_ins=len(term.hand_ins),
        marks=sum(map(len, term.marks.values())),
        lms_deducts=term.settings.lms_deducts,
        submissions=rows,
        absent=[f"{label} ({name})" if several else label for name, labels in absent.items() for label in labels],
        absent_from=absent,
        notices=notices(rows, marks_file, term.settings),
        changes=term.settings.changes,
        similar=term.settings.similar,
        unfinished=sorted({each.assignment for each in waiting}),
    )


def rows_of(term: Term, deadlines: Mapping[str, Deadline]) -> list[Row]:
    """Among a student's rows, the one that counts comes last."""
    groups: dict[tuple[str, str], list[Credit]] = defaultdict(list)
    for hand_in in term.hand_ins.values():
        marks = standing(term.marks.get(hand_in.id, ()))
        assignment = str(value_of(marks, "assignment") or hand_in.download_for or hand_in.assignment)
        for key in hand_in.members or [hand_in.student]:
            student = term.students[key]
            groups[assignment, student.identity].append(Credit(hand_in, student, marks))
    settled = []
    for (assignment, _), group in groups.items():
        for work in _by_person(group):
            if rows := _settle_one(work, assignment, deadlines.get(assignment), term):
                settled.append(rows)
    settled.sort(key=lambda rows: (rows[-1].student, rows[-1].assignment))
    return [row for rows in settled for row in rows]


def _by_person(group: list[Credit]) -> Iterator[list[Credit]]:
    """Two whom the LMS tells apart stay apart, even if they fit one line of the roster."""
    if len(group) == 1 or len({each.student.key for each in group if each.student.ids}) < 2:
        yield group
        return
    for key in dict.fromkeys(each.student.key for each in group):
        yield [each for each in group if each.student.key == key]


def _settle_one(work: list[Credit], assignment: str, deadline: Deadline | None, term: Term) -> list[Row]:
    candidates = [_candidate(each, assignment, term) for each in work if not each.hand_in.withdrawn]
    if not candidates or not assignment:
        return [each.row for each in candidates]
    marked = [each.hand_in for each in work if each.marks.keys() - {("answered", "")}]
    first_marked = [(each, min(mark.run for mark in term.marks[each.id])) for each in marked]
    choice = choose(candidates, first_marked)
    counted, row = choice.counted, choice.counted.row
    waiting = any(each.hand_in.awaits_grading for each in candidates)
    if choice.question and not waiting:
        row.hold("which_file", choice.question)
        row.asks = True
    if deadline:
        own_due = max((each.student.due.get(assignment, "") for each in work), key=sortable_time)
        is_exempt = ("score", "") in counted.marks or term.settings.lms_deducts.get(assignment, False)
        penalise(row, deadline, counted.hand_in.unclear_time, own_due, is_exempt=is_exempt)
    others = [each.row for each in candidates if each is not counted]
    if others:
        row.notes.append(f"The {choice.rule} of {len(candidates)} files counts.")
    for other in others:
        other.counted = False
        other.notes.append("Not counted: another of the student's files is.")
    return [*others, row]


def _candidate(credit: Credit, assignment: str, term: Term) -> Candidate:
    hand_in, student, marks = credit
    row = _row(hand_in, student, assignment, term)
    is_stray = assignment != hand_in.assignment and bool(hand_in.download_for)
    if is_stray:
        row.checks = []
        row.hold("other_assignment", because("in_other_download", assignment=assignment, other=hand_in.assignment))
    decided = sum(check.points for check in row.checks if not check.undecided)
    were_open = {check.id for check in row.checks if check.undecided}
    is_unknown = row.status in ("review", "error") and not row.checks
    if marks and not hand_in.awaits_grading:
        apply_marks(marks, row)
    if hand_in.question and assignment and ("counts", "") not in marks:  # with none, no answer would get it graded
        row.hold("whose_file", hand_in.question)
        row.asks = True
    elif hand_in.is_draft and row.checks and ("counts", "") not in marks:
        row.hold("draft", because("draft"))
        row.asks = True
    row.replies = hand_in.replies[int(value_of(marks, "answered") or 0) :]
    opened = [check for check in row.checks if check.id in were_open]
    certain = max(decided + sum(check.points for check in opened), row.score or 0)
    at_best = certain + sum(check.max_points - check.points for check in opened if check.undecided)
    if not row.checks and row.score is None:
        at_best = row.max_score if is_unknown else UNGRADABLE
    return Candidate(hand_in, row, marks, at_best, certain, is_stray)


def _row(hand_in: HandIn, student: Student, assignment: str, term: Term) -> Row:
    result = term.results.get(hand_in.id)
    if hand_in.problem:
        graded = ungraded("unreadable", hand_in.problem)
    elif hand_in.awaits_grading or result is None:
        graded = ungraded("error", UNFINISHED)
    else:
        graded = result.row
    row = replace(
        graded,
        student=student.key,
        name=student.name,
        ids=student.ids,
        aliases=student.aliases,
        group=hand_in.student if hand_in.members else "",
        assignment=assignment,
        max_score=graded.max_score if graded.assignment == assignment else term.settings.max_scores.get(assignment, 0),
        checks=list(graded.checks),
        notes=list(graded.notes),
        hand_in=hand_in.id,
        file=hand_in.file,
        files=[*hand_in.notebooks, *hand_in.files],
        sha256=hand_in.sha256,
        attempt=hand_in.attempt,
        handed_in=hand_in.handed_in,
        late=hand_in.late,
        marks=term.marks.get(hand_in.id, []),
        feedback=hand_in.page if hand_in.page and not hand_in.members else _page_name(student, assignment, hand_in),
    )
    version = term.settings.versions.get(hand_in.assignment, "")
    if result and graded.checks and (result.version or hand_in.stands_for) != version:
        row.checks = []
        row.hold("outdated", because("outdated"))
    return row


def _page_name(student: Student, assignment: str, hand_in: HandIn) -> str:
    readable = re.sub(r"[^\w-]+", "_", f"{student.key[:40]}-{assignment[:20]}").strip("-_")
    member = f"-{hand_in.members.index(student.key) + 1}" if hand_in.members else ""
    return f"feedback/{readable or 'page'}-{hand_in.id}{member}.html"
