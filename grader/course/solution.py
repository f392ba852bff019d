"""References that come from running the solution notebook, in the same way as a student's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from grader.checks import blame
from grader.checks.by_name.unconfirmed import costs_nothing
from grader.checks.needs import Calls, Needs
from grader.checks.notebook import Notebook
from grader.checks.observations import Observation, Run
from grader.checks.source.code import Code
from grader.checks.source.selfcheck import PASSED_OVER
from grader.course.data.inputs import Data, with_variables
from grader.course.declared import Input
from grader.course.lessons.declared_cells import MISTAKE
from grader.course.lessons.lesson import Lesson, opening_given_cells
from grader.execute.job import Job, Reseeding
from grader.limits import Limits

Execute = Callable[[Job], Run]
Arguments = Mapping[str, Sequence[tuple[Any, ...]]]  # of each call, by function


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
    inputs: Mapping[str, Input]
    uploads: list[str]  # its data files
    modules: dict[str, bytes]  # in place of their stubs
    published: dict[int, Run] = field(default_factory=dict)  # by the lesson's position: its first run

    def observe(
        self, names: Sequence[str], calls: Arguments, data: Data, *, seed: int = 0, is_for_students: bool = False
    ) -> Observed:
        """A check's name is read where its task ends, and any other where the last task does.

        The first call is for the published data. On data that students will run on too, it leaves them its checkpoint.
        """
        observed = Observed()
        for position, lesson in enumerate(self.lessons):
            last = max(lesson.task_of.values(), default=0)
            others = {name for other in self.lessons for name in other.task_of} - lesson.task_of.keys()
            ends = {name: lesson.task_of.get(name, last) for name in [*names, *calls] if name not in others}
            if ends and last:
                job = self._job(position, ends, data, seed=seed, is_shared=is_for_students)
                run = self.execute(replace(job, needs=_needs(ends, calls)))
                self.published.setdefault(position, run)
                _note(observed, run, ends, Notebook(Code(job.cells)), lesson)
        return observed

    def observe_mistakes(
        self, mistakes: Mapping[str, tuple[Lesson, int, str]], calls: Arguments, data: Data
    ) -> Observed:
        """Each is named, and has its cell and code. They get a run of their own, so that none disturbs an answer."""
        observed = Observed()
        for position, lesson in enumerate(self.lessons):
            if ends := {name: cell for name, (home, cell, _) in mistakes.items() if home is lesson}:
                added = [(ends[name], f"{mistakes[name][2]}\n{name} = {MISTAKE}\ndel {MISTAKE}") for name in ends]
                job = self._job(position, ends, data, added=added)
                run = self.execute(replace(job, needs=_needs(ends, calls)))
                _note(observed, run, ends, Notebook(Code(job.cells)), lesson)
        return observed

    def export(self, data: Data, seed: int = 0) -> dict[tuple[str, str], bytes]:
        """What each task gives, by check and name, pickled for a repair run. It lacks what cannot be pickled."""
        exports: dict[tuple[str, str], bytes] = {}
        for position, lesson in enumerate(self.lessons):
            steps = lesson.steps.items()
            if wanted := {(check, name): (step.end, name) for check, step in steps for name in step.all_names}:
                job = self._job(
                    position,
                    {check: step.end for check, step in steps if step.answers},
                    data,
                    seed=seed,
                    is_shared=True,
                )
                got = self.execute(replace(job, exports=frozenset(wanted.values()), keeps_outputs=False)).exports
                exports |= {key: got[place] for key, place in wanted.items() if place in got}
        return exports

    def _job(
        self,
        position: int,
        ends: Mapping[str, int],
        data: Data,
        *,
        seed: int = 0,
        is_shared: bool = False,
        added: Sequence[tuple[int, str]] = (),
    ) -> Job:
        lesson = self.lessons[position]
        code = {cell.number: cell.source for cell in lesson.solution if cell.kind == "code"}
        for cell, more in added:
            code[cell] = f"{code[cell]}\n{more}"
        code = {number: source for number, source in code.items() if source.strip() and number <= max(ends.values())}
        data_check = {len(lesson.solution) + 1: PASSED_OVER} if self.uploads else {}  # as in the handout
        opening = {number: source for number, source in code.items() if number <= min(ends.values())}
        given, placed = opening_given_cells(data_check | opening, [lesson]), with_variables(code, self.inputs, data)
        job = Job(
            cells=data_check | placed.cells,
            shared=given if is_shared or seed else 0,
            files=data.files | self.modules,
            sample=data.sample,
            bindings=placed.bindings,
            uploads=self.uploads,
            limits=self.limits,
            reseeding=Reseeding(seed, given) if seed else None,
            undrawn=frozenset([*data_check, *code]),
        )
        earlier = self.published.get(position)
        return replace(job, keeps_outputs=False).going_like(earlier) if earlier else job


def _needs(ends: Mapping[str, int], calls: Arguments) -> Needs:
    own_calls = tuple(Calls(name, ends[name], 0, list(calls[name])) for name in calls if name in ends)
    return Needs(names=frozenset(ends.keys() - calls.keys()), calls=own_calls)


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
        failure = blame.first_on(way, failures, notebook) or next(in_a_task, None)
        if failure or name not in observed.values.keys() | observed.calls.keys():  # a failed import explains the rest
            failure = next((each for each in failures if each.lack and each.cell <= end), failure)
        if "overflow" in run.flags:  # then the last value that was reported may be an earlier one
            observed.errors[name] = "the solution's answers take more than values_mb. Raise that limit, or check less"
        if failure:
            observed.errors[name] = f"cell {failure.cell} raised {blame.spelt(failure)}"
