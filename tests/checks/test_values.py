"""What a value check can hold and compare."""

import datetime as dt
import subprocess
import sys
from contextlib import closing

import msgspec
import numpy as np
import pandas as pd
import pytest
import sympy as sp
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from corpus import as_bytes
from grader.batch.grading import Grader, Settings
from grader.checks.matchers import by_kind, classes, close, exact, rows, symbolic, up_to_sign
from grader.checks.values.forms import Table, as_plain, as_result, forms_of_answer, preview, shape_of
from grader.execute.inside.channel import packed
from grader.execute.messages import Found, Packed
from grader.files import write_tree
from grader.words.wording import worded
from support import passed, task

NAN, INF, DEFAULT, ANY = np.nan, np.inf, by_kind(), rows("any order")
x, y, C = sp.symbols("x y C")
p, n, f = sp.Symbol("p", positive=True), sp.Symbol("n", integer=True), sp.Function("f")


def sent(value):
    data = msgspec.json.decode(msgspec.json.encode(packed(value)), type=Packed | list[Packed])
    return Found(None, data).value()


def passes(value, reference, matcher=DEFAULT):
    """As a variable, by way of the report."""
    right = sent(as_plain(reference))
    assert matcher.matches(right, right)
    forms = [sent(form) for form in forms_of_answer(value, {shape_of(right)})]
    assert all(worded(matcher.difference(form, right)) and preview(form) for form in forms)
    is_right = any(shape_of(form) == shape_of(right) and matcher.matches(form, right) for form in forms)
    assert not is_right or any(matcher.confirms(form, right) for form in forms)
    return is_right


def agree(value, reference, matcher=DEFAULT):
    """A variable and a function's result get the same verdict."""
    is_right = passes(value, reference, matcher)
    assert matcher.matches(sent(as_result(value)), as_result(reference)) == is_right
    return is_right


GAMES = pd.DataFrame(
    {
        "team": list("bacabc"),
        "day": pd.to_datetime(["2024-01-05", "2024-02-01"] * 3),
        "goals": [1, 4, 2, 3, 5, 9],
    }
)
TOTALS = GAMES.groupby("team").goals.sum()
BY_DAY = GAMES.groupby(["team", "day"]).goals.sum()
PIVOT = GAMES[1:].pivot_table(index="team", columns="day", values="goals")
NOON = pd.Timestamp("2024-01-05 12:00")


