"""What happened to an answer on hidden data or in a hidden test. Only markers see it."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from grader.checks.matchers import Matcher, by_kind
from grader.checks.reason import Reason, Words, because
from grader.checks.values.forms import Plain, Table

MAX_COMPARED = 1000  # unequal entries, most of which may differ only by rounding


@dataclass(frozen=True)
class Look:
    title: str
    own: Words
    expected: str
    agrees: bool
    difference: tuple[Reason, ...] = ()


def difference(matcher: Matcher, own: Plain, expected: Plain) -> tuple[Reason, ...]:
    """With the expected entry, which a student's message never has."""
    in_general = matcher.difference(own, expected)
    own_columns, columns = (each if isinstance(each, Table) else {"": each} for each in (own, expected))
    for title, theirs in own_columns.items():
        ours = columns.get(title)
        if ours is not None and theirs.shape == ours.shape and ours.ndim:
            for place in islice(np.argwhere(theirs != ours), MAX_COMPARED):
                entries = [np.asarray(each[tuple(place)]) for each in (theirs, ours)]
                if not by_kind().matches(*entries):
                    found, wanted = (repr(each.item()) for each in entries)
                    return in_general, because("entry_is", entry=f"{title}{place.tolist()}", own=found, wanted=wanted)
    return (in_general,)
