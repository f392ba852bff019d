"""A table as a roster or gradebook: its header, and who is on it."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from grader.errors import GradeError
from grader.record.rows import Row
from grader.sheets.cells import fold, garbled, squash
from grader.sheets.table import Table, TextTable

# Column titles by what the column holds, as `squash` spells them.
TITLES = {
    "id": "id identifier student studentid studentno studentnumber idnumber matriculationnumber sisuserid sisloginid "
    "user userid username login loginid netid email emailaddress mail メール メールアドレス "
    "学籍番号 学生番号 学生証番号 学生id ユーザid ユーザーid ユーザ名 ユーザー名 ログインid idナンバー",
    "canvas": "canvasid canvasuserid",
    "name": "student name fullname studentname 氏名 名前 フルネーム 姓名 学生氏名 学生名 氏名英語",
    "family": "lastname surname familyname 姓",
    "given": "firstname givenname 名",
    "grade": "grade 評点 評定 合計点",
    "maximum": "maximumgrade 最大評点",
    "modified": "lastmodifiedgrade 最終更新日時評定",
    "comment": "feedbackcomments feedback comment comments フィードバックコメント コメント 講評",
    "group": "group groupname team teamname グループ グループ名 チーム 班",
    "section": "section sections class tutorial クラス 組",
    "reading": "reading kana furigana englishname フリガナ ふりがな カナ よみ 読み "
    "氏名カナ カナ氏名 英語名 英字氏名 ローマ字",
    "role": "role ロール",
    "user": "ユーザid userid",
    "address": "email emailaddress mail メール メールアドレス",
    "handed_in": "提出日時 lastmodifiedsubmission 最終更新日時提出",
    "due": "duedate 終了日時 提出期限",
    "status": "status ステータス",
    "changeable": "gradecanbechanged 評定を変更できます",
}
KNOWN = {meaning: set(titles.split()) for meaning, titles in TITLES.items()}
MAXIMUM_LABELS = {"pointspossible", "maxpoints", "満点", "配点"}
# Blackboard's "[Total Pts: 20 Score] |123" or without "Score", then "(20 points)", "(20点)" and "/20".
STATED_MAXIMUM = re.compile(
    r"\[total pts: ([\d.,]+)(?: score)?\].*|\(([\d.,]+) ?(?:points|pts|点|点満点)\)$|(?:\s/ ?|\(/)([\d.,]+)\)?$"
)
PERCENTAGE = re.compile(r"\[total pts: [\d.,]+ percentage\].*")
NOT_A_STUDENT = re.compile(r".*教員|(non-editing )?teacher|instructor|ta|student, test|totals?|average|合計|平均点?")
# Students with one of these in place of a group must not share a grade.
NO_GROUP = re.compile(r"\W*|#?n/?a|nan|none|null|tb[ad]|no (group|team)|unassigned|#\S+[!?]|なし|無し?|未定")
HEADER_WITHIN = 50  # lines from the top
MAXIMUM_WITHIN = 5  # lines below the header. Canvas may put a line of posting policies before its Points Possible


@dataclass(eq=False)
class Person:
    line: int
    label: str  # "id name"
    ids: list[str]  # numbers, logins and addresses: these mean the same outside the LMS
    lms_id: str  # Canvas's user id or Moodle's participant id
    names: list[str]
    group: str
    expected: bool  # false for teachers, Canvas's test student and a line of totals
    sections: list[str] = field(default_factory=list)
    readings: list[str] = field(default_factory=list)  # other spellings of their name, which only a search uses
    teams: dict[str, str] = field(default_factory=dict)  # their group, by each name that a download may give it


class Header(NamedTuple):
    line: int
    titles: list[str]  # as `squash` spells them


class Handing(NamedTuple):
    """When a student handed in, and when their work was due."""

    handed_in: str = ""
    due: str = ""
    unclear_time: str = ""


class Sheet:
    """A plain roster. An LMS's gradebook is a subclass, which says where it differs."""

    lms = ""
    is_for_one_assignment = False
    title_suffix = STATED_MAXIMUM  # what may follow an assignment's name in its title
    has_comments = True
    takes_extra_credit = True
    may_deduct_for_lateness = False  # from any score that is uploaded
    upload_rewrites_comments = False  # as the plain text that the sheet has
    upload_skips_newer_lines = False  # those graded since the download

    @classmethod
    def header_in(cls, table: Table, id_column: str | None) -> Header | None:
        """None if the table is not of this kind."""
        return None

    @staticmethod
    def plain(table: Table, id_column: str | None) -> "Sheet":
        return Sheet(table, find_header(table, id_column), id_column)

    def __init__(self, table: Table, header: Header, id_column: str | None = None) -> None:
        self.table, self.id_column = table, id_column
        self.header, self.titles = header
        body = [line for line in range(self.header + 1, end_marker(table) or len(table.lines)) if table.has_words(line)]
        self.maximum_line = next(filter(self._states_maximums, body[:MAXIMUM_WITHIN]), None)
        self._refuse_long_lines(body)
        self.people = self._people([line for line in body if line != self.maximum_line])
        if not self.people:
            raise GradeError(f"{table.name} lists no students below its header on line {self.header + 1}.")

    def columns(self, meaning: str) -> list[int]:
        return self.titled(*KNOWN[meaning])

    def titled(self, *titles: str) -> list[int]:
        return [column for column, title in enumerate(self.titles) if title in titles]

    def cells(self, line: int, columns: list[int]) -> list[str]:
        """What the line holds in those columns, less what is empty or unreadable."""
        return [cell for column in columns if (cell := self.table.get(line, column)) and not garbled(cell)]

    def first_cell(self, line: int, columns: list[int]) -> str:
        return next(iter(self.cells(line, columns)), "")

    def own_id_columns(self) -> list[int]:
        return self.columns("canvas")

    def maximum_as_stated(self, line: int, column: int) -> tuple[int, str] | None:
        """The line that gives a full score for that cell, and its words."""
        if self.maximum_line is not None and (text := self.table.get(self.maximum_line, column)):
            return self.maximum_line, text
        title = fold(self.table.get(self.header, column))
        if PERCENTAGE.search(title):
            return self.header, "100"
        stated = STATED_MAXIMUM.search(title)
        return (self.header, "".join(stated.groups(""))) if stated else None

    def spelt(self, comment: str) -> str:
        return comment

    def obstacle(self, person: Person, row: Row) -> str:
        """Why the LMS should not be given their score, if there is a reason."""
        return ""

    def handing(self, person: Person) -> Handing | None:
        return None

    def feedback_name(self, person: Person, row: Row, *, has_groups: bool) -> str | None:
        """Under which the LMS takes their page from a zip. Empty if it cannot, and None if any name will do."""
        return None

    def _states_maximums(self, line: int) -> bool:
        return any(squash(cell) in MAXIMUM_LABELS for cell in self.table.lines[line])

    def _refuse_long_lines(self, body: list[int]) -> None:
        """An unquoted separator shifts a line's cells, and the score would go to the wrong one."""
        table = self.table
        if not isinstance(table, TextTable):
            return
        for line in body:
            if table.width(line) > len(table.lines[self.header]):
                raise GradeError(
                    f"Line {line + 1} of {table.name} has more cells than the header. "
                    f"Put quotes around any cell that holds {table.separator!r}."
                )

    def _id_columns(self) -> tuple[list[int], list[int]]:
        """Those of the LMS's own id, and those of the ids that mean the same outside it."""
        own = self.own_id_columns()
        if self.id_column:
            chosen = self.titled(squash(self.id_column))
            if len(chosen) != 1:
                raise GradeError(f"{self.table.name} needs exactly one column titled {self.id_column}. Rename one.")
            return own or chosen, chosen
        names = self.columns("name")  # "Student" may hold a name or an id, so it comes last
        return own, sorted(set(self.columns("id")) - set(own), key=lambda column: (column in names, column))

    def _people(self, lines: list[int]) -> list[Person]:
        names, family, given, roles, groups = map(self.columns, ("name", "family", "given", "role", "group"))
        sections, readings = self.columns("section"), self.columns("reading")
        own, ids = self._id_columns()
        shown = sorted(own + ids, key=lambda column: self.titles[column] != "学籍番号")  # the student number first
        people = []
        for line in lines:
            called = self.cells(line, names) or [", ".join(self.cells(line, family + given))]
            shown_id = self.first_cell(line, shown)
            label = shown_id if shown_id == called[0] else f"{shown_id} {called[0]}".strip()
            if not label or self._is_heading(line):
                continue
            lms_id = self.first_cell(line, own)
            group = self.first_cell(line, groups)
            if NO_GROUP.fullmatch(fold(group)):
                group = ""
            is_student = not any(NOT_A_STUDENT.fullmatch(fold(cell)) for cell in self.cells(line, [0, *roles]))
            person = Person(line, label, self.cells(line, ids), lms_id, called, group, expected=is_student)
            person.sections, person.readings = self.cells(line, sections), self.cells(line, readings)
            people.append(person)
        return people

    def _is_heading(self, line: int) -> bool:
        """A remark, or the header again."""
        return self.table.get(line, 0).startswith("#") or self.table.lines[line] == self.table.lines[self.header]


def top_of(table: Table) -> list[list[str]]:
    """The lines among which the header is, spelt as titles."""
    return [[squash(cell) for cell in line] for line in table.lines[:HEADER_WITHIN]]


def find_header(table: Table, id_column: str | None) -> Header:
    """The line with the most known titles, so that a heading above it does no harm."""
    wanted = {squash(id_column)} if id_column else KNOWN["id"] | KNOWN["canvas"] | KNOWN["name"] | KNOWN["family"]
    known = wanted.union(*KNOWN.values())
    if headers := [Header(line, titles) for line, titles in enumerate(top_of(table)) if wanted & set(titles)]:
        return max(headers, key=lambda header: len(known & set(header.titles)))
    if table.garbled:
        raise table.wrong_encoding()
    tab = "" if isinstance(table, TextTable) else ", or save the workbook with the right tab in front"
    raise GradeError(
        f"{table.name} has no column titled {id_column or 'ID, Username, Email or 学籍番号'}. "
        f"Name the column that identifies students with --id-column{tab}."
    )


def end_marker(table: Table) -> int | None:
    """The line that closes manaba's list."""
    return next((line for line, cells in enumerate(table.lines) if "#end" in cells), None)