@pytest.mark.parametrize(
    ("value", "reference", "right"),
    [
        ([1, None, 3], np.array([1, NAN, 3]), True),
        ([None, 2.0], [NAN, 2.0], True),
        ([1, 0, 3], [1, NAN, 3], False),
        ([1, INF], [1, NAN], False),
        ([1, -INF], [1, INF], False),
        ([1.5, INF], [1, INF], False),
        (pd.Series([10**17, None], dtype="Int64"), [10**17, None], True),
        (pd.Series([10**17 + 1, None], dtype="Int64"), pd.Series([10**17, None], dtype="Int64"), False),
        (pd.Series([True, None], dtype="boolean"), [True, None], True),
        (pd.Series(["a", None], dtype="category"), pd.Series(["a", pd.NA], dtype="string"), True),
        (["a", "nan"], ["a", NAN], False),
        (["a", ""], ["a", None], False),
        ([("a", NAN), ("b", 2)], [("a", None), ("b", 2)], True),
        (dt.date(2024, 1, 5), pd.Timestamp("2024-01-05"), True),
        (np.datetime64("2024-01-05T12", "h"), NOON, True),
        (NOON + pd.Timedelta("1s"), NOON, False),
        (NOON.tz_localize("UTC"), NOON, False),
        (NOON.tz_localize("UTC"), dt.datetime(2024, 1, 5, 12, tzinfo=dt.UTC), True),
        (pd.Period("2024-01"), "2024-01", True),
        (pd.Period("2024-02"), pd.Period("2024-01"), False),
        (np.timedelta64(36, "h"), pd.Timedelta(days=1.5), True),
        ([NOON, pd.NaT], np.array([NOON, "NaT"], "datetime64[s]"), True),
        (GAMES.astype({"day": "datetime64[s]", "team": "category", "goals": "Int64"}), GAMES, True),
        (GAMES.assign(day=GAMES.day.dt.date), GAMES, True),
        (TOTALS.to_frame(), TOTALS, True),
        (TOTALS.reset_index(), TOTALS, True),
        (TOTALS, TOTALS.to_frame(), True),
        (TOTALS.rename(None), TOTALS.reset_index(), True),
        (TOTALS + 1, TOTALS.to_frame(), False),
        (TOTALS.to_frame() + 1, TOTALS, False),
        (TOTALS.to_frame().assign(more=1), TOTALS, False),
        (BY_DAY.reset_index(), BY_DAY, True),
        (BY_DAY, BY_DAY.reset_index(), True),
        (GAMES.groupby("day").size(), GAMES.day.value_counts(), True),
        (GAMES[1:].groupby(["team", "day"]).goals.mean().unstack(), PIVOT, True),
        (GAMES[1:].pivot_table(index="team", columns="day", values=["goals"]).reset_index(), PIVOT, True),
        (pd.Series([5, 5, 7]).value_counts(), pd.Series([4, 4, 7]).value_counts(), False),
        ({1: 1, 0: 2}, pd.Series([0, 0, 1]).value_counts(), True),
        (pd.Series([0, 1, 1]).value_counts().sort_index(), pd.Series([0, 1, 1]).value_counts(), True),
        (GAMES[["day"]].value_counts(), GAMES.day.value_counts(), True),
        (PIVOT.fillna(0), PIVOT, False),
        (PIVOT, PIVOT.rename_axis(None), True),
        (PIVOT.set_axis(list("xyz")), PIVOT.rename_axis(None), False),
        ({"b", "a"}, frozenset("ab"), True),
        ({0.1 + 0.2, 1}, {0.3, 1}, True),
        ({1, 2, 3}, {1, 2}, False),
        ([1, 2], {1, 2}, False),
        (set(), set(), True),
        ({(2, "b"), (1, "a")}, {(1, "a"), (2, "b")}, True),
        ({(2, "a"), (1, "b")}, {(1, "a"), (2, "b")}, False),
        (([1], np.array([2, 3])), [[1], [2, 3]], True),
        ([[1, 2], [3]], [[1], [2, 3]], False),
        ({"a": {"b": [None, 0.1 + 0.2]}}, {"a": {"b": [NAN, 0.3]}}, True),
        ({"a": {"b": [0, 0.3]}}, {"a": {"b": [NAN, 0.3]}}, False),
        ([2.0, 1 + 2j], np.array([[2 + 0j], [1 + 2j]]), True),
        ([2, 1 - 2j], [2, 1 + 2j], False),
        ([2, 1], [2, 1 + 2j], False),
        ([[2, 0], [1, 2]], [2, 1 + 2j], False),
        (1e-12 + 3j, 3j, True),
        (np.fft.ifft(np.fft.fft([0.1, 0.2, 0.7, 0, 3, 1, 2]) + 1e-15j), [0.1, 0.2, 0.7, 0, 3, 1, 2], True),
        ([1.0, 2.0], [1 + 1e-17j, 2], True),
        (GAMES.describe().iloc[:, ::-1], GAMES.describe(), True),
        (GAMES[1:].describe(), GAMES.describe(), False),
        (GAMES[:0], GAMES[:0], True),
        (GAMES[:0], GAMES, False),
    ],
)
def test_kinds_of_value(value, reference, right):
    assert agree(value, reference) == right


@pytest.mark.parametrize("placeholder", [None, ..., len, [object()]])
def test_what_is_no_data_is_no_answer(placeholder):
    with pytest.raises((TypeError, ValueError)):
        as_plain(placeholder)


def test_only_a_strict_matcher_tells_dates_from_text():
    text = GAMES.astype({"day": str})
    assert agree(text, GAMES)
    assert not agree(text, GAMES, by_kind(strict=True))


