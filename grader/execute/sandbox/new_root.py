"""What bubblewrap and the chroot share: the steps after a run has got a root folder of its own."""

import os

from grader.execute.host import processes
from grader.execute.protocol import Scratch
from grader.execute.sandbox import privileges, syscalls


def settle(scratch: Scratch) -> None:
    os.chdir(scratch.work)  # the old working folder would lead out
    os.environ["MPLCONFIGDIR"] = str(scratch.temporary)  # Matplotlib warns of a folder that it cannot write
    privileges.drop()
    processes.die_with_parent()  # the kernel forgets this when a process changes its user
    syscalls.compile_filter()()


def seal() -> None:
    syscalls.forbid_signals_to_others()
    syscalls.compile_seal()()
