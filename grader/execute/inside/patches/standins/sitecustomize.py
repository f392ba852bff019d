"""Every Python of a run imports this first.

It finds the packages that grade lends, and keeps `multiprocessing` and joblib inside the run's folder.
"""

import _multiprocessing
import builtins
import ctypes
import json
import mmap
import multiprocessing.heap
import os
import sys
import tempfile
from collections import defaultdict
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from types import SimpleNamespace
from typing import Any

CORES = 2  # as on Colab, so that no notebook starts more processes on a larger grading machine
SEMAPHORE_BYTES = 64


class Lender:
    """Finds single packages in grade's own installation, and none of those beside them."""

    def __init__(self, files: dict[str, str]) -> None:
        self.files = files

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return spec_from_file_location(name, self.files[name]) if name in self.files else None


def _path(name: str) -> str:
    return os.path.join(tempfile.gettempdir(), f"semaphore{name.replace('/', '-')}")


class SemLock(_multiprocessing.SemLock):  # type: ignore[misc]
    """A semaphore in a file of the run's own, because all users share /dev/shm."""

    name: Any = None
    memory: mmap.mmap

    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> "SemLock":
        with open(_path(name), "xb") as file:
            file.write(bytes(SEMAPHORE_BYTES))
        lock = cls._rebuild(0, kind, maxvalue, name)
        ctypes.CDLL(None).sem_init(ctypes.c_void_p(lock.handle), 1, value)
        if unlink:
            os.unlink(_path(name))
            lock.name = None
        return lock

    @classmethod
    def _rebuild(cls, handle: int, kind: int, maxvalue: int, name: Any) -> "SemLock":
        with open(_path(name), "r+b") as file:
            memory = mmap.mmap(file.fileno(), SEMAPHORE_BYTES)
        lock: SemLock = super()._rebuild(ctypes.addressof(ctypes.c_char.from_buffer(memory)), kind, maxvalue, None)
        lock.memory, lock.name = memory, name
        return lock


lent = json.loads(os.environ.get("GRADE_LENT", "{}"))
sys.meta_path.append(Lender(lent))  # last, so that a Python keeps its own psutil
if "grader" in lent:
    sys.meta_path.insert(0, Lender({"grader": lent["grader"]}))  # first, as it may have another version of grade
# A notebook's functions are rewritten to call the probe, and joblib runs them in Pythons that have none.
vars(builtins)["__grade__"] = SimpleNamespace(open=defaultdict(bool), passing=lambda _, value: value)
vars(os).update(cpu_count=lambda: CORES, process_cpu_count=lambda: CORES)
if sys.platform == "linux":
    vars(_multiprocessing).update(SemLock=SemLock, sem_unlink=lambda name: os.unlink(_path(name)))
    multiprocessing.heap.Arena._dir_candidates = []  # type: ignore[attr-defined]
    # scikit-learn's threadpoolctl reads /proc/self wherever it exists, and the sandbox closes it.
    os.path.exists = lambda path, exists=os.path.exists: path != "/proc/self" and exists(path)  # type: ignore[misc]
    try:
        os.listdir("/proc/self")
    except OSError:  # joblib's workers would die measuring themselves; without psutil they do not try
        sys.modules["psutil"] = None  # type: ignore[assignment]
