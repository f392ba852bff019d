"""Giving up root's rights on Linux, for good."""

import ctypes

from py_landlock.prctl import set_no_new_privs

CAPABILITY_VERSION = 0x20080522  # _LINUX_CAPABILITY_VERSION_3
READ_ANY_FILE = 1 << 2  # CAP_DAC_READ_SEARCH

Header = ctypes.c_uint32 * 2  # the version, and the process: 0 is this one
Sets = ctypes.c_uint32 * 6  # effective, permitted and inheritable: first their low halves, then their high ones

libc = ctypes.CDLL(None, use_errno=True)


def drop(keep: int = 0) -> None:
    """Lose every capability but `keep`. No program that is started later can win one back."""
    set_no_new_privs()
    header, held = Header(CAPABILITY_VERSION, 0), Sets()
    libc.capget(header, held)
    kept = held[0] & keep
    if libc.capset(header, Sets(kept, kept)):
        raise OSError(ctypes.get_errno(), "capabilities could not be dropped")
