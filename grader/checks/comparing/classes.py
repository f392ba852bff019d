"""Matchers for the class of each row."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.checks.comparing.flaws import flaw
from grader.checks.comparing.matcher import MISS, Matcher
from grader.checks.comparing.tolerances import by_kind
from grader.checks.reason import Reason, because
from grader.checks.values.entries import as_label
from grader.checks.values.forms import TABLE, Array, Plain, Table, as_floats, is_text, shape_of, words

NEGATION = re.compile(r"\b(?:not?\b|non|un|anti)|n't|[非不]|ない|以外")
CLASS_CODES = {"signs": {-1, 1}, "flags": {0, 1}, "ordinals": {1, 2}}


@dataclass(frozen=True)
class labels(Matcher):
    """Two classes, given as names, ±1, booleans, 0 and 1, or scores (0 and above is positive).

    With `either_sign`, numbers need only split the rows rightly; names must still be the right way round.
    """

    negative: Sequence[str] = ()
    positive: Sequence[str] = ()
    either_sign: bool = False

    def _sides(self, value: Array) -> Array:
        """+1 or −1 for each row, and NaN for a name of neither class."""
        if is_text(value):
            return self._sides_of_names(words(value).ravel().tolist())
        numbers = as_floats(value).ravel()
        kinds = set(numbers.tolist())
        if kinds <= {0, 1}:
            return np.where(numbers == 1, 1.0, -1.0)
        if self.either_sign and kinds == {1, 2}:
            return np.where(numbers == 2, 1.0, -1.0)
        return np.where(numbers >= 0, 1.0, -1.0)

    def _sides_of_names(self, given: list[str]) -> Array:
        sides = {"-1": -1.0, "1": 1.0, "+1": 1.0}
        for side, names in ((-1.0, self.negative), (1.0, self.positive)):
            sides.update(dict.fromkeys(words(np.array(names, str, ndmin=1)).tolist(), side))
        known = {name: side for name, side in sides.items() if len(name) > 1 and name.isalpha()}
        for word in set(given) - sides.keys():  # such as "class blue"
            named = {side for name, side in known.items() if name in word}
            sides[word] = named.pop() if len(named) == 1 and not NEGATION.search(word) else np.nan
        return np.array([sides[word] for word in given])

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
        return is_text(value) or (not self.either_sign and "signs" in _codings(value))

    def is_finished(self, value: Any, reference: Any) -> bool:
        return bool(_codings(value)) or not _codings(reference)

    def has_asked_form(self, value: Any, reference: Any) -> bool:
        return self.is_explicit(value) or not _codings(reference) or bool(_codings(value) & _codings(reference))


def _codings(value: Plain) -> set[str]:
    """The ways of writing classes that it fits. Scores fit none."""
    if isinstance(value, Table):
        return set()
    if is_text(value):
        return {"names"}
    numbers = set(as_floats(value).ravel().tolist())
    return {name for name, codes in CLASS_CODES.items() if numbers <= codes}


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

    def _classes(self, value: Array) -> list[str]:
        codes = self.names.items() if isinstance(self.names, Mapping) else enumerate(self.names)
        names = {as_label(code): words(np.array(str(name))).item() for code, name in codes}
        entries = (words(value) if is_text(value) else value).ravel().tolist()
        spelt = [as_label(int(entry) if isinstance(entry, bool) else entry) for entry in entries]
        are_all_names = is_text(value) and set(spelt) <= set(names.values())
        return spelt if are_all_names else [names.get(each, each) for each in spelt]

    def _wrong_rows(self, value: Array, reference: Array) -> Array:
        pairs = list(zip(self._classes(value), self._classes(reference), strict=True))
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
