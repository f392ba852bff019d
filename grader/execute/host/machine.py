"""Telling when the machine itself ran short of disk or memory, which is no fault of a notebook."""

import errno
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from grader.limits import MB

FULL_DISK = [f"[Errno {code}] {os.strerror(code)}" for code in (errno.ENOSPC, errno.EDQUOT)]
FIRST_TO_GO = b"1000"  # the highest oom_score_adj


def is_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < MB


def has_room(folder: Path, size: int) -> bool:
    """Where the room can be reserved, that tells of a quota too."""
    if shutil.disk_usage(folder).free < size:
        return False
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            if sys.platform == "linux":
                os.posix_fallocate(file.fileno(), 0, size)
    except OSError:
        return False
    return True


def tells_of_a_full_disk(message: str) -> bool:
    return any(text in message for text in FULL_DISK)


def be_first_to_go() -> None:
    """When memory runs out, Linux then kills a notebook, and not the grader with all its work."""
    with suppress(OSError), open("/proc/self/oom_score_adj", "wb", buffering=0) as file:
        file.write(FIRST_TO_GO)


def memory_kills() -> int:
    """How many processes Linux has killed for want of memory, also within a container's limit."""
    with suppress(OSError), open("/proc/vmstat", "rb") as counters:
        for line in counters:
            if line.startswith(b"oom_kill "):
                return int(line.split()[1])
    return 0
