"""All that a check may judge by: the notebook as it was handed in, its runs, and the reference."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from grader.checks.needs import Needs
from grader.checks.observations import NOTHING, Failure, Observation, Place, Run
from grader.checks.source.code import Code, Statement
from grader.checks.values.forms import Plain
from grader.checks.verdict import Verdict


@dataclass(frozen=True)
class SavedRun:
    """What one cell did for the student."""

    errors: frozenset[str]  # their classes; "" where the file does not say
    stdout: str
    results: list[tuple[str, str]]  # MIME type and text

    def raised(self, kind: str) -> bool:
        return kind in self.errors or "" in self.errors


@dataclass(frozen=True)
class Task:
    """Where a handout's task lies in a student's notebook."""

    cells: frozenset[int]
    end: int  # the last code cell up to its end; 0 if there is none


@dataclass
class Notebook:
    code: Code
    saved: Mapping[int, SavedRun] = field(default_factory=dict)  # of the cells that the student is known to have run
    given: frozenset[Statement] = frozenset()  # the handout's own
    tasks: Mapping[str, Task] = field(default_factory=dict)  # by check, where the notebook holds it
    answers: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # by question for a person: its cells
    tests_after: Mapping[str, int] = field(default_factory=dict)  # by check, where another tool fixes its place
    test_copies: Mapping[str, int] = field(default_factory=dict)  # by check: the student's unchanged cell for it
    elsewhere: frozenset[str] = frozenset()  # the checks of the assignment's other notebooks
    before_each_cell: str = ""  # code that sets seeds

    @cached_property
    def own(self) -> list[Statement]:
        return [statement for statement in self.code.statements if statement not in self.given]

    def sets(self, name: str) -> bool:
        return any(statement.sets(name) for statement in self.own)

    def is_own(self, place: Place) -> bool:
        return not self.given.issuperset(self.code.at(place.cell, place.step))

    def ends(self, name: str) -> list[int]:
        """The cells after which a name is judged: where its task ends, and where the notebook does."""
        if not self.code.cells:
            return []
        last = next(reversed(self.code.cells))
        end = self.tasks[name].end if name in self.tasks else 0
        return [end, last] if end not in (0, last) else [last]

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


@dataclass(frozen=True)
class Line:
    """The points (x, y) at which normal · (x, y) + offset is 0."""

    normal: Any
    offset: float = 0


@dataclass(frozen=True)
class KnownMistake:
    hint: str
    credit: float = 0  # its share of the points
    inputs: frozenset[str] = frozenset()  # that it is computed from


@dataclass
class Reference:
    """What the solver makes of one value on one set of data."""

    value: Plain
    mistakes: list[Plain]
    signs: list[Plain | Line]  # each shows that the step to the value was taken
    follow: Callable[[Mapping[str, Plain]], Plain | None]  # the value that other earlier answers would lead to

    @property
    def is_known(self) -> bool:
        """False where the solution has no answer on this data, as when no row is selected."""
        return self.value is not NOTHING


@dataclass
class Call:
    """The same for one call of a function."""

    arguments: tuple[Any, ...]
    value: Plain
    text: str
    mistakes: list[Plain]
    raises: str = ""  # the class of the exception that is the right result


@dataclass
class References:
    values: dict[str, Reference] = field(default_factory=dict)
    calls: dict[str, list[Call]] = field(default_factory=dict)
    conditions: dict[str, Callable[[Plain], bool]] = field(default_factory=dict)  # that an answer must satisfy

    def of(self, name: str) -> Sequence[Reference | Call]:
        return self.calls[name] if name in self.calls else [self.values[name]]


@dataclass
class HiddenRun:
    """A run on hidden data. No value or text from it may be quoted in a reason, since students read those."""

    notebook: Notebook
    run: Run
    cells: Mapping[int, str]  # with the hidden data typed in
    unreplaced: set[str] = field(default_factory=set)  # inputs that may still have had their published values

    @cached_property
    def _histories(self) -> dict[object, list[Observation]]:
        histories: dict[object, list[Observation]] = defaultdict(list)
        for found in self.run.observations:
            histories[found.place.holder, found.place.site, found.place.visit].append(found)
        return histories

    def at(self, place: Place, like: Plain) -> Plain | None:
        """What the same place held at the same moment. An unchanged value is not reported again."""
        history = self._histories.get((place.holder, place.site, place.visit), [])
        moment = self.notebook.moment
        end = bisect.bisect_right(history, moment(place), key=lambda old: moment(old.place))
        last_two = history[max(end - 2, 0) : end]  # one value may be reported in two forms
        latest = [old for old in last_two if old.place == last_two[-1].place]
        return next((old.value for old in latest if type(old.value) is type(like)), None)


@dataclass
class Shuffled:
    hidden: HiddenRun
    order: list[int]  # where each row stood before
    files: list[str]


class HiddenData(Protocol):
    runs: dict[int, HiddenRun]  # those made so far, by draw

    def references(self, draw: int) -> References: ...

    def run(self, draw: int) -> HiddenRun: ...

    @property
    def is_thinned(self) -> bool:
        """Whether the draws only leave out rows, and no author has vouched that every right method survives them."""

    def hangs_on_a_tie(self, name: str, draw: int) -> bool:
        """Whether the answer on this draw changes with the order of the rows, though the published one does not."""

    @property
    def reseeded(self) -> Callable[[int], HiddenRun]:
        """On the published data, with other random numbers."""

    @property
    def shuffled(self) -> Callable[[int], Shuffled]:
        """With the rows of each data file of this length in another order."""

    def test_results(self) -> Run:
        """Of all tests, in a run whose outputs nobody is shown."""

    @property
    def closer_look(self) -> Callable[[int], HiddenRun]:
        """A draw's run again, with its outputs, and with `unreplaced` worked out."""


class Check(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def label(self) -> str: ...

    @property
    def points(self) -> float: ...

    def needs(self, notebook: Notebook, references: Callable[[int], References], draws: range) -> Needs:
        """What to observe, in a run that stands for these draws of the data."""

    def judge(self, work: "Work", earlier: Mapping[str, Verdict]) -> Verdict: ...

    def is_answer(self, value: Plain, published: References) -> bool: ...


@dataclass
class Work:
    notebook: Notebook
    run: Run
    published: References
    hidden: HiddenData
    checks: Mapping[str, Check]
    refuted_by: dict[Observation, int] = field(default_factory=dict)  # the draw on which a place went wrong
    refuting_draws: dict[str, set[int]] = field(default_factory=dict)  # by check

    def refute(self, check: str, found: Iterable[Observation], draw: int) -> None:
        for each in found:
            self.refuted_by[each] = draw
            self.refuting_draws.setdefault(check, set()).add(draw)

    def judge(self) -> dict[str, Verdict]:
        verdicts: dict[str, Verdict] = {}
        for name, check in self.checks.items():
            verdicts[name] = check.judge(self, verdicts)
        return verdicts
