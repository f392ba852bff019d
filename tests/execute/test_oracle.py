"""A real kernel is the oracle: each answer that grading observes is what a plain kernel leaves in that name."""

import json
import random

import pytest

from grader.checks.by_name.standing import as_it_stands
from grader.checks.requests import OnDraw
from grader.intake.notebook import read_notebook
from grader.judge.attempts import Attempts
from homework import asked

STUDENTS = 10  # for each lesson, so that they share its checkpoints
DATA = {"data/x.csv": "".join(f"{number * 37 % 23 + number / 7:.3f}\n" for number in range(24))}
START = """import itertools, os, random
import matplotlib.pyplot as plt
import numpy as np
random.seed(1); np.random.seed(2); rng = np.random.default_rng(3)
x = np.loadtxt("x.csv")
rows = [{"price": float(price)} for price in x]
counter, stream = itertools.count(1), iter(x.tolist() * 9)
class Model:
    def __init__(self): self.weights = [0.0]
    def train(self):
        self.weights[0] += 0.5 * (x.mean() - self.weights[0])
        return [self.weights[0], 1]
model = Model()
open("log.txt", "w").close()"""
# Each changes something that a later cell can read, by a way that its text does not show.
STEPS = [
    "same = x\nsame -= same.mean() / 3",
    "view = x[::2]\nview *= 1.5\nprint('scaled')",
    "for row in rows:\n    row['price'] *= 1.1\nplt.hist([row['price'] for row in rows]);",
    "first = rows[0]\nfirst['price'] += next(counter)",
    "print(next(stream), next(counter))",
    "skipped = list(zip(range(3), stream))",
    "plt.plot(model.train());",
    "plt.plot(x.__imul__(1.25))\nplt.show()",
    "plt.scatter(rng.normal(size=3), np.random.rand(3));",
    "random.shuffle(rows)",
    "print(random.random() > 2)",
    "with open('log.txt', 'a') as log:\n    print(x.sum(), file=log)",
    "np.savetxt('x.csv', np.loadtxt('x.csv') + 1)",
    "os.makedirs('out', exist_ok=True)\nx.tofile(f'out/{next(counter)}.bin')",
    "reader = open('x.csv')\nx[0] += float(reader.readline())",
    "def assert_positive(values):\n    values[values < 9] = 9\nassert_positive(x)",
    "assert next(counter) > 0",
    "from math import *\nx[1] = floor(x[1])",
    "x[2] += plt.hist(x, 3)[0][0]",
    "figure = plt.figure(figsize=(1, 1), dpi=20)\nplt.plot(x)\nfigure.canvas.draw()\n"
    "x[3] += np.asarray(figure.canvas.buffer_rgba()).min() < 255",
    "import threading\nsleeper = threading.Timer(0.05, lambda: None)\nsleeper.start()",
]
READINGS = [
    "x.mean()",
    "sum(number * row['price'] for number, row in enumerate(rows))",
    "next(stream) + next(counter)",
    "model.weights[0]",
    "random.random() + np.random.rand() + rng.random()",
    "sum(map(float, open('log.txt')))",
    "np.loadtxt('x.csv').mean()",
    "sum(np.fromfile(f'out/{name}').sum() for name in sorted(os.listdir('out'))) if os.path.isdir('out') else 0",
    "float(reader.readline()) if 'reader' in dir() else 0",
]


def answer(name, rng):
    readings = " + ".join(f"({each})" for each in rng.sample(READINGS, 4))
    return "\n".join([*rng.sample(STEPS, rng.randrange(3)), f"{name} = x.std() + {readings}", f"left_{name} = {name}"])


def edited(rng):
    """A student in three changes, deletes or adds to some given cells."""
    is_tidy = rng.random() < 2 / 3

    def edit(source):
        if is_tidy or rng.random() < 0.6:
            return source
        more = f"{source}\n{rng.choice(STEPS)}"
        return more if "import itertools" in source else rng.choice([None, rng.choice(STEPS), more])

    return edit


def observed(attempt, name):
    work = attempt.works[name]
    found = as_it_stands(name, work)[0]
    hidden = work.results.get(OnDraw(0)) if attempt.verdicts[name].cell else None
    return float(found.value), hidden and float(hidden.at(found.place, found.value))


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 1)) for seed in range(50)])
def test_each_answer_is_what_a_kernel_leaves(homework, kernel, seed):
    rng = random.Random(seed)
    right = [answer("a", rng), answer("b", rng)]
    given = [rng.sample(STEPS, count) for count in (4, 2, 1)]
    hw = homework(START, *given[0], asked("a", right[0]), *given[1], asked("b", right[1]), *given[2], files=DATA)
    draws, on_hidden_data = hw.grader.judge.draws("hw"), 0

    def left_by_kernel(content, files):
        saved = kernel.run(content.decode(), files)
        return saved, {name: kernel.value(f"float(left_{name})") for name in "ab"}

    for student in range(STUDENTS if seed else STUDENTS // 2):
        answers = [
            each if not student or rng.random() < 0.5 else answer(name, rng)
            for name, each in zip("ab", right, strict=True)
        ]
        content = hw.notebook(*answers, **{"edit": edited(rng)} if student else {})
        saved, published = left_by_kernel(content, hw.assignment.published.files)
        cells = read_notebook(saved if rng.random() < 0.7 else content, hw.assignment.limits)
        attempt = Attempts(hw.grader.runner.run, draws, {}, hw.assignment.limits).best(cells)
        ours = {name: observed(attempt, name) for name in "ab"}
        sources = [cell["source"] for cell in json.loads(content)["cells"] if "_self_check" not in cell["source"]]
        assert {name: ours[name][0] for name in "ab"} == published, sources
        if hidden := {name: ours[name][1] for name in "ab" if ours[name][1] is not None}:
            on_hidden_data += 1
            assert hidden.items() <= left_by_kernel(content, draws.data(0).files)[1].items(), sources
        assert student or attempt.points == 2
    assert on_hidden_data
