"""Sorting the named paths into submissions: one for each notebook, and one for each student who sent none."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grader.errors import GradeError, Unreadable
from grader.intake.entries import Entry, escaped, file_entry, is_archive, members, tidy, walk
from grader.intake.lms import Download, Owner, join_attempts
from grader.record.store import Record

NOTEBOOK = re.compile(r"\.ipynb(\.json|\.txt)?$", re.IGNORECASE)
INSTEAD = re.compile(r"\.(pdf|html?|py|docx?|url|webloc|zip|7z|rar)$", re.IGNORECASE)  # of a loose file
NBGRADER_OTHERS = {"source", "release", "autograded", "feedback"}
HOLDERS = {"submitted", "submissions"}  # folders that name no student
GENERIC = "untitled|homework|hw|assignment|report|submission|notebook|solution|answer|final|main|copy|of"
GENERIC += "|課題|演習|提出|レポート|のコピー"


@dataclass
class Submission:
    entry: Entry
    owner: Owner
    root: str  # the path that `entry.parts` start from
    is_loose: bool = False  # named after its file, for want of anything better

    @property
    def file(self) -> str:
        return "/".join(self.entry.parts)

    @property
    def names(self) -> list[str]:
        """What might name the assignment, the likeliest first."""
        return [self.owner.file or self.entry.parts[-1], *reversed(self.entry.parts)]


def squash(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def collect(
    paths: Sequence[Path], assignments: Collection[str], leave_out: Collection[Path], earlier: Sequence[Record]
) -> tuple[list[Submission], list[str]]:
    """Submissions, and the files skipped. Whoever was graded `earlier` keeps their name."""
    roots = sorted({Path(record.root) for record in earlier}, reverse=True)
    topics = {squash(name) for name in assignments}
    found: dict[str, Submission] = {}
    skipped: list[str] = []
    for named in paths:
        if not named.exists():
            raise GradeError(f"There is no file or folder {named}.")
        root, entries = _entries(named.resolve(), roots, leave_out)
        submissions = list(_submissions(entries, escaped(str(root)), topics, skipped))
        if is_archive(root.name) and len(submissions) == 1:
            _name_after_zip(submissions[0], topics, is_one_of_several=len(paths) > 1)
        found = {item.entry.origin: item for item in submissions} | found
    if not found:
        raise GradeError(f"There is no notebook in {', '.join(map(str, paths))}.")
    by_canvas_id = {record.row.ids["canvas"]: record.row.student for record in earlier if "canvas" in record.row.ids}
    for item in found.values():
        if "canvas" in item.owner.ids:  # a name may change between downloads
            item.owner.student = by_canvas_id.setdefault(item.owner.ids["canvas"], item.owner.student)
    _tell_apart(list(found.values()), topics, earlier)
    return sorted(found.values(), key=lambda item: item.entry.origin), skipped


def _entries(path: Path, roots: list[Path], leave_out: Collection[Path]) -> tuple[Path, list[Entry]]:
    """A path inside a folder that was graded before keeps its place there, and so its student."""
    root = next((root for root in roots if path.is_relative_to(root) and root.is_dir()), None)
    above = path.relative_to(root).parts if root else ()
    if path.is_dir():
        return root or path, list(walk(path, leave_out, above))
    entry = file_entry(path, above or (path.name,))
    if not is_archive(path.name):
        return root or path, [entry]
    try:
        inside = members(entry)
    except Unreadable as error:
        raise GradeError(f"{path.name}: {error}") from None
    return (root, inside) if root else (path, [replace(member, parts=member.parts[1:]) for member in inside])


def _submissions(entries: list[Entry], root: str, topics: set[str], skipped: list[str]) -> Iterator[Submission]:
    download = Download(entries)
    wrappers = _wrappers(entries, Path(root), topics)
    groups: dict[tuple[str, ...], list[Submission]] = defaultdict(list)
    for entry in entries:
        if "submitted" in download.beside[()] and entry.parts[0] in NBGRADER_OTHERS:
            continue
        depth = _student_depth(entry.parts, wrappers, topics)
        name = entry.parts[depth]
        owner = download.owner(entry, depth)
        is_loose = owner is None and depth == len(entry.parts) - 1
        if is_loose and not (entry.problem or _is_notebook(entry, root) or INSTEAD.search(name)):
            skipped.append("/".join(entry.parts))
            continue
        if owner is None:
            time = download.nbgrader_time(entry)
            owner = Owner(_stem(name) if is_loose or is_archive(name) else name, attempt=time, handed_in=time)
        topic = [part for part in entry.parts[: min(depth + 2, len(entry.parts) - 1)] if squash(part) in topics]
        groups[owner.student, owner.batch, *topic].append(Submission(entry, owner, root, is_loose))
    for group in groups.values():
        kept = [item for item in group if item.entry.problem or _is_notebook(item.entry, root)] or [_no_notebook(group)]
        origins = {item.entry.origin for item in kept}
        skipped += [item.file for item in group if item.entry.origin not in origins]
        join_attempts([item.owner for item in kept])
        yield from kept


def _is_notebook(entry: Entry, root: str) -> bool:
    return bool(NOTEBOOK.search(entry.parts[-1])) or entry.origin == root


def _stem(name: str) -> str:
    return (NOTEBOOK.sub("", name) if NOTEBOOK.search(name) else Path(name).stem) or name


def _wrappers(entries: list[Entry], root: Path, topics: set[str]) -> int:
    """1 where the path holds the class's folder itself, and not just what is in it."""
    notebooks = [entry.parts for entry in entries if NOTEBOOK.search(entry.parts[-1])]
    if len({parts[0] for parts in notebooks}) != 1 or min(map(len, notebooks)) < 2:
        return 0
    inside = {parts[1] for parts in notebooks if not _is_generic(_stem(parts[1]), topics)}
    if is_archive(root.name):
        return int(len(inside) > 1 or notebooks[0][0] == tidy(root.stem))
    return int(len(inside) > 1 and min(map(len, notebooks)) > 2)  # loose ones could all be one student's


