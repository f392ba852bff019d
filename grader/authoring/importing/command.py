"""The steps of `grade import`, and what it tells the instructor."""

import re
import tempfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from grader.authoring.importing import from_nbgrader
from grader.authoring.importing.from_otter import otter_source
from grader.authoring.importing.source import Source, requirement_lines, some
from grader.authoring.importing.support_files import sort_files
from grader.authoring.scaffold import course_files
from grader.course.outline import Outline, read_outline
from grader.errors import GradeError
from grader.execute.environments.requirements import REQUIREMENTS
from grader.files import write_tree
from grader.handouts.release import NO_HANDOUT

STOOD_IN = {"otter-grader", "nbgrader", "nose"}
PURPOSES = {"data/": "Students get", "shared/": "Only runs get", "private/": "Only hidden tests get"}


def import_assignment(path: Path, course: Path) -> list[str]:
    """Returns what to tell the instructor. Nothing is written until all has been read."""
    source = _source(path)
    if not re.fullmatch(r"\w[\w .&()+,-]{0,99}", source.name):
        raise GradeError(f"{source.name!r} cannot name an assignment. Rename it with letters, digits, _ and -.")
    home = course / "reference" / source.name
    for taken in (home, course / "assignments" / source.name):
        if taken.exists():
            raise GradeError(f"{taken} already exists.")
    sort_files(source, _tried(source))
    outline = _tried(source)
    around = course_files(course)
    home.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".import-", dir=home.parent) as draft:
        write_tree(Path(draft, source.name), source.files)
        Path(draft, source.name).rename(home)
    write_tree(course, around)
    return _summary(source, outline, home)


def _source(path: Path) -> Source:
    if not path.exists():
        raise GradeError(f"There is no file or folder {path}.")
    if path.is_dir() and from_nbgrader.is_nbgraders(path):
        return from_nbgrader.nbgrader_source(path)
    if source := otter_source(path):
        return source
    if path.is_dir():
        raise from_nbgrader.refusal(path)
    advice = "For nbgrader, name the assignment's folder."
    raise GradeError(f"{path} is not an otter master notebook, and comes with no tests of otter's. {advice}")


def _tried(source: Source) -> Outline:
    """Read from a copy, as it will be in the course. A fault names the instructor's own file."""
    with tempfile.TemporaryDirectory() as draft:
        home = Path(draft, "reference", source.name)
        write_tree(home, source.files)
        try:
            return read_outline(home)
        except GradeError as fault:
            message = str(fault)
            for place, origin in source.origins.items():
                message = message.replace(str(home / place), str(origin))
            raise GradeError(message.replace(str(home), source.name)) from None


def _summary(source: Source, outline: Outline, home: Path) -> list[str]:
    lessons = outline.lessons.values()
    tests = [check for check in outline.imported.values() if check.is_automatic]
    marked = [check for check in outline.imported.values() if not check.is_automatic]
    hidden = sum(test.has_hidden_part for test in tests)
    lines = [f"Imported {source.name} into {home}."]
    lines += [f"  Tests: {len(tests)}, worth {sum(each.points for each in tests):g}. With hidden parts: {hidden}."]
    if marked:
        lines += [f"  Marked by hand: {len(marked)}, worth {sum(each.points for each in marked):g}."]
    for folder, purpose in PURPOSES.items():
        if names := list(source.within(folder)):
            lines += [f"  {purpose}: {some(names)}."]
    if outline.modules_to_write:
        lines += [f"  Students get a stub of, and must hand in: {some(outline.modules_to_write)}."]
    if outline.settings.timeout:
        lines += [f"  A cell has {outline.settings.timeout:g} s."]
    remarks = [*source.remarks, *(remark for lesson in lessons for remark in lesson.remarks)]
    if wanting := _wanting(source.requirements, home.parents[1] / REQUIREMENTS):
        remarks.append(f"It asks for {some(wanting)}. List all that it needs in {REQUIREMENTS} (docs/libraries.md).")
    return [
        *lines,
        *(f"  {remark}" for remark in remarks),
        "Next, run `grade release` and `grade verify` in the course." if outline.has_handout else NO_HANDOUT,
    ]


def _wanting(requirements: list[str], course_list: Path) -> list[str]:
    """What notebooks would lack. The course's list is left alone, as it decides every other assignment's grades too."""
    listed = requirement_lines(course_list.read_bytes()) if course_list.is_file() else None

    def is_met(line: str) -> bool:
        try:
            wanted = Requirement(line)
            if wanted.name.lower().replace("_", "-") in STOOD_IN:
                return True
            return line in listed if listed is not None else metadata.version(wanted.name) in wanted.specifier
        except (InvalidRequirement, metadata.PackageNotFoundError):
            return False

    return [line for line in requirements if not is_met(line)]
