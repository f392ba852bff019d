"""Every statement runs, on the published and on hidden data, whatever its text seems to do."""

import json
import tracemalloc

import numpy as np
import pytest

from grader.checks.luck import DRAWS_AGAINST_LUCK
from grader.course.data.rows import read_rows, rows_to_keep, sample_for
from homework import MEAN, SHOP, SHOP_CSV, asked
from support import course_of, lesson, solved, task

ROWS = 'import csv\nrows = [{"price": float(row["price"])} for row in csv.DictReader(open("shop.csv"))]'
TAX = 'for row in rows:\n    row["price"] *= 1.1\n'
TOTAL = 'total = sum(row["price"] for row in rows)'
TYPED = "import matplotlib.pyplot as plt\nimport numpy as np\nx = np.array([12.5, 17.1, 9.4, 22.8, 15.3])"
DRAW = "@hidden\ndef draw(rng, x): return {'x': rng.uniform(5, 40, 5).round(1)}"


def test_a_given_cell_that_changes_the_data_and_plots(homework):
    plot = 'import matplotlib.pyplot as plt\nplt.hist([row["price"] for row in rows]);'
    hw = homework(ROWS, TAX + plot, asked("total", TOTAL), files=SHOP_CSV)
    assert hw.score(TOTAL, run=True) == 1
    assert hw.score(TOTAL.replace('"]', '"] * 1.1'), run=True, self_checks=False) == 0


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        ("plt.plot(x)\ntotal = plt.gca().lines[0].get_ydata().sum()", 1),
        ("total = plt.hist(x, 1, weights=x)[0][0]", 1),
        ("sums = []\nplt.plot([sums.append(x.sum()) or 0])\ntotal = sums[0]", 1),
        ("plt.plot(x.__imul__(2))\ntotal = x.sum()", 0),
        ("plt.plott(x)\ntotal = x.sum()", 0),  # the saved error kept the answer from being computed
        ("def assert_sum(into): into.append(x.sum())\nsums = []\nassert_sum(sums)\ntotal = sums[0]", 1),
        ("assert x.max() == 22.8\ntotal = x.sum()", 1),
        ("assert x.max() == 22.8\ntotal = 77.1", 0),
        ("def add():\n    assert x.max() == 22.8\n    return x.sum()\ntotal = add()", "hidden_run_broke"),
    ],
)
def test_plots_and_asserts_run_like_any_code(homework, answer, score):
    assert homework(TYPED, asked("total", "total = x.sum()"), DRAW).score(answer, run=True) == score


def test_the_cells_after_the_last_task_run_only_if_a_check_needs_them(homework):
    hw = homework(SHOP, asked("mean", MEAN), "import os\nprint('ran in', os.getcwd()[-7:])", files=SHOP_CSV)

    def ran_here(answer, **options):
        return "ran in content" in hw.outcome(hw.notebook(answer, **options)).page.decode()

    assert [ran_here(MEAN, run=True), ran_here(MEAN), ran_here("mean = 1.5", run=True)] == [False, True, True]


def test_an_answer_that_is_mended_after_its_task_counts(homework):
    double = asked("double", "def double(n): return 2 * n", "points=2, calls=[3], hidden_calls=[8]")
    hw = homework(SHOP, asked("mean", MEAN), double, "print('the end')", files=SHOP_CSV)
    mend = f"print('the end')\n{MEAN}\nglobals()['dou' + 'ble'] = lambda n: n + n"
    options = {"run": True, "self_checks": False, "edit": lambda source: mend if "the end" in source else source}
    assert hw.score("mean = 0.5", "def double(n): return n", **options) == 3


def test_a_comment_above_a_cell_magic_works_as_on_colab_only(homework):
    hw = homework(SHOP, asked("mean", MEAN), files=SHOP_CSV)
    notebook = json.loads(hw.notebook(f"# my answer\n\n%%time\n{MEAN}"))
    on = [notebook | {"metadata": metadata} for metadata in ({"colab": {}}, {})]
    assert [hw.outcome(json.dumps(each).encode()).row.score for each in on] == [1, 0]


