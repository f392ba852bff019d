"""The marks by which nbgrader, otter and we keep lines of a cell from students."""

import ast
import re
from dataclasses import dataclass, field, replace
from typing import Literal

from grader.course.lessons.statement_lines import Lines
from grader.errors import GradeError
from grader.intake.notebook import Cell

REGIONS = r"(?P<edge>BEGIN|END)[ _]+(?P<region>SOLUTION|HIDDEN[ _]TEST|MARK[ _]SCHEME|IGNORE)"
IN_CAPITALS = re.compile(REGIONS)  # anywhere in a line, as in nbgrader
IN_ANY_CASE = re.compile(rf"[\s#=<!%*-]*[#=-][\s#=]*{REGIONS}S?\b", re.IGNORECASE)
QUOTED = re.compile(r"`[^`]+`")  # text may speak of a marker

SOLUTION_COMMENT = re.compile(r"#\s*SOLUTION\b|#\s*(?i:solution(?: no prompt)?)\s*$")
SECRET_COMMENT = re.compile(r"#\s*(?:SEED|HIDDEN(?: TESTS?)?|IGNORE)\s*$")
PROMPT_EDGE = re.compile(r"#\s*(?:BEGIN|END) PROMPT\s*$")
SOLUTION_HEADING = re.compile(r"\s*(?:#+|\*\*|<strong>)\s*SOLUTION\s*(?:[:*<#]|$)")
SECRET_CELL = re.compile(
    r"""\s*#+\s*(?:HIDDEN(?: TESTS?)?|(?i:ignore))[\s#]*$|\s*##\s*(?i:hidden test)\s*##|.*#\s*BEGIN TEST CONFIG"""
)

AUTOTEST = re.compile(r"\s*#+\s*(?:HASHED\s+)?AUTOTEST\b")
SECRET_WORD = r"(?:SOLUTIONS?|SOLN|ANSWERS?|HIDDEN|SECRET|PRIVATE|MARKING|RUBRIC|PLUGIN)"
LOOKS_LIKE_A_MARKER = re.compile(
    rf"""(?:^[\s=<!%*-]*|\#[\s=*-]*)
    (?: (?:BEGIN|START|END|STOP)[ _-]*(?:OF[ ])?{SECRET_WORD}(?![ ]+(?:LAYER|STATE|UNIT))
      | {SECRET_WORD}[ _-]+(?:TESTS?[ _-]+)?(?:BEGIN|START|END|STOP)S? )\b""",
    re.VERBOSE,
)

ANY_MARKER = re.compile(rf"\#.*{REGIONS}|\#\s*SOLUTION\b|{LOOKS_LIKE_A_MARKER.pattern}", re.VERBOSE)
CODE_STUB = "# YOUR CODE HERE\nraise NotImplementedError"
TEXT_STUB = "YOUR ANSWER HERE"

# solution: students write it. withheld: they never see it, but the solution needs it. private: neither has it.
Fate = Literal["solution", "withheld", "private"]


class MarkerFault(GradeError):
    """Its reader adds the notebook's name."""

    def __init__(self, cell: Cell, fault: str) -> None:
        super().__init__(f"cell {cell.number}: {fault}")
        self.fault = fault


@dataclass
class Split:
    """One cell, and what becomes of each of its lines. Lines count from 0."""

    cell: Cell
    fates: dict[int, Fate] = field(default_factory=dict)  # of the lines that students do not get
    stubs: dict[int, str] = field(default_factory=dict)  # what they get in place of a line
    markers: set[int] = field(default_factory=set)  # lines that hold nothing else

    @property
    def lines(self) -> list[str]:
        return self.cell.source.split("\n")

    @property
    def handout(self) -> Cell:
        kept = [index for index in range(len(self.lines)) if index not in self.fates or index in self.stubs]
        lines = self.lines
        return replace(self.cell, source="\n".join(self.stubs.get(index, lines[index]) for index in kept))

    @property
    def solution(self) -> Cell:
        kept = (line for index, line in enumerate(self.lines) if self.fates.get(index) != "private")
        return replace(self.cell, source="\n".join(kept))

    @property
    def is_task(self) -> bool:
        return "solution" in self.fates.values()

    @property
    def solution_lines(self) -> set[int]:
        return {index for index, fate in self.fates.items() if fate == "solution"}

    @property
    def secret_lines(self) -> list[str]:
        return [line for index, line in enumerate(self.lines) if index in self.fates and index not in self.markers]

    def hide(self, span: range, fate: Fate, stub: str = "") -> None:
        self.fates.update({index: fate for index in span if self.fates.get(index) != "private"})
        for index in span:
            self.stubs.pop(index, None)
        if stub:
            indent = re.split(r"\S", self.lines[span.start])[0]
            self.stubs[span.start] = "\n".join(indent + line for line in stub.split("\n"))


def has_marker(text: str) -> bool:
    """Of a file. One that merely ends a line with `# solution` or `# SEED` has none."""
    return any(ANY_MARKER.search(line) or IN_ANY_CASE.match(line) for line in text.splitlines())


def split(
    cell: Cell, code_stub: str = CODE_STUB, *, comments: bool = True, is_module: bool = False, is_lenient: bool = False
) -> Split:
    """Without `comments`, only regions count. `is_lenient` drops an END that closes nothing, as nbgrader does."""
    found = Split(cell)
    stub = code_stub if cell.kind == "code" else TEXT_STUB
    if cell.kind == "code" and (line := next(filter(AUTOTEST.match, found.lines), None)):
        raise MarkerFault(cell, f"nbgrader's AUTOTEST is not supported: {line.strip()}. Write it as an assert.")
    if comments and cell.kind == "code" and SECRET_CELL.match(cell.source.lstrip().partition("\n")[0]):
        return whole(cell, "private")
    _hide_regions(found, stub, is_lenient=is_lenient)
    if comments and cell.kind == "code":
        _hide_commented(found, stub, is_module=is_module)
    elif comments:
        _hide_under_heading(found)
    for index, line in enumerate(found.lines):
        if index not in found.fates and LOOKS_LIKE_A_MARKER.search(_unquoted(cell, line)):
            raise MarkerFault(
                cell, f"{line.strip()} is not a marker that grade knows. Use BEGIN SOLUTION, or reword it."
            )
    return found


