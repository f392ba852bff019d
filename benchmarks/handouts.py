"""A class of filled-in handouts, by grade and by a pool of real kernels: python handouts.py [--large]

The kernels run a sample. The class is those notebooks with their saved outputs, and copies with other names.
"""

import json
import os
import random
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import nbformat

from baselines import kernel_pool, on_kernel
from classes import ROOT, ROUNDS, grade, spread

SAMPLE = 40
STUB = "# YOUR CODE HERE\nraise NotImplementedError"
STANDARDISED = [
    "{z} = np.c_[x1, x2]\n{z} = ({z} - {z}.mean(axis=0)) / {z}.std(axis=0)",
    "{z} = np.column_stack([(v - np.mean(v)) / np.std(v) for v in (x1, x2)])",
    "def scale(v):\n    v = np.array(v)\n    return (v - v.mean()) / v.std()\n{z} = np.array([scale(x1), scale(x2)]).T",
]
DIRECTION = [
    "{d} = {z}[3:].mean(axis=0) - {z}[:3].mean(axis=0)\nw = {d} / np.linalg.norm({d})\nprint(w)",
    "{d} = np.mean({z}[3:], 0) - np.mean({z}[:3], 0)\nw = {d} / np.sqrt({d} @ {d})\nw",
    "from scipy.optimize import minimize\n{d} = {z}[3:].mean(0) - {z}[:3].mean(0)\n"
    "best = minimize(lambda v: -(v @ {d}) / np.linalg.norm(v), [1.0, 0.0])\n"
    "w = best.x / np.linalg.norm(best.x)\nprint(w)",
]
CLASSES = [
    "predictions = np.where({z} @ w >= 0, 'pink', 'blue')\nprint(predictions)",
    "predictions = ['pink' if row @ w > 0 else 'blue' for row in {z}]\npredictions",
]
DESCENT = [
    "w_descent = np.zeros(30)\nfor {d} in range(300):\n"
    "    w_descent = w_descent - 3e-9 * A_train.T @ (A_train @ w_descent - b_train)\nprint(w_descent[:3])",
    "def descend(A, b):\n    {z} = np.zeros(A.shape[1])\n    for _ in range(300):\n"
    "        {z} -= 3e-9 * (A.T @ (A @ {z} - b))\n    return {z}\nw_descent = descend(A_train, b_train)",
]
QR = [
    "Q, {z} = np.linalg.qr(A_train)\nw_qr = np.linalg.solve({z}, Q.T @ b_train)\nw_qr[:3]",
    "import scipy.linalg\nQ, {z} = scipy.linalg.qr(A_train, mode='economic')\n"
    "w_qr = scipy.linalg.solve_triangular({z}, Q.T @ b_train)",
]
SIGNS = [
    "predictions_KIND = np.where(A_validate @ w_KIND >= 0, 1, -1)",
    "predictions_KIND = np.sign(A_validate.dot(w_KIND))",
]
TASKS = {
    "chapter8": [[f"{first}\n{second}" for first in STANDARDISED for second in DIRECTION], CLASSES],
    "breast_cancer": [
        DESCENT,
        [way.replace("KIND", "descent") for way in SIGNS],
        QR,
        [way.replace("KIND", "qr") for way in SIGNS],
    ],
}
SLIPS = {
    "chapter8": [("[3:]", "[2:]"), ("'pink'", "'blue'"), ("\nw = ", "\nw = 2 * ")],
    "breast_cancer": [("3e-9", "3e-10"), ("range(300)", "range(299)"), ("Q.T @", "Q @")],
}


def filled(name: str, number: int) -> tuple[nbformat.NotebookNode, bool]:
    """One student's notebook, and whether it is right."""
    rng, notebook = random.Random(number), nbformat.read(ROOT / "assignments" / name / f"{name}.ipynb", 4)
    is_wrong = number % 10 in (4, 9)
    slip = rng.choice(SLIPS[name]) if is_wrong else ("", "")
    for cell, ways in zip([cell for cell in notebook.cells if STUB in cell.source], TASKS[name], strict=True):
        answer = rng.choice(ways).format(z=f"data_{number}", d=f"step_{number}")
        cell.source = cell.source.replace(STUB, answer.replace(*slip))
    if number % 20 == 2:
        notebook.cells.insert(0, nbformat.v4.new_code_cell(f"author = 'student {number}'"))
    elif number % 20 == 13:
        given = [cell for cell in notebook.cells if cell.cell_type == "code" and "plt." in cell.source]
        rng.choice(given).source += f"\nprint('seen by {number}')"
    return notebook, not is_wrong


def write_class(folder: Path, students: int) -> dict[str, bool]:
    """Who is right."""
    right, paths = {}, []
    for number in range(SAMPLE):
        name = list(TASKS)[number % 2]
        notebook, right[f"s{number}"] = filled(name, number)
        paths.append(folder / f"s{number}" / f"{name}.ipynb")
        paths[-1].parent.mkdir(parents=True)
        nbformat.write(notebook, paths[-1])
    kernel_pool(paths, saves=True)
    for number in range(SAMPLE, students):
        model = paths[number % SAMPLE]
        (folder / f"s{number}").mkdir()
        renamed = re.sub(r"\b(data|step)_\d+", rf"\1_{number}", model.read_text(encoding="utf-8"))
        (folder / f"s{number}" / model.name).write_text(renamed, encoding="utf-8")
        right[f"s{number}"] = right[model.parent.name]
    return right


def main(folder: Path, *, large: bool) -> None:
    right = write_class(folder / "class", 3000 if large else 300)
    sample = [next((folder / "class" / name).iterdir()) for name in list(right)[:SAMPLE]]

    def graded(students: int) -> float:
        for name in [] if (folder / str(students)).exists() else list(right)[:students]:
            shutil.copytree(folder / "class" / name, folder / str(students) / name, copy_function=os.link)
        seconds = grade(folder / str(students), folder / "results")
        results = json.loads((folder / "results/results.json").read_bytes())
        as_graded = {row["student"]: row["score"] == 10 for row in results["submissions"] if row["status"] == "graded"}
        assert len(as_graded) == students and as_graded.items() <= right.items() and not results["similar"]
        return seconds

    graded(2)  # builds Matplotlib's font cache, once for each machine
    ratios, small, times = [], [], []
    for _ in range(ROUNDS):
        kernels, ours = 300 * kernel_pool(sample[: SAMPLE // 2]), graded(300)
        two, thirty = on_kernel(sample[0]) + on_kernel(sample[1]), graded(30)
        print(f"300: kernel pool {kernels:.0f} s, grade {ours:.1f} s. 30: {thirty:.1f} s, two kernels {two:.1f} s")
        ratios.append(kernels / ours)
        small.append(thirty / two)
        times.append(ours)
    print(f"300 handouts: {spread(ratios)} as fast. 30 handouts: {spread(small)} as long as two kernels", flush=True)
    if large:
        seconds = graded(3000)
        print(f"3,000 handouts: {seconds:.0f} s, {seconds / statistics.median(times):.1f} times as long as 300")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), large="--large" in sys.argv)
