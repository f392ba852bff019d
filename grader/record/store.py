"""The results folder's own state: the secret, and a journal that gains a line as each notebook is graded."""

import os
import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator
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
        by_origin: dict[str, list[Record]] = {}
        for new in self._lines():
            by_origin[new.origin] = [old for old in by_origin.get(new.origin, []) if not _replaces(new, old)] + [new]
        return [record for records in by_origin.values() for record in records]

    def add(self, record: Record) -> None:
        with self.journal.open("ab") as file:
            file.write(b"\n" + msgspec.json.encode(record))  # the line before may be unfinished

    def tidy(self, seen: Collection[str], roots: Collection[str]) -> None:
        """Drop the records that the files just `seen` have taken the place of. `roots` were read whole."""
        records, current = self.records(), defaultdict(list)
        for record in records:
            if record.origin in seen:
                current[record.row.student].append(record)
        kept = [
            old
            for old in records
            if old.origin in seen or not any(_succeeds(new, old, roots) for new in current[old.row.student])
        ]
        for page in {record.row.feedback for record in self._lines()} - {record.row.feedback for record in kept} - {""}:
            (self.folder / page).unlink(missing_ok=True)
        files.replace(self.journal, b"\n".join(map(msgspec.json.encode, kept)))

    def class_info(self) -> ClassInfo:
        with suppress(FileNotFoundError, ValueError):
            return msgspec.json.decode((self.state / "class.json").read_bytes(), type=ClassInfo)
        return ClassInfo()

    def save_class_info(self, info: ClassInfo) -> None:
        files.replace(self.state / "class.json", msgspec.json.encode(info))


def _replaces(new: Record, old: Record) -> bool:
    """At one path. A grade stays when the next assignment is saved under the same file name."""
    return old.row.assignment in ("", new.row.assignment) or old.row.sha256 == new.row.sha256 or not old.row.checks


def _succeeds(new: Record, old: Record, roots: Collection[str]) -> bool:
    """For one student: the old file was renamed, moved, or replaced by a notebook."""
    archive = re.match(r".*?\.zip(?=!)", old.origin, re.IGNORECASE)
    is_gone = old.root in roots or not os.path.exists(archive[0]) if archive else not os.path.exists(old.origin)
    if not old.row.checks and (is_gone or not old.row.sha256):
        return old.root == new.root or old.row.ids == new.row.ids != {}
    return old.row.assignment == new.row.assignment and (is_gone or old.row.sha256 == new.row.sha256)
