"""Two classes with a cell that computes for a second, by grade and by a pool of real kernels: python computing.py

In one the cell is given, and in the other it is each student's own. The answer is a decimal.
"""

import json
import os
import shutil
import statistics
import tempfile
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from baselines import kernel_pool
from classes import BIN, ROUNDS, grade, spread, timed

LOAD = 'import time\nimport pandas as pd\nshop = pd.read_csv("shop.csv")'
SECOND = "end = time.process_time() + 1\nwhile time.process_time() < end:\n    pass"
MEAN = "mean = shop.price.mean()"
SAMPLE = 8  # notebooks that the kernels run


def write_course(course: Path, given: list[str], answer: str) -> Path:
    """Returns the handout's folder."""
    (data := course / "reference/hw/data").mkdir(parents=True)
    prices = (f"{number * 37 % 23 + 1 + number / 7:.2f}\n" for number in range(30))
    (data / "shop.csv").write_text("".join(["price\n", *prices]), encoding="utf-8")
    task = f'### BEGIN SOLUTION\n{answer}\n### END SOLUTION\ncheck("mean", points=1)'
    cells = ["from grader import check\n%cd data", *given, task]
    nbformat.write(new_notebook(cells=list(map(new_code_cell, cells))), data.with_name("solution.ipynb"))
    timed(BIN / "grade", "release", cwd=course)
    return course / "assignments/hw"


def hand_in(handout: Path, answer: str, folder: Path) -> list[Path]:
    """A sample, with the outputs of a real kernel."""
    paths = []
    for number in range(SAMPLE):
        notebook = nbformat.read(handout / "hw.ipynb", 4)
        (stub,) = (cell for cell in notebook.cells if "YOUR CODE HERE" in cell.source)
        stub.source = f"{answer}\nmine_{number} = round(mean, 2)\nprint(mine_{number})"
        paths.append(folder / f"{number}.ipynb")
        nbformat.write(notebook, paths[-1])
    kernel_pool(paths, saves=True, data=handout)
    return paths


def compare(title: str, given: list[str], answer: str, sizes: list[int]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        handout = write_course(work / "course", given, answer)
        sample = hand_in(handout, answer, work)
        for students in sizes:
            shutil.rmtree(work / "class", ignore_errors=True)
            for number in range(students):
                os.makedirs(work / f"class/s{number}")
                text = sample[number % SAMPLE].read_text(encoding="utf-8").replace("mine_", f"mine_{number}_")
                (work / f"class/s{number}/hw.ipynb").write_text(text, encoding="utf-8")
            kernels, ours = [], []
            for _ in range(ROUNDS):
                kernels.append(students * kernel_pool(sample, data=handout))
                ours.append(grade(work / "class", work / "results", "--course", work / "course"))
            rows = json.loads((work / "results/results.json").read_bytes())["submissions"]
            assert [row["score"] for row in rows] == [1] * students
            times = f"kernel pool {statistics.median(kernels):.0f} s, grade {statistics.median(ours):.1f} s"
            ratios = spread([theirs / mine for theirs, mine in zip(kernels, ours, strict=True)])
            print(f"{students} students, {title}: {times}, {ratios} as fast", flush=True)


if __name__ == "__main__":
    compare("a given cell of one second", [LOAD, SECOND], MEAN, [40, 160])
    compare("their own cell of one second", [LOAD], f"{SECOND}\n{MEAN}", [12])
