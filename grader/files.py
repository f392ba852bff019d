"""Writing files so that no reader ever sees half of one."""

import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

PAUSES = (0.01, 0.05, 0.2, 0.5, 1)  # seconds between tries at a file that is in use
NOT_ON_WINDOWS = re.compile(r'[<>:"|?*\\\x00-\x1f]|[. ]$')
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[1-9]|lpt[1-9]) *(\.|$)", re.IGNORECASE)


def replace(path: Path, content: bytes, *, sync: bool = True, mode: int = 0o666) -> None:
    """Replace `path` atomically. Without `sync`, the new content may not survive a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        _move_over(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _move_over(draft: Path, path: Path) -> None:
    try:
        when_free(os.replace, draft, path)
    except PermissionError as error:
        if sys.platform == "win32":
            advice = "Close this file in the program that has it open, such as Excel, and try again"
            raise PermissionError(error.errno, advice, str(path)) from None
        raise PermissionError(error.errno, error.strerror, str(path)) from None


def when_free(change: Callable[..., object], *paths: str | Path) -> None:
    """Windows moves or removes no file that is open, and a virus scanner opens each new one for a moment."""
    for pause in PAUSES if sys.platform == "win32" else ():
        with suppress(PermissionError):
            change(*paths)
            return
        time.sleep(pause)
    change(*paths)


def read_tree(folder: Path) -> dict[str, bytes]:
    """Every file below `folder` by its relative name, less hidden files and caches."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        name.as_posix(): (folder / name).read_bytes()
        for name in names
        if not any(part.startswith(".") or part == "__pycache__" for part in name.parts)
    }


def write_tree(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        path = path_in(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def path_in(folder: Path, name: str) -> Path:
    return folder.joinpath(*map(possible_name, name.split("/")))


def possible_name(name: str) -> str:
    """A file's name as this system can hold it. A zip may bring `why?.csv`, `aux.py` or `C:x` to Windows."""
    if sys.platform != "win32":
        return name
    name = NOT_ON_WINDOWS.sub("_", name)
    return f"_{name}" if WINDOWS_DEVICE.match(name) else name
