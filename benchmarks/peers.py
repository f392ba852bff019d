"""grade beside a pool of real kernels, the floor, nbgrader and otter-grader, in one run.

The slow ones get a sample, and are compared by the time for each notebook. See docs/performance.md.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from classes import BIN, DATA, acceptance, grade, timed, write_class
from corpus import notebook
from grader.execute.pool import cores

STUDENTS = 300
CHECK = "import numpy as np\nassert abs(np.ravel(w_qr)[0] - 0.869921844) < 1e-3"
OTTER_TEST = """OK_FORMAT = False
name = "w_qr"
from otter.test_files import test_case

@test_case(points=1)
def test(w_qr):
    assert abs(w_qr.ravel()[0] - 0.869921844) < 1e-3
"""


def baseline(kind: str, paths: list[Path]) -> float:
    # The cases run `!pip install`, which must not reach a registry.
    environment = os.environ | {"PIP_NO_INDEX": "1", "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    if kind == "floor":  # starting pip would be most of its time
        environment["PATH"] = ""
    return timed(sys.executable, Path(__file__).with_name("baselines.py"), kind, cores(), DATA, *paths, env=environment)


def nbgrader(peers: Path, folder: Path, paths: list[Path]) -> float:
    def marked(cells: list[str]) -> str:
        """Two of its cells: the student's, and a test."""
        document = notebook([*cells, CHECK])
        common = {"schema_version": 3, "task": False}
        answer = {"grade_id": "answer", "solution": True, "grade": False, "locked": False}
        test = {"grade_id": "test", "solution": False, "grade": True, "locked": True, "points": 1}
        document["cells"][0]["metadata"] = {"nbgrader": common | answer}
        document["cells"][-1]["metadata"] = {"nbgrader": common | test}
        return json.dumps(document)

    def run(*arguments: str) -> float:
        return timed(peers / "nbgrader", *arguments, cwd=folder, env=os.environ | {"PATH": f"{peers}:/usr/bin:/bin"})

    shutil.copytree(DATA, folder / "source/a")
    (folder / "source/a/n.ipynb").write_text(marked(["pass"]), encoding="utf-8")
    run("generate_assignment", "a")
    for path in paths:
        cells = ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"]]
        (home := folder / "submitted" / path.parent.name / "a").mkdir(parents=True)
        (home / "n.ipynb").write_text(marked(cells), encoding="utf-8")
    return run("autograde", "a") + run("generate_feedback", "a")


def otter(peers: Path, folder: Path, paths: list[Path]) -> float:
    shutil.copytree(DATA, folder)
    (folder / "tests").mkdir()
    (folder / "tests/w_qr.py").write_text(OTTER_TEST, encoding="utf-8")
    environment = os.environ | {"PATH": f"{peers}:/usr/bin:/bin"}
    timed(peers / "otter", "generate", *(file.name for file in DATA.iterdir()), cwd=folder, env=environment)

    def run(path: Path) -> None:
        (out := folder / path.parent.name).mkdir()
        timed(peers / "otter", "run", "-a", "autograder.zip", "-o", out, path, cwd=folder, env=environment)

    began = time.perf_counter()
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(run, paths))
    return time.perf_counter() - began


def main(work: Path, peers: Path | None, large: bool) -> None:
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
    if peers:
        line("nbgrader", 20, nbgrader(peers, work / "nbgrader", cancer[:20]))
        line("otter-grader", 10, otter(peers, work / "otter", cancer[:10]))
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
    parser.add_argument("--peers", type=Path, help="the bin folder of an environment with nbgrader and otter-grader")
    parser.add_argument("--large", action="store_true", help="also grade ten times as many")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), options.peers and options.peers.resolve(), options.large)
