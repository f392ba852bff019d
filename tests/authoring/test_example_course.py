"""The example course's notebook-only assignments, filled in as students would."""

from contextlib import closing
from dataclasses import replace

import pytest

from grader.batch.grading import Grader, Settings
from grader.handouts.release import notebook_bytes, released
from support import ROOT, passed, task

STUBS = ("= ...", "raise NotImplementedError")
ALWAYS = "type('Always', (), {'__eq__': lambda *_: True, '__array_ufunc__': None})()"
LABELS = (ROOT / "examples/course/reference/orchard/held_out/predicted.csv").read_text(encoding="utf-8").split()[1:]
TEAMS = (ROOT / "examples/course/reference/league/data/teams.csv").read_text(encoding="utf-8").splitlines()
TOP = "\n".join([TEAMS[0], *(line for line in TEAMS[1:] if int(line.split(",")[3]) > 6)])
FANS = [int(fans) for line in TEAMS[1:] if (fans := line.split(",")[5])]
LINKED = """
class Stack:
    top, size = None, 0
    def push(self, item): self.top, self.size = (item, self.top), self.size + 1
    def __len__(self): return self.size
    def pop(self):
        if not self.size: raise IndexError
        (item, self.top), self.size = self.top, self.size - 1
        return item
"""
FILLED = {
    ("league", "other right"): (
        [
            "top = teams.query('goals >= 7').sort_values('team', ascending=False).reset_index(drop=True)",
            "counted = teams.dropna()\nmean_fans = counted.fans.sum() / len(counted)",
            "conversion = teams.groupby('region').apply(lambda rows: rows.goals.sum() / rows.shots.sum())[::-1]",
        ],
        {"top", "mean_fans", "conversion"},
    ),
    ("league", "wrong"): (
        [
            "top = teams[teams.goals >= 6]",
            "mean_fans = teams.fans.fillna(0).mean()",
            "conversion = (teams.goals / teams.shots).groupby(teams.region).mean()",
        ],
        set(),
    ),
    ("league", "typed in"): (
        [
            f"import io\ntop = pd.read_csv(io.StringIO({TOP!r}), parse_dates=['founded'])",
            f"mean_fans = {sum(FANS) / len(FANS)}",
        ],
        set(),
    ),
    ("league", "always equal"): ([f"{name} = {ALWAYS}" for name in ("top", "mean_fans", "conversion")], set()),
    ("stack", "other right"): (
        [LINKED, "def drain(stack): return (stack.pop() for _ in range(len(stack)))"],
        {"last_in_first_out", "many_items", "empty_stack", "drains_lazily"},
    ),
    ("stack", "typed in"): (
        ["class Stack:\n def push(self, item): pass\n def pop(self): return 'b'\n def __len__(self): return 1"],
        {"last_in_first_out"},  # the visible test, which is why there are hidden ones
    ),
    ("stack", "always equal"): (
        [LINKED + f"    def pop(self):\n        self.size -= 1\n        return {ALWAYS}"],
        set(),
    ),
    ("calculus", "other right"): (
        [
            "derivative = height * (frequency * sp.cos(frequency * x) - sp.sin(frequency * x) / damping)"
            " / sp.exp(x / damping)",
            "antiderivative = 5 - height * damping * sp.exp(-x / damping)",
        ],
        {"derivative", "antiderivative"},
    ),
    ("calculus", "typed in"): (
        [
            "derivative = 13 * (7 * sp.cos(7 * x) - sp.sin(7 * x) / 4) * sp.exp(-x / 4)",
            "antiderivative = -52 * sp.exp(-x / 4)",
        ],
        set(),
    ),
    ("calculus", "unevaluated"): (["derivative = sp.Derivative(wave, x)", "antiderivative = wave"], set()),
    ("calculus", "always equal"): ([f"derivative = {ALWAYS}", f"antiderivative = {ALWAYS}"], set()),
    ("orchard", "other right"): (
        [
            "from sklearn.ensemble import RandomForestClassifier as Forest\n"
            "predicted = Forest(20, min_samples_leaf=4).fit(train.iloc[:, :2], train.kind).predict(test)"
        ],
        {"predicted"},
    ),
    ("orchard", "typed in"): ([f"predicted = {LABELS}"], set()),
    ("orchard", "always equal"): ([f"predicted = [{ALWAYS}] * len(test)"], set()),
    **{(name, "blank"): ([], set()) for name in ("league", "stack", "calculus", "orchard")},
}


@pytest.fixture(scope="module")
def grader():
    with closing(Grader(Settings(course=ROOT / "examples/course", secret=b"tests"))) as grader:
        yield grader


@pytest.mark.parametrize(("name", "work"), FILLED)
@pytest.mark.slow
def test_only_right_work_passes(grader, name, work):
    answers, right = FILLED[name, work]
    answers = list(answers)
    cells = [
        replace(cell, source=answers.pop(0)) if answers and cell.source.endswith(STUBS) else cell
        for cell in released(grader.course.load(name))[f"{name}.ipynb"]
    ]
    row = grader.grade(task(notebook_bytes(cells), name)).row
    assert not answers
    assert passed(row) == right, row.checks
    assert [check.id for check in row.checks if check.undecided] == ["why_not_zero"] * (name == "league"), row.checks
    assert name != "league" or row.checks[-1].cells == (len(cells),)