@seed(1)
@given(st.lists(st.sampled_from([1.0, 2.0, NAN, INF, -INF]), min_size=2, max_size=6), st.data())
def test_gaps_match_where_the_reference_has_them(reference, data):
    value = data.draw(st.permutations(reference))
    for matcher in DEFAULT, close(), exact():
        assert agree(value, reference, matcher) == np.array_equal(value, reference, equal_nan=True)
    assert agree(value, reference, ANY)


ROWS = st.lists(
    st.tuples(st.integers(0, 2), st.sampled_from([1.0, 1.00001, 5, NAN]), st.sampled_from(["a", "b", None])),
    min_size=2,
    max_size=8,
)


@seed(2)
@given(ROWS, st.data())
@pytest.mark.slow
def test_rows_are_a_multiset_within_the_tolerance(records, data):
    reference = pd.DataFrame(records, columns=["key", "size", "word"]).sort_values("key")
    value = reference.iloc[data.draw(st.permutations(range(len(records))))].replace({"size": {1.0: 1.00002}})
    assert agree(value, reference, ANY)
    assert agree(value, reference, rows("key")) == value.key.is_monotonic_increasing
    assert not agree(value.assign(size=[7, *value["size"][1:]]), reference, ANY)


TEAMS = pd.DataFrame({"name": list("hcfadgbe"), "goals": [7, 9, 7, 7, 3, 9, 7, 3]})
BY_GOALS = TEAMS.sort_values("goals", ascending=False, kind="stable")
BY_BOTH = TEAMS.sort_values(["goals", "name"], ascending=[False, True])


@pytest.mark.parametrize(
    ("value", "reference", "matcher", "right"),
    [
        (BY_BOTH, BY_GOALS, DEFAULT, True),
        (BY_GOALS[::-1], BY_GOALS, DEFAULT, False),
        (TEAMS, BY_GOALS, DEFAULT, False),
        (BY_GOALS.assign(name=TEAMS.name.to_numpy()), BY_GOALS, DEFAULT, False),
        (BY_BOTH.assign(more=1), BY_GOALS, DEFAULT, False),
        (BY_GOALS, BY_BOTH, rows("goals"), True),
        (BY_GOALS[:4], BY_BOTH[:4], rows(["goals", "name"]), False),
        (BY_BOTH.assign(id=BY_BOTH.index), BY_GOALS.assign(id=BY_GOALS.index), DEFAULT, True),
        (TOTALS, TOTALS.sort_values(), rows("goals"), False),
        (TOTALS.sort_values().to_frame(), TOTALS.sort_values(), rows("goals"), True),
        ([1, 2, 2], [2, 1, 1], ANY, False),
        ({"a", "b"}, ["b", "a"], ANY, True),
        ([[3, 4], [1, 2]], [[1, 2], [3, 4]], ANY, True),
        ([[2, 1], [3, 4]], [[1, 2], [3, 4]], ANY, False),
        (np.roots([1, 0, 0, 0, -16]), [2, -2, 2j, -2j], ANY, True),
        ([2j, -2j], [-2j, 2j], DEFAULT, False),
        ([2j, 2j], [-2j, 2j], ANY, False),
        ([-1, -2j], [1, 2j], up_to_sign(), True),
        ([1, -2j], [1, 2j], up_to_sign(), False),
        ([[4.5], [3], [1, 2]], [[1, 2], [3], [4.5]], ANY, True),
        ([[3], [2, 1]], [[1, 2], [3]], ANY, False),
        ([[3], [1, 2]], [[1, 2], [3]], DEFAULT, False),
        ({frozenset("c"), frozenset("ab")}, [{"a", "b"}, {"c"}], ANY, True),
        ([{"n": 2, (1, 2): "b"}, {"n": 1, (1, 2): "a"}], [{"n": 1, (1, 2): "a"}, {"n": 2, (1, 2): "b"}], ANY, True),
        ([{"n": 1, "id": "b"}, {"n": 2, "id": "a"}], [{"n": 1, "id": "a"}, {"n": 2, "id": "b"}], ANY, False),
        (TEAMS.groupby("goals").agg(list)[::-1], TEAMS.groupby("goals").agg(list), ANY, True),
        ([2.1, 1], [1, 2], rows("any order", close(atol=0.2)), True),
    ],
)
def test_row_order(value, reference, matcher, right):
    assert agree(value, reference, matcher) == right


