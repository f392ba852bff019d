"""What Windows has in place of process groups and adoption: a job, which holds every process started from it."""

import ctypes
import os
import sys
from contextlib import suppress
from ctypes import wintypes

import psutil

assert sys.platform == "win32"

import _winapi  # noqa: E402

PROCESS_LIST, EXTENDED_LIMITS = 3, 9  # classes of information about a job
NO_CRASH_DIALOG, KILL_ON_CLOSE = 0x400, 0x2000
MAX_LISTED = 4096  # far above any limit on processes
ERROR_MORE_DATA = 234

kernel = ctypes.WinDLL("kernel32", use_last_error=True)
kernel.CreateJobObjectW.restype = wintypes.HANDLE


class BasicLimits(ctypes.Structure):
    """JOBOBJECT_BASIC_LIMIT_INFORMATION"""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("priorities", wintypes.DWORD * 2),
    )


class ExtendedLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION"""

    _fields_ = (("basic", BasicLimits), ("io", ctypes.c_uint64 * 6), ("memory", ctypes.c_size_t * 4))


class ProcessList(ctypes.Structure):
    """JOBOBJECT_BASIC_PROCESS_ID_LIST"""

    _fields_ = (("assigned", wintypes.DWORD), ("listed", wintypes.DWORD), ("pids", ctypes.c_size_t * MAX_LISTED))


job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))  # only this process holds it, so it closes when we end


def enter_job() -> None:
    """All that this process starts from now on is in the job, and dies with this process."""
    limits = ExtendedLimits(BasicLimits(flags=NO_CRASH_DIALOG | KILL_ON_CLOSE))
    if not kernel.SetInformationJobObject(job, EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)):
        raise ctypes.WinError(ctypes.get_last_error())
    if not kernel.AssignProcessToJobObject(job, wintypes.HANDLE(_winapi.GetCurrentProcess())):
        raise ctypes.WinError(ctypes.get_last_error())


def others_in_job() -> list[psutil.Process]:
    members = ProcessList()
    is_whole = kernel.QueryInformationJobObject(job, PROCESS_LIST, ctypes.byref(members), ctypes.sizeof(members), None)
    if not is_whole and ctypes.get_last_error() != ERROR_MORE_DATA:
        raise ctypes.WinError(ctypes.get_last_error())
    others = []
    for pid in set(members.pids[: members.listed]) - {os.getpid()}:
        with suppress(psutil.Error):  # it has ended since
            others.append(psutil.Process(pid))
    return others


def is_input_closed() -> bool:
    """Whether whoever wrote to our standard input is gone."""
    try:
        _winapi.PeekNamedPipe(_winapi.GetStdHandle(_winapi.STD_INPUT_HANDLE))
    except BrokenPipeError:
        return True
    return False
