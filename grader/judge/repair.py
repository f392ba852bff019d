"""One mistake costs once. A repair run binds the right earlier answers, to see whether later work then passes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from grader.checks import blame
from grader.checks.notebook import Notebook
from grader.checks.reason import because
from grader.checks.verdict import Doubt, Verdict, doubt_for, failed, passed
from grader.course.lessons.lesson import Step
from grader.course.lessons.modules import Definition, Module, definitions_in
from grader.execute.job import AFTER_THE_CELL, Bindings

FOLLOWED = "followed_through"
Moments = dict[tuple[int, int], list[tuple[str, str]]]  # which check's name to bind, by the cell and step after which


@dataclass(frozen=True)
class Repair:
    """For one check. Its runs hold no answer of its own task or a later one."""

    check: str
    sources: list[str]  # the earlier checks that are repaired
    moments: Moments
    definitions: tuple[Definition, ...]  # that take the place of the student's own in their modules


def repairs_for(
    name: str, steps: Mapping[str, Step], verdicts: Mapping[str, Verdict], notebook: Notebook
) -> list[Repair]:
    """None unless the student has worked on this task, after one that they got wrong or rounded.

    The first binds the answers alone, since a student may use the solution's other names for something else.
    """
    if name not in steps or name not in notebook.tasks or not _is_attempted(name, steps[name], notebook):
        return []
    sources, moments, wider, definitions = [], defaultdict(list), defaultdict(list), list[Definition]()
    before = list(steps)[: list(steps).index(name)]
    for other, step in steps.items():
        if verdicts[other].outcome == "passed" and not verdicts[other].is_rounded:
            continue
        end = notebook.tasks[other].answered if other in notebook.tasks else 0
        is_earlier = step.task < steps[name].task and step.end < steps[name].end
        is_above_in_its_cell = other in steps[name].sources and step.task == steps[name].task and notebook.sets(name)
        is_earlier_in_a_module = other in before and bool(steps[name].definitions or step.cell < steps[name].task)
        if step.definitions and is_earlier_in_a_module:
            sources.append(other)
            definitions += step.definitions
            continue
        if not (is_earlier or is_above_in_its_cell):
            continue
        sources.append(other)
        for answer in step.answers:
            for moment in _moments(answer, end, notebook, is_earlier=is_earlier):
                moments[moment].append((other, answer))
                wider[moment].append((other, answer))
        for each in sorted(_read_after(end, notebook).intersection(step.by_products)) if is_earlier and end else ():
            wider[end, AFTER_THE_CELL].append((other, each))
    tries = [moments, wider] if wider != moments else [moments]
    return [Repair(name, sources, dict(each), tuple(definitions)) for each in tries if each or definitions]


def with_definitions(files: dict[str, bytes], repair: Repair, modules: Mapping[str, Module]) -> dict[str, bytes]:
    """The student's files, where each definition is followed by the solution's. That brings only what it uses."""
    files = dict(files)
    for file, name in (each for each in repair.definitions if each[0] in files):
        old = files[file]
        lines = old.decode(errors="replace").splitlines()
        end = max((each.stop for each in definitions_in("\n".join(lines), [name])), default=len(lines))
        lines.insert(
            end, f"exec({modules[file].needed_for(name)!r}, _right := dict(globals())); {name} = _right[{name!r}]"
        )
        files |= {each: "\n".join(lines).encode() for each in files if files[each] == old}  # with its flat copy
    return files


def _is_attempted(name: str, step: Step, notebook: Notebook) -> bool:
    """A value that the task's own cell sets must be set by the student, and not be found among the repaired ones."""
    if step.is_test or step.end != step.task:
        return bool(step.task or step.definitions)
    return bool(notebook.last_setting(name)) and any(each.cell in notebook.tasks[name].cells for each in notebook.own)


def _read_after(end: int, notebook: Notebook) -> set[str]:
    position = notebook.code.position
    return {name for each in notebook.code.statements if position[each.cell] > position[end] for name in each.reads}


