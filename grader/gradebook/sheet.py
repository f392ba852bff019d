"""Which kind of gradebook a table is, and who is on it."""

import re
from dataclasses import dataclass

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
    "role": "role ロール",
    "user": "ユーザid userid",
    "handed_in": "提出日時",
}
KNOWN = {meaning: set(titles.split()) for meaning, titles in TITLES.items()}
MAXIMUM_LABELS = {"pointspossible", "maxpoints", "満点", "配点"}
MANABA_COLUMNS = ["ロール", "ユーザid", "学籍番号", "氏名", "", "", "合計点", "", "講評", "", "提出日時"]
NOT_A_STUDENT = re.compile(r".*教員|(non-editing )?teacher|instructor|ta|student, test|totals?|average|合計|平均点?")
# Students with one of these in place of a group must not share a grade.
NO_GROUP = re.compile(r"\W*|#?n/?a|nan|none|null|tb[ad]|no (group|team)|unassigned|#\S+[!?]|なし|無し?|未定")
HEADER_WITHIN = 50


@dataclass(eq=False)
class Person:
    line: int
    label: str  # "id name"
    ids: list[str]  # numbers, logins and addresses: these mean the same outside the LMS
    lms_id: str  # Canvas's user id or Moodle's participant id
    names: list[str]
    group: str
    expected: bool  # false for teachers, Canvas's test student and a line of totals


class Sheet:
    def __init__(self, table: Table, id_column: str | None = None) -> None:
        self.table, self.id_column = table, id_column
        end = end_marker(table)
        self.header, self.titles = self._find_header(manaba=bool(end))
        body = [line for line in range(self.header + 1, end or len(table.lines)) if table.has_words(line)]
        self.maximum_line = next(
            (line for line in body[:5] if MAXIMUM_LABELS & set(map(squash, table.lines[line]))), None
        )
        if end and "合計点" in self.titles:
            self.kind = "manaba"
        elif self.columns("modified") or {"identifier", "maximumgrade"} <= set(self.titles):
            self.kind = "moodle"
        elif {"id", "section"} < set(self.titles) and {"student", "lastname"} & set(self.titles):
            self.kind = "canvas" if table.width(self.header) > 3 else "roster"
        else:
            self.kind = "roster"
        for line in body:
            if isinstance(table, TextTable) and any(table.lines[line][len(table.lines[self.header]) :]):
                raise GradeError(
                    f"Line {line + 1} of {table.name} has more cells than the header. "
                    f"Put quotes around any cell that holds {table.separator!r}."
                )
        self.people = self._people([line for line in body if line != self.maximum_line])
        if not self.people:
            raise GradeError(f"{table.name} lists no students below its header on line {self.header + 1}.")

    def columns(self, meaning: str) -> list[int]:
        return [column for column, title in enumerate(self.titles) if title in KNOWN[meaning]]

    def cells(self, line: int, columns: list[int]) -> list[str]:
        """What the line holds in those columns, less what is empty or unreadable."""
        return [cell for column in columns if (cell := self.table.get(line, column)) and not garbled(cell)]

    def _find_header(self, *, manaba: bool) -> tuple[int, list[str]]:
        """The line with the most known titles, so that a heading above it does no harm."""
        top = [[squash(cell) for cell in line] for line in self.table.lines[:HEADER_WITHIN]]
        if not any(KNOWN["modified"].intersection(titles) for titles in top) and (found := worksheet(self.table)):
            return found
        if manaba and len(top) > 7 and not any("合計点" in titles for titles in top):
            # Titles in another language: manaba's two layouts differ by three leading columns.
            width = max(map(self.table.width, range(len(top))))
            if width in (11, 12, 13, 16):
                return 6, [""] * (3 if width == 16 else 0) + MANABA_COLUMNS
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

    def _people(self, lines: list[int]) -> list[Person]:
        names, family, given, roles = map(self.columns, ("name", "family", "given", "role"))
        own = self.columns("canvas")
        if self.kind in ("canvas", "moodle"):
            own = [column for column, title in enumerate(self.titles) if title in ("id", "identifier")]
        ids = sorted(set(self.columns("id")) - set(own), key=lambda column: (column in names, column))
        if self.id_column:
            ids = [column for column, title in enumerate(self.titles) if title == squash(self.id_column)]
            if len(ids) != 1:
                raise GradeError(f"{self.table.name} needs exactly one column titled {self.id_column}. Rename one.")
            own = own or ids
        shown = sorted(own + ids, key=lambda column: self.titles[column] != "学籍番号")
        people = []
        for line in lines:
            called = self.cells(line, names) or [", ".join(self.cells(line, family + given))]
            label = " ".join(dict.fromkeys(self.cells(line, shown)[:1] + called[:1])).strip()
            lms_id = "".join(self.cells(line, own)[:1])
            if self.kind == "moodle":
                lms_id = re.sub(r"^\D+", "", lms_id)
            other = any(NOT_A_STUDENT.fullmatch(fold(cell)) for cell in self.cells(line, [0, *roles]))
            heading = self.table.get(line, 0).startswith("#") or self.table.lines[line] == self.table.lines[self.header]
            group = "".join(self.cells(line, self.columns("group"))[:1])
            group = "" if NO_GROUP.fullmatch(fold(group)) else group
            if label and not heading:
                people.append(Person(line, label, self.cells(line, ids), lms_id, called, group, expected=not other))
        return people


def end_marker(table: Table) -> int | None:
    """The line that closes manaba's list."""
    return next((line for line, cells in enumerate(table.lines) if "#end" in cells), None)
