"""A CSV file or a worksheet as lines of text, in which single cells change and the rest stay as they were."""

import io
import re
import warnings
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from grader.errors import GradeError
from grader.sheets import csv_text
from grader.sheets.cells import decimal, garbled, inert

if TYPE_CHECKING:
    from openpyxl import Workbook

MAX_BYTES = 10_000_000
MAX_UNPACKED_BYTES = 50_000_000
MAX_CELLS = 1_000_000
BYTE_ORDER_MARK = "\ufeff"
XLSX_START = b"PK\3\4"
XLS_START = b"\xd0\xcf\x11\xe0"  # it is not read, but gets the advice for a workbook
CONTROL_CHARACTERS = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f]")  # XML has no place for these


class Table(ABC):
    name: str  # for messages
    lines: list[list[str]]
    decimal_mark = "."
    garbled = False

    def get(self, line: int, column: int) -> str:
        return self.lines[line][column] if column < len(self.lines[line]) else ""

    def width(self, line: int) -> int:
        """The number of cells up to the last one that holds anything."""
        return max((column + 1 for column, cell in enumerate(self.lines[line]) if cell), default=0)

    def has_words(self, line: int) -> bool:
        """False for an empty line, and for a rule such as `---`."""
        return any(sign.isalnum() for cell in self.lines[line] for sign in cell)

    def wrong_encoding(self) -> GradeError:
        return GradeError(
            f'{self.name} is in another text encoding. Save it as "CSV UTF-8", or pass --encoding '
            "(cp932 from Japanese Excel, cp1252 from Western Excel, utf-16 for Unicode Text)."
        )

    def add_column(self, header: int, title: str) -> int:
        """To the right of all that the lines from `header` on hold."""
        used = [line for line in range(header, len(self.lines)) if self.width(line)]
        column = max(map(self.width, used))
        while any(self.locked(line, column) for line in used):
            column += 1
        for line in used:
            self.put(line, column, title if line == header else "")
        pad(self.lines[header], column + 1)
        self.lines[header][column] = title
        return column

    @abstractmethod
    def locked(self, line: int, column: int) -> bool:
        """Whether the cell is a formula or part of a merged cell."""

    @abstractmethod
    def put(self, line: int, column: int, value: str | float) -> None: ...

    @abstractmethod
    def content(self) -> bytes: ...


class TextTable(Table):
    """Only the cells that change are spelled anew."""

    def __init__(self, name: str, content: bytes, encoding: str) -> None:
        self.name, self.encoding = name, encoding
        try:
            text = content.decode(encoding, "surrogateescape")
        except (LookupError, UnicodeError):
            raise GradeError(f"{name} cannot be read as {encoding}. Check --encoding.") from None
        if "\0" in text:
            raise self.wrong_encoding()
        self.garbled = garbled(text)
        self.mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
        self.separator = csv_text.separator_of(text)
        if sum(map(text.count, (self.separator, "\n", "\r"))) > MAX_CELLS:
            raise too_large(name)
        self.source = csv_text.read_lines(name, text.removeprefix(self.mark), self.separator)
        self.lines = [line.values for line in self.source]
        self.decimal_mark = self._decimal_mark()

    def _decimal_mark(self) -> str:
        """That of the first decimal. Excel separates by semicolons where the comma is the decimal mark."""
        if self.separator == ",":
            return "."
        for line in self.lines:
            for cell in line:
                if found := re.fullmatch(r"\d+([.,])\d\d?", cell):
                    return found[1]
        return "," if self.separator == ";" else "."

    def locked(self, line: int, column: int) -> bool:
        return self.get(line, column).startswith("=")

    def put(self, line: int, column: int, value: str | float) -> None:
        text = inert(value) if isinstance(value, str) else decimal(value).replace(".", self.decimal_mark)
        if self.garbled and not text.isascii():
            raise self.wrong_encoding()
        spellings = self.source[line].spellings
        pad(spellings, column + 1)
        spellings[column] = csv_text.spelling_of(text, self.separator)

    def content(self) -> bytes:
        return self.content_of(range(len(self.source)))

    def content_of(self, chosen: Iterable[int]) -> bytes:
        lines = (self.separator.join(self.source[line].spellings) + self.source[line].end for line in chosen)
        try:
            return (self.mark + "".join(lines)).encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            sign = error.object[error.start]
            raise GradeError(f'{self.encoding} cannot hold {sign!r}. Save {self.name} as "CSV UTF-8".') from None


class WorkbookTable(Table):
    """The worksheet that was in front when the workbook was saved."""

    def __init__(self, name: str, content: bytes) -> None:
        self.book = load(name, content, values=False)
        if not self.book.worksheets:
            raise GradeError(f"{name} holds no worksheet. Download it again.")
        self.sheet = next((tab for tab in self.book.worksheets if tab is self.book.active), self.book.worksheets[0])
        self.name = name if len(self.book.worksheets) == 1 else f'{name} (tab "{self.sheet.title}")'
        if self.sheet.max_row * self.sheet.max_column > MAX_CELLS:
            raise too_large(name)
        shown = self.sheet
        if any(cell.data_type == "f" for line in self.sheet for cell in line):
            shown = load(name, content, values=True)[self.sheet.title]
        self.lines = [["" if value is None else str(value).strip() for value in line] for line in shown.values]

    def locked(self, line: int, column: int) -> bool:
        from openpyxl.cell import MergedCell

        cell = self.sheet.cell(line + 1, column + 1)
        return isinstance(cell, MergedCell) or cell.data_type == "f"

    def put(self, line: int, column: int, value: str | float) -> None:
        if isinstance(value, str):
            cell = self.sheet.cell(line + 1, column + 1, CONTROL_CHARACTERS.sub("", value))
            cell.data_type = "s"  # text, even if it looks like a formula
        else:
            self.sheet.cell(line + 1, column + 1, value)

    def content(self) -> bytes:
        self.book.save(saved := io.BytesIO())
        return saved.getvalue()


def read_table(path: Path, encoding: str) -> Table:
    return as_table(path.name, read_sheet(path), encoding)


def read_sheet(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise GradeError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise too_large(path.name)
    return content


def as_table(name: str, content: bytes, encoding: str) -> Table:
    if content.startswith((XLSX_START, XLS_START)):
        return WorkbookTable(name, content)
    return TextTable(name, content, encoding)


def load(name: str, content: bytes, *, values: bool) -> "Workbook":
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings(action="ignore"):
            if sum(member.file_size for member in archive.infolist()) <= MAX_UNPACKED_BYTES:
                return openpyxl.load_workbook(io.BytesIO(content), data_only=values, rich_text=True)
    except Exception:  # a damaged workbook fails in the zip, XML or style reader, each with errors of its own
        raise GradeError(f"{name} is not a readable workbook. Save it as .xlsx, without a password.") from None
    raise too_large(name)


def pad(cells: list[str], length: int) -> None:
    cells.extend("" for _ in range(len(cells), length))


def too_large(name: str) -> GradeError:
    return GradeError(
        f"{name} is over the limit of {MAX_BYTES // 10**6} MB ({MAX_UNPACKED_BYTES // 10**6} MB unpacked) "
        f"or {MAX_CELLS:,} cells. Delete the rows and columns that are not needed."
    )
