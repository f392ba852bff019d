"""Linux: Landlock for files, seccomp for all that Landlock leaves open, and no capabilities."""

import ctypes
import os
from collections.abc import Callable
from pathlib import Path

import py_landlock as landlock
from py_landlock import AccessFs, Scope
from py_landlock.abi import MIN_SCOPE_ABI, get_supported_fs
from py_landlock.prctl import set_no_new_privs

from grader.execute.sandbox import syscalls

READ = AccessFs.READ_FILE | AccessFs.EXECUTE
DEVICES = AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK | AccessFs.IOCTL_DEV
CAPABILITY_VERSION = 0x20080522
CAP_DAC_READ_SEARCH = 1 << 2

libc = ctypes.CDLL(None, use_errno=True)


def build(home: Path, readable: list[Path]) -> tuple[str, Callable[[], None]]:
    version = landlock.get_abi_version()
    version = landlock.ABIVersion(min(version, int(os.environ.get("GRADE_LANDLOCK_VERSION", version))))
    if version < 1:
        raise OSError("this kernel has no Landlock")
    handled, scopes_signals = get_supported_fs(version), version >= MIN_SCOPE_ABI
    ruleset = landlock.create_ruleset(landlock.RulesetAttr(handled, 0, Scope.SIGNAL if scopes_signals else 0))
    rules = {path: READ | AccessFs.READ_DIR if path.is_dir() else READ for path in readable}
    rules |= {home: handled & ~DEVICES, Path(os.devnull): AccessFs.READ_FILE | AccessFs.WRITE_FILE}
    for path, rights in rules.items():
        descriptor = os.open(path, os.O_PATH)
        landlock.add_rule(ruleset, landlock.PathBeneathAttr(rights, descriptor))
        os.close(descriptor)
    load_filter = syscalls.compile_filter()

    def enter() -> None:
        set_no_new_privs()
        _drop_capabilities()
        if not scopes_signals:
            syscalls.forbid_signals_to_others()
        landlock.restrict_self(ruleset, None)
        os.close(ruleset)  # or the notebook could add rules for those that run after it
        load_filter()

    return f"Landlock {version} and seccomp", enter


def _drop_capabilities() -> None:
    header, sets = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    libc.capget(header, sets)
    kept = sets[0] & CAP_DAC_READ_SEARCH  # root may use a Python in someone's home; Landlock still decides
    if libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)):
        raise OSError(ctypes.get_errno(), "capabilities could not be dropped")
