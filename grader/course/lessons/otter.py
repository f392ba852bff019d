"""Otter's master notebooks, where raw cells begin and end questions, solutions and tests."""

import ast
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from grader.checks.kinds.marked import MarkedCheck
from grader.checks.source.code import parse
from grader.course.lessons import markers, otter_old
from grader.course.lessons.lesson import Lesson
from grader.course.lessons.markers import MarkerFault, Split
from grader.course.lessons.modules import lines_of
from grader.course.lessons.otter_tests import Test, as_check, number, read_test, settings_in, total_of
from grader.intake.notebook import Cell

BOUNDARY = re.compile(r"\s*#\s*(?P<edge>BEGIN|END)\s+(?P<block>QUESTION|PROMPT|SOLUTION|TESTS)", re.IGNORECASE)
CONFIG = re.compile(r"\s*#\s*ASSIGNMENT\s+CONFIG", re.IGNORECASE)
FENCED = re.compile(r"^[ \t]*```otter[ \t]*\n(.*?)^[ \t]*```[ \t]*$", re.MULTILINE | re.DOTALL)
STRAY_BOUNDARY = re.compile(r"\s*# (?:BEGIN QUESTION\s*\n(?s:.*)\bname:|ASSIGNMENT CONFIG\s*\n)")
UNSUPPORTED = ("plugins", "grade_from_log", "score_threshold", "threshold")
OTTER_CALL = re.compile(r"grader\.(?:check|check_all|export|to_pdf)\(")
NEEDS_OTTER = re.compile(rf"import otter$|from otter import Notebook$|\w+ = (otter\.)?Notebook\(|{OTTER_CALL.pattern}")
SOLUTION_TAG = "otter_assign_solution_cell"  # in the solution notebooks that `otter assign` writes
CODE_STUB = "..."
TEXT_STUB = "_Type your answer here, replacing this text._"


@dataclass
class Question:
    head: Cell
    settings: dict[str, Any]
    tests: list[Test] = field(default_factory=list)
    answers: list[int] = field(default_factory=list)  # the cells that students get of its prompt and its solution
    has_prompt: bool = False
    hides_something: bool = False


def is_otter(cells: list[Cell]) -> bool:
    for cell in cells:
        if cell.kind != "raw" and STRAY_BOUNDARY.match(cell.source):
            raise MarkerFault(cell, f"{cell.source.strip().splitlines()[0]} must be in a raw cell.")
    raw = [part.source for part in _raw_parts(cells)]
    blocks = {boundary["block"].upper() for source in raw if (boundary := BOUNDARY.match(source))}
    return bool(blocks - {"SOLUTION"}) or any(map(CONFIG.match, raw))


def configuration(cells: list[Cell], folder: Path, *, is_imported: bool = True) -> dict[str, Any]:
    """The assignment's settings. `grade import` puts a `config_file` right beside the notebook."""
    merged: dict[str, Any] = {}
    for part in (part for part in _raw_parts(cells) if CONFIG.match(part.source)):
        own = settings_in(part, part.source)
        if named := own.get("config_file"):
            path = folder / (Path(str(named)).name if is_imported else str(named))
            if not path.is_file():
                raise MarkerFault(part, f"its config_file {path} is missing.")
            merged = _merged(merged, settings_in(part, path.read_text(encoding="utf-8", errors="replace")))
        merged = _merged(merged, own)
        refuse_unsupported(part, merged)
    return merged


def refuse_unsupported(cell: Cell, settings: dict[str, Any]) -> None:
    for key in UNSUPPORTED:
        if settings.get(key) or section(settings, "generate").get(key):
            raise MarkerFault(cell, f"otter's `{key}` is not supported.")


def section(settings: dict[str, Any], key: str) -> dict[str, Any]:
    found = settings.get(key)
    return found if isinstance(found, dict) else {}


def tags(cell: Cell) -> list[object]:
    found = cell.metadata.get("tags")
    return found if isinstance(found, list) else []


def is_ignored_in_grading(cell: Cell) -> bool:
    return "otter_ignore" in tags(cell) or bool(section(cell.metadata, "otter").get("ignore"))


def tests_after(cell: Cell) -> list[str]:
    """The questions that end with this cell of otter's handout, and have no check cell."""
    found = section(cell.metadata, "otter").get("tests")
    return list(map(str, found)) if isinstance(found, list) else []


def checked_in(cell: Cell) -> list[str]:
    """The questions for which the cell calls otter's `check`."""
    if cell.kind != "code" or ".check(" not in cell.source or is_ignored_in_grading(cell):
        return []
    names = []
    for node in (node for statement in parse(cell.source) for top in statement.nodes for node in ast.walk(top)):
        match node:
            case ast.Call(ast.Attribute(ast.Name(), "check"), [ast.Constant(str(name)), *_]):
                names.append(name)
    return names


