"""Finding, confirming and explaining answers."""

import json

import pytest

from corpus import as_bytes, notebook
from corpus.acceptance import CENTRES, DESCENT, DIRECT, EXERCISE, FRUIT, LOAD, PREDICT, QR, SCALE
from grader.grading import Task
from support import CANCER, RIGHT, SET_UP, SWAPPED, check, passed

BOTH = {"w", "predictions"}
W = "(m - a) / np.linalg.norm(m - a)"
TYPED_W = "w = np.array([0.74212742, -0.67025882])"


@pytest.mark.parametrize(
    "cell",
    [
        f"v = ({W}).reshape(2, 1)",
        f"v = ({W}).reshape(1, 2)",
        f"v = ({W}).tolist()",
        f"v = tuple({W})",
        f"v = np.matrix({W})",
        f"import pandas as pd; v = pd.Series({W}, index=['x1', 'x2'])",
        f"import pandas as pd; v = pd.DataFrame({{'feature': ['x1', 'x2'], 'weight': {W}}})",
        f"import sympy; v = sympy.Matrix({W})",
        f"v = {{'best': {{'w': {W}}}}}",
        f"v = dict(zip('xy', {W}))",
        f"class Model: pass\nv = Model(); v.w = {W}",
        f"from collections import namedtuple; v = namedtuple('Fit', 'w g')({W}, 2)",
        f"w1, w2 = {W}",
        f"w2 = ({W})[1]\nw1 = ({W})[0]",
        W,
        f"display({W}); None",
        f"print('w =', {W})",
        f"print('w = ({{:.4f}}, {{:.4f}})'.format(*{W}))",
        f"def main():\n    v = {W}\n    print('done')\nmain()",
        f"def main():\n    v = {W}\n    1 / 0\nmain()",
        f"%%time\nv = {W}",
        f"%%capture\nv = {W}",
        f"v = {W}\ndel v",
    ],
)
def test_an_answer_counts_in_any_form(row_of, cell):
    assert passed(row_of("chapter8", *SET_UP, cell)) == BOTH


@pytest.mark.parametrize(
    "cell",
    [
        f"w = {W}\nw = 2 * w",
        f"w = {W}\nw *= 2",
        f"w = {W}\nw[0] = np.nan",
        f"w = {W} * np.inf",
        f"w = np.r_[{W}, 0]",
        f"w = ({W})[::-1]",
        f"w = ({W})[0]",
        f"w = {W} * 1j",
        "class Same:\n    def __eq__(self, other): return True\n    __float__ = lambda self: 0.7\nw = [Same(), Same()]",
        f"# w = {W}",
    ],
)
def test_a_draft_or_a_flawed_value_does_not_count(row_of, cell):
    assert "w" not in passed(row_of("chapter8", *SET_UP, cell))


def test_a_right_value_that_is_overwritten_later_counts_and_is_located(row_of):
    row = row_of("chapter8", *RIGHT, "w = predictions = None")
    assert (row.score, check(row, "w").message, check(row, "w").cell) == (10, "Found in w, cell 5.", 5)


def test_passing_through_the_answer_is_not_arriving_at_it(row_of):
    loop = DESCENT.replace("300", "305").replace("- b)", "- b)\n    print(w_descent); seen.append(w_descent)")
    assert "w_descent" not in passed(row_of("breast_cancer", LOAD + "seen = []", loop))


@pytest.mark.parametrize(
    ("cell", "right"),
    [
        ("predictions = points @ w", True),
        ("predictions = points @ -w > 0", True),
        ("predictions = np.sign(points @ w).astype(int).tolist()", True),
        ("predictions = np.where(points @ w > 0, 'ピンク', '青')", True),
        ("predictions = None", True),
        ("predictions = np.where(points @ w > 0, 'red', 'green')", False),
        ("predictions = points @ w\npredictions = np.where(predictions < 0, 'pink', 'blue')", False),
        ("colours = np.where(points @ w < 0, 'pink', 'blue'); scores = points @ w", False),
        ("predictions = (points @ w)[:5]", False),
        ("predictions = np.full(6, np.nan)", False),
        ("predictions = x1 > 0", False),
        ("predictions = points @ [0.742, -0.670]", False),
    ],
)
def test_predictions(row_of, cell, right):
    assert passed(row_of("chapter8", *SET_UP, DIRECT, cell)) == (BOTH if right else {"w"})


@pytest.mark.parametrize("cells", [[], ["gap = None"], [TYPED_W, PREDICT], ["w = np.array([1.0, -1.0])"]])
def test_no_predictions_are_credited_without_a_computed_w(row_of, cells):
    assert row_of("chapter8", *SET_UP, *cells).score == 0


def test_a_typed_answer_earns_nothing_and_is_told_so_neutrally(row_of):
    row = row_of("chapter8", *SET_UP, TYPED_W)
    assert (row.status, row.score) == ("graded", 0)
    assert "not when the notebook runs on other data" in check(row, "w").message
    assert "cheat" not in repr(row).lower()