def whole(cell: Cell, fate: Fate, stub: str = "") -> Split:
    found = Split(cell)
    found.hide(range(len(found.lines)), fate)
    found.stubs = {0: stub} if stub else {}
    return found


def opens_a_solution(cell: Cell) -> bool:
    return "BEGIN SOLUTION" in cell.source


def _unquoted(cell: Cell, line: str) -> str:
    is_prose = cell.kind != "code" and not QUOTED.fullmatch(line.strip())
    return QUOTED.sub("", line) if is_prose else line


def _hide_regions(found: Split, stub: str, *, is_lenient: bool) -> None:
    cell, opened = found.cell, dict[str, int]()
    for index, line in enumerate(found.lines):
        marker = IN_CAPITALS.search(_unquoted(cell, line)) or IN_ANY_CASE.match(line)
        if not marker:
            continue
        region = marker["region"].upper().replace("_", " ").replace("TEST", "TESTS")
        found.markers.add(index)
        if marker["edge"].upper() == "BEGIN" and region not in opened:
            opened[region] = index
        elif marker["edge"].upper() == "END" and region == next(reversed(opened), None):
            span = range(opened.pop(region), index + 1)
            if region == "SOLUTION":
                found.hide(span, "solution", "" if "NO PROMPT" in found.lines[span.start].upper() else stub)
            else:
                found.hide(span, "private")
        elif marker["edge"].upper() == "END" and region not in opened and is_lenient:
            found.hide(range(index, index + 1), "withheld")
        else:
            raise MarkerFault(cell, f"{line.strip()} is out of place.")
    for region in opened:
        raise MarkerFault(cell, f"BEGIN {region} has no END {region}.")


def _hide_under_heading(found: Split) -> None:
    for index, line in enumerate(found.lines):
        if SOLUTION_HEADING.match(line) and not found.is_task:
            found.hide(range(index, len(found.lines)), "solution", TEXT_STUB)


def _hide_commented(found: Split, stub: str, *, is_module: bool) -> None:
    """Otter's markers, which end a line."""
    for index, line in enumerate(found.lines):
        if index not in found.fates and PROMPT_EDGE.search(line):
            found.hide(range(index, index + 1), "withheld")
            found.markers.add(index)
    lines, headings = Lines(found.cell.source), []
    for index, comment in lines.comments.items():
        is_alone = not lines.code[index].strip()
        if index in found.fates:
            continue
        if SECRET_COMMENT.search(comment):
            if is_alone and "HIDDEN" in comment:
                found.hide(range(index, len(found.lines)), "private")
            else:
                found.hide(lines.statement(index), "withheld" if "SEED" in comment else "private")
        elif is_alone and "SOLUTION" in comment and SOLUTION_COMMENT.search(comment):
            headings.append(index)
        elif not is_alone and SOLUTION_COMMENT.search(comment):
            _hide_statement(found, lines, index)
    for index in headings:
        if (
            is_module
            and index not in found.fates
            and lines.code[index]
            and not LOOKS_LIKE_A_MARKER.search(found.lines[index])
        ):
            found.hide(lines.rest_of_block(index), "solution", stub)
        else:
            _hide_headed(found, index, stub)


def _hide_headed(found: Split, index: int, stub: str) -> None:
    """`# SOLUTION` on a line of its own heads the rest of the cell, unless other markers say what is meant."""
    line = found.lines[index]
    if index in found.fates or LOOKS_LIKE_A_MARKER.search(line):
        return
    if not found.is_task:
        found.hide(range(index, len(found.lines)), "solution", stub)
    elif index + 1 in found.fates:
        found.hide(range(index, index + 1), "solution")
    else:
        raise MarkerFault(found.cell, f"it is unclear which lines {line.strip()} marks. Put it at the end of each.")


def _hide_statement(found: Split, lines: Lines, index: int) -> None:
    span, has_prompt = lines.statement(index), "NO PROMPT" not in lines.comments[index].upper()
    line = lines.logical(index)
    is_one_item = line.start < index < line.stop - 1 and lines.is_item(index)
    if is_one_item:  # of a long call or literal, whose other lines are given
        stub = f"{_key(found.lines[index])}...,"
        span = range(index, index + 1)
    else:
        stub = f"{_target(found.lines[span.start])}..."
    found.hide(span, "solution", stub if has_prompt else "")


def _key(item: str) -> str:
    """What a keyword argument or a dict's entry starts with, up to its value. Nothing for any other item."""
    key = re.match(r"""\s*(\w+\s*=(?!=)\s*|(["'])[^"']*\2\s*:\s*)""", item)
    return key[1] if key else ""


def _target(line: str) -> str:
    """What an assignment starts with, up to its value. Nothing for any other statement."""
    for sign in re.finditer("=(?!=)", line):
        start = line[: sign.end()].strip()
        try:
            statements = ast.parse(f"{start} 0").body
        except SyntaxError:
            continue
        is_assignment = len(statements) == 1 and isinstance(statements[0], ast.Assign | ast.AnnAssign)
        return f"{start} " if is_assignment else ""
    return ""
