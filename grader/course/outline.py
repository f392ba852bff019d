"""What is known of an assignment before any of it is solved."""

import re
from dataclasses import dataclass
from pathlib import Path

from grader.checks.check import Check
from grader.checks.source.code import parse
from grader.course.lessons.lesson import Lesson, Step
from grader.course.lessons.modules import Module, read_modules
from grader.course.lessons.reading import read_lessons
from grader.course.lessons.steps import steps_of
from grader.course.libraries import Libraries
from grader.course.settings import Settings, read_settings
from grader.course.solver import SOLVER, Solver
from grader.errors import GradeError
from grader.files import read_tree
from grader.intake.notebook import Cell
from grader.limits import Limits

SOLUTION = "solution.ipynb"


@dataclass(eq=False, kw_only=True)
class Outline:
    name: str
    title: str
    folder: Path
    lessons: dict[str, Lesson]  # by the name of each handout; none if a solver's solution cannot be read
    modules: dict[str, Module]  # by file
    shared: frozenset[str]  # files that every run has, but no handout: students have them from elsewhere
    settings: Settings
    solver: Solver
    limits: Limits

    @property
    def has_solution(self) -> bool:
        return all(lesson.origin == "solution" for lesson in self.lessons.values())

    @property
    def has_handout(self) -> bool:
        return all(lesson.origin != "unknown" for lesson in self.lessons.values())

    @property
    def solved_modules(self) -> dict[str, bytes]:
        """Only the solution's runs get these. Every other set of files has the stubs."""
        return {name: module.solution.encode() for name, module in self.modules.items()}

    @property
    def modules_to_write(self) -> list[str]:
        return [name for name, module in self.modules.items() if module.parts.is_task]

    @property
    def needs_no_notebook(self) -> bool:
        """Whether all the students' work is in modules."""
        return bool(self.modules_to_write) and not any(lesson.tasks for lesson in self.lessons.values())

    @property
    def imported(self) -> dict[str, Check]:
        """The checks that are written in another tool's form."""
        return {check.name: check for lesson in self.lessons.values() for check in lesson.imported}

    @property
    def points(self) -> dict[str, float]:
        """By check."""
        imported = {name: check.points for name, check in self.imported.items()}
        return imported | {name: each.points for name, each in (self.solver.declared | self.solver.questions).items()}

    @property
    def extra(self) -> set[str]:
        """The checks whose points are above the maximum."""
        return {name for name, each in (self.solver.declared | self.solver.questions).items() if each.extra}

    @property
    def max_score(self) -> float:
        return round(sum(points for name, points in self.points.items() if name not in self.extra), 6)

    @property
    def steps(self) -> dict[str, Step]:
        return {name: step for lesson in self.lessons.values() for name, step in lesson.steps.items()}

    @property
    def data_files(self) -> list[str]:
        return [entry.file for entry in self.solver.inputs.values() if entry.file]


def is_assignment(folder: Path) -> bool:
    return any(path.is_file() for path in [folder / SOLVER, *solutions_in(folder).values()])


def solutions_in(folder: Path) -> dict[str, Path]:
    """The solution notebooks, by the names of their handouts."""
    parts = {path.name: path for path in sorted(folder.glob("solution/*.ipynb"))}
    return parts or {f"{folder.name}.ipynb": folder / SOLUTION}


