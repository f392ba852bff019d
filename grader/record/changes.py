"""The scores that a run changed, from what to what, and why."""

from collections.abc import Mapping
from dataclasses import replace

from grader.record.deadlines import Deadline
from grader.record.rows import Change, Row
from grader.record.settle import rows_of
from grader.record.term import Standing, Term


def standings(rows: list[Row], term: Term) -> list[Standing]:
    def version(row: Row) -> str:
        return term.results[row.hand_in].version if row.hand_in in term.results else ""

    counted = (row for row in rows if row.counted and row.assignment)
    return [
        Standing(row.student, row.assignment, _outcome(row), row.hand_in, version(row), row.max_score, row.penalty)
        for row in counted
    ]


def _outcome(row: Row) -> float | str:
    return row.status if row.score is None else row.score


def changes(term: Term, rows: list[Row], deadlines: Mapping[str, Deadline]) -> list[Change]:
    """Since the run began. A mark that was given meanwhile is not its doing."""
    before, known = term.settings.before, term.settings.marks_before
    if known is not None and known < sum(map(len, term.marks.values())):
        earlier = {number: [mark for mark in marks if mark.number <= known] for number, marks in term.marks.items()}
        rows = rows_of(replace(term, marks=earlier), deadlines)
    now = {(term.students[row.student].identity, row.assignment): row for row in rows if row.counted}
    found = []
    for old in before:
        row = now.get((term.students[old.student].identity, old.assignment))
        if row is None or _outcome(row) != old.outcome:
            after = _outcome(row) if row else "nothing"
            found.append(Change(old.student, old.assignment, old.outcome, after, _reason(old, row, term, deadlines)))
        elif row.score and old.max_score and old.max_score != row.max_score:  # the same points are worth more or less
            reason = f"the maximum went from {old.max_score:g} to {row.max_score:g}"
            found.append(Change(old.student, old.assignment, old.outcome, row.score, reason))
    return found


def _reason(old: Standing, row: Row | None, term: Term, deadlines: Mapping[str, Deadline]) -> str:
    hand_in = term.hand_ins[old.hand_in]
    if hand_in.withdrawn:
        return f"{hand_in.file} was pruned"
    if row is None:
        return f"{hand_in.file} now counts for {', '.join(hand_in.members) or hand_in.student}"
    if row.hand_in != old.hand_in:
        is_newer = term.hand_ins[row.hand_in].arrival > hand_in.arrival
        return f"{row.file} was handed in" if is_newer else f"{row.file} counts"
    if row.status == "review" and not any(check.undecided for check in row.checks):
        return row.message.partition(". ")[0].removesuffix(".")
    if old.version and old.version != term.settings.versions.get(old.assignment):
        return "the assignment changed"
    earlier = deadlines if term.settings.deadlines is None else term.settings.deadlines
    if earlier.get(old.assignment) != deadlines.get(old.assignment):
        return "the due date or the late penalty changed"
    if old.penalty is not None and bool(old.penalty) != bool(row.penalty):
        return "its lateness changed"
    return "it was graded again, with another grader, libraries, options or secret"
