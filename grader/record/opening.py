"""Opening a results folder, whatever state it is in, and entering marks."""

from pathlib import Path

import msgspec
from filelock import FileLock

from grader.errors import GradeError
from grader.record import format1
from grader.record.database import Record, Transaction
from grader.record.deadlines import Marking, MarksFile, read_marks_file, write_marks_file
from grader.record.marks import new_marks, standing, value_of
from grader.record.term import HandIn, Student, Term


def has_record(folder: Path) -> bool:
    """Or what is left of one. `state/` is not in git, so a clone of a results folder has only its views."""
    return any((folder / "state" / name).exists() for name in ("record.sqlite", "journal.jsonl", "files", "class.json"))


def open_record(folder: Path, *, may_create: bool = False) -> Record:
    record = Record(folder)
    if not record.path.exists():
        if not may_create and not has_record(folder):
            raise GradeError(f"{folder} holds no results. Run `grade` first, or name another folder.")
        record.state.mkdir(parents=True, exist_ok=True)
        with FileLock(record.state / "creating.lock"):
            _create(record)
    record.check()
    return record


def _create(record: Record) -> None:
    if format1.is_format_1(record):
        format1.migrate(record)
    elif not record.path.exists():
        if (record.state / "files").exists() or (record.folder / "results.json").exists():
            advice = "Restore it, or grade into another folder with --out."
            raise GradeError(
                f"{record.folder} holds results, but {record.path} is missing. Nothing was changed. {advice}"
            )
        record.create(Term())


def load(record: Record, transaction: Transaction) -> tuple[Term, MarksFile]:
    """With any marks in `marks.json` entered. `tidy_marks_file` takes them out of it, once they are committed."""
    term, marks_file = transaction.load(), read_marks_file(record.folder)
    marks_file.marks = [each for each in marks_file.marks if not _enter_written(each, term, transaction)]
    return term, marks_file


def snapshot(term: Term) -> set[bytes]:
    return set(map(msgspec.json.encode, [*term.students.values(), *term.hand_ins.values()]))


def changed_since(before: set[bytes], term: Term) -> tuple[list[Student], list[HandIn]]:
    students = [each for each in term.students.values() if msgspec.json.encode(each) not in before]
    return students, [each for each in term.hand_ins.values() if msgspec.json.encode(each) not in before]


def tidy_marks_file(record: Record) -> None:
    if read_marks_file(record.folder).marks:
        with record.transaction() as transaction:
            load(record, transaction)
        with record.transaction() as transaction:
            _, marks_file = load(record, transaction)
            if marks_file != read_marks_file(record.folder):
                write_marks_file(record.folder, marks_file)


def hand_ins_for(marking: Marking, term: Term) -> list[HandIn]:
    """The student's hand-ins that are, or may be, for the marking's assignment."""

    def fits(hand_in: HandIn) -> bool:
        is_theirs = marking.student in (hand_in.student, *hand_in.members)
        return is_theirs and (
            marking.assignment in (hand_in.assignment, hand_in.download_for) or not hand_in.assignment
        )

    return list(filter(fits, term.hand_ins.values()))


def enter(marking: Marking, hand_in: HandIn, marker: str, term: Term, transaction: Transaction, run: int) -> None:
    history = term.marks.setdefault(hand_in.id, [])
    assignment = hand_in.download_for or hand_in.assignment
    marks = new_marks(marking, history, assignment=assignment, marker=marker, run=run)
    for number, mark in enumerate(marks, sum(map(len, term.marks.values())) + 1):
        mark.number = number
    transaction.add_marks(hand_in.id, marks)
    history += marks


def _enter_written(marking: Marking, term: Term, transaction: Transaction) -> bool:
    """A mark in the file chooses its notebook, unless a later attempt has come since. False if it fits nobody."""
    theirs = hand_ins_for(marking, term)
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
    enter(marking, marked, "marks.json", term, transaction, term.settings.run if is_latest else -1)
    return True


def _recency(hand_in: HandIn) -> tuple[str, int, bool]:
    return hand_in.attempt, hand_in.download[0], not hand_in.replaced_in