def without_otter(cell: Cell) -> Cell:
    """Our handout has self-checks in the place of these statements. Comments alone keep no cell."""
    statements = [each.nodes[0] for each in parse(cell.source) if each.nodes] if cell.kind == "code" else []
    dropped = [each for each in statements if NEEDS_OTTER.match(ast.unparse(each))]
    if not dropped:
        return cell
    lines, gone = cell.source.split("\n"), {index for each in dropped for index in lines_of(each)}
    kept = [line for index, line in enumerate(lines) if index not in gone]
    return replace(cell, source="\n".join(kept).strip("\n") if len(dropped) < len(statements) else "")


def scale(lesson: Lesson, settings: dict[str, Any]) -> None:
    """To `points_possible`, which the old format calls `points`."""
    generate = section(settings, "generate")
    stated = generate.get("points_possible") or generate.get("points")
    total = sum(check.points for check in lesson.imported if check.is_automatic)
    for index, check in enumerate(lesson.imported):
        if stated and total and check.is_automatic:
            factor = number(Cell(1, "raw", ""), stated) / total
            cases = [replace(case, points=case.points * factor) for case in check.cases]
            lesson.imported[index] = replace(check, cases=tuple(cases), points=total_of(cases))


def _merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    sections = {key: section(old, key) | value for key, value in new.items() if isinstance(value, dict)}
    return old | new | sections


def _in_blocks(cells: list[Cell]) -> list[list[Cell]]:
    """The parts of each cell."""
    return otter_old.in_blocks(cells) if otter_old.is_old(cells) else [list(_parts(cell)) for cell in cells]


def _raw_parts(cells: list[Cell]) -> list[Cell]:
    return [part for parts in _in_blocks(cells) for part in parts if part.kind == "raw"]


def _parts(cell: Cell) -> Iterator[Cell]:
    """Where there are no raw cells, as on Colab, a text cell holds them as ```otter blocks."""
    pieces = FENCED.split(cell.source) if cell.kind == "markdown" else [cell.source]
    if len(pieces) == 1:
        yield cell
        return
    for index, piece in enumerate(pieces):
        if piece.strip():
            yield replace(cell, kind="raw" if index % 2 else "markdown", source=piece.strip("\n"))


def read(cells: list[Cell], folder: Path, prefix: str, repeated: set[str]) -> Lesson:
    """A name in `repeated` is another notebook's too, so its check's name starts with `prefix`."""
    reader = _Reader(configuration(cells, folder), prefix, repeated)
    for cell, parts in zip(cells, _in_blocks(cells), strict=True):
        reader.take(cell, parts)
    scale(reader.lesson, reader.settings)
    if reader.question:
        raise MarkerFault(reader.question.head, "BEGIN QUESTION has no END QUESTION.")
    if reader.ungraded:
        advice = "To mark one, give it `manual: true` and `points`."
        reader.lesson.remarks.append(f"Not graded, for want of tests or points: {', '.join(reader.ungraded)}. {advice}")
    return reader.lesson


def question_names(cells: list[Cell]) -> set[str]:
    heads = (part for part in _raw_parts(cells) if re.match(r"\s*#\s*BEGIN\s+QUESTION", part.source, re.IGNORECASE))
    return {str(settings_in(head, head.source).get("name")) for head in heads}


