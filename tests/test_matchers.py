import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader import close, exact, labels, up_to_scale, up_to_sign
from grader.checks.matchers import custom

vectors = st.lists(st.floats(0.01, 100) | st.floats(-100, -0.01), min_size=2, max_size=8).map(np.array)
EVERY = [close(), exact(), up_to_sign(), up_to_scale(), labels(), custom(lambda *_: True)]


@pytest.mark.parametrize("matcher", EVERY)
@given(reference=vectors, flaw=st.sampled_from([np.nan, np.inf, -np.inf]))
def test_only_a_finite_value_of_the_right_shape_can_pass(matcher, reference, flaw):
    assert matcher.matches(reference.copy(), reference)
    for value in (np.r_[flaw, reference[1:]], reference[:1], np.array(reference[0]), np.tile(reference, (2, 1))):
        assert not matcher.matches(value, reference)
        assert not matcher.confirms(value, reference)
        assert matcher.explain(value, reference)


@given(reference=vectors, factor=st.floats(1.2, 1e6))
def test_sign_and_scale(reference, factor):
    assert up_to_sign().matches(-reference, reference)
    assert not close().matches(-reference, reference)
    assert not up_to_sign().matches(factor * reference, reference)
    assert up_to_scale().matches(-factor * reference, reference)
    assert not up_to_scale().matches(0 * reference, reference)


def test_tolerance_scales_with_the_reference_and_not_the_answer():
    assert not close(rtol=1).matches(np.array([1e9, 1e9]), np.array([1.0, 1.0]))
    assert close().matches(np.array(1e-12), np.array(0.0))
    assert not close().matches(np.array(1e-3), np.array(0.0))


@pytest.mark.parametrize(
    ("value", "strict", "either"),
    [
        (["No", " YES", "yes"], True, True),
        (["yes", "no", "no"], False, False),
        (["no", "yes", "maybe"], False, False),
        ([-1.0, 1, 1], True, True),
        ([False, True, True], True, True),
        ([0.0, 1, 1], True, True),
        ([-0.3, 0, 7], True, True),
        ([0.3, -2, -7], False, True),
        ([1.0, 1, 1], False, False),
    ],
)
def test_labels(value, strict, either):
    reference = np.array(["no", "yes", "yes"])
    assert labels(["no"], ["yes"]).matches(np.array(value), reference) == strict
    assert labels(["no"], ["yes"], either_sign=True).matches(np.array(value), reference) == either


def test_tables_match_by_column_name():
    table = {"name": np.array(["a", "b"]), "mean": np.array([1.0, 2.0])}
    assert close().matches({"mean": np.array([1.00001, 2]), "name": table["name"], "more": np.zeros(2)}, table)
    assert "under mean" in close().explain({**table, "mean": np.array([1.0, 3])}, table)
    assert close().explain({"name": table["name"]}, table) == "lacks mean"
