"""Removing what a notebook left, however deep or closed its folders, without following a link."""

import os
import platform
import secrets
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from grader.files import when_free


def empty(root: Path) -> None:
    """Subfolders are moved up before they are emptied, so that no path grows long."""
    pending = [str(root)]
    while pending:
        folder = pending.pop()
        with os.scandir(folder) as listing:
            entries = list(listing)
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                _unlink(entry.path)
                continue
            os.chmod(entry.path, stat.S_IRWXU)
            try:
                os.rmdir(entry.path)
            except OSError:
                pending.append(os.path.join(root, secrets.token_hex(8)))
                when_free(os.rename, entry.path, pending[-1])
        if folder != str(root):
            os.rmdir(folder)


def _unlink(path: str) -> None:
    """Windows removes no file that is read-only, or that a dying process or a virus scanner still has open."""
    if sys.platform == "win32" and not os.path.islink(path):
        os.chmod(path, stat.S_IWRITE)
    when_free(os.unlink, path)


def remove_tree(root: Path) -> None:
    with suppress(FileNotFoundError):
        empty(root)
        root.rmdir()


def new_scratch() -> Path:
    """A private folder named after this host and process. Those of processes that were killed outright go first."""
    prefix = f"grade-run-{zlib.crc32(platform.node().encode()):x}-"
    scratch = Path(tempfile.mkdtemp(prefix=f"{prefix}{os.getpid()}-")).resolve()
    for old in scratch.parent.glob(f"{prefix}*-*"):
        with suppress(OSError, ValueError):
            is_ours = not old.is_symlink() and old.stat().st_uid == scratch.stat().st_uid
            if is_ours and not psutil.pid_exists(int(old.name.removeprefix(prefix).split("-")[0])):
                remove_tree(old)
    return scratch


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """If this process is killed, the next run removes it."""
    folder = new_scratch()
    try:
        yield folder
    finally:
        remove_tree(folder)
