"""Every labelled notebook gets its verdict."""

from contextlib import closing

import pytest

from corpus import acceptance, as_bytes, edges, right_cancer, right_chapter8, wrong
from grader.grading import Grader, Settings, Task
from support import ROOT, passed

EVERY = [*acceptance.CASES, *right_chapter8.CASES, *right_cancer.CASES, *wrong.CASES, *edges.CASES]


def assert_verdict(grader, case):
    row = grader.grade(Task(as_bytes(case.cells), case.assignment)).row
    assert {name: name in passed(row) for name in case.verdict} == case.verdict, (case.student, row)
    assert row.status == "graded", (case.student, row)


@pytest.mark.parametrize("case", EVERY, ids=lambda case: f"{case.assignment}-{case.student}")
def test_verdict(grader, case):
    assert_verdict(grader, case)


@pytest.mark.slow
@pytest.mark.parametrize("secret", range(100))
def test_verdicts_hold_under_any_secret(secret):
    with closing(Grader(Settings(course=ROOT, secret=bytes([secret])))) as grader:
        for case in EVERY if secret < 20 else acceptance.CASES:
            assert_verdict(grader, case)
