"""Paths from the student's own machine, led to the run's folder.

This is a convenience and no guard: the sandbox decides what may really be opened.
"""

import builtins
import errno
import functools
import genericpath
import io
import os
import pathlib
import re
import sys
import tempfile
import urllib.parse
import urllib.request
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from grader.execute.protocol import Scratch
from grader.files import possible_name

COLAB = re.compile(r"/content(/|$)|/g?drive/|(\./)?g?drive/My ?Drive|[A-Za-z]:[\\/]")
COPY_NUMBER = re.compile(r" ?\(\d+\)")
real_open, real_stat = io.open, os.stat


class Redirect:
    def __init__(self, scratch: Scratch, files: dict[str, bytes], touched: Callable[[str, bool], None]) -> None:
        self.home, self.work = str(scratch.home), str(scratch.work)
        self.files, self.touched = files, touched
        self.by_name: dict[str, list[str]] = {}
        for name in files:
            self.by_name.setdefault(_base(name).casefold(), []).append(name)
        self.folders = {str(folder) for name in files for folder in PurePosixPath(name).parents if folder.name}
        self.copies: dict[str, str] = {}
        self.ours = [self.home, *_installation()] if sys.platform == "win32" else [self.home]

    def data_name(self, path: str) -> str | None:
        """Also as a browser or Colab renames a file: `a (1).data`, `a.data.txt`."""
        name = _base(path).casefold()
        unnumbered = COPY_NUMBER.sub("", name)
        namesakes = next(filter(None, map(self.by_name.get, (name, unnumbered, unnumbered.removesuffix(".txt")))), None)
        return _closest(path, namesakes) if namesakes else None

    def data_folder(self, path: str) -> str:
        """The data's folder of that name, or else the working folder."""
        name = _parts(path)[-1]
        namesakes = [folder for folder in self.folders if _base(folder).casefold() == name]
        folder = _closest(path, namesakes) if namesakes else None
        return os.path.join(self.work, folder) if folder else self.work

    def is_colabs(self, path: str) -> bool:
        """Or of a student's Windows. Where we run on Windows too, our own folders have a drive letter as well."""
        return bool(COLAB.match(_with_slashes(path))) and not self.is_ours(path)

    def is_ours(self, path: str) -> bool:
        """A relative path such as `drive/MyDrive` is not, though it would lie in the working folder."""
        return os.path.isabs(path) and any(_is_within(path, folder) for folder in self.ours)

    def is_own(self, path: str) -> bool:
        return _is_within(path, self.home)

    def is_foreign(self, folder: str) -> bool:
        """Whether only the student has this folder."""
        if self.is_colabs(folder + "/") or _with_slashes(folder).rstrip("/") == "/tmp":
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
        if path.startswith("../") and not writing and _exists(inside := re.sub(r"^(\.\./)+", f"{self.work}/", path)):
            return inside  # a course's file from outside the assignment's folder, which only a test has
        folder = path.removesuffix(_base(path))
        moved = os.path.join(self.work, _base(path))
        return moved if folder and self.is_foreign(folder) and (writing or _exists(moved)) else path

    def pristine(self, name: str) -> str:
        """A second copy, since a notebook may copy the file from its Drive to the working folder."""
        if name not in self.copies:
            self.copies[name] = os.path.join(tempfile.mkdtemp(), possible_name(_base(name)))
            with real_open(self.copies[name], "wb") as file:
                file.write(self.files[name])
        return self.copies[name]

    def status(self, path: str) -> str:
        found = self.file(path, opening=False)
        is_folder = self.is_colabs(path) and not os.path.splitext(_base(path))[1] and not _exists(found)
        return self.data_folder(path) if is_folder else found

    def folder(self, path: str) -> str:
        return self.data_folder(path) if self.is_foreign(path) else path

    def new_folder(self, path: str) -> str:
        is_foreign = self.is_colabs(path) or not self.is_own(path)
        return os.path.join(self.home, "tmp", os.urandom(8).hex()) if is_foreign else path

    def working_folder(self, path: str) -> str:
        return path if self.is_own(path) and _exists(path) else self.data_folder(path)


def _installation() -> list[str]:
    """The folders that Python and its libraries read for themselves."""
    named = [os.environ.get(name, "") for name in ("SYSTEMROOT", "MPLCONFIGDIR")]
    return [folder for folder in (sys.prefix, sys.base_prefix, *sys.path, *named) if os.path.isabs(folder)]


def _is_within(path: str, folder: str) -> bool:
    return os.path.normcase(os.path.abspath(path) + os.sep).startswith(os.path.normcase(folder + os.sep))


def _with_slashes(path: str) -> str:
    """On Windows, pathlib spells `/content` as `\\content`."""
    return path.replace(os.sep, "/")


def _base(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _parts(path: str) -> list[str]:
    return os.path.abspath(path.replace("\\", "/")).replace("\\", "/").casefold().split("/")


def _closest(path: str, namesakes: list[str]) -> str | None:
    """The one whose folders match the end of the path furthest. A tie is None, as a guess could give wrong data."""
    folders = _parts(path)[-2::-1]

    def likeness(name: str) -> tuple[int, bool]:
        own = name.casefold().split("/")[-2::-1]
        shared = next((depth for depth, pair in enumerate(zip(own, folders, strict=False)) if pair[0] != pair[1]), None)
        return (len(own), True) if shared is None else (shared, False)

    best = max(map(likeness, namesakes))
    closest = [name for name in namesakes if likeness(name) == best]
    return closest[0] if len(closest) == 1 else None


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
    if sys.platform == "win32":  # where these are written in C, and go past `os.stat`
        vars(os.path).update(exists=genericpath.exists, isdir=genericpath.isdir, isfile=genericpath.isfile)
    urllib.request.urlopen = functools.partial(_urlopen, urllib.request.urlopen)
    tell_pathlib(io, "open")
    tell_pathlib(os, "stat", "listdir", "scandir", "mkdir")


def tell_pathlib(module: object, *names: str) -> None:
    """Python 3.10's pathlib keeps its own references to these functions."""
    if accessor := getattr(pathlib, "_NormalAccessor", None):
        for name in names:
            setattr(accessor, name, staticmethod(getattr(module, name)))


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
