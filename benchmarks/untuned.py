"""Unusual classes, and the other commands at two class sizes. See docs/performance.md."""

import csv
import json
import shutil
import statistics
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

from baselines import kernel_pool
from classes import BIN, ROOT, acceptance, grade, timed, write_class
from corpus import cancer, notebook, save

SOLVED = [acceptance.LOAD, acceptance.DESCENT, acceptance.QR]
PLOTS = [f"import matplotlib.pyplot as plt\nplt.scatter(A[:, {n}], A[:, 9], c=b)\nplt.title('{n}')" for n in range(6)]
LIBRARIES = """
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix
model = LinearRegression(fit_intercept=False).fit(pd.DataFrame(A), b)
pd.DataFrame(confusion_matrix(c, np.sign(model.predict(V))))
"""
CLASSES = {
    "Six plots each": (30, [SOLVED[0], *PLOTS, *SOLVED[1:]]),
    "pandas and scikit-learn": (30, [*SOLVED, LIBRARIES]),
    "400 cells": (2, [SOLVED[0], *(f"v{n} = A[{n % 300}] * 2" for n in range(397)), *SOLVED[1:]]),
    "4,000 cells": (2, [SOLVED[0], *(f"v{n} = A[{n % 300}] * 2" for n in range(3997)), *SOLVED[1:]]),
    "A 200 MB array": (4, ["import numpy as np\nbig = np.ones((5000, 5000))", *SOLVED]),
}


def compare(what: str, paths: list[Path], out: Path, *, saves: bool = True) -> None:
    kernels = kernel_pool(paths[:4], saves=saves) * len(paths)
    for path in paths[4:]:  # as real ones do, they hold their outputs
        path.write_text(paths[0].read_text(encoding="utf-8").replace("'s0'", repr(path.parent.name)), encoding="utf-8")
    ours = grade(paths[0].parents[1], out)
    assert {row["score"] for row in json.loads((out / "results.json").read_bytes())["submissions"]} == {10}
    print(f"| {what} | {len(paths)} | {ours:.1f} s | {kernels:.1f} s | {kernels / ours:.1f} |", flush=True)


def unusual_classes(work: Path) -> None:
    print("| Class | Notebooks | grade | Kernel pool | Ratio |\n|---|---|---|---|---|")
    for number, (what, (size, cells)) in enumerate(CLASSES.items()):
        compare(what, write_class(work / str(number), size, [cancer("s", *cells)]), work / f"{number}-out")
    heavy = notebook(SOLVED)
    heavy["cells"][0]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": ["x" * 99 + "\n"] * 200_000}]
    paths = [save(work / f"heavy/{n}/breast_cancer.ipynb", []) for n in range(4)]
    for path in paths:
        path.write_text(json.dumps(heavy), encoding="utf-8")
    compare("20 MB notebooks", paths, work / "heavy-out", saves=False)


def after_grading(work: Path, students: int) -> None:
    paths = write_class(work / "class", students, [cancer("s", *SOLVED)])
    grade(work / "class", work / "results")
    with (work / "roster.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["Username"], *([path.parent.name] for path in paths)])
    export = timed(BIN / "grade", "export", "roster.csv", "--out", "filled.csv", cwd=work)
    row = json.loads((work / "results/results.json").read_bytes())["submissions"][0]
    began, saves = time.perf_counter(), []
    with subprocess.Popen([BIN / "grade", "review", "--no-browser"], cwd=work, stdout=subprocess.PIPE) as server:
        url = server.stdout.readline().decode().split()[-1]
        urllib.request.urlopen(url + "desk", b'{"view": "overview"}').read()
        opened = time.perf_counter() - began
        for score in range(5):
            mark = {"hand_ins": [row["hand_in"]], "kind": "score", "text": str(score), "seen": score, "run": 1}
            began = time.perf_counter()
            urllib.request.urlopen(url + "desk", json.dumps({"marker": "Kim", "mark": mark}).encode()).read()
            saves.append(time.perf_counter() - began)
        server.terminate()
    print(f"| {students} | {export:.2f} s | {opened:.2f} s | {statistics.median(saves):.2f} s |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        unusual_classes(scratch := Path(name))
        print("\n| Students | export | review, to its first page | Saving a mark |\n|---|---|---|---|")
        for size in (30, 3000):
            after_grading(scratch / f"class{size}", size)
        shutil.copytree(ROOT / "reference", scratch / "reference")
        for command in ("release", "verify"):
            print(f"grade {command}: {timed(BIN / 'grade', command, cwd=scratch):.1f} s")
