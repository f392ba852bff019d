"""Which of an imported assignment's other files go to students, to every run, or only to hidden tests."""

import ast
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from grader.authoring.importing.source import Source, some
from grader.checks.source.code import Code, Statement, nodes_in
from grader.course.outline import Outline
from grader.errors import GradeError
from grader.files import read_tree
from grader.handouts.leaks import leaks_in
from grader.intake.notebook import code_of

UPWARDS = re.compile(r"^(?:\.\.(?:/|$))+(.*)")
MAX_PIECES = 6  # of a path that is put together


def sort_files(source: Source, outline: Outline) -> None:
    """The old handout lacked what lay outside its folder, and so does ours."""
    lessons = outline.lessons.values()
    tests = [case for check in outline.imported.values() for case in check.cases]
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
    found, unread, folder = dict[str, bytes](), list(sources), folder.resolve()
    homes = [folder.parent, folder.parent.parent]  # where a course keeps its helpers
    while unread:
        statements = Code(dict(enumerate(unread, 1))).statements
        paths = [os.path.normpath(each) for each in _spelt_paths(statements) if UPWARDS.fullmatch(each)]
        places = {UPWARDS.sub(r"\1", path.replace(os.sep, "/")): (folder / path).resolve() for path in paths}
        homes += [path for path in places.values() if path.is_dir()]
        imported = {name.partition(".")[0] for each in statements for name in each.parsed.imports.values()}
        for name, home in itertools.product(imported - {path.stem for path in folder.iterdir()}, homes):
            if (home / name / "__init__.py").exists():
                places.setdefault(name, home / name)
            elif (home / f"{name}.py").exists():
                places.setdefault(f"{name}.py", home / f"{name}.py")
        files = (each for name, path in places.items() for each in _contents(name, path, folder).items())
        new = {name: content for name, content in files if name not in found}
        found |= new
        unread = [content.decode(errors="replace") for name, content in new.items() if name.endswith(".py")]
    return found


def _spelt_paths(statements: list[Statement]) -> Iterator[str]:
    """Each text, and the texts of a statement in a row, as in os.path.join("..", "data")."""
    for statement in statements:
        constants = [each for each in nodes_in([statement]) if isinstance(each, ast.Constant)]
        texts = [str(each.value) for each in sorted(constants, key=lambda each: (each.lineno, each.col_offset))]
        for start, text in enumerate(texts):
            if text.startswith(".."):
                pieces = itertools.accumulate(texts[start : start + MAX_PIECES], lambda path, piece: f"{path}/{piece}")
                yield from (each.replace("\\", "/") for each in pieces if each.isprintable())


def _contents(name: str, path: Path, folder: Path) -> dict[str, bytes]:
    """Never a notebook, nor a folder that holds the assignment itself: either may be a solution."""
    if os.path.isfile(path) and path.suffix != ".ipynb":
        return {name: path.read_bytes()}
    if not os.path.isdir(path) or folder.is_relative_to(path):
        return {}
    return {f"{name}/{inner}": each for inner, each in read_tree(path).items() if not inner.endswith(".ipynb")}
