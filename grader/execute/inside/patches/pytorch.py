"""PyTorch repeats exactly, and a DataLoader's workers need no shared memory.

That lies in /dev/shm and is passed on through a socket, and the sandbox refuses both. So workers send copies.
"""

from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch

from grader.execute.inside.patches import randomness


def _unshared(cls: Any, size: int, *, device: Any = "cpu") -> Any:
    return cls(size, device=device)


torch.UntypedStorage._new_shared = classmethod(_unshared)
reducers = vars(ForkingPickler)["_extra_reducers"]
for kind in [kind for kind in reducers if kind.__module__.partition(".")[0] == "torch"]:
    del reducers[kind]
randomness.adopt(torch)
