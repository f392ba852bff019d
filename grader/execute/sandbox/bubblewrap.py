"""Linux without Landlock: a mount namespace that holds only what a run may use.

Bubblewrap lays the namespace out once for each launcher, and every run joins it. So a run is still a warm fork.
Nothing but the home can be written there, so no run leaves anything for the next.
"""

import ctypes
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from grader.execute.protocol import Scratch
from grader.execute.sandbox import new_root
from grader.execute.sandbox.paths import View

NAMESPACES = ["user", "mnt"]  # joining the first gives the right to join the second
HOLD = ["/bin/sh", "-c", "echo $$; read line"]  # gives its process id, and ends when its input does

libc = ctypes.CDLL(None, use_errno=True)


def build(program: str, scratch: Scratch, view: View) -> tuple[str, Callable[[], None]]:
    if not program:
        raise OSError("bubblewrap is not installed")
    namespaces = _open_namespaces([program, "--unshare-user", *_mounts(scratch, view), *HOLD])

    def enter() -> None:
        for namespace in namespaces:
            if libc.setns(namespace, 0):
                raise OSError(ctypes.get_errno(), "bubblewrap's namespace could not be joined")
            os.close(namespace)
        new_root.settle(scratch)

    return "bubblewrap and seccomp", enter


def _mounts(scratch: Scratch, view: View) -> list[str]:
    options = []
    for path in [*view.outermost, scratch.programs, Path(os.devnull)]:
        options += ["--dev-bind" if path.is_char_device() else "--ro-bind", str(path), str(path)]
    for link, target in view.links.items():
        options += ["--symlink", str(target), str(link)]
    return [*options, "--bind", str(scratch.home), str(scratch.home), "--remount-ro", "/"]


def _open_namespaces(command: list[str]) -> list[int]:
    """An open namespace outlives its last process."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, errors="replace") as holder:
        assert holder.stdout and holder.stderr
        pid = holder.stdout.readline().strip()
        if not pid:
            raise OSError(holder.stderr.read().strip() or "bubblewrap did not start")
        return [os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in NAMESPACES]
