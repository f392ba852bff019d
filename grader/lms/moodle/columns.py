"""The columns of Moodle's worksheet in any language, told by the order that they always have.

They are: identifier, full name, other ids, status, [group], [marker], [three dates], grade, maximum grade, [workflow],
whether the grade can be changed, [when it was submitted, texts], when it was graded, [feedback].
"""

import re

from grader.sheets.cells import number, squash
from grader.sheets.sheet import Header
from grader.sheets.table import Table

IDENTIFIER = re.compile(r"(\D{2,})\d+")  # "Participant 456"
MAXIMUM = re.compile(r"[1-9]\d*[.,]\d\d|[1-9]\d*")
LEAST_BEFORE_MAXIMUM = 3  # identifier, status and grade
LEAST_AFTER_MAXIMUM = 2  # whether the grade can be changed, and when it was graded
LEAST_FILLED = 5  # the width of a student's line, up to whether the grade can be changed
DATES = 3  # where anyone has their own: when the assignment opens, is due and closes
MAYBE_GROUP = "group or marker"  # only the name of a hand-in can tell


def by_their_order(table: Table) -> Header | None:
    """With the titles of the English worksheet, or None for any other sheet."""
    used = list(filter(table.has_words, range(len(table.lines))))
    first = next((at for at, line in enumerate(used) if _is_participant(table, line)), None)
    if first is None or first == 0:  # it has no participant, or no header above them
        return None
    header, body = used[first - 1], used[first:]
    width = table.width(header)
    columns = [[table.get(line, column) for line in body] for column in range(width)]
    candidates = reversed(range(LEAST_BEFORE_MAXIMUM, width - LEAST_AFTER_MAXIMUM))
    maximum = next((at for at in candidates if _is_maximum(columns, at)), None)
    if maximum is None or not _are_identifiers(columns[0]):
        return None
    # "Last modified (grade)" is the last title with brackets, in every language pack that was seen.
    bracketed = [at for at in range(maximum + 2, width) if re.search(r"[(（]", table.get(header, at))]
    if not bracketed:
        return None
    return Header(header, _titles(table.lines[header], columns, maximum, bracketed))


def _titles(header: list[str], columns: list[list[str]], maximum: int, bracketed: list[int]) -> list[str]:
    grade, modified = maximum - 1, bracketed[-1]
    titles = [""] * len(columns)
    titles[0] = "identifier"
    titles[grade] = "grade"
    titles[maximum] = "maximumgrade"
    titles[modified] = "lastmodifiedgrade"
    titles[bracketed[0] - 1] = "gradecanbechanged"
    if len(bracketed) > 1:
        titles[bracketed[0]] = "lastmodifiedsubmission"
    if modified == len(columns) - 2:
        titles[-1] = "feedbackcomments"
    if maximum > LEAST_BEFORE_MAXIMUM:  # with hidden identities there is no name
        titles[1] = "fullname"
    for at in range(2, grade):
        titles[at] = "email" if all("@" in cell for cell in columns[at]) else squash(header[at])
    status = next((at for at in range(1, grade) if any(" - " in cell for cell in columns[at])), None)
    if status is not None:
        titles[status] = "status"
    first = titles.index("email") + 2 if status is None and "email" in titles else (status or grade) + 1
    titles[first:grade] = [MAYBE_GROUP] * len(titles[first:grade])
    if grade - first >= DATES:
        titles[grade - DATES : grade] = ["", "duedate", ""]
    return titles


def _is_participant(table: Table, line: int) -> bool:
    return bool(IDENTIFIER.fullmatch(table.get(line, 0))) and table.width(line) >= LEAST_FILLED


def _are_identifiers(cells: list[str]) -> bool:
    """Each is the same word and a number."""
    matches = [IDENTIFIER.fullmatch(cell) for cell in cells]
    return all(matches) and len({match[1] for match in matches if match}) == 1


def _is_maximum(columns: list[list[str]], at: int) -> bool:
    is_constant = len(set(columns[at])) == 1 and MAXIMUM.fullmatch(columns[at][0])
    follows_grades = all(not cell or number(cell) is not None for cell in columns[at - 1])
    precedes_words = all(cell and number(cell) is None for cell in columns[at + 1])
    return bool(is_constant) and follows_grades and precedes_words
