"""A fork shares the position in each open file, such as a font that Matplotlib holds. No two runs may share one."""

import fcntl
import os
import stat
from contextlib import suppress


def is_only_read(descriptor: int) -> bool:
    is_regular = stat.S_ISREG(os.fstat(descriptor).st_mode)
    return is_regular and fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY


def open_anew() -> None:
    """Before the process is confined, which closes /proc."""
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):  # that of the listing is closed by now
            if is_only_read(descriptor):
                position = os.lseek(descriptor, 0, os.SEEK_CUR)  # first, as a namespace has none
                own = os.open(f"/proc/self/fd/{descriptor}", os.O_RDONLY)
                os.lseek(own, position, os.SEEK_SET)
                os.dup2(own, descriptor, inheritable=False)
                os.close(own)
