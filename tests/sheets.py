"""Made-up gradebooks as each LMS hands them out, and as Excel saves them again."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import openpyxl
from openpyxl.styles import Font


class Student(NamedTuple):
    family: str
    given: str
    number: str
    login: str
    canvas: str
    moodle: str

    @property
    def name(self) -> str:
        return f"{self.given} {self.family}" if self.family.isascii() else f"{self.family} {self.given}"

    @property
    def email(self) -> str:
        return f"{self.login}@example.edu"


CLASS = (
    Student("Sato", "Hanako", "0012345", "hsato", "101", "456"),
    Student("鈴木", "太郎", "0012346", "tsuzuki", "102", "457"),
    Student("O'Neil", "Pat", "0012347", "poneil", "103", "458"),
    Student("Kim", "Min", "0012348", "mkim", "104", "459"),
)
MOODLE_TITLES = {
    "en": "Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,"
    "Last modified (submission),Last modified (grade),Feedback comments",
    "ja": "ID,フルネーム,メールアドレス,ステータス,評点,最大評点,評定を変更できます,"
    "最終更新日時 (提出),最終更新日時 (評定),フィードバックコメント",
}
MANABA_TITLES = (
    "ロール,ユーザID,学籍番号,氏名,氏名（英語）,メールアドレス,合計点,評価,講評,提出,提出日時,提出回数,フォルダ"
)


def crowd(size: int) -> list[Student]:
    return [Student(f"Family{n}", "Given", f"{n + 1:07}", f"u{n}", str(10**5 + n), str(500 + n)) for n in range(size)]


def as_csv(
    lines: Iterable[Sequence[object]], *, separator: str = ",", end: str = "\n", encoding: str = "utf-8"
) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(lines)
    return text.getvalue().encode(encoding)


def as_xlsx(lines: Iterable[Sequence[object]]) -> bytes:
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.title = "Sheet1"
    for line in lines:
        sheet.append(list(line))
    sheet["A1"].font = Font(bold=True)
    book.save(content := io.BytesIO())
    return content.getvalue()


def cells(content: bytes, *, separator: str = ",", encoding: str = "utf-8-sig") -> list[list[str]]:
    """A CSV file or a workbook, read back as text."""
    if content.startswith(b"PK"):
        sheet = openpyxl.load_workbook(io.BytesIO(content)).worksheets[0]
        return [["" if value is None else str(value) for value in line] for line in sheet.values]
    return list(csv.reader(io.StringIO(content.decode(encoding), newline=""), delimiter=separator))


def column(content: bytes, title: str, **options: str) -> list[str]:
    """The cells below `title`, Canvas's Points Possible and manaba's `#end` lines included."""
    lines = cells(content, **options)
    header = next(index for index, line in enumerate(lines) if title in line)
    return [line[lines[header].index(title)] for line in lines[header + 1 :] if line]


def canvas(
    students: Sequence[Student] = CLASS, *, title: str = "Chapter 8", maximum: float = 20, excused: Sequence[str] = ()
) -> bytes:
    """The scores go under `{title} (812)`. `excused` holds logins."""
    head = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz 1 (811)", f"{title} (812)", "Final Score"]
    lines = [head, [*[""] * 6, "Manual Posting", ""]]
    lines.append(["    Points Possible", *[""] * 4, "5.00", f"{maximum:.2f}", "(read only)"])
    for s in students:
        score = "EX" if s.login in excused else ""
        lines.append([f"{s.family}, {s.given}", s.canvas, s.number, s.login, "A", "4.50", score, "90.00"])
    return as_csv(lines)


def moodle(students: Sequence[Student] = CLASS, *, language: str = "en", maximum: float = 100) -> bytes:
    """The scores go under `Grade` or `評点`."""
    prefix, status, yes = ("Participant ", "Submitted", "Yes") if language == "en" else ("参加者", "提出済み", "Yes")
    lines = [[prefix + s.moodle, s.name, s.email, status, "", f"{maximum:.2f}", yes, "-", "-", ""] for s in students]
    return as_csv([MOODLE_TITLES[language].split(","), *lines], encoding="utf-8-sig")


def manaba(students: Sequence[Student] = CLASS, *, wide: bool = False, times: dict[str, object] | None = None) -> bytes:
    """The scores go under `# 合計点`. `wide` adds the course columns of some sites; `times` is by login."""
    titles = (["内部コースID", "コース名", "リンク情報"] if wide else []) + MANABA_TITLES.split(",")
    lines: list[list[object]] = [["#report"], ["#course", 77, "最適化"], ["#title", 88, "第8章"], ["#"], ["#"], ["#"]]
    lines.append([f"# {title}" for title in titles])
    course = [77, "最適化", "link"] if wide else []
    lines.append([*course, "担当教員", "teacher", None, "山田 先生"])
    for s in students:
        time = "2026-05-01 09:30:00" if times is None else times.get(s.login)
        state = "提出済" if time else "未提出"
        lines.append([*course, "履修生", s.login, s.number, s.name, None, s.email, None, None, None, state, time, 1])
    return as_xlsx([*lines, ["#end"]])


def blackboard(students: Sequence[Student] = CLASS, *, title: str = "Chapter 8", maximum: float = 20) -> bytes:
    """The scores go under `{title} [Total Pts: {maximum} Score] |812`."""
    head = ["Last Name", "First Name", "Username", "Student ID", f"{title} [Total Pts: {maximum:g} Score] |812"]
    return as_csv([head, *([s.family, s.given, s.login, s.number, ""] for s in students)], encoding="utf-8-sig")


def roster(students: Sequence[Student] = CLASS, *, xlsx: bool = False) -> bytes:
    lines = [["Student ID", "Name", "Email"], *([s.number, s.name, s.email] for s in students)]
    return as_xlsx(lines) if xlsx else as_csv(lines)


def resaved(content: bytes, *, separator: str = ",", encoding: str = "utf-8-sig") -> bytes:
    """As Excel saves it again: numbers lose their zeros, lines end in CRLF, and `;` brings decimal commas."""

    def is_number(value: object) -> bool:
        return isinstance(value, str) and bool(re.fullmatch(r"\d+(\.\d+)?", value))

    if content.startswith(b"PK"):
        book = openpyxl.load_workbook(io.BytesIO(content))
        for line in book.worksheets[0]:
            for cell in line:
                if is_number(cell.value):
                    cell.value = float(cell.value)
        book.save(saved := io.BytesIO())
        return saved.getvalue()
    mark = "," if separator == ";" else "."
    lines = [[f"{float(c):.15g}".replace(".", mark) if is_number(c) else c for c in line] for line in cells(content)]
    return as_csv(lines, separator=separator, end="\r\n", encoding=encoding)
