"""References that come from running the solution notebook, in the same way as a student's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from grader.checks import blame
from grader.checks.needs import Calls, Needs
from grader.checks.observations import Observation, Run
from grader.checks.source.code import Code
from grader.checks.work import Notebook
from grader.course.data.typed import replace_typed
from grader.course.lessons.lesson import Lesson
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

    def observe(
        self,
        names: Sequence[str],
        calls: Mapping[str, Sequence[tuple[Any, ...]]],
        inputs: Mapping[str, Any],
        files: dict[str, bytes],
        seed: int = 0,
    ) -> Observed:
        """A check's name is read where its task ends, and any other where the last task does."""
        observed = Observed()
        for lesson in self.lessons:
            cells = replace_typed(code_of(lesson.solution), self.typed, inputs).cells
            code, last = Code(cells), max(lesson.task_of.values(), default=0)
            others = {name for other in self.lessons for name in other.task_of} - lesson.task_of.keys()
            ends = {name: lesson.task_of.get(name, last) for name in [*names, *calls] if name not in others}
            if not ends or not last:
                continue
            own_calls = tuple(Calls(name, ends[name], 0, list(calls[name])) for name in calls if name in ends)
            job = Job(
                cells={number: source for number, source in cells.items() if number <= max(ends.values())},
                files=files,
                needs=Needs(names=frozenset(ends.keys() - calls.keys()), calls=own_calls),
                limits=self.limits,
                seed=seed,
                hidden=True,
                keeps_outputs=False,
            )
            _note(observed, self.execute(job), ends, Notebook(code))
        return observed


def _note(observed: Observed, run: Run, ends: Mapping[str, int], notebook: Notebook) -> None:
    observed.read |= run.read
    for found in run.observations:
        name = found.place.name
        if found.place.seen == "called":
            observed.calls.setdefault(name, []).append(found)
        elif name in ends and found.place.is_variable(name) and found.place.cell <= ends[name]:
            observed.values[name] = found
    for name, end in ends.items():
        setting = [each for each in notebook.code.statements if each.cell <= end and name in each.changes]
        way = {each for each in notebook.code.way_to(setting[-1:]) if not each.only_looks}
        if failure := blame.first_on(way, run.failures, notebook):
            observed.errors[name] = f"cell {failure.cell} raised {blame.spelt(failure)}"
