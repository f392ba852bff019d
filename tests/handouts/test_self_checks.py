"""Self-check cells: what they say to a student, what they keep from one, and that grading ignores them."""

import ast
import collections
import contextlib
import datetime
import functools
import io
import json
import pickle
import re
import subprocess
import sys
from dataclasses import dataclass, replace

import nbformat
import numpy as np
import pandas as pd
import pytest
import sympy

from corpus.acceptance import DESCENT
from grader.checks.comparing.cut import differs_only_at_the_cut
from grader.checks.kinds import test as tests
from grader.checks.kinds.function import FunctionCheck
from grader.checks.kinds.score import Score, accuracy
from grader.checks.kinds.simulation import Simulation
from grader.checks.kinds.value import ValueCheck
from grader.checks.matchers import (
    Matcher,
    by_kind,
    classes,
    close,
    custom,
    exact,
    labels,
    rows,
    symbolic,
    up_to_scale,
    up_to_sign,
)
from grader.checks.needs import Calls, Case, Needs
from grader.checks.references import Call, KnownMistake, Reference, References
from grader.checks.source.selfcheck import checked_name
from grader.checks.values.forms import as_plain, as_result, forms_of_answer, preview, shape_of
from grader.course.lessons.lesson import Lesson
from grader.course.locate import Course
from grader.execute import portable
from grader.execute.job import Job
from grader.files import read_tree, write_tree
from grader.handouts.checkcells import cells_for, helper_source
from grader.handouts.literals import Speller
from grader.handouts.positions import handout_ids, with_self_checks
from grader.handouts.release import notebook_bytes, released
from grader.intake.notebook import Cell, as_the_student_wrote_it, code_of
from grader.limits import Limits
from support import ROOT, course_of, errors, lesson, printed, run, solved

X_CHECK = {"name": "x", "label": "", "points": 1}
STUB = "# YOUR CODE HERE\nraise NotImplementedError"
W = "z = np.c_[x1, x2]; z = z / z.std(0); v = z[3:].mean(0) - z[:3].mean(0); w = v / np.hypot(*v)"
PREDICTIONS = "predictions = np.where((z - z.mean(0)) @ w > 0, 'pink', 'blue')"


def both_cells(check, references):
    top, lines = cells_for([check], references, [])
    return lines and f"{top}\n{lines[check.name]}"


def value_cell(right, matcher=None, mistakes=(), **fields):
    hints = [KnownMistake(f"Hint {number}.") for number in range(len(mistakes))]
    check = ValueCheck(**X_CHECK, matcher=matcher or by_kind(), mistakes=hints, **fields)
    return both_cells(check, References({"x": Reference(as_plain(right), list(map(as_plain, mistakes)), [], None)}))


def function_cell(function, calls, mistake=None):
    made = []
    for arguments in calls:
        try:
            result = function(*arguments)
        except ValueError:
            made.append(Call(arguments, as_result(None), "", [], raises="ValueError"))
        else:
            wrong = [as_result(mistake(*arguments))] if mistake else []
            made.append(Call(arguments, as_result(result), preview(result), wrong))
    hints = [KnownMistake("A hint.")] if mistake else []
    check = FunctionCheck(**X_CHECK, matcher=by_kind(strict=True, atol=1e-12), mistakes=hints)
    return both_cells(check, References(calls={"x": made}))


@functools.lru_cache(maxsize=4)
def compiled(cell):
    return compile(cell, "<cell>", "exec")


def said(cell, **variables):
    """What it prints, or "FAILED" and why. It must leave the student's names alone."""
    scope = dict(variables)
    try:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(compiled(cell), scope)
    except AssertionError as error:
        return f"FAILED {error}"
    assert scope.keys() - {"__builtins__", "_self_check"} == variables.keys()
    assert all(scope[name] is value for name, value in variables.items())
    return output.getvalue()


def verdict(cell, value, matcher, right):
    """What the cell says, once that is known not to contradict the grader."""
    words, is_right = said(cell, x=value), distance(matcher, value, right) <= 1
    outcome = "wrong" if words.startswith("FAILED") else "unsure" if "cannot tell" in words else "right"
    assert outcome != ("wrong" if is_right else "right"), (right, value, words)
    return outcome


def passes(cell, value):
    return not said(cell, x=value).startswith("FAILED")


def distance(matcher, value, right):
    """As the grader judges a task's name."""
    right = as_plain(right)
    forms = [each for each in forms_of_answer(value, {shape_of(right)}) if shape_of(each) == shape_of(right)]
    fitting = [form for form in forms if matcher.distance(form, right) > 1 or matcher.has_asked_form(form, right)]
    return min((matcher.distance(form, right) for form in fitting), default=np.inf)


