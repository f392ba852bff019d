"""`grade import`: an nbgrader folder or an otter master notebook, copied into reference/ as it is."""

import ast
import os
import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from grader.checks.kinds.test import TestCheck
from grader.course.lessons import nbgrader, otter
from grader.course.lessons.lesson import Lesson
from grader.course.lessons.reading import blamed_on, read_cells
from grader.course.outline import SOLUTION, read_outline
from grader.course.scaffold import course_files
from grader.errors import GradeError
from grader.execute.requirements import REQUIREMENTS
from grader.files import read_tree, write_tree

NBGRADER_IGNORES = ["*.pyc", "feedback"]
DELIMITERS = {
    "begin_solution_delimeter": "BEGIN SOLUTION",
    "end_solution_delimeter": "END SOLUTION",
    "begin_test_delimeter": "BEGIN HIDDEN TESTS",
    "end_test_delimeter": "END HIDDEN TESTS",
    "begin_mark_scheme_delimeter": "BEGIN MARK SCHEME",
    "end_mark_scheme_delimeter": "END MARK SCHEME",
}
MARKED_LINE = re.compile(rb"^[ \t]*#[# ]*BEGIN (?:SOLUTION|HIDDEN TESTS|MARK SCHEME)|\S +# SOLUTION\b", re.MULTILINE)
STOOD_IN = {"otter-grader", "nbgrader", "nose"}
LISTED = 6  # names of files in one line


@dataclass
class Source:
    name: str
    files: dict[str, bytes] = field(default_factory=dict)  # by their place in reference/NAME/
    origins: dict[str, Path] = field(default_factory=dict)  # of the notebooks among them
    requirements: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def add_notebook(self, place: str, path: Path) -> None:
        self.files[place], self.origins[place] = path.read_bytes(), path

    def within(self, folder: str) -> list[str]:
        return [name.removeprefix(folder) for name in self.files if name.startswith(folder)]


def import_assignment(path: Path, course: Path) -> list[str]:
    """Returns what to tell the instructor. Nothing is written until all has been read."""
    source = _nbgrader_source(path) if path.is_dir() else _otter_source(path)
    if not re.fullmatch(r"\w[\w .&()+,-]{0,99}", source.name):
        raise GradeError(f"{source.name!r} cannot name an assignment. Rename it with letters, digits, _ and -.")
    home = course / "reference" / source.name
    for taken in (home, course / "assignments" / source.name):
        if taken.exists():
            raise GradeError(f"{taken} already exists.")
    lessons = _tried(source)
    _withhold_marked_files(source, lessons)
    around = course_files(course)
    home.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".import-", dir=home.parent) as draft:
        write_tree(Path(draft, source.name), source.files)
        Path(draft, source.name).rename(home)
    write_tree(course, around)
    return _summary(source, lessons, home)


def _tried(source: Source) -> list[Lesson]:
    """Read from a copy, as it will be in the course. A fault names the instructor's own file."""
    with tempfile.TemporaryDirectory() as draft:
        home = Path(draft, source.name)
        write_tree(home, source.files)
        try:
            return list(read_outline(home).lessons.values())
        except GradeError as fault:
            message = str(fault)
            for place, origin in source.origins.items():
                message = message.replace(str(home / place), str(origin))
            raise GradeError(message.replace(str(home), source.name)) from None


