"""The record on disk: one SQLite database, with the files that it names stored by content beside it."""

import hashlib
import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import quote

import msgspec
from filelock import FileLock

from grader import files
from grader.errors import GradeError
from grader.record.evidence import Evidence
from grader.record.exchanges import Mailing, Sent, Source
from grader.record.rows import Mark
from grader.record.rubric import Item
from grader.record.term import HandIn, Result, Settings, Student, Term

T = TypeVar("T", Source, Sent, Mailing)
FORMAT = 2
PATIENCE = 600  # seconds to wait for another process's transaction
SCHEMA = f"""
    PRAGMA user_version = {FORMAT};
    CREATE TABLE students (key TEXT PRIMARY KEY, details TEXT NOT NULL);
    CREATE TABLE hand_ins (id INTEGER PRIMARY KEY, student TEXT, assignment TEXT, details TEXT NOT NULL);
    CREATE TABLE results (hand_in INTEGER PRIMARY KEY, details TEXT NOT NULL);
    CREATE TABLE marks (id INTEGER PRIMARY KEY, hand_in INTEGER NOT NULL, details TEXT NOT NULL);
    CREATE TABLE settings (id INTEGER PRIMARY KEY, details TEXT NOT NULL);
    CREATE TABLE pages (name TEXT PRIMARY KEY, stamp TEXT NOT NULL);
"""


class Record:
    def __init__(self, folder: Path) -> None:
        self.folder, self.state = folder, folder / "state"
        self.path, self.secret_path = self.state / "record.sqlite", self.state / "secret"
        self._decoded: dict[str, Result] = {}

    @contextmanager
    def transaction(self) -> Iterator["Transaction"]:
        """One at a time, across processes. No connection outlives it, so none is inherited by a worker."""
        with self._turn(), self.marking() as transaction:
            yield transaction

    def _turn(self) -> FileLock:
        return FileLock(self.state / "turn.lock")

    @contextmanager
    def marking(self) -> Iterator["Transaction"]:
        """A transaction that does not wait for a `RecordBeingMarked`. It may write only marks and the rubric."""
        with self._reported(), closing(self._connect()) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield Transaction(connection, self._decoded)
            connection.execute("COMMIT")

    def _connect(self) -> sqlite3.Connection:
        name = quote(bytes(self.path.absolute()), safe="")  # SQLite refuses `as_uri` of a Windows network drive
        return sqlite3.connect(f"file:{name}?mode=rw", PATIENCE, isolation_level=None, uri=True)

    def check(self) -> None:
        with self._reported(), closing(self._connect()) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise GradeError(f"{self.path} was written by a later version of grade. Upgrade to open it.")
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if version != FORMAT or verdict != "ok":
                raise sqlite3.DatabaseError("it holds no record" if verdict == "ok" else " ".join(verdict.split()))

    def create(self, term: Term) -> None:
        """Under another name first, so that a record on disk is always a whole one."""
        unfinished = self.path.with_suffix(".part")
        unfinished.unlink(missing_ok=True)
        with closing(sqlite3.connect(unfinished)) as connection:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("PRAGMA synchronous = OFF")
            connection.executescript(SCHEMA)
            draft = Transaction(connection, self._decoded)
            draft.save(term.settings, term.students.values(), term.hand_ins.values())
            for hand_in, result in term.results.items():
                draft.save_result(term.hand_ins[hand_in], result)
            for hand_in, marks in term.marks.items():
                draft.add_marks(hand_in, marks)
            connection.commit()
        files.replace(self.state / ".gitignore", b"*\n")
        files.replace(self.path, unfinished.read_bytes())
        unfinished.unlink()

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname in ("SQLITE_ERROR", "SQLITE_CORRUPT"):
                raise self._damaged(error) from None
            raise GradeError(f"{self.path} cannot be used: {error}. Nothing in it was lost.") from None
        except (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError) as error:
            raise self._damaged(error) from None

    def _damaged(self, error: Exception) -> GradeError:
        advice = "Restore it from a backup, or grade into another folder with --out."
        return GradeError(f"{self.path} is damaged ({error!s:.200}), and was left as it is. {advice}")

    def secret(self, settings: Settings) -> bytes:
        path = self.secret_path
        if not path.exists() and not settings.has_secret:
            files.replace(path, secrets.token_hex(32).encode() + b"\n", mode=0o600)
        if not (secret := path.read_bytes().strip() if path.exists() else b""):
            raise GradeError(
                f"{path} is missing or empty. Restore it, or write long random text there to draw new hidden data."
            )
        settings.has_secret = True
        return secret

    def store(self, content: bytes) -> str:
        sha256 = hashlib.sha256(content).hexdigest()
        path = self._stored(sha256)
        if not path.exists() or path.stat().st_size != len(content):
            files.replace(path, content, sync=False)
        return sha256

    def stored(self, sha256: str) -> bytes | None:
        """None if it is missing or damaged. A damaged copy is dropped, so that seeing the file again mends it."""
        path = self._stored(sha256)
        content = path.read_bytes() if path.exists() else None
        if content is not None and hashlib.sha256(content).hexdigest() == sha256:
            return content
        path.unlink(missing_ok=True)
        return None

    def _stored(self, sha256: str) -> Path:
        return self.state / "files" / sha256

    def save_evidence(self, hand_in: int, evidence: Evidence) -> None:
        files.replace(self.state / "evidence" / f"{hand_in}.json", msgspec.json.encode(evidence), sync=False)

    def evidence(self, hand_in: int) -> Evidence:
        """Empty where there is none, as for a result from format 1. Grading it again brings it back."""
        try:
            return msgspec.json.decode((self.state / "evidence" / f"{hand_in}.json").read_bytes(), type=Evidence)
        except (FileNotFoundError, msgspec.DecodeError):
            return Evidence()

    def forget(self, hand_in: int) -> None:
        """For a new hand-in. A record that was restored from a backup gives out a number for the second time."""
        self.rendered(hand_in).unlink(missing_ok=True)
        (self.state / "evidence" / f"{hand_in}.json").unlink(missing_ok=True)

    def rendered(self, hand_in: int) -> Path:
        """The notebook's part of a hand-in's feedback."""
        return self.state / "rendered" / f"{hand_in}.html"


