"""Reading the class of each row, however it is written."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from grader.checks.values.entries import as_label
from grader.checks.values.plain import Array, Plain, Table, as_floats, is_text, words

NEGATION = re.compile(r"\b(?:not?\b|non|un|anti)|n't|[非不]|ない|以外")
CLASS_CODES = {"signs": {-1, 1}, "flags": {0, 1}, "ordinals": {1, 2}}


def sides_of(value: Array, negative: Sequence[str], positive: Sequence[str], *, either_sign: bool) -> Array:
    """+1 or −1 for each row, and NaN for a name of neither class."""
    if is_text(value):
        return _sides_of_names(words(value).ravel().tolist(), negative, positive)
    codes = as_floats(value).ravel()
    kinds = set(codes.tolist())
    if kinds <= {0, 1}:
        return np.where(codes == 1, 1.0, -1.0)
    if either_sign and kinds == {1, 2}:
        return np.where(codes == 2, 1.0, -1.0)
    return np.where(codes >= 0, 1.0, -1.0)


def _sides_of_names(given: list[str], negative: Sequence[str], positive: Sequence[str]) -> Array:
    sides = {"-1": -1.0, "1": 1.0, "+1": 1.0}
    for side, names in ((-1.0, negative), (1.0, positive)):
        sides.update(dict.fromkeys(words(np.array(names, str, ndmin=1)).tolist(), side))
    known = {name: side for name, side in sides.items() if len(name) > 1 and name.isalpha()}
    for word in set(given) - sides.keys():  # such as "class blue"
        named = {side for name, side in known.items() if name in word}
        sides[word] = named.pop() if len(named) == 1 and not NEGATION.search(word) else np.nan
    return np.array([sides[word] for word in given])


def codings_of(value: Plain) -> set[str]:
    """The ways of writing classes that it fits. Scores fit none."""
    if isinstance(value, Table):
        return set()
    if is_text(value):
        return {"names"}
    used = set(as_floats(value).ravel().tolist())
    return {name for name, codes in CLASS_CODES.items() if used <= codes}


def classes_of(value: Array, by_code: Mapping[int, str]) -> list[str]:
    names = {as_label(code): words(np.array(str(name))).item() for code, name in by_code.items()}
    entries = (words(value) if is_text(value) else value).ravel().tolist()
    spelt = [as_label(int(entry) if isinstance(entry, bool) else entry) for entry in entries]
    are_all_names = is_text(value) and set(spelt) <= set(names.values())
    return spelt if are_all_names else [names.get(each, each) for each in spelt]
