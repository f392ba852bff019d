from contextlib import closing

import pytest
from hypothesis import settings

from corpus import as_bytes
from grader.batch.grading import Grader, Settings
from support import CHROMIUM, QUIET, ROOT, task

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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright  # here, as the tests that run under Wine lack it

    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
