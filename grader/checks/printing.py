"""Reading what cells print, so that two runs can be compared whatever libraries spelt their values."""

import html
import math
import re
from collections import defaultdict
from collections.abc import Iterable

from grader.checks.notebook import SavedRun
from grader.checks.observations import Run, with_updates

MAX_TEXT = 20_000  # characters of a cell's output that are compared
SHOWN = 2000  # characters of each run, for the person who compares them
MAX_TOKENS = 1000  # of those, the numbers and words
MAX_HTML = 10 * MAX_TEXT  # a table's markup is far longer than its text
NUMBER = r"(?<![\w.])-?(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?(?!\.\d)"
TOKEN = re.compile(rf"{NUMBER}|[^\W\d]\w*")
# What differs between machines or versions, and says nothing of a value.
SPELLING = re.compile(
    r"\x1b\[[\d;]*\w|<[^<>\n]{0,300}>|Out\[\d+\]:|dtype ?[:=] ?[^\s,)]*"
    r"|\bnp\.\w+(?=\()|\bnp\.(?=True|False)|(?<=True)_|(?<=False)_"
)
TIMING = re.compile(r"(?i)time|elapsed|took|per loop|\d ?(?:[mnuμµ]?s|secs?|seconds?)\b|it/s|\d:\d\d|memory|秒|時間")
SET = re.compile(r"\{[^{}:]*\}")
TABLE_CELL = re.compile(r"<td[^<>]*>([^<]*)</td>")
RELATIVE_NOISE = 1e-3  # by which two machines' optimisers may differ; within it, two printed numbers are the same
ZERO = 1e-8  # what is left of an exact 0 after rounding


def fresh_runs(run: Run) -> dict[int, SavedRun]:
    """A run's outputs as a saved notebook would hold them."""
    stdout: dict[int, list[str]] = defaultdict(list)
    results: dict[int, list[tuple[str, str]]] = defaultdict(list)
    waiting = set()  # the cells that are cleared when their next output comes
    for output in with_updates(run.outputs):
        if output.kind == "clear" and output.text == "wait":
            waiting.add(output.cell)
        elif output.kind == "clear" or output.cell in waiting:
            waiting.discard(output.cell)
            stdout[output.cell], results[output.cell] = [], []
        if output.kind == "stdout":
            stdout[output.cell].append(output.text)
        elif output.kind in ("text/plain", "text/html"):
            results[output.cell].append((output.kind, output.text))
    return {cell: SavedRun(frozenset(), "".join(stdout[cell]), results[cell]) for cell in {*stdout, *results}}


def text_of(cell: SavedRun) -> str:
    shown = [_table_text(text) if kind == "text/html" else text for kind, text in cell.results]
    return "\n".join([cell.stdout[:MAX_TEXT], *shown])[:MAX_TEXT].strip()


def excerpt(cell: SavedRun) -> str:
    return text_of(cell)[:SHOWN]


def _table_text(page: str) -> str:
    rows = (TABLE_CELL.findall(row) for row in page[:MAX_HTML].split("</tr>"))
    return "\n".join(html.unescape("  ".join(row)) for row in rows if row)


def numbers_in(text: str) -> list[str]:
    return re.findall(NUMBER, SPELLING.sub(" ", text[:MAX_TEXT]))


def is_spelling_of(spelt: str, number: float, *, noise: float = RELATIVE_NOISE) -> bool:
    """Whether `spelt` is the number, rounded or cut off, as this machine or another prints it."""
    digits, _, exponent = spelt.lower().partition("e")
    decimals = len(digits.partition(".")[2])
    last_digit = float(f"1e{int(exponent[:4] or 0) - decimals}")  # what one unit of it is worth
    is_whole = not decimals and not exponent
    if is_whole or not last_digit:
        return abs(float(spelt) - number) <= 0
    return abs(float(spelt) - number) <= max(last_digit, noise * abs(number))


def significant_digits(spelt: str) -> int:
    return len(spelt.lower().partition("e")[0].replace(".", "").strip("-0"))


def has_other_decimals(saved: SavedRun, lines: list[str]) -> bool:
    """For a cell that also prints timings or a program's chatter: whether ours has a fraction that theirs lacks."""
    return not _is_among(_fractions("\n".join(lines)), _fractions(text_of(saved)))


def prints_differ(saved: SavedRun, fresh: SavedRun) -> bool:
    # The student's own output may have been cleared or cut short, but nothing of it may be missing from ours.
    if _is_among(tokens(text_of(saved)), tokens(text_of(fresh))):
        return False
    if not _is_among(tokens(saved.stdout), tokens(fresh.stdout)):
        return True
    theirs, ours = (tokens(text_of(SavedRun(frozenset(), "", run.results))) for run in (saved, fresh))
    return not _is_among(theirs, ours) and not _is_among(ours, theirs)  # Colab shows some values in its own way


def tokens(text: str) -> list[str]:
    """Its numbers and words. Those of a set are sorted, since each run prints them in another order."""
    text = SET.sub(lambda found: " ".join(sorted(TOKEN.findall(found[0]))), SPELLING.sub(" ", text[:MAX_TEXT]))
    return TOKEN.findall(text)[:MAX_TOKENS]


def _fractions(text: str) -> list[str]:
    lines = [line for line in text.splitlines() if not TIMING.search(line)]
    return [token for token in tokens("\n".join(lines)) if "." in token or token.lower() in ("nan", "inf")]


def _is_among(part: Iterable[str], whole: Iterable[str]) -> bool:
    """Whether all tokens of `part` stand in `whole` in the same order, with anything between them."""
    rest = iter(whole)
    return all(any(_is_same(token, other) for other in rest) for token in part)


def _is_same(first: str, second: str) -> bool:
    if first.lower() == second.lower():
        return True
    if not (re.fullmatch(NUMBER, first) and re.fullmatch(NUMBER, second)):
        return False
    are_whole = first.lstrip("-").isdigit() and second.lstrip("-").isdigit()
    return not are_whole and math.isclose(float(first), float(second), rel_tol=RELATIVE_NOISE, abs_tol=ZERO)
