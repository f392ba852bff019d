"""Data that is typed into cells: recognised by its values, and replaced.

The code is read as one stream of numbers, so it does not matter whether they stand in lists, tuples,
dicts, calls, strings or a cell magic.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from grader.checks.values.forms import is_frame

# Neither pattern backtracks, so no cell can stall the worker.
NUMBER = r"(?:(?<![\w.])|(?<=\\[nrt]))(?:(?<![)\]])-)?(?>\d+\.?\d*|\.\d+)(?:[eE][-+]?\d++)?(?![^\WjJ]|\.)"
STRING_OR_COMMENT = (
    r"""(?s:('{3}|"{3}).*?(?:\1|\Z))|'(?>(?:\\.|[^'\\\n])*)'?|"(?>(?:\\.|[^"\\\n])*)"?|(?P<comment>#.*)"""
)
SHORTEST_RUN = 3  # numbers in a row that count as data; two may stand side by side in any code
SPARE_STRIDE = 4  # other numbers that may stand in each row, such as an id and a class
MAX_CODE = 5_000_000  # characters; beyond these limits nothing is recognised, and a person decides
MAX_OCCURRENCES = 50_000
MAX_ORDERS = 10  # of the rows, that are tried

Claims = dict[int, tuple[int, int]]  # position in the stream: (column, row)


@dataclass
class Replacement:
    cells: dict[int, str]
    found: set[str] = field(default_factory=set)  # inputs of which every number was recognised
    orders: list[list[int]] = field(default_factory=list)  # of the rows, where they were typed in another order


def columns_of(value: Any) -> list[list[float]]:
    try:
        data = np.asarray(value.select_dtypes("number") if is_frame(value) else value)
    except (ValueError, TypeError):  # rows of several lengths, or no array at all
        return []
    if data.dtype.kind not in "iuf" or data.size < SHORTEST_RUN:
        return []
    return list(data.reshape(len(data), -1).T.astype(float).tolist())


def replace_typed(cells: Mapping[int, str], published: Mapping[str, Any], hidden: Mapping[str, Any]) -> Replacement:
    result = Replacement(dict(cells))
    if not published or sum(map(len, cells.values())) > MAX_CODE:
        return result
    tokens = [(cell, match) for cell, source in cells.items() for match in _numbers_in(source)]
    stream: list[float | None] = [float(match[0]) for _, match in tokens]
    tables: dict[int, list[tuple[str, list[float], list[float]]]] = defaultdict(list)  # inputs of one length
    for name, value in published.items():
        for old, new in zip(columns_of(value), columns_of(hidden[name]), strict=True):
            tables[len(old)].append((name, old, new))
    numbers: dict[int, float] = {}
    for length, table in tables.items():
        claims = _locate(stream, [old for _, old, _ in table])
        for position, (column, row) in claims.items():
            numbers[position], stream[position] = table[column][2][row], None
        located = set(claims.values())
        complete = [all((column, row) in located for row in range(length)) for column in range(len(table))]
        names = [name for name, _, _ in table]
        missed = {name for name, is_complete in zip(names, complete, strict=True) if not is_complete}
        result.found |= set(names) - missed
        order = list(dict.fromkeys(row for _, (column, row) in sorted(claims.items()) if column == 0))
        if len(order) == length and order != sorted(order):
            result.orders.append(order)
    for cell, positions in groupby(sorted(numbers), key=lambda position: tokens[position][0]):
        result.cells[cell] = _rewritten(cells[cell], [(tokens[at][1], numbers[at]) for at in positions])
    return result


@functools.lru_cache(maxsize=256)  # each draw reads the same cells, and so does most of a class
def _numbers_in(source: str) -> list[re.Match[str]]:
    return list(re.finditer(NUMBER, _blank_comments(source)))


def _blank_comments(source: str) -> str:
    return re.sub(STRING_OR_COMMENT, lambda match: " " * len(match[0]) if match["comment"] else match[0], source)


def _rewritten(source: str, edits: list[tuple[re.Match[str], float]]) -> str:
    pieces, end = [], 0
    for match, number in edits:
        is_integer = number.is_integer() and match[0].lstrip("-").isdigit()
        pieces += [source[end : match.start()], str(int(number) if is_integer else number)]
        end = match.end()
    return "".join([*pieces, source[end:]])


def _locate(stream: Sequence[float | None], columns: list[list[float]]) -> Claims:
    """The surest reading first: the whole table, then whole columns, then whole rows, then columns in pieces."""
    values = {value for column in columns for value in column}
    positions = defaultdict(list)
    for position, value in enumerate(stream):
        if value in values:
            positions[value].append(position)
    claims: Claims = {}
    if sum(map(len, positions.values())) > MAX_OCCURRENCES:
        return claims
    length, strides = len(columns[0]), range(1, len(columns) + SPARE_STRIDE + 1)

    def runs(wanted: Sequence[tuple[int, int]], stride: int) -> Iterator[Claims]:
        """Each place where the wanted entries stand at this distance from each other, and none is claimed yet."""
        for start in positions[columns[wanted[0][0]][wanted[0][1]]]:
            places = range(start, start + stride * len(wanted), stride)
            if places[-1] < len(stream) and all(
                place not in claims and stream[place] == columns[column][row]
                for place, (column, row) in zip(places, wanted, strict=True)
            ):
                yield dict(zip(places, wanted, strict=True))

    def claim_if_complete(candidates: list[tuple[list[tuple[int, int]], int]], needed: int) -> None:
        """Claims all their runs, and gives them up again unless they hold `needed` different entries."""
        before = set(claims)
        for wanted, stride in candidates:
            for run in runs(wanted, stride):
                claims.update(run)
        if len({claims[place] for place in claims.keys() - before}) < needed:
            for place in claims.keys() - before:
                del claims[place]

    indices = range(len(columns))
    # Else, in a table of few values, one column's numbers are found among the others' and in the code that follows.
    claim_if_complete([([(column, row) for row in range(length) for column in indices], 1)], length * len(columns))
    if length >= SHORTEST_RUN:
        for order in _row_orders(stream, positions, columns):
            for column in indices:
                claim_if_complete([([(column, row) for row in order], stride) for stride in strides], length)
    if len(columns) > 1:
        for layout in (indices, indices[::-1]):
            rows = [([(column, row) for column in layout], 1) for row in range(length)]
            claim_if_complete(rows, length * len(columns))
    for column in indices:
        pieces = _pieces(stream, positions, columns[column])
        claim_if_complete([([(column, row) for row in range(*piece)], 1) for piece in pieces], length)
    return claims


def _row_orders(
    stream: Sequence[float | None], positions: Mapping[float, list[int]], columns: list[list[float]]
) -> list[tuple[int, ...]]:
    """The published order, and any other in which a column of distinct values stands."""
    length = len(columns[0])
    orders = {tuple(range(length)): None}
    for column in columns:
        rows = {value: row for row, value in enumerate(column)}
        if len(rows) < length:
            continue
        for start in [start for value in rows for start in positions[value]]:
            window = stream[start : start + length]
            if set(window) == rows.keys():
                orders[tuple(rows[value] for value in window if value is not None)] = None
    return list(orders)[:MAX_ORDERS]


def _pieces(
    stream: Sequence[float | None], positions: Mapping[float, list[int]], column: list[float]
) -> list[tuple[int, int]]:
    """The stretches of a column that stand together somewhere, as one class's values do; the longest first."""
    found = set()
    for start, value in enumerate(column):
        for position in positions[value]:
            if start and position and stream[position - 1] == column[start - 1]:
                continue  # this stretch began earlier
            size, longest = 1, min(len(column) - start, len(stream) - position)
            while size < longest and stream[position + size] == column[start + size]:
                size += 1
            if size >= SHORTEST_RUN:
                found.add((start, start + size))
    return sorted(found, key=lambda piece: (piece[0] - piece[1], piece))
