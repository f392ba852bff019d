"""Moodle's offline grading worksheet."""

import functools
import re
from collections import Counter

from grader.errors import GradeError
from grader.lms.moodle import columns, names
from grader.record.rows import Row
from grader.record.times import written_time
from grader.sheets.sheet import KNOWN, Handing, Header, Person, Sheet, find_header, top_of
from grader.sheets.table import Table

PARTS = " - "  # between those of a status
YEAR = re.compile(r"\d{4}")


class Worksheet(Sheet):
    lms = "moodle"
    is_for_one_assignment = True
    takes_extra_credit = False
    upload_rewrites_comments = True
    upload_skips_newer_lines = True

    def __init__(self, table: Table, header: Header, id_column: str | None = None) -> None:
        super().__init__(table, header, id_column)
        table.decimal_mark = "."  # English and Japanese Moodle would not read 7,5 as 7.5
        teams = self.columns("group") + self.titled(columns.MAYBE_GROUP)
        for person in self.people:
            person.lms_id = re.sub(r"^\D+", "", person.lms_id)  # "Participant 456"
            person.teams = {
                spelling: cell for cell in self.cells(person.line, teams) for spelling in (cell, names.in_a_zip(cell))
            }
        self._usual = functools.cache(self._usual_in)

    @classmethod
    def header_in(cls, table: Table, id_column: str | None) -> Header | None:
        is_known = [
            KNOWN["modified"].intersection(titles) or {"identifier", "maximumgrade"} <= set(titles)
            for titles in top_of(table)
        ]
        return find_header(table, id_column) if any(is_known) else columns.by_their_order(table)

    def own_id_columns(self) -> list[int]:
        return self.titled("id", "identifier")

    def maximum_as_stated(self, line: int, column: int) -> tuple[int, str]:
        if not self.columns("maximum"):
            raise GradeError(f"{self.table.name} has no Maximum Grade. In Moodle, grade this assignment in points.")
        return line, self.table.get(line, self.columns("maximum")[0])

    def spelt(self, comment: str) -> str:
        return names.as_html(comment)

    def obstacle(self, person: Person, row: Row) -> str:
        if self._unusual(person, "changeable", "Yes"):
            return "its grade is locked or overridden in Moodle's gradebook"
        if (status := self._unusual(person, "status", "Submitted")) and not row.is_chosen:
            return f'Moodle says "{status}". To score it anyway, count its file in `grade review`'
        return ""

    def _unusual(self, person: Person, meaning: str, in_english: str) -> str:
        """Moodle's own words, if they are not those of work that is submitted and may be graded."""
        words = self._words(person, meaning)
        usual = in_english if self.is_english else self._usual(meaning)
        return "" if words.casefold().startswith(usual.casefold()) else words

    @functools.cached_property
    def is_english(self) -> bool:
        return "identifier" in top_of(self.table)[self.header]

    def _usual_in(self, meaning: str) -> str:
        """In another language, it is what most say who have handed something in."""
        active = [each for each in self.people if YEAR.search(self.first_cell(each.line, self.columns("handed_in")))]
        return Counter(self._words(each, meaning) for each in active or self.people).most_common(1)[0][0]

    def _words(self, person: Person, meaning: str) -> str:
        return self.first_cell(person.line, self.columns(meaning)).partition(PARTS)[0].removesuffix(" -")

    def handing(self, person: Person) -> Handing | None:
        time, due, status = (
            self.first_cell(person.line, self.columns(each)) for each in ("handed_in", "due", "status")
        )
        if not YEAR.search(time):
            return None
        extensions = [re.split(r"[:：] ?", part, maxsplit=1)[-1] for part in status.split(PARTS) if YEAR.search(part)]
        texts = [time, *filter(YEAR.search, [due, *extensions])]
        if unclear := next((text for text in texts if not written_time(text)), ""):
            return Handing(unclear_time=unclear)
        handed_in, *dues = map(written_time, texts)
        return Handing(handed_in, due=max(dues, default=""))

    def feedback_name(self, person: Person, row: Row, *, has_groups: bool) -> str | None:
        """For group work Moodle reads the number as a group's id, and only the hand-in's own name holds that."""
        if not has_groups and not self.columns("group"):
            return names.feedback_path(person.names[0], person.lms_id)
        owner = next(filter(None, map(names.owner_of, row.file.split("/"))), None)
        if owner is None or owner.ids["moodle"] == names.NO_ID:
            return ""
        return names.feedback_path(owner.name, owner.ids["moodle"])
