"""Editing an assignment's due date, its penalties and its extensions."""

from typing import Literal

import msgspec
from msgspec.structs import replace

from grader.record.database import Record
from grader.record.deadlines import Deadline, folded, names_of
from grader.record.marks_file import read_marks_file, write_marks_file
from grader.record.rows import Row
from grader.review.edits import Stale, number_of, shown, time_typed


class DeadlineEdit(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    assignment: str
    part: Literal["due", "percent", "percent_per_day", "extension", "all"]  # "all" removes the deadline
    student: str = ""  # for an extension
    text: str = ""
    seen: Deadline | None


def check_student(edit: DeadlineEdit, rows: list[Row]) -> None:
    named = {row.student for row in rows if row.assignment == edit.assignment and folded(edit.student) in names_of(row)}
    if edit.text.strip() and len(named) > 1:
        raise ValueError(f"Several students have that name. Give one of their ids: {', '.join(sorted(named))}.")


def save(edit: DeadlineEdit, record: Record) -> None:
    with record.transaction() as transaction:
        marks_file = read_marks_file(record.folder)
        old = marks_file.deadlines.get(edit.assignment)
        if _part(old, edit) != _part(edit.seen, edit):
            raise Stale(f"Someone changed it to “{_part(old, edit) or 'nothing'}”.")
        if edit.part == "all":
            marks_file.deadlines.pop(edit.assignment, None)
        else:
            marks_file.deadlines[edit.assignment] = _edited(old, edit)
        write_marks_file(record.folder, marks_file)
        settings = transaction.settings()
        settings.deadlines = marks_file.deadlines  # the marker sees what it changes, so no run need list that
        transaction.save(settings)


def _part(deadline: Deadline | None, edit: DeadlineEdit) -> str:
    if deadline is None:
        return ""
    if edit.part == "all":
        return ", ".join([deadline.due, *(f"{student}: {time}" for student, time in deadline.extensions.items())])
    if edit.part == "extension":
        return deadline.extensions.get(edit.student.strip(), "")
    return shown(getattr(deadline, edit.part) or "")


def _edited(old: Deadline | None, edit: DeadlineEdit) -> Deadline:
    text, student = edit.text.strip(), edit.student.strip()
    if edit.part == "due":
        return replace(old, due=time_typed(text, old.due)) if old else Deadline(due=time_typed(text))
    if old is None:
        raise ValueError("Set the due date first.")
    if edit.part != "extension":
        return replace(old, **{edit.part: number_of(text or "0", 100)})
    if not student:
        raise ValueError("Name the student.")
    if text:
        return replace(old, extensions=old.extensions | {student: time_typed(text, old.extensions.get(student, ""))})
    return replace(old, extensions={key: time for key, time in old.extensions.items() if key != student})
