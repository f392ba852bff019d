"""Sorting the named paths into submissions: one for each notebook, and one for each student who sent none."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from grader.checks.reason import Words, because
from grader.errors import GradeError
from grader.gradebook.roster import Roster
from grader.intake.download import Download, join_attempts
from grader.intake.entries import Entry, escaped, file_entry, is_archive, members, tidy, walk
from grader.intake.layout import Layout, Reading, labels_of
from grader.intake.names import NOTEBOOK, Names, squash, stem
from grader.intake.unreadable import Unreadable
from grader.lms import SYSTEMS
from grader.lms.naming import Owner, own_name
from grader.record.term import Certainty

INSTEAD = re.compile(r"\.(pdf|html?|py|docx?|url|webloc|zip|7z|rar)$", re.IGNORECASE)  # of a loose file
NBGRADER_OTHERS = {"source", "release", "autograded", "feedback"}
ROSTER_DEPTH = 4  # of the folders above a file, those that may name its student


@dataclass
class Submission:
    entry: Entry
    owner: Owner
    root: Path  # the folder or zip that `entry.parts` start from
    given: Path  # the path that was named
    beside: dict[str, Entry] = field(default_factory=dict)  # the student's other files, by their path from it
    lone_modules: dict[str, Entry] = field(default_factory=dict)  # by their own paths, where there is no notebook

    @property
    def file(self) -> str:
        """From the student's folder on, where that lies above the path that was named."""
        above = self.root.parts[self.owner.depth :] if self.owner.depth < 0 else ()
        return "/".join([*map(tidy, above), *self.entry.parts])

    @property
    def own_path(self) -> tuple[str, ...]:
        """As the student would know it, without what an LMS has put in front."""
        below = self.entry.parts[max(self.owner.depth + 1, 0) :]
        if self.owner.file:
            return self.owner.file, *below
        return below or self.entry.parts[-1:]

    @property
    def names(self) -> list[str]:
        """What might name the assignment, the likeliest first. The student's own name does not."""
        parts = [*self.root.parts[-ROSTER_DEPTH:], *self.entry.parts]
        return [self.own_path[-1], *(part for part in reversed(parts[:-1]) if part != self.owner.student), parts[-1]]

    @property
    def download(self) -> tuple[Path, tuple[str, ...]] | None:
        """The folder that an LMS filled, if it lies in one."""
        is_from_lms = self.owner.ids or self.owner.student.startswith("anon_")
        return (self.root, self.entry.parts[: self.owner.depth]) if is_from_lms else None


@dataclass(kw_only=True)
class Intake:
    assignments: Collection[str]
    leave_out: Collection[Path] = ()
    known: Collection[str] = ()  # the students so far
    canvas_ids: Collection[str] = ()  # that a whole download has shown to be Canvas's
    roster: Roster | None = None
    reading: Reading | None = None
    student: str = ""  # whose all the files are, where that is certain
    skipped: list[str] = field(default_factory=list)

    def collect(self, paths: Sequence[Path]) -> list[Submission]:
        self.names = Names(self.assignments)
        found: dict[str, Submission] = {}
        for path in paths:
            if not path.exists():
                raise GradeError(f"There is no file or folder {path}.")
            below = {item.entry.origin: item for item in self._collect(path.resolve())}
            found = below | found  # a file below two paths is read by the first
        if not found:
            raise GradeError(f"There is no notebook in {', '.join(map(str, paths))}.")
        return sorted(found.values(), key=lambda item: item.entry.origin)

    def _collect(self, path: Path) -> list[Submission]:
        root = _root_of(path)
        above = path.relative_to(root).parts
        if path.is_dir():
            entries = list(walk(path, self.leave_out, above))
        elif is_archive(path.name):
            entries = _members(path, above)
        else:
            entries = [file_entry(path, above)]
        submissions = list(self._submissions(_without_checkpoints(entries), root, path))
        if path.is_file() and not is_archive(path.name):
            self._add_neighbours(submissions, path, root)
        return submissions

    def _add_neighbours(self, submissions: list[Submission], path: Path, root: Path) -> None:
        """A notebook that is named alone has the same files beside it as when its folder is."""
        for item in submissions:
            if not item.download and item.owner.depth >= len(item.entry.parts) - 1:
                continue  # it lies loose among other people's files
            others = list(walk(path.parent, self.leave_out, item.entry.parts[:-1], look_into_zips=False))
            download = Download(others) if item.download else None
            theirs = []
            for entry in others:
                owner = download.owner(entry, len(entry.parts)) if download else item.owner
                if owner and (owner.student, owner.batch) == (item.owner.student, item.owner.batch):
                    theirs.append(Submission(entry, owner, root, path))
            item.beside = _beside(item, theirs)

    def _submissions(self, entries: list[Entry], root: Path, given: Path) -> Iterator[Submission]:
        download, layout = Download(entries), Layout(root, entries, self.names, self.known, self.reading)
        groups: dict[tuple[str, ...], list[Submission]] = defaultdict(list)
        for entry in entries:
            if "submitted" in download.beside[()] and entry.parts[0] in NBGRADER_OTHERS:
                continue
            owner = self._owner(entry, root, download, layout)
            is_loose = not owner.ids and owner.depth == len(entry.parts) - 1
            if is_loose and not (entry.problem or _is_notebook(entry, given) or INSTEAD.search(entry.parts[-1])):
                self.skipped.append("/".join(entry.parts))
                continue
            folders = entry.parts[:-1]
            near = folders[: max(owner.depth, 0) + 2]  # down to the one inside the student's own
            topic = [part for part in near if squash(part) in self.names.assignments]
            groups[owner.student, owner.batch, *topic].append(Submission(entry, owner, root, given))
        for group in groups.values():
            kept = notebooks_among(group)
            used = {entry.origin for item in kept for entry in [item.entry, *item.beside.values()]}
            self.skipped += [item.file for item in group if item.entry.origin not in used]
            join_attempts([item.owner for item in group])
            yield from kept

    def _owner(self, entry: Entry, root: Path, download: Download, layout: Layout) -> Owner:
        if self.student:
            return Owner(self.student, depth=-1)
        from_lms = download.owner(entry, layout.depth(entry))
        if from_lms and (
            from_lms.evidence == Certainty.ID or self.reading == "outer" or self._is_canvas_user(from_lms)
        ):
            return replace(from_lms, evidence=Certainty.ID, alternative="")
        if self.reading == "inner":  # so the name only looks like an LMS's
            from_lms = None
        owner = self._from_roster(entry, root) or from_lms or layout.owner(entry)
        if not owner.ids:
            download.add_nbgrader_time(entry, owner)
        return owner

    def _is_canvas_user(self, owner: Owner) -> bool:
        number = owner.ids.get("canvas", "")
        return number in self.canvas_ids or bool(self.roster and self.roster.has_canvas_id(number))

    def _from_roster(self, entry: Entry, root: Path) -> Owner | None:
        """The folders that hold the working folder are the instructor's, whatever they are called."""
        if self.roster is None:
            return None
        outside = [folder for folder in [root, *root.parents][:ROSTER_DEPTH] if folder not in Path.cwd().parents]
        above = [stem(folder.name) if is_archive(folder.name) else folder.name for folder in reversed(outside)]
        labels = [*map(tidy, above), *labels_of(entry)]
        if not NOTEBOOK.search(entry.parts[-1]) and any(map(self.roster.named_in, labels[:-1])):
            labels.pop()  # a module or a data file in somebody's folder is theirs
        matches = map(self.roster.named_in, labels)
        found = [(depth, match) for depth, match in enumerate(matches, -len(above)) if match]
        if not found:
            return None
        depth = found[0][0]
        agreed = self.roster.agreed([each for _, each in found])
        if agreed:
            return Owner(agreed, depth=depth)
        choices = " or ".join(dict.fromkeys(label for _, each in found for label in each.labels))
        question = because("several_on_roster", names=choices)
        return Owner(labels[depth + len(above)], depth=depth, evidence=Certainty.NONE, question=question)


