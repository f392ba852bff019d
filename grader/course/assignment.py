"""An assignment, solved on its published data: its checks, with their references."""

import pickle
from dataclasses import dataclass
from functools import cached_property

from grader.checks.check import Check, Compared
from grader.checks.source.code import Code, constants_in
from grader.course.building import Setting, check_for, question_for
from grader.course.data.inputs import Data
from grader.course.data.rows import Rows, read_rows, rows_to_keep
from grader.course.declared import Function
from grader.course.outline import Outline
from grader.course.references import Dataset, Solving
from grader.course.solution import Execute, Solution
from grader.course.solver import Solver
from grader.execute import portable
from grader.execute.job import BUNDLED_DATA
from grader.files import read_tree
from grader.intake.notebook import code_of


@dataclass(eq=False, kw_only=True)
class Assignment(Outline):
    checks: dict[str, Check]
    published: Dataset
    solving: Solving
    tables: dict[str, Rows]  # the data files that have rows
    private: dict[str, bytes]  # files for the run of hidden tests alone

    @cached_property
    def rows_to_keep(self) -> dict[str, list[int]]:
        """A label that the solution spells out is one that students may look up."""
        statements = (each for lesson in self.lessons.values() for each in Code(code_of(lesson.solution)).statements)
        return rows_to_keep(self.tables, {each for each in constants_in(statements) if isinstance(each, str)})

    @property
    def automatic(self) -> dict[str, Check]:
        return {name: check for name, check in self.checks.items() if check.is_automatic}

    @property
    def compared(self) -> dict[str, Compared]:
        return {name: check for name, check in self.checks.items() if isinstance(check, Compared)}


def load_assignment(outline: Outline, execute: Execute) -> Assignment:
    solver = outline.solver
    for function in solver.functions.values():
        _check_arguments(function, solver)
    lessons = list(outline.lessons.values())
    solution = Solution(execute, lessons, outline.limits, solver.inputs, outline.data_files, outline.solved_modules)
    solving = Solving(solver, solution)
    published = solving.solve(
        Data(solver.read_inputs(solver.files), solver.files), is_hidden=False, is_for_students=True
    )
    for name, reason in published.unsolved.items():
        raise solver.fault(solver.declared[name].where, reason)
    solving.complete(published)
    for where, reason in published.unsolved_mistakes.items():
        raise solver.fault(where, reason)
    tables = read_rows({name: solver.files[name] for name in outline.data_files}) if solver.declared else {}
    checks = outline.imported
    for name, declared in solver.declared.items():
        can_vary = solver.draw or any(solver.inputs[each].file in tables for each in solver.inputs_of(declared))
        is_drawn = declared.confirm and bool(can_vary or (declared.from_solution and BUNDLED_DATA in published.read))
        checks[name] = check_for(declared, Setting(solving, published, tables, outline.steps.get(name), is_drawn))
    checks |= {name: question_for(name, question) for name, question in solver.questions.items()}
    private = read_tree(outline.folder / "private")
    return Assignment(
        **vars(outline), checks=checks, published=published, solving=solving, tables=tables, private=private
    )


def _check_arguments(function: Function, solver: Solver) -> None:
    try:
        portable.dumps([function.calls, function.hidden_calls])
    except (pickle.PicklingError, TypeError, ValueError) as error:
        advice = "Make such an object in a @test"
        raise solver.fault(function.where, f"an argument cannot be sent to a notebook: {error}. {advice}") from None
