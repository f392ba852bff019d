"""Which assignment a notebook answers: by its name, or else by what is in it."""

import functools
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath

from grader.checks.reason import because
from grader.checks.source.bindings import bound_in_text
from grader.course.data.typed import NUMBER, columns_of, replace_typed
from grader.course.lessons import otter
from grader.course.locate import Course
from grader.course.outline import Outline
from grader.intake.notebook import Cell, code_of
from grader.intake.unreadable import Unreadable
from grader.recognising.copies import find_copies

UNKNOWN = "assignment_unknown"
SHORT_NAME = 5  # letters, which may stand inside another word by chance, as lda does in Hilda
SHARED_CELLS = 0.5  # of a handout's given text; less may be a header that the whole course has
SHARED_NUMBERS = 4  # long ones, such as a worked example's, that mark a notebook as following a lesson
LONG_NUMBER = 3  # significant digits
SHORT_STEM = 5  # characters; a data file with a stem such as "data" or "train" is looked for by its whole name


def by_name(assignments: Collection[str], names: Sequence[str]) -> str | None:
    for name in names:
        named = [assignment for assignment in assignments if _mentions(name, assignment)]
        longest = [one for one in named if not any(_mentions(other, one) for other in named if other != one)]
        if len(longest) == 1:
            return longest[0]
    return None


def recognise(course: Course, cells: list[Cell]) -> Outline:
    scores = {assignment: _evidence(assignment, cells) for assignment in course.working()}
    highest = max(scores.values(), default=None)
    best = [assignment for assignment, score in scores.items() if score == highest and any(score)]
    if len(best) != 1:
        raise Unreadable(because(UNKNOWN, names=", ".join(course.names)))
    return best[0]


def by_definitions(assignments: Sequence[Outline], modules: Mapping[str, bytes]) -> str | None:
    """The one assignment of whose tasks these modules define the most."""
    defined = {name for content in modules.values() for name in bound_in_text(content.decode(errors="replace"))}
    counts = {each.name: sum(len(defined & {*one.tasks}) for one in each.modules.values()) for each in assignments}
    best = [name for name, count in counts.items() if count and count == max(counts.values())]
    return best[0] if len(best) == 1 else None


def meant_for(course: Course, named: Outline, cells: list[Cell]) -> Outline | None:
    """Another assignment, of whose data the notebook uses a greater share."""
    own = _share_of_data(named, cells)
    if own >= 1:
        return None
    shares = {assignment: _share_of_data(assignment, cells) for assignment in course.working()}
    better = [assignment for assignment, share in shares.items() if share > own]
    return max(better, key=shares.__getitem__, default=None)


def _mentions(text: str, name: str) -> bool:
    """Whatever the case and separators. `hw1` is not in `hw10`."""
    return bool(_pattern(name).search(unicodedata.normalize("NFKC", text)))


@functools.cache
def _pattern(name: str) -> re.Pattern[str]:
    words = re.findall(r"\d+|[^\W\d_]+", name)
    pattern = r"[\W_]*".join(f"0*{word.lstrip('0')}(?!\\d)" if word.isdigit() else word for word in words)
    if name[0].isdigit():
        pattern = f"(?<!\\d){pattern}"
    elif len(name) <= SHORT_NAME and name.isalpha():
        pattern = f"(?-i:(?<![a-zA-Z])|(?<=[a-z])(?=[A-Z])){pattern}(?-i:(?![a-z]))"
    return re.compile(pattern, re.IGNORECASE)


def _files(assignment: Outline) -> list[PurePosixPath]:
    return list(map(PurePosixPath, assignment.data_files))


def _share_of_data(assignment: Outline, cells: list[Cell]) -> float:
    code = code_of(cells)
    in_cells = {name: entry.value for name, entry in assignment.solver.inputs.items() if not entry.file}
    typed = {name: value for name, value in in_cells.items() if columns_of(value)}
    words = [file.stem if len(file.stem) > SHORT_STEM else file.name for file in _files(assignment)]
    used = sum(any(word in source for source in code.values()) for word in words)
    return (used + len(replace_typed(code, typed, typed).found)) / max(len(words) + len(typed), 1)


def _evidence(assignment: Outline, cells: list[Cell]) -> tuple[float, float, int, bool]:
    """From the strongest: an imported handout's cells, its data, its checks' names, and its title or worked example."""
    text = "\n".join(cell.source for cell in cells)

    def is_used(name: str) -> bool:
        if name in assignment.solver.functions:
            return f"def {name}(" in text
        return "_" in name and name in text  # a single word may stand in any notebook

    own_names = sum(map(is_used, assignment.solver.declared))
    unusual_files = [file for file in _files(assignment) if file.suffix != ".csv"]
    is_alike = (
        _mentions(text, assignment.name)
        or assignment.title.casefold() in text.casefold()
        or any(file.suffix in text and file.stem.partition("_")[0] in text for file in unusual_files)
        or len(_long_numbers(text) & _lesson_numbers(assignment)) >= SHARED_NUMBERS
    )
    return _share_of_imported(assignment, cells), _share_of_data(assignment, cells), own_names, is_alike


def _share_of_imported(assignment: Outline, cells: list[Cell]) -> float:
    """Such a notebook is named after itself, and seldom after its assignment."""
    shares = (find_copies(lesson, cells).share for lesson in assignment.lessons.values() if lesson.tool)
    return max((share for share in [*shares, _share_checked(assignment, cells)] if share > SHARED_CELLS), default=0)


def _share_checked(assignment: Outline, cells: list[Cell]) -> float:
    """Of otter's tests that came with no notebook, those that this one calls."""
    names = {name for each in assignment.lessons.values() if not each.handout for name in each.otter_questions}
    called = (
        {name for cell in cells for name in [*otter.checked_in(cell), *otter.tests_after(cell)]} if names else set()
    )
    return len(names & called) / max(len(names | called), 1)


def _long_numbers(text: str) -> set[str]:
    return {number for number in re.findall(NUMBER, text) if len(number.replace(".", "").strip("-0")) >= LONG_NUMBER}


@functools.cache
def _lesson_numbers(assignment: Outline) -> set[str]:
    code = (source for lesson in assignment.lessons.values() for source in code_of(lesson.solution).values())
    return _long_numbers("\n".join(code))
