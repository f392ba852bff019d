"""Moodle's grading worksheet in any language, read by the order that its columns always have.

They are: identifier, full name, other ids, status, [group], [marker], grade, maximum grade, [workflow], whether the
grade can be changed, [when it was submitted, texts], when it was graded, [feedback].
"""

import re

from grader.gradebook.cells import number, squash
from grader.gradebook.table import Table

IDENTIFIER = re.compile(r"(\D{2,})\d+")  # "Participant 456"
MAXIMUM = re.compile(r"[1-9]\d*[.,]\d\d|[1-9]\d*")
LEAST_AFTER_MAXIMUM = 2


def worksheet(table: Table) -> tuple[int, list[str]] | None:
    """The header's line and its titles as the English worksheet has them, or None for any other sheet."""
    used = list(filter(table.has_words, range(len(table.lines))))
    first = next(
        (at for at, index in enumerate(used) if IDENTIFIER.fullmatch(table.get(index, 0)) and table.width(index) > 4), 0
    )
    if not first:
        return None
    header, width = used[first - 1], table.width(used[first - 1])
    columns = [[table.get(line, column) for line in used[first:]] for column in range(width)]
    prefixes = {match and match[1] for match in map(IDENTIFIER.fullmatch, columns[0] if columns else [])}
    maximum = next((at for at in reversed(range(3, width - LEAST_AFTER_MAXIMUM)) if _is_maximum(columns, at)), None)
    if len(prefixes) != 1 or None in prefixes or maximum is None:
        return None
    # "Last modified (grade)" is the last title with brackets, in every language pack that was seen.
    modified = [at for at in range(maximum + 2, width) if re.search(r"[(（]", table.get(header, at))]
    if not modified:
        return None
    titles = [""] * width
    titles[0], titles[maximum - 1], titles[maximum] = "identifier", "grade", "maximumgrade"
    titles[modified[-1]] = "lastmodifiedgrade"
    if modified[-1] == width - 2:
        titles[-1] = "feedbackcomments"
    if maximum > 3:  # with hidden identities there is no name
        titles[1] = "fullname"
    for at in range(2, maximum - 1):
        titles[at] = "email" if all("@" in cell for cell in columns[at]) else squash(table.get(header, at))
    has_email = "email" in titles
    if has_email and titles.index("email") == maximum - 4:  # one more column than the status before the grade
        titles[maximum - 2] = "group"
    return header, titles


def _is_maximum(columns: list[list[str]], at: int) -> bool:
    is_constant = len(set(columns[at])) == 1 and MAXIMUM.fullmatch(columns[at][0])
    follows_grades = all(not cell or number(cell) is not None for cell in columns[at - 1])
    precedes_words = all(cell and number(cell) is None for cell in columns[at + 1])
    return bool(is_constant) and follows_grades and precedes_words