MATCHERS = [
    by_kind(),
    by_kind(digits=3),
    close(),
    close(rtol=0.1),
    close(rtol=0, atol=0.01),
    close(1e-3, floor=1e-5),
    exact(),
]


@pytest.mark.parametrize("matcher", [*MATCHERS, up_to_sign(), up_to_scale()], ids=repr)
def test_it_agrees_with_the_grader_on_numbers(matcher):
    rng, outcomes = np.random.default_rng(12), collections.Counter()
    for _ in range(10):
        shape = [(), (2,), (5,), (3, 2)][rng.integers(4)]
        right = rng.normal(size=shape) * 10.0 ** rng.integers(-3, 5, shape) * (rng.random(shape) > 0.1)
        right = np.round(right * 10).astype(int) if rng.random() < 0.3 else np.asarray(right)
        if not matcher.matches(as_plain(right), as_plain(right)):
            continue
        cell = value_cell(right, matcher)
        for _ in range(16):
            noise = rng.normal(size=shape) * 10 ** rng.uniform(-7, 0) * [1, np.abs(right)][rng.integers(2)]
            value = np.asarray((right + noise * (rng.random() < 0.9)) * rng.choice([1, 1, 1, 1, -1, 3]))
            value = [value, value.tolist(), value[None], value.astype(complex)][rng.integers(4)]
            outcomes[verdict(cell, value, matcher, right)] += 1
        for digits in range(2, 5):
            verdict(cell, np.vectorize(lambda each, digits=digits: float(f"{each:.{digits}g}"))(right), matcher, right)
            verdict(cell, np.round(right, digits), matcher, right)
    assert min(outcomes["right"], outcomes["wrong"]) > 5 and outcomes["unsure"] < 0.03 * outcomes.total()


@pytest.mark.parametrize("either_sign", [False, True])
def test_it_agrees_with_the_grader_on_classes(either_sign):
    rng, matcher = np.random.default_rng(12), labels(["blue", "青"], ["pink"], either_sign)
    codings = [("blue", "pink"), ("青", " PINK"), ("class blue", "pinkish"), ("blue", "red"), ("-1", "+1")]
    codings += [(-1, 1), (0, 1), (False, True), (1, 2), (-0.3, 2.5), (-1.0, 1.0)]
    for coding in codings[:1] + codings[5:]:
        sides = np.r_[0, 1, rng.integers(2, size=4)]
        right = np.array(coding)[sides]
        cell = value_cell(right, matcher)
        for own in codings:
            for chosen in (sides, 1 - sides, rng.integers(2, size=6), sides * 0, sides * 0 + 1):
                value = np.array(own)[chosen]
                assert verdict(cell, value, matcher, right) != "unsure"


TEAMS = pd.DataFrame({"team": ["Ajax", "PSV"], "fans": [0.0, 4.5e9], "rate": [0.031, 0.052], "goals": [7, 9]})
BY_YEAR = TEAMS.groupby(["team", "goals"]).rate.sum()
FORMS = [
    (TEAMS, [TEAMS.set_index("team"), TEAMS.iloc[:, ::-1], TEAMS.to_dict("list"), TEAMS.rename_axis("row")]),
    (TEAMS, [TEAMS[::-1], TEAMS.assign(rate=[0.031, 0.053]), TEAMS.assign(extra=1), TEAMS[:1], TEAMS.values, 3]),
    (TEAMS[:1], [TEAMS[:1].set_index("team"), TEAMS.iloc[0], TEAMS[1:], TEAMS[:1].rename_axis("row")]),
    ({"a": 1.5, "b": 2}, [pd.Series({"b": 2, "a": 1.5}), {"a": 1.50001, "b": 2.0}, {"c": 1.5, "b": 2}, [1.5, 2]]),
    ({1: 3, 2: 4}, [{2.0: 4, 1.0: 3}, {1: 4, 2: 3}, {1: 3}]),
    (BY_YEAR, [BY_YEAR[::-1], BY_YEAR.to_dict(), BY_YEAR * 2]),
    ([("east", 4.5), ("west", 2.0)], [[["East ", 4.5], ["west", 2]], [("west", 2.0), ("east", 4.5)]]),
    (("east", 4.5), [["east", 4.50001], ("east", 4.6), "east"]),
    (2**70 + 1, [2**70, float(2**70), [2**70 + 1], "1", None]),
    ([1, 2.5], [[1.0, 2.50001], [1.00001, 2.5], {"a": 1, "b": 2.5}, pd.Series([1, 2.5]), [1, np.nan], [1, "2.5"]]),
    (1.5, ["1.5", np.nan, np.inf, np.float32(1.5), [1.5, 1.5], ...]),
    ("Tokyo", [" ｔｏｋｙｏ", "Kyoto", 3, ["Tokyo"]]),
    (np.array([2, 1 + 2j]), [[2.0, 1 + 2j], [2, 1 - 2j], [2, 1], [[2, 0], [1, 2]], 1j]),
    (TEAMS.groupby("team").agg(list), [TEAMS.groupby("team").agg(tuple), TEAMS.groupby("goals").agg(list)]),
    (TEAMS.rate.map(lambda each: (each, "%")), [[(0.031, "%")], TEAMS.rate]),
    (range(3), [[0, 1, 2], range(4)]),
    ([True, False], [[1, 0], [np.True_, np.False_], [True, True]]),
]