@seed(3)
@given(st.lists(st.integers(0, 3), min_size=5, max_size=12), st.permutations("abcd"))
def test_classes(codes, names):
    named = [names[code] for code in codes]
    assert agree(named, codes, classes(names))
    assert agree(np.array(codes, float), named, classes(dict(enumerate(names))))
    assert not agree([(code + 1) % 4 for code in codes], named, classes(names))
    assert agree(named, codes, classes(any_names=True))
    assert not agree(list(range(len(codes))), codes, classes(any_names=True))
    assert agree([0] * len(codes), codes, classes(any_names=True)) == (len(set(codes)) == 1)


@pytest.mark.parametrize(
    ("value", "reference", "right"),
    [
        ((x + 1) ** 2, x**2 + 2 * x + 1, True),
        (sp.sin(2 * x), 2 * sp.sin(x) * sp.cos(x), True),
        (x, y, False),
        (x, sp.sqrt(x**2), False),
        (abs(x), sp.sqrt(x**2), True),
        (sp.sqrt(sp.Symbol("p") ** 2), p, True),
        (sp.log(x * y), sp.log(x) + sp.log(y), True),
        (2 * sp.log(x), sp.log(x**2), False),
        (sp.cos(sp.pi * sp.Symbol("n")), (-1) ** n, True),
        (1 / 3 * x, x / 3, True),
        (0.3333 * x, x / 3, False),
        (1e-34 * x, 2e-34 * x, False),
        (sp.Derivative(x**3, x), 3 * x**2, False),
        (sp.Integral(x, (x, 0, 2)), 2, False),
        (sp.Sum(x**n, (n, 0, 1)), 1 + x, False),
        (sp.sqrt(2), 2**0.5, True),
        (sp.Piecewise((x, x > 0), (0, True)), sp.Max(x, 0), True),
        (1 - sp.erfc(x), sp.erf(x), True),
        (sp.gamma(x + 1), x * sp.gamma(x), True),
        (sp.Eq(2 * y - 2, 4 * x), sp.Eq(y, 2 * x + 1), True),
        (y - 2 * x - 1, sp.Eq(y, 2 * x + 1), False),
        (sp.Eq(f(x).diff(x) - f(x), 0), sp.Eq(f(x), f(x).diff(x)), True),
        (-x < -2, x > 2, True),
        (x < 2, x > 2, False),
        (sp.Interval.open(0, sp.oo), sp.Interval(0, sp.oo), False),
        ([[x, 1], [0, y]], sp.Matrix([[x, 1], [0, y]]), True),
        (sp.Matrix([[x, 0], [1, y]]), sp.Matrix([[x, 1], [0, y]]), False),
        ([y, x], [x, y], False),
        ([sp.sqrt(y), -sp.sqrt(y)], sp.FiniteSet(sp.sqrt(y), -sp.sqrt(y)), True),
        ([1j, -1j], sp.solveset(x**2 + 1), True),
        ({y: C, x: 2 * C}, {x: C + C, y: C}, True),
        ({y: 2 * C, x: C}, {x: C + C, y: C}, False),
        ("x", x, False),
    ],
)
def test_expressions_are_compared_by_meaning(value, reference, right):
    assert agree(value, reference) == agree(value, reference, symbolic()) == right


@pytest.mark.parametrize(
    ("value", "reference", "options", "right"),
    [
        (sp.sin(x) ** 2 + C, -(sp.cos(x) ** 2), {"up_to_constant": True}, True),
        (sp.log(abs(x - 1)), sp.log(1 - x), {"up_to_constant": True}, True),
        (-sp.atan(1 / x), sp.atan(x), {"up_to_constant": True}, True),
        (x**2 + x, x**2, {"up_to_constant": True}, False),
        (x * y + y, x * y, {"up_to_constant": True}, False),
        (x * y + y, x * y, {"up_to_constant": "x"}, True),
        (sp.Integral(x, x), x**2 / 2, {"up_to_constant": True}, False),
        ([2, -2], sp.solve(x**2 - 4), {"any_order": True}, True),
        (sp.solveset(x**2 - 2), sp.solve(x**2 - 2), {}, True),
        (3.14159, sp.pi, {}, False),
    ],
)
def test_options_of_symbolic(value, reference, options, right):
    assert agree(value, reference, symbolic(**options)) == right


