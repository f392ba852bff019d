"""Pairs of hand-ins that share rare passages of their own code."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from grader import files
from grader.checks.source.passages import Piece
from grader.record.rows import Passage, Row, Similar

RARE = 6  # a passage that more students have is something that the class writes
RARE_IN_A_SMALL_CLASS = 0.25  # of the students, though two always count as few
# Honest students meet in a line or two. A pair needs about five lines that hardly anyone else has,
# and these must be a fair part of all that one of the two wrote.
LEAST_WINDOWS = 60
LEAST_SHARE = 0.3
MAX_PASSAGES = 12  # that are shown


def save_pieces(state: Path, hand_in: int, pieces: list[Piece]) -> None:
    files.replace(state / "pieces" / f"{hand_in}.msgpack", msgspec.msgpack.encode(pieces), sync=False)


def read_pieces(state: Path, hand_in: int) -> list[Piece]:
    """Empty for a result from format 1, until it is graded again."""
    try:
        return msgspec.msgpack.decode((state / "pieces" / f"{hand_in}.msgpack").read_bytes(), type=list[Piece])
    except (FileNotFoundError, msgspec.DecodeError):
        return []


def similar_pairs(rows: Sequence[Row], pieces: Mapping[int, Sequence[Piece]]) -> list[Similar]:
    """`rows` are those of one assignment, and `pieces` are by hand-in. No step visits every pair."""
    owners = {row.hand_in: row for row in reversed(rows) if row.counted}  # a group's work stands once
    windows = {number: {window for piece in pieces.get(number, ()) for window in piece.windows} for number in owners}
    holders = defaultdict(list)
    for number, own in sorted(windows.items()):
        for window in own:
            holders[window].append(number)
    most = max(2, min(RARE, RARE_IN_A_SMALL_CLASS * len(owners)))
    rare = {window for window, numbers in holders.items() if len(numbers) <= most}
    shared = Counter(pair for window in rare for pair in itertools.combinations(holders[window], 2))
    found = []
    for (one, other), count in shared.items():
        share = count / min(len(windows[one]), len(windows[other]))
        if count >= LEAST_WINDOWS and share >= LEAST_SHARE:
            first, second = sorted((owners[one], owners[other]), key=lambda row: row.student)
            similar = Similar(
                assignment=first.assignment,
                students=(first.student, second.student),
                hand_ins=(first.hand_in, second.hand_in),
                share=round(share, 2),
                passages=_passages(pieces[first.hand_in], pieces[second.hand_in], rare),
            )
            found.append(similar)
    return sorted(found, key=lambda each: (-each.share, each.students))


def _passages(one: Sequence[Piece], other: Sequence[Piece], rare: set[int]) -> list[Passage]:
    """For each pair of cells, the statements with a shared window, each side in its own order."""
    cells_with = defaultdict(set)
    for piece in other:
        for window in rare.intersection(piece.windows):
            cells_with[window].add(piece.cell)
    shared = defaultdict[tuple[int, int], set[int]](set)
    for piece in one:
        for window in cells_with.keys() & piece.windows:
            for cell in cells_with[window]:
                shared[piece.cell, cell].add(window)

    def code(pieces: Sequence[Piece], cell: int, windows: set[int]) -> str:
        return "\n".join(piece.code for piece in pieces if piece.cell == cell and not windows.isdisjoint(piece.windows))

    return [
        Passage((ours, theirs), (code(one, ours, windows), code(other, theirs, windows)))
        for (ours, theirs), windows in sorted(shared.items())[:MAX_PASSAGES]
    ]
