"""A notebook as it was handed in: its code, where the tasks lie, and what the student saw when they ran it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from grader.checks.observations import Failure, Place
from grader.checks.source.code import Code, Statement, is_only_self_check


@dataclass(frozen=True)
class SavedRun:
    """What one cell did for the student."""

    errors: frozenset[str]  # their classes; "" where the file does not say
    stdout: str
    results: list[tuple[str, str]]  # MIME type and text

    def raised(self, kind: str) -> bool:
        return kind in self.errors or "" in self.errors


SILENT = SavedRun(frozenset(), "", [])


@dataclass(frozen=True)
class SelfCheck:
    """What a check's own cell told the student. There is none where it was not run, or could not tell."""

    cell: int
    has_passed: bool


@dataclass(frozen=True)
class Task:
    """Where a handout's task lies in a student's notebook."""

    cells: frozenset[int]
    end: int  # the last code cell up to its end; 0 if there is none
    answered: int = 0  # the same for the cell that sets its answers, which for a test may be an earlier one


@dataclass
class Notebook:
    code: Code
    saved: Mapping[int, SavedRun] = field(default_factory=dict)  # of the cells that the student is known to have run
    given: frozenset[Statement] = frozenset()  # the handout's own
    tasks: Mapping[str, Task] = field(default_factory=dict)  # by check, where the notebook holds it
    answers: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # by question for a person: its cells
    tests_after: Mapping[str, int] = field(default_factory=dict)  # by check, where another tool fixes its place
    self_checks: Mapping[str, SelfCheck] = field(default_factory=dict)  # by check
    elsewhere: frozenset[str] = frozenset()  # the checks of the assignment's other notebooks
    lacking: tuple[str, ...] = ()  # the modules that students write, where the hand-in has none
    before_each_cell: str = ""  # code that sets seeds
    retried: frozenset[str] = frozenset()  # the checks that are also tried where the notebook ends

    @cached_property
    def own(self) -> list[Statement]:
        return [statement for statement in self.code.statements if statement not in self.given]

    def sets(self, name: str) -> bool:
        return any(statement.sets(name) for statement in self.own)

    def is_own(self, place: Place) -> bool:
        return not self.given.issuperset(self.code.at(place.cell, place.step))

    @cached_property
    def last(self) -> int:
        """The last cell that does anything here; 0 if there is none."""
        cells = self.code.cells
        return next((cell for cell in reversed(cells) if not is_only_self_check(cells[cell])), 0)

    def ends(self, name: str) -> list[int]:
        """The cells after which a name is judged: where its task ends, or else the notebook, or both."""
        end = self.tasks[name].end if name in self.tasks else 0
        if not end:
            return [self.last] if self.last else []
        is_followed = self.code.position[end] < self.code.position.get(self.last, 0)
        return [end, self.last] if is_followed and name in self.retried else [end]

    def moment(self, place: Place) -> tuple[int, int]:
        return self.code.moment(place.cell, place.step)

    def way_to(self, place: Place) -> list[Statement]:
        return self.code.way_to(self.code.at(place.cell, place.step))

    def last_setting(self, name: str) -> list[Statement]:
        """For each of the name's ends, the last statement that sets it by then."""
        setting = [statement for statement in self.code.statements if statement.sets(name)]
        position = self.code.position
        by_end = ([each for each in setting if position[each.cell] <= position[end]] for end in self.ends(name))
        return [statements[-1] for statements in by_end if statements]

    def own_after(self, cell: int) -> list[Statement]:
        """The student's statements in the cells that run after this one."""
        position = self.code.position
        return [statement for statement in self.own if position[statement.cell] > position[cell]]

    def cells_of_other_tasks(self, name: str) -> set[int]:
        cells = {cell for task in self.tasks.values() for cell in task.cells}
        return cells - self.tasks[name].cells if name in self.tasks else cells

    def lost_to(self, failure: Failure) -> list[Statement]:
        """The statements that an error kept from finishing."""
        failing = self.code.at(failure.cell, failure.step)
        if failure.went_on or not failing:
            return failing
        return self.code.in_cell[failure.cell][failing[0].step - 1 :]
