"""References that come from running the solution notebook, in the same way as a student's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from grader.checks import blame
from grader.checks.needs import Calls, Needs
from grader.checks.notebook import Notebook
from grader.checks.observations import Observation, Run
from grader.checks.source.code import Code
from grader.checks.source.selfcheck import PASSED_OVER
from grader.checks.unconfirmed import costs_nothing
from grader.course.data.typed import replace_typed
from grader.course.lessons.lesson import Lesson, opening_given_cells
from grader.execute.job import Job
from grader.intake.notebook import code_of
from grader.limits import Limits

Execute = Callable[[Job], Run]


@dataclass
class Observed:
    values: dict[str, Observation] = field(default_factory=dict)
    calls: dict[str, list[Observation]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)  # by name: what went wrong on the way to it
    read: set[str] = field(default_factory=set)


@dataclass
class Solution:
    execute: Execute
    lessons: Sequence[Lesson]
    limits: Limits
    typed: Mapping[str, Any]  # the published values of the inputs that stand in its cells
    uploads: list[str]  # its data files
    published: dict[int, Run] = field(default_factory=dict)  # by the lesson's position: its first run

    def observe(
        self,
        names: Sequence[str],
        calls: Mapping[str, Sequence[tuple[Any, ...]]],
        inputs: Mapping[str, Any],
        files: dict[str, bytes],
        *,
        seed: int = 0,
        is_for_students: bool = False,
    ) -> Observed:
        """A check's name is read where its task ends, and any other where the last task does.

        The first call is for the published data. On data that students will run on too, it leaves them its checkpoint.
        """
        observed = Observed()
        for position, lesson in enumerate(self.lessons):
            last = max(lesson.task_of.values(), default=0)
            others = {name for other in self.lessons for name in other.task_of} - lesson.task_of.keys()
            ends = {name: lesson.task_of.get(name, last) for name in [*names, *calls] if name not in others}
            if not ends or not last:
                continue
            cells = replace_typed(code_of(lesson.solution), self.typed, inputs).cells
            own_calls = tuple(Calls(name, ends[name], 0, list(calls[name])) for name in calls if name in ends)
            data_check = {len(lesson.solution) + 1: PASSED_OVER} if self.uploads else {}  # as in the handout
            opening = {
                number: source for number, source in code_of(lesson.solution).items() if number <= min(ends.values())
            }
            job = Job(
                cells=data_check | {number: source for number, source in cells.items() if number <= max(ends.values())},
                shared=opening_given_cells(data_check | opening, [lesson]) if is_for_students else 0,
                files=files,
                uploads=self.uploads,
                needs=Needs(names=frozenset(ends.keys() - calls.keys()), calls=own_calls),
                limits=self.limits,
                seed=seed,
                undrawn=frozenset([*data_check, *cells]),
            )
            if position in self.published:
                job = replace(job, keeps_outputs=False).going_like(self.published[position])
            run = self.execute(job)
            self.published.setdefault(position, run)
            _note(observed, run, ends, Notebook(Code(cells)), lesson)
        return observed


def _note(observed: Observed, run: Run, ends: Mapping[str, int], notebook: Notebook, lesson: Lesson) -> None:
    observed.read |= run.read
    for found in run.observations:
        name = found.place.name
        if found.place.seen == "called":
            observed.calls.setdefault(name, []).append(found)
        elif name in ends and found.place.is_variable(name) and found.place.cell <= ends[name]:
            observed.values[name] = found
    failures = [failure for failure in run.failures if not costs_nothing(failure, notebook.code)]
    for name, end in ends.items():
        setting = [each for each in notebook.code.statements if each.cell <= end and name in each.changes]
        way = {each for each in notebook.code.way_to(setting[-1:]) if not each.only_looks}
        # A given cell may raise on purpose. The code that students must write does not, whatever it seems to touch.
        in_a_task = (each for each in failures if each.cell in lesson.tasks and each.cell <= end)
        if failure := blame.first_on(way, failures, notebook) or next(in_a_task, None):
            observed.errors[name] = f"cell {failure.cell} raised {blame.spelt(failure)}"
