"""Whose a file is, where no LMS has named it: from the folders around it, whichever of them was given."""

import functools
import os
import tempfile
from collections import defaultdict
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Literal

from grader.checks.reason import because
from grader.intake.entries import Entry, is_archive, is_clutter, tidy
from grader.intake.names import HOLDERS, NOTEBOOK, Names, is_section, squash, stem
from grader.lms.naming import Owner
from grader.record.term import Certainty

Reading = Literal["outer", "inner"]
LOOKED_AT = 20  # neighbouring folders, which is enough to tell how a class is laid out
LOOKED_INTO = 3  # levels of folders below each of them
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
        tops = {labels[0] for labels in self.notebooks}
        if len(tops) != 1:
            return 0
        (top,) = tops
        fewest_folders = min(len(labels) - 1 for labels in self.notebooks)
        if fewest_folders == 0 or top in self.known:
            return 0
        inside = {labels[1] for labels in self.notebooks if not self.names.is_generic(labels[1])}
        if is_archive(self.root.name):
            is_wrapper = len(inside) > 1 or top == tidy(self.root.stem)
        else:
            is_wrapper = len(inside) > 1 and fewest_folders > 1  # loose ones could all be one student's
        return 1 if is_wrapper else 0

    def _named(self, labels: list[str]) -> list[int]:
        """The depths at which a student's name may stand. A section counts only if no person is named inside it."""
        named = [depth for depth in range(self.wrapper, len(labels)) if not self.names.is_generic(labels[depth])]
        people = [depth for depth in named if not is_section(labels[depth]) and len(labels[depth]) >= SHORTEST_NAME]
        last_person = max(people, default=0)
        return [depth for depth in named if depth >= last_person or not is_section(labels[depth])]

    def _section(self, labels: list[str], depth: int) -> str:
        return next((label for label in labels[:depth] if is_section(label)), "")

    def depth(self, entry: Entry) -> int:
        return next(iter(self._named(labels_of(entry))), len(entry.parts) - 1)

    def owner(self, entry: Entry) -> Owner:
        labels = labels_of(entry)
        named = self._named(labels)
        if self._above and (self._is_students_own or (not named and not self._holds_others)):
            name, depth = self._above
            inner = self._inner(labels, named, outer=name)
            if not inner and (self.reading or not self._is_students_own):
                inner = "/".join(labels)
            return self._either(name, depth, inner, len(labels) - 1)
        if not named:
            return self._nameless(labels)
        depth, name = named[0], labels[named[0]]
        if len(self.sections.get(name, ())) > 1:  # namesakes, or one student in two sections
            return self._either(name, depth, f"{self._section(labels, depth)}/{name}", depth)
        if depth == len(labels) - 1:
            return Owner(name, depth=depth, evidence=Certainty.OPTION if self.reading else Certainty.FILE_NAME)
        inner = self._inner(labels, named[1:], outer=name)
        owner = self._either(name, depth, inner, labels.index(inner) if inner else depth)
        is_like_its_neighbours = bool(inner) and self.has_named_files and labels[-1] == inner and name not in self.known
        if is_like_its_neighbours and self.reading is None:
            owner.question = because("two_owners", name=name, other=inner)
            owner.evidence = Certainty.NONE
        return owner

    def _nameless(self, labels: list[str]) -> Owner:
        """A file among other people's goes by its first folder that is no holder or assignment, or else its name."""
        file_depth = len(labels) - 1
        shared = HOLDERS | self.names.assignments
        depth = next((at for at in range(self.wrapper, file_depth) if squash(labels[at]) not in shared), file_depth)
        return Owner(labels[depth], depth=depth, evidence=Certainty.NONE)

    def _inner(self, labels: list[str], named: list[int], outer: str) -> str:
        """A further name below the student's, unless it only repeats theirs."""
        for depth in named:
            core = self.names.core(labels[depth])
            if len(core) >= SHORTEST_NAME and self.names.core(outer) not in core:
                return labels[depth]
        return ""

    def _either(self, outer: str, depth: int, inner: str, inner_depth: int) -> Owner:
        """`--owner` decides, then which of the two the record knows. Else it is the outer, with the inner noted."""
        if inner and self.reading == "inner":
            return Owner(inner, depth=inner_depth, evidence=Certainty.OPTION)
        if self.reading:
            return Owner(outer, depth=depth, evidence=Certainty.OPTION)
        if inner and inner in self.known and outer not in self.known:
            return Owner(inner, depth=inner_depth, evidence=Certainty.FOLDER)
        alternative = inner if "/" in inner or self.names.is_generic(inner) else self.names.core(inner)
        return Owner(outer, depth=depth, evidence=Certainty.FOLDER, alternative=alternative)

    @functools.cached_property
    def _above(self) -> tuple[str, int] | None:
        """The nearest name at or above the root, with its depth."""
        for height, folder in enumerate([self.root, *self.root.parents], 1):
            name = stem(folder.name) if is_archive(folder.name) else folder.name
            if not name or squash(name) in HOLDERS or _is_home_or_temporary(folder):
                return None
            if not self.names.is_generic(name):
                return tidy(name), -height
        return None

    @property
    def _folder_above(self) -> Path:
        assert self._above
        _, depth = self._above  # -1 is the root
        return [self.root, *self.root.parents][-depth - 1]

    @functools.cached_property
    def _holds_others(self) -> bool:
        """Whether the folder above has other people's work too, so that it is the class's."""
        return any(map(self._named, self.notebooks)) or any(self._names_within(self._folder_above))

    def _names_within(self, folder: Path) -> set[str]:
        """The first name in each notebook's path, which is empty where the path has none."""
        return {self._first_name(path, folder) for path in _notebooks_in(folder)}

    def _first_name(self, notebook: Path, folder: Path) -> str:
        *folders, file = notebook.relative_to(folder).parts
        return next((name for name in [*folders, stem(file)] if not self.names.is_generic(name)), "")

    @functools.cached_property
    def _is_students_own(self) -> bool:
        """Whether the folder above is one student's, as the record knows or as the folders beside it show."""
        assert self._above
        name, _ = self._above
        folder = self._folder_above
        own = {labels[named[0]] for labels in self.notebooks if (named := self._named(labels))}
        holds_a_known_student = not own.isdisjoint(self.known)
        if name in self.known:
            return not holds_a_known_student or own == {name}
        if holds_a_known_student:
            return False
        if not folder.is_dir():  # a zip that holds one notebook is most likely its student's
            return len(self.notebooks) == 1
        if len(own) > 1 or _is_home_or_temporary(folder.parent):
            return False
        if own and folder.parent == Path.cwd():  # beside it lies whatever else the instructor keeps there
            return False
        within = self._names_within(folder)
        named_folders = within & {path.name for path in _folders_in(folder)}
        if within.intersection(self.known) or len(named_folders) > 1:
            return False
        return self._resembles_its_neighbours(folder, own)

    def _resembles_its_neighbours(self, folder: Path, own: set[str]) -> bool:
        """Whether the folders beside it hold notebooks too, and only under the names that it holds them."""
        beside = (path for path in _folders_in(folder.parent) if path != folder and path.name not in COURSE_FOLDERS)
        neighbours = [path for path in beside if not self.names.is_generic(path.name)]
        inside = [self._names_within(each) for each in neighbours[:LOOKED_AT]]
        return any(inside) and all(names <= own | {""} for names in inside)


def _is_home_or_temporary(folder: Path) -> bool:
    """Neither its name nor what lies in it says anything of a class."""
    return folder in (Path.home(), Path(tempfile.gettempdir()))


def _listing(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return sorted((item for item in os.scandir(folder) if not is_clutter(item.name)), key=lambda item: item.name)
    except OSError:
        return []


def _folders_in(folder: Path) -> list[Path]:
    return [Path(item) for item in _listing(folder) if item.is_dir(follow_symlinks=False)]


def _notebooks_in(folder: Path, depth: int = LOOKED_INTO) -> list[Path]:
    """Some of them. A course's own folders hold nobody's work."""
    found = [Path(item) for item in _listing(folder) if NOTEBOOK.search(item.name)]
    if depth:
        inner = (path for path in _folders_in(folder) if path.name not in COURSE_FOLDERS)
        for each in islice(inner, LOOKED_AT):
            found += _notebooks_in(each, depth - 1)
    return found
