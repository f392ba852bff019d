"""Finding, confirming and explaining answers."""

import json

import pytest

from corpus import as_bytes, notebook
from corpus.acceptance import CENTRES, DESCENT, DIRECT, EXERCISE, FRUIT, LOAD, PREDICT, QR, SCALE
from grader.intake.notebook import Cell
from grader.intake.unreadable import Unreadable
from grader.recognising.identify import recognise
from support import CANCER, RIGHT, SET_UP, SWAPPED, check, passed, task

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
        f"def solve():\n    return {W}\nangle = np.arctan2(*solve())",
        f"def main():\n    v = {W}\n    v = np.zeros(2)\nmain()",
        f"%%time\nv = {W}\nv = np.zeros(2)",
        "for gap in (m - a, a + 1):\n    v = gap / np.linalg.norm(gap)",
        f"def keep():\n    global v\n    v = {W}\nkeep()",
        f"globals()['v'] = {W}",
    ],
)
def test_an_answer_counts_in_any_form(row_of, cell):
    assert passed(row_of("chapter8", *SET_UP, cell)) == {"w"}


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
        ("predictions = None", False),
        ("scores = points @ w", False),
        ("side = points @ w < 0", True),
        ("accuracy = np.mean((points @ w > 0) == (label == 'pink'))", True),
        ("accuracy = np.mean((points @ w > 0.5) == (label == 'pink'))", False),
        ("accuracy = 1.0; correct = 6", False),
        ("side = points @ w > 0; colours = np.where(side, 'blue', 'pink')", False),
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
    assert "but not on other data" in check(row, "w").message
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
@pytest.mark.slow
def test_spraying_candidates_gains_nothing(row_of, spray):
    assert sum(check.points for check in row_of("chapter8", *SET_UP, spray).checks) == 0


def test_nothing_from_the_hidden_run_reaches_the_row_or_the_page(grader):
    leak = "import sys\nprint('N', int(x1.prod())); sys.stderr.write(str(x1.prod()))\nraw = x1.prod()"
    late = f"{TYPED_W}\nif raw != 21303750: raise ModuleNotFoundError(str(raw), name=f'm{{raw}}')"
    outcome = grader.grade(task(as_bytes(["import numpy as np", EXERCISE, leak, late]), "chapter8"))
    hidden = grader.judge.draws("chapter8")[0].inputs["points"][:, 0].prod()
    assert b"N 21303750" in outcome.page
    assert str(hidden) not in repr([outcome.row, outcome.page])


def test_a_page_without_an_answer_shows_none(grader):
    outcome = grader.grade(task(as_bytes([*SET_UP, "w = np.array([1.0, 0])"]), "chapter8"))
    assert "0.742" not in repr([outcome.row, outcome.page])
    assert check(outcome.row, "w").message == "Your w in cell 5 is [1, 0]: that points 42° away from the answer."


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
    assert "needs not_installed_here" in check(needed, "w").message
    assert "reference/requirements.txt" in needed.message
    assert passed(row_of("chapter8", "import not_installed_here", *SWAPPED)) == {"w"}


def test_warnings_do_not_change_a_score(row_of):
    noise = "import sys, warnings\nwarnings.warn('old'); print('Error!', file=sys.stderr); np.log(-1)"
    assert row_of("chapter8", *SET_UP, noise, DIRECT, PREDICT).score == 10


def test_printed_forms_do_not_matter_and_versions_are_recorded(row_of):
    row = row_of("chapter8", *SET_UP, "np.set_printoptions(precision=1, legacy='1.13')", DIRECT + "\nw", PREDICT)
    assert row.score == 10
    assert row.versions.keys() >= {"python", "numpy", "scipy", "ipython"}


def test_silence_earns_nothing(row_of):
    assert passed(row_of("chapter8", *SET_UP, "import os; os._exit(0)")) == set()
    assert row_of("chapter8", *SET_UP, "get_ipython().showtraceback = lambda *a, **k: None", "w = 1 / 0").score == 0


def test_saved_outputs_earn_nothing(grader):
    document = notebook([*SET_UP, "w = undefined"])
    document["cells"][-1]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "[0.74212 -0.67026]"}]
    row = grader.grade(task(json.dumps(document).encode(), "chapter8")).row
    assert (row.status, passed(row)) == ("review", set())
    assert row.notes[0] == "The saved outputs show no error where the fresh run raised: cell 5."
    assert grader.grade(task(as_bytes(RIGHT), "chapter8")).row.notes == ["No saved outputs."]


def test_edited_data_does_not_outlive_its_run(row_of):
    vandal = row_of("breast_cancer", "open('train_b.data', 'w').write('1\\n' * 300)", *CANCER)
    assert (vandal.score, row_of("breast_cancer", *CANCER).score) == (0, 10)


def test_another_assignment_is_said_to_be_that(row_of):
    row = row_of("chapter8", *CANCER)
    assert (row.status, row.checks) == ("review", [])
    assert "looks like the notebook for breast_cancer" in row.message


