"""Which task each check judges, and which earlier checks its solution builds on."""

import re
from collections.abc import Mapping

from grader.checks.source.code import Code, Statement
from grader.course.lessons.lesson import Lesson, Step
from grader.intake.notebook import code_of


def steps_of(lesson: Lesson, tests: Mapping[str, str]) -> dict[str, Step]:
    """By check. `tests` gives the source of those that are tests."""
    code, steps = Code(code_of(lesson.solution)), dict[str, Step]()
    for name, cell in lesson.task_of.items():
        so_far = [each for each in code.statements if each.cell <= cell]
        words = set(re.findall(r"\w+", tests[name])) if name in tests else {name}
        setting = [each for each in so_far if each.parsed.sets & words and not each.is_import]
        way = code.way_to([*setting[-1:], *(code.way_to_name(name, setting[-1].cell) if setting else [])])
        in_tasks = _in_tasks(setting, lesson) if name in tests else []
        task = max((each.cell for each in in_tasks or _in_tasks(way, lesson)), default=0)
        if name in tests:
            answers = {word for each in in_tasks if each.cell == task for word in each.parsed.sets & words}
            steps[name] = Step(task, task, tuple(sorted(answers)), is_test=True)
        elif setting:
            sources = [other for other in steps if any(each.sets(other) for each in way[:-1])]
            steps[name] = Step(task, cell, (name,), tuple(sources), tuple(way), by_products=_made(way, task, lesson))
    return steps


def _made(way: list[Statement], task: int, lesson: Lesson) -> tuple[str, ...]:
    """Such as the fitted model beside its checked predictions."""
    made = {name for each in way if each.cell == task and not each.is_import for name in each.parsed.sets}
    return tuple(sorted(made - lesson.task_of.keys()))


def _in_tasks(statements: list[Statement], lesson: Lesson) -> list[Statement]:
    return [each for each in statements if each.cell in lesson.tasks]
