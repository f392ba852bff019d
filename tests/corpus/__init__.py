"""Made-up submissions to the two assignments, each with the verdict it must get (model-labelled).

A verdict names only the checks whose outcome is certain; the others may go either way.
Each module holds a list `CASES`. A student's name is unique within an assignment, across all the modules.
"""

from dataclasses import dataclass
from textwrap import dedent


@dataclass
class Case:
    assignment: str
    student: str
    cells: list[str]
    verdict: dict[str, bool]

    def __post_init__(self) -> None:
        self.cells = [dedent(cell).strip() for cell in self.cells]


def lda(student: str, *cells: str, **verdict: bool) -> Case:
    return Case("chapter8", student, list(cells), verdict)


def cancer(student: str, *cells: str, **verdict: bool) -> Case:
    return Case("breast_cancer", student, list(cells), verdict)
