"""Confinement, behind one call: `prepare` once, then enter it in each process that runs a notebook."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from grader.execute.sandbox.paths import readable_paths


@dataclass(frozen=True)
class Sandbox:
    name: str
    enter: Callable[[], None]  # cannot be undone, and must come before any thread starts


NO_SANDBOX = Sandbox("none", lambda: None)


def preload() -> None:
    """The slow part of `prepare`, which is the same for every folder."""
    if sys.platform == "linux":
        from grader.execute.sandbox import linux, syscalls  # noqa: F401

        syscalls.compile_filter()


def prepare(home: Path, also_readable: Sequence[Path], private: Sequence[Path]) -> Sandbox:
    """A sandbox that may write only `home`, and never reads `private`, even inside a library folder."""
    if sys.platform == "linux":
        from grader.execute.sandbox.linux import build
    elif sys.platform == "darwin":
        from grader.execute.sandbox.macos import build
    else:
        raise OSError(f"there is no sandbox for {sys.platform}")
    return Sandbox(*build(home, readable_paths(also_readable, private)))