@pytest.mark.parametrize(("right", "values"), FORMS, ids=range(len(FORMS)))
def test_it_agrees_with_the_grader_on_forms(right, values):
    cell = value_cell(right)
    for value in [right, *values]:
        assert verdict(cell, value, by_kind(), right) != "unsure" or len(right) == 1, value


@pytest.mark.parametrize("items", [[2, 1 + 2j, 1 - 2j], [[1, 2.5], [3], ["a"]], [{"n": 1.5}, {"n": 2.5}, {"n": 0}]])
def test_complex_and_nested_items_may_come_in_any_order(items):
    matcher = rows("any order", by_kind(digits=3))
    values = items, items[::-1], items[:2], [*items[:2], items[0]]
    outcomes = [verdict(value_cell(items, matcher), each, matcher, items) for each in values]
    assert outcomes == ["right", "right", "wrong", "wrong"]


GAPS = TEAMS.assign(team=["Ajax", None], rate=[np.nan, 0.052])
DATED = TEAMS.assign(day=pd.date_range("2024-02-28", periods=2))
TIED = pd.DataFrame({"goals": [9, 7, 7, 5], "team": ["b", "c", "a", "d"], "rate": [0.5, np.nan, 0.25, 0.75]})
X = sympy.Symbol("x")
SUMMARY = TEAMS.set_index("team").describe()
KINDS = [  # the matcher, the answer, others that are right, and some that the cell must fail
    (by_kind(), GAPS, [GAPS.convert_dtypes()], [TEAMS, GAPS.fillna({"rate": 0})]),
    (by_kind(), [1.5, np.nan, np.inf], [[1.5, None, np.inf]], [[1.5, 0, np.inf], [1.5, np.nan, -np.inf]]),
    (by_kind(), DATED, [DATED.assign(day=DATED.day.dt.date)], [DATED.assign(goals=1), TEAMS]),
    (by_kind(), DATED.day.to_numpy(), [list(DATED.day)], [DATED.day[:1]]),
    (by_kind(), DATED.set_index("day").rate, [DATED[["day", "rate"]]], [DATED.set_index("day").fans]),
    (by_kind(), TIED, [TIED.iloc[[0, 2, 1, 3]]], [TIED.assign(rate=0.5)]),
    (by_kind(), SUMMARY, [SUMMARY.reset_index(), SUMMARY.rename_axis("what")], [SUMMARY * 2]),
    (by_kind(), BY_YEAR.reset_index(), [BY_YEAR], [BY_YEAR.reset_index()[:1]]),
    (by_kind(), {"a", "B"}, [frozenset("aB")], [["a", "B"], {"a", "c"}, {"a"}]),
    (by_kind(), [[1], [2, 3]], [((1,), (2, 3))], [None]),
    (rows("any order"), TIED, [TIED[::-1]], [TIED.assign(team="a")]),
    (rows("any order"), [2.5, 1.5], [[1.5, 2.5], {1.5, 2.5}], [[1.5, 1.5]]),
    (rows("goals"), TIED, [TIED.iloc[[0, 2, 1, 3]]], [TIED[:3]]),
    (classes(any_names=True), [0.0, 1.0, 2.0], [["b", "a", "c"]], [[0, 1]]),
    (symbolic(), sympy.Symbol("x") * 2, [sympy.Symbol("x") + sympy.Symbol("x")], [..., X, 2 * X + 1]),
    (symbolic(), sympy.log(X) + sympy.sin(X) ** 2, [sympy.log(X) + 1 - sympy.cos(X) ** 2], [sympy.log(X)]),
    (symbolic(up_to_constant=True), X**3 / 3, [X**3 / 3 + 5], [X**3, X**2]),
    (symbolic(any_order=True), [X, -X, X + 1], [[X + 1, X, -X]], [[X, X, X + 1], [X]]),
    (symbolic(), sympy.Eq(2 * X, X**2 + 1), [sympy.Eq(2 * X**2 + 2, 4 * X)], [sympy.Eq(X, 1), 2 * X < X**2 + 1]),
    (classes(["a", "b", "c"]), [0, 1, 2, 1], [["A", "b", "c", "b"]], [[0, 1, 1, 2]]),
    (by_kind(), datetime.date(2024, 2, 29), [pd.Timestamp("2024-02-29")], [datetime.date(2024, 3, 1)]),
    (by_kind(), 2**70, [sympy.Integer(2**70)], [sympy.Integer(2**70 + 1)]),
]


