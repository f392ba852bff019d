"""The solution notebooks run on a real kernel and reproduce the courses' published figures."""

import hashlib
import json
import shutil
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbconvert.preprocessors import ExecutePreprocessor
from numpy.testing import assert_allclose

REFERENCE = Path(__file__).parents[2] / "reference"
DATA = REFERENCE / "breast_cancer" / "data"


def read(name):
    return nbformat.read(REFERENCE / name / "solution.ipynb", as_version=nbformat.NO_CONVERT)


def source(name, cell_id):
    return next(cell.source for cell in read(name).cells if cell.id == cell_id)


def execute(name, folder, probe):
    """Run a notebook and then `probe`; return the probe's `values`, with each cell's text under "printed"."""
    for path in (REFERENCE / name).glob("data/*.data"):
        shutil.copy(path, folder)
    notebook = read(name)
    dump = "import json\nprint(json.dumps(values, default=lambda value: value.tolist()))"
    notebook.cells.append(nbformat.v4.new_code_cell(f"{probe}\n{dump}", id="probe"))
    ExecutePreprocessor(timeout=120).preprocess(notebook, {"metadata": {"path": str(folder)}})
    printed = {
        cell.id: "".join(output.text for output in cell.get("outputs", []) if output.get("name") == "stdout")
        for cell in notebook.cells
    }
    return json.loads(printed["probe"].splitlines()[-1]) | {"printed": printed}


CHAPTER8_PROBE = """
def boundary(normal):
    axes = plt.Figure().subplots()
    plot_boundary(axes, normal)
    (p, q), (r, s) = axes.lines[0].get_xy1(), axes.lines[0].get_xy2()
    return {"slope": (s - q) / (r - p), "legend": axes.lines[0].get_label()}

values = dict(
    a=a, m=m, start=start, g_start=g(start), result=result.x, w_fruit=w_fruit, exact_fruit=exact_fruit,
    blue_centre=blue_centre, pink_centre=pink_centre, w=w, predictions=predictions,
    fruit_boundary=boundary(w_fruit), exercise_boundary=boundary(w),
)

w = -w
exec(task_2)
values["negated"] = predictions

x1, x2 = np.array([30, 27, 14, 18, 12, 11]), np.array([9, 8, 3, 5, 2, 4])
exec(task_1)
exec(task_2)
values["other"] = dict(x1=x1, x2=x2, w=w, predictions=predictions)
"""

BREAST_CANCER_PROBE = """
values = dict(
    w_descent=w_descent, predictions_descent=predictions_descent, w_qr=w_qr, predictions_qr=predictions_qr,
    sigma_limit=sigma_limit, condition_number=condition_number, table=weight_table(np.arange(30)),
    classes_at_zero=classify(A_validate, np.zeros(30)), confusion_at_zero=confusion_matrix(b_train, np.zeros(300)),
)
"""


@pytest.fixture(scope="module")
def chapter8(tmp_path_factory):
    tasks = f"task_1 = {source('chapter8', 'task-w')!r}\ntask_2 = {source('chapter8', 'task-predictions')!r}\n"
    return execute("chapter8", tmp_path_factory.mktemp("chapter8"), tasks + CHAPTER8_PROBE)


@pytest.fixture(scope="module")
def breast_cancer(tmp_path_factory):
    return execute("breast_cancer", tmp_path_factory.mktemp("breast_cancer"), BREAST_CANCER_PROBE)


