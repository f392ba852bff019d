"""All that a student wrote for a question that a person marks, wherever it stands."""

import re
from dataclasses import dataclass

from grader.checks.source.selfcheck import FUNCTION
from grader.course.assignment import Assignment
from grader.intake.notebook import Cell
from grader.judge.attempts import Attempt
from grader.words.language import gettext

COMMENT_OR_TEXT = re.compile(r"""#.*\w|\"\"\"|'''|^\s*print\(\s*["'][^"']*["']\s*\)\s*$""")


@dataclass
class Written:
    in_place: list[Cell]  # empty if its place was not found
    is_untouched: bool  # that place holds nothing new
    elsewhere: list[Cell]


def written_for(name: str, assignment: Assignment, attempt: Attempt) -> Written:
    """Beside an answer in its place, only loose text is shown. Without one, whatever could hold it is."""
    notebook, given = attempt.notebook, handout_lines(assignment)

    def new_lines(cell: Cell) -> list[str]:
        return [line for line in map(str.strip, cell.source.splitlines()) if line and line not in given]

    in_tasks = {number for task in notebook.tasks.values() for number in task.cells}
    stubs = [each.handout[each.answer_of[name] - 1] for each in assignment.lessons.values() if name in each.answer_of]
    numbers = set(notebook.answers.get(name, ())) - (in_tasks if stubs and stubs[0].kind != "code" else set())
    own = {statement.cell for statement in notebook.own}
    ours = {cell.number for cell in attempt.cells if FUNCTION in cell.source} - own
    in_place = [cell for cell in attempt.cells if cell.number in numbers - ours]
    is_untouched = not any(new_lines(cell) or cell.attachments for cell in in_place)
    answering = {number for numbers in notebook.answers.values() for number in numbers}

    def may_hold_it(cell: Cell) -> bool:
        if cell in in_place or not new_lines(cell) or cell.number in ours:
            return False
        if not is_untouched:
            return cell.kind != "code" and cell.number not in answering
        return cell.kind != "code" or cell.number not in in_tasks or any(map(COMMENT_OR_TEXT.search, new_lines(cell)))

    return Written(in_place, is_untouched, list(filter(may_hold_it, attempt.cells)))


def handout_lines(assignment: Assignment) -> set[str]:
    """With its stubs in the course's language too."""
    cells = (cell for lesson in assignment.lessons.values() for cell in lesson.handout)
    lines = {line.strip() for cell in cells for line in cell.source.splitlines()} - {""}
    return lines | set(map(gettext, lines))
