"""The folder and the environment that a notebook finds itself in."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from grader.execute.host import cleanup
from grader.execute.protocol import Scratch, Setup, encode

IDLE_PROGRAMS = ["pip", "pip3", "uv", "conda", "mamba", "apt", "apt-get", "sudo", "wget", "curl", "gdown"]
ONE_THREAD = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"]


def lay_out(scratch: Scratch, setup: Setup) -> None:
    scratch.setup.write_bytes(encode(setup))
    scratch.home.mkdir()
    clear_home(scratch)
    with suppress(OSError):  # Matplotlib then finds the fonts anew each time
        Path(setup.font_cache).mkdir(parents=True, exist_ok=True)
    scratch.programs.mkdir()
    for name in IDLE_PROGRAMS:
        if sys.platform == "win32":
            (scratch.programs / f"{name}.bat").write_text(f"@echo {name} is skipped in grading.\n", encoding="utf-8")
        (scratch.programs / name).write_text(f"#!/bin/sh\necho '{name} is skipped in grading.'\n", encoding="utf-8")
        (scratch.programs / name).chmod(0o755)


def set_environment(scratch: Scratch, setup: Setup) -> None:
    """Of this process, and so of the runs that it starts."""
    system = [os.defpath, "/sbin"]  # ctypes finds libraries with ldconfig
    os.environ.update(
        dict.fromkeys(ONE_THREAD, "1"),
        HOME=str(scratch.home),
        USERPROFILE=str(scratch.home),
        USER="student",
        TMPDIR=str(scratch.temporary),
        TEMP=str(scratch.temporary),
        JOBLIB_TEMP_FOLDER=str(scratch.temporary),
        IPYTHONDIR=str(scratch.temporary),
        MPLCONFIGDIR=setup.font_cache,
        PATH=os.pathsep.join([str(scratch.programs), str(Path(sys.executable).parent), *system]),
        LANG="C.UTF-8",
        PIP_NO_INDEX="1",
    )


def clear_home(scratch: Scratch) -> None:
    cleanup.empty(scratch.home)
    home = scratch.home.stat()
    for folder in (scratch.work, scratch.temporary):
        folder.mkdir()
        if folder.stat().st_uid != home.st_uid:  # in a chroot, where a checkpoint's fork is no longer root
            os.chown(folder, home.st_uid, home.st_gid, follow_symlinks=False)
