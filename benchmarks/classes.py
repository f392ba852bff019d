"""Made-up classes for the benchmarks, from the labelled cases of the tests."""

import itertools
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from corpus import Case, acceptance, save  # noqa: E402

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


def grade(path: Path, out: Path) -> tuple[float, float]:
    """Seconds with every default on, and the parent's peak memory in MB."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen([BIN / "grade", path, "--out", out], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"grade {path} failed")
    return time.perf_counter() - began, peak / 2**20