@pytest.mark.parametrize(("matcher", "right", "alike", "wrong"), KINDS, ids=range(len(KINDS)))
def test_gaps_dates_sets_and_row_orders(matcher, right, alike, wrong):
    cell = value_cell(right, matcher)
    assert verdict(cell, right, matcher, right) == "right"
    for value in [right, *alike]:
        assert distance(matcher, value, right) <= 1 and passes(cell, value), value
    for value in wrong:
        assert distance(matcher, value, right) > 1 and not passes(cell, value), value


@pytest.mark.parametrize("order", [None, "any order", "goals", ["goals", "team"], "a Series"], ids=str)
def test_it_agrees_with_the_grader_on_rankings_and_their_ties(order):
    rng, outcomes, is_series = np.random.default_rng(3), collections.Counter(), order == "a Series"
    matcher = rows(order, by_kind(digits=3)) if order and not is_series else by_kind(digits=3)

    def top(table, by, sign=-1):
        best = table.sort_values(by, ascending=[sign > 0, True][: len(by)], kind="stable").head(6)
        return best.set_index("team").goals if is_series else best

    for _ in range(8):
        teams = pd.DataFrame({"team": list("abcdefghij"), "goals": rng.integers(0, 9, 10), "rate": rng.random(10)})
        right = top(teams, ["goals", "team"])
        cell, shuffled = value_cell(right, matcher), [teams.iloc[rng.permutation(10)] for _ in range(3)]
        others = [top(teams, ["goals"], 1), top(teams, ["rate"]), top(teams.assign(goals=teams.goals + 1), ["goals"])]
        for value in [right, right[::-1], *others, *(top(each, ["goals"]) for each in shuffled)]:
            outcome = verdict(cell, value, matcher, right)
            if differs_only_at_the_cut(as_plain(value), as_plain(right), matcher):
                assert outcome == "unsure", (right, value)
            else:
                outcomes[outcome] += 1
    assert min(outcomes["right"], outcomes["wrong"]) >= 8
    assert outcomes["unsure"] < (0.1 if order else 0.3) * outcomes.total(), outcomes


@pytest.mark.parametrize("is_stated", [True, False])
def test_a_sorted_series_is_called_right_only_in_its_order(is_stated):
    rng, matcher = np.random.default_rng(5), by_kind(digits=3)
    for size in range(2, 9):
        right = pd.Series(rng.random(size) * 90 + 10, rng.permutation(list("abcdefgh"))[:size]).sort_values()
        cell = value_cell(right, rows("rate", matcher)) if is_stated else value_cell(right, matcher, doubts_order=True)
        values = right, right.round(1), right.reset_index(), right[::-1], right[::-1].round(1), right * 1.1
        outcomes = [verdict(cell, each, rows("rate", matcher), right) for each in values]
        assert outcomes == ["right", "right", "right", "unsure", "unsure", "wrong"], right


def test_a_table_in_an_order_that_a_person_decides_on_is_not_called_right():
    matcher = rows("any order", by_kind(digits=3))
    cell = value_cell(TEAMS, matcher, doubts_order=True)
    values = TEAMS, TEAMS[::-1], TEAMS.assign(rate=[0.031, 0.06])
    assert [verdict(cell, each, matcher, TEAMS) for each in values] == ["right", "unsure", "wrong"]


def test_each_vector_of_a_matrix_may_have_its_own_sign():
    right = np.linalg.qr(np.random.default_rng(2).normal(size=(3, 3)))[0]
    values = -right, right * [1, -1, 1], right * [[1], [-1], [1]], right * (1 - 2 * np.eye(3))
    assert [up_to_sign().matches(each, right) for each in values] == [True, True, True, False]
    assert [up_to_scale().matches(each, right) for each in values] == [True, False, False, False]
    outcomes = [verdict(value_cell(right, up_to_sign()), each, up_to_sign(), right) for each in values]
    assert outcomes == ["right", "unsure", "unsure", "unsure"]


def test_dates_that_are_left_as_text_are_not_called_right():
    raw = pd.DataFrame({"day": ["2024-01-05", "2024-01-02"], "n": [1, 2]})
    right = raw.assign(day=pd.to_datetime(raw.day))
    assert [verdict(value_cell(right), each, by_kind(), right) for each in (right, raw)] == ["right", "unsure"]


