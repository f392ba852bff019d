"""A row in the student's language. The record and the instructor's views keep the English.

A verdict is data, and is simply worded again. Some texts, though, are stored as finished English: they come from the
student's process, or from before any check ran. Each of those is recognised by its pattern, which is also its entry in
the catalogue. A text that fits no pattern stays as it is.
"""

import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from grader.checks.reason import Reason, because
from grader.record.rows import CheckResult, Row
from grader.words.language import ENGLISH, gettext, joined, spoken, translated
from grader.words.wording import SENTENCES

if TYPE_CHECKING:
    from grader.checks.observations import Failure

PRINTED_NOTES = ("[The rest is not shown.]", "Nothing is installed in grading.", " is skipped in grading.")
LIMITS = (
    "{limit}, and the later cells did not run",
    "the cell ran for more than {seconds} s",
    "the cell printed more than {size} MB",
    "the cell started more than {count} processes, or too many threads",
    "the cell used more than {size} MB of memory",
    "the cell wrote more than {size} MB or {count} files",
    "the notebook ran out of time",
    "it did not start",
    "Python crashed or was made to exit",
)
TEST_ERRORS = (
    "It wrote to standard error: {text}.",
    "{line} → the left side is {value}.",
    "the left side is {value}.",
    "{line} → {text}.",  # before the next ones, as the text of an exception is not ours
    "{call} gives nothing, and should give {wanted}.",
    "{call} gives {value}, and should give {wanted}.",
    "{call} raises {text}.",
)
ERRORS = ("EOFError: nobody is there to reply", "{kind}Error: {text}, in line {line}")
VALUES = ("a nested container",)
HANDED_IN = ("text or a link", "a link", "a PDF")
PLACES = ("line {line}, column {column}",)
MESSAGES = (
    # Files that cannot be read.
    "The file is empty.",
    "The file is larger than the limit of {size} MB.",
    "The file's JSON is nested more than {count} levels deep.",
    "The file is JSON, but not a notebook: it has no list of cells.",
    "The file is a saved web page (HTML), not a notebook. Download the .ipynb itself.",
    "The file has more than {count} JSON items.",
    "The file is not JSON in UTF-8, so it is not a notebook.",
    "The file is broken JSON at {where}: {text}.",
    "The file cannot be read: {text}.",
    "The folder cannot be read: {text}.",
    "The notebook has more than {count} cells.",
    "The notebook is written in {language}, not Python.",
    "The files that it uses are over the limit of {size} MB or {count} files.",
    "Neither its name nor its content tells which assignment it is for ({names}).",
    "It is a symbolic link, which is not followed.",
    "No notebook was handed in, only {handed_in}.",
    "Its path leads out of the zip, so it was refused.",
    "It is a draft, which was not submitted.",
    "The zip needs a password.",
    "The zip uses an unusual compression method. Make an ordinary zip.",
    "The zip holds more than {count} files or {size} GB.",
    "The zip cannot be opened: {text}.",
    "Zips are opened only {count} deep.",
    "A zip inside a zip may be at most {size} MB.",
    # Work that waits for a person.
    "A person must mark: {checks}. If the students' libraries differ from this machine's, {advice}",
    "A person must mark: {checks}.",
    "It was handed in for {assignment}, but it looks like the notebook for {other}.",
    "It came in the download for {assignment}, but is a notebook for {other}.",
    "It was graded by an earlier version of the assignment, and its file is not stored. Grade the file again.",
    "It was handed in after another of the student's files was marked. Choose the file that counts.",
    "It may be {name}'s (--owner outer) or {other}'s (--owner inner). Grade it again with one.",
    "These files may all be {name}'s (--owner outer), or belong to {count} students: {others} (--owner inner)."
    " Grade them again with the right option.",
    "By the roster, it could be the work of {names}. Rename it, and grade it again.",
    "Its download holds notebooks for {names}, and does not tell which it is for. Grade it again with --assignment.",
    "Two downloads hold different work, and do not tell which is the later. Choose the file that counts.",
    "{file} answers other checks than this file. If the two are one work, add its points.",
    "Its time, {time}, cannot be read for certain. Enter the time that it was handed in.",
    "The LMS marks it as late, but not by how much. Enter the time that it was handed in.",
    "A mark gives points for {check}, but there is no such check, or it is worth less.",
    "A mark gives it {points}, but the most is {most}.",
    "The score was set by the instructor.",
)
# By the name of the placeholder that they fill.
PHRASES: dict[str, Sequence[str]] = {
    "limit": LIMITS,
    "error": ERRORS,
    "value": VALUES,
    "result": VALUES,
    "own": VALUES,
    "handed_in": HANDED_IN,
    "where": PLACES,
}


def for_student(row: Row) -> Row:
    if spoken() == ENGLISH:
        return row
    return replace(row, message=retold(row.message, MESSAGES), checks=[_check(check) for check in row.checks])


def retold_failure(failure: "Failure") -> "Failure":
    """Python's own errors stay, so that they can be looked up."""
    if failure.kind != "Stopped":
        return failure
    return dataclasses.replace(failure, kind=gettext("Stopped"), message=retold(failure.message, LIMITS))


def _check(check: CheckResult) -> CheckResult:
    reasons = tuple(map(_reason, check.reasons))
    sentences = (gettext(SENTENCES[reason.key]).format_map(reason.arguments) for reason in reasons)
    message = joined(sentences) or check.message  # the oldest records have no reasons
    return replace(check, label=translated(check.label), reasons=reasons, message=message)


def _reason(reason: Reason) -> Reason:
    if reason.key == "hint":
        return because("hint", hint=translated(str(reason.arguments["hint"])))
    if reason.key == "test_failed":
        return because("test_failed", error=retold(str(reason.arguments["error"]), TEST_ERRORS))
    return because(reason.key, **_phrases(reason.arguments))


def retold(text: str, patterns: Sequence[str]) -> str:
    for pattern in patterns:
        if found := _expression(pattern).fullmatch(text):
            return gettext(pattern).format_map(_phrases(found.groupdict()))
    return text


def _phrases(arguments: Mapping[str, str | int]) -> dict[str, str]:
    return {name: retold(str(value), PHRASES.get(name, ())) for name, value in arguments.items()}


@functools.cache
def _expression(pattern: str) -> re.Pattern[str]:
    return re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.*?)", re.escape(pattern)), re.DOTALL)
