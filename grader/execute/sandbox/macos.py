"""macOS: Seatbelt, with a profile that denies all that it does not name.

The profile is our own. That of the nono library leaves DNS, nearly every Mach service and other processes'
environment variables open, and its rule for DNS comes after any that a caller can add.
"""

import ctypes
import os
import sys
import sysconfig
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

RULES = """
(version 1)
(deny default)

(allow process-fork)
(allow process-exec*)
(allow signal (target self) (target same-sandbox))
(deny process-info*)
(allow process-info* (target self) (target same-sandbox))

; The locks of multiprocessing and joblib, and the socket pair of asyncio. No socket can be bound or connected.
(allow ipc-posix-sem*)
(allow system-socket (socket-domain AF_UNIX))

; Not every sysctl, since one of them gives out other processes' environment variables.
(allow sysctl-read
    (sysctl-name-prefix "hw.")
    (sysctl-name-prefix "machdep.cpu.")
    (sysctl-name-prefix "sysctl.")
    (sysctl-name-prefix "vm.")
    (sysctl-name-prefix "kern.max")
    (sysctl-name-prefix "kern.os")
    (sysctl-name-prefix "kern.proc.pid.")
    (sysctl-name-prefix "kern.sysv.")
    (sysctl-name "kern.argmax")
    (sysctl-name "kern.boottime")
    (sysctl-name "kern.hostname")
    (sysctl-name "kern.ngroups")
    (sysctl-name "kern.secure_kernel")
    (sysctl-name "kern.usrstack64")
    (sysctl-name "kern.version"))

; Any symbolic link may be followed, such as /var or Homebrew's opt. Its target decides what can be read.
(allow file-read-metadata)
; The loader opens the root folder whenever a program starts.
(allow file-read* (literal "/"))
(allow file-read* file-write-data (literal "/dev/null"))
"""
# What a new process loads, beyond the paths of every platform.
SYSTEM = ["/System/Volumes/Preboot/Cryptexes/OS", "/private/var/db/dyld", "/usr/share/icu"]
FRAMEWORK = ["Python", "Resources"]  # where python.org's build keeps the interpreter itself

# Names to ask the sandbox about. Nothing is looked up, and nothing is sent to them.
DNS_SOCKET = "/private/var/run/mDNSResponder"
SERVICES = {
    "use the DNS service": "com.apple.dnssd.service",
    "start an application": "com.apple.coreservices.launchservicesd",
    "read the clipboard": "com.apple.pasteboard.1",
    "read the keychain": "com.apple.SecurityServer",
}
UNLISTED = "grade.unlisted"  # stands for every other service

ALLOWED, DENIED = 0, 1  # the answers of sandbox_check; any other is an error
BY_PATH, BY_NAME, NO_LOG = 1, 2, 0x40000000
CTL_KERN, KERN_PROCARGS2 = 1, 49


def build(home: Path, readable: list[Path]) -> tuple[str, Callable[[], None]]:
    watcher = os.getppid()
    rules = profile(home, readable, watcher)

    def enter() -> None:
        _apply(rules)
        if open_ways := _open_ways(watcher):
            raise OSError(f"a notebook could {', '.join(open_ways)}")

    return "Seatbelt", enter


def profile(home: Path, readable: list[Path], watcher: int) -> str:
    extras = [Path(name) for name in SYSTEM]
    if sysconfig.get_config_var("PYTHONFRAMEWORK"):
        extras += [Path(sys.base_prefix, name) for name in FRAMEWORK]
    readable = [*readable, *filter(Path.exists, extras)]
    return "\n".join(
        [
            RULES,
            f"(allow file-read* file-map-executable {_below([*readable, home])})",
            f"(allow file-write* {_below([home])})",
            f'(allow mach-lookup (global-name "{_mark(watcher)}"))',
        ]
    )


def runs_of(watcher: int) -> list[psutil.Process]:
    """Every process in a sandbox of that watcher, also one that has left its group and lost its parent."""
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            if _is_marked(pid, watcher) and (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def _mark(watcher: int) -> str:
    """The name of no service. A process cannot shed its sandbox, so the right to look this up tells whose it is."""
    return f"grade.run.{watcher}"


def _is_marked(pid: int, watcher: int) -> bool:
    # In this order, or a stranger that enters its own sandbox between the two questions would pass both.
    return _may_look_up(pid, UNLISTED) == DENIED and _may_look_up(pid, _mark(watcher)) == ALLOWED


def _below(paths: Iterable[Path]) -> str:
    """Seatbelt compares paths after it has followed their links."""
    return " ".join(f"(subpath {_quoted(str(path.resolve()))})" for path in paths)


def _quoted(path: str) -> str:
    if any(character < " " for character in path):
        raise OSError(f"Seatbelt cannot name the path {path!r}")
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _open_ways(watcher: int) -> list[str]:
    """Those that only macOS has. The self-test tries the others."""
    pid = os.getpid()
    is_open = {way: _may_look_up(pid, service) != DENIED for way, service in SERVICES.items()}
    is_open["look up a host's name"] = _check(pid, "network-outbound", BY_PATH, DNS_SOCKET) != DENIED
    is_open["read another process's environment variables"] = _can_read_environment(watcher)
    is_open["leave a process behind"] = not _is_marked(pid, watcher)
    return [way for way in is_open if is_open[way]]


def _may_look_up(pid: int, service: str) -> int:
    return _check(pid, "mach-lookup", BY_NAME, service)


def _check(pid: int, operation: str, kind: int, name: str) -> int:
    return int(_system().sandbox_check(pid, operation.encode(), kind | NO_LOG, name.encode()))


def _can_read_environment(pid: int) -> bool:
    name = (ctypes.c_int * 3)(CTL_KERN, KERN_PROCARGS2, pid)
    content = ctypes.create_string_buffer(1 << 16)
    size = ctypes.c_size_t(len(content))
    return bool(_system().sysctl(name, len(name), content, ctypes.byref(size), None, ctypes.c_size_t(0)) == 0)


def _apply(rules: str) -> None:
    error = ctypes.c_char_p()
    if _system().sandbox_init(os.fsencode(rules), ctypes.c_uint64(0), ctypes.byref(error)):
        raise OSError(f"Seatbelt refused its rules: {os.fsdecode(error.value or b'no reason given')}")


@cache
def _system() -> ctypes.CDLL:
    library = ctypes.CDLL("/usr/lib/libSystem.B.dylib")
    # Only the fixed arguments: Apple's processors pass the variable ones in another way.
    library.sandbox_check.argtypes = [ctypes.c_int, ctypes.c_char_p, ctypes.c_int]
    return library
