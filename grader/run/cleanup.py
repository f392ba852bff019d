"""Removing what a notebook left, however deep or closed its folders, without following a link."""

import os
import secrets
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

PREFIX = "grade-run-"


def empty(root: Path) -> None:
    """Subfolders are moved up before they are emptied, so that no path grows long."""
    pending = [str(root)]
    while pending:
        folder = pending.pop()
        with os.scandir(folder) as listing:
            entries = list(listing)
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry.path)
                continue
            os.chmod(entry.path, stat.S_IRWXU)
            try:
                os.rmdir(entry.path)
            except OSError:
                pending.append(os.path.join(root, secrets.token_hex(8)))
                os.rename(entry.path, pending[-1])
        if folder != str(root):
            os.rmdir(folder)


def remove_tree(root: Path) -> None:
    with suppress(FileNotFoundError):
        empty(root)
        root.rmdir()


def new_scratch() -> Path:
    """A private folder named after this process. Those of our processes that were killed outright go first."""
    for old in Path(tempfile.gettempdir()).glob(f"{PREFIX}*-*"):
        with suppress(OSError, ValueError):
            is_ours = not old.is_symlink() and old.owner() == psutil.Process().username()
            if is_ours and not psutil.pid_exists(int(old.name.removeprefix(PREFIX).split("-")[0])):
                remove_tree(old)
    return Path(tempfile.mkdtemp(prefix=f"{PREFIX}{os.getpid()}-")).resolve()
