"""Other kinds of Linux host, made from this one by taking rights and system calls away from a command."""

import errno
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from grader.execute.runner import Runner

ROOT = Path(__file__).resolve().parents[1]
NOBODY = 65534
LANDLOCK_CALLS = ["landlock_create_ruleset", "landlock_add_rule", "landlock_restrict_self"]
CLONE_NEWUSER = 0x10000000
DOCKER_CAPABILITIES = (
    "-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,+net_bind_service,+net_raw,"
    "+sys_chroot,+mknod,+audit_write,+setfcap"
)
IS_ROOT = sys.platform == "linux" and os.geteuid() == 0


def need(way):
    """Skips the test where this machine cannot confine in that way."""
    if way == "chroot" and not (IS_ROOT and shutil.which("setpriv")):
        pytest.skip("needs root")
    if way == "bubblewrap" and not _works(["bwrap", "--unshare-user", "--ro-bind", "/", "/", "true"]):
        pytest.skip("needs bubblewrap and user namespaces")


def without_landlock(command, *, in_a_container=False):
    """In a container, root has Docker's default rights, and can make no user namespace."""
    if in_a_container:
        command = ["setpriv", f"--bounding-set={DOCKER_CAPABILITIES}", "--inh-caps=-all", *command]
    return [sys.executable, __file__, "container" if in_a_container else "plain", *map(str, command)]


def ordinary_python():
    """The command of a Python with our libraries, as a user with no special right."""
    if not IS_ROOT:
        return [sys.executable]
    as_nobody = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "env"]
    as_nobody.append(f"PYTHONPATH={ROOT}:{sysconfig.get_path('purelib')}")
    for python in (sys.executable, "/usr/bin/python3"):  # the first may live in root's home
        if _works([*as_nobody, python, "-c", "import grader.cli, numpy"]):
            return [*as_nobody, python]
    return pytest.skip("an ordinary user can run no Python with these libraries")


def _works(command):
    return bool(shutil.which(command[0])) and not subprocess.run(command, capture_output=True).returncode


if __name__ == "__main__":
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for call in LANDLOCK_CALLS:
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), call)
    if sys.argv[1] == "container":
        for call in ("clone", "unshare"):
            rules.add_rule(seccomp.ERRNO(errno.EPERM), call, seccomp.Arg(0, seccomp.MASKED_EQ, *[CLONE_NEWUSER] * 2))
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    rules.load()
    os.execvp(sys.argv[2], sys.argv[2:])


SANDBOXES = [
    pytest.param({}, id="this kernel"),
    pytest.param({"GRADE_LANDLOCK_VERSION": "1"}, id="Linux 5.15"),
    pytest.param({"GRADE_LANDLOCK_VERSION": "4"}, id="Linux 6.8"),
    pytest.param({"GRADE_SANDBOX": "bubblewrap"}, id="bubblewrap", marks=pytest.mark.slow),
    pytest.param({"GRADE_SANDBOX": "chroot"}, id="chroot", marks=pytest.mark.slow),
]


def runner_under(environment):
    need(environment.get("GRADE_SANDBOX"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        return Runner()
