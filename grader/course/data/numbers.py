"""The numbers of an assignment's published data, to tell an answer that is picked from them."""

import re
from collections.abc import Mapping
from typing import Any

from grader.course.data.rows import Rows
from grader.course.data.typed import columns_of


class DataNumbers:
    def __init__(self, inputs: Mapping[str, Any], tables: Mapping[str, Rows]) -> None:
        """`inputs` are those that stand in cells, and `tables` the files."""
        self.tables = tables.values()
        self.columns = [column for value in inputs.values() for column in columns_of(value)]
        self.rows = max([0, *map(len, self.columns), *map(len, self.tables)])

    def holds(self, number: float) -> bool:
        """With either sign."""
        spelt = re.compile(re.escape(f"{abs(number)}".encode()) + rb"0*(?!\d)")
        starts = ((table, found.start()) for table in self.tables for found in spelt.finditer(table.content))
        in_a_file = any(not table.content[start - 1 : start].isdigit() for table, start in starts)
        return in_a_file or any(number in column or -number in column for column in self.columns)
