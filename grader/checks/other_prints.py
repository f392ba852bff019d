"""Whether the student's cells printed other values for them than they do here."""

from grader.checks import printing
from grader.checks.matchers import exact
from grader.checks.notebook import SILENT, Notebook, SavedRun
from grader.checks.observations import Observation
from grader.checks.reason import Cause, Comparison, because
from grader.checks.requests import Reseeded
from grader.checks.source.selfcheck import checked_name
from grader.checks.values.forms import Table, as_floats, is_text
from grader.checks.verdict import Doubt
from grader.checks.work import Work

# A cell with one of these words also prints facts of its machine or its day, so only its decimals are compared.
MACHINE = {"get_ipython", "drive", "files", "listdir", "getcwd", "glob", "__version__", "version", "info", "dtypes"}
MACHINE |= {"dtype", "executable", "platform", "time", "perf_counter", "process_time", "timeit", "now", "today"}
# A saved output shows an answer if it has this many of its first entries, each to at least this many digits.
# Fewer could stand there by chance.
TELLING_ENTRIES = 3
TELLING_DIGITS = 3


def other_prints(name: str, own: Observation | None, horizon: int, work: Work) -> Doubt | None:
    """`own` is the wrong answer, where it is known, and `horizon` the position of the last cell that bears on it."""
    notebook, fresh = work.notebook, printing.fresh_runs(work.run)
    if own and _student_saw(own, notebook):
        return None
    raised = {failure.cell for failure in work.run.failures}
    for cell in _compared(own.place.name if own else name, horizon, notebook):
        saved, ours = notebook.saved[cell], fresh.get(cell, SILENT)
        if cell not in raised and printing.prints_differ(saved, ours) and _matters(cell, ours, own, work):
            comparison = Comparison(cell, printing.excerpt(saved), printing.excerpt(ours))
            return Doubt(Cause("prints_differ"), (because("prints_differ", cell=cell),), cell, comparison)
    return None


def _compared(answer: str, horizon: int, notebook: Notebook) -> list[int]:
    """The student's cells up to the horizon, and any that use the answer. Our self-checks print nothing here."""
    code = notebook.code
    cells = {each.cell for each in notebook.own if code.position[each.cell] <= horizon}
    cells |= {each.cell for each in code.statements if answer in each.reads}
    return [
        cell for cell in code.cells if cell in cells and cell in notebook.saved and not checked_name(code.cells[cell])
    ]


def _matters(cell: int, ours: SavedRun, own: Observation | None, work: Work) -> bool:
    """A second run with other random numbers shows which lines hang on chance or the clock, and if the answer does."""
    saved, again = work.notebook.saved[cell], work.result(Reseeded(1, keeps_outputs=True))
    lines = printing.text_of(ours).splitlines()
    repeated = set(printing.text_of(printing.fresh_runs(again.run).get(cell, SILENT)).splitlines())
    steady = [line for line in lines if line in repeated]
    if len(steady) < len(lines) and own:
        answer = again.at(own.place, own.value)
        if answer is None or not exact().matches(answer, own.value):
            return True
    tells_of_the_machine = any(each.parsed.words & MACHINE for each in work.notebook.code.in_cell[cell])
    if len(steady) == len(lines) and not tells_of_the_machine:
        return True
    return printing.has_other_decimals(saved, steady)


def _student_saw(own: Observation, notebook: Notebook) -> bool:
    """Whether the saved output of the cell that computes a wrong answer shows that very answer."""
    saved = notebook.saved.get(own.place.cell)
    if not saved or isinstance(own.value, Table):
        return False
    if is_text(own.value) or not own.value.size:
        return False
    printed = printing.numbers_in(printing.text_of(saved))
    precise = [spelt for spelt in printed if printing.significant_digits(spelt) >= TELLING_DIGITS]
    entries = as_floats(own.value).ravel()[:TELLING_ENTRIES]
    return all(any(printing.is_spelling_of(spelt, entry, noise=0) for spelt in precise) for entry in entries)
