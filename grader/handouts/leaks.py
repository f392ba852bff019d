"""The one guard against leaks: whatever is about to go to students is searched for solutions and hidden tests."""

import functools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from grader.course.lessons import markers
from grader.course.lessons.markers import Split
from grader.course.lessons.statement_lines import Lines
from grader.course.outline import Outline
from grader.handouts.contents import texts_in
from grader.intake.notebook import Cell

TELLING = 16  # characters. A shorter line stands elsewhere by chance, so it is looked for with the line above it
UNTELLING = re.compile(r"\s*(import |from |print\(|plt\.)")
IGNORED = b" \t\r\n\0\"',\\"  # what the layout, UTF-16, CSV and JSON add to a line
MARKERS = ["# BEGIN SOLUTION", "# BEGIN HIDDEN TESTS", "# BEGIN MARK SCHEME"]
PROMPT = re.compile(r"(?m)^\s*(>>>|\.\.\.) ")


@dataclass(frozen=True)
class Leak:
    file: str
    line: str

    def __str__(self) -> str:
        return f"{self.file} holds a line that students must not see: {self.line}"


def leaks_in(outline: Outline, files: Mapping[str, bytes], ours: str = "") -> Iterator[Leak]:
    """One for each file. A line that the handout gives out anyway is no leak, nor is one of `ours`.

    A module that the handout imports is given out on purpose too, and leaks only if it holds a whole answer.
    """
    handout = _given(outline)
    given = _squeezed((handout + ours).encode())
    secrets = [[line for line in lines if _squeezed(line.encode()) not in given] for lines in _secrets(outline)]
    marks = [[line] for line in MARKERS if _squeezed(line.encode()) not in given]
    imported = _imported(handout, files)
    for name, content in files.items():
        texts = [Text(each) for each in texts_in(content)]
        for lines in filter(None, [*secrets, *marks]):
            found = [line for line in lines if any(text.holds(line) for text in texts)]
            if found == lines or (found and name not in imported):
                yield Leak(name, " ".join(found[0].split()))
                break


class Text:
    def __init__(self, content: bytes) -> None:
        self.content = _squeezed(content)
        self.has_byte = functools.cache(self.content.__contains__)  # a table of numbers is ruled out at once

    def holds(self, line: str) -> bool:
        spellings = {line.encode(), json.dumps(line).encode(), line.encode("utf-16-le")}
        return any(all(map(self.has_byte, each)) and each in self.content for each in map(_squeezed, spellings))


def _squeezed(content: bytes) -> bytes:
    return content.translate(None, IGNORED)


def _given(outline: Outline) -> str:
    lessons, solver = outline.lessons.values(), outline.solver
    cases = [case for check in outline.imported.values() for case in check.cases]
    tests = [solver.source_of(each) for each in solver.tests.values() if not each.is_hidden]
    cells = [cell.source for lesson in lessons for cell in lesson.handout]
    stubs = [module.stub for module in outline.modules.values()]
    return "\n".join([*cells, *stubs, *tests, *(PROMPT.sub("", case.shown) for case in cases)])


def _imported(handout: str, files: Mapping[str, bytes]) -> set[str]:
    """The modules that the handout names in an import, also by way of each other."""
    found, unread = set[str](), [handout]
    while unread:
        words = set(re.findall(r"\w+", " ".join(re.findall(r"(?m)^\s*(?:import|from|%run) .*", unread.pop()))))
        for name in (name for name in files if name.endswith(".py") and name not in found):
            if name.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2] in words:
                found.add(name)
                unread.append(files[name].decode(errors="replace"))
    return found


def _secrets(outline: Outline) -> Iterator[list[str]]:
    """The telling lines of each answer, and of each hidden test."""
    lessons, solver = outline.lessons.values(), outline.solver
    tests, checks = list(map(solver.source_of, solver.tests.values())), outline.imported.values()
    tests += [PROMPT.sub("", case.source) for check in checks for case in check.cases if case.style != "cell"]
    splits = [parts for lesson in lessons for parts in lesson.splits]
    splits += [module.parts for module in outline.modules.values()]
    for parts in [*splits, *(markers.whole(Cell(0, "code", source), "private") for source in tests)]:
        yield from _telling_lines(parts)


def _telling_lines(parts: Split) -> Iterator[list[str]]:
    """Comments are left off, and a line of mere numbers or text, such as a column's name, tells nothing."""
    lines = parts.lines
    code = Lines(parts.cell.source) if parts.cell.kind == "code" else None
    for index, comment in code.comments.items() if code else ():
        lines[index] = lines[index].removesuffix(comment)

    def is_telling(index: int) -> bool:
        if index in parts.markers or not lines[index].strip():
            return False
        return not code or bool(re.search(r"\b[^\W\d]", code.code[index]) and not UNTELLING.match(lines[index]))

    def with_context(index: int) -> str:
        above = [lines[each] for each in range(index + 1) if each not in parts.markers]
        passages = ("\n".join(above[start:]) for start in reversed(range(len(above))))
        return next((each for each in passages if len(_squeezed(each.encode())) >= TELLING), "")

    for is_secret, run in groupby(range(len(lines)), parts.fates.__contains__):
        if is_secret:
            yield [passage for index in run if is_telling(index) and (passage := with_context(index))]
