"""What a marker can save. Each edit touches one thing, and says which version of it the marker saw."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from grader.record.database import Record
from grader.record.deadlines import Deadline
from grader.record.marks_file import read_marks_file, write_marks_file
from grader.record.rows import Mark
from grader.record.rubric import Item, comment_of, points_of
from grader.record.times import time_now, with_zone
from grader.review.live import LiveTerm

# Stricter than `marks.json`, where half a time such as "2027-01-15 23" would do: here that is a slip of Backspace.
WHOLE_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?(Z|[+-]\d\d:\d\d)?)?")


class Stale(Exception):
    """Someone else has changed it since. The message shows their version."""


class MarkEdit(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    hand_ins: Annotated[list[int], msgspec.Meta(min_length=1)]  # several where their answers are identical
    kind: Literal["points", "score", "comment", "handed_in", "assignment", "counts"]
    check: str = ""
    text: str = ""  # as it was typed. Empty takes the mark back
    items: list[int] = []  # of the rubric, in place of typed points
    seen: int  # the number of the last mark that the page knew of
    run: int  # and of the last run


class DeadlineEdit(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    assignment: str
    part: Literal["due", "percent", "percent_per_day", "extension", "all"]  # "all" removes the deadline
    student: str = ""  # for an extension
    text: str = ""
    seen: Deadline | None


def marks_for(edit: MarkEdit, marker: str, live: LiveTerm) -> list[tuple[int, Mark]]:
    run = min(edit.run, live.term.settings.run)
    blank = Mark(kind=edit.kind, check=edit.check, value=None, marker=marker, time=time_now(), run=run)
    marks = []
    for hand_in in dict.fromkeys(edit.hand_ins):
        latest = live.latest(hand_in, edit.kind, edit.check)
        if latest and latest.number > edit.seen:
            theirs = "cleared this" if latest.value is None else f"saved “{_shown(latest.value)}”"
            time = datetime.fromisoformat(latest.time)
            raise Stale(f"{latest.marker} {theirs} at {time:%H:%M}. {latest.comment}".strip())
        if edit.kind == "points" and edit.items:
            marks.append((hand_in, _with_items(blank, _items(edit, hand_in, live), hand_in, live)))
        else:
            marks.append((hand_in, replace(blank, value=_value(edit, hand_in, live))))
    return marks


def _shown(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def _items(edit: MarkEdit, hand_in: int, live: LiveTerm) -> list[Item]:
    question = live.row(hand_in).assignment, edit.check
    rubric = {item.id: item for item in live.rubric.values() if (item.assignment, item.check) == question}
    if any(number not in rubric or rubric[number].removed for number in edit.items):
        raise ValueError("That item is no longer in the rubric.")
    return [rubric[number] for number in sorted(set(edit.items))]


def _with_items(mark: Mark, items: list[Item], hand_in: int, live: LiveTerm) -> Mark:
    checks = live.term.results[hand_in].row.checks
    most = next((check.max_points for check in checks if check.id == mark.check), None)
    if most is None and not live.latest(hand_in, mark.kind, mark.check):
        raise ValueError(f"This hand-in has no question {mark.check}.")
    points = points_of(items, most) if items and most is not None else None
    return replace(mark, value=points, items=tuple(item.id for item in items), comment=comment_of(items))


def _value(edit: MarkEdit, hand_in: int, live: LiveTerm) -> float | str | None:
    row, text = live.row(hand_in), edit.text.strip()
    if edit.check and edit.kind not in ("points", "comment"):
        raise ValueError("That is a mark for a whole hand-in.")
    if not text:
        return None
    match edit.kind:
        case "points":
            return _number(text, live.verdict(hand_in, edit.check).max_points)
        case "score" if not row.assignment:
            raise ValueError("Choose the assignment first.")
        case "score":
            return _number(text, row.max_score)
        case "handed_in":
            return _time(text)
        case "assignment" if text not in live.term.settings.max_scores:
            raise ValueError(f"There is no assignment {text}.")
        case "assignment" if row.checks and not live.latest(hand_in, "assignment", ""):
            raise ValueError(f"It was graded as {row.assignment}.")
    return text


def _number(text: str, most: float) -> float:
    with suppress(ValueError):
        number = float(text)
        if 0 <= number <= most:
            return number
    raise ValueError(f"Give a number from 0 to {most:g}.")


def _time(text: str) -> str:
    if not WHOLE_TIME.fullmatch(text):
        raise ValueError("Give a date such as 2027-01-15, or a time such as 2027-01-15 23:59.")
    return with_zone(text)


def revised(item: Item, marker: str, live: LiveTerm) -> tuple[Item, list[tuple[int, Mark]]]:
    """The item to store, and new marks for everyone who has it."""
    answers = live.answers(item.assignment, item.check).values()
    most = max((check.max_points for _, check in answers), default=None)
    if most is None:
        raise ValueError("There is no such question.")
    if abs(item.points) > most and not item.removed:
        raise ValueError(f"Give a number from -{most:g} to {most:g}.")
    new = replace(item, comment=item.comment.strip(), version=item.version + 1, marker=marker)
    if not item.id:
        return replace(new, id=max(live.rubric, default=0) + 1), []
    old = live.rubric.get(item.id)
    if old is None or old.removed or (old.assignment, old.check) != (item.assignment, item.check):
        raise ValueError("That item is no longer in the rubric.")
    if old.version != item.version:
        raise Stale(f"{old.marker} changed it to {old.points:g}, “{old.comment}”.")
    rubric = live.rubric | {new.id: new}
    time = time_now()
    marks = []
    for hand_in in live.term.marks:
        mark = live.latest(hand_in, "points", item.check)
        if mark and item.id in mark.items:
            items = [rubric[number] for number in mark.items if not rubric[number].removed]
            # The mark keeps its run: this marker has not looked at work that came since.
            marks.append((hand_in, _with_items(replace(mark, marker=marker, time=time), items, hand_in, live)))
    return new, marks


def save_deadline(edit: DeadlineEdit, record: Record) -> None:
    with record.transaction():
        marks_file = read_marks_file(record.folder)
        old = marks_file.deadlines.get(edit.assignment)
        if _part(old, edit) != _part(edit.seen, edit):
            raise Stale(f"Someone changed it to “{_part(old, edit) or 'nothing'}”.")
        if edit.part == "all":
            marks_file.deadlines.pop(edit.assignment, None)
        else:
            marks_file.deadlines[edit.assignment] = _edited(old, edit)
        write_marks_file(record.folder, marks_file)


def _part(deadline: Deadline | None, edit: DeadlineEdit) -> str:
    if deadline is None:
        return ""
    if edit.part == "all":
        return ", ".join([deadline.due, *(f"{student}: {time}" for student, time in deadline.extensions.items())])
    if edit.part == "extension":
        return deadline.extensions.get(edit.student.strip(), "")
    return _shown(getattr(deadline, edit.part) or "")


def _edited(old: Deadline | None, edit: DeadlineEdit) -> Deadline:
    text, student = edit.text.strip(), edit.student.strip()
    if edit.part == "due":
        return replace(old, due=_time(text)) if old else Deadline(due=_time(text))
    if old is None:
        raise ValueError("Set the due date first.")
    if edit.part != "extension":
        return replace(old, **{edit.part: _number(text or "0", 100)})
    if not student:
        raise ValueError("Name the student.")
    if text:
        return replace(old, extensions=old.extensions | {student: _time(text)})
    return replace(old, extensions={key: time for key, time in old.extensions.items() if key != student})