def test_one_wrong_entry_in_a_long_value_is_never_called_right():
    for size, outcome in ((800, "right"), (12_000, "unsure")):
        right = np.random.default_rng(1).normal(size=size)
        cell, slipped = value_cell(right), np.where(np.arange(size) == 7, 9, right)
        assert [verdict(cell, each, by_kind(), right) for each in (right, right * 1.01)] == [outcome, "wrong"]
        assert verdict(cell, slipped, by_kind(), right) != "right"


def test_a_simulation_is_right_within_its_spread():
    criterion = Simulation(**X_CHECK, samples=np.random.default_rng(1).normal([3.14, 100], [0.01, 2], (20, 2)))
    cell = both_cells(criterion, References())
    outcomes = collections.Counter()
    for value in (
        np.random.default_rng(2).normal([3.14, 100], [0.01, 2], (60, 2)) + np.arange(60)[:, None] % 3 // 2 * 40
    ):
        words, is_right = said(cell, x=value), criterion.objection(value, References()) is None
        outcomes["x is right" in words, words.startswith("FAILED"), is_right] += 1
    assert outcomes == {(True, False, True): 40, (False, True, False): 20}


@pytest.mark.parametrize("bound", ["at_most=0.5", "at_least=0.5", "at_least=0.25, at_most=0.75"])
def test_it_agrees_with_the_grader_on_one_bound_and_keeps_two_to_itself(tmp_path, bound):
    solution = lesson(solved("x = 1 / 2"), f'from grader import check\ncheck("x", points=1, {bound})')
    with course_of(tmp_path, {"hw/solution.ipynb": solution}) as grader:
        assignment = grader.course.load("hw")
    check, references = assignment.checks["x"], assignment.published.references
    cell = both_cells(check, references)
    for value in (0.5, 0.1, 0.9, 2**70, -np.inf, np.nan, [0.1, 0.2], [0.1, 0.9], np.float32(0.75), True, "a"):
        words, is_right = said(cell, x=value), check.objection(as_plain(value), references) is None
        if "," in bound:
            assert "cannot tell" in words and "0.75" not in cell
        else:
            assert ("x is right" in words, words.startswith("FAILED x: it should be at")) == (is_right, not is_right)


def test_where_the_form_is_the_task_only_the_solutions_is_called_right():
    given = (X + 1) * (X + 2) * X
    check = ValueCheck(**X_CHECK, matcher=by_kind(), restates=[str(given)])
    cell = both_cells(check, References({"x": Reference(as_plain(given.expand()), [], [], None)}))
    assert "x is right" in said(cell, x=given.expand()) and "x**3" not in cell
    assert "still in the form" in said(cell, x=given) and "cannot tell" in said(cell, x=sympy.horner(given))


def test_hints_and_reused_names():
    cell = value_cell([1.5, 2.5], mistakes=[[3, 5], [1.5, 2.5, 1], [np.inf, 1], [2.5, 1.5]])
    assert said(cell, x=[3.0, 5.0]) == "FAILED x: Hint 0."
    assert said(cell, x=[2.5, 1.5]) == "FAILED x: Hint 3."
    assert said(value_cell(TEAMS, mistakes=[TEAMS[::-1]]), x=TEAMS[::-1]) == "FAILED x: Hint 0."
    assert said(value_cell([1.5, 2.5], exact(), [[3, 5]]), x=[3, 5]).startswith("FAILED")
    assert said(value_cell([1.5, 2.5], up_to_scale(), [[0, 0]]), x=[0, 0]).startswith("FAILED")
    assert said(value_cell(3, mistakes=[2.5]), x=2.5) == "FAILED x: Hint 0."
    assert "Store your answer" in said(cell, y=[1.5, 2.5])
    assert "x is right" in said(cell, x=[1.5, 2.5], np=1, dict=1, str=1, sum=1, max=1, list=1, value=1, name=1)


def test_the_answer_cannot_be_read_off_and_last_bits_change_nothing():
    for right, secrets in [(7341.25, ["734"]), ("Tokyo", ["okyo"]), ({"Ajax": 98765}, ["jax", "98765"])]:
        assert not [secret for secret in secrets if secret in value_cell(right)]
    for matcher in [by_kind(), *MATCHERS[2:-1], up_to_sign(), up_to_scale()]:
        for right in np.array([[1.0, 0.0, 0.5], [0.25, 100.0, -0.1], [1 / 3, 2.0, 1e-3]]):
            cells = {value_cell(right * (1 + noise) + noise / 100, matcher) for noise in (0, 1e-15, -1e-15)}
            assert len(cells) == 1


