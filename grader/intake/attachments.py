"""The modules and data that go with a notebook."""

import json
import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from grader.errors import Unreadable
from grader.intake.entries import Entry
from grader.intake.names import NOTEBOOK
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
                if size > MAX_MB * MB or len(chosen) == MAX_FILES:
                    raise Unreadable(f"The files that it uses are over the limit of {MAX_MB} MB or {MAX_FILES} files.")
                chosen[name] = entry.read(MAX_MB * MB)
                unread += [chosen[name]] * name.endswith(".py")
    return dict(sorted(chosen.items()))


def _is_needed(path: PurePosixPath, text: bytes) -> bool:
    if NOTEBOOK.search(path.name):
        return b"%run" in text and _mentions(text, path.name)
    if len(path.parts) > 1:
        return _mentions(text, path.parts[0]) and (path.suffix == ".py" or _is_data_needed(path, text, b"listdir"))
    return path.suffix == ".py" or _is_data_needed(path, text)


def _is_data_needed(path: PurePosixPath, text: bytes, *hints: bytes) -> bool:
    """By its name, or by its ending after a pattern or a formatted name, as in `*.csv` and `{year}.csv`."""
    endings = [sign + path.suffix.encode() for sign in (b"*", b"}", b"%s", b"%d", b'"', b"'")] if path.suffix else []
    return _mentions(text, path.name) or any(hint in text for hint in [*endings, *hints])


def _mentions(text: bytes, name: str) -> bool:
    spellings = {name.encode(errors="replace"), json.dumps(name)[1:-1].encode()}
    return any(spelling in text and re.search(re.escape(spelling) + rb"(?!\w)", text) for spelling in spellings)
