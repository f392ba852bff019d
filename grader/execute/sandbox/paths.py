"""What a notebook may read: Python, its libraries and the system's programs."""

import csv
import functools
import os
import re
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

SYSTEM = """
    /bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/local/lib /nix/store
    /usr/share/fonts /usr/share/locale /usr/share/matplotlib /usr/share/zoneinfo
    /etc/alternatives /etc/fonts /etc/ld.so.cache /etc/localtime /etc/mime.types /etc/os-release
    /dev/random /dev/urandom /dev/zero
    /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system/cpu /sys/fs/cgroup/cpu /sys/fs/cgroup/cpu.max
    /System/Library /Library/Fonts /opt/homebrew/Cellar /usr/local/Cellar /private/var/db/timezone
""".split()  # noqa: SIM905
PACKAGE_FOLDERS = ("site-packages", "dist-packages")
OUTSIDE_ITS_FOLDER = re.compile(rb'(?m)^"?\.\./.*')  # a line of a package's RECORD


def package_folders() -> list[str]:
    return [entry for entry in sys.path if Path(entry).name in PACKAGE_FOLDERS]


@dataclass(frozen=True)
class View:
    """The files of a root folder that holds only what is readable."""

    paths: list[Path]
    outermost: list[Path]  # those of them that lie in no other
    links: dict[Path, Path]  # that lead to them from elsewhere, such as /bin to /usr/bin


def readable_paths(also: Sequence[Path], private: Sequence[Path]) -> list[Path]:
    roots = sorted({path.resolve() for path in _wanted(also)})
    secrets = [path.resolve() for path in [*private, Path(sys.prefix, "share", "grade")]]  # the bundled solutions
    return [path for root in roots for path in _without(root, secrets)]


def view_of(also: Sequence[Path], private: Sequence[Path]) -> View:
    paths = readable_paths(also, private)
    granted = set(paths)
    outermost = sorted(path for path in granted if granted.isdisjoint(path.parents))
    other_names = Path(sys.executable).parent.glob("python*")  # for `!python3`
    steps = {step for path in [*_wanted(also), *other_names] for step in (path, *path.parents)}
    links = {step.parent.resolve() / step.name: step.resolve() for step in sorted(steps) if step.is_symlink()}
    return View(paths, outermost, {link: target for link, target in links.items() if granted.isdisjoint(link.parents)})


def _wanted(also: Sequence[Path]) -> list[Path]:
    wanted: list[str | Path] = [*SYSTEM, *_python_paths(), *also]
    return [Path(path) for path in wanted if Path(path).exists()]


def _python_paths() -> Iterator[str | Path]:
    """Not all of sys.path: an editable install puts a whole checkout there, reference/ included."""
    yield sys.executable
    yield sysconfig.get_path("stdlib")
    yield from package_folders()
    yield from (entry for entry in sys.path if Path(entry).name == "lib-dynload")
    yield Path(sys.base_prefix, "lib")
    yield Path(sys.prefix, "pyvenv.cfg")
    for pattern in ("lib*.so", "lib*.so.*", "lib*.dylib"):
        yield from Path(sys.prefix, "lib").glob(pattern)
    if sys.prefix == "/usr" or Path(sys.prefix, "conda-meta").is_dir():  # their packages keep no record that we read
        yield Path(sys.prefix, "share")
    yield from installed_elsewhere()


@functools.cache
def installed_elsewhere() -> list[Path]:
    """What packages have put outside their own folder, such as in share/.

    Not the whole environment: it may be the course's own folder, or hold the instructor's settings.
    """
    files = set()
    for folder in package_folders():
        for record in Path(folder).glob("*.dist-info/RECORD"):
            lines = map(os.fsdecode, OUTSIDE_ITS_FOLDER.findall(record.read_bytes()))
            files |= {os.path.normpath(os.path.join(folder, row[0])) for row in csv.reader(lines)}
    folders = {os.path.dirname(file) for file in files}
    folders |= {str(parent) for folder in folders for parent in Path(folder).parents}
    return [Path(path) for path in _installed_in(os.path.normpath(sys.prefix), files, folders)]


def _installed_in(path: str, files: set[str], folders: set[str]) -> list[str]:
    """A folder that holds nothing else is granted whole, so that it can be listed."""
    if path in files:
        return [path]
    if path not in folders or not os.path.isdir(path):
        return []
    children = [os.path.join(path, name) for name in os.listdir(path)]
    granted = [each for child in children for each in _installed_in(child, files, folders)]
    return [path] if granted == children else granted


def _without(root: Path, secrets: list[Path]) -> Iterator[Path]:
    """Rules can only add access, so a folder that holds a secret is granted piece by piece."""
    inside = [secret for secret in secrets if secret.is_relative_to(root)]
    if not inside:
        yield root
    elif root not in inside:
        for child in root.iterdir():
            if not child.is_symlink():
                yield from _without(child, inside)
