import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings

from corpus import as_bytes
from grader.batch.grading import Grader, Settings
from grader.files import write_tree
from support import CHROMIUM, QUIET, ROOT, eventually, lesson, task

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def grader():
    with closing(Grader(Settings(course=ROOT, secret=b"tests"))) as grader:
        yield grader


@pytest.fixture(scope="session")
def runner(grader):
    return grader.runner


@pytest.fixture(scope="session")
def row_of(grader):
    """Grades cells for an assignment, as a worker does."""
    return lambda assignment, *cells: grader.grade(task(as_bytes(cells), assignment)).row


@pytest.fixture(scope="session")
def kernel():
    from kernels import Kernel

    with closing(Kernel()) as kernel:
        yield kernel


@pytest.fixture(scope="session")
def homework_runner():
    with closing(Grader(Settings(course=ROOT, secret=b"tests"))) as grader:
        yield grader.runner


@pytest.fixture
def homework(tmp_path, request, homework_runner):
    """Makes the assignment `hw` from a solution's cells. All share one warm process, which saves its imports."""
    from homework import Homework

    def make(*cells, files=None):
        reference = {name: text if isinstance(text, bytes) else text.encode() for name, text in (files or {}).items()}
        write_tree(tmp_path / "reference/hw", reference | {"solution.ipynb": lesson(*cells)})
        with patch("grader.batch.grading.Runner", return_value=homework_runner):
            grader = Grader(Settings(course=tmp_path, secret=b"tests"))
        return Homework(grader, lambda: request.getfixturevalue("kernel"))

    return make


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright  # here, as the tests that run under Wine lack it

    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a browser of its own. Fails the test if a script raises, or the page's policy blocks anything."""
    pages, faults = [], []

    def visit(url, marker="Kim", *, polls=True):
        pages.append(page := browser.new_page(ignore_https_errors=True))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text) if "Security Policy" in message.text else None)
        page.on("dialog", lambda dialog: dialog.accept())
        if not polls:
            page.add_init_script("setTimeout = () => {}")
        page.goto(url)
        if marker:
            page.fill("#naming input", marker)
            page.keyboard.press("Enter")
        page.wait_for_selector("main > *")
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def cluster(tmp_path):
    from distributed import Client

    processes = []

    def start(*arguments, **environment):
        command = [
            Path(sys.executable).with_name("dask"),
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        environment = os.environ | {"TMPDIR": str(tmp_path)} | environment
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL))
        return processes[-1]

    def with_workers(*environments):
        start("scheduler", "--port", "0", "--scheduler-file", file := tmp_path / "scheduler.json")
        address = eventually(
            lambda: file.exists() and file.read_bytes().endswith(b"}") and json.loads(file.read_bytes())
        )["address"]
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny", **each) for each in environments]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(len(workers), timeout=60)
        return address, workers

    yield with_workers
    for process in processes:
        process.kill()
        process.wait()
