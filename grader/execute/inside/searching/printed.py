"""Answers that a notebook holds only as text that it has printed."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

import numpy as np

from grader.checks.values.forms import Array, Shape

DECIMAL = re.compile(r"(?<![\w.])-?\d{1,40}(?:\.\d{0,40}(?:e[-+]?\d{1,3})?|e[-+]?\d{1,3})")
BRACKETED = re.compile(r"\[[^][]*\]|\([^()]*\)")
MOST = 16  # more of one kind report a loop's progress, and only the last counts


def printed_numbers(text: str, wanted: Collection[Shape]) -> Iterator[tuple[int, int, Array]]:
    """The decimals within brackets, on a line, on two lines, all together and one by one, as (way, which, value)."""
    lines = text.splitlines()
    ways = [BRACKETED.findall(text), lines, map(" ".join, pairwise(lines)), [text], DECIMAL.findall(text)]
    for way, pieces in enumerate(ways, 1):
        groups = [numbers for numbers in map(DECIMAL.findall, pieces) if numbers]
        fitting = [numbers for numbers in groups if ((len(numbers),) if len(numbers) > 1 else ()) in wanted]
        for index, numbers in enumerate(fitting if len(fitting) <= MOST else fitting[-1:]):
            yield way, index, np.array(numbers, float).squeeze()
