"""Confinement, behind one call: `prepare` once, then enter and seal it in each process that runs a notebook."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from grader.errors import GradeError
from grader.execute.protocol import PATCHES, Scratch, Setup
from grader.execute.sandbox import paths

# The ways of confining that each platform has, the best first.
WAYS = {"linux": ["landlock", "bubblewrap", "chroot"], "darwin": ["seatbelt"]}


@dataclass(frozen=True)
class Sandbox:
    name: str
    enter: Callable[[], None]  # cannot be undone, and must come before any thread starts
    # After `enter`, and before any student's code. A checkpoint leaves it to each fork, which it shuts off from itself.
    seal: Callable[[], None] = lambda: None


NO_SANDBOX = Sandbox("none", lambda: None)


def ways() -> list[str]:
    """Those to try on this machine."""
    known = WAYS.get(sys.platform, [])
    chosen = os.environ.get("GRADE_SANDBOX")
    if chosen and chosen not in known:
        raise GradeError(f"GRADE_SANDBOX is {chosen}. Here it can be: {', '.join(known) or 'nothing'}.")
    return [chosen] if chosen else known


def preload() -> None:
    """The slow part of `prepare`, which is the same for every folder."""
    if sys.platform == "linux":
        from grader.execute.sandbox import landlock, syscalls  # noqa: F401

        syscalls.compile_filter()
        syscalls.compile_seal()
    paths.installed_elsewhere()


def prepare(scratch: Scratch, setup: Setup) -> Sandbox:
    """A sandbox that may write only the run's home, and never reads what is private, even inside a library folder."""
    lent = [PATCHES, *map(Path, setup.lent)]
    private = [Path(path) for path in setup.private]
    if setup.way in ("landlock", "seatbelt"):
        readable = paths.readable_paths([*lent, scratch.programs, Path(setup.font_cache)], private)
        return _by_rules(scratch.home, readable)
    if setup.way == "bubblewrap":
        from grader.execute.sandbox import bubblewrap, new_root

        return Sandbox(*bubblewrap.build(setup.bubblewrap, scratch, paths.view_of(lent, private)), new_root.seal)
    if setup.way == "chroot":
        from grader.execute.sandbox import chroot, new_root

        return Sandbox(*chroot.build(scratch, paths.view_of(lent, private), lent), new_root.seal)
    raise OSError(f"there is no sandbox for {sys.platform}")


def _by_rules(home: Path, readable: list[Path]) -> Sandbox:
    if sys.platform == "darwin":
        from grader.execute.sandbox.macos import build
    else:
        from grader.execute.sandbox.landlock import build
    return Sandbox(*build(home, readable))


def tidy_up() -> None:
    """After the scratch folder was removed: remove what the sandbox kept for it elsewhere."""
    if sys.platform == "linux" and os.geteuid() == 0:
        from grader.execute.sandbox import jails

        jails.sweep()
