"""Giving up root's rights on Linux, for good."""

import ctypes

PR_SET_NO_NEW_PRIVS = 38
CAPABILITY_VERSION = 0x20080522  # _LINUX_CAPABILITY_VERSION_3
READ_ANY_FILE = 1 << 2  # CAP_DAC_READ_SEARCH

Header = ctypes.c_uint32 * 2  # the version, and the process: 0 is this one
Sets = ctypes.c_uint32 * 6  # effective, permitted and inheritable: first their low halves, then their high ones

libc = ctypes.CDLL(None, use_errno=True)


def drop(keep: int = 0) -> None:
    """Lose every capability but `keep`. No program that is started later can win one back."""
    if libc.prctl(PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))):
        raise OSError(ctypes.get_errno(), "new privileges could not be ruled out")
    header, held = Header(CAPABILITY_VERSION, 0), Sets()
    libc.capget(header, held)
    kept = held[0] & keep
    if libc.capset(header, Sets(kept, kept)):
        raise OSError(ctypes.get_errno(), "capabilities could not be dropped")
