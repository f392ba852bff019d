"""A submission that cannot be graded through a fault of the file."""

from grader.checks.reason import Reason
from grader.words.wording import worded


class Unreadable(Exception):
    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return worded(self.reason)