def _nbgrader_source(folder: Path) -> Source:
    source, settings = Source(folder.resolve().name), _nbgrader_settings(folder.resolve())
    ignored = [*NBGRADER_IGNORES, *settings.get("ignore", [])]

    def is_released(name: str) -> bool:
        is_included = any(fnmatch(Path(name).name, pattern) for pattern in settings.get("include", ["*"]))
        return is_included and not any(fnmatch(part, pattern) for part in Path(name).parts for pattern in ignored)

    left_out = [path.name for path in folder.glob(".*") if path.name not in (".ipynb_checkpoints", ".DS_Store")]
    has_roles = False
    for name, content in read_tree(folder).items():
        if not name.lower().endswith(".ipynb"):
            place = "data" if is_released(name) else "private"
            source.files[f"{place}/{name}"] = content
        elif "/" in name or not is_released(name):
            left_out.append(name)
        else:
            has_roles |= _is_nbgrader_source(folder / name)
            source.add_notebook(f"solution/{Path(name).stem}.ipynb", folder / name)
    if not has_roles:
        raise GradeError(f"{folder} holds no notebook with nbgrader's cells. Name one assignment, such as source/ps1.")
    source.requirements = _lines(source.files.get("data/requirements.txt", b""))
    if left_out:
        source.remarks.append(f"Left out: {_some(sorted(left_out))}.")
    if settings.get("exclude_overwriting", {}).get(source.name):
        raise GradeError("nbgrader's exclude_overwriting is not supported: the course's files replace a student's.")
    if timeout := settings.get("timeout"):
        source.remarks.append(f"nbgrader_config.py sets a timeout of {timeout}. Here a cell has 30 s, or `--timeout`.")
    return source


def _is_nbgrader_source(path: Path) -> bool:
    cells = read_cells(path)
    with blamed_on(path):
        if otter.is_otter(cells):
            raise GradeError(f"{path} is an otter master notebook. Name the notebook, and not its folder.")
    if nbgrader.is_released(cells):
        raise GradeError(f"{path} is nbgrader's copy for students, which lacks the solutions. Import from source/.")
    return nbgrader.is_nbgrader(cells)


def _nbgrader_settings(folder: Path) -> dict[str, Any]:
    """The plain values in the course's nbgrader_config.py, by their last name. The file is not run."""
    path, settings = folder.parent.parent / "nbgrader_config.py", {}
    try:
        statements = ast.parse(path.read_bytes()).body if path.is_file() else []
    except SyntaxError as error:
        raise GradeError(f"{path}, line {error.lineno}: {error.msg}") from None
    for statement in statements:
        match statement:
            case ast.Assign([ast.Attribute(attr=name)], value):
                with suppress(ValueError):
                    settings[name] = ast.literal_eval(value)
    for name, usual in DELIMITERS.items():
        if usual not in settings.get(name, usual):
            raise GradeError(f"{path}: {name} = {settings[name]!r} is not supported. Use {usual} in the notebooks.")
    return settings


def _otter_source(path: Path) -> Source:
    if path.suffix.lower() in (".rmd", ".qmd"):
        raise GradeError(f"{path}: R Markdown and Quarto are not supported, only notebooks in Python.")
    cells, folder, source = read_cells(path), path.parent, Source(path.stem)
    with blamed_on(path):
        if not otter.is_otter(cells):
            advice = "For nbgrader, name the assignment's folder."
            raise GradeError(f"{path} is not an otter master notebook: no cell says BEGIN QUESTION. {advice}")
        settings = otter.configuration(cells, folder, is_imported=False)
    source.add_notebook(SOLUTION, path)
    if named := settings.get("config_file"):
        source.files[Path(named).name] = (folder / named).read_bytes()
    private = _listed_files(path, settings, "autograder_files")
    given = _listed_files(path, settings, "files")
    source.files |= {f"data/{name}": content for name, content in given.items()}
    source.files |= {f"private/{name}": content for name, content in private.items() if given.get(name) != content}
    source.requirements = _otter_requirements(folder, settings.get("requirements"))
    if settings.get("environment"):
        source.remarks.append(f"Its conda environment is not used. List what notebooks need in {REQUIREMENTS}.")
    if scale := otter.section(settings, "generate").get("points_possible"):
        source.remarks.append(f"Scores are not scaled to points_possible. `grade export --max {scale}` does that.")
    return source


