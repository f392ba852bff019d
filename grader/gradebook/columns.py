"""Where on a sheet the scores and comments go, and what a full score is there."""

import re

from grader.errors import GradeError
from grader.gradebook.cells import fold, number, squash
from grader.gradebook.sheet import KNOWN, Sheet

CANVAS_ID = re.compile(r"\(\d+\)$")
# Blackboard's "[Total Pts: 20 Score] |123" or without "Score", then "(20 points)", "(20点)" and "/20".
STATED_MAXIMUM = re.compile(
    r"\[total pts: ([\d.,]+)(?: score)?\].*|\(([\d.,]+) ?(?:points|pts|点|点満点)\)$|(?:\s/ ?|\(/)([\d.,]+)\)?$"
)
PERCENTAGE = re.compile(r"\[total pts: [\d.,]+ percentage\].*")


class NoColumnError(GradeError):
    """The LMS's sheet has no column for an assignment."""


def score_column(sheet: Sheet, assignment: str, title: str | None) -> int:
    """The one column for the scores. A roster that has none gains it."""
    table, wanted = sheet.table, title or assignment
    titles = table.lines[sheet.header]
    if sheet.kind in ("moodle", "manaba") and not title:
        wanted, found = "Grade", sheet.columns("grade")
    else:
        spelled_alike = [column for column, text in enumerate(titles) if _means(sheet, text, wanted)]
        spelled_exactly = [column for column, text in enumerate(titles) if text == title]
        found = spelled_exactly or spelled_alike
    if len(found) > 1:
        both = " and ".join(f'"{titles[column]}"' for column in found)
        raise GradeError(f"{table.name} has the columns {both}. Choose one with --column, or rename one.")
    if found:
        if any(found[0] in sheet.columns(meaning) for meaning in ("id", "name", "family", "given")):
            raise GradeError(f'The column "{wanted}" identifies students. Choose another with --column.')
        if sheet.maximum_line is not None and squash(table.get(sheet.maximum_line, found[0])) == "readonly":
            raise GradeError(f'The column "{wanted}" is read only. Choose another with --column.')
        return found[0]
    if table.garbled and not wanted.isascii():
        raise table.wrong_encoding()
    if sheet.kind != "roster":
        choices = [text for text in titles if CANVAS_ID.search(text)] if sheet.kind == "canvas" else []
        listed = ", ".join(map(repr, choices or filter(None, titles)))
        raise NoColumnError(f'{table.name} has no column for "{wanted}". Choose one with --column: {listed}.')
    return table.add_column(sheet.header, wanted)


def _means(sheet: Sheet, title: str, wanted: str) -> bool:
    """Whether a title is the wanted one, with or without the id or maximum that an LMS adds."""
    suffix = CANVAS_ID if sheet.kind == "canvas" else STATED_MAXIMUM
    bare = PERCENTAGE.sub("", suffix.sub("", fold(title)))
    return bool(squash(wanted)) and squash(wanted) in (squash(title), squash(bare))


def comment_column(sheet: Sheet, assignment: str, *, is_alone: bool) -> int | None:
    """The assignment's own column of comments, or else the sheet's if no other assignment would write there."""
    if sheet.kind == "canvas":
        return None
    own = {squash(assignment) + title for title in KNOWN["comment"]}
    found = [column for column, title in enumerate(sheet.titles) if title in own]
    if is_alone and not found:
        found = sheet.columns("comment")
    if len(found) > 1:
        raise GradeError(f'{sheet.table.name} has two columns of comments. Title one "{assignment} comment".')
    return found[0] if found else None


def stated_maximum(sheet: Sheet, line: int, column: int) -> float | None:
    table = sheet.table
    title = fold(table.get(sheet.header, column))
    if sheet.kind == "moodle":
        if not sheet.columns("maximum"):
            raise GradeError(f"{table.name} has no Maximum Grade. In Moodle, grade this assignment in points.")
        text = table.get(line, sheet.columns("maximum")[0])
    elif sheet.maximum_line is not None and (sheet.kind == "canvas" or table.get(sheet.maximum_line, column)):
        line, text = sheet.maximum_line, table.get(sheet.maximum_line, column)
    elif PERCENTAGE.search(title):
        return 100
    elif sheet.kind == "roster" and (stated := STATED_MAXIMUM.search(title)):
        line, text = sheet.header, "".join(stated.groups(""))
    else:
        return None
    if (maximum := number(text)) is None or maximum <= 0:
        raise GradeError(f"Line {line + 1} of {table.name} gives the maximum as {text!r}. State it with --max.")
    return maximum
