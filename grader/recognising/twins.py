"""Pairing the cells of one of our own handouts with their twins in a student's notebook."""

import functools
from collections import defaultdict
from collections.abc import Collection

from grader.course.lessons.lesson import Lesson
from grader.handouts.positions import handout_ids
from grader.intake.notebook import Cell

ALIKE = 0.6  # the share of a given cell's lines that an edited copy still has
# The same for a cell with the right id. Some are needed: ids count cells, so after a new release one may name another.
ALIKE_BY_ID = 0.2


def given_cells(lesson: Lesson) -> list[Cell]:
    """The handout's cells that are no tasks. A blank one is not released."""
    return [cell for cell in lesson.handout if cell.number not in lesson.tasks and cell.source.strip()]


def find_twins(lesson: Lesson, cells: list[Cell], self_checks: Collection[int]) -> dict[int, int]:
    """For each of the handout's cells that the notebook still has, its number there."""
    pairing = _Pairing(lesson, cells)
    pairing.by_ids(self_checks)
    for kind in ("markdown", "code", "raw"):  # text first, since it shows where the tasks lie
        pairing.by_lines(kind, least=1)
        pairing.by_lines(kind, least=ALIKE)
    return pairing.twins


class _Pairing:
    def __init__(self, lesson: Lesson, cells: list[Cell]) -> None:
        self.lesson = lesson
        self.given = given_cells(lesson)
        self.twins: dict[int, int] = {}
        self.taken: set[int] = set()  # of the student's cells
        self.with_id = {cell.id: cell for cell in reversed(cells) if cell.id}  # the first of each
        self.with_line: dict[tuple[str, str], list[Cell]] = defaultdict(list)  # by kind and line
        for cell in cells:
            for line in _lines(cell.source):
                self.with_line[cell.kind, line].append(cell)

    def by_ids(self, self_checks: Collection[int]) -> None:
        """A task's text is the student's, so its id is trusted only if half of the given cells' ids were right."""
        ids = handout_ids(self.lesson)
        for original in self.given:
            twin = self.with_id.get(ids[original.number])
            if twin and _likeness(original, twin) >= ALIKE_BY_ID:
                self._pair(original, twin)
        with_known_id = sum(ids[original.number] in self.with_id for original in self.given)
        if len(self.twins) < with_known_id / 2:
            return
        for original in self.lesson.handout:
            twin = self.with_id.get(ids[original.number]) if original.number in self.lesson.tasks else None
            if twin and twin.kind == original.kind and twin.number not in self_checks:
                self._pair(original, twin)

    def by_lines(self, kind: str, *, least: float) -> None:
        """Each given cell that is left takes the closest cell that has at least this share of its lines."""
        for original in self.given:
            if original.kind != kind or original.number in self.twins:
                continue
            lines = _lines(original.source)
            sharing = {cell.number: cell for line in lines for cell in self.with_line[kind, line]}
            free = [cell for number, cell in sorted(sharing.items()) if number not in self.taken]
            alike = [cell for cell in free if _likeness(original, cell) >= least]
            alike = [cell for cell in alike if not self._lies_in_a_later_task(original, cell)]
            if alike:
                self._pair(original, min(alike, key=lambda cell: len(_lines(cell.source) ^ lines)))

    def _lies_in_a_later_task(self, original: Cell, cell: Cell) -> bool:
        """Lines of a worked example that turn up in a later task are the student's own answer."""
        above = [(twin, number) for number, twin in self.twins.items() if twin < cell.number]
        _, nearest = max(above, default=(0, 0))
        return nearest > original.number and nearest + 1 in self.lesson.tasks

    def _pair(self, original: Cell, twin: Cell) -> None:
        if original.number not in self.twins and twin.number not in self.taken:
            self.twins[original.number] = twin.number
            self.taken.add(twin.number)


def _likeness(original: Cell, cell: Cell) -> float:
    """The share of the original's lines that the cell has."""
    if cell.kind != original.kind:
        return 0
    lines = _lines(original.source)
    return len(lines & _lines(cell.source)) / max(len(lines), 1)


@functools.lru_cache(maxsize=1024)
def _lines(source: str) -> frozenset[str]:
    """Without any spaces."""
    return frozenset(filter(None, ("".join(line.split()) for line in source.splitlines())))