def test_content_tells_the_assignment_where_the_name_does_not(grader):
    def assignment_of(cells):
        return recognise(grader.course, [Cell(number, "code", cell) for number, cell in enumerate(cells, 1)]).name

    assert list(map(assignment_of, (RIGHT, CANCER, [FRUIT]))) == ["chapter8", "breast_cancer", "chapter8"]
    with pytest.raises(Unreadable, match="which assignment"):
        assignment_of(["print('hello')"])


def test_input_gives_what_the_student_typed(grader):
    document = notebook([LOAD, "steps = int(input('Steps: '))", DESCENT.replace("300", "steps"), QR])
    document["cells"][1]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": ["Steps: 300\n"]}]
    assert grader.grade(task(json.dumps(document).encode(), "breast_cancer")).row.score == 10


@pytest.mark.parametrize(
    ("drawing", "right"),
    [
        ("plt.plot(t, -w[0] / w[1] * t)", True),
        ("plt.subplots()[1].plot([-w[1], w[1]], [w[0], -w[0]], 'k--')", True),
        ("plt.axline((0, 0), slope=-w[0] / w[1])", True),
        ("plt.contour(t, t, w[0] * t + w[1] * t[:, None], levels=[0])", True),
        ("plt.contourf(*np.meshgrid(t, t), w[0] * t + w[1] * t[:, None] > 0)", True),
        ("plt.plot(t * raw[0].std() + raw[0].mean(), -w[0] / w[1] * t * raw[1].std() + raw[1].mean())", True),
        ("plt.plot(t, w[1] / w[0] * t)", False),
        ("plt.plot(t, -w[1] / w[0] * t)", False),
        ("plt.plot(t, -w[0] / w[1] * t + 0.2)", False),
        ("plt.plot(t, 1.107 * t)", False),
        ("plt.scatter(x1, x2, c=label)", False),
    ],
)
def test_the_right_boundary_shows_the_predictions(row_of, drawing, right):
    start = "import numpy as np, matplotlib.pyplot as plt\nt = np.linspace(-3, 3, 100)"
    row = row_of("chapter8", start, EXERCISE + "raw = x1, x2", SCALE, CENTRES, DIRECT, drawing)
    assert row.score == (10 if right else 6)


@pytest.mark.parametrize(("threshold", "right"), [(0, True), (0.3, False)])
@pytest.mark.parametrize(
    "counting",
    [
        "hits = sum(1 for y, b in zip(V, c) if (y @ w >= {0}) == (b > 0))",
        "print('%.1f%%' % (100 * np.mean((V @ w >= {0}) == (c > 0))))",
        "def f():\n    n = 0\n    for y, b in zip(V, c): n += (y @ w - {0}) * b < 0\n    print(n)\nf()",
        "accuracy = round(np.mean(np.sign(V @ w - {0}) == c), 3)",
    ],
)
def test_a_right_count_shows_the_predictions(row_of, counting, threshold, right):
    row = row_of(
        "breast_cancer", LOAD, "Q, R = np.linalg.qr(A)\nw = np.linalg.solve(R, Q.T @ b)", counting.format(threshold)
    )
    assert row.score == (5 if right else 3)


def test_an_answer_that_is_redone_with_a_known_mistake_needs_a_person(row_of):
    redone = row_of("chapter8", *RIGHT, "w = m - a")
    assert (redone.status, check(redone, "w").undecided, check(redone, "w").cell) == ("review", True, 7)
    assert row_of("chapter8", *RIGHT, "other = m - a").score == 10
    assert row_of("chapter8", *RIGHT, FRUIT, SCALE, CENTRES, DIRECT).score == 10


@pytest.mark.parametrize("name", ["w", "weights", "theta"])
def test_descent_that_goes_uphill_is_shown_its_own_weights(row_of, name):
    uphill = f"{name} = np.zeros(30)\nfor _ in range(300):\n    {name} = {name} + 3e-9 * A.T @ (A @ {name} - b)"
    row = row_of("breast_cancer", LOAD, "def show(mA): print(mA.shape)\nshow(A)", uphill, QR)
    assert check(row, "w_descent").message.startswith(f"Your {name} in cell 3 is [")


@pytest.mark.parametrize(
    ("solving", "right"),
    [
        ("w_qr = np.linalg.lstsq(A, b)[0]", False),
        ("from scipy.linalg import pinv as p\nx = p(A)\nw_qr = x @ b", False),
        ("Q, R = np.linalg.qr(A)\nw_qr = np.linalg.lstsq(A, b)[0]", False),
        ("Q, R = np.linalg.qr(A)\nw_qr = np.linalg.lstsq(R, Q.T @ b)[0]", True),
        ("wanted = np.linalg.lstsq(A, b)[0]" + QR + "print(np.allclose(w_qr, wanted))", True),
    ],
)
def test_weights_by_qr_need_the_factorisation(row_of, solving, right):
    row = row_of("breast_cancer", LOAD, solving)
    assert (row.status, check(row, "w_qr").passed) == ("graded", right)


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
    assert passed(grader.grade(task(json.dumps(document).encode(), "breast_cancer")).row) >= {"w_descent", "w_qr"}


@pytest.mark.slow
def test_four_thousand_cells_are_within_every_limit(row_of):
    filler = [f"v{number} = A[{number % 300}] * 2" for number in range(4000)]
    assert row_of("breast_cancer", LOAD, *filler, DESCENT, QR).score == 10
