"""What is kept of a hand-in's runs for markers. None of it reaches a student."""

from typing import Literal

import msgspec


class HiddenLook(msgspec.Struct):
    """What happened on one set of hidden data, or in one hidden test."""

    title: str
    own: str
    expected: str
    agrees: bool
    difference: str = ""  # the first one, in words


class Answer(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One student's answer to one check."""

    html: str = ""  # its cells with their fresh outputs, made inert
    key: str = ""  # equal for identical answers; empty where the answer's cells are not known
    is_blank: bool = False  # the notebook has no new text that could be it
    place: Literal["", "empty", "not_found"] = ""  # of an answer that is not where the handout asks for it
    elsewhere: str = ""  # the other cells that could hold it, as HTML
    difference: tuple[str, str] | None = None  # the first line that the student's run and ours print differently
    model: str = ""  # the hash under which the model answer's HTML is stored
    hidden: list[HiddenLook] = []


class Evidence(msgspec.Struct):
    answers: dict[str, Answer] = {}  # by check
