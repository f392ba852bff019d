"""A message is a measurement of the student's own value."""

import pytest

from corpus.wrong import DESCEND, FACTORISE, FILES
from homework import SHOP, SHOP_CSV, asked
from support import check, course_of, grade, lesson, passed, rows, solved, task

AISLES = "shop.groupby('aisle').price.mean()"


@pytest.fixture
def told(homework):
    def message(solution, answer, options="points=1"):
        hw = homework(SHOP, asked("x", solution, options), files=SHOP_CSV)
        result = check(hw.row(answer), "x")
        assert result.points == 0
        return result.message

    return message


def test_a_table_of_other_rows_is_told_its_own_length(told):
    message = told("x = shop[shop.price > 20]", "x = shop.head(14)")
    assert "14 rows" in message
    assert "missing or infinite" not in message


def test_a_table_for_a_series_is_told_so(told):
    message = told(f"x = {AISLES}", "x = shop.groupby('aisle').price.agg(['mean', 'max'])")
    assert "table of 3 rows" in message
    assert "Series" in message


def test_one_wrong_row_in_any_order_is_shown(told):
    wrong = "x = shop[::-1].copy()\nx.loc[7, 'price'] = 99.5"
    message = told("x = shop.copy()", wrong, "points=1, rows='any order'")
    assert "i7" in message
    assert "99.5" in message


def test_dates_and_durations_of_another_type_are_told_so(told):
    span, days = "pd.Timedelta(hours=shop.price.sum())", "pd.to_datetime(shop.price, unit='D')"
    assert "dates or durations" in told(f"x = {span}", f"x = {span}.total_seconds()")
    assert "day has the wrong type" in told(
        f"x = shop.assign(day={days})", f"x = shop.assign(day={days}.dt.strftime('%x'))"
    )


def test_a_dict_is_told_by_its_keys(told):
    lists = "x = {'a': [1], 'b': [2, 3]}"
    assert "its value for b, [3, 2], is" in told(lists, "x = {'a': [1], 'b': [3, 2]}")
    assert "its value for b, [2, 3, 4], is" in told(lists, "x = {'a': [1], 'b': [2, 3, 4]}")
    assert "{('a', 'b'): 2}" in told("x = {('a', 'b'): 1}", "x = {('a', 'b'): 2}")


def test_a_wrong_number_is_shown_also_if_it_is_nested_or_complex(told):
    assert "the number 7.5 in it" in told("x = [[1, 2], [3.5]]", "x = [[1, 2], [7.5]]")
    assert "first entry 2, which is 3-4j" in told("x = [1j, 3 + 4j]", "x = [1j, 3 - 4j]")
    assert "should be complex" in told("x = [1j, 3 + 4j]", "x = [1, 5]")


def test_a_table_in_our_order_is_told_its_wrong_entry(told):
    message = told("x = shop.assign(a=shop.price / 3, b=shop.price / 7)", "x = shop.assign(a=0.5, b=shop.price + 1)")
    assert "row 1 is" in message
    assert "its a is wrong" in message


def test_a_series_in_percent_is_told_its_factor(told):
    assert "100 times" in told(f"x = {AISLES}", f"x = 100 * {AISLES}")


def test_a_failed_hidden_call_is_counted_and_not_shown(told):
    message = told("def x(n): return abs(n)", "def x(n): return n", "points=1, calls=[1], hidden_calls=[2, -7777]")
    assert "1 of 2 hidden" in message
    assert "7777" not in message


def test_a_test_names_the_students_own_line(homework):
    pile = "class Pile:\n    def __init__(self): self.items = []\n    def push(self, x):\n        self.items.append(x)"
    hw = homework(solved(pile), "@test(points=1)\ndef pushes(): Pile().push(1)")
    assert "self.item.append(x)" in check(hw.row(pile.replace("items.append", "item.append")), "pushes").message


def test_an_unwritten_function_is_told_so_in_its_own_cell(homework):
    drain = "def drain(items):\n    ### BEGIN SOLUTION\n    return items[::-1]\n    ### END SOLUTION"
    hw = homework(drain, "@test(points=1)\ndef drains(): assert drain([1, 2]) == [2, 1]")
    result = check(hw.row(), "drains")
    assert (result.points, result.cell) == (0, 2), result.message


@pytest.mark.parametrize(
    ("solution", "answer"),
    [
        ("x = shop.price[0] * 2.5", "x = shop.price[0] * 2.5 + 7j"),
        ("x = {'v1.0': shop.price.sum()}", "x = {'v1': shop.price.sum()}"),
    ],
)
def test_the_self_check_refuses_what_grading_does(homework, solution, answer):
    hw = homework(SHOP, asked("x", solution), files=SHOP_CSV)
    content = hw.notebook(answer, run=True)
    assert b'"ename": "AssertionError"' in content
    assert hw.outcome(content).row.score == 0


CLASSES = """
import numpy as np
from grader import answer, given, hidden, labels

x = given(np.array([1.5, 7.25, 3.5, 9.75, 2.25, 8.5, 0.75, 6.5, 4.25, 5.75]))

@answer(points=1, match=labels(["benign"], ["malignant"]))
def predictions(x): return np.where(x > 5, 1, -1)

@hidden
def draw(rng, x): return {"x": rng.uniform(0, 10, 10).round(2)}
"""
X = "import numpy as np\nx = np.array([1.5, 7.25, 3.5, 9.75, 2.25, 8.5, 0.75, 6.5, 4.25, 5.75])"


def test_from_an_empty_page_labels_are_read_as_they_are_meant(tmp_path):
    with course_of(tmp_path, {"hw/solver.py": CLASSES}) as grader:

        def row(code):
            return grader.grade(task(lesson(X, code), "hw")).row

        assert row("p = np.where(x > 5, 'Malignant', 'Benign')").score == 1
        assert row("p = np.where(x > 5, 'malignant (M)', 'benign (B)')").score == 1
        assert row("p = np.where(x > 5, 'not malignant', 'not benign')").score == 0


WEIGHTS = FILES, DESCEND.partition("predictions")[0], FACTORISE.partition("predictions")[0]


def test_predictions_that_are_printed_row_by_row_get_no_final_zero(grader):
    printing = 'for n, row in enumerate(X_val):\n    print(f\'{n}: {"sick" if row @ w_qr >= 0 else "well"}\')'
    result = check(grader.grade(task(lesson(*WEIGHTS, printing), "breast_cancer")).row, "predictions_qr")
    assert result.passed or result.undecided


def test_wrong_predictions_made_in_a_loop_do_not_pass_by_their_count(grader):
    loop = """
        for w in (w_descent, w_qr):
            predicted = np.where(X_val @ w >= 0, -1, 1)
            print((predicted == y_val).sum())
    """
    row = grader.grade(task(lesson(*WEIGHTS, loop), "breast_cancer")).row
    assert passed(row) == {"w_descent", "w_qr"}


def test_a_notebook_for_an_unknown_assignment_is_told_so(tmp_path):
    (tmp_path / "s/ann").mkdir(parents=True)
    (tmp_path / "s/ann/pendulum.ipynb").write_bytes(lesson("period = 2.0"))
    (tmp_path / "s/bob.ipynb").write_bytes(lesson("period = 2.1"))
    grade(tmp_path / "s", "--out", tmp_path / "results")
    assert ["which assignment" in row["message"] for row in rows(tmp_path / "results")] == [True, True]
