"""Linux with Landlock: the kernel holds a list of the files that a run may use."""

import os
from collections.abc import Callable
from pathlib import Path

import py_landlock as landlock
from py_landlock import AccessFs, Scope
from py_landlock.abi import MIN_SCOPE_ABI, get_supported_fs

from grader.execute.sandbox import privileges, syscalls

READ = AccessFs.READ_FILE | AccessFs.EXECUTE
DEVICES = AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK | AccessFs.IOCTL_DEV


def build(home: Path, readable: list[Path]) -> tuple[str, Callable[[], None], Callable[[], None]]:
    version = _version()
    handled = get_supported_fs(version)
    ruleset, scopes_signals = _new_ruleset(handled, version)
    rules = {path: READ | AccessFs.READ_DIR if path.is_dir() else READ for path in readable}
    rules[home] = handled & ~DEVICES
    rules[Path(os.devnull)] = AccessFs.READ_FILE | AccessFs.WRITE_FILE
    for path, rights in rules.items():
        descriptor = os.open(path, os.O_PATH)
        landlock.add_rule(ruleset, landlock.PathBeneathAttr(rights, descriptor))
        os.close(descriptor)

    def enter() -> None:
        privileges.drop(keep=privileges.READ_ANY_FILE)  # root may use a Python in someone's home; the rules still hold
        landlock.restrict_self(ruleset, None)
        syscalls.compile_filter()()

    def seal() -> None:
        if scopes_signals:
            landlock.restrict_self(ruleset, None)  # a domain of its own, out of which no signal reaches a checkpoint
        else:
            syscalls.forbid_signals_to_others()
        os.close(ruleset)  # or the notebook could add rules for those that run after it
        syscalls.compile_seal()()

    return f"Landlock {version} and seccomp", enter, seal


def _version() -> landlock.ABIVersion:
    try:
        version = int(landlock.get_abi_version())
    except (landlock.LandlockError, OSError):  # not built in, switched off, or refused by a container
        version = 0
    version = min(version, int(os.environ.get("GRADE_LANDLOCK_VERSION", version)))
    if version < 1:
        raise OSError("this kernel has no Landlock")
    return landlock.ABIVersion(version)


def _new_ruleset(handled: AccessFs, version: int) -> tuple[landlock.RulesetFd, bool]:
    """With whether it keeps a run's signals to itself."""
    if version >= MIN_SCOPE_ABI:
        try:
            return landlock.create_ruleset(landlock.RulesetAttr(handled, 0, Scope.SIGNAL)), True
        except landlock.RulesetError:  # some RHEL 9 kernels report this version, and lack this part of it
            pass
    return landlock.create_ruleset(landlock.RulesetAttr(handled, 0, 0)), False