def test_a_module_that_reads_the_data_when_it_is_imported(homework):
    hw = homework(SHOP, asked("mean", MEAN), files=SHOP_CSV)
    assert hw.outcome(lesson(f"from tools import shop\n{MEAN}"), **{"tools.py": SHOP.encode()}).row.score == 1


def test_a_solution_that_raises_beside_its_answer_is_refused(homework):
    training = "model = [0.5]\nsame = model\nsame.append(1 / 0)"
    with pytest.raises(Exception, match="cell 2 raised ZeroDivisionError"):
        homework(SHOP, solved(training), asked("level", "level = sum(model)"), files=SHOP_CSV)


def test_passing_the_hidden_tests_shows_nothing_of_their_run(tmp_path):
    test = "@test(points=1, hidden=True)\ndef unseen():\n    assert double(4711) == 9422"
    answer = "def double(n):\n    return 2 * n"
    with course_of(tmp_path, {"hw/solution.ipynb": lesson(solved(answer), test)}) as grader:
        spy = "print('fresh' + 'ly', get_ipython().job.needs)"
        for printed, shown in (({2: "from home"}, "from home"), (None, "freshly")):
            outcome = grader.grade(task(lesson(answer, spy, saved=printed), "hw"))
            assert outcome.row.score == 1
            assert shown in outcome.judged.page
            assert "4711" not in outcome.judged.page


def test_a_slow_draft_leaves_time_for_the_final_function(tmp_path):
    solver = """from grader import Limits, function, given, hidden
limits = Limits(cell_seconds=0.3, notebook_seconds=1.5)
n = given([1, 2])
@function(points=1, each=True)
def double(n): return 2 * n
@hidden
def draw(rng): return {"n": rng.integers(10, 99, 2).tolist()}"""
    draft = "import time\ndef double(n):\n    time.sleep(2 * (n > 9))\n    return n + n"
    with course_of(tmp_path, {"hw/solver.py": solver}) as grader:
        assert grader.grade(task(lesson(draft, "def double(n):\n    return 2 * n"), "hw")).row.score == 1


def test_the_number_of_draws_follows_from_what_an_answer_can_be(homework):
    decimals = {"mean": "shop.price.mean()", "means": "shop.groupby('aisle').price.mean()"}
    others = {
        "count": "(shop.price > 9).sum()",
        "whole": "shop.price.sum() // 1",
        "label": "shop.aisle[shop.price.idxmax()]",
        "yes": "shop.price.mean() > 9",
        "largest": "-shop.price.max()",
        "share": "(shop.price > 9).mean()",
        "percent": "100 * (shop.price > 9).mean()",
    }
    cells = [asked(name, f"{name} = {code}") for name, code in (decimals | others).items()]
    rough = asked("rough", "rough = shop.price.std()", "points=1, match=close(rtol=0.05)")
    checks = homework(SHOP, *cells, rough, files=SHOP_CSV).assignment.checks
    assert {name for name, check in checks.items() if check.draws == 1} == decimals.keys()
    assert {checks[name].draws for name in [*others, "rough"]} == {DRAWS_AGAINST_LUCK}


def test_a_data_file_takes_a_small_multiple_of_its_size():
    numbers = np.random.default_rng(0).integers(0, 9999, (20_000, 8)).tolist()
    content = "".join(["a,b,c,d,e,f,g,h\n", *(",".join(map(str, row)) + "\n" for row in numbers)]).encode()
    tracemalloc.start()
    tables = read_rows({"big.csv": content})
    assert rows_to_keep(tables, []) == {"big.csv": []}
    kept = tables["big.csv"].only(sample_for(0, 1).of(20_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (kept.count(b"\n"), peak < 3 * len(content)) == (15_001, True)
