"""Which names of files and folders could be a student's, and which say only what the work is."""

import functools
import re
import unicodedata
from collections.abc import Collection
from pathlib import PurePosixPath

NOTEBOOK = re.compile(r"\.ipynb(\.json|\.txt)?$", re.IGNORECASE)
# Folders that hold a class's work. No student's name is sought above one.
HOLDERS = {"submitted", "submissions", "submission", "downloads", "desktop", "documents", "inbox", "mail", "students"}
# A name that is made only of these words, with short numbers after them, is nobody's.
WORK = """
    untitled homework hw assignments assignment report submissions submission notebooks notebook nb solutions solution
    answers answer exercise ex lab project work code src main analysis scratch test tmp temp files attachments my of
    final draft copy old new backup bak version ver v rev revised fixed checkpoint resubmission resubmit resubmitted
    week wk lecture lesson day late ontime early extension makeup archive download
    monday tuesday wednesday thursday friday
    課題 演習 提出 レポート のコピー コピー 最終 修正 版 再 第 回 週 遅れ 解答
"""
PART = r"(?:part|problem|question|task|q|p|問題|問|パート)[\W_]*(\d{1,2}|[a-z](?![a-z]))"
SECTION = re.compile(r"(?:class|section|sec|group|team|クラス|グループ|班)\w{1,2}|\w{1,2}(?:組|班|クラス)")
DATE = r"20\d\d[-_.]\d\d?[-_.]\d\d?"
COPY_NUMBER = r"\(\d+\)|(?<=\D)-\d\d?$"  # as in `hw (1)` and `hw-2`
LONGEST_NAME = 200  # characters that are looked at


def squash(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).casefold()


def stem(name: str) -> str:
    bare = NOTEBOOK.sub("", name) if NOTEBOOK.search(name) else PurePosixPath(name).stem
    return bare or name


def is_section(name: str) -> bool:
    """Such as `classA` or `group3`: it names whoever hands in, unless there are names inside it."""
    return bool(SECTION.fullmatch(squash(name)))


def is_part(name: str) -> bool:
    return bool(re.search(rf"(?<![a-z]){PART}", unicodedata.normalize("NFKC", stem(name)).casefold()))


class Names:
    def __init__(self, assignments: Collection[str]) -> None:
        self.assignments = {squash(name) for name in assignments}
        words = "|".join(map(re.escape, sorted({*self.assignments, *WORK.split()}, key=len, reverse=True)))
        # Up to three digits count the work, as in `hw12`. More are a student number.
        self._generic = re.compile(rf"(?>(?:(?>{words}|{PART})\d{{0,3}}+)+)")
        self.core = functools.cache(self._core)

    def _core(self, name: str) -> str:
        """What is left without the words for work and versions. `hw2 (1)` leaves nothing, and a bare number itself."""
        text = re.sub(DATE, "copy", unicodedata.normalize("NFKC", name)[:LONGEST_NAME])
        if self._generic.fullmatch(squash(text)) or squash(text) in HOLDERS:
            return ""
        for assignment in self.assignments:  # whose own name may have several words
            any_spelling = r"[\W_]*".join(map(re.escape, assignment))
            text = re.sub(any_spelling + r"(?![^\W_])", " ", text, flags=re.IGNORECASE)
        words = map(squash, re.split(r"[\W_]+", re.sub(COPY_NUMBER, "", text)))
        return "".join(word for word in words if not self._generic.fullmatch(word)) or squash(text)

    def is_generic(self, name: str) -> bool:
        return not self.core(name)
