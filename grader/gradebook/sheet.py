"""Which kind of gradebook a table is, and who is on it."""

import re
from dataclasses import dataclass, field

from grader.errors import GradeError
from grader.gradebook.cells import fold, garbled, squash
from grader.gradebook.table import Table, TextTable
from grader.gradebook.worksheet import worksheet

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
    "handed_in": "提出日時",
}
KNOWN = {meaning: set(titles.split()) for meaning, titles in TITLES.items()}
MAXIMUM_LABELS = {"pointspossible", "maxpoints", "満点", "配点"}
MANABA_COLUMNS = ["ロール", "ユーザid", "学籍番号", "氏名", "", "", "合計点", "", "講評", "", "提出日時"]
MANABA_HEADER = 6  # the line of its titles, from 0
MANABA_LEADING = {11: 0, 12: 0, 13: 0, 16: 3}  # by the width of a layout, how many columns come before those above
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


class Sheet:
    def __init__(self, table: Table, id_column: str | None = None) -> None:
        self.table, self.id_column = table, id_column
        end = end_marker(table)
        self.header, self.titles = self._find_header(manaba=bool(end))
        body = [line for line in range(self.header + 1, end or len(table.lines)) if table.has_words(line)]
        self.maximum_line = next(filter(self._states_maximums, body[:MAXIMUM_WITHIN]), None)
        self.kind = self._kind(has_end_marker=bool(end))
        self._refuse_long_lines(body)
        self.people = self._people([line for line in body if line != self.maximum_line])
        if not self.people:
            raise GradeError(f"{table.name} lists no students below its header on line {self.header + 1}.")

    def columns(self, meaning: str) -> list[int]:
        return [column for column, title in enumerate(self.titles) if title in KNOWN[meaning]]

    def cells(self, line: int, columns: list[int]) -> list[str]:
        """What the line holds in those columns, less what is empty or unreadable."""
        return [cell for column in columns if (cell := self.table.get(line, column)) and not garbled(cell)]

    def _first_cell(self, line: int, columns: list[int]) -> str:
        return next(iter(self.cells(line, columns)), "")

    def _states_maximums(self, line: int) -> bool:
        return any(squash(cell) in MAXIMUM_LABELS for cell in self.table.lines[line])

    def _kind(self, *, has_end_marker: bool) -> str:
        titles = set(self.titles)
        if has_end_marker and "合計点" in titles:
            return "manaba"
        if self.columns("modified") or {"identifier", "maximumgrade"} <= titles:
            return "moodle"
        has_canvas_titles = {"id", "section"} <= titles and ("student" in titles or "lastname" in titles)
        has_more_columns = self.table.width(self.header) > 3  # those three alone are somebody's own list
        return "canvas" if has_canvas_titles and has_more_columns else "roster"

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

    def _find_header(self, *, manaba: bool) -> tuple[int, list[str]]:
        """The line with the most known titles, so that a heading above it does no harm."""
        top = [[squash(cell) for cell in line] for line in self.table.lines[:HEADER_WITHIN]]
        has_moodles_titles = any(KNOWN["modified"].intersection(titles) for titles in top)
        if not has_moodles_titles and (found := worksheet(self.table)):
            return found
        has_manabas_titles = any("合計点" in titles for titles in top)
        if manaba and not has_manabas_titles and len(top) > MANABA_HEADER + 1:  # its titles are in another language
            width = max(map(self.table.width, range(len(top))))
            if width in MANABA_LEADING:
                return MANABA_HEADER, [""] * MANABA_LEADING[width] + MANABA_COLUMNS
        wanted = KNOWN["id"] | KNOWN["canvas"] | KNOWN["name"] | KNOWN["family"]
        if self.id_column:
            wanted = {squash(self.id_column)}
        known = wanted.union(*KNOWN.values())
        if headers := [(line, titles) for line, titles in enumerate(top) if wanted & set(titles)]:
            return max(headers, key=lambda header: len(known & set(header[1])))
        if self.table.garbled:
            raise self.table.wrong_encoding()
        tab = "" if isinstance(self.table, TextTable) else ", or save the workbook with the right tab in front"
        raise GradeError(
            f"{self.table.name} has no column titled {self.id_column or 'ID, Username, Email or 学籍番号'}. "
            f"Name the column that identifies students with --id-column{tab}."
        )

    def _id_columns(self) -> tuple[list[int], list[int]]:
        """Those of the LMS's own id, and those of the ids that mean the same outside it."""
        own = self.columns("canvas")
        if self.kind in ("canvas", "moodle"):
            own = [column for column, title in enumerate(self.titles) if title in ("id", "identifier")]
        if self.id_column:
            chosen = [column for column, title in enumerate(self.titles) if title == squash(self.id_column)]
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
            shown_id = self._first_cell(line, shown)
            label = shown_id if shown_id == called[0] else f"{shown_id} {called[0]}".strip()
            if not label or self._is_heading(line):
                continue
            lms_id = self._first_cell(line, own)
            if self.kind == "moodle":
                lms_id = re.sub(r"^\D+", "", lms_id)  # "Participant 456"
            group = self._first_cell(line, groups)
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


def end_marker(table: Table) -> int | None:
    """The line that closes manaba's list."""
    return next((line for line, cells in enumerate(table.lines) if "#end" in cells), None)
