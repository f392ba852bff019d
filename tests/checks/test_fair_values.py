"""Values are fair and strict in the right places, and earn part of their points where the notebook says so."""

import io

import numpy as np
import pytest

from grader.errors import GradeError
from homework import MEAN, SHOP, SHOP_CSV, asked
from support import check

AISLES = "by_aisle = shop.groupby('aisle').price.mean()"


def test_three_digits_pass_if_they_are_computed(homework):
    hw = homework(SHOP, asked("mean", MEAN), files=SHOP_CSV)
    published = hw.assignment.published.references.values["mean"].value.item()
    answers = "round(shop.price.mean(), 1)", "round(shop.price.mean())", f"{published:.1f}"
    assert [hw.score(f"mean = {answer}") for answer in answers] == [1, 0, 0]


def test_text_in_a_table_is_exact_but_a_lone_word_is_not(homework):
    loud = "loud = shop.assign(aisle=shop.aisle.str.upper())"
    hw = homework(
        SHOP, asked("loud", loud), asked("best", "best = shop.item[shop.price.idxmax()]", "points=2"), files=SHOP_CSV
    )
    assert hw.score("loud = shop", "best = shop.item[shop.price.idxmax()].upper() + ' '") == 2


def test_a_tie_at_the_cut_is_never_a_zero(homework):
    marks = "name,mark\n" + "".join(f"s{n},{mark}\n" for n, mark in enumerate([3, 19, 11, 7, 11, 2, 5, 1, 8, 4]))
    top = "top = marks.sort_values('mark', ascending=False, kind='stable').head(2)"
    hw = homework("import pandas as pd\nmarks = pd.read_csv('m.csv')", asked("top", top), files={"data/m.csv": marks})
    assert hw.score("top = marks.sort_values('mark', kind='stable')[::-1][:2]") in (1, "maybe_a_tie")
    assert hw.score("top = marks.nlargest(4, 'mark').iloc[[0, 3]]") == 0


TEAMS = "import pandas as pd\nteams = pd.read_csv('t.csv')"
GOALS = {
    "data/t.csv": "name,goals\n"
    + "".join(f"{name},{goals}\n" for name, goals in zip("abcdefgh", "77973756", strict=True))
}
DOWN = "teams.sort_values('name', ascending=False).sort_values('goals', kind='stable')"
UP = "teams.sort_values('name').sort_values('goals', kind='stable')"


@pytest.mark.parametrize(
    ("solution", "other_ties"),
    [
        ("teams.groupby('name', as_index=False).sum().sort_values('goals').reset_index(drop=True)", 1),
        ("teams.sort_values(by=['goals', 'name'])", 0),
        ("teams.iloc[teams.goals.argsort(kind='stable')].reset_index(drop=True)", 1),
        (UP, "maybe_second_key"),
    ],
)
def test_tied_rows_may_move_unless_the_solution_orders_them(homework, solution, other_ties):
    hw = homework(TEAMS, asked("table", f"table = {solution}"), files=GOALS)
    answers = UP, DOWN, f"{UP}[::-1]"
    assert [hw.score(f"table = {each}") for each in answers] == [1, other_ties, 0]


def test_a_function_that_orders_one_tied_pair_in_another_way_goes_to_a_person(homework):
    ranked = "def ranked(pairs): return sorted(pairs, key=lambda pair: (pair[1], pair[0]))"
    calls = "calls=[[('b', 2), ('a', 1)]], hidden_calls=[[('c', 5), ('b', 5), ('a', 1)]]"
    hw = homework(asked("ranked", ranked, f"points=1, {calls}"))
    assert [hw.score(each) for each in (ranked, ranked.replace(", pair[0]", ""))] == [1, "maybe_second_key"]


TOTALS = "teams.groupby('name').goals.sum()"
RANKED = f"{TOTALS}.sort_values(ascending=False, kind='stable')"


