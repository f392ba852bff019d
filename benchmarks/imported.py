"""An nbgrader course and an otter assignment, by their own tools and by grade: python imported.py PEERS_BIN

nbgrader grades the whole class. otter gets a sample of the same files, as many at a time as there are cores.
"""

import json
import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_raw_cell

from classes import BIN, ROUNDS, grade, spread, timed
from grader.workers.pool import cores

STUDENTS, SAMPLE = 100, 10
KERNEL = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
# A function, its body, a wrong body, a visible test and a hidden one.
QUESTIONS = [
    (
        "squares(n)",
        "[k * k for k in range(1, n + 1)]",
        "[k * k for k in range(n)]",
        "squares(2) == [1, 4]",
        "squares(9)[-1] == 81",
    ),
    ("spread(v)", "float(np.ptp(v))", "float(np.max(v))", "spread([0, 3]) == 3", "spread([2, 9, 4]) == 7"),
    ("vowels(text)", "sum(c in 'aeiou' for c in text)", "len(text)", "vowels('tree') == 2", "vowels('sky') == 0"),
    ("evens(v)", "[x for x in v if x % 2 == 0]", "v[::2]", "evens([2, 3]) == [2]", "evens([1, 4]) == [4]"),
]


def nbgrader_source() -> nbformat.NotebookNode:
    def role(name: str, **fields: object) -> dict[str, object]:
        plain = {
            "grade_id": name,
            "schema_version": 3,
            "task": False,
            "solution": False,
            "grade": False,
            "locked": False,
        }
        return {"nbgrader": plain | fields}

    cells = [new_code_cell("import numpy as np")]
    for number, (head, body, _, visible, hidden) in enumerate(QUESTIONS):
        answer = f"def {head}:\n    ### BEGIN SOLUTION\n    return {body}\n    ### END SOLUTION"
        test = f"assert {visible}\n### BEGIN HIDDEN TESTS\nassert {hidden}\n### END HIDDEN TESTS"
        cells += [
            new_markdown_cell(f"Write `{head}`."),
            new_code_cell(answer, metadata=role(f"a{number}", solution=True)),
        ]
        cells.append(new_code_cell(test, metadata=role(f"t{number}", grade=True, locked=True, points=1)))
    return new_notebook(cells=cells, metadata=KERNEL)


def otter_source() -> nbformat.NotebookNode:
    config = "# ASSIGNMENT CONFIG\ngenerate: true\nexport_cell: false\ntests:\n  ok_format: false"
    cells = [new_raw_cell(config), new_code_cell("import numpy as np")]
    for number, (head, body, _, visible, hidden) in enumerate(QUESTIONS):
        name = head.partition("(")[0]
        cells += [new_raw_cell(f"# BEGIN QUESTION\nname: q{number}\npoints: 1"), new_markdown_cell(f"Write `{head}`.")]
        answer = f"def {head}:\n    # BEGIN SOLUTION\n    return {body}\n    # END SOLUTION"
        cells += [new_raw_cell("# BEGIN SOLUTION"), new_code_cell(answer), new_raw_cell("# END SOLUTION")]
        tests = [f"def test_a({name}):\n    assert {visible}", f"# HIDDEN\ndef test_b({name}):\n    assert {hidden}"]
        cells += [new_raw_cell("# BEGIN TESTS"), *map(new_code_cell, tests), new_raw_cell("# END TESTS")]
        cells.append(new_raw_cell("# END QUESTION"))
    return new_notebook(cells=cells, metadata=KERNEL)


def hand_in(handout: Path, folder: Path) -> list[Path]:
    """One student in five has a wrong answer."""
    paths = []
    for number in range(STUDENTS):
        notebook = nbformat.read(handout, 4)
        for index, (head, body, wrong, _, _) in enumerate(QUESTIONS):
            cell = next(cell for cell in notebook.cells if cell.source.startswith(f"def {head}"))
            result = wrong if number % 5 == 4 and index == number % 4 else body
            cell.source = f"def {head}:\n    answer_{number} = {result}\n    return answer_{number}"
        paths.append(folder / f"s{number:03}" / "hw" / "hw.ipynb")
        paths[-1].parent.mkdir(parents=True)
        nbformat.write(notebook, paths[-1])
    return paths


def compare(tool: str, theirs: float, source: Path, folder: Path) -> None:
    importing = timed(BIN / "grade", "import", source, "--course", folder / "course")
    times = [grade(folder / "submitted", folder / "results", "--course", folder / "course") for _ in range(ROUNDS)]
    rows = json.loads((folder / "results/results.json").read_bytes())["submissions"]
    assert sum(row["score"] == 4 for row in rows) == STUDENTS * 4 // 5
    ratios = spread([theirs / ours for ours in times])
    print(
        f"{tool}: {theirs:.0f} s, grade {statistics.median(times):.1f} s, {ratios}; import {importing:.1f} s",
        flush=True,
    )


def main(peers: Path, work: Path) -> None:
    def run(folder: Path, tool: str, *arguments: object) -> float:
        return timed(peers / tool, *arguments, cwd=folder, env=os.environ | {"PATH": f"{peers}:/usr/bin:/bin"})

    (work / "nbgrader/source/hw").mkdir(parents=True)
    folder = work / "nbgrader"
    nbformat.write(nbgrader_source(), folder / "source/hw/hw.ipynb")
    run(folder, "nbgrader", "generate_assignment", "hw")
    hand_in(folder / "release/hw/hw.ipynb", folder / "submitted")
    theirs = sum(run(folder, "nbgrader", step, "hw") for step in ("autograde", "generate_feedback"))
    compare("nbgrader", theirs, folder / "source/hw", folder)

    (folder := work / "otter").mkdir()
    nbformat.write(otter_source(), folder / "hw.ipynb")
    run(folder, "otter", "assign", "hw.ipynb", "dist", "--no-run-tests", "--no-pdfs")
    paths = hand_in(folder / "dist/student/hw.ipynb", folder / "submitted")[:SAMPLE]
    autograder = next(folder.glob("dist/autograder/*.zip"))

    def run_one(path: Path) -> float:
        (out := folder / path.parents[1].name).mkdir()
        return run(folder, "otter", "run", "-a", autograder, "-o", out, path)

    with ThreadPoolExecutor(cores()) as pool:
        each = sum(pool.map(run_one, paths)) / min(cores(), SAMPLE) / SAMPLE
    compare("otter", each * STUDENTS, folder / "hw.ipynb", folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
