"""Opening a results folder, whatever state it is in."""

from pathlib import Path

import msgspec
from filelock import FileLock

from grader.errors import GradeError
from grader.record import format1
from grader.record.database import Record, Transaction
from grader.record.entering import enter_written
from grader.record.marks_file import MarksFile, read_marks_file, write_marks_file
from grader.record.restoring import keep_newer_results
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
    keep_newer_results(record)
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
    marks_file.marks = [each for each in marks_file.marks if not enter_written(each, term, transaction)]
    return term, marks_file


def snapshot(term: Term) -> set[bytes]:
    return set(map(msgspec.json.encode, [*term.students.values(), *term.hand_ins.values()]))


def changed_since(before: set[bytes], term: Term) -> tuple[list[Student], list[HandIn]]:
    students = [each for each in term.students.values() if msgspec.json.encode(each) not in before]
    return students, [each for each in term.hand_ins.values() if msgspec.json.encode(each) not in before]


def state_late_policy(record: Record, assignment: str | None, *, lms_deducts: bool) -> None:
    """For that assignment, or for each."""
    with record.transaction() as transaction:
        settings = transaction.settings()
        settings.lms_deducts |= dict.fromkeys([assignment] if assignment else settings.max_scores, lms_deducts)
        transaction.save(settings)


def tidy_marks_file(record: Record) -> None:
    if read_marks_file(record.folder).marks:
        with record.transaction() as transaction:
            load(record, transaction)
        with record.transaction() as transaction:
            _, marks_file = load(record, transaction)
            if marks_file != read_marks_file(record.folder):
                write_marks_file(record.folder, marks_file)
