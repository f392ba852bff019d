"""A roster: who is in the class, in which groups, and whom the name of a file or folder means."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from grader.lms import open_sheet
from grader.record.rows import Row
from grader.record.term import Student
from grader.sheets.cells import fold
from grader.sheets.match import Directory, id_key, narrowest
from grader.sheets.sheet import Person
from grader.sheets.table import Table

MOST_WORDS = 12  # of a name, in which each Japanese character and each number is a word
LONGEST_NAME = 200  # characters of a file's name that are searched
SHORTEST_ID = 3  # characters. A shorter id, such as the 8 of "chapter 8", must be the whole name
JAPANESE = r"[\u3040-\u9fff]"
WORD = re.compile(rf"{JAPANESE}|\d+|[^\W\d_\u3040-\u9fff]+")


@dataclass
class Match:
    people: set[Person]
    text: str  # the name of the file or folder, if all of it names them
    group: str = ""

    @property
    def labels(self) -> list[str]:
        return [self.group] if self.group else sorted(person.label for person in self.people)


class Roster:
    def __init__(self, table: Table, id_column: str | None = None) -> None:
        self.sheet = open_sheet(table, id_column)
        self.directory = Directory(self.sheet)
        self.people = [person for person in self.sheet.people if person.expected]
        self.keys: dict[Person, str] = {}  # by which the record already knows them
        self.groups: dict[str, list[Person]] = defaultdict(list)
        self._by_id: dict[str, set[Person]] = defaultdict(set)
        self._by_name: dict[str, set[Person]] = defaultdict(set)
        for person in self.people:
            self._add(person)
        self.named_in = functools.cache(self._named_in)

    def _add(self, person: Person) -> None:
        if person.group:
            self.groups[_key(person.group)].append(person)
        for text in self.aliases(person):
            for spelling in (text, text.partition("@")[0]):
                self._by_id[_key(id_key(spelling))].add(person)
        for name in filter(None, person.names):
            words = re.split(r"[\s,]+", name.strip())
            for turn in range(len(words)):  # the family name first or last
                self._by_name[_key("".join(words[turn:] + words[:turn]))].add(person)

    def aliases(self, person: Person) -> list[str]:
        """Moodle's participant ids hold for one assignment only."""
        if person.lms_id and self.sheet.lms != "moodle":
            return [*person.ids, person.lms_id]
        return list(person.ids)

    def has_canvas_id(self, number: str) -> bool:
        return bool(number) and bool(self.directory.find(Row(student="", file="", ids={"canvas": number})))

    def person_of(self, student: Student) -> set[Person]:
        """The worksheet of another Moodle assignment has other ids, but still serves as a roster."""
        found = self.directory.find(Row(student=student.key, file="", name=student.name, ids=student.ids))
        if not found and "moodle" in student.ids:
            return self.directory.named(student.name)
        return found

    def team_of(self, student: Student) -> list[Person]:
        """The members, if the record's student is a group."""
        named = self.directory.members(Row(student=student.key, file="", name=student.name, ids=student.ids))
        return sorted(named, key=lambda person: person.line) or self.members_of(student.name or student.key)

    def members_of(self, group: str) -> list[Person]:
        return self.groups.get(_key(group), [])

    def key_for(self, person: Person, text: str = "") -> str:
        """The one that they have, or else `text` or their id."""
        first_id = next(iter(self.aliases(person)), "")
        return self.keys.setdefault(person, text or first_id or person.names[0])

    def agreed(self, matches: list[Match]) -> str:
        """The one student or group that all of a path's names mean, if there is one."""
        individuals = [match for match in matches if not match.group]
        if not individuals:
            return matches[0].group if len({match.group for match in matches}) == 1 else ""
        people = set.intersection(*(match.people for match in individuals))
        whole = next((match.text for match in individuals if match.text and len(match.people) == 1), "")
        return self.key_for(people.pop(), whole) if len(people) == 1 else ""

    def _named_in(self, name: str) -> Match | None:
        if people := self._by_id.get(_key(name)) or self._by_name.get(_key(name)):
            is_plain = bool(self.directory.find(Row(student=name, file="")))
            return Match(people, name if is_plain else "")
        spans = list(_spans(name))
        found = [(span, people) for span, key in spans if (people := self._look_up(key, name, span))]
        outermost = [people for span, people in found if not any(_lies_within(span, other) for other, _ in found)]
        if outermost:
            return Match(narrowest(outermost), "")
        groups = {key for _, key in spans if key in self.groups and (key == _key(name) or len(key) >= SHORTEST_ID)}
        if len(groups) == 1:
            members = self.groups[groups.pop()]
            return Match(set(members), "", members[0].group)
        return None

    def _look_up(self, key: str, name: str, span: tuple[int, int]) -> set[Person]:
        text = fold(name)
        before, after = text[: span[0]], text[span[1] :]
        is_long_number = key.isdigit() and len(key) > SHORTEST_ID
        if key in self._by_id and len(key) >= SHORTEST_ID:
            is_joined = before[-1:].isalnum() or after[:1].isalnum()
            # `s2023001` holds a number, but the login `ann` is not in `ann2`.
            return self._by_id[key] if is_long_number or not is_joined else set()
        if is_long_number:  # Excel may have dropped the roster's zeros
            return self._by_id.get(key.lstrip("0"), set())
        if len(key) == 1:  # one character is in too many names by chance
            return set()
        return self._by_name.get(key, set())


def _key(text: str) -> str:
    return "".join(WORD.findall(fold(text)))


def _spans(name: str) -> Iterator[tuple[tuple[int, int], str]]:
    """Each run of whole words, with its key. Japanese has no spaces, so each of its characters is a word."""
    words = list(WORD.finditer(fold(name)[:LONGEST_NAME]))
    for start in range(len(words)):
        for end in range(start, min(start + MOST_WORDS, len(words))):
            yield (words[start].start(), words[end].end()), "".join(word[0] for word in words[start : end + 1])


def _lies_within(inner: tuple[int, int], outer: tuple[int, int]) -> bool:
    return inner != outer and outer[0] <= inner[0] and inner[1] <= outer[1]
