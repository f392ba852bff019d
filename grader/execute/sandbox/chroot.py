"""Linux for root in a container, which may mount nothing: a chroot, and a user id for each worker.

All workers share one jail, which they can only read. Each one's home lies in it, closed to the others' ids, at the
same path as outside. Outside, that path is a link into the jail.
"""

import ctypes
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from grader.execute.host import cleanup, home, processes
from grader.execute.protocol import Scratch
from grader.execute.sandbox import jails, new_root
from grader.execute.sandbox.paths import View

PR_SET_DUMPABLE = 4
PASS_THROUGH = 0o711  # a folder that can be crossed, but not listed


def build(scratch: Scratch, view: View, lent: list[Path]) -> tuple[str, Callable[[], None]]:
    if os.geteuid() != 0:
        raise OSError("only root can use a chroot")
    with jails.lock():
        user = jails.user_for(scratch.root)
        if not scratch.home.is_symlink():  # or another launcher of this worker has done it
            _move_in(scratch, jails.jail_for(view, lent))
    jail = str(scratch.home.readlink()).removesuffix(str(scratch.home))

    def enter() -> None:
        os.chroot(jail)
        _give(scratch.home, user)
        os.setgroups([])
        os.setresgid(user, user, user)
        os.setresuid(user, user, user)
        processes.prctl(PR_SET_DUMPABLE, ctypes.c_ulong(1))  # or the watch could not measure it
        new_root.settle(scratch)

    return "chroot, own user and seccomp", enter


def _move_in(scratch: Scratch, jail: Path) -> None:
    jailed = Scratch(jails.inside(jail, scratch.root))
    jails.make_folder(jailed.root, PASS_THROUGH)
    shutil.copytree(scratch.programs, jailed.programs)
    jailed.programs.chmod(0o755)
    jailed.home.mkdir(mode=0o700)
    cleanup.remove_tree(scratch.home)
    scratch.home.symlink_to(jailed.home)
    home.clear_home(scratch)


def _give(folder: Path, user: int) -> None:
    for parent, _, names in os.walk(folder):
        for path in [parent, *(os.path.join(parent, name) for name in names)]:
            os.chown(path, user, user, follow_symlinks=False)
