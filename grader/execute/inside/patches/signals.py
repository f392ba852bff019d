"""Old kernels let a run signal only its first process, so the watch signals its others for it."""

import functools
import os
import sys
from typing import Any

from grader.execute.inside.channel import Channel


def install(channel: Channel) -> None:
    if sys.platform == "linux":
        os.kill = functools.partial(_kill, os.kill, channel)


def _kill(real: Any, channel: Channel, pid: int, signal: int) -> None:
    try:
        real(pid, signal)
    except PermissionError:
        if pid <= 0 or os.getpgid(pid) != os.getpgrp():
            raise
        channel.ask_to_signal(pid, signal)
