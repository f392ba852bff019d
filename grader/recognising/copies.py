"""Finding a student's copies of a handout's cells, whichever tool made the handout."""

import functools
import re
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from grader.course.lessons.lesson import Lesson
from grader.course.lessons.markers import TEXT_STUB
from grader.course.lessons.nbgrader import grade_id
from grader.intake.notebook import Cell
from grader.recognising.twins import ALIKE

RANDOM_ID = re.compile(r"(?!cell-\d+$).{8,}")  # an id that counts cells may name another one by now
OTTER_COMMENT = re.compile(r"<!--\s*(?:BEGIN|END) QUESTION[^>]*-->|^_Points:_ [\d.]+$", re.MULTILINE)


@dataclass
class Copies:
    lesson: Lesson
    cells: list[Cell]  # the student's
    of: dict[int, Cell] = field(default_factory=dict)  # by the number of the handout's cell
    named: set[int] = field(default_factory=set)  # the handout's cells whose copy says by an id that it is one

    def is_unchanged(self, number: int) -> bool:
        return lines_of(self.of[number]) == lines_of(self.lesson.handout[number - 1])

    def has_additions(self, number: int) -> bool:
        return not set(lines_of(self.of[number])) <= set(lines_of(self.lesson.handout[number - 1]))

    def gap(self, first: int, last: int) -> range:
        """The student's cells between the copies of those before `first` and those after `last`."""
        earlier = [each for each in self.of if each < first]
        start = self.of[max(earlier)].number if earlier else 0
        later = (copy.number for each, copy in self.of.items() if each > last and copy.number > start)
        return range(start + 1, min(later, default=len(self.cells) + 1))

    @property
    def evidence(self) -> int:
        """How much shows that the notebook began from this handout. Ids may repeat in another, so text counts too."""
        return len(self.named) + sum(map(self.is_unchanged, self.of))

    @property
    def share(self) -> float:
        """Of the lines of the handout's given cells, those in cells that the notebook has unchanged."""
        given = [cell for cell in self.lesson.handout if cell.number not in self.lesson.tasks]
        sizes = {cell.number: len(lines_of(cell)) for cell in given}
        kept = sum(size for number, size in sizes.items() if number in self.of and self.is_unchanged(number))
        return kept / max(sum(sizes.values()), 1)


def lines_of(cell: Cell) -> tuple[str, ...]:
    """Without spaces, and without what otter adds to a handout's text."""
    return _lines(cell.source)


@functools.lru_cache(maxsize=1024)
def _lines(source: str) -> tuple[str, ...]:
    return tuple(filter(None, ("".join(line.split()) for line in OTTER_COMMENT.sub("", source).splitlines())))


def find_copies(lesson: Lesson, cells: list[Cell]) -> Copies:
    copies = Copies(lesson, cells)
    originals = [cell for cell in lesson.handout if cell.source.strip()]
    _by_ids(copies, originals)
    given = [cell for cell in originals if cell.number in copies.of or cell.number not in lesson.tasks]
    _by_text(copies, given)
    _by_likeness(copies, given)
    _by_likeness(
        copies, [_prompt_of(cell) for cell in originals if cell.number in lesson.tasks and cell.kind != "code"]
    )
    return copies


def _prompt_of(task: Cell) -> Cell:
    """A question may share a cell with its answer."""
    return replace(task, source=task.source.replace(TEXT_STUB, ""))


def _by_ids(copies: Copies, originals: list[Cell]) -> None:
    """Among cells with the same id the last wins, as in nbgrader."""
    by_grade_id = {grade_id(cell): cell for cell in copies.cells if grade_id(cell)}
    by_id = {cell.id: cell for cell in copies.cells if RANDOM_ID.fullmatch(cell.id) and not grade_id(cell)}
    for original in originals:
        copy = by_grade_id.pop(grade_id(original), None)
        if not copy and (namesake := by_id.pop(original.id, None)):
            is_task = original.number in copies.lesson.tasks
            copy = namesake if is_task or _likeness(original, namesake) >= ALIKE else None
        if copy:
            copies.of[original.number] = copy
            copies.named.add(original.number)


def _by_text(copies: Copies, given: list[Cell]) -> None:
    """Pairs cells of the same text. It keeps their order, since one text may stand in a handout many times."""
    known = {copy.number: number for number, copy in copies.of.items()}
    ours = [cell.number if cell.number in copies.of else (cell.kind, lines_of(cell)) for cell in given]
    theirs = [known.get(cell.number) or (cell.kind, lines_of(cell)) for cell in copies.cells]
    for block in SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks():
        for offset in range(block.size):
            copies.of[given[block.a + offset].number] = copies.cells[block.b + offset]


def _by_likeness(copies: Copies, given: list[Cell]) -> None:
    taken = {copy.number for copy in copies.of.values()}
    for original in (cell for cell in given if cell.number not in copies.of):
        free = (copies.cells[each - 1] for each in copies.gap(original.number, original.number) if each not in taken)
        likeness, number = max(((_likeness(original, cell), cell.number) for cell in free), default=(0, 0))
        if likeness >= ALIKE:
            copies.of[original.number] = copies.cells[number - 1]
            taken.add(number)


def _likeness(original: Cell, cell: Cell) -> float:
    if cell.kind != original.kind:
        return 0
    lines = set(lines_of(original))
    return len(lines.intersection(lines_of(cell))) / max(len(lines), 1)