def notebooks_among(together: list[Submission]) -> list[Submission]:
    """Of files that came together, each notebook with the others beside it, or else what stands for all of them."""
    kept = [item for item in together if item.entry.problem or _is_notebook(item.entry, item.given)]
    for item in kept:
        item.beside = _beside(item, together)
    return kept or [_no_notebook(together)]


def _root_of(path: Path) -> Path:
    """Above any folder that an LMS has named, so that a part of a download is read as the whole is."""
    for folder in [path, *path.parents][:ROSTER_DEPTH]:
        if any(system.naming.gave(folder.name, is_file=not folder.is_dir()) for system in SYSTEMS):
            return folder.parent
    return path if path.is_dir() or is_archive(path.name) else path.parent


def _members(path: Path, above: tuple[str, ...]) -> list[Entry]:
    try:
        inside = members(file_entry(path, above or (path.name,)))
    except Unreadable as error:
        raise GradeError(f"{path.name}: {error}") from None
    return inside if above else [replace(member, parts=member.parts[1:]) for member in inside]


def _without_checkpoints(entries: list[Entry]) -> list[Entry]:
    """Jupyter's copy is clutter beside its original. Alone, it is what the student handed in."""
    paths = {entry.parts for entry in entries}

    def is_copy(entry: Entry) -> bool:
        original = re.sub(r"(?i)-checkpoint(?=\.ipynb$)", "", entry.parts[-1])
        return original != entry.parts[-1] and (*entry.parts[:-1], original) in paths

    return [entry for entry in entries if not is_copy(entry)]


def _is_notebook(entry: Entry, given: Path) -> bool:
    return bool(NOTEBOOK.search(entry.parts[-1])) or entry.origin == escaped(str(given))


def _beside(item: Submission, theirs: list[Submission]) -> dict[str, Entry]:
    """The student's files in the notebook's folder and below it. A loose notebook has none."""
    if not item.download and item.owner.depth == len(item.entry.parts) - 1:
        return {}
    folder, found = item.own_path[:-1], dict[str, Entry]()
    for other in sorted(theirs, key=lambda other: other.owner.upload):
        if other.entry.origin != item.entry.origin and other.own_path[: len(folder)] == folder:
            name = "/".join(other.own_path[len(folder) :])
            is_renumbered = "canvas" in other.owner.ids and name == other.owner.file and not NOTEBOOK.search(name)
            found[name] = other.entry
            if is_renumbered:  # the notebook still imports `helper`, though Canvas made it `helper-1.py`
                found[own_name(name)] = other.entry
    return found


def _no_notebook(group: list[Submission]) -> Submission:
    names = [item.entry.parts[-1] for item in group]
    if any(name.lower().endswith(("_link.html", ".url", ".webloc")) for name in names):
        what: Words = because("a_link")
    elif any(name.lower().endswith(".pdf") for name in names):
        what = because("a_pdf")
    elif any(name.endswith(("_text.html", "onlinetext.html")) for name in names):
        what = because("text_or_link")
    else:
        what = ", ".join(names[:3])
    modules = {"/".join(item.own_path): item.entry for item in group if item.own_path[-1].endswith(".py")}
    entry = replace(group[0].entry, problem=because("no_notebook", handed_in=what))
    return replace(group[0], entry=entry, lone_modules=modules)
