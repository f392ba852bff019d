"""An otter assignment: its master notebook, or else the tests that were made from that."""

import json
import os
import pprint
import re
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from grader.authoring.importing.source import Source, requirement_lines
from grader.course.lessons import otter
from grader.course.lessons.otter_files import CONFIG, TESTS, is_test_file
from grader.course.lessons.reading import blamed_on, read_cells
from grader.course.outline import SOLUTION
from grader.errors import GradeError
from grader.execute.environments.requirements import REQUIREMENTS
from grader.files import read_tree

EMPTY_NOTEBOOK = b'{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}\n'
MADE_BY_OTTER = re.compile(r"[-_]?autograder.*")  # the end of a zip's name
HIDDEN_CASE = re.compile(rb"hidden\W{1,4}True")
OTTERS_FOLDERS = ("tests", "autograder", "student", "dist")
NOT_SUPPORT = re.compile(rf"tests/.*|.*\.(ipynb|otter)|.*autograder.*\.zip|{CONFIG}|requirements\.txt|environment\.yml")


def otter_source(path: Path) -> Source | None:
    """`path` is a notebook, a zip, or a folder with one of these or with tests/. None if none of it is otter's."""
    if path.suffix.lower() in (".rmd", ".qmd"):
        raise GradeError(f"{path}: R Markdown and Quarto are not supported, only notebooks in Python.")
    archive = path if path.suffix.lower() == ".zip" else None
    folder = _home_of(path)
    notebook = path if path.is_file() and not archive else _notebook_in(folder)
    if notebook and not archive and _is_master(notebook):
        return _from_master(notebook)
    archive = archive or max(folder.glob("*autograder*.zip"), default=None)  # their names end in their times
    return _from_tests(folder, notebook if notebook and not _is_master(notebook) else None, archive)


def _home_of(path: Path) -> Path:
    if not path.is_dir() or path.resolve().name == "tests":
        return path.parent if path.name else path.resolve().parent
    made_by_otter = [] if _notebooks(path) else [path / "autograder", path / "dist/autograder"]
    return next(filter(Path.is_dir, made_by_otter), path)


def _notebooks(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.ipynb"))


def _notebook_in(folder: Path) -> Path | None:
    found = _notebooks(folder)
    found = list(filter(_is_master, found)) or [path for path in found if b"otter" in path.read_bytes()] or found
    if len(found) > 1 and (_is_master(found[0]) or (folder / "tests").is_dir()):
        raise GradeError(f"{folder} holds several notebooks. Name the one to import, such as {found[0]}.")
    return found[0] if len(found) == 1 else None


def _is_master(path: Path) -> bool:
    with blamed_on(path):
        return otter.is_otter(read_cells(path))


def _from_master(path: Path) -> Source:
    folder, source = path.parent, Source(path.stem, path.parent)
    with blamed_on(path):
        settings = otter.configuration(read_cells(path), folder, is_imported=False)
    source.add(SOLUTION, path)
    if named := settings.get("config_file"):
        source.files[Path(named).name] = (folder / named).read_bytes()
    private = _listed_files(path, settings, "autograder_files")
    given = _listed_files(path, settings, "files")
    source.files |= {f"data/{name}": content for name, content in given.items()}
    source.files |= {f"private/{name}": content for name, content in private.items() if given.get(name) != content}
    source.requirements = _stated_requirements(folder, settings.get("requirements"))
    if settings.get("environment"):
        source.remarks.append(f"Its conda environment is not used. List what notebooks need in {REQUIREMENTS}.")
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


def _stated_requirements(folder: Path, stated: object) -> list[str]:
    if isinstance(stated, list):
        return list(map(str, stated))
    path = folder / (stated if isinstance(stated, str) else "requirements.txt")
    if stated and not path.is_file():
        raise GradeError(f"`requirements` names {path}, which is missing.")
    return requirement_lines(path.read_bytes()) if path.is_file() else []


def _from_tests(folder: Path, notebook: Path | None, archive: Path | None) -> Source | None:
    """The zip has the hidden tests too, so it goes before tests/, and that before the notebook's own copy."""
    if archive:
        found = _members(archive)
        support = {name.removeprefix("files/"): each for name, each in found.items() if name.startswith("files/")}
    else:
        found = read_tree(folder)
        support = {name: content for name, content in found.items() if not NOT_SUPPORT.fullmatch(name)}
    tests = {name[len("tests/") :]: each for name, each in found.items() if re.fullmatch(r"tests/[^/]+\.py", name)}
    tests = {name: each for name, each in tests.items() if is_test_file(each)} or _tests_in_metadata(notebook)
    if not tests:
        return None
    source = Source(notebook.stem if notebook else _name_of(folder, archive), folder, unsorted=support)
    source.files = {SOLUTION: EMPTY_NOTEBOOK} | {f"{TESTS}/{name}": content for name, content in tests.items()}
    source.origins = {TESTS: (archive or folder) / "tests", CONFIG: (archive or folder) / CONFIG}
    if not archive and not any(HIDDEN_CASE.search(content) for content in tests.values()):
        source.remarks.append(
            "No test is hidden, so these may be the students' copies. If you have autograder.zip, import that."
        )
    if notebook:
        source.add(SOLUTION, notebook)
    if CONFIG in found:
        source.files[CONFIG] = found[CONFIG]
    source.requirements = requirement_lines(found.get("requirements.txt", b"")) or _pip_lines(found)
    return source


def _members(archive: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(archive) as opened:
            members = {each.filename: opened.read(each) for each in opened.infolist() if not each.is_dir()}
    except (zipfile.BadZipFile, RuntimeError) as error:
        raise GradeError(f"{archive} cannot be opened: {error}") from None
    if strays := [name for name in members if ".." in PurePosixPath(name).parts]:
        raise GradeError(f"{archive} holds {strays[0]}, which leads out of it.")
    return members


def _tests_in_metadata(notebook: Path | None) -> dict[str, bytes]:
    metadata = otter.section(json.loads(notebook.read_bytes()), "metadata") if notebook else {}
    tests = otter.section(otter.section(metadata, "otter"), "tests")
    texts = {
        name: each if isinstance(each, str) else f"test = {pprint.pformat(each)}\n" for name, each in tests.items()
    }
    return {f"{PurePosixPath(name).name}.py": text.encode() for name, text in texts.items()}


def _name_of(folder: Path, archive: Path | None) -> str:
    above = (each.name for each in [folder.resolve(), *folder.resolve().parents] if each.name not in OTTERS_FOLDERS)
    return (MADE_BY_OTTER.sub("", archive.stem) if archive else "") or next(above)


def _pip_lines(files: dict[str, bytes]) -> list[str]:
    """Of conda's environment.yml. It is only used for advice."""
    try:
        listed = yaml.safe_load(files.get("environment.yml", b""))["dependencies"]
        return [str(line) for each in listed if isinstance(each, dict) for line in each.get("pip") or []]
    except (yaml.YAMLError, TypeError, KeyError):
        return []
