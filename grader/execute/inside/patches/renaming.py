"""Landlock version 1 refuses every move between folders, as if they were on two disks. So copy, as `mv` does."""

import errno
import functools
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from grader.execute.inside.patches.redirect import real_open, tell_pathlib


def install() -> None:
    os.rename, os.replace = _between_folders(os.rename), _between_folders(os.replace)
    tell_pathlib(os, "rename", "replace")


def _between_folders(real: Callable[..., None]) -> Any:
    @functools.wraps(real)
    def move(src: Any, dst: Any, **options: Any) -> None:
        try:
            real(src, dst, **options)
        except OSError as error:
            if error.errno != errno.EXDEV or any(value is not None for value in options.values()):
                raise
            _move_by_copy(real, os.path.abspath(os.fsdecode(src)), os.path.abspath(os.fsdecode(dst)))

    return move


def _move_by_copy(rename: Callable[..., None], source: str, target: str) -> None:
    draft = os.path.join(os.path.dirname(target), f".{os.urandom(8).hex()}")
    try:
        if os.path.islink(source):
            os.symlink(os.readlink(source), draft)
        elif os.path.isdir(source):
            shutil.copytree(source, draft, symlinks=True, copy_function=_copy_file)
        else:
            _copy_file(source, draft)
        rename(draft, target)  # within one folder, so the kernel decides what may be replaced
    except OSError:
        with suppress(OSError):
            _remove(draft)
        raise
    _remove(source)


def _copy_file(source: str, target: str) -> None:
    """Past `redirect`, to which a move is no reading of the data."""
    with real_open(source, "rb") as old, real_open(target, "wb") as new:
        shutil.copyfileobj(old, new)


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.unlink(path)
