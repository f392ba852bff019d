"""Executing only, two ways: python baselines.py floor|kernels JOBS DATA NOTEBOOK..."""

import json
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def on_kernel(path: str, data: str, saves: bool = False) -> None:
    import nbformat
    from nbclient import NotebookClient

    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(data, folder, dirs_exist_ok=True)
        client = NotebookClient(nbformat.read(path, 4), allow_errors=True, resources={"metadata": {"path": folder}})
        client.execute()
        if saves:
            nbformat.write(client.nb, path)


def kernels(jobs: int, data: str, paths: list[str]) -> None:
    with ProcessPoolExecutor(jobs) as pool:
        list(pool.map(on_kernel, paths, [data] * len(paths)))


def floor(jobs: int, data: str, paths: list[str]) -> None:
    """One bare fork for each notebook. Figures are built but never drawn, and nothing is kept."""
    os.environ.update(MPLBACKEND="agg", OPENBLAS_NUM_THREADS="1")
    import matplotlib.pyplot  # noqa: F401
    import scipy.optimize  # noqa: F401
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    os.chdir(data)
    for number, path in enumerate(paths):
        if number >= jobs:
            os.wait()
        if not os.fork():
            for cell in json.loads(Path(path).read_bytes())["cells"]:
                shell.run_cell("".join(cell["source"]))
            os._exit(0)
    for _ in paths[:jobs]:
        os.wait()


if __name__ == "__main__":
    {"floor": floor, "kernels": kernels}[sys.argv[1]](int(sys.argv[2]), sys.argv[3], sys.argv[4:])
