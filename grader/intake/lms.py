"""Who handed a file in, and when, from the names that each LMS gives its downloads."""

import os
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from grader.errors import GradeError, Unreadable
from grader.gradebook.manaba import hand_ins
from grader.intake.entries import Entry
from grader.limits import MB
from grader.record.term import Evidence
from grader.record.times import nbgrader_time, sortable_time, with_zone

# Canvas keeps every letter and combining mark of a name, in any script.
CANVAS = re.compile(
    r"(?:(?P<late_anon>LATE_)?(?P<anon>anon_[A-Za-z0-9]+)|(?P<name>[a-z0-9_\x80-\U0010ffff]*?)(?P<late>_LATE)?_(?P<id>[1-9]\d*))"
    r"_(?:(?P<upload>[1-9]\d*)_(?P<file>.+)|(?:text|link)\.html)"
)
MOODLE = re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext)(?:_(?P<file>.*))?")
MANABA = re.compile(r"(?P<first>[\w-]+)@(?:(?P<second>[\w.-]+)@(?P<file>.+)|(?P<folder>[\w-]+))")
BLACKBOARD = re.compile(r"(?P<head>.+_.+)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)")
RECEIPT = re.compile(r"^[^:\n]+: *(?P<name>.+) \((?P<user>[^()\s]+)\)\s*$", re.MULTILINE)
LONGEST_RECEIPT = 1000  # bytes that are read of Blackboard's receipt or nbgrader's timestamp.txt
UPLOAD_DIGITS = 20  # Canvas's numbers are padded, so that they sort as text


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
    upload: str = ""  # the LMS's number or time for this very file
    unclear_time: str = ""
    depth: int = 0  # which part of the path names the student; below 0 where it lies above the path that was given
    evidence: Evidence = Evidence.ID
    alternative: str = ""  # whose it would be if its folder held several students
    question: str = ""

    def set_time(self, time: str) -> None:
        self.handed_in = with_zone(time)
        self.attempt = self.upload = sortable_time(time)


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
        for depth in range(len(entry.parts)):
            if owner := self._owner_at(entry, depth, is_in_students_folder=depth > deepest):
                owner.depth = depth
                return owner
        return None

    def _owner_at(self, entry: Entry, depth: int, *, is_in_students_folder: bool) -> Owner | None:
        folder, part = entry.parts[:depth], entry.parts[depth]
        if match := MOODLE.fullmatch(part):
            name, number = match["name"], match["id"]
            return Owner(f"{name}_{number}", name, {"moodle": number}, file=match["file"] or "")
        if match := BLACKBOARD.fullmatch(part):
            return self._blackboard(folder, match)
        if is_in_students_folder and not self.is_class[folder]:  # there, these looser patterns are chance
            return None
        if (match := MANABA.fullmatch(part)) and (match["file"] or depth < len(entry.parts) - 1):
            return self._manaba(folder, match)
        if self.is_canvas[folder] and "." in part and (match := CANVAS.fullmatch(part)):
            owner = _canvas(match)
            if not self.is_class[folder] and not entry.zipped_at:  # alone, it may be a name such as math_101_2023007_hw
                owner.evidence, owner.alternative = Evidence.FILE_NAME, part.rpartition(".")[0]
            return owner
        return None

    def _text(self, parts: tuple[str, ...]) -> str:
        with suppress(KeyError, Unreadable):
            return self.entries[parts].read(LONGEST_RECEIPT).decode("utf-8-sig", errors="replace")
        return ""

    def _blackboard(self, folder: tuple[str, ...], match: re.Match[str]) -> Owner:
        head, title = match["head"], self.titles[folder]
        receipt = RECEIPT.search(self._text((*folder, f"{head}_attempt_{match['time']}.txt")))
        if receipt and head.endswith(f"_{receipt['user']}"):
            name, user = receipt["name"], receipt["user"]
        else:  # a title and a user name may both hold underscores
            name, user = "", head.removeprefix(title) if title else head.rpartition("_")[2]
        time = "{}-{}-{}T{}:{}:{}".format(*match["time"].split("-"))
        owner = Owner(user, name, {"user": user}, file=match["file"] or "", batch=time)
        with suppress(ValueError):
            owner.set_time(time)
        return owner

    def _manaba(self, folder: tuple[str, ...], match: re.Match[str]) -> Owner:
        if folder not in self.report_lists:
            self.report_lists[folder] = {}
            with suppress(KeyError, GradeError, Unreadable):
                self.report_lists[folder] = hand_ins(self.entries[(*folder, "reportlist.xlsx")].read(50 * MB))
        listed = self.report_lists[folder]
        number, user = match["first"], match["second"] or match["folder"]
        # Sites put the two in either order. The list knows users, and without one the digits are the student number.
        is_swapped_by_list = number in listed and user not in listed
        is_swapped_by_form = not listed and user.isdigit() and not number.isdigit()
        if is_swapped_by_list or is_swapped_by_form:
            number, user = user, number
        name, time = listed.get(user, ("", ""))
        owner = Owner(number, name, {"number": number, "user": user}, file=match["file"] or "")
        owner.set_time(time)
        return owner

    def add_nbgrader_time(self, entry: Entry, owner: Owner) -> None:
        stamp = self._text((*entry.parts[:-1], "timestamp.txt")).strip()
        try:
            owner.set_time(nbgrader_time(stamp))
        except (ValueError, OverflowError):
            owner.unclear_time = stamp[:60]


