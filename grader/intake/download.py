"""Who handed a file in, and when, where an LMS or nbgrader has said so."""

import functools
from collections import defaultdict
from contextlib import suppress

from grader.intake.entries import Entry
from grader.intake.unreadable import Unreadable
from grader.lms import SYSTEMS
from grader.lms.naming import Folder, Naming, Owner, own_name
from grader.record.times import nbgrader_time

LONGEST_TIMESTAMP = 1000  # bytes that are read


class Download:
    """The files of one path."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = {entry.parts: entry for entry in entries}
        self.beside: dict[tuple[str, ...], set[str]] = defaultdict(set)
        self._zipped = set[tuple[str, ...]]()
        for entry in entries:
            for depth, part in enumerate(entry.parts):
                self.beside[entry.parts[:depth]].add(part)
                if entry.zipped_at:
                    self._zipped.add(entry.parts[:depth])
        self._namings = functools.cache(self._namings_of)

    def _namings_of(self, path: tuple[str, ...], *, is_in_students_folder: bool) -> list[Naming]:
        folder = Folder(self.beside[path], functools.partial(self._read, path), path in self._zipped)
        namings = [system.naming(folder) for system in SYSTEMS]
        if is_in_students_folder and sum(len(naming.people()) for naming in namings) < 2:
            return [naming for naming in namings if not naming.may_be_chance]
        return namings

    def _read(self, path: tuple[str, ...], name: str, most: int) -> bytes:
        with suppress(KeyError, Unreadable):
            return self.entries[(*path, name)].read(most)
        return b""

    def owner(self, entry: Entry, deepest: int) -> Owner | None:
        """From the first of its parts that an LMS has named. `deepest` is where a plain student's name would be."""
        for depth, part in enumerate(entry.parts):
            for naming in self._namings(entry.parts[:depth], is_in_students_folder=depth > deepest):
                if owner := naming.owner(part, is_file=depth == len(entry.parts) - 1):
                    owner.depth = depth
                    return owner
        return None

    def add_nbgrader_time(self, entry: Entry, owner: Owner) -> None:
        content = self._read(entry.parts[:-1], "timestamp.txt", LONGEST_TIMESTAMP)
        stamp = content.decode("utf-8-sig", errors="replace").strip()
        try:
            owner.set_time(nbgrader_time(stamp))
        except (ValueError, OverflowError):
            owner.unclear_time = stamp[:60]


def join_attempts(owners: list[Owner]) -> None:
    """Canvas numbers each upload. Files of different names are one attempt, and `a-1.ipynb` is later than `a.ipynb`."""
    uploads = sorted((owner for owner in owners if owner.upload.isdigit()), key=lambda owner: owner.upload)
    latest_by_name = {own_name(owner.file): owner for owner in uploads}
    for owner in latest_by_name.values():
        owner.attempt = uploads[-1].upload
