"""An assignment whose folder was renamed keeps its hand-ins, marks, rubric, due date and markers."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from grader.course.locate import Course
from grader.record.database import Record, Transaction
from grader.record.exchanges import Sent, Source, mail_key
from grader.record.marks import standing
from grader.record.marks_file import read_marks_file, write_marks_file
from grader.record.term import HandIn, Term
from grader.review.shares import Links


def renamed(term: Term, course: Course, arrivals: Iterable[HandIn]) -> dict[str, str]:
    """New names by old. One has left the course, and a new one has its very files, or gets its very hand-ins."""
    versions = term.settings.versions
    gone = versions.keys() - set(course.names)
    if not gone:
        return {}
    new = set(course.names) - versions.keys()
    pairs = {(old, name) for old in gone for name in new if versions[old] == course.version(name)}
    earlier = {(each.student, each.digest): each.assignment for each in term.hand_ins.values() if each.is_stored}
    pairs |= {(earlier.get((each.student, each.digest), ""), each.assignment) for each in arrivals}
    pairs = {(old, name) for old, name in pairs if old in gone and name in new}
    return {old: name for old, name in pairs if sum(old in pair or name in pair for pair in pairs) == 1}


def rename(old: str, new: str, term: Term, record: Record, transaction: Transaction) -> None:
    settings = term.settings
    for hand_in in term.hand_ins.values():
        if hand_in.assignment == old:
            hand_in.assignment, hand_in.awaits_grading = new, hand_in.is_stored and not hand_in.problem
        if hand_in.download_for == old:
            hand_in.download_for = new
        moved = standing(term.marks.get(hand_in.id, [])).get(("assignment", ""))
        if moved and moved.value == old:
            term.marks[hand_in.id].append(replace(moved, value=new, number=transaction.count("marks") + 1))
            transaction.add_marks(hand_in.id, term.marks[hand_in.id][-1:])
    for item in transaction.rubric().values():
        if item.assignment == old:
            transaction.save_item(replace(item, assignment=new))
    for address, source in transaction.kept(Source).items():
        if source.assignment == old:
            transaction.keep(address, replace(source, assignment=new))
    for key, sent in transaction.kept(Sent).items():
        if key.startswith(mail_key(old, "")):
            transaction.keep(mail_key(new, key.removeprefix(mail_key(old, ""))), sent)
    for each in settings.before:
        each.assignment = new if each.assignment == old else each.assignment
    for student in term.students.values():
        student.excused = [new if name == old else name for name in student.excused]
    marks_file = read_marks_file(record.folder)
    has_deadline = old in marks_file.deadlines
    by_assignment = [settings.versions, settings.max_scores, settings.lms_deducts, settings.deadlines or {}]
    for table in [*by_assignment, marks_file.deadlines, *(student.due for student in term.students.values())]:
        _rename_key(table, old, new)
    if has_deadline:
        write_marks_file(record.folder, marks_file)
    Links(record.state).rename(old, new)
    settings.notices.append(f"{old} is now called {new}. Its marks and its due date have moved with it.")


def _rename_key(table: Any, old: str, new: str) -> None:
    if old in table:
        table.setdefault(new, table.pop(old))
