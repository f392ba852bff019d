from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

from corpus import as_bytes
from grader.batch.grading import Grader, Settings
from support import CHROMIUM, QUIET, ROOT, course_of, lesson, task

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


@pytest.fixture
def homework(tmp_path, request):
    """Makes the assignment `hw` from a solution's cells."""
    from homework import Homework

    with ExitStack() as stack:

        def make(*cells, files=None):
            reference = {f"hw/{name}": content for name, content in (files or {}).items()}
            grader = stack.enter_context(course_of(tmp_path, reference | {"hw/solution.ipynb": lesson(*cells)}))
            return Homework(grader, lambda: request.getfixturevalue("kernel"))

        yield make


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright  # here, as the tests that run under Wine lack it

    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