class RecordBeingMarked(Record):
    """For writing the views without holding markers up.

    Its transactions shut out everything but marks. Those are read in one statement, so what is read is still one state.
    """

    @contextmanager
    def transaction(self) -> Iterator["Transaction"]:
        with self._turn(), self._reported(), closing(self._connect()) as connection:
            yield Transaction(connection, self._decoded)


class Transaction:
    def __init__(self, connection: sqlite3.Connection, decoded: dict[str, Result]) -> None:
        self.execute, self.execute_many = connection.execute, connection.executemany
        self._decoded = decoded

    def load(self) -> Term:
        term = Term(
            students=dict(self._all("SELECT key, details FROM students", Student)),
            hand_ins=dict(self._all("SELECT id, details FROM hand_ins ORDER BY id", HandIn)),
            results=dict(self._results()),
            settings=self.settings(),
        )
        for hand_in, mark in self._all("SELECT hand_in, details FROM marks ORDER BY id", Mark):
            term.marks.setdefault(hand_in, []).append(mark)
        return term

    def settings(self) -> Settings:
        settings: Settings = dict(self._all("SELECT id, details FROM settings", Settings))[1]
        return settings

    def count(self, table: Literal["hand_ins", "marks"]) -> int:
        return int(self.execute(f"SELECT count(*) FROM {table}").fetchone()[0])

    def _results(self) -> Iterator[tuple[int, Result]]:
        """They are most of the record and are never edited in place, so each text is decoded only once."""
        decode = msgspec.json.Decoder(Result).decode
        for hand_in, details in self.execute("SELECT hand_in, details FROM results").fetchall():
            if details not in self._decoded:
                self._decoded[details] = decode(details)
            yield hand_in, self._decoded[details]

    def _all(self, query: str, kind: type) -> Iterator[tuple[Any, Any]]:
        decode: Callable[[str], Any] = msgspec.json.Decoder(kind).decode
        return ((key, decode(details)) for key, details in self.execute(query).fetchall())

    def save(self, settings: Settings, students: Iterable[Student] = (), hand_ins: Iterable[HandIn] = ()) -> None:
        self.execute("REPLACE INTO settings VALUES (1, ?)", [_text(settings)])
        self.execute_many("REPLACE INTO students VALUES (?, ?)", ((each.key, _text(each)) for each in students))
        self._save_hand_ins(hand_ins)

    def _save_hand_ins(self, hand_ins: Iterable[HandIn]) -> None:
        rows = ((each.id, each.student, each.assignment, _text(each)) for each in hand_ins)
        self.execute_many("REPLACE INTO hand_ins VALUES (?, ?, ?, ?)", rows)

    def save_result(self, hand_in: HandIn, result: Result) -> None:
        hand_in.awaits_grading = False
        self._save_hand_ins([hand_in])
        self.execute("REPLACE INTO results VALUES (?, ?)", [hand_in.id, _text(result)])

    def add_marks(self, hand_in: int, marks: Iterable[Mark]) -> None:
        self.execute_many("INSERT INTO marks VALUES (NULL, ?, ?)", ((hand_in, _text(mark)) for mark in marks))

    def marks_after(self, number: int) -> list[tuple[int, Mark]]:
        """Each with its hand-in."""
        return list(self._all(f"SELECT hand_in, details FROM marks WHERE id > {number:d} ORDER BY id", Mark))

    def stamp(self) -> object:
        """Changes when a run files or grades anything, and never with a mark."""
        hand_ins = self.execute("SELECT count(*), total(length(details)) FROM hand_ins").fetchone()
        return hand_ins, self.execute("SELECT details FROM settings").fetchone()

    def rubric(self) -> dict[int, Item]:
        if not self.execute("SELECT 1 FROM sqlite_master WHERE name = 'rubric'").fetchone():
            return {}
        return dict(self._all("SELECT id, details FROM rubric ORDER BY id", Item))

    def save_item(self, item: Item) -> None:
        """The table comes with the first item, so a record from before rubrics needs no migration."""
        self.execute("CREATE TABLE IF NOT EXISTS rubric (id INTEGER PRIMARY KEY, details TEXT NOT NULL)")
        self.execute("REPLACE INTO rubric VALUES (?, ?)", [item.id, _text(item)])

    def kept(self, kind: type[T]) -> dict[str, T]:
        """What has been kept of one kind, by its key."""
        if not self.execute("SELECT 1 FROM sqlite_master WHERE name = 'exchanges'").fetchone():
            return {}
        found = self.execute("SELECT key, details FROM exchanges WHERE kind = ?", [kind.__name__]).fetchall()
        return {key: msgspec.json.decode(details, type=kind) for key, details in found}

    def keep(self, key: str, value: Source | Sent | Mailing) -> None:
        """The table comes with the first pull or mail."""
        self.execute("CREATE TABLE IF NOT EXISTS exchanges (kind, key, details NOT NULL, PRIMARY KEY (kind, key))")
        self.execute("REPLACE INTO exchanges VALUES (?, ?, ?)", [type(value).__name__, key, _text(value)])

    def page_stamps(self) -> dict[str, str]:
        """What each feedback page was last written from."""
        return dict(self.execute("SELECT name, stamp FROM pages"))

    def save_page_stamps(self, stamps: dict[str, str], dropped: Iterable[str]) -> None:
        self.execute("SAVEPOINT stamps")  # for a `RecordBeingMarked`, which would commit each by itself
        self.execute_many("REPLACE INTO pages VALUES (?, ?)", stamps.items())
        self.execute_many("DELETE FROM pages WHERE name = ?", ([name] for name in dropped))
        self.execute("RELEASE stamps")


def _text(value: object) -> str:
    return msgspec.json.encode(value).decode()