def read_outline(folder: Path, python: str | None = None) -> Outline:
    """`python` is an existing one that its notebooks run on."""
    paths = solutions_in(folder)
    try:
        lessons = read_lessons(paths)
    except GradeError:
        has_all = (folder / SOLVER).exists() and not any(map(_may_declare, paths.values()))
        if not has_all:
            raise
        lessons = {}  # `release` and `verify` say why; a solver can grade without them
    data = read_tree(folder / "data")
    modules = read_modules(folder / "data", data)
    shared, settings = read_tree(folder / "shared"), read_settings(folder)
    given = shared | data | {name: module.stub.encode() for name, module in modules.items()}
    libraries = Libraries(folder.parents[1], python, {name: modules[name].solution.encode() for name in modules})
    solver = Solver(folder, {paths[name]: lesson for name, lesson in lessons.items()}, given, libraries)
    in_modules = [(file, name) for file, module in modules.items() for name in module.tasks]
    if in_modules or any(lesson.tasks for lesson in lessons.values()) or solver.runs_solution:
        _place_checks(solver, list(lessons.values()), has_modules=bool(in_modules))
    tests = {name: solver.source_of(each) for name, each in solver.tests.items()}
    for lesson in lessons.values():
        steps = steps_of(lesson, tests, in_modules)
        lesson.steps = {name: step for name, step in steps.items() if name in solver.declared}
    title = solver.title or _heading(lessons) or folder.name
    return Outline(
        name=folder.name,
        title=title,
        folder=folder,
        lessons=lessons,
        modules=modules,
        shared=frozenset(shared.keys() - data.keys()),
        settings=settings,
        solver=solver,
        limits=solver.limits.with_timeout(settings.timeout),
    )


def _may_declare(path: Path) -> bool:
    return path.exists() and b"points" in path.read_bytes()


def _heading(lessons: dict[str, Lesson]) -> str:
    texts = (cell.source for lesson in lessons.values() for cell in lesson.handout if cell.kind == "markdown")
    heading = re.match(r"\s*# +(.+)", next(filter(str.strip, texts), "")) if len(lessons) == 1 else None
    return heading[1].strip() if heading else ""


def _place_checks(solver: Solver, lessons: list[Lesson], *, has_modules: bool) -> None:
    """Each check goes to the last cell above its declaration that sets its name, or else to the last task."""
    cells = [(lesson, cell) for lesson in lessons for cell in lesson.solution if cell.source.strip()]

    def above(where: str) -> list[tuple[Lesson, Cell]]:
        home = solver.home(where)
        return [pair for pair in cells if not home or (pair[0] is home[0] and pair[1].number <= home[1])]

    for name, declared in solver.declared.items():
        code = [pair for pair in above(declared.where) if pair[1].kind == "code"]
        tasks = [(lesson, cell) for lesson, cell in code if cell.number in lesson.tasks]
        variable, home = name.partition(".")[0], solver.home(declared.where)
        if (name in solver.tests and home) or _may_be_imported(variable, code):
            places = code
        elif home:
            places = _setting(variable, code)
        else:
            places = _setting(name, tasks) or _setting(name, code) or tasks
        if not places and (declared.from_solution or name in solver.tests):
            raise solver.fault(declared.where, f"no cell above this sets {variable}")
        for lesson, cell in places[-1:]:
            lesson.task_of[name] = cell.number
            if has_modules and home and home[0] is lesson:  # text may set the task, with no code cell below it
                lesson.shown_after[name] = home[1]
    essays = [(lesson, cell) for lesson, cell in cells if cell.number in lesson.tasks and cell.kind != "code"]
    for index, (name, question) in enumerate(solver.questions.items()):
        if solver.home(question.where):
            places = [(lesson, cell) for lesson, cell in above(question.where) if cell.number in lesson.tasks]
        else:  # a solver's questions take the written answers in order, if there is one for each
            places = [essays[index]] if len(essays) == len(solver.questions) else []
        for lesson, cell in places[-1:]:
            lesson.answer_of[name] = cell.number


def _may_be_imported(name: str, cells: list[tuple[Lesson, Cell]]) -> bool:
    """Then no cell is its task. Whether an `import *` brings it, only a run can tell."""
    statements = [each for _, cell in cells for each in parse(cell.source)]
    setting = [each for each in statements if name in each.sets]
    return name in setting[-1].imports if setting else any("*" in each.imports for each in statements)


def _setting(name: str, cells: list[tuple[Lesson, Cell]]) -> list[tuple[Lesson, Cell]]:
    return [pair for pair in cells if any(name in each.sets for each in parse(pair[1].source))]
