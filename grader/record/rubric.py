"""A question's rubric. A mark holds the points and words that its items gave, so no score depends on this table."""

import msgspec

from grader.record.rows import DECIMALS


class Item(msgspec.Struct, kw_only=True):
    id: int = 0
    assignment: str
    check: str
    points: float
    comment: str
    removed: bool = False
    version: int = 0  # counts its edits
    marker: str = ""  # who made the last one


def points_of(items: list[Item], most: float) -> float:
    """Items add up. Deductions with nothing to deduct from are taken from full marks."""
    points = [item.points for item in items]
    only_deducts = min(points) < 0 and max(points) <= 0
    start = most if only_deducts else 0
    return min(max(round(start + sum(points), DECIMALS), 0), most)


def comment_of(items: list[Item]) -> str:
    return "\n".join(item.comment for item in items if item.comment)
