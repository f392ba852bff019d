"""A failed check is final only where our run agrees with the student's own."""

import json
from contextlib import closing

import nbformat
import pytest

from corpus.acceptance import CENTRES, DESCENT, DIRECT, EXERCISE, LOAD, PREDICT, QR
from grader.batch.grading import Grader, Settings
from grader.checks.notebook import SavedRun
from grader.checks.observations import Output, Run
from grader.checks.printing import fresh_runs, prints_differ
from support import RIGHT, ROOT, SET_UP, SWAPPED, check, passed, task


def saved(cells, outputs=(), counts=None):
    """`outputs` are by cell number: what it printed, or the class of its error."""
    document = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell.strip()) for cell in cells])
    for cell, count in zip(document.cells, counts or range(1, len(cells) + 1), strict=True):
        cell.execution_count = count
    for number, output in dict(outputs).items():
        error = {"output_type": "error", "ename": getattr(output, "__name__", "")}
        printing = {"output_type": "stream", "name": "stdout", "text": output}
        document.cells[number - 1].outputs = [printing if isinstance(output, str) else error]
    return json.dumps(document).encode()


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("x2 = pd.Series(x2).fillna(method='ffill').to_numpy()", TypeError),
        ("x2 = pd.Series(x2, pd.date_range('2020', periods=6, freq='M')).to_numpy()", ValueError),
        ("x2 = x2 * LogisticRegression(multi_class='ovr').C", TypeError),
        ("x2 = x2 * defined_in_a_deleted_cell", NameError),
    ],
)
def test_a_new_error_on_the_way_needs_a_person_unless_the_student_saw_it_too(grader, line, error):
    start = "import numpy as np, pandas as pd\nfrom sklearn.linear_model import LogisticRegression"
    cells = [start, EXERCISE.replace("x2 = ", "x2 = y = ") + "del x2", "x2 = y\n" + line.replace("x2 =", "z =", 1)]
    cells += ["x1, x2 = [(v - v.mean()) / v.std() for v in (x1, z)]", CENTRES, DIRECT, PREDICT]
    row = grader.grade(task(saved(cells, {3: "all is well"}), "chapter8")).row
    result = check(row, "w")
    assert (row.status, row.score, result.cell) == ("review", None, 3)
    assert (result.comparison.saved, error.__name__ in result.comparison.fresh) == ("all is well", True)
    assert "reference/requirements.txt" in row.message
    seen = {3: error} | dict.fromkeys(range(4, 8), NameError)
    assert grader.grade(task(saved(cells, seen), "chapter8")).row.status == "graded"


def test_a_cell_goes_on_past_an_error_that_the_student_did_not_see(grader):
    cells = [*SET_UP, f"size = float(np.ones(1))\n{DIRECT}", PREDICT]
    assert grader.grade(task(saved(cells), "chapter8")).row.score == 10
    assert grader.grade(task(saved(cells, {5: TypeError, 6: NameError}), "chapter8")).row.score == 0


def test_a_new_error_needs_a_person_only_for_the_checks_that_fail(grader):
    table = "def show(w):\n    for i in range(30): print('%f' % w[i])"
    cells = [LOAD, table, DESCENT.replace("300", "200") + "show(w_descent[:, None])", QR]
    row = grader.grade(task(saved(cells, {3: "0.000318"}), "breast_cancer")).row
    assert (row.status, passed(row)) == ("review", {"w_qr", "predictions_qr"})


def test_a_cell_that_finished_for_the_student_needs_a_person_who_is_told_the_limit():
    cells = [*SET_UP, "gap = m - a", f"import time\ntime.sleep(3)\n{DIRECT}", PREDICT]
    with closing(Grader(Settings(course=ROOT, secret=b"", timeout=0.3))) as grader:
        row = grader.grade(task(saved(cells), "chapter8")).row
        given_up = grader.grade(task(saved(cells, {6: KeyboardInterrupt, 7: NameError}), "chapter8")).row
    assert (row.status, row.score) == ("review", None)
    assert check(row, "w").message.startswith("Cell 6 was stopped: the cell ran for more than 0.3 s.")
    assert given_up.score == 0


def test_other_printed_values_need_a_person_and_the_same_ones_do_not(grader):
    cells = [*SWAPPED, "print(predictions)"]
    row = grader.grade(task(saved(cells, {7: "['blue' 'blue' 'blue' 'pink' 'pink' 'pink']"}), "chapter8")).row
    comparison = check(row, "predictions").comparison
    assert (row.status, comparison.saved[:7], comparison.fresh[:7]) == ("review", "['blue'", "['pink'")
    assert grader.grade(task(saved(cells, {7: comparison.fresh}), "chapter8")).row.score == 6


@pytest.mark.parametrize(
    ("theirs", "ours", "differ"),
    [
        ("[np.float64(0.74212421), np.True_]", "[0.7421243, True]", False),
        ("a 1\ndtype: object", "a 1\ndtype: str", False),
        ("<function f at 0x7f01>", "<function f at 0x7e99>", False),
        ("2.2e-16", "-4.4e-16", False),
        ("1000001", "1000002", True),
        ("0.74", "0.75", True),
        ("a\nb", "", True),
    ],
)
def test_spelling_is_no_departure(theirs, ours, differ):
    assert prints_differ(SavedRun(frozenset(), theirs, []), SavedRun(frozenset(), ours, [])) == differ


@pytest.mark.parametrize(
    ("cell", "theirs", "status"),
    [
        ("%%time\nprint(w[0])", "0.742127\nCPU times: user 3.1 ms\nWall time: 4.2 ms", "graded"),
        ("%%time\nprint(predictions, w[0])", "0.5\nWall time: 4.2 ms", "review"),
        ("!pip install x\nprint(np.__version__, len(w))", "Installed x-1.2\n2.1.3 2", "graded"),
        ("import time\nprint(len(w), time.time())", "2 1.7e9", "graded"),
        ("print(w + np.random.rand(2))", "[1.1 0.2]", "graded"),
    ],
)
def test_the_clock_the_machine_and_chance_beside_the_way_are_no_departure(grader, cell, theirs, status):
    handout = '__import__("grade_self_check").check("predictions")'
    assert grader.grade(task(saved([*SWAPPED, handout, cell], {8: theirs}), "chapter8")).row.status == status


def test_the_saved_order_is_tried_before_a_person(grader):
    row = grader.grade(task(saved([*RIGHT[1:], RIGHT[0]], counts=[2, 3, 4, 5, 6, 1]), "chapter8")).row
    assert (row.score, "order of their saved execution counts" in row.notes[0]) == (10, True)


def test_retyped_intermediate_values_need_a_person_and_values_from_nowhere_do_not(row_of):
    typed = "a, m = np.array([-0.904, 0.8165]), np.array([0.904, -0.8165])"
    row = row_of("chapter8", *SET_UP, "print(a, m)", typed, DIRECT)
    assert (row.status, passed(row), check(row, "w").cell) == ("review", set(), 6)
    assert row_of("chapter8", *SET_UP, typed, "print(a, m)", DIRECT).score == 0


def test_clearing_that_waits_keeps_the_last_frame():
    frames = [("stdout", "1"), ("clear", "wait"), ("stdout", "2"), ("clear", "wait")]
    assert fresh_runs(Run(outputs=[Output(1, kind, text) for kind, text in frames]))[1].stdout == "2"
