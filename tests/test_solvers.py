"""The reference solvers, held to the lessons' figures, and their hidden draws."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from grader.course import draws
from grader.course.locate import load_course
from support import ROOT

COURSE = load_course(ROOT)
LDA, CANCER = COURSE["chapter8"], COURSE["breast_cancer"]


def test_chapter8_figures():
    assert_allclose(LDA.published.expected["w"], [0.74212742, -0.67025882], atol=1e-8)
    assert LDA.published.expected["predictions"].tolist() == ["blue"] * 3 + ["pink"] * 3
    unscaled, fisher, minimised, gap, fruit = LDA.published.mistaken["w"]
    assert_allclose(unscaled, [0.9906, -0.1366], atol=5e-5)
    assert len(set(LDA.published.inputs["points"] @ unscaled > 0)) == 1
    assert_allclose(fisher, [0.8377, -0.5462], atol=5e-5)
    assert round(np.degrees(np.arccos(fisher @ LDA.published.expected["w"]))) == 9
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

    data, w = CANCER.published.inputs, CANCER.published.expected[name]
    assert_allclose([*w[:4], w[29]], [*first, last], atol=2e-9)
    assert counts(np.where(data["train_A"] @ w >= 0, 1, -1), data["train_b"]) == training
    assert counts(CANCER.published.expected[name.replace("w_", "predictions_")], data["validate_b"]) == validation


def test_cancer_conditioning():
    A = CANCER.published.inputs["train_A"]
    assert np.linalg.cond(A) == pytest.approx(1.3e6, rel=0.04)
    assert 2 / np.linalg.norm(A, 2) ** 2 == pytest.approx(3.67e-9, rel=0.002)


@pytest.mark.parametrize("secret", range(5))
def test_cancer_tolerance_parts_sound_methods_from_near_misses(secret):
    data, matcher = draws.draw(CANCER, bytes([secret])), CANCER.answers["w_qr"].match
    A, b, descent = data.inputs["train_A"], data.inputs["train_b"], data.expected["w_descent"]
    Q, R = np.linalg.qr(A.astype("float32"))
    assert matcher.matches(np.linalg.solve(R, Q.T @ b.astype("float32")).astype(float), data.expected["w_qr"])
    assert matcher.matches(np.linalg.solve(A.T @ A, A.T @ b), data.expected["w_qr"])
    assert not matcher.matches(np.linalg.solve(A.T @ A + 1e-3 * np.eye(30), A.T @ b), data.expected["w_qr"])
    assert not matcher.matches(np.where(abs(descent) < 1e-6, 0, descent), descent)


@pytest.mark.parametrize("secret", range(20))
def test_chapter8_draws_are_fair_and_telling(secret):
    data = draws.draw(LDA, bytes([secret]))
    points, w = data.inputs["points"], data.expected["w"]
    z = (points - points.mean(0)) / points.std(0)
    on_circle = {"type": "eq", "fun": lambda v: np.linalg.norm(v) - 1}
    result = minimize(lambda v: -abs(v @ (z[3:].mean(0) - z[:3].mean(0))), [3**0.5 / 2, 0.5], constraints=on_circle)
    assert LDA.answers["w"].match.matches(result.x, w)
    assert np.linalg.norm(w - LDA.published.expected["w"]) > 0.15
    assert (data.expected["predictions"] != data.inputs["label"]).any()
    assert abs(z @ w).min() > 0.04


@pytest.mark.parametrize("assignment", COURSE.values())
def test_the_secret_alone_decides_the_draw(assignment):
    one, again, other = (repr(draws.draw(assignment, secret).inputs) for secret in (b"a", b"a", b"b"))
    assert one == again != other
