"""Which of an imported assignment's other files go to students, to every run, or only to hidden tests."""

import os
import re
from pathlib import Path

from grader.checks.kinds.test import TestCheck
from grader.checks.source.code import Code, constants_in
from grader.course.importing.source import Source, some
from grader.course.leaks import leaks_in
from grader.course.outline import Outline
from grader.errors import GradeError
from grader.files import read_tree
from grader.intake.notebook import code_of

UPWARDS = re.compile(r"\.\.([/\\].*)?")


def sort_files(source: Source, outline: Outline) -> None:
    """The old handout lacked what lay outside its folder, and so does ours."""
    lessons = outline.lessons.values()
    tests = [
        case for lesson in lessons for check in lesson.imported if isinstance(check, TestCheck) for case in check.cases
    ]
    modules = [each.decode(errors="replace") for name, each in source.within("data/").items() if name.endswith(".py")]
    shown = [*modules, *(code for lesson in lessons for code in code_of(lesson.handout).values())]
    for_all = [
        *shown,
        *(case.shown for case in tests),
        *(code for each in lessons for code in code_of(each.solution).values()),
    ]
    hidden = [case.source for case in tests if case.shown != case.source]
    everywhere = _outside(source.folder, for_all)
    for name, content in (_outside(source.folder, for_all + hidden) | source.unsorted).items():
        if name not in source.unsorted:
            folder = "shared" if name in everywhere else "private"
        elif _is_named(name, shown):
            folder = "data"
        else:
            is_for_tests = outline.has_handout and _is_named(name, hidden) and not _is_named(name, for_all)
            folder = "private" if is_for_tests else "shared"
        source.files.setdefault(f"{folder}/{name}", content)
    _withhold_leaks(source, outline, shown)


def _withhold_leaks(source: Source, outline: Outline, shown: list[str]) -> None:
    """Neither tool looks into a support file. A module with markers goes out as a stub, if the handout uses it."""
    given, shared = source.within("data/"), source.within("shared/")
    unused = [
        name
        for name in outline.modules
        if not _is_named(name, [each for each in shown if each.encode() != given[name]])
    ]
    leaks = list(
        leaks_in(outline, {name: each for name, each in (given | shared).items() if name not in outline.modules})
    )
    for leak in leaks:
        if _is_named(leak.file, shown):
            raise GradeError(f"The handout uses {leak.file}, but {leak}. Take that out of it.")
    withheld = [*unused, *(leak.file for leak in leaks)]
    for name in withheld:
        source.files[f"private/{name}"] = source.files.pop(f"{'data' if name in given else 'shared'}/{name}")
    if withheld:
        source.remarks.append(f"Kept from students, for the solutions or hidden tests in them: {some(withheld)}.")


def _is_named(file: str, code: list[str]) -> bool:
    """A module by its name, and any file by its own or its folder's."""
    *folders, name = file.split("/")
    words = [name.removesuffix(".py"), *folders[:1]]
    return any(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", each) for word in words for each in code)


def _outside(folder: Path, sources: list[str]) -> dict[str, bytes]:
    """The files that this code reads or imports by a path such as ../../data, by their names in a run."""
    found, unread = dict[str, bytes](), list(sources)
    homes = [folder.resolve().parent, folder.resolve().parent.parent]  # where a course keeps its helpers
    while unread:
        code = Code(dict(enumerate(unread, 1)))
        texts = [each for each in constants_in(code.statements) if isinstance(each, str)]
        paths = [Path(os.path.abspath(folder / text.replace("\\", "/"))) for text in texts if UPWARDS.fullmatch(text)]
        # A path may be put together, as in os.path.join("..", "data") and f"../data/{year}.csv".
        paths += [
            path / text
            for path in paths + homes * (".." in texts)
            for text in texts
            if re.fullmatch(r"\w[\w.-]{0,99}", text)
        ]
        homes += [path for path in paths if path.is_dir()]
        imported = {name.partition(".")[0] for each in code.statements for name in each.parsed.imports.values()}
        absent = (name for name in imported if not (folder / name).exists() and not (folder / f"{name}.py").exists())
        for name in absent:
            paths += [home / f"{name}.py" for home in homes]
            paths += [home / name for home in homes if (home / name / "__init__.py").exists()]
        new = {name: each for path in paths for name, each in _contents(path, folder).items() if name not in found}
        found |= new
        unread = [content.decode(errors="replace") for name, content in new.items() if name.endswith(".py")]
    return found


def _contents(path: Path, folder: Path) -> dict[str, bytes]:
    """Never a notebook, nor a folder that holds the assignment itself: either may be a solution."""
    if path.is_file() and path.suffix != ".ipynb":
        return {path.name: path.read_bytes()}
    if not path.is_dir() or folder.resolve().is_relative_to(path.resolve()):
        return {}
    return {f"{path.name}/{name}": each for name, each in read_tree(path).items() if not name.endswith(".ipynb")}