def test_a_self_check_is_one_line_and_the_helper_is_folded_and_for_python_3_10():
    cells = json.loads(notebook_bytes(filled("chapter8")))["cells"]
    top, *lines = (cell for cell in cells if "_self_check" in "".join(cell["source"]))
    assert [cell["source"] for cell in lines] == [['_self_check("w")'], ['_self_check("predictions")']]
    assert top["metadata"]["jupyter"] == {"source_hidden": True} and "import grader" not in "".join(top["source"])
    ast.parse("".join(top["source"]), feature_version=(3, 10))


@dataclass(frozen=True)
class unknown(Matcher):
    def distance(self, value, reference):
        return 0


def test_it_says_what_it_cannot_tell():
    cell = value_cell([1.5, 2.5], custom(lambda own, right: sorted(own) == sorted(right)), [[3.0, 5.0]])
    assert "cannot tell" in said(cell, x=[2.5, 1.5])
    assert (passes(cell, [1]), said(cell, x=[3, 5])) == (False, "FAILED x: Hint 0.")
    held_out = both_cells(Score(**X_CHECK, labels=np.array([4711]), score=accuracy, bar=1, is_loss=False), References())
    for cell in (value_cell([1.5, 2.5], unknown()), held_out):
        assert "judged at grading" in said(cell, x=[7, 8])
        assert not passes(cell, None) and not passes(cell, ...) and "4711" not in cell


def root(x):
    if x < 0:
        raise ValueError
    return x**0.5


FUNCTIONS = [
    (lambda n: list(range(n)), lambda n: np.arange(n), lambda n: list(range(1, n + 1))),
    (lambda n: n / 3 or None, lambda n: n * 0.333334 or None, lambda n: n / 3),
    (lambda n: set(range(n)), lambda n: frozenset(range(n)), lambda n: list(range(n))),
    (lambda n: dict.fromkeys("abc"[:n], 0.5), lambda n: dict.fromkeys("abc"[:n][::-1], 0.5), lambda n: {}),
    (lambda n: [[1.5] * k for k in range(n)], lambda n: [(1.5,) * k for k in range(n)], lambda n: [[1.5]] * n),
    (lambda n: ("a", n) if n else None, lambda n: ["a", n] if n else None, lambda n: ("A", n) if n else None),
    (lambda n: TEAMS.assign(fans=n), lambda n: TEAMS.assign(fans=n).set_index("team"), lambda n: TEAMS),
    (lambda n: {n: [n, [0.5]]}, lambda n: {float(n): (n, [0.5])}, lambda n: {n + 1: [n, [0.5]]}),
    (lambda n: np.eye(2) * n, lambda n: [[n, 0], [0, n]], lambda n: [n, 0, 0, n]),
]


@pytest.mark.parametrize(("right", "alike", "wrong"), FUNCTIONS, ids=range(len(FUNCTIONS)))
def test_functions(right, alike, wrong):
    cell = function_cell(right, [(0,), (1,), (3,)], wrong)
    assert "x is right" in said(cell, x=right) and "x is right" in said(cell, x=alike)
    assert said(cell, x=wrong) == "FAILED x: A hint."
    assert said(cell, x=lambda n: 17) == "FAILED x(0) gave 17, which is not right."


def test_a_returned_table_may_have_very_different_scales():
    assert "x is right" in said(function_cell(lambda: TEAMS, [()]), x=lambda: TEAMS)


def test_a_call_that_must_raise():
    cell = function_cell(root, [(4,), (-1,)])
    assert passes(cell, root)
    assert said(cell, x=lambda x: abs(x) ** 0.5) == "FAILED x(-1) should raise ValueError."


SOLVER = """
import math
import numpy as np
SCALE = np.array([1.5, 2.0])
def even(n: int) -> bool:
    return n == 0 or odd(n - 1)
def odd(n):
    return n != 0 and even(n - 1)
def function(x, by=SCALE, *, more=1):
    return float(math.sqrt(x) * by.sum() + SCALE[0] + more)
def power(k):
    return lambda x: x**k
functions = [even, function, power(2), power(3), lambda x: x + 1, lambda x: np.cos(x), np.sin, math.exp, abs]
functions += [lambda x, k=k: k * x for k in (2, 3)]
"""


@pytest.fixture
def functions(tmp_path):
    (path := tmp_path / "solver.py").write_text(SOLVER, encoding="utf-8")
    exec(compile(SOLVER, path, "exec"), scope := {"__name__": "solver of hw"})
    return [*scope["functions"], functools.partial(scope["function"], more=5)]


def test_functions_as_arguments(functions, runner):
    assert "x is right" in said(function_cell(lambda f: f(4), [(f,) for f in functions]), x=lambda f: f(4))
    expected = [function(4) for function in functions]
    assert [function(4) for function in pickle.loads(portable.dumps(functions))] == expected
    calls = Calls("x", 1, 0, [(function,) for function in functions])
    result = runner.run(Job(cells={1: "def x(f): return f(4)"}, needs=Needs(calls=(calls,))))
    assert [each.value for each in result.observations] == expected


