"""Moving a results folder of format 1, with its journal, into the record."""

import hashlib
import re
import zipfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import msgspec

from grader import files
from grader.errors import GradeError
from grader.record.database import Record
from grader.record.marks_file import read_marks_file
from grader.record.rows import Row, read_results
from grader.record.term import Certainty, HandIn, Result, RosterFile, Settings, Student, Term
from grader.record.times import sortable_time, with_zone

OLD_FILES = ["state/journal.jsonl", "state/class.json", "marks.json", "results.json"]
DIVIDER = b"<!-- notebook -->"  # in a feedback page
MOST_FILES = 4  # more under one name were held, as they may be a whole class


class Line(msgspec.Struct, kw_only=True):
    origin: str
    root: str
    arrival: int = 0
    row: Row


class ClassInfo(msgspec.Struct):
    roster: RosterFile | None = None
    absent: list[str] = []
    max_scores: dict[str, float] = {}


def is_format_1(record: Record) -> bool:
    return not record.path.exists() and (record.state / "journal.jsonl").exists()


def migrate(record: Record) -> None:
    """Nothing old is changed until the whole record is there. Marks follow as from any `marks.json`."""
    read_marks_file(record.folder)  # raises at a slip
    lines, info = _journal(record), _class_info(record)
    term = Term(settings=Settings(max_scores=info.max_scores, roster=info.roster, has_secret=True))
    term.settings.run = max((line.arrival for line in lines), default=0) + 1
    term.settings.expected = {f"absent {number}": label for number, label in enumerate(info.absent)}
    if info.roster and Path(info.roster.path).is_file():
        info.roster.sha256 = record.store(Path(info.roster.path).read_bytes())
    for number, line in enumerate(lines, 1):
        row = line.row
        term.students[row.student] = Student(key=row.student, name=row.name, ids=row.ids)
        term.hand_ins[number] = _hand_in(number, line, record)
        term.results[number] = Result(row=row, version="")
        with suppress(OSError):
            page = (record.folder / "feedback" / Path(row.feedback).name).read_bytes()
            files.replace(record.rendered(number), page.partition(DIVIDER)[2], sync=False)
    _hold_crowds(term)
    for name in OLD_FILES:
        if (record.folder / name).exists():
            files.replace(record.state / "format-1" / Path(name).name, (record.folder / name).read_bytes())
    record.create(term)
    (record.state / "class.json").unlink(missing_ok=True)
    (record.state / "journal.jsonl").unlink()


def _journal(record: Record) -> list[Line]:
    path = record.state / "journal.jsonl"
    latest: dict[str, list[Line]] = {}  # by origin
    is_broken = False
    for text in filter(None, path.read_bytes().splitlines()):
        try:
            new = msgspec.json.decode(text, type=Line)
        except ValueError:
            is_broken = True
            continue
        latest[new.origin] = [old for old in latest.get(new.origin, []) if not _replaces(new.row, old.row)] + [new]
    lines = [line for each in latest.values() for line in each]
    # A kill leaves a line cut short, but never one that was already published.
    has_results = (record.folder / "results.json").exists()
    published = read_results(record.folder).submissions if has_results else []
    known = {(line.row.student, line.row.file) for line in lines}
    if lost := [row.file for row in published if (row.student, row.file) not in known]:
        raise GradeError(f"{path} is damaged: it lacks {lost[0]}. Nothing was changed. Restore it from a backup.")
    if is_broken and not lines:
        raise GradeError(f"{path} is damaged. Nothing was changed. Restore it from a backup.")
    return lines


def _replaces(new: Row, old: Row) -> bool:
    return old.assignment in ("", new.assignment) or old.sha256 == new.sha256


def _class_info(record: Record) -> ClassInfo:
    path = record.state / "class.json"
    try:
        return msgspec.json.decode(path.read_bytes(), type=ClassInfo)
    except FileNotFoundError:
        return ClassInfo()
    except ValueError as error:
        advice = "Restore it, or delete it and give the roster again."
        raise GradeError(f"{path} is damaged ({error}). Nothing was changed. {advice}") from None


def _hand_in(number: int, line: Line, record: Record) -> HandIn:
    row, content = line.row, _original(line.origin)
    is_there = content is not None and hashlib.sha256(content).hexdigest() == row.sha256
    is_time = "-" in row.attempt
    return HandIn(
        id=number,
        student=row.student,
        assignment=row.assignment,
        digest=row.sha256,
        notebooks={Path(row.file).name: record.store(content)} if content and is_there else {},
        sha256=row.sha256,
        problem=row.message if row.status == "unreadable" else "",
        file=row.file,
        origin=line.origin,
        root=line.root,
        evidence=Certainty.NONE if row.ids else Certainty.MIGRATED,  # an id that is right will be read again
        attempt=sortable_time(row.attempt) if is_time else row.attempt,
        handed_in=with_zone(row.handed_in),
        late=row.late,
        arrival=line.arrival,
        download=(line.arrival, 0) if row.ids else (0, 0),
        page=f"feedback/{Path(row.feedback).name}",
    )


def _original(origin: str) -> bytes | None:
    """The file itself, if it is still where it was graded."""
    with suppress(OSError, KeyError, zipfile.BadZipFile, RuntimeError):
        if in_zip := re.fullmatch(r"(?i)(.*?\.zip)!(.*)", origin):
            with zipfile.ZipFile(in_zip[1]) as archive:
                return archive.read(in_zip[2])
        return Path(origin).read_bytes()
    return None


def _hold_crowds(term: Term) -> None:
    groups = defaultdict(list)
    for hand_in in term.hand_ins.values():
        groups[hand_in.student, hand_in.assignment].append(hand_in)
    for (student, _), group in groups.items():
        if len(group) > MOST_FILES and not term.students[student].ids:
            for hand_in in group:
                hand_in.alternative = hand_in.file
