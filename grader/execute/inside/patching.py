"""What notebooks expect of Colab or a laptop: applies the patches, each at its time."""

import multiprocessing
import os
import sys
from typing import Any

from grader.execute.inside.patches import (
    event_loop,
    magics,
    on_import,
    prompts,
    randomness,
    signals,
    warning_text,
)

PATCHES = "grader.execute.inside.patches"


def prepare(shell: Any) -> None:
    """Before any job is known."""
    magics.install(shell)
    warning_text.install()
    on_import.patch_with("matplotlib.pyplot", f"{PATCHES}.fonts", f"{PATCHES}.plots", f"{PATCHES}.lines")
    for library in ("tqdm.notebook", "tqdm.autonotebook"):
        on_import.patch_with(library, f"{PATCHES}.progress_bars")
    on_import.patch_with("sklearn.datasets", f"{PATCHES}.data_sets")
    on_import.patch_with("torch", f"{PATCHES}.pytorch")
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    if "fork" in multiprocessing.get_all_start_methods():
        multiprocessing.set_start_method("fork")  # as on Colab; the others cannot see a notebook's functions


def rehearse(module: str) -> None:
    """After a module was imported ahead."""
    if module == "matplotlib.pyplot":
        sys.modules[f"{PATCHES}.plots"].rehearse()


def begin(shell: Any) -> None:
    """In the run's own process, once the shell has its job."""
    randomness.seed()
    prompts.install(shell)
    signals.install(shell.channel)
    event_loop.install(shell)
    sys.argv = ["ipykernel_launcher.py"]
    sys.path.insert(0, "")
