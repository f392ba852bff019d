"""Every labelled notebook gets its verdict."""

from contextlib import closing

import pytest

from corpus import acceptance, as_bytes, edges, right_cancer, right_chapter8, saved, wrong
from grader.batch.grading import Grader, Settings
from grader.course.data.draws import Draws
from support import ROOT, passed, task

EVERY = [*acceptance.CASES, *right_chapter8.CASES, *right_cancer.CASES, *wrong.CASES, *edges.CASES]
# These lack an answer, have no saved outputs, and raise an error that another machine might not.
WAITING = {"typoinoneplot": ["library_name"], "addsafontfile": ["file"], "unzipsinpython": ["file"]}


def assert_verdict(grader, case):
    row = grader.grade(task(as_bytes(case.cells), case.assignment)).row
    assert {name: name in passed(row) for name in case.verdict} == case.verdict, (case.student, row)
    assert [cause.kind for cause in row.causes] == WAITING.get(case.student, []), (case.student, row)
    assert row.status == ("review" if case.student in WAITING else "graded"), (case.student, row)


def sampled(cases):
    """Three in four are left to the slow tests."""
    return [pytest.param(case, marks=[pytest.mark.slow] * bool(number % 4)) for number, case in enumerate(cases)]


@pytest.mark.parametrize("case", sampled(EVERY), ids=lambda case: f"{case.assignment}-{case.student}")
def test_verdict(grader, case):
    assert_verdict(grader, case)


@pytest.fixture(scope="module")
def other_course():
    with closing(Grader(Settings(course=ROOT / "tests/corpus/course", secret=b"tests"))) as grader:
        yield grader


def slow_if_all_is_right(case):
    return pytest.param(case, id=case["student"], marks=[pytest.mark.slow] * all(case["checks"].values()))


@pytest.mark.parametrize("case", [slow_if_all_is_right(case) for case in saved.CASES])
def test_saved_notebook(grader, other_course, case):
    course = grader if case["assignment"] in grader.course.names else other_course
    row = course.grade(task(saved.content(case), case["assignment"])).row
    assert row.status == "graded" or (row.status, case["review"]) == ("review", "allowed"), row
    decided = {check.id: check.passed for check in row.checks if not check.undecided and check.id in case["checks"]}
    assert decided.items() <= case["checks"].items(), row


@pytest.mark.slow
@pytest.mark.parametrize("secret", range(100))
def test_verdicts_hold_under_any_secret(secret):
    with closing(Grader(Settings(course=ROOT, secret=bytes([secret])))) as grader:
        for case in EVERY if secret < 20 else acceptance.CASES:
            assert_verdict(grader, case)


@pytest.mark.slow
def test_other_classifiers_pass_for_predictions_under_fewer_than_1_secret_in_100(grader):
    from sklearn import linear_model, naive_bayes, neighbors, svm

    models = [svm.SVC(kernel="linear"), svm.SVC(), naive_bayes.GaussianNB(), neighbors.KNeighborsClassifier(3)]
    models += [linear_model.LogisticRegression(), linear_model.RidgeClassifier(), neighbors.KNeighborsClassifier(5)]
    assignment, secrets = grader.course.load("chapter8"), 400

    def agrees(model, data):
        points = data.inputs["points"]
        z = (points - points.mean(axis=0)) / points.std(axis=0)
        return (model.fit(z, data.inputs["label"]).predict(z) == data.references.values["predictions"].value).all()

    every = [Draws(assignment, secret.to_bytes(2)) for secret in range(secrets)]
    for model in models:
        lucky = sum(
            all(agrees(model, draws[n]) for n in range(assignment.checks["predictions"].draws)) for draws in every
        )
        assert lucky < secrets / 100, model
