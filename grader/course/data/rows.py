"""Data files as rows that can be left out or reordered. Every row that stays keeps its bytes."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from operator import itemgetter
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from grader.execute.job import Sample

FEWEST_ROWS = 4  # a file with fewer has no quarter to leave out
SNIFFED_LINES = 50  # in which the commonest delimiter is taken for the file's
DELIMITERS = ",;\t"
TEXT = {".csv", ".tsv", ".txt", ".dat", ".data", ".jsonl"}
# The share of rows that each draw leaves out. Four quarters reach every row, and so any largest value. The halves
# change what only a large change does, such as which group comes first.
PARTS = [(0, 4), (1, 4), (2, 4), (3, 4), (0, 2), (1, 2), (0, 2), (1, 2)]
ORDERS = [0, 0, 0, 0, 1, 1, 2, 2]  # which shuffle each of them cuts

Positions = Sequence[int] | np.ndarray[Any, Any]


@dataclass
class Rows:
    """Only where each row lies is kept, as a list of its texts would take twenty times the file's size."""

    content: bytes
    head: bytes  # a title, comments and the header
    starts: np.ndarray[Any, Any]
    ends: np.ndarray[Any, Any]
    records: Callable[[], Iterator[list[str]]] = lambda: iter(())  # the fields of each row
    width: int = 0
    separator: bytes = b""
    tail: bytes = b""

    def __len__(self) -> int:
        return len(self.starts)

    def only(self, positions: Positions) -> bytes:
        text = io.BytesIO()
        text.write(self.head)
        for count, (start, end) in enumerate(zip(self.starts[positions], self.ends[positions], strict=True)):
            row = self.content[start:end]
            is_cut_off = not self.separator and not row.endswith((b"\n", b"\r"))  # the file's last
            text.write(self.separator * bool(count) + row + b"\n" * is_cut_off)
        text.write(self.tail)
        return text.getvalue()

    def columns(self) -> Iterator[Iterator[str]]:
        return (map(itemgetter(index), self.records()) for index in range(self.width))

    @cached_property
    def distinct(self) -> list[tuple[np.ndarray[Any, Any], bool]]:
        """For each column: the hashes of its values, and whether any value repeats."""
        hashes = np.fromiter((hash(field) for fields in self.records() for field in fields), np.int64)
        columns = list(hashes.reshape(-1, self.width).T) if self.width else []
        return [(values, len(values) < len(columns[0])) for values in map(np.unique, columns)]


def read_rows(files: Mapping[str, bytes]) -> dict[str, Rows]:
    """Of those files that have rows."""
    found = {}
    for name, content in files.items():
        suffix = PurePosixPath(name).suffix.lower()
        with suppress(ValueError, csv.Error):
            rows = _rows(content, suffix)
            if rows and len(rows) >= FEWEST_ROWS:
                found[name] = rows
    return found


def sample_for(draw: int, secret: int) -> Sample:
    order = draw // len(PARTS), ORDERS[draw % len(PARTS)]
    return Sample(int(np.random.default_rng([secret, *order]).integers(2**63)), *PARTS[draw % len(PARTS)])


def rows_to_keep(tables: Mapping[str, Rows], labels: Collection[str]) -> dict[str, list[int]]:
    """By file that may lose rows: those that a look-up by one of these labels needs.

    A table that another refers to stays whole. Files of one length keep the same rows.
    """
    needed = {name: _holding(table, labels) for name, table in tables.items()}
    return {
        name: [row for other, rows in needed.items() if len(tables[other]) == len(table) for row in rows]
        for name, table in tables.items()
        if not any(_refers_to(other, table) for other in tables.values())
    }


def _holding(table: Rows, labels: Collection[str]) -> list[int]:
    """The first row with each combination of them."""
    body = memoryview(table.content)[len(table.head) :]
    spelt = {
        label.encode().decode("latin-1") for label in labels if label and re.search(re.escape(label.encode()), body)
    }
    first: dict[frozenset[tuple[int, str]], int] = {}
    for row, fields in enumerate(table.records() if spelt else ()):
        if not spelt.isdisjoint(fields):
            first.setdefault(frozenset(each for each in enumerate(fields) if each[1] in spelt), row)
    return list(first.values())


def _refers_to(table: Rows, lookup: Rows) -> bool:
    """Whether a column of `table` has repeated values that all stand in a column of `lookup` without repeats."""
    if len(table) == len(lookup):
        return False
    keys = [values for values, repeats in lookup.distinct if not repeats]
    return any(np.isin(values, key).all() for key in keys for values, repeats in table.distinct if repeats)


def _rows(content: bytes, suffix: str) -> Rows | None:
    if suffix == ".json":
        return _json_rows(content)
    return _text_rows(content, suffix) if suffix in TEXT else None


def _json_rows(content: bytes) -> Rows | None:
    items = json.loads(content)
    if not isinstance(items, list):
        return None
    rows = [json.dumps(item).encode() for item in items]
    ends = np.cumsum([0, *map(len, rows)])
    return Rows(b"".join(rows), b"[", ends[:-1], ends[1:], separator=b",\n", tail=b"]")


def _text_rows(content: bytes, suffix: str) -> Rows | None:
    def lines() -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(content), "latin-1", newline="")  # only the delimiters and quotes matter

    delimiter, position = max(DELIMITERS, key="".join(islice(lines(), SNIFFED_LINES)).count), 0

    def records(source: Iterator[str]) -> Iterator[list[str]]:
        is_sheet = suffix in (".csv", ".tsv")
        return csv.reader(source, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if is_sheet else csv.QUOTE_NONE)

    def counted() -> Iterator[str]:
        nonlocal position
        for line in lines():
            position += len(line)
            yield line

    ends, widths = np.fromiter(((position, len(fields)) for fields in records(counted())), (np.int64, 2)).T
    if not widths.any():
        return None
    starts, width = np.append(0, ends[:-1]), int(np.bincount(widths[widths > 0]).argmax())
    first = next((int(at) for at in np.flatnonzero(widths == width) if not content.startswith(b"#", starts[at])), 0)
    has_header = not _is_numbers(content[starts[first] : ends[first]].replace(delimiter.encode(), b" "))
    body = first + has_header + np.flatnonzero(widths[first + has_header :])

    def fields_by_row() -> Iterator[list[str]]:
        rest = filter(None, islice(records(lines()), first + has_header, None))
        return ((fields + [""] * width)[:width] for fields in rest)

    return Rows(
        content, content[: ends[first] if has_header else starts[first]], starts[body], ends[body], fields_by_row, width
    )


def _is_numbers(line: bytes) -> bool:
    try:
        return bool([float(word) for word in line.removeprefix(b"\xef\xbb\xbf").split()])
    except ValueError:
        return False
