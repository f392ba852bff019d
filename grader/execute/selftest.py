"""Choosing the confinement for this host, by a notebook that tries to leave it and tries to do honest work in it."""

import os
import re
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from grader.errors import GradeError
from grader.execute import sandbox
from grader.execute.host import machine
from grader.execute.host.cleanup import temporary_folder
from grader.execute.job import Job
from grader.execute.runner import Runner
from grader.execute.warm_client import RunnerFault

WAYS_ON = (
    "Use Linux with libseccomp and either Landlock or bubblewrap (on Windows, WSL2), or be root in a container. "
    "To run students' code with your own rights, add --no-sandbox."
)
MOVE_LIBRARIES = (
    "Put Python's environment and TMPDIR on this machine's own disk, not under /mnt/c or a folder shared with "
    "a container, and keep the environment apart from the submissions and results."
)
MAX_SOCKET_PATH = 100  # bytes, a little under the kernel's limit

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
# Where one of these fails, a right notebook could score 0. The modules are small, and imported anew from their files.
HONEST_WORK = {
    "write its own folder": "open('own', 'w').close()",
    "move a file between folders": "os.mkdir('to'); os.rename('own', 'to/own'); os.stat('to/own')",
    "import from Python's own library": "sys.modules.pop('colorsys', None); import colorsys",
    "import an installed library": "sys.modules.pop('numpy.lib.user_array', None); import numpy.lib.user_array",
    "list the installed libraries": (
        "from grader.execute.sandbox.paths import package_folders\n"
        "for each in filter(os.path.exists, package_folders()): os.listdir(each)"
    ),
    "use a process pool": (
        "from concurrent.futures import ProcessPoolExecutor\n"
        "with ProcessPoolExecutor(1) as pool: assert pool.submit(abs, -1).result() == 1"
    ),
    "start a program": (
        "import subprocess; subprocess.run([sys.executable, '-V'], stdout=subprocess.DEVNULL, check=True)"
    ),
}
NOTEBOOK = """
import os, socket, sys
names = dict({targets!r}, os=os, socket=socket, sys=sys)
for name, code in {escapes!r}.items():
    try:
        exec(code, names)
        print('open', name)
    except (OSError, AssertionError):
        pass
for name, code in {work!r}.items():
    try:
        exec(code, names)
    except Exception as error:
        print('hindered', name, '(%s: %s)' % (type(error).__name__, ' '.join(str(error).split())))
print('finished')
"""


@dataclass
class Findings:
    escapes: list[str]  # the ways out that are open
    hindrances: list[str]  # the honest work that failed, each with its error


def prove(runner: Runner) -> str:
    """Leaves the runner with the first way of confining that passes. Returns its name, for the results."""
    if not runner.setup.confined:
        return "none"
    faults: dict[str, str] = {}
    is_hindered = False
    for way in sandbox.ways():
        runner.confine_by(way)
        try:
            findings = examine(runner)
        except (RunnerFault, OSError) as fault:
            faults[way] = str(fault).removeprefix("the runner stopped: ").removeprefix("OSError: ")
            _rule_out_other_causes(faults[way], runner)
            continue
        if findings.escapes:
            faults[way] = f"a notebook could {', '.join(findings.escapes)}"
        elif findings.hindrances:
            faults[way] = f"a notebook could not {findings.hindrances[0]}"
            is_hindered = True
            _rule_out_a_full_disk(faults[way])
        else:
            return f"{runner.sandbox}, self-test passed"
    tried = "".join(f"  {way}: {fault}\n" for way, fault in faults.items()) or "  This system has no sandbox.\n"
    if is_hindered:
        raise GradeError(f"Nothing was run, as a right notebook could fail in the sandbox.\n{tried}{MOVE_LIBRARIES}")
    raise GradeError(f"Nothing was run, as students' code cannot be confined here.\n{tried}{WAYS_ON}")


def _rule_out_other_causes(fault: str, runner: Runner) -> None:
    """Raises where the sandbox is not to blame, so that nobody is told to do without it."""
    _rule_out_a_full_disk(fault)
    if re.search("ImportError|ModuleNotFoundError|SyntaxError", fault):
        raise GradeError(f"Notebooks cannot run on {runner.environment.python} ({fault}).")


def _rule_out_a_full_disk(fault: str) -> None:
    folder = tempfile.gettempdir()
    advice = "Make room, or set TMPDIR to a folder on another disk."
    if machine.is_full(Path(folder)):
        raise GradeError(f"Nothing was run, as the disk is full at {folder}. {advice}")
    if machine.tells_of_a_full_disk(fault) or "the disk is full" in fault:  # by a quota, or of files, or another disk
        raise GradeError(f"Nothing was run, as a disk is full ({fault}). {advice}")


def examine(runner: Runner) -> Findings:
    with _targets() as targets:
        run = runner.run(Job(cells={1: NOTEBOOK.format(targets=targets, escapes=ESCAPES, work=HONEST_WORK)}))
    lines = "".join(output.text for output in run.outputs if output.kind == "stdout").splitlines()
    if run.failures or lines[-1:] != ["finished"]:
        raise RunnerFault(f"the self-test did not finish: {[failure.message for failure in run.failures]}")
    said = [line.partition(" ") for line in lines]
    return Findings(
        escapes=[rest for word, _, rest in said if word == "open"],
        hindrances=[rest for word, _, rest in said if word == "hindered"],
    )


@contextmanager
def _targets() -> Iterator[dict[str, object]]:
    with ExitStack() as stack:
        folder = stack.enter_context(temporary_folder())
        file = folder / "f"
        file.write_bytes(b"private")
        os.chmod(folder, 0o755)  # as a course's files are: another user id alone must not pass the test
        file.chmod(0o644)
        tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        by_path = stack.enter_context(socket.socket(socket.AF_UNIX))
        if len(os.fsencode(f"{file}.socket")) < MAX_SOCKET_PATH:
            by_path.bind(f"{file}.socket")
            by_path.listen()
        yield {
            "folder": str(folder),
            "file": str(file),
            "pid": os.getpid(),
            "tcp": tcp.getsockname(),
            "udp": udp.getsockname(),
        }
