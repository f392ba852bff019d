"""What a marker can save. Each edit touches one thing, and says which version of it the marker saw."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from grader.record.rows import Mark
from grader.record.rubric import Item, comment_of, points_of
from grader.record.times import time_now, with_zone
from grader.review.live import LiveTerm
from grader.review.scope import Outside, Scope

# Stricter than `marks.json`, where half a time such as "2027-01-15 23" would do: here that is a slip of Backspace.
WHOLE_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?(Z|[+-]\d\d:\d\d)?)?")


class Stale(Exception):
    """Someone else has changed it since. The message shows their version."""


class MarkEdit(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    hand_ins: Annotated[list[int], msgspec.Meta(min_length=1)]  # several where their answers are identical
    kind: Literal["points", "score", "comment", "handed_in", "assignment", "counts", "answered"]
    check: str = ""
    text: str = ""  # as it was typed. Empty takes the mark back
    items: list[int] = []  # of the rubric, in place of typed points
    group: str = ""  # the failure that they share, where the mark is for all who have it
    seen: int  # the number of the last mark that the page knew of
    run: int  # and of the last run


def marks_for(edit: MarkEdit, marker: str, scope: Scope) -> list[tuple[int, Mark]]:
    live = scope.live
    run = min(edit.run, live.term.settings.run)
    blank = Mark(
        kind=edit.kind, check=edit.check, value=None, marker=marker, time=time_now(), run=run, group=edit.group
    )
    marks = []
    for hand_in in dict.fromkeys(edit.hand_ins):
        row = scope.row(hand_in, edit.check)
        if edit.kind == "assignment" and scope.share.assignment:
            raise Outside
        _refuse_if_newer(live.latest(hand_in, edit.kind, edit.check), edit.seen)
        if edit.group and not any((each.id, each.failure) == (edit.check, edit.group) for each in row.checks):
            raise Stale("One of these answers has been graded again, and no longer has this mistake.")
        if edit.kind == "points" and edit.items:
            marks.append((hand_in, _with_items(blank, _items(edit, hand_in, live), hand_in, live)))
        else:
            marks.append((hand_in, replace(blank, value=_value(edit, hand_in, live))))
    return marks


def _refuse_if_newer(latest: Mark | None, seen: int) -> None:
    if latest and latest.number > seen:
        theirs = "cleared this" if latest.value is None else f"saved “{shown(latest.value)}”"
        time = datetime.fromisoformat(latest.time)
        raise Stale(f"{latest.marker} {theirs} at {time:%H:%M}. {latest.comment}".strip())


def reverted(numbers: list[int], marker: str, scope: Scope) -> list[tuple[int, Mark]]:
    """For undo and redo: marks that bring back what stood before these. Nobody else's later mark is lost by it."""
    live, marks = scope.live, []
    for number in dict.fromkeys(numbers):
        if not 0 < number <= len(live.log) or not scope.shows(*live.log[number - 1]):
            raise Outside
        hand_in, mark = live.log[number - 1]
        history = [each for each in live.term.marks[hand_in] if (each.kind, each.check) == (mark.kind, mark.check)]
        if (history[-1].value, history[-1].items) != (mark.value, mark.items):
            _refuse_if_newer(history[-1], number)
        before = [each for each in history if each.number < number][-1:] or [
            replace(mark, value=None, items=(), comment="")
        ]
        marks.append((hand_in, replace(before[0], marker=marker, time=time_now())))
        if items := [live.rubric[each] for each in before[0].items]:  # as the rubric now has them
            marks[-1] = hand_in, _with_items(marks[-1][1], [each for each in items if not each.removed], hand_in, live)
    return marks


def shown(value: float | str) -> str:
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
            return number_of(text, live.verdict(hand_in, edit.check).max_points)
        case "score" if not row.assignment:
            raise ValueError("Choose the assignment first.")
        case "score":
            return number_of(text, row.max_score)
        case "answered":  # so many of the student's replies
            return number_of(text, len(live.term.hand_ins[hand_in].replies))
        case "handed_in":
            old = live.latest(hand_in, "handed_in", "")
            return time_typed(text, str(old.value or "") if old else "")
        case "assignment" if text not in live.term.settings.max_scores:
            raise ValueError(f"There is no assignment {text}.")
        case "assignment" if row.checks and not live.latest(hand_in, "assignment", ""):
            raise ValueError(f"It was graded as {row.assignment}.")
    return text


def number_of(text: str, most: float) -> float:
    with suppress(ValueError):
        number = float(text)
        if 0 <= number <= most:
            return number
    raise ValueError(f"Give a number from 0 to {most:g}.")


def time_typed(text: str, old: str = "") -> str:
    """An offset that was this machine's, and was left in the field, follows the date across a change of the clocks."""
    if not WHOLE_TIME.fullmatch(text):
        raise ValueError("Give a date such as 2027-01-15, or a time such as 2027-01-15 23:59.")
    if old and with_zone(old) == old:
        text = text.removesuffix(old[-len("+00:00") :])
    return with_zone(text)


def revised(item: Item, marker: str, scope: Scope) -> tuple[Item, list[tuple[int, Mark]]]:
    """The item to store, and new marks for everyone who has it."""
    live = scope.live
    if not scope.share.has_question(item.assignment, item.check):
        raise Outside
    answers = scope.answers(item.assignment, item.check).values()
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
            if not scope.shows(hand_in, mark):
                raise ValueError("Students outside your share have this item. Add a new one instead.")
            items = [rubric[number] for number in mark.items if not rubric[number].removed]
            # The mark keeps its run: this marker has not looked at work that came since.
            marks.append((hand_in, _with_items(replace(mark, marker=marker, time=time), items, hand_in, live)))
    return new, marks
