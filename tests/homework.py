"""A one-notebook assignment, and students who fill in its handout."""

from kernels import filled
from support import solved, task

SHOP = 'import numpy as np, pandas as pd\nshop = pd.read_csv("shop.csv")'
ROWS = "".join(f"i{n},{'abc'[n % 3]},{n * 37 % 23 + 1 + n / 7:.2f}\n" for n in range(30))
SHOP_CSV = {"data/shop.csv": f"item,aisle,price\n{ROWS}"}
MEAN = "mean = shop.price.mean()"


def asked(name, solution, options="points=1"):
    return f"{solved(solution)}check({name!r}, {options})"


class Homework:
    def __init__(self, grader, kernel):
        self.grader, self.kernel = grader, kernel
        self.assignment = grader.course.load("hw")

    def notebook(self, *answers, run=False, **options):
        """With `run`, it has the outputs of a real kernel."""
        content = filled(self.assignment, *answers, **options)
        return self.kernel().run(content.decode(), self.assignment.published.files) if run else content

    def outcome(self, content, **files):
        return self.grader.grade(task(content, "hw", **files))

    def row(self, *answers, **options):
        return self.outcome(self.notebook(*answers, **options)).row

    def score(self, *answers, **options):
        """Or the kind of the first cause, where a person must decide."""
        row = self.row(*answers, **options)
        assert row.status in ("graded", "review"), row.message
        return row.causes[0].kind if row.status == "review" else row.score
