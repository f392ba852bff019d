"""`grade verify` tries wrong and right work on an assignment."""

import shutil

import pytest

from grader.files import write_tree
from homework import MEAN, SHOP, SHOP_CSV, asked
from support import ROOT, grade, lesson


def verified(folder, *cells, status=0):
    files = {f"reference/hw/{name}": text.encode() for name, text in SHOP_CSV.items()}
    write_tree(folder, files | {"reference/hw/solution.ipynb": lesson(*cells)})
    grade("release", "--course", folder)
    result = grade("verify", "--course", folder, status=status)
    return result.stdout + result.stderr


@pytest.mark.slow
def test_it_says_what_it_found(tmp_path):
    tasks = asked("aisles", "aisles = shop.aisle.str.lower().value_counts()"), asked("total", "total = 17 ** 0.5")
    said = verified(tmp_path, SHOP, *tasks, asked("p", "p = shop.price.mean() / 1000"), asked("mean", MEAN))
    assert "Without `.str.lower()`, cell 2 still earns full marks" in said
    assert "`total` can be typed in" in said
    assert "rounds to two places loses `p`" in said
    assert "`mean`" not in said
    assert "cell 5" not in said


@pytest.mark.slow
def test_it_fails_if_a_hidden_function_changes_nothing(tmp_path):
    cells = (
        "rates = [0.1, 0.2, 0.7]",
        asked("most", "most = max(rates)"),
        "@hidden\ndef draw(rng, rates): return {'rates': rates}",
    )
    assert "changes no answer" in verified(tmp_path, *cells, status=1)


PLANTED = [
    (
        "examples/course",
        "calculus",
        "rng.integers(2, 20, len(coefficients))",
        "[13, *rng.integers(4, 5, 1), rng.integers(8, 20)]",
        "`antiderivative` can be typed in",
    ),
    (
        "examples/course",
        "league",
        "points=2)",
        "points=2, match=__import__('grader').close(rtol=0.5))",
        "20% too large passes `mean_fans`",
    ),
    ("examples/course", "orchard", "at_least=0.78", "at_least=0.3", "One guess for every row"),
    (
        "examples/course",
        "stack",
        "assert next(drain(stack)) == 3",
        "drain(stack), stack.pop()",
        "still earns full marks",
    ),
    (
        "examples/course",
        "kmeans",
        "[[4.6, 65], [2.0, 55], [3.3, 85]]",
        "[[2.0, 55], [3.3, 85], [4.6, 65]]",
        "Without `.sort_values(",
    ),
]


@pytest.mark.slow
@pytest.mark.parametrize(("course", "name", "old", "new", "said"), PLANTED, ids=[each[1] for each in PLANTED])
def test_it_finds_a_planted_weak_check_in_each_example(tmp_path, course, name, old, new, said):
    folder = shutil.copytree(ROOT / course / "reference" / name, tmp_path / "reference" / name)
    for path in (*folder.glob("*.py"), *folder.glob("*.ipynb")):
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    grade("release", "--course", tmp_path)
    result = grade("verify", "--course", tmp_path)
    assert said in result.stdout + result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("course", [".", "examples/course"])
def test_it_raises_no_alarm_on_the_examples(course):
    result = grade("verify", "--course", course)
    assert {line.split(": ")[-1] for line in (result.stdout + result.stderr).splitlines()} == {"ok"}
