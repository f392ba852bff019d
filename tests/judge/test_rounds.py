"""Judging only reads: it asks for runs as data, and needs no sandbox."""

import numpy as np
import pytest

from grader.checks.kinds.value import ValueCheck
from grader.checks.matchers import by_kind
from grader.checks.notebook import Notebook, Task
from grader.checks.observations import Failure, Observation, Place, Run
from grader.checks.references import Reference, References
from grader.checks.requests import HiddenRun, OnDraw, Published, Solved
from grader.checks.source.code import Code
from grader.checks.work import Wanted, Work

NOTEBOOK = Notebook(Code({1: "mean = x.mean()"}), tasks={"mean": Task(frozenset([1]), 1)})
CHECK = ValueCheck(name="mean", label="", points=2, matcher=by_kind())


def answer(value):
    return References({"mean": Reference(np.array(value), [], [], lambda _: None)})


def showing(value, *failures):
    found = Observation(Place(1, 1, "variable", "mean"), np.array(value))
    return Run(observations=[found], failures=list(failures), flags={"done"})


@pytest.mark.parametrize(
    ("published", "hidden", "asked", "outcome"),
    [
        (1.25, showing(7.75), [Published(), Solved(0), OnDraw(0)], "passed"),
        (9.25, None, [Published()], "failed"),
        (1.25, showing(1.25), [Published(), Solved(0), OnDraw(0)], "failed"),
        (1.25, showing(1.25, Failure(1, 1, "KeyError", "")), [Published(), Solved(0), OnDraw(0)], "review"),
    ],
)
def test_a_check_asks_only_for_the_runs_that_it_needs(published, hidden, asked, outcome):
    on_draw = HiddenRun(NOTEBOOK.code, hidden, NOTEBOOK.code.cells)
    possible, results = {Published(): showing(published), Solved(0): answer(7.75), OnDraw(0): on_draw}, {}
    work = Work(NOTEBOOK, answer(1.25), {"mean": CHECK}, results)
    for request in asked:
        with pytest.raises(Wanted) as wanted:
            CHECK.judge(work, {})
        assert wanted.value.requests == [request]
        results[request] = possible[request]
    assert (CHECK.judge(work, {}).outcome, list(results)) == (outcome, asked)
