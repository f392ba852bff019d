"""All that the rest of grade knows of a check. A kind writes `judge`, and overrides what else it has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from grader.checks import blame
from grader.checks.comparing.flaws import aligned
from grader.checks.comparing.ordering import has_labels_out_of_order
from grader.checks.looks import Look
from grader.checks.matchers import Matcher, rows
from grader.checks.needs import Case, Needs, TestRun
from grader.checks.notebook import Notebook
from grader.checks.observations import NOTHING
from grader.checks.references import KnownMistake, Reference, References
from grader.checks.rules import Rules
from grader.checks.self_checks import IsSet, SelfChecking
from grader.checks.typed_in import is_typed_in
from grader.checks.values.forms import Plain
from grader.checks.verdict import Verdict
from grader.checks.work import Work

CAN_BE_TYPED = "`{name}` can be typed in: no hidden data changes it. Add a @hidden draw, or say confirm=False."


@dataclass(frozen=True)
class Trial:
    """What `grade verify` looks for a weakness with."""

    published: References
    hidden: Iterable[References]  # each is drawn only when it is reached
    row_counts: set[int]  # of the data files


@dataclass(frozen=True, kw_only=True)
class Check(ABC):
    is_automatic: ClassVar[bool] = True

    name: str
    label: str
    points: float
    confirm: bool = True  # the author wants it worked out
    may_be_typed: bool = True  # where no hidden data changes it: the author says so, or types it too
    inputs: frozenset[str] = frozenset()  # that a hidden run must replace
    rules: Rules = field(default_factory=Rules)
    cases: tuple[Case, ...] = ()  # the instructor's code that it runs in the notebook

    @property
    def has_hidden_part(self) -> bool:
        return any(case.shown != case.source for case in self.cases)

    def needs(self, notebook: Notebook, references: Callable[[int], References], draws: range) -> Needs:
        """What to observe, in a run that stands for these draws of the data."""
        return Needs(names=frozenset([self.name]))

    def tests(self, notebook: Notebook, *, in_full: bool) -> tuple[TestRun, ...]:
        """Where its cases run: all of them, or what students may see."""
        return ()

    @abstractmethod
    def judge(self, work: Work, earlier: Mapping[str, Verdict]) -> Verdict: ...

    def is_answer(self, value: Plain, published: References) -> bool:
        return False

    def is_stuck(self, published: Plain, hidden: Plain) -> bool:
        """Whether a student's value that should change with the data has not."""
        return False

    def looks(self, verdict: Verdict, work: Work) -> Iterator[Look]:
        """What a marker is shown of the hidden runs that judging has made."""
        yield from ()

    def self_checking(self, published: References) -> SelfChecking | None:
        """None if it has no self-check."""
        return IsSet()

    def trusts_self_check(self, work: Work) -> bool:
        """Whether a student's saved pass says all that is to know. It says nothing of rules, or of typing."""
        notebook, reference = work.notebook, work.published.values.get(self.name)
        if reference and self.confirm and is_typed_in(reference.value, notebook.last_setting(self.name)):
            return False
        way = blame.way_to_task(self.name, notebook)
        return bool(way) and not self.rules.broken_by(way, notebook.code, function=self.name)

    def weaknesses(self, trial: Trial) -> Iterator[str]:
        """Warnings for its author."""
        yield from ()


@dataclass(frozen=True, kw_only=True)
class Compared(Check):
    """A check that compares with a reference. Hidden data is drawn to be fair to these."""

    matcher: Matcher
    draws: int = 1  # of hidden data; 0 where the answer may be typed in
    mistakes: Sequence[KnownMistake] = ()
    doubts_order: bool = False  # the matcher takes any order, but the author never said that any will do

    def may_be_unsorted(self, value: Plain, reference: Plain) -> bool:
        """Of a value that matches."""
        if self.doubts_order and isinstance(self.matcher, rows):
            return not self.matcher.inner.confirms(value, reference)
        return self.doubts_order and has_labels_out_of_order(aligned(value, reference), reference)

    def follows_from(self, published: References, hidden: Reference) -> bool:
        """Whether the published earlier answers would lead to this hidden one."""
        return False

    def weaknesses(self, trial: Trial) -> Iterator[str]:
        if self.confirm and not any(self._changes(trial.published, each) for each in trial.hidden):
            yield CAN_BE_TYPED.format(name=self.name)

    def _changes(self, published: References, hidden: References) -> bool:
        pairs = list(zip(published.of(self.name), hidden.of(self.name), strict=False))
        is_known = all(new.value is not NOTHING for _, new in pairs)
        return is_known and not all(self.matcher.confirms(old.value, new.value) for old, new in pairs)
