"""The reference solvers, held to the lessons' figures, and their hidden draws."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from grader.course.data.draws import Draws
from grader.course.locate import Course
from support import ROOT

COURSE = {each.name: each for each in Course(ROOT).chosen([])}
LDA, CANCER = COURSE["chapter8"], COURSE["breast_cancer"]


def test_chapter8_figures():
    assert_allclose(LDA.published.references.values["w"].value, [0.74212742, -0.67025882], atol=1e-8)
    assert LDA.published.references.values["predictions"].value.tolist() == ["blue"] * 3 + ["pink"] * 3
    unscaled, fisher, minimised, gap, fruit = LDA.published.references.values["w"].mistakes
    assert_allclose(unscaled, [0.9906, -0.1366], atol=5e-5)
    assert len(set(LDA.published.inputs["points"] @ unscaled > 0)) == 1
    assert_allclose(fisher, [0.8377, -0.5462], atol=5e-5)
    assert round(np.degrees(np.arccos(fisher @ LDA.published.references.values["w"].value))) == 9
    assert_allclose(minimised @ gap, 0, atol=1e-12)
    assert_allclose(gap / 2, [0.90404555, -0.81649658], atol=1e-8)
    assert_allclose(fruit, [0.6755692, 0.73729658], atol=1e-8)


@pytest.mark.parametrize(
    ("name", "first", "last", "training", "validation"),
    [
        ("w_descent", [0.000426997, 0.000741817, 0.002548876, 0.001687946], 0.000003523, (274, 5, 21), (240, 10, 10)),
        ("w_qr", [0.869921844, -0.024313948, -0.062679561, -0.003274619], -12.298417038, (286, 1, 13), (252, 6, 2)),
    ],
)
def test_cancer_figures(name, first, last, training, validation):
    def counts(predictions, truth):
        return (predictions == truth).sum(), (predictions < truth).sum(), (predictions > truth).sum()

    data, w = CANCER.published.inputs, CANCER.published.references.values[name].value
    assert_allclose([*w[:4], w[29]], [*first, last], atol=2e-9)
    assert counts(np.where(data["train_A"] @ w >= 0, 1, -1), data["train_b"]) == training
    assert (
        counts(CANCER.published.references.values[name.replace("w_", "predictions_")].value, data["validate_b"])
        == validation
    )


def test_cancer_conditioning():
    A = CANCER.published.inputs["train_A"]
    assert np.linalg.cond(A) == pytest.approx(1.3e6, rel=0.04)
    assert 2 / np.linalg.norm(A, 2) ** 2 == pytest.approx(3.67e-9, rel=0.002)


@pytest.mark.parametrize("secret", range(5))
def test_cancer_tolerance_parts_sound_methods_from_near_misses(secret):
    data, matcher = Draws(CANCER, bytes([secret]))[0], CANCER.checks["w_qr"].matcher
    A, b, descent = data.inputs["train_A"], data.inputs["train_b"], data.references.values["w_descent"].value
    Q, R = np.linalg.qr(A.astype("float32"))
    assert matcher.matches(
        np.linalg.solve(R, Q.T @ b.astype("float32")).astype(float), data.references.values["w_qr"].value
    )
    assert matcher.matches(np.linalg.solve(A.T @ A, A.T @ b), data.references.values["w_qr"].value)
    assert not matcher.matches(
        np.linalg.solve(A.T @ A + 1e-3 * np.eye(30), A.T @ b), data.references.values["w_qr"].value
    )
    assert not matcher.matches(np.where(abs(descent) < 1e-6, 0, descent), descent)


@pytest.mark.parametrize("secret", range(20))
def test_chapter8_draws_are_fair_and_telling(secret):
    data = Draws(LDA, bytes([secret]))[0]
    points, w = data.inputs["points"], data.references.values["w"].value
    z = (points - points.mean(0)) / points.std(0)
    on_circle = {"type": "eq", "fun": lambda v: np.linalg.norm(v) - 1}
    result = minimize(lambda v: -abs(v @ (z[3:].mean(0) - z[:3].mean(0))), [3**0.5 / 2, 0.5], constraints=on_circle)
    assert LDA.checks["w"].matcher.matches(result.x, w)
    assert np.linalg.norm(w - LDA.published.references.values["w"].value) > 0.15
    assert (data.references.values["predictions"].value != data.inputs["label"]).any()
    assert abs(z @ w).min() > 0.025


@pytest.mark.parametrize("assignment", COURSE.values())
def test_the_secret_alone_decides_the_draw(assignment):
    one, again, other = (repr(Draws(assignment, secret)[0].inputs) for secret in (b"a", b"a", b"b"))
    assert one == again != other


def standardised(points):
    return (points - points.mean(0)) / points.std(0)


# Each splits the published points rightly. The solver's draw knows of only the first two.
WRONG_METHODS = {
    "a threshold of 0.1": lambda z, w: z @ w - 0.1,
    "the median as threshold": lambda z, w: z @ w - np.median(z @ w),
    "a fixed direction": lambda z, w: z @ [2, -1],
    "least squares": lambda z, w: z @ np.linalg.lstsq(z, [-1] * 3 + [1] * 3)[0],
    "the classes' medians": lambda z, w: z @ (np.median(z[3:], 0) - np.median(z[:3], 0)),
    "centring on the median": lambda z, w: (z - np.median(z, 0)) @ w,
}


@pytest.mark.parametrize("secrets", [10, pytest.param(1000, marks=pytest.mark.slow)])
def test_wrong_methods_pass_under_fewer_than_1_secret_in_100(secrets):
    check, passes = LDA.checks["predictions"], Counter()

    def is_right(method, data):
        values = data.references.values
        scores = method(standardised(data.inputs["points"]), values["w"].value)
        return check.matcher.confirms(scores, values["predictions"].value)

    assert all(is_right(method, LDA.published) for method in WRONG_METHODS.values())
    for secret in range(secrets):
        draws = Draws(LDA, str(secret).encode())
        for name, method in WRONG_METHODS.items():
            passes[name] += all(is_right(method, draws[number]) for number in range(check.draws))
    assert max(passes.values()) < secrets / 100, passes