@pytest.mark.parametrize("name", ["chapter8", "breast_cancer"])
def test_notebook_is_valid_and_saved_without_outputs(name):
    notebook = read(name)
    nbformat.validate(notebook)
    assert (notebook.nbformat, notebook.nbformat_minor) == (4, 5)
    assert notebook.metadata.kernelspec.name == "python3"
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a", [-0.77933919, -0.85054813]),
        ("m", [1.03911892, 1.13406417]),
        ("start", [3**0.5 / 2, 0.5]),
        ("g_start", 2.5671370685019306),
        ("exact_fruit", [0.6755692, 0.73729658]),
        ("blue_centre", [-0.90404555, 0.81649658]),
        ("pink_centre", [0.90404555, -0.81649658]),
    ],
)
def test_chapter8_exact_figures(chapter8, name, expected):
    assert_allclose(chapter8[name], expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("result", [0.67569856, 0.73717806]), ("w_fruit", [0.67569856, 0.73717806]), ("w", [0.74212421, -0.67026249])],
)
def test_slsqp_stops_where_the_course_says(chapter8, name, expected):
    assert_allclose(chapter8[name], expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(("name", "slope", "places"), [("fruit_boundary", -0.92, 2), ("exercise_boundary", 1.107, 3)])
def test_boundary_is_drawn_and_labelled_with_its_slope(chapter8, name, slope, places):
    drawn = chapter8[name]["slope"]
    assert round(drawn, places) == slope
    assert f"= {drawn:.3f}" in chapter8[name]["legend"]


def test_colours_are_right_for_either_sign_of_w(chapter8):
    assert chapter8["predictions"] == chapter8["negated"] == ["blue"] * 3 + ["pink"] * 3


def test_exercise_solution_works_on_points_that_the_boundary_does_not_separate(chapter8):
    other = chapter8["other"]
    points = np.column_stack([other["x1"], other["x2"]])
    gap = (points[3:].mean(axis=0) - points[:3].mean(axis=0)) / points.std(axis=0)
    assert_allclose(np.sign(gap @ other["w"]) * np.array(other["w"]), gap / np.linalg.norm(gap), atol=5e-3)
    assert other["predictions"] == ["blue", "blue", "pink", "pink", "pink", "pink"]


@pytest.mark.parametrize(
    ("name", "shape", "digest"),
    [
        ("train_A.data", (300, 30), "4ecce0246ccfb4b1"),
        ("train_b.data", (300,), "13e42558e5237525"),
        ("validate_A.data", (260, 30), "314a1fcfdbd01224"),
        ("validate_b.data", (260,), "e898069b5e8ead70"),
    ],
)
def test_data_files_are_the_courses_own(name, shape, digest):
    assert hashlib.sha256((DATA / name).read_bytes()).hexdigest().startswith(digest)
    assert np.loadtxt(DATA / name).shape == shape


def test_data_keeps_its_credit():
    for text in (DATA / "CREDIT.txt").read_text(encoding="utf-8"), source("breast_cancer", "data-text"):
        for words in "Wolberg", "Mangasarian", "Street", "UCI Machine Learning Repository", "CC BY 4.0":
            assert words in text


@pytest.mark.parametrize(
    ("name", "expected", "rtol"),
    [
        ("w_descent", [0.000426997, 0.000741817, 0.002548876, 0.001687946, 0.000003523], 0),
        # The last digits depend on the linear algebra library, as A is ill-conditioned.
        ("w_qr", [0.869921844, -0.024313948, -0.062679561, -0.003274619, -12.298417038], 1e-8),
    ],
)
def test_weights(breast_cancer, name, expected, rtol):
    weights = np.array(breast_cancer[name])
    assert weights.shape == (30,)
    assert_allclose(weights[[0, 1, 2, 3, 29]], expected, rtol=rtol, atol=1e-9)


def test_stability_limit_and_condition_number(breast_cancer):
    assert f"{breast_cancer['sigma_limit']:.2e}" == "3.67e-09"
    assert f"{breast_cancer['condition_number']:.1e}" == "1.3e+06"


@pytest.mark.parametrize(("name", "counts"), [("predictions_descent", (240, 10, 10)), ("predictions_qr", (252, 6, 2))])
def test_predictions_are_for_the_validation_rows(breast_cancer, name, counts):
    predicted, truth = np.array(breast_cancer[name]), np.loadtxt(DATA / "validate_b.data")
    assert predicted.shape == truth.shape
    assert set(predicted) == {-1, 1}
    assert (sum(predicted == truth), sum(predicted < truth), sum(predicted > truth)) == counts


@pytest.mark.parametrize(
    ("cell", "title", "counts", "matrix"),
    [
        ("errors-descent", "Descent, training", (274, 5, 21), [[125, 21], [5, 149]]),
        ("errors-descent", "Descent, validation", (240, 10, 10), [[50, 10], [10, 190]]),
        ("errors-qr", "QR, training", (286, 1, 13), [[133, 13], [1, 153]]),
        ("errors-qr", "QR, validation", (252, 6, 2), [[58, 2], [6, 194]]),
    ],
)
def test_printed_counts_and_confusion_matrix(breast_cancer, cell, title, counts, matrix):
    blocks = breast_cancer["printed"][cell].split("\n\n")
    summary, header, malignant, benign = next(block for block in blocks if block.startswith(title)).splitlines()
    correct, safe, critical = counts
    assert summary.startswith(f"{title}: {correct} correct")
    assert summary.endswith(f" {safe} safe, {critical} critical")
    assert header.split() == ["called", "malignant", "called", "benign"]
    assert malignant.split() == ["truly", "malignant", *map(str, matrix[0])]
    assert benign.split() == ["truly", "benign", *map(str, matrix[1])]


def test_weight_table_follows_the_order_of_the_columns(breast_cancer):
    assert breast_cancer["table"] == [[10 * statistic + feature for statistic in range(3)] for feature in range(10)]


@pytest.mark.parametrize("method", ["descent", "qr"])
def test_printed_weights_stand_beside_their_names(breast_cancer, method):
    header, *lines = breast_cancer["printed"][f"table-{method}"].splitlines()
    rows = [line.rsplit(maxsplit=3) for line in lines]
    assert header.split() == ["mean", "standard", "error", "worst"]
    assert ", ".join(row[0] for row in rows) == (
        "radius, texture, perimeter, area, smoothness, compactness, "
        "concavity, concave points, symmetry, fractal dimension"
    )
    by_column = [float(row[1 + statistic]) for statistic in range(3) for row in rows]
    assert_allclose(by_column, breast_cancer[f"w_{method}"], rtol=1e-5)


def test_a_score_of_exactly_zero_is_benign(breast_cancer):
    assert breast_cancer["classes_at_zero"] == [1] * 260
    assert breast_cancer["confusion_at_zero"] == [[0, 146], [0, 154]]
