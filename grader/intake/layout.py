"""Whose a file is, where no LMS has named it: from the folders around it, whichever of them was given."""

import functools
import os
import tempfile
from collections import defaultdict
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Literal

from grader.intake.entries import Entry, is_archive, is_clutter, tidy
from grader.intake.lms import Owner
from grader.intake.names import HOLDERS, NOTEBOOK, Names, is_section, squash, stem
from grader.record.term import Evidence

Reading = Literal["outer", "inner"]
LOOKED_AT = 20  # neighbouring folders, which is enough to tell how a class is laid out
COURSE_FOLDERS = ("reference", "assignments")
SHORTEST_NAME = 2  # characters; `a.ipynb` names nobody


def labels_of(entry: Entry) -> list[str]:
    *folders, file = entry.parts
    return [stem(name) if is_archive(name) else name for name in folders] + [stem(file)]


class Layout:
    """The files below one folder or zip."""

    def __init__(self, root: Path, entries: list[Entry], names: Names, known: Collection[str], reading: Reading | None):
        self.root, self.names, self.known, self.reading = root, names, known, reading
        self.notebooks = [labels_of(entry) for entry in entries if NOTEBOOK.search(entry.parts[-1])]
        self.wrapper = self._wrapper()
        self.has_named_files = any(self._named(labels) == [len(labels) - 1] for labels in self.notebooks)
        self.sections: dict[str, set[str]] = defaultdict(set)  # in which each name occurs
        for labels in self.notebooks:
            if named := self._named(labels):
                self.sections[labels[named[0]]].add(self._section(labels, named[0]))

    def _wrapper(self) -> int:
        """1 where the path holds the class's folder itself, and not just what is in it."""
        notebooks, is_zip = self.notebooks, is_archive(self.root.name)
        if (
            len({labels[0] for labels in notebooks}) != 1
            or min(map(len, notebooks)) < 2
            or notebooks[0][0] in self.known
        ):
            return 0
        inside = {labels[1] for labels in notebooks if not self.names.is_generic(labels[1])}
        if is_zip:
            return int(len(inside) > 1 or notebooks[0][0] == tidy(self.root.stem))
        return int(len(inside) > 1 and min(map(len, notebooks)) > 2)  # loose ones could all be one student's

    def _named(self, labels: list[str]) -> list[int]:
        """The depths at which a student's name may stand."""
        named = [depth for depth in range(self.wrapper, len(labels)) if not self.names.is_generic(labels[depth])]
        people = [depth for depth in named if not is_section(labels[depth]) and len(labels[depth]) >= SHORTEST_NAME]
        return [depth for depth in named if not (is_section(labels[depth]) and people and depth < people[-1])]

    def _section(self, labels: list[str], depth: int) -> str:
        return next((label for label in labels[:depth] if is_section(label)), "")

    def depth(self, entry: Entry) -> int:
        return next(iter(self._named(labels_of(entry))), len(entry.parts) - 1)

    def owner(self, entry: Entry) -> Owner:
        labels = labels_of(entry)
        named, above = self._named(labels), self._above
        if above and (self._is_students_own or (not named and not self._holds_others)):
            name, depth = above
            inner = self._inner(labels, named) or (
                "" if self._is_students_own and not self.reading else "/".join(labels)
            )
            return self._either(name, depth, inner, len(labels) - 1)
        if not named:  # a nameless file among other people's
            is_plain = [squash(label) not in HOLDERS | self.names.assignments for label in labels[:-1]]
            depth = next((depth for depth in range(self.wrapper, len(is_plain)) if is_plain[depth]), len(is_plain))
            return Owner(labels[depth], depth=depth, evidence=Evidence.NONE)
        depth, name = named[0], labels[named[0]]
        if len(self.sections.get(name, ())) > 1:  # namesakes, or one student in two sections
            return self._either(name, depth, f"{self._section(labels, depth)}/{name}", depth)
        if depth == len(labels) - 1:
            return Owner(name, depth=depth, evidence=Evidence.OPTION if self.reading else Evidence.FILE_NAME)
        inner = self._inner(labels, named[1:], outer=name)
        owner = self._either(name, depth, inner, labels.index(inner) if inner else depth)
        is_like_its_neighbours = bool(inner) and self.has_named_files and labels[-1] == inner and name not in self.known
        if is_like_its_neighbours and self.reading is None:
            owner.question = (
                f"It may be {name}'s (--owner outer) or {inner}'s (--owner inner). Grade it again with one."
            )
            owner.evidence = Evidence.NONE
        return owner

    def _inner(self, labels: list[str], named: list[int], outer: str = "") -> str:
        """A further name below the student's, unless it only repeats theirs."""
        outer = self.names.core(outer or (self._above or ("",))[0])
        cores = ((labels[depth], self.names.core(labels[depth])) for depth in named)
        return next((label for label, core in cores if len(core) >= SHORTEST_NAME and outer not in core), "")

    def _either(self, outer: str, depth: int, inner: str, inner_depth: int) -> Owner:
        is_known = inner in self.known and outer not in self.known
        if inner and (self.reading == "inner" or (is_known and self.reading is None)):
            return Owner(inner, depth=inner_depth, evidence=Evidence.OPTION if self.reading else Evidence.FOLDER)
        if self.reading:
            return Owner(outer, depth=depth, evidence=Evidence.OPTION)
        alternative = inner if "/" in inner or self.names.is_generic(inner) else self.names.core(inner)
        return Owner(outer, depth=depth, evidence=Evidence.FOLDER, alternative=alternative)

    @functools.cached_property
    def _above(self) -> tuple[str, int] | None:
        """The nearest name at or above the root, with its depth."""
        for height, folder in enumerate([self.root, *self.root.parents], 1):
            name = stem(folder.name) if is_archive(folder.name) else folder.name
            if not name or squash(name) in HOLDERS or folder in (Path.home(), Path(tempfile.gettempdir())):
                return None
            if not self.names.is_generic(name):
                return tidy(name), -height
        return None

    @property
    def _folder_above(self) -> Path:
        assert self._above
        return [self.root, *self.root.parents][-self._above[1] - 1]

    @functools.cached_property
    def _holds_others(self) -> bool:
        """Whether the folder above has other people's work too, so that it is the class's."""
        folder = self._folder_above
        return any(map(self._named, self.notebooks)) or any(
            self._first_name(path, folder) for path in _notebooks_in(folder)
        )

    def _first_name(self, notebook: Path, folder: Path) -> str:
        *folders, file = notebook.relative_to(folder).parts
        return next((name for name in [*folders, stem(file)] if not self.names.is_generic(name)), "")

    @functools.cached_property
    def _is_students_own(self) -> bool:
        """Whether the folder above is one student's, as the record knows or as the folders beside it show."""
        assert self._above
        folder, own = (
            self._folder_above,
            {labels[named[0]] for labels in self.notebooks if (named := self._named(labels))},
        )
        if self._above[0] in self.known:
            return own.isdisjoint(self.known) or own == {self._above[0]}
        if not folder.is_dir():  # a zip that holds one notebook is most likely its student's
            return len(self.notebooks) == 1 and not own.intersection(self.known)
        if len(own) > 1 or own.intersection(self.known) or folder.parent in (Path.home(), Path(tempfile.gettempdir())):
            return False
        if own and folder.parent == Path.cwd():  # beside it lies whatever else the instructor keeps there
            return False
        within = {self._first_name(path, folder) for path in _notebooks_in(folder)}
        if within.intersection(self.known) or len(within & {path.name for path in _folders_in(folder)}) > 1:
            return False
        beside = (path for path in _folders_in(folder.parent) if path != folder and path.name not in COURSE_FOLDERS)
        neighbours = [path for path in beside if not self.names.is_generic(path.name)]
        inside = [{self._first_name(path, each) for path in _notebooks_in(each)} for each in neighbours[:LOOKED_AT]]
        return any(inside) and all(names <= own | {""} for names in inside)


def _listing(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return sorted((item for item in os.scandir(folder) if not is_clutter(item.name)), key=lambda item: item.name)
    except OSError:
        return []


def _folders_in(folder: Path) -> list[Path]:
    return [Path(item) for item in _listing(folder) if item.is_dir(follow_symlinks=False)]


def _notebooks_in(folder: Path, depth: int = 3) -> list[Path]:
    """Some of them. A course's own folders hold nobody's work."""
    found = [Path(item) for item in _listing(folder) if NOTEBOOK.search(item.name)]
    inner = (path for path in _folders_in(folder) if path.name not in COURSE_FOLDERS)
    return found + [
        path for each in islice(inner, LOOKED_AT if depth else 0) for path in _notebooks_in(each, depth - 1)
    ]
