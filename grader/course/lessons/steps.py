"""Which task each check judges, and which earlier checks its solution builds on."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from grader.checks.source.code import Code, Statement
from grader.course.lessons.lesson import Lesson, Step
from grader.course.lessons.modules import Definition
from grader.intake.notebook import code_of


def steps_of(lesson: Lesson, tests: Mapping[str, str], in_modules: Collection[Definition]) -> dict[str, Step]:
    """By check. `tests` gives the source of those that are tests."""
    code, steps, unjudged = Code(code_of(lesson.solution)), dict[str, Step](), list(in_modules)
    for name, cell in lesson.task_of.items():
        so_far = [each for each in code.statements if each.cell <= cell]
        words = set(re.findall(r"\w+", tests[name])) if name in tests else {name}
        setting = [each for each in so_far if each.parsed.sets & words and not each.is_import]
        way = code.way_to([*setting[-1:], *(code.way_to_name(name, setting[-1].cell) if setting else [])])
        in_tasks = _in_tasks(setting, lesson) if name in tests else []
        task = max((each.cell for each in in_tasks or _in_tasks(way, lesson)), default=0)
        if name in tests:
            answers = {word for each in in_tasks if each.cell == task for word in each.parsed.sets & words}
            step = Step(task, task, tuple(sorted(answers)), is_test=True)
        elif setting:
            sources = [other for other in steps if any(each.sets(other) for each in way[:-1])]
            step = Step(task, cell, (name,), tuple(sources), tuple(way), by_products=_made(way, task, lesson))
            words = {word for each in way if each.cell > task and not each.is_import for word in each.parsed.words}
        elif in_modules:
            step = Step(0, cell, ())
        else:
            continue
        own = _named(words, unjudged, code)
        unjudged = [each for each in unjudged if each not in own]
        steps[name] = replace(step, cell=cell, definitions=own)
    return steps


def _named(words: set[str], definitions: list[Definition], code: Code) -> tuple[Definition, ...]:
    """A word may be an imported name, or hold its module's, as in `layers.relu`."""
    parts = (word.partition(".") for word in words)
    in_full = {code.imports.get(head, head) + dot + rest for head, dot, rest in parts}
    return tuple(
        (file, name)
        for file, name in definitions
        if name in in_full
        or any(each.endswith(f".{name}") and _may_lie_in(each, file, definitions) for each in in_full)
    )


def _may_lie_in(dotted: str, file: str, definitions: list[Definition]) -> bool:
    """Not if it names another of the modules."""
    named = dotted.rpartition(".")[0].replace(".", "/") + ".py"
    return named == file or all(named != other for other, _ in definitions)


def _made(way: list[Statement], task: int, lesson: Lesson) -> tuple[str, ...]:
    """Such as the fitted model beside its checked predictions."""
    made = {name for each in way if each.cell == task and not each.is_import for name in each.parsed.sets}
    return tuple(sorted(made - lesson.task_of.keys()))


def _in_tasks(statements: list[Statement], lesson: Lesson) -> list[Statement]:
    return [each for each in statements if each.cell in lesson.tasks]
