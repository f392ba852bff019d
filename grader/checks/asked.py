"""What a value check asks for. `kinds/value.py` judges by it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from grader.checks.matchers import Matcher
from grader.checks.references import KnownMistake, References
from grader.checks.rules import Rules
from grader.checks.values.forms import Plain


@dataclass(frozen=True, kw_only=True)
class AskedValue:
    name: str
    label: str
    points: float
    matcher: Matcher
    draws: int = 1  # of hidden data; 0 where the answer may be typed in
    pinned: bool = False  # only its own name counts
    implied: bool = False  # a sign of the step may stand for it
    may_be_typed: bool = True  # where no hidden data changes it: the author says so, or types it too
    picked_from: Sequence[str] = ()  # the earlier answer, if it is a label that a student may find in that by eye
    read_off: Sequence[str] = ()  # the earlier answers, if it is a conclusion that a student may draw from them by eye
    follow_through: float = 0
    sources: Sequence[str] = ()  # the earlier answers that it is computed from
    inputs: frozenset[str] = frozenset()
    mistakes: Sequence[KnownMistake] = ()
    rules: Rules = field(default_factory=Rules)

    def is_answer(self, value: Plain, published: References) -> bool:
        return self.matcher.matches(value, published.values[self.name].value)

    def which_mistake(self, value: Plain, published: References) -> int | None:
        """The index of the known mistake that the value is. A value that can be read as the answer is no mistake."""
        if self.is_answer(value, published):
            return None
        mistakes = published.values[self.name].mistakes
        return next((index for index, mistake in enumerate(mistakes) if self.matcher.matches(value, mistake)), None)
