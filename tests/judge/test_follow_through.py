"""One mistake costs once, and a repair run gives nothing away."""

from homework import SHOP, SHOP_CSV, asked
from support import check, solved

LOW, GAP = "low = shop.price.quantile(0.3)", "gap = shop.price.mean() - low"
WRONG_LOW = "low = shop.price.quantile(0.7)"


def test_right_work_from_a_wrong_answer_earns_its_points_and_names_that_answer(homework):
    hw = homework(SHOP, asked("low", LOW), asked("gap", GAP, "points=4"), files=SHOP_CSV)
    gap = check(hw.row(WRONG_LOW, GAP), "gap")
    assert (gap.points, gap.passed, "because of low" in gap.message) == (4, False, True)
    assert hw.score(WRONG_LOW, "gap = shop.price.median() - low") == 0
    assert hw.score(WRONG_LOW, "gap = -4.25") == 0
    assert hw.score(WRONG_LOW) == 0


def test_the_share_can_be_lowered(homework):
    shares = (
        asked("gap", GAP, "points=4, follow_through=0.5"),
        asked("two", "two = 2 * low", "points=1, follow_through=0"),
    )
    assert homework(SHOP, asked("low", LOW), *shares, files=SHOP_CSV).score(WRONG_LOW, GAP, "two = low + low") == 2


def test_a_wrong_function_costs_once_and_what_given_cells_make_of_it_earns_nothing(homework):
    half, total = "def half(x): return x / 2", "total = half(shop.price).sum()"
    given = "most = half(shop.price.max())\ncheck('most', points=4)"
    hw = homework(
        SHOP, asked("half", half, "points=1, calls=[3]"), asked("total", total, "points=2"), given, files=SHOP_CSV
    )
    assert hw.score("def half(x): return x // 2", total) == 2


def test_what_a_task_makes_beside_its_answer_is_repaired_too(homework):
    split, later = "first, rest = shop.price[:10], shop.price[10:]", "spread = rest.std()"
    hw = homework(SHOP, asked("first", split), asked("spread", later, "points=2"), files=SHOP_CSV)
    assert hw.score(split.replace("10", "12"), later) == 2
    assert hw.score(split.replace("10", "12"), "spread = rest.var()") == 0


def test_work_from_the_students_own_by_product_goes_to_a_person(homework):
    cheap = "cheap = shop[shop.price < 10]\nlow = cheap.price.mean()"
    hw = homework(SHOP, asked("low", cheap), asked("spread", "spread = cheap.price.std()"), files=SHOP_CSV)
    own = "few = shop[shop.price < 15]\nlow = few.price.mean()"
    assert hw.score(own, "spread = few.price.std()") == "may_follow"
    assert hw.score(own, "spread = shop.price.std()") == 0


def test_a_repair_never_binds_what_a_later_task_makes_of_the_same_name(homework):
    first = solved("shop = shop[shop.price > 5]") + "@test(points=1)\ndef filtered(): assert shop.price.min() > 5"
    second = (
        solved("shop = shop.assign(tax=shop.price / 10)")
        + "@test(points=2)\ndef taxed(): assert shop['tax'].min() > 0.5"
    )
    hw = homework(SHOP, first, second, files=SHOP_CSV)
    assert hw.score("shop = shop[shop.price > 1]", "shop = shop.assign(tax=shop.price / 10)") == 2
    assert hw.score("shop = shop[shop.price > 1]", "shop = shop.copy()") == 0


def test_feedback_quotes_nothing_from_the_repair_run(homework):
    hw = homework(SHOP, asked("low", LOW), asked("gap", GAP), files=SHOP_CSV)
    right = str(hw.assignment.published.references.values["low"].value.item())[:5]
    outcome = hw.outcome(hw.notebook(WRONG_LOW, "print(low)\nraise ValueError(low)\ngap = 0"))
    assert outcome.row.score == 0
    assert right not in repr(outcome)


def test_work_from_a_rounded_answer_passes(homework):
    hw = homework(SHOP, asked("low", LOW), asked("gap", GAP), files=SHOP_CSV)
    assert [each.passed for each in hw.row("low = round(shop.price.quantile(0.3), 2)", GAP).checks] == [True, True]