@pytest.mark.parametrize(
    ("solution", "options", "in_other_order"),
    [
        (RANKED, "", "maybe_unsorted"),
        (RANKED, ", match=close(rtol=0.01)", "maybe_unsorted"),
        (f"dict(sorted({TOTALS}.items(), key=lambda pair: -pair[1]))", "", "maybe_unsorted"),
        (RANKED, ", rows='goals'", 0),
        (RANKED, ", rows='any order'", 1),
        (TOTALS, "", 1),
    ],
)
def test_a_series_that_the_solution_sorts_gets_no_free_pass_unsorted(homework, solution, options, in_other_order):
    given = f"from grader import close\n{TEAMS}"
    hw = homework(given, asked("totals", f"totals = {solution}", f"points=1{options}"), files=GOALS)
    other_ties = f"{TOTALS}.sort_values(kind='stable')[::-1]"
    answers = RANKED, other_ties, f"{other_ties}.reset_index()", TOTALS, f"{RANKED}[::-1]", f"{RANKED} + 1"
    assert [hw.score(f"totals = {each}") for each in answers] == [1, 1, 1, in_other_order, in_other_order, 0]


MEANS = "teams.groupby('name', as_index=False).goals.mean()"


@pytest.mark.parametrize(
    ("form", "options"),
    [("x = {}", "points=1"), ("def x(n): return {}.assign(n=n)", "points=1, calls=[1], hidden_calls=[2]")],
)
def test_rows_in_another_order_are_never_failed_if_the_solution_does_not_sort(homework, form, options):
    hw = homework(TEAMS, asked("x", form.format(MEANS), options), files=GOALS)
    answers = f"{MEANS}.sort_values('name')", f"{MEANS}.sort_values('goals')", f"{MEANS}.replace(9, 8)"
    assert [hw.score(form.format(each)) for each in answers] == [1, "maybe_unsorted", 0]


def test_a_list_of_records_must_be_in_its_order(homework):
    hw = homework(TEAMS, asked("x", "x = list(zip(teams.name, teams.goals))[::-1]"), files=GOALS)
    assert hw.score("x = list(zip(teams.name, teams.goals))") == 0


def test_a_label_that_ties_on_hidden_data_is_not_taken_for_typed_in(homework):
    """`mode` takes the first of the alphabet in a tie, however the rows lie."""
    votes = {"data/v.csv": "vote\n" + "".join(f"{each}\n" for each in "bbbaacdefghijklmn")}
    given = "import pandas as pd\nvotes = pd.read_csv('v.csv').vote"
    hw = homework(given, asked("x", "x = votes.mode()[0]"), files=votes)
    assert [hw.score(f"x = {each}") for each in ("max(votes.mode())", "'b'")] == ["wrong_on_fewer_rows", 0]


def test_nested_whole_numbers_that_are_typed_in_earn_nothing(homework):
    hw = homework(TEAMS, asked("x", "x = [[len(teams)], [teams.goals.sum(), 1]]"), files=GOALS)
    assert hw.score("x = [[8], [51, 1]]") == 0


def test_work_that_builds_on_an_order_in_doubt_is_not_charged_as_well(homework):
    best = "best = totals.index[0]"
    hw = homework(TEAMS, asked("totals", f"totals = {RANKED}"), asked("best", best), files=GOALS)
    result = check(hw.row(f"totals = {TOTALS}", best), "best")
    assert result.undecided or result.points == 1


def test_only_the_task_that_sorts_asks_about_the_order(homework):
    share = "share = totals / totals.sum()"
    hw = homework(TEAMS, asked("totals", f"totals = {RANKED}"), asked("share", share), files=GOALS)
    row = hw.row(f"totals = {TOTALS}", share)
    assert [(each.passed, each.undecided) for each in row.checks] == [(False, True), (True, False)]


def test_a_function_that_leaves_its_dict_unsorted_goes_to_a_person(homework):
    counts = "def counts(text): return {letter: text.count(letter) for letter in sorted(text)}"
    hw = homework(asked("counts", counts, "points=1, calls=['abb', ''], hidden_calls=['cca']"))
    assert [hw.score(each) for each in (counts, counts.replace("sorted", "list"))] == [1, "maybe_unsorted"]


def test_dates_that_are_left_as_text_go_to_a_person_unless_it_is_one(homework):
    days = {"data/d.csv": "day,n\n" + "".join(f"2024-01-{day:02},{day * 7 % 11}\n" for day in range(1, 11))}
    table, best = "table = raw.assign(day=pd.to_datetime(raw.day))", "best = table.day[table.n.idxmax()]"
    given = "import pandas as pd\nraw = pd.read_csv('d.csv')"
    hw = homework(given, asked("table", table), asked("best", best), files=days)
    assert hw.score(table, "best = raw.day[raw.n.idxmax()]") == 2
    assert hw.score(f"{table}.set_index('day').n", "") == 1
    assert hw.score("table = raw.copy()", best) == "maybe_unconverted"


