"""A pool of real kernels, which only executes."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from classes import BIN, DATA
from grader.workers.pool import cores


def on_kernel(path: Path, saves: bool = False, data: Path = DATA) -> float:
    """Seconds from the start of its kernel to the end."""
    # Some cases run `!pip install`, which must not reach a registry.
    environment = os.environ | {"PIP_NO_INDEX": "1", "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(data, folder, dirs_exist_ok=True)
        client = NotebookClient(nbformat.read(path, 4), allow_errors=True, resources={"metadata": {"path": folder}})
        client.execute(env=environment, stderr=subprocess.DEVNULL)
    seconds = time.perf_counter() - began
    if saves:
        nbformat.write(client.nb, path)
    return seconds


def kernel_pool(paths: Sequence[Path], *, saves: bool = False, data: Path = DATA) -> float:
    """Seconds for each notebook with every core busy. The pool's own start and idle end are not counted."""
    with ProcessPoolExecutor(cores()) as pool:
        return sum(pool.map(on_kernel, paths, repeat(saves), repeat(data))) / min(cores(), len(paths)) / len(paths)