def _is_generic(name: str, topics: set[str]) -> bool:
    """Such as `hw2 (1)` or `Untitled0`, which names nobody. A bare number does."""
    words = "|".join([*map(re.escape, sorted(topics, reverse=True)), GENERIC])
    return bool(re.fullmatch(rf"(?>(?:{words})\d{{0,2}})+", squash(name)[:100]))


def _student_depth(parts: tuple[str, ...], wrappers: int, topics: set[str]) -> int:
    depth = wrappers
    while depth < len(parts) - 1 and (parts[depth].lower() in HOLDERS or squash(parts[depth]) in topics):
        depth += 1
    return min(depth, len(parts) - 1)


def _no_notebook(group: list[Submission]) -> Submission:
    names = [item.entry.parts[-1] for item in group]
    if any(name.lower().endswith(("_link.html", ".url", ".webloc")) for name in names):
        what = "a link"
    elif any(name.lower().endswith(".pdf") for name in names):
        what = "a PDF"
    elif any(name.endswith(("_text.html", "onlinetext.html")) for name in names):
        what = "text or a link"
    else:
        what = ", ".join(names[:3])
    return replace(group[0], entry=replace(group[0].entry, problem=f"No notebook was handed in, only {what}."))


def _name_after_zip(only: Submission, topics: set[str], *, is_one_of_several: bool) -> None:
    """A zip with one notebook may be the student's own."""
    if not only.owner.ids and (is_one_of_several or _is_generic(only.owner.student, topics)):
        archive = Path(only.root)
        only.owner.student, only.is_loose = tidy(archive.stem), False
        only.entry = replace(only.entry, parts=(tidy(archive.name), *only.entry.parts))


def _tell_apart(found: list[Submission], topics: set[str], earlier: Sequence[Record]) -> None:
    """Loose files that are all called after the assignment belong to different people: their folders name them."""
    unnamed = [item for item in found if item.is_loose and _is_generic(item.owner.student, topics)]
    known = {record.origin: record.row.student for record in earlier}
    folders = defaultdict(set)
    for origin, student in [*known.items(), *((item.entry.origin, item.owner.student) for item in unnamed)]:
        folders[student].add(Path(origin).parent)
    for item in unnamed:
        origin, student = item.entry.origin, item.owner.student
        if Path(origin).exists() and (known[origin] != student if origin in known else len(folders[student]) > 1):
            item.owner.student = tidy(Path(origin).parent.name)
            item.entry = replace(item.entry, parts=(item.owner.student, *item.entry.parts))
