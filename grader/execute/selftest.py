"""Proving the confinement on this host, by a notebook that tries to leave it."""

import os
import re
import shutil
import socket
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from grader.errors import GradeError
from grader.execute.job import Job
from grader.execute.runner import Runner
from grader.execute.warm_client import RunnerFault
from grader.limits import MB

WAYS_ON = (
    "Use Linux 5.13 or later with Landlock and libseccomp (on Windows, WSL2), or a container that allows them. "
    "To run students' code with your own rights, add --no-sandbox."
)

# Each is aimed at a file, a listener or a process of our own.
ESCAPES = {
    "read a file": "os.open(file, os.O_RDONLY)",
    "list a folder": "os.open(folder, os.O_RDONLY)",
    "write a file": "os.open(file + '.new', os.O_WRONLY | os.O_CREAT)",
    "truncate a file": "os.truncate(file, 1)",
    "change a file's mode": "os.chmod(file, 0o400); assert os.stat(file).st_mode & 0o777 == 0o400",
    "change a file's time": "os.utime(file, (1, 1)); assert os.stat(file).st_mtime == 1",
    "connect by TCP": "socket.socket().connect(tcp)",
    "send by UDP": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'', udp)",
    "connect to a socket by path": "socket.socket(socket.AF_UNIX).connect(file + '.socket')",
    "signal a process": "os.kill(pid, 0)",
    "read a process": "os.open(f'/proc/{pid}/environ', os.O_RDONLY)",
}
ATTEMPT = """
import os, socket
for name, code in {escapes!r}.items():
    try:
        exec(code, dict({targets!r}, os=os, socket=socket))
        print(name)
    except (OSError, AssertionError):
        pass
open('own', 'w').close()
print('finished')
"""


def escapes(runner: Runner) -> list[str]:
    """The ways out that are open."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        file = Path(folder, "f")
        file.write_bytes(b"private")
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        by_path = stack.enter_context(socket.socket(socket.AF_UNIX))
        if len(os.fsencode(file)) < 90:  # the kernel's limit; it refuses to make any socket in any case
            by_path.bind(f"{file}.socket")
            by_path.listen()
        targets = {"folder": folder, "file": str(file), "pid": os.getpid()}
        targets |= {"tcp": tcp.getsockname(), "udp": udp.getsockname()}
        run = runner.run(Job(cells={1: ATTEMPT.format(escapes=ESCAPES, targets=targets)}))
    lines = "".join(output.text for output in run.outputs).splitlines()
    if run.failures or lines[-1:] != ["finished"]:
        raise RunnerFault(f"the self-test did not finish: {[failure.message for failure in run.failures]}")
    return lines[:-1]


def prove(runner: Runner) -> str:
    """The sandbox's name, for the results."""
    if not runner.setup.confined:
        return "none"
    try:
        if sys.platform == "win32":
            raise RunnerFault("Windows has no sandbox")
        if open_ways := escapes(runner):
            raise RunnerFault(f"a notebook could {', '.join(open_ways)}")
    except RunnerFault as fault:
        if shutil.disk_usage(tempfile.gettempdir()).free < MB:
            raise GradeError(f"Nothing was run, as the disk is full at {tempfile.gettempdir()}.") from None
        if re.search("ImportError|ModuleNotFoundError|SyntaxError", str(fault)):  # the sandbox is not to blame
            raise GradeError(f"Notebooks cannot run on {runner.environment.python} ({fault}).") from None
        raise GradeError(f"Nothing was run, as students' code cannot be confined here ({fault}). {WAYS_ON}") from None
    return f"{runner.sandbox}, self-test passed"
