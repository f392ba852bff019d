"""A student's cells as they are to be run, with the lesson's tasks, tests and questions placed among them."""

import ast
from collections.abc import Mapping

from grader.checks.notebook import Notebook, SavedRun, Task
from grader.checks.source.code import Code, parse
from grader.checks.source.selfcheck import checked_name
from grader.course.lessons import otter
from grader.course.lessons.lesson import Lesson
from grader.intake.notebook import Cell
from grader.recognising.copies import Copies, find_copies, lines_of
from grader.recognising.matching import given_and_tasks
from grader.recognising.self_checks import saved_self_checks


def place(lessons: Mapping[str, Lesson], cells: list[Cell], order: dict[int, str], modules: dict[str, str]) -> Notebook:
    """`order` is the code by cell, in the order of running."""
    candidates = [find_copies(lesson, cells) for lesson in lessons.values()]
    copies = max(candidates, key=lambda each: each.evidence, default=None)
    if copies and copies.lesson.tool:
        notebook = _imported(copies, order, modules)
    else:
        notebook = _notebook(candidates, cells, order, modules)
    if copies is None:
        return notebook
    others = [each.lesson for each in candidates if each.evidence < copies.evidence]  # in a tie, all are tried
    notebook.elsewhere = frozenset(check.name for lesson in others for check in lesson.imported)
    answers = {name: _answer(name, copies) for name in copies.lesson.answer_of}
    notebook.answers = {name: numbers for name, numbers in answers.items() if numbers}
    return notebook


def _notebook(candidates: list[Copies], cells: list[Cell], order: dict[int, str], modules: dict[str, str]) -> Notebook:
    """With the given cells and tasks of the lesson that fits best: one whose tasks it holds, then the most given."""
    notebook = Notebook(Code(order, modules), _saved_runs(cells))
    notebook.self_checks = saved_self_checks(cells, notebook.saved)
    readings = [given_and_tasks(copies, notebook.code) for copies in candidates]
    if readings:
        notebook.given, notebook.tasks = max(readings, key=lambda reading: (bool(reading[1]), len(reading[0])))
    return notebook


def _saved_runs(cells: list[Cell]) -> dict[int, SavedRun]:
    """Colab keeps outputs but drops counts, and then any cell may have run."""
    lacks_counts = any(cell.has_output and cell.count is None for cell in cells)
    were_run = (cell for cell in cells if cell.kind == "code" and (lacks_counts or cell.count is not None))
    return {cell.number: SavedRun(cell.errors, cell.stdout, cell.results) for cell in were_run}


def _imported(copies: Copies, order: dict[int, str], modules: dict[str, str]) -> Notebook:
    """For a lesson from nbgrader or otter. Both run a notebook from the top, whatever order the student took."""
    lesson = copies.lesson
    code = _as_nbgrader_runs(copies, order) if lesson.tool == "nbgrader" else _as_otter_runs(copies, order)
    notebook = _notebook([copies], copies.cells, dict(sorted(code.items())), modules)
    notebook.before_each_cell = lesson.before_each_cell

    def last_code_up_to(number: int) -> int:
        return max((each for each in code if each <= number), default=0)

    ends = {name: _end_of(lesson.task_of[name], copies) for name in [*lesson.test_cells, *lesson.otter_questions]}
    fixed = ends if lesson.tool == "nbgrader" else _otter_places(copies, code)
    notebook.tests_after = {name: last_code_up_to(number) for name, number in fixed.items()}
    notebook.tasks = {**notebook.tasks, **_tasks({name: last_code_up_to(end) for name, end in ends.items()}, code)}
    unchanged = {
        name: each for name, each in lesson.test_cells.items() if each in copies.of and copies.is_unchanged(each)
    }
    tests = {name: copies.of[number].number for name, number in unchanged.items()}
    notebook.self_checks = saved_self_checks(copies.cells, notebook.saved, tests)
    restored = {number for number, source in code.items() if source != order.get(number)}
    notebook.saved = {number: run for number, run in notebook.saved.items() if number not in restored}
    if lesson.tool == "otter" and not any(cell.has_output for cell in copies.cells):
        notebook.saved = {}  # its checks always print, so the outputs were cleared, and with them any error
    return notebook


