"""A class of filled-in handouts, by grade and by a pool of real kernels: python handouts.py [STUDENTS] [FOLDER]

The kernels run first, and the outputs that they save are what the students hand in.
"""

import json
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nbformat

from baselines import on_kernel
from classes import DATA, ROOT, grade
from grader.execute.pool import cores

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


def main(students: int, folder: Path) -> None:
    right = {}
    for number in range(students):
        name, path = list(TASKS)[number % 2], folder / "class" / f"s{number}"
        notebook, right[path.name] = filled(name, number)
        path.mkdir(parents=True)
        nbformat.write(notebook, path / f"{name}.ipynb")
    paths = [str(path) for path in folder.glob("class/*/*.ipynb")]
    began = time.perf_counter()
    with ProcessPoolExecutor(cores()) as pool:
        list(pool.map(on_kernel, paths, [str(DATA)] * students, [True] * students))
    kernels = time.perf_counter() - began
    ours, _ = grade(folder / "class", folder / "results")
    rows = json.loads((folder / "results/results.json").read_bytes())["submissions"]
    as_meant = sum(row["status"] == "graded" and (row["score"] == 10) == right[row["student"]] for row in rows)
    print(f"{students} handouts on {cores()} cores: kernels {kernels:.1f} s, grade {ours:.1f} s, {kernels / ours:.1f}×")
    print(f"{as_meant} of {students} graded as they were written")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 300, Path(sys.argv[2] if sys.argv[2:] else scratch))
