"""Finding a student's copies of a handout's cells, whichever tool made the handout."""

import functools
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from grader.checks.source.selfcheck import checked_name
from grader.course.lessons.lesson import Lesson
from grader.course.lessons.markers import TEXT_STUB
from grader.course.lessons.nbgrader import grade_id
from grader.handouts.positions import handout_ids
from grader.intake.notebook import Cell

ALIKE = 0.6  # the share of a given cell's lines that an edited copy still has
# The same for a cell with our own id. Some are needed: ours count cells, so after a new release one may name another.
ALIKE_BY_ID = 0.2
RANDOM_ID = re.compile(r"(?!cell-\d+$).{8,}")
OTTER_COMMENT = re.compile(r"<!--\s*(?:BEGIN|END) QUESTION[^>]*-->|^_Points:_ [\d.]+$", re.MULTILINE)


@dataclass
class Copies:
    lesson: Lesson
    cells: list[Cell]  # the student's
    of: dict[int, Cell] = field(default_factory=dict)  # by the number of the handout's cell
    named: set[int] = field(default_factory=set)  # the handout's cells whose copy says by an id that it is one

    @functools.cached_property
    def numbers(self) -> dict[int, int]:
        """For each of the handout's cells that the notebook still has, its number there."""
        return {number: copy.number for number, copy in self.of.items()}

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


def given_cells(lesson: Lesson) -> list[Cell]:
    """The handout's cells that are no tasks. A blank one is not released."""
    return [cell for cell in lesson.handout if cell.number not in lesson.tasks and cell.source.strip()]


def find_copies(lesson: Lesson, cells: list[Cell]) -> Copies:
    """From the surest evidence to the weakest. No cell is the copy of two."""
    pairing = _Pairing(Copies(lesson, cells))
    pairing.by_unique_ids()
    pairing.by_our_ids()
    pairing.by_text_in_order()
    for kind in ("markdown", "code", "raw"):  # text first, since it shows where the tasks lie
        pairing.by_lines(kind, least=1)
        pairing.by_lines(kind, least=ALIKE)
    pairing.by_prompts()
    return pairing.copies


class _Pairing:
    def __init__(self, copies: Copies) -> None:
        self.copies, self.lesson, self.given = copies, copies.lesson, given_cells(copies.lesson)
        self.tasks = [cell for cell in self.lesson.handout if cell.number in self.lesson.tasks and cell.source.strip()]
        self.original_of: dict[int, int] = {}  # by the number of the student's cell

    def _pair(self, original: Cell, copy: Cell) -> None:
        if original.number not in self.copies.of and copy.number not in self.original_of:
            self.copies.of[original.number], self.original_of[copy.number] = copy, original.number

    def _left(self, originals: list[Cell]) -> list[Cell]:
        return [cell for cell in originals if cell.number not in self.copies.of]

    def by_unique_ids(self) -> None:
        """Those of another tool's handout. Among cells with the same id the last wins, as in nbgrader."""
        cells = self.copies.cells
        by_grade_id = {grade_id(cell): cell for cell in cells if grade_id(cell)}
        by_id = {cell.id: cell for cell in cells if RANDOM_ID.fullmatch(cell.id) and not grade_id(cell)}
        for original in [*self.given, *self.tasks]:
            copy = by_grade_id.pop(grade_id(original), None)
            if not copy and (namesake := by_id.pop(original.id, None)):
                is_task = original.number in self.lesson.tasks
                copy = namesake if is_task or _likeness(original, namesake) >= ALIKE else None
            if copy:
                self._pair(original, copy)
                self.copies.named.add(original.number)

    def by_our_ids(self) -> None:
        """They are trusted only if half of the given cells' ids are right. A task has no text to bear its id out."""
        ids, with_id = handout_ids(self.lesson), {cell.id: cell for cell in reversed(self.copies.cells)}
        namesakes = [(cell, with_id[ids[cell.number]]) for cell in self.given if ids[cell.number] in with_id]
        right = [pair for pair in namesakes if _likeness(*pair) >= ALIKE_BY_ID]
        if len(right) < len(namesakes) / 2:
            return
        for original, copy in right:
            self._pair(original, copy)
        for task in self.tasks:
            namesake = with_id.get(ids[task.number])
            if namesake and namesake.kind == task.kind and not checked_name(namesake.source):
                self._pair(task, namesake)

    def by_text_in_order(self) -> None:
        """One text may stand in a handout many times."""
        if not self._left(self.given):
            return
        known, cells = self.copies.of, self.copies.cells
        originals = [cell for cell in self.lesson.handout if cell.number in known] + self._left(self.given)
        originals.sort(key=lambda cell: cell.number)
        ours = [cell.number if cell.number in known else (cell.kind, lines_of(cell)) for cell in originals]
        theirs = [self.original_of.get(cell.number) or (cell.kind, lines_of(cell)) for cell in cells]
        for block in SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks():
            for offset in range(block.size):
                self._pair(originals[block.a + offset], cells[block.b + offset])

    @functools.cached_property
    def _with_line(self) -> dict[str, list[Cell]]:
        with_line = defaultdict(list)
        for cell in self.copies.cells:
            for line in set(lines_of(cell)):
                with_line[line].append(cell)
        return with_line

    def by_lines(self, kind: str, *, least: float) -> None:
        """Each given cell that is left takes the closest cell with this share of its lines, wherever it is."""
        for original in (cell for cell in self._left(self.given) if cell.kind == kind):
            lines = set(lines_of(original))
            sharing = {cell.number: cell for line in lines for cell in self._with_line[line]}
            free = (cell for number, cell in sorted(sharing.items()) if number not in self.original_of)
            alike = [cell for cell in free if _likeness(original, cell) >= least]
            if alike := [cell for cell in alike if not self._lies_in_a_later_task(original, cell)]:
                gap = self.copies.gap(original.number, original.number)
                self._pair(
                    original, min(alike, key=lambda cell: (cell.number not in gap, len(lines ^ {*lines_of(cell)})))
                )

    def _lies_in_a_later_task(self, original: Cell, cell: Cell) -> bool:
        """Lines of a worked example that turn up in a later task are the student's own answer."""
        nearest = self.original_of.get(max((each for each in self.original_of if each < cell.number), default=0), 0)
        return nearest > original.number and nearest + 1 in self.lesson.tasks

    def by_prompts(self) -> None:
        """A question may share a cell with its answer."""
        for task in (cell for cell in self._left(self.tasks) if cell.kind != "code"):
            prompt = replace(task, source=task.source.replace(TEXT_STUB, ""))
            gap = self.copies.gap(task.number, task.number)
            free = [self.copies.cells[each - 1] for each in reversed(gap) if each not in self.original_of]
            if alike := [cell for cell in free if _likeness(prompt, cell) >= ALIKE]:
                self._pair(task, max(alike, key=functools.partial(_likeness, prompt)))


def _likeness(original: Cell, cell: Cell) -> float:
    """The share of the original's lines that the cell has."""
    if cell.kind != original.kind:
        return 0
    lines = set(lines_of(original))
    return len(lines.intersection(lines_of(cell))) / max(len(lines), 1)
