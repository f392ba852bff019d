"""In a handout, the task's name decides, and given cells are never the student's."""

import json

import pytest

from support import ROOT, check, passed, task

STUB = "# YOUR CODE HERE\nraise NotImplementedError"
CENTRES = """points = np.column_stack([standardise(x1), standardise(x2)])
gap = points[label == "pink"].mean(axis=0) - points[label == "blue"].mean(axis=0)
"""
W = CENTRES + "w = gap / np.linalg.norm(gap)"
PREDICTIONS = 'predictions = np.where(points @ w > 0, "pink", "blue")'
TASK_1, TASK_2 = 28, 31


def handout(*answers):
    document = json.loads((ROOT / "assignments/chapter8/chapter8.ipynb").read_bytes())
    for number, answer in zip((TASK_1, TASK_2), answers, strict=False):
        cell = document["cells"][number - 1]
        cell["source"] = "".join(cell["source"]).replace(STUB, answer)
    return document["cells"]


def code(source):
    return {"cell_type": "code", "source": source}


def without_ids(cells):
    return [{key: value for key, value in cell.items() if key != "id"} for cell in cells]


def only_code(cells):
    return [cell for cell in without_ids(cells) if cell["cell_type"] == "code" and "self_check" not in str(cell)]


def with_notes_added(cells):
    return [code("name = 'Hanako'")] + [
        cell | {"source": "".join(cell["source"]) + "\n# my note"} for cell in without_ids(cells)
    ]


@pytest.fixture(scope="module")
def outcome_of(grader):
    return lambda cells: grader.grade(task(json.dumps({"cells": cells}).encode(), "chapter8"))


@pytest.mark.parametrize("saved", [list, only_code, with_notes_added])
def test_a_blank_task_earns_nothing_though_a_given_cell_draws_its_boundary(outcome_of, saved):
    row = outcome_of(saved(handout(W))).row
    assert row.score == 6
    assert "still raises NotImplementedError" in check(row, "predictions").message
    assert outcome_of(saved(handout(W, PREDICTIONS))).row.score == 10


@pytest.mark.parametrize(
    ("first", "second", "right"),
    [
        (W + "\nbest, w = w, start", PREDICTIONS.replace("@ w", "@ best"), {"predictions"}),
        (
            W.replace("w =", "W ="),
            PREDICTIONS.replace("@ w", "@ W").replace("predictions", "pred"),
            {"w", "predictions"},
        ),
        (W, "predictions = points @ w", {"w"}),
        (W, "predictions = points @ w > 0", {"w"}),
        (
            W,
            "predictions = []\nfor z in points: predictions.append('pink' if z @ w > 0 else 'blue')",
            {"w", "predictions"},
        ),
        (W, "side = points @ w > 0\npredictions = where(side, 'pink', 'blue')", {"w"}),
    ],
)
def test_the_name_decides_unless_it_is_never_bound(outcome_of, first, second, right):
    row = outcome_of(handout(first, second)).row
    assert (row.status, passed(row)) == ("graded", right)


def test_the_answer_stands_where_its_task_ends_or_else_where_the_notebook_does(outcome_of):
    assert outcome_of([*handout(W, PREDICTIONS), code("w = gap; predictions = label[::-1]")]).row.score == 10
    assert outcome_of([*handout(), code(W), code(PREDICTIONS)]).row.score == 10
    cells = handout(W, PREDICTIONS)
    assert outcome_of([*cells[:TASK_1], code("w = 2 * w"), *cells[TASK_1:]]).row.score == 4


def test_a_typo_is_the_students_own_error_and_not_the_worked_examples_answer(outcome_of):
    outcome = outcome_of(handout(W.replace("standardise(x2)", "standardize(x2)"), PREDICTIONS))
    result = check(outcome.row, "w")
    assert result.message.startswith(f"Cell {TASK_1} raised NameError: name 'standardize' is not defined, at `points")
    assert (result.cell, result.mistake, outcome.row.score) == (TASK_1, "", 4)
    assert b"Your boundary" not in outcome.page


def test_what_only_given_cells_compute_is_no_attempt(outcome_of):
    outcome = outcome_of(handout("pass", "pass"))
    assert check(outcome.row, "w").message == "Your notebook never stores an answer under the name w."
    assert b"Your boundary" not in outcome.page