@pytest.mark.parametrize("columns", ["[[1, 2], [3]]", "[np.eye(2), np.ones(2)]", "[np.eye(2), np.eye(2)]"])
def test_a_dict_of_arrays_that_make_no_rows_can_be_checked(homework, columns):
    parts = f"parts = {{name: np.array(each) * shop.price.mean() for name, each in zip('Wb', {columns})}}"
    hw = homework(SHOP, asked("parts", parts), files=SHOP_CSV)
    assert [hw.score(each) for each in (parts, parts.replace("mean", "max"))] == [1, 0]


def test_a_function_that_never_returns_anything_is_refused(homework):
    with pytest.raises(GradeError, match="returns nothing in any call"):
        homework(asked("tidy", "def tidy(items): items.sort()", "points=1, calls=[[2, 1]], hidden_calls=[[5, 4]]"))


def test_a_function_that_only_raises_or_not_is_checked(homework):
    guard = "def guard(n):\n    if n < 0: raise ValueError"
    hw = homework(asked("guard", guard, "points=1, calls=[1, -1], hidden_calls=[2]"))
    assert [hw.score(each) for each in (guard, "def guard(n): pass")] == [1, 0]


@pytest.mark.parametrize("large", ["np.outer(np.arange(7000), shop.price)", "pd.concat([shop] * 1000)"])
def test_an_image_or_a_table_of_ordinary_size_can_be_checked(homework, large):
    hw = homework(SHOP, asked("x", f"x = {large}"), files=SHOP_CSV)
    assert [hw.score(f"x = {each}") for each in (large, f"2 * {large}")] == [1, 0]


def test_an_array_of_shares_is_not_typed_in_by_a_0_and_a_1(homework):
    np.save(image := io.BytesIO(), np.random.default_rng(0).random((9, 9, 3)))
    given = "import numpy as np\nimage = np.load('image.npy')"
    hw = homework(given, asked("x", "x = image[..., :2].sum(-1) / 2"), files={"data/image.npy": image.getvalue()})
    assert hw.score("x = (image[..., 0] + image[..., 1]) / 2") == 1


def test_an_earlier_value_never_stands_for_a_solution_that_is_too_large(homework):
    steps = "x = np.ones(400_000)\n" + "x = x + shop.price.mean()\n" * 5
    with pytest.raises(GradeError, match="values_mb"):
        homework(SHOP, asked("x", steps), files=SHOP_CSV)


def test_where_the_task_is_to_rewrite_an_expression_its_form_counts(homework):
    given = "import sympy\nx = sympy.Symbol('x')\nf = (x + 1) * (x + 2) * x"
    hw = homework(given, asked("g", "g = sympy.expand(f)"), asked("d", "d = sympy.expand(f.diff(x))", "points=2"))
    answers = "f.expand()", "f", "sympy.horner(f)", "f + 1"
    assert [hw.score(f"g = {each}", "d = f.diff(x)") for each in answers] == [3, 2, "maybe_other_form", 2]
    assert hw.score("g = f", "d = f.diff(x)\ng = g.expand()") == 3


def test_any_seeded_way_simulates_and_may_be_rounded(homework):
    share = "share = (np.random.random(1_000_000) < 0.3).mean()"
    hw = homework("import numpy as np", asked("share", share, "points=1, simulated=True"))
    assert hw.score("share = round((np.random.RandomState(4).rand(1_000_000) < 0.3).mean(), 2)") == 1
    assert hw.score("share = (np.random.Generator(np.random.PCG64(4)).random(1_000_000) < 0.3).mean()") == 1
    assert hw.score("share = 0.3") == 0


def test_a_conclusion_may_be_read_off_but_not_guessed(homework):
    hw = homework(SHOP, asked("mean", MEAN), asked("dear", "dear = mean > 13.6", "points=2"), files=SHOP_CSV)
    assert hw.score(MEAN, "dear = True") == 3
    assert hw.score("", "dear = True") == 0