def _as_nbgrader_runs(copies: Copies, order: dict[int, str]) -> dict[int, str]:
    """A cell that is only like a locked one may hold the student's work, so it stays if it has lines of theirs."""
    lesson, code = copies.lesson, dict(order)
    for number, copy in copies.of.items():
        original = lesson.handout[number - 1]
        if number not in copies.named and copies.has_additions(number):
            continue
        if number in lesson.test_cells.values():
            code.pop(copy.number, None)
        elif number in lesson.locked:
            code[copy.number] = original.source
        elif original.kind == "code" and copy.source.strip():  # even if it was turned into text
            code[copy.number] = copy.source
    return code


def _as_otter_runs(copies: Copies, order: dict[int, str]) -> dict[int, str]:
    """Without the cells that only call otter, whose saved outputs no run here would repeat."""

    def only_calls_otter(source: str) -> bool:
        return "grader." in source and all(
            statement.nodes and otter.OTTER_CALL.match(ast.unparse(statement.nodes[0])) for statement in parse(source)
        )

    ignored = {cell.number for cell in copies.cells if otter.is_ignored_in_grading(cell)}
    return {each: source for each, source in order.items() if each not in ignored and not only_calls_otter(source)}


def _otter_places(copies: Copies, code: dict[int, str]) -> dict[str, int]:
    """The cell after which otter would run each question's tests. In our own handout it has no say."""
    last_check: dict[str, int] = {}
    has_grader = has_check_cells = False
    for cell in copies.cells:
        has_grader |= "Notebook(" in code.get(cell.number, "")
        called = otter.checked_in(cell)
        has_check_cells |= bool(called)
        if has_grader:  # a check before otter's `Notebook()` is made would raise
            last_check |= dict.fromkeys(called, cell.number)
        last_check |= dict.fromkeys(otter.tests_after(cell), cell.number)
    is_ours = any(cell.kind == "code" and checked_name(cell.source) for cell in copies.cells)
    is_otters = (has_grader or has_check_cells) and not is_ours
    places = {}
    for name, (own_name, has_check_cell) in copies.lesson.otter_questions.items():
        if own_name in last_check:
            places[name] = last_check[own_name]
        elif is_otters and has_check_cell:
            places[name] = len(copies.cells)
    return places


def _end_of(number: int, copies: Copies) -> int:
    """The student's cell at which a cell of the handout stands, or would if they had kept it."""
    if number in copies.of and number in copies.lesson.test_cells.values():
        return copies.of[number].number
    end = copies.gap(number + 1, number).stop - 1
    self_checks = (cell for cell in copies.cells if cell.kind == "code" and cell.number <= end)
    names = [name for name, task in copies.lesson.task_of.items() if task == number]
    return max((cell.number for cell in self_checks if checked_name(cell.source) in names), default=end)


def _tasks(ends: dict[str, int], code: dict[int, str]) -> dict[str, Task]:
    """Each is the code since the test before it."""
    tasks = {}
    for name, end in ends.items():
        start = max((other for other in ends.values() if other < end), default=0)
        tasks[name] = Task(frozenset(number for number in code if start < number <= end), end)
    return tasks


def _answer(name: str, copies: Copies) -> tuple[int, ...]:
    """All that the student has between the handout's cells around the answer. None if neither is there."""
    lesson = copies.lesson
    first = lesson.answer_of[name]
    last = lesson.answer_ends.get(name, first)
    in_handout = [cell.number for cell in lesson.handout if cell.source.strip()]
    before = max((each for each in in_handout if each < first), default=0)
    after = min((each for each in in_handout if each > last), default=0)
    own = [copies.of[each].number for each in range(first, last + 1) if each in copies.of]
    if not (own or before in copies.of or after in copies.of):
        return ()
    numbers = set(copies.gap(first, last))
    if own and before in lesson.tasks:  # what was added there goes with the earlier task
        numbers = {each for each in numbers if each >= min(own)}
    elif before in copies.of and before not in lesson.tasks and copies.has_additions(before):
        numbers.add(copies.of[before].number)  # written right under the question
    found = (copies.cells[each - 1] for each in sorted(numbers.union(own)))
    return tuple(cell.number for cell in found if cell.number in own or _may_answer(cell))


def _may_answer(cell: Cell) -> bool:
    is_a_check = cell.kind == "code" and (checked_name(cell.source) or otter.OTTER_CALL.match(cell.source))
    return bool(lines_of(cell)) and not is_a_check
