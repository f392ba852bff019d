"""The folders that serve as a chroot's root, and the user ids of the workers in them.

A jail holds a hard link to each file that a run may read, or a copy where no link can be made. That is slow to build,
so it is kept until the libraries change.
"""

import fcntl
import hashlib
import os
import pwd
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from grader.execute.host import cleanup
from grader.execute.sandbox.paths import View

STORE = Path("/var/cache/grade")  # on the disk of /usr, as links need, and not shared between machines as a home is
JAILS, USERS = STORE / "jails", STORE / "users"
DRAFT = JAILS / "draft"  # one that is being built or removed: half a jail must never be found under its name
USER_IDS = range(65000, 65534)  # Debian reserves these, and a container with only 65,536 ids still has them
KEPT_UNUSED = 7 * 24 * 3600  # seconds
KERNEL_FOLDERS = ("/dev", "/proc", "/sys")  # their files cannot be linked


@contextmanager
def lock() -> Iterator[None]:
    """Hold this to call `jail_for` and `user_for`."""
    STORE.mkdir(mode=0o700, parents=True, exist_ok=True)
    JAILS.mkdir(mode=0o700, exist_ok=True)
    USERS.mkdir(exist_ok=True)
    with open(STORE / "lock", "wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def inside(jail: Path, path: Path) -> Path:
    return jail / path.relative_to("/")


def make_folder(folder: Path, mode: int = 0o755) -> None:
    """With its missing parents, whatever the umask."""
    if not folder.exists():
        make_folder(folder.parent, mode)
        folder.mkdir()
        folder.chmod(mode)


def jail_for(view: View, lent: list[Path]) -> Path:
    jail = JAILS / _fingerprint(view, lent)
    if not jail.exists():
        cleanup.remove_tree(DRAFT)
        _remove_unused()
        try:
            _build(DRAFT, view)
            DRAFT.rename(jail)
        finally:
            cleanup.remove_tree(DRAFT)
    _add_kernel_files(jail, view)
    os.utime(jail)  # it is in use
    return jail


def user_for(scratch: Path) -> int:
    """An id is a worker's while the link of that name leads to its scratch folder."""
    _release_users()
    claims = {claim.readlink(): int(claim.name) for claim in USERS.iterdir()}
    if scratch in claims:
        return claims[scratch]
    taken = {*claims.values(), *(account.pw_uid for account in pwd.getpwall())}
    user = next((user for user in USER_IDS if user not in taken), None)
    if user is None:
        raise OSError("no user id is free for another worker")
    (USERS / str(user)).symlink_to(scratch)
    return user


def sweep() -> None:
    """Remove what is left of workers that are gone."""
    with suppress(OSError):  # the next worker tries again
        if any(not claim.exists() for claim in USERS.iterdir()):
            with lock():
                _release_users()


def _release_users() -> None:
    for claim in USERS.iterdir():
        if claim.exists():
            continue
        for jail in JAILS.iterdir():
            folder = inside(jail, claim.readlink())
            cleanup.remove_tree(folder)
            with suppress(OSError):  # other workers are still there
                folder.parent.rmdir()
        claim.unlink()
    if not any(USERS.iterdir()):
        for jail in JAILS.iterdir():
            cleanup.remove_tree(jail / "dev")  # gVisor cannot open a device that is part of an image


def _remove_unused() -> None:
    for jail in JAILS.iterdir():
        if time.time() - jail.stat().st_mtime > KEPT_UNUSED:
            cleanup.remove_tree(jail.rename(DRAFT))


def _fingerprint(view: View, lent: list[Path]) -> str:
    """Installing a library or a program shows at the top of some folder. What we lend is small, so all of it counts."""
    paths = [path for path in view.paths if not _is_kernels(path)]
    paths += [child for path in paths if path.is_dir() for child in path.iterdir()]
    paths += [file for folder in lent for file in folder.rglob("*.py")]
    marks = [_mark(path) for path in sorted(paths) if path.name != "__pycache__"]
    return hashlib.sha256(repr((marks, view.links)).encode()).hexdigest()[:16]


def _mark(path: Path) -> tuple[str, int, int]:
    status = path.lstat()
    if stat.S_ISREG(status.st_mode):
        return str(path), status.st_size, int(status.st_mtime)  # a container's image keeps only whole seconds
    was_installed = int(status.st_mtime) if path.suffix == ".dist-info" else 0  # other folders change by mere use
    return str(path), 0, was_installed


def _is_kernels(path: Path) -> bool:
    return any(map(path.is_relative_to, KERNEL_FOLDERS))


def _build(jail: Path, view: View) -> None:
    make_folder(jail)
    _add_kernel_files(jail, view)  # first, as it fails at once where no jail can work
    for path in view.outermost:
        if not _is_kernels(path):
            make_folder(inside(jail, path.parent))
            _mirror(str(path), str(inside(jail, path)))
    for link, target in view.links.items():
        if not _is_kernels(link):
            make_folder(inside(jail, link.parent))
            inside(jail, link).symlink_to(target)


def _mirror(source: str, target: str) -> None:
    mode = os.lstat(source).st_mode
    if stat.S_ISLNK(mode):
        os.symlink(os.readlink(source), target)
    elif stat.S_ISDIR(mode):
        os.mkdir(target)
        os.chmod(target, 0o755)
        for name in os.listdir(source):
            _mirror(f"{source}/{name}", f"{target}/{name}")
    elif stat.S_ISREG(mode):
        _link_or_copy(source, target, mode)


def _link_or_copy(source: str, target: str, mode: int) -> None:
    """A link shares its file's mode, so it suits only a plain file that others can read and cannot write."""
    wanted = 0o755 if mode & stat.S_IXUSR else 0o644
    what_counts = stat.S_IRWXO | stat.S_ISUID | stat.S_ISGID
    if mode & what_counts == wanted & what_counts:
        with suppress(OSError):  # as from another disk
            os.link(source, target)
            return
    shutil.copy2(source, target)  # with its time, or Python would compile it anew
    os.chmod(target, wanted)


def _add_kernel_files(jail: Path, view: View) -> None:
    """Each time, as the jail may be part of an image that was built on another machine."""
    for path in [*view.paths, Path(os.devnull)]:
        target = inside(jail, path)
        if path.is_char_device() and not target.exists():
            make_folder(target.parent)
            _add_device(path, target)
        elif path.is_relative_to("/proc"):
            make_folder(target.parent)
            draft = target.with_suffix(".new")
            draft.write_bytes(path.read_bytes())
            draft.chmod(0o644)
            draft.replace(target)


def _add_device(device: Path, target: Path) -> None:
    try:
        os.mknod(target, stat.S_IFCHR, device.stat().st_rdev)
    except PermissionError:
        raise OSError(f"this container does not let root make {device} in {STORE}") from None
    target.chmod(0o666)
