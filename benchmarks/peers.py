"""Short notebooks by grade, a pool of real kernels and a bare fork, in one run.

The kernels get a sample, and are compared by the time for each notebook. See docs/performance.md.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from classes import BIN, DATA, acceptance, grade, timed, write_class
from grader.execute.pool import cores

STUDENTS = 300


def baseline(kind: str, paths: list[Path]) -> float:
    # The cases run `!pip install`, which must not reach a registry.
    environment = os.environ | {"PIP_NO_INDEX": "1", "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    if kind == "floor":  # starting pip would be most of its time
        environment["PATH"] = ""
    return timed(sys.executable, Path(__file__).with_name("baselines.py"), kind, cores(), DATA, *paths, env=environment)


def main(work: Path, large: bool) -> None:
    paths = write_class(work / "class", STUDENTS)
    cancer = [path for path in paths if path.stem == "breast_cancer"]
    grade(paths[0], work / "first")  # builds Matplotlib's font cache, once for each machine
    ours = statistics.median(grade(work / "class", work / f"results{n}")[0] for n in range(3))

    def line(what: str, count: int, seconds: float) -> None:
        ratio = seconds / count / (ours / STUDENTS)
        print(f"| {what} | {count} | {seconds:.1f} s | {1000 * seconds / count:.0f} ms | {ratio:.2f} |", flush=True)

    print("| | Notebooks | Time | Each | Over grade's |\n|---|---|---|---|---|")
    line("grade", STUDENTS, ours)
    line("The floor", STUDENTS, statistics.median(baseline("floor", paths) for _ in range(3)))
    line("Kernel pool", len(acceptance.CASES), baseline("kernels", paths[: len(acceptance.CASES)]))
    rerun = grade(work / "class", work / "results0")[0]
    print(f"\nRerun, nothing changed: {rerun:.2f} s, {rerun / ours:.3f} of a full run")
    for path in (paths[0], cancer[0]):
        shutil.copytree(DATA, path.parent, dirs_exist_ok=True)
        alone = statistics.median(grade(path, work / f"{path.stem}{n}")[0] for n in range(5))
        jupyter = statistics.median(timed(BIN / "jupyter", "execute", path) for _ in range(5))
        print(f"One {path.stem} notebook: {alone:.2f} s; jupyter execute: {jupyter:.2f} s")
    print(f"grade --help: {statistics.median(timed(BIN / 'grade', '--help') for _ in range(5)):.2f} s", flush=True)
    if large:
        write_class(work / "large", 10 * STUDENTS)
        seconds, memory = grade(work / "large", work / "large-results")
        print(f"{10 * STUDENTS} notebooks: {seconds:.0f} s, {seconds / ours:.1f} times as long; parent {memory:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="also grade ten times as many")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), options.large)
