"""Paths from the student's own machine, led to the run's folder.

This is a convenience and no guard: the sandbox decides what may really be opened.
"""

import builtins
import errno
import functools
import io
import os
import re
import tempfile
import urllib.parse
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from grader.execute.job import Scratch

COLAB = re.compile(r"/content(/|$)|/g?drive/|(\./)?g?drive/My ?Drive|[A-Za-z]:[\\/]")
RENAMING = re.compile(r" ?\(\d+\)|\.txt$")
real_open, real_stat = io.open, os.stat


class Redirect:
    def __init__(self, scratch: Scratch, files: dict[str, bytes], touched: Callable[[str, bool], None]) -> None:
        self.home, self.work = str(scratch.home), str(scratch.work)
        self.files, self.touched = files, touched
        self.by_name = {_base(name).casefold(): name for name in files}
        self.copies: dict[str, str] = {}

    def data_name(self, path: str) -> str | None:
        """Also as a browser or Colab renames a file: `a (1).data`, `a.data.txt`."""
        name = _base(path).casefold()
        return self.by_name.get(name) or self.by_name.get(RENAMING.sub("", name))

    def is_own(self, path: str) -> bool:
        return (os.path.abspath(path) + os.sep).startswith(self.home + os.sep)

    def is_foreign(self, folder: str) -> bool:
        """Whether only the student has this folder."""
        if COLAB.match(folder + "/") or folder.rstrip("/") == "/tmp":
            return True
        return not _exists(folder or ".") or not (self.is_own(folder) or os.path.isabs(folder))

    def file(self, path: str, *, writing: bool = False, opening: bool = True) -> str:
        name = self.data_name(path)
        if name and opening:
            self.touched(name, writing)
        if self.is_own(path) and _exists(path):
            return path
        if name and not writing:
            return self.pristine(name)
        folder = path.removesuffix(_base(path))
        moved = os.path.join(self.work, _base(path))
        return moved if folder and self.is_foreign(folder) and (writing or _exists(moved)) else path

    def pristine(self, name: str) -> str:
        """A second copy, since a notebook may copy the file from its Drive to the working folder."""
        if name not in self.copies:
            self.copies[name] = os.path.join(tempfile.mkdtemp(), _base(name))
            with real_open(self.copies[name], "wb") as file:
                file.write(self.files[name])
        return self.copies[name]

    def status(self, path: str) -> str:
        found = self.file(path, opening=False)
        is_folder = COLAB.match(path) and not os.path.splitext(_base(path))[1] and not _exists(found)
        return self.work if is_folder else found

    def folder(self, path: str) -> str:
        return self.work if self.is_foreign(path) else path

    def new_folder(self, path: str) -> str:
        is_foreign = COLAB.match(path) or not self.is_own(path)
        return os.path.join(self.home, "tmp", os.urandom(8).hex()) if is_foreign else path

    def working_folder(self, path: str) -> str:
        return path if self.is_own(path) and _exists(path) else self.work


def _base(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _exists(path: str) -> bool:
    try:
        real_stat(path)
    except (OSError, ValueError) as error:
        return getattr(error, "errno", None) == errno.EACCES
    return True


active: Redirect | None = None


def _lead(function: Callable[..., Any], keyword: str, choose: Callable[..., str]) -> Any:
    @functools.wraps(function)
    def led(*args: Any, **options: Any) -> Any:
        if keyword in options:
            args = (options.pop(keyword), *args)
        if active and args and isinstance(args[0], str | Path) and options.get("dir_fd") is None:
            args = (choose(active, os.fspath(args[0]), *args[1:], **options), *args[1:])
        return function(*args, **options)

    return led


def _opened(redirect: Redirect, path: str, mode: str = "r", *_: Any, **__: Any) -> str:
    return redirect.file(path, writing=not set(mode).isdisjoint("wax"))


def install() -> None:
    """Wrap the ways to a file. Nothing changes until `activate`."""
    builtins.open = io.open = _lead(real_open, "file", _opened)
    for name, choose in {
        "stat": Redirect.status,
        "listdir": Redirect.folder,
        "scandir": Redirect.folder,
        "mkdir": Redirect.new_folder,
        "chdir": Redirect.working_folder,
    }.items():
        setattr(os, name, _lead(getattr(os, name), "path", functools.partial(_by_path, choose)))
    urllib.request.urlopen = functools.partial(_urlopen, urllib.request.urlopen)


def _by_path(choose: Callable[[Redirect, str], str], redirect: Redirect, path: str, *_: Any, **__: Any) -> str:
    return choose(redirect, path)


def _urlopen(real: Callable[..., Any], url: Any, *args: Any, **options: Any) -> Any:
    path = urllib.parse.urlsplit(getattr(url, "full_url", url)).path
    if active and active.data_name(path):
        return real(Path(active.file(path)).resolve().as_uri())
    return real(url, *args, **options)


def activate(scratch: Scratch, files: dict[str, bytes], touched: Callable[[str, bool], None]) -> None:
    global active
    active = Redirect(scratch, files, touched)
