"""Sorting the named paths into submissions: one for each notebook, and one for each student who sent none."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grader.collect.entries import Entry, escaped, file_entry, is_archive, members, tidy, walk
from grader.collect.lms import Download, Owner
from grader.errors import GradeError, Unreadable

NOTEBOOK = re.compile(r"\.ipynb(\.json|\.txt)?$", re.IGNORECASE)
INSTEAD = re.compile(r"\.(pdf|html?|py|docx?|url|webloc|zip|7z|rar)$", re.IGNORECASE)  # of a loose file
NBGRADER_OTHERS = {"source", "release", "autograded", "feedback"}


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
    paths: Sequence[Path],
    assignments: Collection[str],
    leave_out: Collection[Path],
    earlier: dict[str, tuple[str, str]],
) -> tuple[list[Submission], list[str]]:
    """Submissions, and the files skipped. `earlier` gives the root and student of each origin graded before."""
    roots = sorted({Path(root) for root, _ in earlier.values()}, reverse=True)
    topics = {squash(name) for name in assignments}
    found: dict[str, Submission] = {}
    skipped: list[str] = []
    for named in paths:
        if not named.exists():
            raise GradeError(f"There is no file or folder {named}.")
        root, entries = _entries(named.resolve(), roots, leave_out)
        for submission in _submissions(entries, escaped(str(root)), topics, skipped):
            found.setdefault(submission.entry.origin, submission)
    if not found:
        raise GradeError(f"There is no notebook in {', '.join(map(str, paths))}.")
    _tell_apart(list(found.values()), topics, earlier)
    return list(found.values()), skipped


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
    is_one_student = sum(bool(NOTEBOOK.search(member.parts[-1])) for member in inside) == 1
    if root or (is_one_student and all(len(member.parts) == 2 for member in inside)):
        return root or path, inside
    return path, [replace(member, parts=member.parts[1:]) for member in inside]


def _submissions(entries: list[Entry], root: str, topics: set[str], skipped: list[str]) -> Iterator[Submission]:
    download = Download(entries)
    wrappers = _wrappers(download, Path(root))
    groups: dict[tuple[str, str], list[Submission]] = defaultdict(list)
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
        groups[owner.student, owner.batch].append(Submission(entry, owner, root, is_loose))
    for group in groups.values():
        kept = [item for item in group if item.entry.problem or _is_notebook(item.entry, root)] or [_no_notebook(group)]
        skipped += [item.file for item in group if all(item.entry.origin != other.entry.origin for other in kept)]
        yield from kept


def _is_notebook(entry: Entry, root: str) -> bool:
    return bool(NOTEBOOK.search(entry.parts[-1])) or entry.origin == root


def _stem(name: str) -> str:
    return (NOTEBOOK.sub("", name) if NOTEBOOK.search(name) else Path(name).stem) or name


def _wrappers(download: Download, root: Path) -> int:
    """1 where a zip holds the class's folder itself, and not just what is in it."""
    tops = download.beside[()]
    if not is_archive(root.name) or len(tops) != 1:
        return 0
    (top,) = tops
    return int(len(download.beside[top,]) > 1 or (bool(download.beside[top,]) and top == tidy(root.stem)))


def _student_depth(parts: tuple[str, ...], wrappers: int, topics: set[str]) -> int:
    depth = wrappers
    while depth < len(parts) - 1 and (parts[depth] == "submitted" or squash(parts[depth]) in topics):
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


def _tell_apart(found: list[Submission], topics: set[str], earlier: dict[str, tuple[str, str]]) -> None:
    """Loose files that are all called after the assignment belong to different people: their folders name them."""
    folders = defaultdict(set)
    for origin, (_, student) in earlier.items():
        if Path(origin).exists():
            folders[student].add(Path(origin).parent)
    unnamed = [
        item
        for item in found
        if item.is_loose and (squash(item.owner.student) in topics or item.owner.student.startswith("Untitled"))
    ]
    for item in unnamed:
        folders[item.owner.student].add(Path(item.entry.origin).parent)
    for item in unnamed:
        known = earlier.get(item.entry.origin)
        if len(folders[item.owner.student]) > 1 or (known and known[1] != item.owner.student):
            item.owner.student = tidy(Path(item.entry.origin).parent.name)
            item.entry = replace(item.entry, parts=(item.owner.student, *item.entry.parts))
