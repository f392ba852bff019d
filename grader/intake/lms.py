"""Who handed a file in, and when, from the names that each LMS gives its downloads."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from grader.errors import GradeError, Unreadable
from grader.gradebook.manaba import hand_ins
from grader.intake.entries import Entry
from grader.limits import MB

CANVAS = re.compile(
    r"(?:(?P<late_anon>LATE_)?(?P<anon>anon_[A-Za-z0-9]+)|(?P<name>[^\WA-Z]*?)(?P<late>_LATE)?_(?P<id>[1-9]\d*))"
    r"_(?:(?P<upload>[1-9]\d*)_(?P<file>.+)|(?:text|link)\.html)"
)
MOODLE = re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext)(?:_(?P<file>.*))?")
MANABA = re.compile(r"(?P<first>[\w-]+)@(?:(?P<second>[\w.-]+)@(?P<file>.+)|(?P<folder>[\w-]+))")
BLACKBOARD = re.compile(r"(?P<head>.+_.+)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)")
RECEIPT = re.compile(r"^[^:\n]+: *(?P<name>.+) \((?P<user>[^()\s]+)\)\s*$", re.MULTILINE)


@dataclass
class Owner:
    student: str
    name: str = ""
    ids: dict[str, str] = field(default_factory=dict)
    attempt: str = ""
    handed_in: str = ""
    late: bool = False
    file: str = ""  # the student's own name for it, where the LMS has put more in front
    batch: str = ""  # files of one student with the same batch were handed in together


class Download:
    """The files of one path. Some names can be read only beside their neighbours."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = {entry.parts: entry for entry in entries}
        self.beside: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for entry in entries:
            for depth, part in enumerate(entry.parts):
                self.beside[entry.parts[:depth]].add(part)
        self.is_canvas = {folder: _is_canvas(names) for folder, names in self.beside.items()}
        self.is_class = {folder: len(_people(names)) > 1 for folder, names in self.beside.items()}
        self.titles = {folder: _shared_title(names) for folder, names in self.beside.items()}
        self.report_lists: dict[tuple[str, ...], dict[str, tuple[str, str]]] = {}

    def owner(self, entry: Entry, deepest: int) -> Owner | None:
        """From the first of its parts that an LMS has named. `deepest` is where a plain student's name would be."""
        for depth, part in enumerate(entry.parts):
            folder = entry.parts[:depth]
            if match := MOODLE.fullmatch(part):
                name, number = match["name"], match["id"]
                return Owner(f"{name}_{number}", name, {"moodle": number}, file=match["file"] or "")
            if match := BLACKBOARD.fullmatch(part):
                return self._blackboard(folder, match)
            # Inside a student's folder these looser patterns are chance, unless it is really a whole download.
            if depth > deepest and not self.is_class[folder]:
                continue
            if (match := MANABA.fullmatch(part)) and (match["file"] or part != entry.parts[-1]):
                return self._manaba(folder, match)
            if self.is_canvas[folder] and "." in part and (match := CANVAS.fullmatch(part)):
                return _canvas(match)
        return None

    def _text(self, parts: tuple[str, ...]) -> str:
        with suppress(KeyError, Unreadable):
            return self.entries[parts].read(1000).decode("utf-8-sig", errors="replace")
        return ""

    def _blackboard(self, folder: tuple[str, ...], match: re.Match[str]) -> Owner:
        head, title = match["head"], self.titles[folder]
        receipt = RECEIPT.search(self._text((*folder, f"{head}_attempt_{match['time']}.txt")))
        if receipt and head.endswith(f"_{receipt['user']}"):
            name, user = receipt["name"], receipt["user"]
        else:  # a title and a user name may both hold underscores
            name, user = "", head.removeprefix(title) if title else head.rpartition("_")[2]
        time = "{}-{}-{}T{}:{}:{}".format(*match["time"].split("-"))
        return Owner(user, name, {"user": user}, attempt=time, handed_in=time, file=match["file"] or "", batch=time)

    def _manaba(self, folder: tuple[str, ...], match: re.Match[str]) -> Owner:
        if folder not in self.report_lists:
            self.report_lists[folder] = {}
            with suppress(KeyError, GradeError, Unreadable):
                self.report_lists[folder] = hand_ins(self.entries[(*folder, "reportlist.xlsx")].read(50 * MB))
        listed = self.report_lists[folder]
        number, user = match["first"], match["second"] or match["folder"]
        if (number in listed and user not in listed) or (not listed and user.isdigit() and not number.isdigit()):
            number, user = user, number
        name, time = listed.get(user, ("", ""))
        return Owner(number, name, {"number": number, "user": user}, time, time, file=match["file"] or "")

    def nbgrader_time(self, entry: Entry) -> str:
        stamp = self._text((*entry.parts[:-1], "timestamp.txt")).strip()
        with suppress(ValueError, OverflowError):
            time = datetime.fromisoformat(stamp.removesuffix("UTC").strip())
            return time.replace(tzinfo=time.tzinfo or UTC).astimezone().replace(tzinfo=None).isoformat("T", "seconds")
        return ""


def _canvas(match: re.Match[str]) -> Owner:
    return Owner(
        match["anon"] or f"{match['name']}_{match['id']}",
        ids={"canvas": match["id"]} if match["id"] else {},
        attempt=(match["upload"] or "").zfill(20),
        late=bool(match["late"] or match["late_anon"]),
        file=match["file"] or "",
    )


def join_attempts(owners: list[Owner]) -> None:
    """Canvas numbers each upload. Files of different names are one attempt, and `a-1.ipynb` is later than `a.ipynb`."""
    uploads = sorted((owner for owner in owners if owner.attempt.isdigit()), key=lambda owner: owner.attempt)
    for owner in {_own_name(owner.file): owner for owner in uploads}.values():
        owner.attempt = uploads[-1].attempt


def _own_name(file: str) -> str:
    return re.sub(r"(-\d+| ?\(\d+\))+(?=\.\w+$)", "", file)


def _people(names: set[str]) -> set[str]:
    by_canvas = {match["id"] or match["anon"] for match in map(CANVAS.fullmatch, names) if match}
    return by_canvas | {match["first"] for match in map(MANABA.fullmatch, names) if match}


def _is_canvas(names: set[str]) -> bool:
    """Names such as hw_8_1_sato and hw_8_1_abe fit the pattern too, but must not become one student."""
    matches = [match for match in map(CANVAS.fullmatch, names) if match and match["upload"]]
    uploads = {(match["id"] or match["anon"], match["upload"]) for match in matches}
    is_one_person = len({person for person, _ in uploads}) == 1
    own_names = {_own_name(match["file"]) for match in matches if match["file"].endswith(".ipynb")}
    return len(uploads) == len(matches) and not (is_one_person and len(own_names) > 1)


def _shared_title(names: set[str]) -> str:
    heads = {match["head"] for match in map(BLACKBOARD.fullmatch, names) if match}
    shared = os.path.commonprefix(sorted(heads))  # noqa: RUF071
    return shared[: shared.rfind("_") + 1]
