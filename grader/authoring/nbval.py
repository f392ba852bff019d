"""Trying a solution and its handout on a real kernel."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from xml.etree import ElementTree

from grader.checks.source.selfcheck import checked_name
from grader.course.assignment import Assignment
from grader.execute.environments.environment import Environment
from grader.execute.host.cleanup import temporary_folder
from grader.files import write_tree
from grader.handouts.checkcells import can_tell
from grader.handouts.release import notebook_bytes
from grader.intake.notebook import Cell

KERNEL = "course"
NO_CODE = 5  # pytest's status where there is nothing to run, as in a notebook of essays


def under_nbval(
    assignment: Assignment, solution: list[Cell], handout: list[Cell], environment: Environment
) -> Iterator[str]:
    """The instructor's own notebooks on a real kernel, by the command that students use."""
    python = environment.python if "ipykernel" in environment.installed else sys.executable
    kernel = {"argv": [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"], "display_name": KERNEL}
    with temporary_folder() as folder:
        for what, cells in (("solution", solution), ("handout", handout)):
            write_tree(folder / what, {**assignment.published.files, f"{what}.ipynb": notebook_bytes(cells)})
        write_tree(folder / "solution", assignment.solved_modules)
        write_tree(folder, {"pytest.ini": b"", f"kernels/{KERNEL}/kernel.json": json.dumps(kernel).encode()})
        command = [
            sys.executable,
            "-m",
            "pytest",
            "--nbval-lax",
            f"--nbval-kernel-name={KERNEL}",
            "--junitxml=report.xml",
        ]
        command += [
            f"--nbval-cell-timeout={assignment.limits.notebook_seconds}",
            "solution/solution.ipynb",
            "handout/handout.ipynb",
        ]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | {"JUPYTER_PATH": str(folder)}, capture_output=True, check=False
        )
        if done.returncode not in (0, 1, NO_CODE) or not (folder / "report.xml").exists():
            yield f"nbval did not run: {(done.stdout + done.stderr).decode(errors='replace').strip()[-300:]}"
            return
        cases = list(ElementTree.parse(folder / "report.xml").iter("testcase"))
    errors = {
        what: [_error(case) for case in cases if case.get("classname", "").startswith(what)]
        for what in ("solution", "handout")
    }
    solution, handout = ([cell for cell in cells if cell.kind == "code"] for cells in (solution, handout))
    for cell, error in zip(solution, errors["solution"], strict=False):
        if error:
            where = f"cell {cell.number}" if cell.number else "a self-check"
            yield f"The solution fails under nbval, in {where}: {error}"
            break
    passed = [cell.source for cell, error in zip(handout, errors["handout"], strict=False) if not error]
    for source in passed:
        check = assignment.automatic.get(checked_name(source))
        if check and can_tell(check, assignment.published.references):
            yield f"The untouched handout passes its self-check of {checked_name(source)}."


def _error(case: ElementTree.Element) -> str:
    fault = next((child for child in case if child.tag in ("failure", "error")), None)
    if fault is None:
        return ""
    return re.sub(r"#x1B\[[\d;]*m", "", fault.text or "It raised.").strip().splitlines()[-1]
