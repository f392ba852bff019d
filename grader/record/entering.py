"""Entering the marks of `marks.json` into the record."""

from grader.record.database import Transaction
from grader.record.marks import new_marks, standing, value_of
from grader.record.marks_file import Marking
from grader.record.term import HandIn, Term

BEFORE_EVERY_RUN = -1  # as a mark's run, it makes all of the student's other work newer, so a person must choose


def _hand_ins_for(marking: Marking, term: Term) -> list[HandIn]:
    """The student's hand-ins that are, or may be, for the marking's assignment."""

    def fits(hand_in: HandIn) -> bool:
        is_theirs = marking.student in (hand_in.student, *hand_in.members)
        may_be_for_it = marking.assignment in (hand_in.assignment, hand_in.download_for) or not hand_in.assignment
        return is_theirs and may_be_for_it

    return list(filter(fits, term.hand_ins.values()))


def enter(marking: Marking, hand_in: HandIn, marker: str, term: Term, transaction: Transaction, run: int) -> None:
    history = term.marks.setdefault(hand_in.id, [])
    assignment = hand_in.download_for or hand_in.assignment
    marks = new_marks(marking, history, assignment=assignment, marker=marker, run=run)
    given_so_far = sum(map(len, term.marks.values()))
    for number, mark in enumerate(marks, given_so_far + 1):
        mark.number = number
    transaction.add_marks(hand_in.id, marks)
    history += marks


def enter_written(marking: Marking, term: Term, transaction: Transaction) -> bool:
    """A mark in the file chooses its notebook, unless a later attempt has come since. False if it fits nobody."""
    theirs = _hand_ins_for(marking, term)
    marked = next((each for each in reversed(theirs) if each.sha256 == marking.sha256), None)
    theirs = [each for each in theirs if each.assignment or each is marked]
    if not theirs:
        return False
    if marked is None:  # format 1 kept no hand-in that was replaced, only its mark
        marked = HandIn(student=marking.student, assignment=marking.assignment, digest=marking.sha256, withdrawn=True)
        marked.id, marked.sha256 = max(term.hand_ins) + 1, marking.sha256
        term.hand_ins[marked.id] = marked
        transaction.save(term.settings, hand_ins=[marked])
    is_latest = not marked.withdrawn and all(_recency(marked) >= _recency(each) for each in theirs)
    has_chosen = value_of(standing(term.marks.get(marked.id, [])), "counts")
    says_something = marking.points or marking.score is not None or marking.comment or marking.handed_in
    marking.counts = bool(is_latest and len(theirs) > 1 and says_something and not has_chosen)
    run = term.settings.run if is_latest else BEFORE_EVERY_RUN
    enter(marking, marked, "marks.json", term, transaction, run)
    return True


def _recency(hand_in: HandIn) -> tuple[str, int, bool]:
    return hand_in.attempt, hand_in.download_run, not hand_in.replaced_in
