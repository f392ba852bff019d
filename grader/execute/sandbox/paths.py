"""What a notebook may read: Python, its libraries and the system's programs."""

import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path

SYSTEM = """
    /bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/local/lib /nix/store
    /usr/share/fonts /usr/share/locale /usr/share/matplotlib /usr/share/zoneinfo
    /etc/fonts /etc/ld.so.cache /etc/localtime /etc/mime.types /etc/os-release
    /dev/random /dev/urandom /dev/zero
    /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system/cpu /sys/fs/cgroup/cpu /sys/fs/cgroup/cpu.max
    /System/Library /Library/Fonts /opt/homebrew/Cellar /usr/local/Cellar /private/var/db/timezone
""".split()  # noqa: SIM905
PACKAGE_FOLDERS = ("site-packages", "dist-packages")


def package_folders() -> list[str]:
    return [entry for entry in sys.path if Path(entry).name in PACKAGE_FOLDERS]


def readable_paths(also: Sequence[Path], private: Sequence[Path]) -> list[Path]:
    # Not all of sys.path: an editable install puts a whole checkout there, reference/ included.
    libraries = [*package_folders(), *(entry for entry in sys.path if Path(entry).name == "lib-dynload")]
    prefixes = [Path(prefix, part) for prefix in (sys.prefix, sys.base_prefix) for part in ("lib", "pyvenv.cfg")]
    wanted: list[str | Path] = [*SYSTEM, *libraries, *prefixes, sysconfig.get_path("stdlib"), sys.executable, *also]
    roots = sorted({Path(path).resolve() for path in wanted if Path(path).exists()})
    secrets = [path.resolve() for path in private]
    return [path for root in roots for path in _without(root, secrets)]


def _without(root: Path, secrets: list[Path]) -> Iterator[Path]:
    """Rules can only add access, so a folder that holds a secret is granted piece by piece."""
    inside = [secret for secret in secrets if secret.is_relative_to(root)]
    if not inside:
        yield root
    elif root not in inside:
        for child in root.iterdir():
            if not child.is_symlink():
                yield from _without(child, inside)