class _Reader:
    def __init__(self, settings: dict[str, Any], prefix: str, repeated: set[str]) -> None:
        self.settings, self.prefix, self.repeated = settings, prefix, repeated
        self.lesson = Lesson(tool="otter")
        self.lesson.before_each_cell = seeding(settings)
        self.question: Question | None = None
        self.block = ""  # inside the question
        self.names: set[str] = set()
        self.ungraded: list[str] = []

    def take(self, cell: Cell, pieces: list[Cell]) -> None:
        ends_here = len(pieces) > 1 and pieces[-1].source == "# END QUESTION"
        parts = [self._split(piece) for piece in (pieces[:-1] if ends_here else pieces)]
        solution = "\n\n".join(filter(None, (part.solution.source for part in parts)))
        handout = "\n\n".join(filter(None, (part.handout.source for part in parts)))
        self.lesson.solution.append(replace(cell, source=solution))
        self.lesson.handout.append(replace(cell, source=self._with_student_seed(handout)))
        self.lesson.splits += [part for part in parts if part.cell.kind != "raw"]
        if any(part.is_task for part in parts):
            self.lesson.tasks.add(cell.number)
        if ends_here:  # only now, as this cell is the question's last
            self._split(pieces[-1])

    def _split(self, cell: Cell) -> Split:
        if otter_old.IGNORED.match(cell.source) or (cell.kind == "raw" and CONFIG.match(cell.source)):
            return markers.whole(cell, "private")
        if cell.kind == "raw" and (boundary := BOUNDARY.match(cell.source)):
            self._cross(cell, boundary["edge"].upper(), boundary["block"].upper())
            return markers.whole(cell, "private")
        if not (self.question and self.block):
            return markers.split(without_otter(cell), CODE_STUB)
        if self.block == "TESTS":
            if cell.kind != "code" and cell.source.strip():
                raise MarkerFault(cell, "only code cells may stand between BEGIN TESTS and END TESTS.")
            if cell.kind == "code":  # otter counts an empty one too
                self.question.tests.append(read_test(cell))
            return Split(replace(cell, source=""))
        return self._answer(cell, self.question)

    def _answer(self, cell: Cell, question: Question) -> Split:
        is_model_answer = cell.kind != "code" and "otter_include" not in tags(cell)
        if self.block == "SOLUTION" and is_model_answer:
            question.hides_something = True
            if question.has_prompt or not question.settings.get("manual"):
                return markers.whole(cell, "private")
            question.has_prompt = True
            parts = markers.whole(cell, "solution", TEXT_STUB)
        else:
            question.has_prompt |= self.block == "PROMPT"
            parts = markers.split(without_otter(cell), CODE_STUB)
            question.hides_something |= parts.is_task or (self.block == "PROMPT" and cell.kind != "code")
        question.answers.append(cell.number)
        self.lesson.tasks.add(cell.number)
        return parts

    def _cross(self, cell: Cell, edge: str, block: str) -> None:
        if (edge, block) == ("BEGIN", "QUESTION") and not self.question:
            self.question = Question(cell, settings_in(cell, cell.source))
        elif (edge, block) == ("END", "QUESTION") and self.question and not self.block:
            self._finish(self.question, cell)
            self.question = None
        elif edge == "BEGIN" and block != "QUESTION" and self.question and not self.block:
            self.block = block
        elif (edge, block) == ("END", self.block):
            self.block = ""
        else:
            raise MarkerFault(cell, f"{edge} {block} is out of place.")

    def _finish(self, question: Question, end: Cell) -> None:
        lesson, settings, head = self.lesson, question.settings, question.head
        if settings.get("name") is None:
            raise MarkerFault(head, "this question has no name.")
        own_name = str(settings["name"])
        if not question.tests:  # otter uses only the names of those with tests
            own_name = next(each for each in _numbered(own_name) if each not in self.names)
        elif own_name in self.names:
            raise MarkerFault(head, f"an earlier question has the name {own_name} too.")
        self.names.add(own_name)
        name = f"{self.prefix}_{own_name}" if own_name in self.repeated else own_name
        given = [cell.number for cell in lesson.handout if cell.source.strip()] or [end.number]
        if question.answers and not question.hides_something:
            lesson.remarks.append(f"{name} has no solution marker, so students get its solution cells as they are.")
        if question.tests:
            doctests = section(self.settings, "tests").get("ok_format", True)
            lesson.imported.append(as_check(head, settings | {"name": name}, question.tests, doctests=doctests))
            lesson.task_of[name] = given[-1]
            has_check_cell = settings.get("check_cell", True) and not all(test.is_hidden for test in question.tests)
            lesson.otter_questions[name] = (own_name, bool(has_check_cell))
            if settings.get("manual"):
                lesson.remarks.append(f"{name} is manual but has tests, which give all its points.")
        elif settings.get("manual"):
            points = number(head, settings.get("points") or 0)
            lesson.imported.append(MarkedCheck(name=name, label=name, points=points))
            answers = question.answers or given[-1:]
            lesson.answer_of[name], lesson.answer_ends[name] = answers[0], answers[-1]
        if not question.tests and not (settings.get("manual") and settings.get("points")):
            self.ungraded.append(name)

    def _with_student_seed(self, source: str) -> str:
        seed = section(self.settings, "seed")
        if not seed.get("variable"):
            return source
        setting = re.compile(rf"^([ \t]*{re.escape(str(seed['variable']))})[ \t]*=(?!=).*", re.MULTILINE)
        return setting.sub(lambda match: f"{match[1]} = {seed.get('student_value')}", source)


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}_{number}" for number in itertools.count(2))


def seeding(settings: dict[str, Any]) -> str:
    seed, generate = section(settings, "seed"), section(settings, "generate")
    variable, value = generate.get("seed_variable"), generate.get("seed")
    if seed.get("variable"):
        variable, value = seed["variable"], seed.get("autograder_value")
    if value is None:
        return ""
    if variable:
        return f"{variable} = {value!r}"
    return f"__import__('numpy').random.seed({value!r}); __import__('random').seed({value!r})"