def _moments(answer: str, end: int, notebook: Notebook, *, is_earlier: bool) -> list[tuple[int, int]]:
    """Where the student last sets it, so that what they derive in the same cell follows; and where its task ends."""
    if not end:
        return []
    position = notebook.code.position
    setting = [each for each in notebook.own if each.sets(answer) and position[each.cell] <= position[end]]
    return [(each.cell, each.step) for each in setting[-1:]] + [(end, AFTER_THE_CELL)] * is_earlier


def followed_through(
    verdict: Verdict,
    repaired: Verdict,
    repair: Repair,
    share: float,
    verdicts: Mapping[str, Verdict],
    notebook: Notebook,
) -> Verdict:
    """What becomes of the verdict. Nothing that the repair run showed is quoted, as it held right answers."""
    at_fault = _at_fault(repair, verdicts, notebook)
    sources, points = ", ".join(at_fault), share * repaired.points
    if repaired.outcome == "review" and verdict.outcome == "failed" and repaired.cause:
        return verdict.unless(Doubt(repaired.cause, (because("may_follow", sources=sources),), follows=True))
    if repaired.outcome == "passed" and all(verdicts[each].is_rounded for each in at_fault):
        rounded = passed(repaired.points, because("follows_from_rounded", sources=sources), verdict.cell, verdict.own)
        return replace(rounded, is_rounded=True)
    is_settled = verdict.outcome == "failed" or (share == 1 and repaired.outcome == "passed")
    if not is_settled or points <= verdict.points:
        return verdict
    if repaired.outcome == "passed":
        return failed(because(FOLLOWED, sources=sources), cell=verdict.cell, own=verdict.own, points=points)
    hint = [because("hint", hint=repaired.mistake)] if repaired.mistake else []
    reasons = because("partly_followed", sources=sources), *hint
    return failed(*reasons, cell=verdict.cell, own=verdict.own, points=points, mistake=repaired.mistake)


def _bypasses(repair: Repair, verdicts: Mapping[str, Verdict], notebook: Notebook) -> bool:
    """Whether the work seems to use a variable of the student's own from a failed task, which no repair can bind."""
    wrong = [name for name in repair.sources if name in notebook.tasks and verdicts[name].outcome == "failed"]
    cells = {cell for name in wrong for cell in notebook.tasks[name].cells} - notebook.tasks[repair.check].cells
    bound = {name for names in repair.moments.values() for _, name in names}
    made = {name for each in notebook.own if each.cell in cells and not each.is_import for name in each.parsed.binds}
    way = [
        each for each in blame.way_to_task(repair.check, notebook) if each.cell in notebook.tasks[repair.check].cells
    ]
    used = {name for each in way for name in each.reads}.difference(*(each.parsed.binds for each in way))
    return bool(made & used - bound - verdicts.keys())


def unless_unrepairable(
    verdicts: Mapping[str, Verdict], repair: Repair, step: Step, bound: Bindings, notebook: Notebook
) -> Verdict:
    """For a check that fails after its last repair too. What it builds on may not have been bound.

    That is too large, cannot be pickled, or has a name of the student's own.
    """
    verdict = verdicts[repair.check]
    wanted = {each for names in repair.moments.values() for _, each in names if each in step.sources}
    is_unbound = wanted.difference(*bound.values()) or (verdict.own and _bypasses(repair, verdicts, notebook))
    doubt = replace(doubt_for(because("may_follow", sources=", ".join(repair.sources))), follows=True)
    return verdict.unless(doubt) if is_unbound and verdict.outcome == "failed" else verdict


def _at_fault(repair: Repair, verdicts: Mapping[str, Verdict], notebook: Notebook) -> list[str]:
    """For the message: the first mistakes, and of those the ones that the student's code seems to use."""
    first = [name for name in repair.sources if verdicts[name].reasons[0].key != FOLLOWED] or repair.sources
    used = {name for statement in blame.way_to_task(repair.check, notebook) for name in statement.reads}
    named = [name for name in first if name in used] or first
    return [name for name in named if not verdicts[name].is_rounded] or named
