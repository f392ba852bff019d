"""What the instructor's side makes of one set of data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from grader.checks.observations import NOTHING
from grader.checks.values.forms import Plain


@dataclass(frozen=True)
class Line:
    """The points (x, y) at which normal · (x, y) + offset is 0."""

    normal: Any
    offset: float = 0


@dataclass(frozen=True)
class KnownMistake:
    hint: str
    credit: float = 0  # its share of the points
    inputs: frozenset[str] = frozenset()  # that it is computed from


@dataclass
class Reference:
    """What the solver makes of one value on one set of data."""

    value: Plain
    mistakes: list[Plain]
    signs: list[Plain | Line]  # each shows that the step to the value was taken
    follow: Callable[[Mapping[str, Plain]], Plain | None]  # the value that other earlier answers would lead to

    @property
    def is_known(self) -> bool:
        """False where the solution has no answer on this data, as when no row is selected."""
        return self.value is not NOTHING


@dataclass
class Call:
    """The same for one call of a function."""

    arguments: tuple[Any, ...]
    value: Plain
    text: str
    mistakes: list[Plain]
    raises: str = ""  # the class of the exception that is the right result


@dataclass
class References:
    values: dict[str, Reference] = field(default_factory=dict)
    calls: dict[str, list[Call]] = field(default_factory=dict)
    conditions: dict[str, Callable[[Plain], bool]] = field(default_factory=dict)  # that an answer must satisfy

    def of(self, name: str) -> Sequence[Reference | Call]:
        return self.calls[name] if name in self.calls else [self.values[name]]