def _canvas(match: re.Match[str]) -> Owner:
    upload = (match["upload"] or "").zfill(UPLOAD_DIGITS)
    return Owner(
        match["anon"] or f"{match['name']}_{match['id']}",
        ids={"canvas": match["id"]} if match["id"] else {},
        attempt=upload,
        upload=upload,
        late=bool(match["late"] or match["late_anon"]),
        file=match["file"] or "",
    )


def _canvas_person(match: re.Match[str]) -> str:
    return match["id"] or match["anon"]


def join_attempts(owners: list[Owner]) -> None:
    """Canvas numbers each upload. Files of different names are one attempt, and `a-1.ipynb` is later than `a.ipynb`."""
    uploads = sorted((owner for owner in owners if owner.upload.isdigit()), key=lambda owner: owner.upload)
    latest_by_name = {own_name(owner.file): owner for owner in uploads}
    for owner in latest_by_name.values():
        owner.attempt = uploads[-1].upload


def own_name(file: str) -> str:
    """Without the `-1` that Canvas adds to a repeated name, or the ` (1)` that a browser does."""
    return re.sub(r"(-\d+| ?\(\d+\))+(?=\.\w+$)", "", file)


def _people(names: set[str]) -> set[str]:
    by_canvas = {_canvas_person(match) for match in map(CANVAS.fullmatch, names) if match}
    return by_canvas | {match["first"] for match in map(MANABA.fullmatch, names) if match}


def _is_canvas(names: set[str]) -> bool:
    """Names such as hw_8_1_sato and hw_8_1_abe fit the pattern too, but must not become one student."""
    matches = [match for match in map(CANVAS.fullmatch, names) if match and match["upload"]]
    if not matches:
        return True  # it may still hold links and texts, which have no upload
    uploads = {(_canvas_person(match), match["upload"]) for match in matches}
    if len(uploads) < len(matches):  # Canvas gives each file a number of its own
        return False
    people = {person for person, _ in uploads}
    files = Counter((_canvas_person(match), match["file"]) for match in matches)
    repeaters = {person for (person, _), count in files.items() if count > 1}
    if repeaters == people:  # Canvas never gives one student's uploads one file name
        return False
    notebooks = {own_name(match["file"]) for match in matches if match["file"].endswith(".ipynb")}
    return len(people) > 1 or len(notebooks) <= 1  # one student's several notebooks could be anybody's


def _shared_title(names: set[str]) -> str:
    """The assignment's title, which Blackboard puts before every user name."""
    heads = {match["head"] for match in map(BLACKBOARD.fullmatch, names) if match}
    shared = os.path.commonprefix(sorted(heads))  # noqa: RUF071
    return shared[: shared.rfind("_") + 1]