def test_tables_and_dates_as_arguments():
    days = pd.date_range("2024-02-28", periods=2, name="day")
    table = TEAMS.assign(day=days, kind=pd.Categorical(["b", "a"], ["b", "a"]), gap=pd.array([1, None], "Int64"))
    values = [table, table.set_index("day"), BY_YEAR, TEAMS.rate[1:], pd.Series([1.5, np.nan], days)]
    values += [pd.Series(days.tz_localize("Asia/Tokyo")), pd.Series(days - days[0]), days[0], datetime.date(2024, 1, 2)]
    values += [days.to_numpy(), np.datetime64("2024-01-02"), np.zeros((0, 2)), {1, 2}, collections.Counter("aab")]
    for value in values:
        speller, scope = Speller(), {}
        text = speller.spell(value)
        exec("".join(f"import {module}\n" for module in speller.imports) + f"copy = {text}", scope)
        assert (repr(scope["copy"]), type(scope["copy"])) == (repr(value), type(value))
        assert repr(getattr(scope["copy"], "dtypes", "")) == repr(getattr(value, "dtypes", ""))
    assert "cannot tell" in said(function_cell(lambda _: 1, [(object(),)]), x=len)


def cases_cell(*cases):
    made = tuple(Case(style=style, source=source, shown=shown, points=1) for style, source, shown in cases)
    return both_cells(tests.TestCheck(name="q1.a", label="", points=1, cases=made), References())


def test_shown_tests_run_on_a_copy_of_the_variables():
    scripts = ["y = x * 2\nassert y == 6", "x = x + 1\nassert x == 4", 'assert """a\n b""" == "a\\n b"', "assert name"]
    doctest = ">>> y = x\n>>> print(y)\n3"
    cell = cases_cell(*(("script", each, each) for each in scripts), ("doctest", doctest, doctest))
    assert (said(cell, x=3, name=1), checked_name(cell)) == ("q1.a passes its tests.\n", "q1.a")
    assert not passes(cell, 4) and not passes(cases_cell(("doctest", doctest, doctest)), 4)
    cell = cases_cell(("script", "assert x\nassert 4711", "assert x"), ("script", "assert 4711", ""))
    assert "hidden tests" in said(cell, x=1) and "4711" not in cell
    assert cases_cell(("cell", "assert x", "assert x")) == cases_cell(("script", "assert x", "")) == {}


def test_checked_name():
    cell = value_cell(3)
    sources = [cell, f"print(1)\n{cell}\nprint(2)", "x = 1", '# _self_check("x")', "_self_check()"]
    assert list(map(checked_name, sources)) == ["x", "x", "", "", ""]


def test_in_grading_only_what_the_student_added_runs(runner):
    result = run(runner, f"print(1)\n{value_cell(3)}\nprint(2)", "print('_self_check' in globals())")
    assert (printed(result), errors(result)) == ("1\n2\nFalse\n", {})


def filled(name, *answers):
    cells, answers = released(Course(ROOT).load(name))[f"{name}.ipynb"], list(answers)
    return [
        replace(cell, number=n, source=cell.source.replace(STUB, answers.pop(0)))
        if STUB in cell.source and answers
        else replace(cell, number=n)
        for n, cell in enumerate(cells, 1)
    ]


@pytest.mark.slow
def test_self_checks_give_hints_with_no_grader_and_no_values(tmp_path):
    unscaled = "gap = np.c_[x1, x2][3:].mean(0) - np.c_[x1, x2][:3].mean(0)\nw = gap / np.hypot(*gap)"
    doubled = "A, b, V = A_train, b_train, A_validate" + DESCENT.replace("3e-9", "6e-9")
    write_tree(
        tmp_path,
        {
            "chapter8.ipynb": notebook_bytes(filled("chapter8", unscaled, "predictions = label[::-1]")),
            "with_data/breast_cancer.ipynb": notebook_bytes(filled("breast_cancer", doubled)),
            **{f"with_data/{name}": data for name, data in read_tree(ROOT / "reference/breast_cancer/data").items()},
            "alone.ipynb": notebook_bytes([cell for cell in filled("breast_cancer") if "@title" in cell.source]),
            "blocked/grader.py": b"raise ImportError",
        },
    )
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "--color=no"]
    done = subprocess.run(
        command, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "blocked")}, capture_output=True, text=True
    )
    assert done.returncode == 1
    for hint in ("w: Standardise", "predictions: The colours are", "w_descent: The step is doubled", "needs train_A"):
        assert hint in done.stdout
    assert "0.742" not in done.stdout


