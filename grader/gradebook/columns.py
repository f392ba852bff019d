"""Where on a sheet the scores and comments go, and what a full score is there."""

from grader.errors import GradeError
from grader.sheets.cells import fold, number, squash
from grader.sheets.sheet import KNOWN, PERCENTAGE, Sheet


class NoColumnError(GradeError):
    """The LMS's sheet has no column for an assignment."""


def score_column(sheet: Sheet, assignment: str, title: str | None) -> int:
    """The one column for the scores. A roster that has none gains it."""
    table, wanted = sheet.table, title or assignment
    titles = table.lines[sheet.header]
    if sheet.is_for_one_assignment and not title:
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
    if sheet.lms:
        choices = [text for text in titles if sheet.title_suffix.search(text)]
        listed = ", ".join(map(repr, choices or filter(None, titles)))
        raise NoColumnError(f'{table.name} has no column for "{wanted}". Choose one with --column: {listed}.')
    return table.add_column(sheet.header, wanted)


def _means(sheet: Sheet, title: str, wanted: str) -> bool:
    """Whether a title is the wanted one, with or without the id or maximum that an LMS adds."""
    bare = PERCENTAGE.sub("", sheet.title_suffix.sub("", fold(title)))
    return bool(squash(wanted)) and squash(wanted) in (squash(title), squash(bare))


def comment_column(sheet: Sheet, assignment: str, *, is_alone: bool) -> int | None:
    """The assignment's own column of comments, or else the sheet's if no other assignment would write there."""
    if not sheet.has_comments:
        return None
    own = {squash(assignment) + title for title in KNOWN["comment"]}
    found = [column for column, title in enumerate(sheet.titles) if title in own]
    if is_alone and not found:
        found = sheet.columns("comment")
    if len(found) > 1:
        raise GradeError(f'{sheet.table.name} has two columns of comments. Title one "{assignment} comment".')
    return found[0] if found else None


def stated_maximum(sheet: Sheet, line: int, column: int) -> float | None:
    if (stated := sheet.maximum_as_stated(line, column)) is None:
        return None
    line, text = stated
    if (maximum := number(text)) is None or maximum <= 0:
        raise GradeError(f"Line {line + 1} of {sheet.table.name} gives the maximum as {text!r}. State it with --max.")
    return maximum
