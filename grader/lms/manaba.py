"""manaba's downloads, and the `reportlist.xlsx` in them, which is also its gradebook."""

import re
from contextlib import suppress
from datetime import datetime
from functools import cached_property

from grader.errors import GradeError
from grader.limits import MB
from grader.lms.naming import Naming, Owner
from grader.lms.system import System
from grader.sheets.sheet import Header, Sheet, end_marker, find_header, top_of
from grader.sheets.table import Table, WorkbookTable

NAME = re.compile(r"(?P<first>[\w-]+)@(?:(?P<second>[\w.-]+)@(?P<file>.+)|(?P<folder>[\w-]+))")
REPORT_LIST = "reportlist.xlsx"
COLUMNS = ["ロール", "ユーザid", "学籍番号", "氏名", "", "", "合計点", "", "講評", "", "提出日時"]
HEADER = 6  # the line of its titles, from 0
LEADING = {11: 0, 12: 0, 13: 0, 16: 3}  # by the width of a layout, how many columns come before those above


class ManabaNaming(Naming):
    may_be_chance = True

    @classmethod
    def gave(cls, name: str, *, is_file: bool) -> bool:
        return not is_file and bool(NAME.fullmatch(name))

    def people(self) -> set[str]:
        return {match["first"] for match in map(NAME.fullmatch, self.folder.names) if match}

    def owner(self, name: str, *, is_file: bool) -> Owner | None:
        match = NAME.fullmatch(name)
        if not match or (is_file and not match["file"]):
            return None
        listed, number, user = self._listed, match["first"], match["second"] or match["folder"]
        # Sites put the two in either order. The list knows users, and without one the digits are the student number.
        is_swapped_by_list = number in listed and user not in listed
        is_swapped_by_form = not listed and user.isdigit() and not number.isdigit()
        if is_swapped_by_list or is_swapped_by_form:
            number, user = user, number
        called, time = listed.get(user, ("", ""))
        owner = Owner(number, called, {"number": number, "user": user}, file=match["file"] or "")
        owner.set_time(time)
        return owner

    @cached_property
    def _listed(self) -> dict[str, tuple[str, str]]:
        with suppress(GradeError):
            return hand_ins(workbook) if (workbook := self.folder.read(REPORT_LIST, 50 * MB)) else {}
        return {}


class ReportList(Sheet):
    lms = "manaba"
    is_for_one_assignment = True

    @classmethod
    def header_in(cls, table: Table, id_column: str | None) -> Header | None:
        if not end_marker(table):
            return None
        top = top_of(table)
        if any("合計点" in titles for titles in top):
            header = find_header(table, id_column)
            return header if "合計点" in header.titles else None
        width = max(map(table.width, range(len(top))))  # its titles are in another language
        return Header(HEADER, [""] * LEADING[width] + COLUMNS) if width in LEADING and len(top) > HEADER + 1 else None


def hand_ins(workbook: bytes) -> dict[str, tuple[str, str]]:
    """By user id, the name and the time handed in (naive ISO 8601, or empty)."""
    table = WorkbookTable(REPORT_LIST, workbook)
    header = ReportList.header_in(table, None)
    sheet = ReportList(table, header) if header else None
    if not sheet or not sheet.columns("user"):
        raise GradeError(f"{REPORT_LIST} is not manaba's list of reports. Download the submissions again.")
    users, times = sheet.columns("user"), sheet.columns("handed_in")
    return {
        user: (person.names[0], _iso("".join(sheet.cells(person.line, times))))
        for person in sheet.people
        for user in sheet.cells(person.line, users)
    }


def _iso(time: str) -> str:
    """Reads year-first times, with the dashes of manaba or the slashes of Excel."""
    parts = re.findall(r"\d+", time)[:6]
    if len(parts) == 5:
        parts.append("0")  # Excel may leave out the seconds
    try:
        return datetime.strptime(" ".join(parts), "%Y %m %d %H %M %S").isoformat()
    except ValueError:
        return ""


SYSTEM = System(ManabaNaming, ReportList)
