"""The results folder's own state: the secret, and a journal that gains a line as each notebook is graded."""

import os
import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from filelock import BaseFileLock, FileLock

from grader import files
from grader.errors import GradeError
from grader.record.rows import Row


class Record(msgspec.Struct, kw_only=True):
    """A row as the machine graded it, before anyone's marks."""

    format: Literal[1] = 1
    origin: str
    root: str
    fingerprint: str  # of all that the grade depends on
    arrival: int = 0  # higher for a file that was first seen in a later download
    row: Row


class Roster(msgspec.Struct):
    path: str
    id_column: str | None
    encoding: str


class ClassInfo(msgspec.Struct):
    roster: Roster | None = None
    absent: list[str] = []
    skipped: list[str] = []
    max_scores: dict[str, float] = {}
    gone: list[str] = []  # files that have rows, but were no longer there


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.state = folder / "state"
        self.secret_path = self.state / "secret"
        self.journal = self.state / "journal.jsonl"

    def lock(self, purpose: Literal["grading", "publishing"]) -> BaseFileLock:
        self.state.mkdir(parents=True, exist_ok=True)
        return FileLock(self.state / f"{purpose}.lock")

    def secret(self) -> bytes:
        path = self.secret_path
        if not path.exists():
            files.replace(self.state / ".gitignore", b"*\n")
            files.replace(path, secrets.token_hex(32).encode() + b"\n", mode=0o600)
        if not (secret := path.read_bytes().strip()):
            raise GradeError(f"{path} is empty. Restore it, or delete it to grade everyone on new hidden data.")
        return secret

    def _lines(self) -> Iterator[Record]:
        decoder = msgspec.json.Decoder(Record)
        for line in self.journal.read_bytes().splitlines() if self.journal.exists() else []:
            try:
                yield decoder.decode(line)
            except msgspec.ValidationError as error:
                raise GradeError(f"{self.journal} is not of a format that this version knows: {error}.") from None
            except ValueError:  # cut short by a kill or a full disk; that notebook is graded again
                continue

    def records(self) -> list[Record]:
        """The latest for each file and assignment."""
        return _latest(self._lines())

    def add(self, record: Record) -> None:
        with self.journal.open("ab") as file:
            file.write(b"\n" + msgspec.json.encode(record))  # the line before may be unfinished

    def tidy(self, seen: Collection[str], paths: Collection[str], *, prune: bool) -> list[str]:
        """Drop the records that the files just `seen` in `paths` replace. Returns the files that are gone but kept."""
        lines = list(self._lines())
        records, current = _latest(lines), defaultdict(list)
        latest = {record.origin: record for record in records if record.origin in seen}.values()
        _attribute(latest)
        for record in latest:
            current[record.row.student].append(record)
        topics = {(record.root, record.row.assignment) for record in latest}
        kept, gone = [], []
        for old in records:
            is_gone = old.origin not in seen and _is_gone(old, paths)
            if old.origin not in seen and any(_succeeds(new, old, is_gone) for new in current[old.row.student]):
                continue
            is_missed = is_gone and (old.root, old.row.assignment) in topics
            kept += [] if is_missed and prune else [old]
            gone += [old.row.file] if is_missed and not prune else []
        for page in {record.row.feedback for record in lines} - {record.row.feedback for record in kept} - {""}:
            (self.folder / page).unlink(missing_ok=True)
        files.replace(self.journal, b"\n".join(map(msgspec.json.encode, kept)))
        return gone

    def class_info(self) -> ClassInfo:
        with suppress(FileNotFoundError, ValueError):
            return msgspec.json.decode((self.state / "class.json").read_bytes(), type=ClassInfo)
        return ClassInfo()

    def save_class_info(self, info: ClassInfo) -> None:
        files.replace(self.state / "class.json", msgspec.json.encode(info))


def _latest(lines: Iterable[Record]) -> list[Record]:
    by_origin: dict[str, list[Record]] = {}
    for new in lines:
        by_origin[new.origin] = [old for old in by_origin.get(new.origin, []) if not _replaces(new, old)] + [new]
    return [record for records in by_origin.values() for record in records]


def _replaces(new: Record, old: Record) -> bool:
    """At one path. A row stays when the next assignment is saved under the same file name."""
    return old.row.assignment in ("", new.row.assignment) or old.row.sha256 == new.row.sha256


def _attribute(records: Collection[Record]) -> None:
    """An LMS download is for one assignment, which is so also that of a file that names none."""
    named: dict[str, dict[str, float]] = defaultdict(dict)
    for record in records:
        if record.row.assignment:
            named[record.root][record.row.assignment] = record.row.max_score
    for record in records:
        if record.row.ids and len(named[record.root]) == 1:
            ((record.row.assignment, record.row.max_score),) = named[record.root].items()


def _is_gone(record: Record, paths: Collection[str]) -> bool:
    if archive := re.match(r".*?\.zip(?=!)", record.origin, re.IGNORECASE):
        return record.root in paths or not os.path.exists(archive[0])
    return not os.path.exists(record.origin)


def _succeeds(new: Record, old: Record, is_gone: bool) -> bool:
    """For one student: the old file was renamed, moved or handed in again. Only a grade takes a grade's place."""
    if not old.row.checks:
        is_same_work = old.row.assignment == new.row.assignment or (not old.row.assignment and old.root == new.root)
        return is_same_work and (is_gone or old.row.sha256 in ("", new.row.sha256))
    is_same_work = old.row.assignment == new.row.assignment and bool(new.row.checks)
    return is_same_work and (is_gone or old.row.sha256 == new.row.sha256)
