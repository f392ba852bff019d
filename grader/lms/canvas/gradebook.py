"""The gradebook that Canvas exports and imports."""

import re

from grader.sheets.sheet import Header, Sheet, find_header
from grader.sheets.table import Table


class Gradebook(Sheet):
    lms = "canvas"
    title_suffix = re.compile(r"\(\d+\)$")
    has_comments = False
    may_deduct_for_lateness = True

    @classmethod
    def header_in(cls, table: Table, id_column: str | None) -> Header | None:
        header = find_header(table, id_column)
        titles = set(header.titles)
        has_its_titles = {"id", "section"} <= titles and ("student" in titles or "lastname" in titles)
        has_more_columns = table.width(header.line) > 3  # those three alone are somebody's own list
        return header if has_its_titles and has_more_columns else None

    def own_id_columns(self) -> list[int]:
        return self.titled("id", "identifier")

    def maximum_as_stated(self, line: int, column: int) -> tuple[int, str] | None:
        return None if self.maximum_line is None else (self.maximum_line, self.table.get(self.maximum_line, column))