def test_the_right_value_under_another_name_does_not_pass():
    cell = next(cell.source for cell in filled("chapter8") if "@title" in cell.source) + '\n_self_check("w")'
    best = Course(ROOT).load("chapter8").published.references.values["w"].value
    assert "w is right" in said(cell, w=-best)
    assert said(cell, w=[1.0, 0.0], best=best) == "FAILED w: that is not the answer."


@pytest.mark.slow
def test_check_cells_never_change_a_grade(row_of):
    cells = list(code_of(filled("chapter8", W, PREDICTIONS)).values())
    assert row_of("chapter8", *cells).score == 10
    assert row_of("chapter8", *(cell for cell in cells if not checked_name(cell))).score == 10


@pytest.mark.slow
def test_a_task_ends_at_its_self_check_even_within_the_cell(row_of):
    cells = list(code_of(filled("chapter8", "pass", PREDICTIONS)).values())
    spoilt = "w = 2 * w"

    def score(before, after, first="pass"):
        edited = [f"{before}\n{cell}\n{after}" if checked_name(cell) == "w" else cell for cell in cells]
        return row_of("chapter8", *(re.sub(r"(?m)^pass$", first, cell) for cell in edited), spoilt).score

    assert (score(W, ""), score("", spoilt, W), score(spoilt, "", W)) == (10, 10, 4)


def test_ids_are_those_of_earlier_handouts_and_blank_cells_are_left_out():
    cells = [Cell(1, "markdown", "Text"), Cell(2, "code", " \n"), Cell(3, "code", "x = 1"), Cell(4, "code", "y = 1")]
    lesson = Lesson(solution=cells, handout=cells, tasks={3}, task_of={"x": 3, "q": 3})
    assert handout_ids(lesson) == {1: "cell-1", 2: "cell-3", 3: "cell-4", 4: "cell-7"}
    notebook = json.loads(notebook_bytes(with_self_checks(lesson, cells, Cell(0, "code", ""), {"x": "check"})))
    assert [cell["id"] for cell in notebook["cells"]] == ["cell-1", "cell-4", "cell-5", "cell-7"]


def test_only_shown_attachments_and_nbgraders_metadata_are_released():
    links = {"a b.png": "a b.png", "c d.png": "c%20d.png", "e%20f.png": "e%20f.png", "図.png": "%E5%9B%B3.png"}
    links |= {
        "g (1).png": r"g%20\(1\).png",
        "h[2].png": "h[2].png",
        "絵.png": '絵.png "Title"',
        "i.png.png": "i.png.png",
    }
    text = "\n".join(f"![](attachment:{link})" for link in links.values()) + '<img src="attachment:j&amp;k.png">'
    attachments = {name: {"image/png": "AAAA"} for name in [*links, "j&k.png", "answer.png", "i.png", "a"]}
    metadata = {"nbgrader": {"grade_id": "q"}, "tags": ["secret"]}
    cell = Cell(1, "markdown", text, attachments=attachments, metadata=metadata)
    nbformat.validate(notebook := nbformat.reads(notebook_bytes([cell]).decode(), 4))
    assert notebook.cells[0].attachments.keys() == {*links, "j&k.png"}
    assert notebook.cells[0].metadata == {"nbgrader": {"grade_id": "q"}}


def test_it_agrees_with_the_grader_on_labelled_numbers_and_hashes_none_alone():
    rng, matcher, outcomes = np.random.default_rng(5), by_kind(digits=3), collections.Counter()
    for _ in range(10):
        right = {"n": 7, "team": "Ajax", "zero": 0.0} | dict(
            zip("abc", rng.normal(size=3) * 10.0 ** rng.integers(-1, 4, 3), strict=True)
        )
        cell = value_cell(right, matcher)
        assert cell.count("'digest': '") <= 4
        changes = [{}, {"n": 8}, {"team": "PSV"}, {"a": right["a"] * 1.00005}, {"a": right["a"] * 1.1}, {"d": 1}]
        changes += [{key: round(right[key], digits) for key in keys} for digits in range(5) for keys in ("abc", "a")]
        outcomes.update(verdict(cell, right | change, matcher, right) for change in changes)
    assert min(outcomes["right"], outcomes["wrong"]) > 40


def test_a_test_that_searches_the_notebook_does_not_find_our_helper():
    handout = notebook_bytes(filled("chapter8", W))
    own = as_the_student_wrote_it(handout, Limits())
    assert b"hashlib" in handout and b"hashlib" not in own and W.encode() in own


def test_the_helper_takes_no_name_for_built_in_that_only_this_process_has():
    script = "import builtins; builtins._ = len; from grader.handouts.checkcells import *; print(helper_source())"
    assert subprocess.check_output([sys.executable, "-c", script], encoding="utf-8").strip() == helper_source().strip()
