"""The names in Canvas's zip of hand-ins."""

import math
import re
import statistics
from collections import Counter, defaultdict
from functools import cached_property

from grader.lms.naming import Naming, Owner, own_name
from grader.record.term import Certainty

# Canvas keeps every letter and combining mark of a name, in any script.
LETTERS = r"[a-z0-9_\x80-\U0010ffff]*?"
PATTERN = (
    r"(?:(?P<late_anon>LATE_)?(?P<anon>anon_[A-Za-z0-9]+)|(?P<name>{})(?P<late>_LATE)?_(?P<id>[1-9]\d*))"
    r"_(?:(?P<upload>[1-9]\d*)_(?P<file>.+)|(?:text|link)\.html)"
)
NAME = re.compile(PATTERN.format(LETTERS))
NUMBERED_GROUP = re.compile(PATTERN.format(LETTERS + r"_\d+"))  # as in `team_3_103_9003_hw.ipynb`
UPLOAD_DIGITS = 20  # Canvas's numbers are padded, so that they sort as text


class CanvasNaming(Naming):
    may_be_chance = True

    def people(self) -> set[str]:
        return set(map(_person, self._matches.values()))

    def owner(self, name: str, *, is_file: bool) -> Owner | None:
        match = self._matches.get(name)
        if not match or "." not in name or not self._is_canvas:
            return None
        upload = sortable(match["upload"] or "")
        owner = Owner(
            match["anon"] or f"{match['name']}_{match['id']}",
            ids={"canvas": match["id"]} if match["id"] else {},
            attempt=upload,
            upload=upload,
            late=bool(match["late"] or match["late_anon"]),
            file=match["file"] or "",
        )
        if self._is_alone:  # it may be a name such as math_101_2023007_hw
            owner.evidence, owner.alternative = Certainty.FILE_NAME, name.rpartition(".")[0]
        return owner

    @cached_property
    def _is_alone(self) -> bool:
        return len(self.people()) == 1 and not self.folder.is_zipped

    @cached_property
    def _matches(self) -> dict[str, re.Match[str]]:
        """A group's name may end in a number, and a file's may begin with one. The neighbours tell which it is."""
        first = {name: match for name in self.folder.names if (match := NAME.fullmatch(name))}
        second = {
            name: other
            for name, match in first.items()
            if match["id"] and (other := NUMBERED_GROUP.fullmatch(name)) and other["id"] == match["upload"]
        }
        if clear := [_sizes(match) for name, match in first.items() if name not in second and all(_sizes(match))]:
            usual = [statistics.median(each) for each in zip(*clear, strict=True)]
            return first | {
                name: min(first[name], other, key=lambda match: math.dist(_sizes(match), usual))
                for name, other in second.items()
            }
        users = defaultdict(set)
        for match in first.values():
            users[match["name"]].add(match["id"])
        are_all_namesakes = all(len(each) > 1 for each in users.values())  # so they are `team` 1, 2 and 3
        return first | second if are_all_namesakes else first

    @cached_property
    def _is_canvas(self) -> bool:
        """Names such as hw_8_1_sato and hw_8_1_abe fit the pattern too, but must not become one student."""
        matches = [match for match in self._matches.values() if match["upload"]]
        if not matches:
            return True  # it may still hold links and texts, which have no upload
        uploads = {(_person(match), match["upload"]) for match in matches}
        if len(uploads) < len(matches):  # Canvas gives each file a number of its own
            return False
        people = {person for person, _ in uploads}
        files = Counter((_person(match), match["file"]) for match in matches)
        repeaters = {person for (person, _), count in files.items() if count > 1}
        if repeaters == people:  # Canvas never gives one student's uploads one file name
            return False
        notebooks = {own_name(match["file"]) for match in matches if match["file"].endswith(".ipynb")}
        return len(people) > 1 or len(notebooks) <= 1  # one student's several notebooks could be anybody's


def sortable(upload: str) -> str:
    return upload.zfill(UPLOAD_DIGITS)


def _person(match: re.Match[str]) -> str:
    return match["id"] or match["anon"]


def _sizes(match: re.Match[str]) -> list[float]:
    """The orders of magnitude of the user's number and the upload's, or 0 where there is none."""
    return [math.log10(int(match[part] or 0) + 1) for part in ("id", "upload")]
