"""A solution notebook, split into what students get and what they must write."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Literal

from grader.checks.check import Check
from grader.checks.source.code import Statement
from grader.checks.source.selfcheck import PASSED_OVER
from grader.course.lessons.declared_cells import Declarations
from grader.course.lessons.markers import Split
from grader.course.lessons.modules import Definition
from grader.intake.notebook import Cell, code_of


@dataclass(frozen=True)
class Step:
    """The work that a check judges."""

    task: int  # the last of the students' cells that it comes from; 0 if there is none
    end: int  # the cell after which its answers stand
    answers: tuple[str, ...]  # the names that a repair run binds if it fails
    sources: tuple[str, ...] = ()  # the earlier checks that the solution computes it from
    way: tuple[Statement, ...] = ()  # the solution's statements that lead to it
    is_test: bool = False
    by_products: tuple[str, ...] = ()  # what else its task makes on the way to the answer
    cell: int = 0  # after which it is judged
    definitions: tuple[Definition, ...] = ()  # the students' work in modules that no earlier check judges

    @property
    def all_names(self) -> tuple[str, ...]:
        return self.answers + self.by_products


@dataclass(kw_only=True)
class Lesson:
    solution: list[Cell] = field(default_factory=list)  # as a student with full marks would hand it in
    # The same cells with the same numbers. One that students do not get is blank in both.
    handout: list[Cell] = field(default_factory=list)
    tasks: set[int] = field(default_factory=set)  # the cells that students fill in
    splits: list[Split] = field(default_factory=list)  # of the cells, which say what students must not see
    declarations: Declarations = field(default_factory=Declarations)
    imported: list[Check] = field(default_factory=list)  # checks in another tool's form
    task_of: dict[str, int] = field(default_factory=dict)  # by automatic check: the cell after which it is judged
    shown_after: dict[str, int] = field(default_factory=dict)  # the same for its self-check, where that is another
    steps: dict[str, Step] = field(default_factory=dict)  # by check of ours; another tool's have none
    answer_of: dict[str, int] = field(default_factory=dict)  # by question for a person: the cell of its answer
    tool: Literal["", "nbgrader", "otter"] = ""  # in whose format it is written, if not in ours
    # Beside a folder of otter's tests, the notebook may be the students' own, or one that could hold unmarked answers.
    origin: Literal["solution", "handout", "unknown"] = "solution"
    answer_ends: dict[str, int] = field(default_factory=dict)  # the last cell of an answer that has several
    locked: set[int] = field(default_factory=set)  # code cells that run as they were given, whatever a student did
    test_cells: dict[str, int] = field(default_factory=dict)  # by check: the handout's cell that is the test itself
    # By check: its name in otter, and whether otter's handout has a cell that runs it.
    otter_questions: dict[str, tuple[str, bool]] = field(default_factory=dict)
    before_each_cell: str = ""  # code that sets seeds
    environment: dict[str, str] = field(default_factory=dict)  # the variables that its tool sets while it grades
    remarks: list[str] = field(default_factory=list)  # for whoever imports it

    def add(self, parts: Split) -> None:
        self.solution.append(parts.solution)
        self.handout.append(parts.handout)
        self.splits.append(parts)
        if parts.is_task:
            self.tasks.add(parts.cell.number)

    @cached_property
    def given_code(self) -> set[str]:
        """The sources of the cells that students get and need not change."""
        return {source.strip() for number, source in code_of(self.handout).items() if number not in self.tasks}


def opening_given_cells(cells: Mapping[int, str], lessons: Collection[Lesson]) -> int:
    """How many cells at the start hold nothing but the instructor's text."""

    def is_given(source: str) -> bool:
        return source == PASSED_OVER or any(source.strip() in lesson.given_code for lesson in lessons)

    return len(list(takewhile(is_given, cells.values())))
