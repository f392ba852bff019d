"""The files below a path, those inside zips included. Archives are read in place and never unpacked."""

import functools
import io
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from grader.checks.reason import Reason, because
from grader.intake.unreadable import Unreadable
from grader.limits import MB

MAX_UNPACKED_MB = 10_240  # of one archive
MAX_MEMBERS = 100_000
MAX_INNER_MB = 200  # of a zip inside a zip, which is held in memory
MAX_ARCHIVE_DEPTH = 2
MAX_NAME = 1024  # characters of a member's path, of which the end is kept
ENCRYPTED = 0x1  # among a member's flags
NAMED_IN_UTF_8 = 0x800
CLUTTER = {"__MACOSX", "__pycache__", "site-packages", "node_modules", "Thumbs.db", "desktop.ini"}
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError, NotImplementedError)


@dataclass(frozen=True, eq=False)
class Entry:
    parts: tuple[str, ...]  # below the path that was named; a zip counts as a folder
    origin: str  # the absolute path, with "!" before a member of a zip
    size: int
    open: Callable[[], IO[bytes]]
    problem: Reason | None = None
    zipped_at: str = ""  # the time that the outermost zip gives for it

    def read(self, most: int = MB) -> bytes:
        try:
            with self.open() as file:
                return file.read(min(most, self.size + 1))
        except ARCHIVE_ERRORS as error:
            text = str(getattr(error, "strerror", None) or error)
            raise Unreadable(because("file_unreadable", text=text)) from None


def tidy(name: str) -> str:
    """One spelling for macOS's and Windows's, which any file can hold."""
    return unicodedata.normalize("NFC", escaped(name))


def escaped(name: str) -> str:
    return name.encode(errors="backslashreplace").decode()


def is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in CLUTTER


def is_archive(name: str) -> bool:
    return name.lower().endswith(".zip")


def file_entry(path: Path, parts: tuple[str, ...]) -> Entry:
    return Entry(tuple(map(tidy, parts)), escaped(str(path)), path.stat().st_size, lambda: path.open("rb"))


def walk(
    folder: Path, leave_out: Collection[Path], above: tuple[str, ...] = (), *, look_into_zips: bool = True
) -> Iterator[Entry]:
    def refused(path: Path, parts: tuple[str, ...], problem: Reason) -> Entry:
        return Entry(tuple(map(tidy, parts)), escaped(str(path)), 0, io.BytesIO, problem)

    try:
        listing = sorted(os.scandir(folder), key=lambda item: item.name)
    except OSError as error:
        yield refused(folder, (*above, "*"), because("folder_unreadable", text=str(error.strerror)))
        return
    for item in listing:
        path, parts = folder / item.name, (*above, item.name)
        if is_clutter(item.name) or path in leave_out:
            continue
        if item.is_symlink():  # it could lead to the solution, or to a classmate's work
            yield refused(path, parts, because("symbolic_link"))
        elif item.is_dir():
            yield from walk(path, leave_out, parts, look_into_zips=look_into_zips)
        elif item.is_file():
            entry = file_entry(path, parts)
            if look_into_zips:
                yield from expanded(entry)
            else:
                yield entry


def expanded(entry: Entry, depth: int = 0) -> list[Entry]:
    """A zip's members, or else the entry itself."""
    if entry.problem or not is_archive(entry.parts[-1]):
        return [entry]
    try:
        return members(entry, depth) or [entry]
    except Unreadable as error:
        return [replace(entry, problem=error.reason)]


def members(archive: Entry, depth: int = 0) -> list[Entry]:
    if depth >= MAX_ARCHIVE_DEPTH:
        raise Unreadable(because("zip_too_deep", count=MAX_ARCHIVE_DEPTH))
    if depth and archive.size > MAX_INNER_MB * MB:
        raise Unreadable(because("inner_zip_too_large", size=MAX_INNER_MB))
    try:
        listing = _opened(archive, depth).infolist()
    except ARCHIVE_ERRORS as error:
        raise Unreadable(because("zip_broken", text=str(error))) from None
    if len(listing) > MAX_MEMBERS or sum(member.file_size for member in listing) > MAX_UNPACKED_MB * MB:
        raise Unreadable(because("zip_too_large", count=MAX_MEMBERS, size=MAX_UNPACKED_MB // 1024))
    found, seen = [], set[str]()
    for index, member in enumerate(listing):
        name = _name(member)[-MAX_NAME:].replace("\\", "/")
        parts = tuple(tidy(part) for part in name.split("/") if part not in ("", ".", ".."))
        if name.endswith("/") or not parts or any(map(is_clutter, parts)):
            continue
        origin = f"{archive.origin}!{escaped(name)}"
        if name in seen:  # a zip may hold one name twice
            origin += f"#{index}"
        seen.add(name)
        time = archive.zipped_at or "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*member.date_time)
        opener = functools.partial(_open_member, archive, depth, index)
        entry = Entry(archive.parts + parts, origin, member.file_size, opener, _problem(member, name), time)
        found += expanded(entry, depth + 1)
    return found


@functools.lru_cache(maxsize=8)
def _opened(archive: Entry, depth: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(archive.read(MAX_INNER_MB * MB)) if depth else archive.open())


def _open_member(archive: Entry, depth: int, index: int) -> IO[bytes]:
    opened = _opened(archive, depth)
    return opened.open(opened.infolist()[index])


def _name(member: zipfile.ZipInfo) -> str:
    """Without the UTF-8 flag, a zip does not say how its names are encoded: macOS and Japanese Windows differ."""
    # On Windows, zipfile turns each backslash into a slash, also the second byte of a character such as 表.
    is_only_slashed = member.orig_filename.replace("\\", "/") == member.filename
    name = member.orig_filename if is_only_slashed else member.filename
    if not member.flag_bits & NAMED_IN_UTF_8:
        for encoding in ("utf-8", "cp932"):
            with suppress(UnicodeError):
                return name.encode("cp437").decode(encoding)
    return member.filename


def _problem(member: zipfile.ZipInfo, name: str) -> Reason | None:
    is_absolute = re.match(r"/|[A-Za-z]:/", name)
    is_link = stat.S_ISLNK(member.external_attr >> 16)  # the upper half is Unix's mode
    if is_absolute or is_link or ".." in name.split("/"):
        return because("path_leads_out")
    if member.flag_bits & ENCRYPTED:
        return because("zip_password")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others cannot be read within a bound
        return because("zip_method")
    return None
