"""Whether an answer seems to be typed in. It is a reading of the code, so it only ever sends a check to a person."""

import ast
import math
from collections.abc import Sequence

from grader.checks import printing
from grader.checks.source.code import Statement, constants_in
from grader.checks.values.forms import NESTED_SHAPE, Plain, Table, as_floats, is_text, shape_of, words

MAX_ENTRIES = 10  # of each column that are looked for
MAX_CONSTANTS = 2000


def is_typed_in(answer: Plain, way: Sequence[Statement]) -> bool:
    """Its entries stand in the code that leads to it, and none of that code loops, defines or reads a file."""
    work = [each for each in way if not each.is_import]
    if not work or not all(map(_only_spells_values, work)):
        return False
    if shape_of(answer) == NESTED_SHAPE:  # its columns are not its entries
        return not any(each.reads for each in work)
    constants = constants_in(work)[:MAX_CONSTANTS]
    numbers = [repr(each) for each in constants if type(each) is float or (type(each) is int and each < 10**300)]
    texts = {each.strip().casefold() for each in constants if isinstance(each, str)}
    entries = 0
    for column in answer.values() if isinstance(answer, Table) else [answer]:
        first = column.ravel()[:MAX_ENTRIES]
        if column.dtype.kind == "b":
            is_there = all(any(each is entry for each in constants) for entry in first.tolist())
        elif is_text(column):
            is_there = set(words(first).tolist()) <= texts
        else:
            sizes = [entry for entry in abs(as_floats(first)).tolist() if entry == entry]
            # Each rounded entry takes a number of its own, or a 0 and a 1 would spell any image.
            wholes = set(map(float, numbers)) if column.size <= len(numbers) else set()
            is_there = all(
                (math.isfinite(size) and round(size) in wholes)
                or any(printing.is_spelling_of(each, size) for each in numbers)
                for size in sizes
            )
        if not is_there:
            return False
        entries += column.size
    return len(numbers) <= 2 * entries  # with more, it is picked from typed data; labels may be numbers too


def _only_spells_values(statement: Statement) -> bool:
    return (
        isinstance(next(iter(statement.parsed.nodes), None), ast.Assign | ast.AnnAssign)
        and not statement.parsed.holds_code
    )
