"""Matchers for the class of each row."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.checks.comparing.flaws import flaw
from grader.checks.comparing.matcher import MISS, Matcher
from grader.checks.comparing.tolerances import by_kind
from grader.checks.reason import Reason, because
from grader.checks.values.class_names import classes_of, codings_of, sides_of
from grader.checks.values.forms import TABLE, Array, Table, is_text, shape_of


@dataclass(frozen=True)
class labels(Matcher):
    """Two classes, given as names, ±1, booleans, 0 and 1, or scores (0 and above is positive).

    With `either_sign`, numbers need only split the rows rightly; names must still be the right way round.
    """

    negative: Sequence[str] = ()
    positive: Sequence[str] = ()
    either_sign: bool = False

    def _sides(self, value: Array) -> Array:
        return sides_of(value, self.negative, self.positive, either_sign=self.either_sign)

    def _wrong_rows(self, value: Array, reference: Array, either_sign: bool) -> Array:
        own, right = self._sides(value), self._sides(reference)
        is_negated = either_sign and (own != -right).sum() < (own != right).sum()
        return np.asarray(own != (-right if is_negated else right))

    def _distance(self, value: Any, reference: Any) -> float:
        return MISS * int(self._wrong_rows(value, reference, self.either_sign and not is_text(value)).sum())

    def _difference(self, value: Any, reference: Any) -> Reason:
        if np.isnan(self._sides(value)).any():
            return because("unknown_class")
        wrong = self._wrong_rows(value, reference, self.either_sign and not is_text(value))
        return because("wrong_classes", wrong=int(wrong.sum()), size=value.size, first=int(wrong.argmax()) + 1)

    def confirms(self, value: Any, reference: Any) -> bool:
        # A student who read off the plot which side is which could not do so for the hidden data.
        return not flaw(value, reference) and not self._wrong_rows(value, reference, self.either_sign).any()

    def is_explicit(self, value: Any) -> bool:
        if isinstance(value, Table):
            return False
        return is_text(value) or (not self.either_sign and "signs" in codings_of(value))

    def is_finished(self, value: Any, reference: Any) -> bool:
        return bool(codings_of(value)) or not codings_of(reference)

    def has_asked_form(self, value: Any, reference: Any) -> bool:
        return self.is_explicit(value) or not codings_of(reference) or bool(codings_of(value) & codings_of(reference))


@dataclass(frozen=True)
class classes(Matcher):
    """Any number of classes, as names or codes. `names` lists them by their codes from 0, or maps codes to them.

    With `any_names`, as for a clustering, the rows need only fall into the same groups.
    """

    names: Sequence[str] | Mapping[int, str] = ()
    any_names: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.names, str):
            raise TypeError('names is a list, such as classes(["setosa", "versicolor", "virginica"])')

    @property
    def by_code(self) -> dict[int, str]:
        return dict(self.names.items() if isinstance(self.names, Mapping) else enumerate(self.names))

    def _wrong_rows(self, value: Array, reference: Array) -> Array:
        pairs = list(zip(classes_of(value, self.by_code), classes_of(reference, self.by_code), strict=True))
        if not self.any_names:
            return np.array([own != right for own, right in pairs])
        renaming: dict[str, str] = {}
        taken = set()
        for (own, right), _ in Counter(pairs).most_common():
            if own not in renaming and right not in taken:
                renaming[own] = right
                taken.add(right)
        return np.array([renaming.get(own) != right for own, right in pairs])

    def _distance(self, value: Any, reference: Any) -> float:
        if not isinstance(reference, Table):
            return MISS * int(self._wrong_rows(value, reference).sum())
        if shape_of(reference) == (TABLE, 1):  # a class for each label
            return self._distance(*_by_label(value, reference))
        # Only the last column holds classes. Renaming the others would forgive anything.
        *others, last = reference
        distances = [by_kind().distance_in_order(value[name], reference[name]) for name in others]
        return max([*distances, self._distance(value[last], reference[last])])

    def _difference(self, value: Any, reference: Any) -> Reason:
        if isinstance(reference, Table):
            return because("other_value")
        if is_text(value) != is_text(reference) and not (self.names or self.any_names):
            return because("text_for_numbers" if is_text(value) else "numbers_for_text")
        wrong = self._wrong_rows(value, reference)
        return because("wrong_classes", wrong=int(wrong.sum()), size=value.size, first=int(wrong.argmax()) + 1)


def _by_label(value: Table, reference: Table) -> list[Array]:
    return [np.concatenate([table[name].ravel() for name in reference]) for table in (value, reference)]