def test_a_tower_or_deep_nesting_is_merely_wrong():
    tower, deep = sp.Pow(9, sp.Pow(9, sp.Pow(9, x + 9))), x
    for _ in range(2000):
        deep = sp.Add(deep, 1, evaluate=False)
    for value in tower, deep:
        assert not DEFAULT.matches(sent(as_plain(value)), as_plain(x))


EVERY = [DEFAULT, ANY, classes(any_names=True), symbolic(True)]


@seed(4)
@settings(max_examples=400)
@given(st.sampled_from([[x, y], {1, 2}, [[1], [2, 3]], [1j, 2], TOTALS, BY_GOALS]), st.sampled_from(EVERY), st.data())
def test_a_forged_table_is_judged_without_an_error(reference, matcher, data):
    right = as_plain(reference)
    junk = st.sampled_from([np.array("x"), np.array([["x"]]), np.zeros(0), np.array([2**2000, NAN], object)])
    forged = right.holding(right | {data.draw(st.sampled_from(sorted(right.keys() - {"text"}))): data.draw(junk)})
    assert isinstance(sent(forged), Table)
    matcher.matches(forged, right)
    assert worded(matcher.difference(forged, right)) and preview(forged)


def test_sympy_is_not_imported_for_other_values():
    code = "import sys, grader.checks.matchers, grader.checks.values.forms as forms\n"
    code += "forms.as_plain([{1}]); print('sympy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


SOLVER = """
import pandas as pd, sympy as sp
from grader import answer, hidden, given
from grader.checks.matchers import rows, symbolic
goals = given([7.0, 9.0, 7.0, 3.0, 1.0])
def table(goals):
    days = pd.date_range("2024-01-01", periods=5)
    return pd.DataFrame({"team": ["a", "b", None, "a", "c"], "day": days, "goals": goals})
@answer(points=1, match=rows("any order"), pinned=True)
def games(goals): return table(goals)
@answer(points=1)
def totals(goals): return table(goals).groupby("team").goals.sum()
@answer(points=1)
def pairs(goals): return {(goals[0], "x"), (goals[1], "y")}
@answer(points=1, match=symbolic(up_to_constant=True), confirm=False)
def area(): return sp.sin(sp.Symbol("x")) ** 2
@hidden
def draw(rng): return {"goals": rng.uniform(1, 9, 5).round(2).tolist()}
"""
OPENING = """import pandas as pd, sympy as sp
goals = [7.0, 9.0, 7.0, 3.0, 1.0]
x = sp.Symbol("x")
df = pd.DataFrame({"team": ["a", "b", None, "a", "c"], "day": pd.date_range("2024-01-01", periods=5), "goals": goals})
"""
RIGHT = """games = df.sort_values("goals")
totals = df.groupby("team", as_index=False).goals.sum()
pairs = set(zip(goals, "xy"))
area = -sp.cos(2 * x) / 2"""
WRONG = """games = df.fillna("")
totals = df.groupby("team", as_index=False).goals.max()
pairs = set(zip(goals, "yx"))
area = 9 ** 9 ** 9 ** (x + 9)"""


@pytest.mark.slow
def test_through_the_sandbox(tmp_path):
    write_tree(tmp_path / "reference", {"league/solver.py": SOLVER.encode()})
    with closing(Grader(Settings(course=tmp_path, secret=b"tests"))) as grader:
        right, wrong = (grader.grade(task(as_bytes([OPENING, cell]), "league")).row for cell in (RIGHT, WRONG))
    assert (right.status, passed(right)) == ("graded", {"games", "totals", "pairs", "area"})
    assert (wrong.status, passed(wrong)) == ("graded", set())
    assert "9**(9**(9**(x + 9)))" in repr(wrong)
    assert "sin(" not in repr(wrong)
