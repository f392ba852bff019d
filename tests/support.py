"""What several test modules share."""

import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path
from textwrap import dedent

from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from corpus import acceptance as cases
from grader.batch.grading import Grader, Settings, Task
from grader.checks.needs import Needs
from grader.execute.job import Job
from grader.files import write_tree
from grader.limits import Limits

ROOT = Path(__file__).resolve().parents[1]
GRADE = str(Path(sys.executable).with_name("grade"))
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

# chapter8 with NumPy alone, which keeps the warm process quick to start.
SET_UP = ["import numpy as np", *cases.STEPS]
RIGHT = [*SET_UP, cases.DIRECT, cases.PREDICT]
SWAPPED = [*SET_UP, cases.DIRECT, cases.PREDICT.replace(">=", "<")]
CANCER = [cases.LOAD, cases.DESCENT, cases.QR]


def grade(*arguments, cwd=ROOT, status=0, **environment):
    """Runs the installed command."""
    done = subprocess.run(
        [GRADE, *map(str, arguments)], cwd=cwd, env=os.environ | environment, capture_output=True, errors="replace"
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def task(content, assignment, **files):
    return Task({"work.ipynb": content}, assignment, files)


def graded_so_far(results):
    path = results / "state/record.sqlite"
    if not path.exists():
        return 0
    with closing(sqlite3.connect(path, 60)) as database:
        return database.execute("SELECT count(*) FROM results").fetchone()[0]


def rows(results):
    return json.loads((results / "results.json").read_bytes())["submissions"]


def by_student(results):
    return {row["student"]: row for row in rows(results) if row["counted"]}


def scores(results):
    return {student: row["score"] for student, row in by_student(results).items()}


def passed(row):
    return {check.id for check in row.checks if check.passed}


def check(row, name):
    return next(check for check in row.checks if check.id == name)


def run(runner, *cells, wanted=((2,),), **limits):
    code = {number: dedent(cell).strip() for number, cell in enumerate(cells, 1)}
    return runner.run(Job(cells=code, needs=Needs(shapes=frozenset(wanted)), limits=Limits(**limits)))


def printed(result):
    return "".join(output.text for output in result.outputs if output.kind == "stdout")


def errors(result):
    return {failure.cell: f"{failure.kind}: {failure.message}" for failure in result.failures}


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def lesson(*cells, saved=None):
    """A notebook. "md:" starts a Markdown cell, and `saved` is what each cell printed for the student."""
    made = []
    for number, source in enumerate(cells, 1):
        if source.startswith("md:"):
            made.append(new_markdown_cell(source[3:]))
            continue
        outputs = [new_output("stream", text=saved[number])] if number in (saved or ()) else []
        made.append(new_code_cell(dedent(source).strip(), execution_count=saved and number, outputs=outputs))
    for cell in made:
        del cell["id"]
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": made}).encode()


def solved(code):
    return f"### BEGIN SOLUTION\n{code}\n### END SOLUTION\n"


@contextmanager
def course_of(folder, files, secret=b"tests"):
    """A grader for a course with these files in its reference/."""
    write_tree(
        folder / "reference", {name: data if isinstance(data, bytes) else data.encode() for name, data in files.items()}
    )
    with closing(Grader(Settings(course=folder, secret=secret))) as grader:
        yield grader
