"""A score on the scale of an LMS, and a feedback page that shows it."""

from pathlib import Path
from typing import NamedTuple

from grader.errors import GradeError
from grader.record.rows import Row
from grader.sheets.cells import decimal

DECIMALS = 2  # of a score in a gradebook
PLACE = b"<!-- scale -->"  # in a feedback page, after its own score


class Scaled(NamedTuple):
    score: float
    full: float

    @property
    def capped(self) -> "Scaled":
        return Scaled(min(self.score, round(self.full, DECIMALS)), self.full)

    def __str__(self) -> str:
        return f"{decimal(self.score)} / {decimal(self.full)}"


def scaled(row: Row, full: float | None = None) -> Scaled:
    assert row.score is not None
    full = full or row.max_score
    return Scaled(round(row.score * full / row.max_score, DECIMALS), full)


def page_of(row: Row, results: Path, score: Scaled) -> bytes:
    path = (results / row.feedback).resolve()
    if not path.is_file() or not path.is_relative_to(results.resolve()):
        raise GradeError(f"{results} holds no feedback page for {row.student}. Run `grade` again to write it.")
    return path.read_bytes().replace(PLACE, b"" if score == scaled(row) else f" → {score}".encode(), 1)
