"""Data files as rows that can be left out or reordered. Every row that stays keeps its bytes."""

import csv
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

FEWEST_ROWS = 4  # a file with fewer has no quarter to leave out
SNIFFED_LINES = 50  # in which the commonest delimiter is taken for the file's
DELIMITERS = ",;\t"
TEXT = {".csv", ".tsv", ".txt", ".dat", ".data", ".jsonl"}
# The share of rows that each draw leaves out. Four quarters reach every row, and so any largest value. The halves
# change what only a large change does, such as which group comes first.
PARTS = [(0, 4), (1, 4), (2, 4), (3, 4), (0, 2), (1, 2), (0, 2), (1, 2)]
ORDERS = [0, 0, 0, 0, 1, 1, 2, 2]  # which shuffle each of them cuts


@dataclass
class Rows:
    head: bytes  # a title, comments and the header
    rows: list[bytes]
    columns: dict[str, list[str]]
    separator: bytes = b""
    tail: bytes = b""

    def only(self, positions: Sequence[int]) -> bytes:
        return self.head + self.separator.join(self.rows[position] for position in positions) + self.tail


def read_rows(files: Mapping[str, bytes]) -> dict[str, Rows]:
    """Of those files that have rows."""
    found = {}
    for name, content in files.items():
        suffix = PurePosixPath(name).suffix.lower()
        with suppress(ValueError, csv.Error):
            rows = _rows(content, suffix)
            if rows and len(rows.rows) >= FEWEST_ROWS:
                found[name] = rows
    return found


def thinned(tables: Mapping[str, Rows], draw: int, secret: int) -> dict[str, list[int]]:
    """The rows that stay. Files of one length lose the same ones, and a table that another refers to stays whole."""
    part, parts = PARTS[draw % len(PARTS)]
    order = draw // len(PARTS), ORDERS[draw % len(PARTS)]
    kept = {}
    for name, table in tables.items():
        if not any(_refers_to(other, table) for other in tables.values()):
            shuffle = np.random.default_rng([secret, *order]).permutation(len(table.rows))
            kept[name] = np.flatnonzero(shuffle % parts != part).tolist()
    return kept


def _refers_to(table: Rows, lookup: Rows) -> bool:
    """Whether a column of `table` has repeated values that all stand in a column of `lookup` without repeats."""
    if len(table.rows) == len(lookup.rows):
        return False
    keys = [set(values) for values in lookup.columns.values() if len(set(values)) == len(values)]
    repeating = (set(values) for values in table.columns.values() if len(set(values)) < len(values))
    return any(values <= key for values in repeating for key in keys)


def _rows(content: bytes, suffix: str) -> Rows | None:
    if suffix == ".json":
        return _json_rows(content)
    return _text_rows(content, suffix) if suffix in TEXT else None


def _json_rows(content: bytes) -> Rows | None:
    items = json.loads(content)
    if not isinstance(items, list):
        return None
    rows = [json.dumps(item).encode() for item in items]
    return Rows(head=b"[", rows=rows, columns={}, separator=b",\n", tail=b"]")


def _text_rows(content: bytes, suffix: str) -> Rows | None:
    lines = (content.rstrip(b"\r\n") + b"\n").splitlines(keepends=True)
    is_sheet = suffix in (".csv", ".tsv")
    texts = [line.decode("latin-1") for line in lines]  # only the delimiters and quotes matter
    delimiter = max(DELIMITERS, key="".join(texts[:SNIFFED_LINES]).count)
    reader = csv.reader(texts, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if is_sheet else csv.QUOTE_NONE)
    records, start = [], 0
    for fields in reader:
        records.append((b"".join(lines[start : reader.line_num]), fields))
        start = reader.line_num
    width = Counter(len(fields) for _, fields in records).most_common(1)[0][0]
    first = next((at for at, (line, fields) in enumerate(records) if len(fields) == width and line[:1] != b"#"), 0)
    has_header = not _is_numbers(records[first][0].replace(delimiter.encode(), b" "))
    first_row = first + 1 if has_header else first
    head = records[:first_row]
    body = [(line, fields) for line, fields in records[first_row:] if fields]
    regular = [fields for _, fields in body if len(fields) == width]
    columns = {str(index): [fields[index] for fields in regular] for index in range(width)}
    return Rows(b"".join(line for line, _ in head), [line for line, _ in body], columns)


def _is_numbers(line: bytes) -> bool:
    try:
        return bool([float(word) for word in line.removeprefix(b"\xef\xbb\xbf").split()])
    except ValueError:
        return False