def test_a_label_that_may_be_read_off_goes_to_a_person(homework):
    hw = homework(
        SHOP,
        asked("prices", "prices = shop.set_index('item').price"),
        asked("best", "best = prices.idxmax()"),
        files=SHOP_CSV,
    )
    typed = f"best = {hw.assignment.published.references.values['best'].value.item()!r}"
    assert hw.score("prices = shop.set_index('item').price", typed) in ("maybe_read_off", "typed_in")


def test_a_sparse_matrix_is_compared_by_its_entries(homework):
    eye = "def scaled(n): return sparse.eye(n, format='csr') * 2"
    hw = homework("from scipy import sparse", asked("scaled", eye, "points=1, calls=[3], hidden_calls=[60]"))
    assert [hw.score(eye.replace("csr", "coo")), hw.score(eye.replace("2", "3"))] == [1, 0]


def test_a_value_that_cannot_be_compared_is_refused(homework):
    with pytest.raises(GradeError, match="test"):
        homework("class Box: pass", asked("make", "def make(n): return Box()", "points=1, calls=[1]"))


def test_a_mistake_in_the_notebook_gives_its_hint_and_credit(homework):
    sd = (
        asked("sd", "sd = shop.price.std()", "points=2")
        + "\nmistake('sd', shop.price.std(ddof=0), 'Use n - 1.', credit=0.5)"
    )
    hw = homework(SHOP, sd, files=SHOP_CSV)
    result = check(hw.row("sd = np.std(shop.price.to_numpy())"), "sd")
    assert (result.points, "Use n - 1." in result.message) == (1, True)
    assert hw.score(f"sd = {hw.assignment.published.references.values['sd'].mistakes[0]}") == 0
    assert b"ddof" not in hw.notebook()


def test_a_bound_takes_any_value_within_it(homework):
    hw = homework(
        SHOP,
        asked("error", "error = abs((shop.price - shop.price.mean()).sum())", "points=1, at_most=1e-7"),
        files=SHOP_CSV,
    )
    assert hw.score("error = abs(shop.price.sub(shop.price.mean()).mean())") == 1
    assert hw.score("error = abs((shop.price - shop.price.median()).sum())") == 0


def test_a_function_earns_its_points_call_by_call(homework):
    options = "points=4, calls=[1, -2], hidden_calls=[3, 4], per_call=True"
    hw = homework(asked("size", "def size(x): return abs(x)", options))
    assert [hw.score("def size(x): return x"), hw.score("def size(x): return None")] == [3, 0]


@pytest.mark.slow
def test_a_data_set_of_scikit_learn_gets_hidden_data_for_free(homework):
    hw = homework(
        "from sklearn.datasets import load_iris\niris = load_iris()", asked("mean", "mean = iris.data[:, 0].mean()")
    )
    assert [hw.score("mean = iris.data.mean(axis=0)[0]"), hw.score("mean = 5.843333")] == [1, 0]


def test_hidden_data_reaches_a_computed_variable_and_still_thins_the_files(homework):
    draw = "@hidden\ndef draw(rng, x): return {'x': x * rng.uniform(1, 2, len(x))}"
    tasks = asked("area", "area = x.sum()"), asked("mean", MEAN, "points=2")
    hw = homework(SHOP, "x = np.linspace(0, 1, 11) ** 2", *tasks, draw, files=SHOP_CSV)
    mean = hw.assignment.published.references.values["mean"].value.item()
    assert [hw.score("area = sum(x)", f"mean = {mean}"), hw.score("area = 3.85", MEAN)] == [1, 2]


def test_a_row_that_the_solution_looks_up_is_never_left_out(homework):
    hw = homework(
        SHOP,
        asked("some", "some = shop[shop.item.isin(['i2', 'i9', 'i17'])].price.sum() / shop.price.sum()"),
        files=SHOP_CSV,
    )
    assert hw.score("some = shop.set_index('item').price.loc[['i2', 'i9', 'i17']].sum() / shop.price.sum()") == 1


def test_a_typed_answer_that_no_draw_changes_goes_to_a_person(homework):
    tasks = asked("n", "n = 2 ** 0.5 * 3"), asked("m", "m = 3 ** 0.5", "points=1, confirm=False")
    hw = homework(*tasks)
    assert [hw.score("n = 4.242641", "m = 3 ** 0.5"), hw.score("n = 18 ** 0.5", "m = 1.732051")] == ["typed_in", 2]
