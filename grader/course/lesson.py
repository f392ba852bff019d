"""A solution notebook, split into what students get and what they must write."""

from dataclasses import dataclass, field

from grader.checks.marked import MarkedCheck
from grader.checks.test import TestCheck
from grader.course.declared_cells import Declarations
from grader.intake.notebook import Cell


@dataclass(kw_only=True)
class Lesson:
    solution: list[Cell]  # as a student with full marks would hand it in
    handout: list[Cell]  # the same cells with the same numbers; one that students do not get is blank in both
    tasks: set[int]  # the cells that students fill in
    secret_lines: list[str]
    declarations: Declarations = field(default_factory=Declarations)
    imported: list[TestCheck | MarkedCheck] = field(default_factory=list)  # checks in another tool's form
    task_of: dict[str, int] = field(default_factory=dict)  # by automatic check: the cell after which it is judged
    answer_of: dict[str, int] = field(default_factory=dict)  # by question for a person: the cell of its answer
    keeps_modules: bool = False  # the course's .py files run, and not the student's copies
