"""One late notebook, graded into a whole term's results folder and into an empty one. See docs/performance.md."""

import argparse
import json
import shutil
import statistics
import tempfile
from pathlib import Path

from classes import BIN, ROOT, acceptance, timed
from corpus import save
from sheets import canvas, crowd

SOLVED = [acceptance.LOAD, acceptance.DESCENT, acceptance.QR]


def grade_term(work: Path, names: list[str], students: int) -> None:
    """Each assignment is a copy of breast_cancer, with a Canvas download of its own. No two notebooks are the same."""
    people = crowd(students)
    (work / "roster.csv").write_bytes(canvas(people))
    for week, name in enumerate(names, 1):
        home = shutil.copytree(ROOT / "reference" / "breast_cancer", work / "reference" / name)
        for notebook in list(home.glob("*.ipynb")):
            notebook.rename(notebook.with_name(notebook.name.replace("breast_cancer", name)))
        for person in people:
            file = f"{person.login}_{person.canvas}_{week}{person.canvas}_{name}.ipynb"
            save(work / "downloads" / name / file, [f"author = '{file}'", *SOLVED])
    timed(BIN / "grade", *(work / "downloads" / name for name in names), "--roster", "roster.csv", cwd=work)


def grade_late(work: Path, notebook: Path, out: str) -> float:
    seconds = timed(BIN / "grade", notebook, "--roster", "roster.csv", "--out", out, cwd=work)
    rows = json.loads((work / out / "results.json").read_bytes())["submissions"]
    assert {row["score"] for row in rows if row["file"].startswith(f"{notebook.parent.name}/")} == {10}
    return seconds


def compare(work: Path, name: str, repeats: int) -> None:
    """In turns, so that whatever else the machine does slows both alike."""
    in_term, in_empty = [], []
    for number, person in enumerate(crowd(repeats)):
        notebook = save(work / "late" / person.login / f"{name}.ipynb", [f"author = 'late {number}'", *SOLVED])
        in_term.append(grade_late(work, notebook, "results"))
        in_empty.append(grade_late(work, notebook, f"empty{number}"))
    term, empty = statistics.median(in_term), statistics.median(in_empty)
    print(f"In the term's folder {term:.2f} s, in an empty one {empty:.2f} s: ratio {term / empty:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assignments", type=int, default=12)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    assignments = [f"hw{week:02}" for week in range(1, options.assignments + 1)]
    with tempfile.TemporaryDirectory() as folder:
        grade_term(Path(folder), assignments, options.students)
        compare(Path(folder), assignments[-1], min(options.repeats, options.students))