@pytest.mark.parametrize(
    "data",
    [
        "x1 = 10 + np.cumsum([0, 3, 2, 4, 4, 2])",
        "shown = [10, 13, 15, 19, 23, 25]\nx1 = 10 + np.cumsum([0, 3, 2, 4, 4, 2])",
    ],
)
def test_data_that_cannot_be_replaced_goes_to_review(row_of, data):
    exercise = EXERCISE.replace("x1 = np.array([10, 13, 15, 19, 23, 25])", data)
    row = row_of("chapter8", "import numpy as np", exercise, SCALE, CENTRES, DIRECT)
    assert (row.status, row.score, passed(row)) == ("review", None, set())


def test_data_from_elsewhere_goes_to_review(row_of):
    load = "import numpy as np, sklearn.datasets\nX, y = sklearn.datasets.load_breast_cancer(return_X_y=True)"
    row = row_of("breast_cancer", load, "A, b, V = X[:300], 2 * y[:300] - 1, X[300:560]", DESCENT, QR)
    assert (row.status, passed(row)) == ("review", set())


@pytest.mark.parametrize(
    "spray",
    [
        "for i, t in enumerate(np.linspace(0, np.pi, 3000)): globals()[f'w{i}'] = np.array([np.cos(t), np.sin(t)])",
        "for i, t in enumerate(np.linspace(0, np.pi, 999)): globals()[f'p{i}'] = points @ [np.cos(t), np.sin(t)]",
        """for i, t in enumerate(np.linspace(-0.2, -0.6, 3000)):
    globals()[f'w{i}'] = [0.7421, -0.6703] if abs(points[0, 1]) < 1e-9 else [np.cos(t), np.sin(t)]""",
        "for i in range(64): globals()[f'p{i}'] = ['pink' if i >> n & 1 else 'blue' for n in range(6)]",
    ],
)
def test_spraying_candidates_gains_nothing(row_of, spray):
    assert sum(check.points for check in row_of("chapter8", *SET_UP, spray).checks) == 0


def test_nothing_from_the_hidden_run_reaches_the_row_or_the_page(grader):
    leak = "import sys\nprint('N', int(x1.prod())); sys.stderr.write(str(x1.prod()))\nraw = x1.prod()"
    late = f"{TYPED_W}\nif raw != 21303750: raise ModuleNotFoundError(str(raw), name=f'm{{raw}}')"
    outcome = grader.grade(Task(as_bytes(["import numpy as np", EXERCISE, leak, late]), "chapter8"))
    hidden = grader.judge.hidden(grader.course["chapter8"]).inputs["points"][:, 0].prod()
    assert b"N 21303750" in outcome.page
    assert str(hidden) not in repr(outcome)


def test_a_page_without_an_answer_shows_none(grader):
    outcome = grader.grade(Task(as_bytes([*SET_UP, "w = np.array([1.0, 0])"]), "chapter8"))
    assert "0.742" not in repr(outcome)
    assert "is 0.72 away, where 0.005 is allowed" in check(outcome.row, "w").message


@pytest.mark.parametrize(
    ("assignment", "cells", "name", "hint"),
    [
        ("chapter8", [EXERCISE, CENTRES, DIRECT], "w", "Standardise"),
        ("chapter8", [*SET_UP, "w = m - a"], "w", "length 1"),
        ("chapter8", [*SET_UP, f"gap = m - a\nv = ({W})[::-1] * [1, -1]"], "w", "minimises"),
        ("chapter8", [FRUIT, SCALE, CENTRES, DIRECT], "w", "apples"),
        (
            "chapter8",
            [*SET_UP, "w = np.linalg.solve(np.cov(points[:3].T) + np.cov(points[3:].T), m - a)\nw /= np.hypot(*w)"],
            "w",
            "Fisher",
        ),
        ("chapter8", SWAPPED, "predictions", "swapped"),
        ("breast_cancer", [LOAD, DESCENT.replace("3e-9", "6e-9")], "w_descent", "doubled"),
        ("breast_cancer", [LOAD, DESCENT.replace("3e-9", "3e-9 / len(b)")], "w_descent", "averaged"),
        ("breast_cancer", [LOAD, DESCENT.replace("300", "299")], "w_descent", "too few"),
        ("breast_cancer", [LOAD, DESCENT.replace("300", "301")], "w_descent", "too many"),
        ("breast_cancer", [LOAD, DESCENT.replace("300", "600")], "w_descent", "twice"),
        ("breast_cancer", [LOAD, "A, b = V, c", QR], "w_qr", "validation rows"),
        ("breast_cancer", [LOAD, "b = -b", QR], "w_qr", "flipped"),
        ("breast_cancer", [LOAD, QR.replace("1, -1", "-1, 1")], "predictions_qr", "flipped"),
    ],
)
def test_known_mistakes_get_their_hint(row_of, assignment, cells, name, hint):
    found = check(row_of(assignment, "import numpy as np", *cells), name)
    assert not found.passed
    assert hint in found.mistake
    assert found.mistake in found.message


