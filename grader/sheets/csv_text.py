"""CSV text as lines that can be written back byte for byte. `csv` reads them, and each cell keeps its spelling."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice

from grader.errors import GradeError

SEPARATORS = "\t;,"  # the first wins a tie, as names and decimals hold commas but no tabs
SAMPLE = 100_000  # characters, from which the separator is told
QUOTED = re.compile(r'"(?>(?:[^"]++|"")*)"')


@dataclass
class Line:
    values: list[str]
    spellings: list[str]  # with their quotes and spaces
    end: str


def separator_of(text: str) -> str:
    """Names and decimals bring commas to many lines, but only the separator is on all of them."""
    lines = QUOTED.sub("", text[:SAMPLE]).splitlines()
    counts = {sign: sum(sign in line for line in lines) for sign in SEPARATORS}
    return max(counts, key=lambda sign: counts[sign]) if any(counts.values()) else ","


def read_lines(name: str, text: str, separator: str) -> list[Line]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # Moodle puts a whole online text in one cell
    source = io.StringIO(text, newline="").readlines()
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    lines, start = [], 0
    for values in reader:
        whole = "".join(source[start : reader.line_num])
        body = whole.rstrip("\r\n")
        spellings = _spellings(body, values, separator)
        if any(_has_stray_quote(*cell, separator) for cell in zip(values, spellings, strict=True)):
            raise GradeError(f"Line {start + 1} of {name} has a cell that opens a quote and does not end with one.")
        lines.append(Line([value.strip() for value in values], spellings, whole.removeprefix(body)))
        start = reader.line_num
    return lines


def _spellings(line: str, values: list[str], separator: str) -> list[str]:
    """A cell takes one piece of the line, and one more for each separator in its value."""
    pieces = iter(line.split(separator))
    return [separator.join(islice(pieces, value.count(separator) + 1)) for value in values]


def _has_stray_quote(value: str, spelling: str, separator: str) -> bool:
    """`csv` lets such a cell swallow those after it, so that a score could land on another student's line."""
    runs_on = any(sign in value for sign in (separator, "\r", "\n"))
    return runs_on and not QUOTED.fullmatch(spelling.strip())


def spelling_of(value: str, separator: str) -> str:
    if not value:
        return ""  # `csv` would quote it, as the only cell of its line
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerow([value])
    return text.getvalue().removesuffix("\r\n")
