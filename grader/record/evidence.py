"""What is kept of a hand-in's runs for markers. None of it reaches a student."""

import msgspec


class HiddenLook(msgspec.Struct):
    """What happened on one set of hidden data, or in one hidden test."""

    title: str
    own: str
    expected: str
    agrees: bool


class Answer(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One student's answer to one check."""

    html: str = ""  # its cells with their fresh outputs, made inert
    key: str = ""  # equal for identical answers; empty where the answer's cells are not known
    is_blank: bool = False  # as the handout had it
    model: str = ""  # the hash under which the model answer's HTML is stored
    hidden: list[HiddenLook] = []


class Evidence(msgspec.Struct):
    answers: dict[str, Answer] = {}  # by check