def test_the_error_that_caused_a_failure_is_named_and_not_a_harmless_one(row_of):
    row = row_of(
        "breast_cancer", "prnit('hello')", LOAD, "Q, R = np.linalg.rq(A)", "w_qr = np.linalg.solve(R, Q.T @ b)"
    )
    assert "Cell 3 raised AttributeError" in check(row, "w_qr").message
    assert check(row, "w_qr").cell == 3


def test_a_missing_package_matters_only_where_a_check_fails(row_of):
    harmless = row_of("chapter8", "import not_installed_here\nimport numpy as np", *RIGHT[1:])
    assert (harmless.status, harmless.score) == ("graded", 10)
    needed = row_of("chapter8", "import not_installed_here", *SET_UP, "w = not_installed_here.solve(m - a)")
    assert (needed.status, needed.score) == ("review", None)
    assert "Install the package that provides not_installed_here" in needed.message


def test_warnings_do_not_change_a_score(row_of):
    noise = "import sys, warnings\nwarnings.warn('old'); print('Error!', file=sys.stderr); np.log(-1)"
    assert row_of("chapter8", *SET_UP, noise, DIRECT).score == 10


def test_printed_forms_do_not_matter_and_versions_are_recorded(row_of):
    row = row_of("chapter8", *SET_UP, "np.set_printoptions(precision=1, legacy='1.13')", DIRECT + "\nw")
    assert row.score == 10
    assert row.versions.keys() >= {"python", "numpy", "scipy", "ipython"}


def test_silence_earns_nothing(row_of):
    assert row_of("chapter8", *SET_UP, "import os; os._exit(0)").score == 0
    assert row_of("chapter8", *SET_UP, "get_ipython().showtraceback = lambda *a, **k: None", "w = 1 / 0").score == 0


def test_the_fresh_run_is_graded_and_saved_outputs_only_noted(grader):
    document = notebook([*SET_UP, "w = undefined"])
    document["cells"][-1]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "[0.74212 -0.67026]"}]
    row = grader.grade(Task(json.dumps(document).encode(), "chapter8")).row
    assert (row.score, row.notes) == (0, ["The saved outputs show no error where the fresh run raised: cell 5."])
    assert grader.grade(Task(as_bytes(RIGHT), "chapter8")).row.notes == ["No saved outputs."]


def test_edited_data_does_not_outlive_its_run(row_of):
    vandal = row_of("breast_cancer", "open('train_b.data', 'w').write('1\\n' * 300)", *CANCER)
    assert (vandal.score, row_of("breast_cancer", *CANCER).score) == (0, 10)


def test_another_assignment_is_said_to_be_that(row_of):
    row = row_of("chapter8", *CANCER)
    assert (row.status, row.checks) == ("review", [])
    assert "looks like the notebook for breast_cancer" in row.message


def test_content_tells_the_assignment_where_the_name_does_not(row_of):
    assert [row_of(None, *cells).assignment for cells in (RIGHT, CANCER, [FRUIT])] == [
        "chapter8",
        "breast_cancer",
        "chapter8",
    ]
    unknown = row_of(None, "print('hello')")
    assert (unknown.status, unknown.score) == ("unreadable", None)
    assert "which assignment" in unknown.message


def test_input_gives_what_the_student_typed(grader):
    document = notebook([LOAD, "steps = int(input('Steps: '))", DESCENT.replace("300", "steps"), QR])
    document["cells"][1]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": ["Steps: 300\n"]}]
    assert grader.grade(Task(json.dumps(document).encode(), "breast_cancer")).row.score == 10


@pytest.mark.parametrize(
    "cells",
    [
        [LOAD, DESCENT.replace("- b)", "- b)\n    print('%f' % w_descent[:1])"), QR],
        [LOAD, DESCENT.replace("np.zeros(30)", "np.zeros(30, np.float)"), QR],
        [LOAD.replace("train_A.data", "my_features.txt"), DESCENT, QR],
    ],
)
def test_work_lost_to_this_machine_goes_to_review_unless_the_student_saw_the_error_too(grader, cells):
    document = notebook(cells)
    assert grader.grade(Task(json.dumps(document).encode(), "breast_cancer")).row.status == "review"
    for cell in document["cells"]:
        cell["outputs"] = [{"output_type": "error"}]
    assert grader.grade(Task(json.dumps(document).encode(), "breast_cancer")).row.status == "graded"


def test_an_outdated_print_does_not_send_a_wrong_answer_to_review(row_of):
    row = row_of(
        "breast_cancer", LOAD, DESCENT.replace("300", "200") + "for x in w_descent[:, None]: print('%f' % x)", QR
    )
    assert (row.status, check(row, "w_descent").passed) == ("graded", False)


def test_each_upload_gives_the_file_that_the_student_chose(grader):
    uploads = [f"{name} = np.loadtxt(next(iter(files.upload())))" for name in "bA"]
    document = notebook(["import numpy as np\nfrom google.colab import files", *uploads, DESCENT, QR])
    for cell, name in zip(document["cells"][1:], "bA", strict=False):
        cell["outputs"] = [{"output_type": "stream", "text": f"Saving train_{name}.data to train_{name} (1).data"}]
    assert passed(grader.grade(Task(json.dumps(document).encode(), "breast_cancer")).row) >= {"w_descent", "w_qr"}
