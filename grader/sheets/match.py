"""Which person on a sheet a row of the results stands for."""

import re
from collections import Counter, defaultdict

from grader.errors import GradeError
from grader.record.rows import Row
from grader.sheets.cells import fold, squash
from grader.sheets.sheet import Person, Sheet

ROUNDED_ID = re.compile(r"\d([.,]\d+)?e\+\d+")  # such as 2.02301E+11


class Directory:
    """Looks people up by id or by whole name, and never by likeness."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.index: defaultdict[tuple[str, str], set[Person]] = defaultdict(set)
        self._teams: defaultdict[str, set[str]] = defaultdict(set)
        for person in sheet.people:
            self._add_id("lms", person.lms_id, person)
            for text in person.ids:
                self._add_id("id", text, person)
                self._add_id("id", text.partition("@")[0], person)
            for spelling, team in person.teams.items():
                self.index["team", name_key(spelling)].add(person)
                self._teams[name_key(spelling)].add(team)
            for name in person.names:
                family, _, given = name.partition(",")
                for spelling in (name, f"{given} {family}"):
                    self.index["name", name_key(spelling)].add(person)

    def _add_id(self, kind: str, text: str, person: Person) -> None:
        key = id_key(text)
        self.index[kind, key].add(person)
        self.index[f"unpadded {kind}", key.lstrip("0")].add(person)

    def find(self, row: Row) -> set[Person]:
        """Everyone whom the row could stand for."""
        found = self._find(row)
        if not found and self.sheet.table.garbled and not (row.student + row.name).isascii():
            raise self.sheet.table.wrong_encoding()
        return found

    def members(self, row: Row) -> set[Person]:
        """Moodle names a group's work after the group, and its worksheet says who is in it."""
        key, number = name_key(row.name), row.ids.get(self.sheet.lms)
        if number is None or len(self._teams[key]) != 1 or self._numbered("lms", number) & self.named(row.name):
            return set()
        return self._get("team", key)

    def named(self, name: str) -> set[Person]:
        return self._get("name", name_key(name))

    def _find(self, row: Row) -> set[Person]:
        on_moodle = self.sheet.lms == "moodle"
        if by_address := self._get("id", id_key(row.ids.get("email", ""))):
            return by_address
        if "moodle" in row.ids:
            if not on_moodle:
                return self.named(row.name)
            return {person for person in self._numbered("lms", row.ids["moodle"]) if agrees(row.name, person.names[0])}
        if "canvas" in row.ids:
            return set() if on_moodle else self._numbered("lms", row.ids["canvas"])
        if row.ids:
            # The kinds are pooled because sites swap them. Names are not tried: an unknown id is another person.
            hits = [found for text in row.ids.values() if (found := self._numbered("id", text))]
            return narrowest(hits)
        found = self._numbered("id", row.student)
        for alias in row.aliases:
            found = found or self._numbered("id", alias)
        if not on_moodle and not self.sheet.id_column:
            found = found | self._numbered("lms", row.student)
        return found or self.named(row.name or row.student)

    def _numbered(self, kind: str, text: str) -> set[Person]:
        """An exact match, or else one without the leading zeros that Excel drops from a number."""
        key = id_key(text)
        found = self._get(kind, key)
        if not found and key.isdigit():
            return self._get(f"unpadded {kind}", key.lstrip("0"))
        return found

    def _get(self, kind: str, key: str) -> set[Person]:
        return self.index.get((kind, key), set()) if key else set()


def pair(sheet: Sheet, rows: list[Row]) -> tuple[dict[Person, Row], list[Row]]:
    """Each person's row, and the rows that are nobody's. A row with no assignment gives way to one that has it."""
    directory, name = Directory(sheet), sheet.table.name
    paired: dict[Person, Row] = {}
    strays = []
    for row in sorted(rows, key=lambda row: not row.assignment):
        members = directory.members(row)
        found = sorted(members or directory.find(row), key=lambda person: person.line)
        if not found or (len(found) > 1 and not row.assignment):
            strays.append(row)
            continue
        if len(found) > 1 and not members:
            raise GradeError(
                f"{row.student} could be line {found[0].line + 1} ({found[0].label}) or line {found[1].line + 1} "
                f"({found[1].label}) of {name}. Remove one line, pass --id-column, or name the submission by id."
            )
        for person in found:
            other = paired.setdefault(person, row)
            if other is not row and row.assignment:
                raise GradeError(
                    f"Both {other.student} and {row.student} match line {person.line + 1} ({person.label}) of {name}. "
                    "If they are one student, grade again with this sheet as --roster."
                )
    if strays:
        _refuse_rounded_ids(sheet)
    return paired, strays


def _refuse_rounded_ids(sheet: Sheet) -> None:
    for person in sheet.people:
        for text in person.ids:
            if ROUNDED_ID.fullmatch(fold(text)):
                raise GradeError(
                    f"Excel rounded an id to {text} on line {person.line + 1}. Download {sheet.table.name} again."
                )


def narrowest(candidates: list[set[Person]]) -> set[Person]:
    """Those whom every clue fits. If there is none, all whom any fits, so that the doubt shows."""
    if not candidates:
        return set()
    return set.intersection(*candidates) or set.union(*candidates)


def id_key(text: str) -> str:
    """An id without the `'007` and `="007"` that guard its zeros, or the `7.0` of a numeric column."""
    return re.sub(r"""^(?:'|=")?(\d+)(?:"|[.,]0+)?$""", r"\1", fold(text))


def name_key(name: str) -> str:
    """The words of a name, in order. Between Japanese characters a space is optional."""
    words = " ".join(re.split(r"[\s_,]+", fold(name).replace("’", "'"))).strip()
    return re.sub(r"(?<=[\u3000-\u9fff]) (?=[\u3000-\u9fff])", "", words)


def agrees(in_download: str, on_sheet: str) -> bool:
    """Guards against another assignment's participant ids. Moodle may reorder a name, prefix a group or hide it."""
    letters = squash(in_download)
    is_hidden = not letters or letters.startswith(("participant", "参加者"))
    return is_hidden or Counter(squash(on_sheet)) <= Counter(letters)