def _listed_files(master: Path, settings: dict[str, Any], key: str) -> dict[str, bytes]:
    """As in otter, a file keeps its path, and a folder keeps only its own name."""
    listed, found = settings.get(key) or [], dict[str, bytes]()
    home = os.path.abspath(master.parent)
    for entry in map(str, listed if isinstance(listed, list) else [listed]):
        path = Path(os.path.abspath(master.parent / entry))
        if path.is_dir() and not master.resolve().is_relative_to(path.resolve()):
            found |= {f"{path.name}/{name}": content for name, content in read_tree(path).items()}
        elif path.is_file() and path.is_relative_to(home) and not path.samefile(master):
            found[path.relative_to(home).as_posix()] = path.read_bytes()
        else:
            fault = "is not a support file in the notebook's folder" if path.exists() else "is missing"
            raise GradeError(f"{master}: `{key}` lists {entry}, which {fault}.")
    return found


def _otter_requirements(folder: Path, stated: object) -> list[str]:
    if isinstance(stated, list):
        return list(map(str, stated))
    path = folder / (stated if isinstance(stated, str) else "requirements.txt")
    if stated and not path.is_file():
        raise GradeError(f"`requirements` names {path}, which is missing.")
    return _lines(path.read_bytes()) if path.is_file() else []


def _lines(content: bytes) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in content.decode("utf-8-sig", "replace").splitlines())
    return list(filter(None, lines))


def _withhold_marked_files(source: Source, lessons: list[Lesson]) -> None:
    """Neither tool takes solutions out of a support file."""
    handouts = "\n".join(cell.source for lesson in lessons for cell in lesson.handout)
    for name in source.within("data/"):
        if not MARKED_LINE.search(source.files[f"data/{name}"]):
            continue
        if re.search(rf"\b{re.escape(Path(name).stem)}\b", handouts):
            raise GradeError(f"{name} has a solution or hidden tests, but the handout uses it. Take them out of it.")
        source.files[f"private/{name}"] = source.files.pop(f"data/{name}")


def _summary(source: Source, lessons: list[Lesson], home: Path) -> list[str]:
    checks = [check for lesson in lessons for check in lesson.imported]
    tests = [check for check in checks if isinstance(check, TestCheck)]
    marked = [check for check in checks if not isinstance(check, TestCheck)]
    hidden = sum(test.has_hidden_part for test in tests)
    lines = [f"Imported {source.name} into {home}."]
    lines += [f"  Tests: {len(tests)}, worth {sum(each.points for each in tests):g}. With hidden parts: {hidden}."]
    if marked:
        lines += [f"  Marked by hand: {len(marked)}, worth {sum(each.points for each in marked):g}."]
    for folder, purpose in (("data/", "Students get"), ("private/", "Only hidden tests get")):
        if names := source.within(folder):
            lines += [f"  {purpose}: {_some(names)}."]
    remarks = [*source.remarks, *(remark for lesson in lessons for remark in lesson.remarks)]
    if wanting := _wanting(source.requirements, home.parents[1] / REQUIREMENTS):
        remarks.append(
            f"It asks for {', '.join(wanting)}. List all that it needs in {REQUIREMENTS} (docs/libraries.md)."
        )
    return [
        *lines,
        *(f"  {remark}" for remark in remarks),
        "Next, run `grade release` and `grade verify` in the course.",
    ]


def _wanting(requirements: list[str], course_list: Path) -> list[str]:
    """What notebooks would lack. The course's list is left alone, as it decides every other assignment's grades too."""
    listed = _lines(course_list.read_bytes()) if course_list.is_file() else None

    def is_met(line: str) -> bool:
        try:
            wanted = Requirement(line)
            if wanted.name.lower().replace("_", "-") in STOOD_IN:
                return True
            return line in listed if listed is not None else metadata.version(wanted.name) in wanted.specifier
        except (InvalidRequirement, metadata.PackageNotFoundError):
            return False

    return [line for line in requirements if not is_met(line)]


def _some(names: list[str]) -> str:
    return ", ".join(names[:LISTED]) + (f" and {len(names) - LISTED} more" if len(names) > LISTED else "")
