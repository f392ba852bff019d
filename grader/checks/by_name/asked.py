"""What a value check asks for. `kinds/value.py` judges by it."""

from collections.abc import Sequence
from dataclasses import dataclass

from grader.checks.check import Compared
from grader.checks.references import Reference, References
from grader.checks.values.forms import Plain


@dataclass(frozen=True, kw_only=True)
class AskedValue(Compared):
    pinned: bool = False  # only its own name counts
    implied: bool = False  # a sign of the step may stand for it
    picked_from: Sequence[str] = ()  # the earlier answer, if it is a label that a student may find in that by eye
    read_off: Sequence[str] = ()  # the earlier answers, if it is a conclusion that a student may draw from them by eye
    restates: Sequence[str] = ()  # given expressions that mean the same as it, so that its form is the task
    follow_through: float = 0
    sources: Sequence[str] = ()  # the earlier answers that it is computed from

    def is_answer(self, value: Plain, published: References) -> bool:
        return self.matcher.matches(value, published.values[self.name].value)

    def is_stuck(self, published: Plain, hidden: Plain) -> bool:
        return self.draws > 0 and self.matcher.matches(hidden, published)

    def follows_from(self, published: References, hidden: Reference) -> bool:
        stale = hidden.follow({each: published.values[each].value for each in self.sources}) if self.implied else None
        return stale is not None and self.matcher.confirms(stale, hidden.value)

    def which_mistake(self, value: Plain, published: References) -> int | None:
        """The index of the known mistake that the value is. A value that can be read as the answer is no mistake."""
        if self.is_answer(value, published):
            return None
        mistakes = published.values[self.name].mistakes
        return next((index for index, mistake in enumerate(mistakes) if self.matcher.matches(value, mistake)), None)
