"""Made-up classes for the benchmarks, from the labelled cases of the tests."""

import itertools
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from corpus import Case, acceptance, save  # noqa: E402

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled
ROUNDS = 3  # of each side in turn, since a machine's speed drifts
BIN = Path(sys.executable).parent
DATA = ROOT / "reference" / "breast_cancer" / "data"


def write_class(folder: Path, students: int, cases: list[Case] = acceptance.CASES) -> list[Path]:
    """Each copy of a case is made distinct by its first cell."""
    return [
        save(folder / f"{case.student}{n}" / f"{case.assignment}.ipynb", [f"author = '{case.student}{n}'", *case.cells])
        for n, case in zip(range(students), itertools.cycle(cases))
    ]


def timed(*command: object, cwd: Path | None = None, env: dict[str, str] | None = None) -> float:
    began = time.perf_counter()
    done = subprocess.run([*map(str, command)], cwd=cwd, env=env, capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr.decode()[-2000:]}")
    return time.perf_counter() - began


def grade(path: Path, out: Path, *options: object, program: Sequence[object] = (BIN / "grade",)) -> float:
    """Seconds with every default on, into an empty results folder."""
    shutil.rmtree(out, ignore_errors=True)
    return timed(*program, path, "--out", out, *options)


def spread(ratios: Sequence[float]) -> str:
    return f"{statistics.median(ratios):.3g} times ({min(ratios):.3g} to {max(ratios):.3g})"
