"""The modules and data that go with a notebook."""

import json
import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from grader.checks.reason import because
from grader.intake.entries import Entry
from grader.intake.names import NOTEBOOK
from grader.intake.unreadable import Unreadable
from grader.limits import MB

MAX_FILES = 1000
MAX_MB = 100  # of all that goes with one notebook


def attached(notebook: bytes, beside: Mapping[str, Entry]) -> dict[str, bytes]:
    """The Python files beside it, and whatever it or they mention. So a report or a stray download changes nothing."""
    chosen: dict[str, bytes] = {}
    unread, size = [notebook], 0
    while unread:
        text = unread.pop()
        for name, entry in beside.items():
            if name not in chosen and not entry.problem and _is_needed(PurePosixPath(name), text):
                size += entry.size
                _check_limits(size, len(chosen) + 1)
                chosen[name] = entry.read(MAX_MB * MB)
                if name.endswith(".py"):
                    unread.append(chosen[name])
    return dict(sorted(chosen.items()))


def all_of(entries: Mapping[str, Entry]) -> dict[str, bytes]:
    _check_limits(sum(entry.size for entry in entries.values()), len(entries))
    return {name: entry.read(MAX_MB * MB) for name, entry in sorted(entries.items())}


def _check_limits(size: int, count: int) -> None:
    if size > MAX_MB * MB or count > MAX_FILES:
        raise Unreadable(because("files_too_large", size=MAX_MB, count=MAX_FILES))


def _is_needed(path: PurePosixPath, text: bytes) -> bool:
    if NOTEBOOK.search(path.name):
        return b"%run" in text and _mentions(text, path.name)
    is_in_subfolder = len(path.parts) > 1
    if is_in_subfolder and not _mentions(text, path.parts[0]):
        return False
    is_listed = is_in_subfolder and b"listdir" in text
    return path.suffix == ".py" or is_listed or _mentions(text, path.name) or _mentions_ending(text, path.suffix)


def _mentions_ending(text: bytes, ending: str) -> bool:
    """After a pattern or a formatted name, as in `*.csv`, `{year}.csv` and `name + ".csv"`."""
    return bool(ending) and any(sign + ending.encode() in text for sign in (b"*", b"}", b"%s", b"%d", b'"', b"'"))


def _mentions(text: bytes, name: str) -> bool:
    spellings = {name.encode(errors="replace"), json.dumps(name)[1:-1].encode()}
    return any(spelling in text and re.search(re.escape(spelling) + rb"(?!\w)", text) for spelling in spellings)
