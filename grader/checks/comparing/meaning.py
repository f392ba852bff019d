"""Comparing sampled expressions. They are only numbers here, and a student's are merely claimed."""

from dataclasses import dataclass

import numpy as np

from grader.checks.comparing.ordering import pairing
from grader.checks.reason import Reason, because
from grader.checks.values.forms import (
    COMPLEX,
    NESTED,
    NUMBER,
    SET,
    Array,
    Plain,
    Table,
    as_complex,
    as_floats,
    is_text,
    preview,
    structure_of,
)
from grader.checks.values.sampling import ENOUGH_POINTS, FRACTIONAL, MAX_LEAVES, POINTS, SLOPE, SYMBOLIC

RTOL = 1e-9  # a float such as 1/3 passes for the exact number, and 0.3333 does not
FLOOR = 1e-3  # of the typical value, below which the tolerance shrinks no further


@dataclass(frozen=True)
class Samples:
    """One row for each expression. An item, such as one solution, may own several."""

    is_set: bool
    items: Array
    owners: Array
    relations: Array
    values: Array
    in_domain: Array
    slopes: dict[str, Array]

    def rows_of(self, item: int) -> Array:
        return np.flatnonzero(self.owners == item)

    @property
    def symbols(self) -> set[str]:
        return {name for name, slopes in self.slopes.items() if (abs(slopes) > 0).any()}


def _read(value: Plain) -> Samples | None:
    if not isinstance(value, Table):
        return _constants(value, is_set=False)
    if SET in value:
        return _constants(value[SET], is_set=True)
    try:
        if COMPLEX in value:
            return _constants(as_complex(value), is_set=False)
        if NESTED in value:
            return _complex_set(value)
        count = len(value["owners"])
        if max(count, value["items"].size) > MAX_LEAVES:
            return None

        def numbers(name: str, points: int) -> Array:
            return np.array(value[name], float).reshape(count, 2 * points).view(complex)

        return Samples(
            value[SYMBOLIC].tolist() == ["set"],
            value["items"].ravel(),
            value["owners"].reshape(count).astype(int),
            value["relations"].reshape(count),
            numbers("values", len(POINTS)),
            value["in_domain"].reshape(count, len(POINTS)).astype(bool),
            {name.removeprefix(SLOPE): numbers(name, FRACTIONAL) for name in value if name.startswith(SLOPE)},
        )
    except (KeyError, TypeError, ValueError, OverflowError):
        return None


def _complex_set(value: Table) -> Samples | None:
    container, *items = structure_of(value)
    real, both = f"({NUMBER})", f"({NUMBER * 2})"
    parts = as_floats(value["numbers"]).tolist()[1:]
    if container != "set" or not set(items) <= {real, both} or len(parts) != len(items) + items.count(both):
        return None
    rest = iter(parts)
    return _constants(np.array([complex(next(rest), next(rest) if each == both else 0) for each in items]), is_set=True)


def _constants(numbers: Array, *, is_set: bool) -> Samples | None:
    if is_text(numbers) or not 0 < numbers.size <= MAX_LEAVES or numbers.ndim > 2:
        return None
    grid = np.atleast_1d(numbers if numbers.dtype.kind == "c" else as_floats(numbers))
    width = grid[0].size
    items = np.full(len(grid), f"({', '.join('_' * width)})" if grid.ndim == 2 else "_")
    values = np.repeat(grid.reshape(-1, 1), len(POINTS), axis=1).astype(complex)
    return Samples(is_set, items, np.arange(grid.size) // width, np.full(grid.size, ""), values, ~np.isnan(values), {})


@dataclass(frozen=True)
class Meaning:
    up_to_constant: bool | str = False
    any_order: bool = False
    rtol: float = RTOL

    def fault(self, value: Plain, reference: Plain) -> Reason | None:
        """How `value` differs, if it does. It tells nothing of the reference."""
        if isinstance(value, Table) and SYMBOLIC in value:
            for key in ("unevaluated", "too_intricate"):
                if value[SYMBOLIC].tolist() == [key]:
                    return because(key, own=preview(value))
        own, right = _read(value), _read(reference)
        if own is None or right is None:
            return because("should_be_symbolic")
        if len(own.items) != len(right.items):
            return because("other_item_count", count=len(own.items))
        with np.errstate(all="ignore"):
            return None if self._agree(own, right) else because(self._hint(own, right), own=preview(value))

    def _hint(self, own: Samples, right: Samples) -> str:
        if set(own.relations.tolist()) != set(right.relations.tolist()):
            return "other_relation"
        if Meaning(self.up_to_constant, True, self.rtol)._agree(own, right):
            return "other_item_order"
        if right.symbols and Meaning(True, self.any_order, self.rtol)._agree(own, right):
            return "other_constant"
        return "other_expression"

    def _agree(self, own: Samples, right: Samples) -> bool:
        items = range(len(right.items))
        if all(self._same_item(own, item, right, item) for item in items):
            return True
        if not (self.any_order or own.is_set or right.is_set):
            return False
        fits = np.array([[self._same_item(own, mine, right, item) for mine in items] for item in items])
        return pairing(fits) is not None

    def _same_item(self, own: Samples, mine: int, right: Samples, item: int) -> bool:
        own_rows, rows = own.rows_of(mine), right.rows_of(item)
        if own.items[mine] != right.items[item] or len(own_rows) != len(rows):
            return False
        return all(self._same_row(own, first, right, second) for first, second in zip(own_rows, rows, strict=True))

    def _same_row(self, own: Samples, mine: int, right: Samples, row: int) -> bool:
        relation, in_domain = right.relations[row], right.in_domain[row]
        if own.relations[mine] != relation or in_domain.sum() < ENOUGH_POINTS:
            return False
        varies = self.up_to_constant in right.symbols if isinstance(self.up_to_constant, str) else bool(right.symbols)
        if self.up_to_constant and varies and not relation:  # or any constant would pass for a constant
            return self._same_slopes(own, mine, right, row)
        values, expected = own.values[mine][in_domain], right.values[row][in_domain]
        if relation and expected.any():  # both sides may be multiplied by a number
            largest = abs(expected).argmax()
            factor = values[largest] / expected[largest]
            turns_round = relation.startswith("<") and not factor.real > 0
            return not turns_round and self._close(values / factor, expected)
        return self._close(values, expected)

    def _same_slopes(self, own: Samples, mine: int, right: Samples, row: int) -> bool:
        """Not the values' difference, as the constant may change across a pole."""
        names = {self.up_to_constant} if isinstance(self.up_to_constant, str) else right.symbols
        in_domain = right.in_domain[row, :FRACTIONAL]
        if in_domain.sum() < ENOUGH_POINTS:
            return False
        if not np.isfinite(own.values[mine, :FRACTIONAL][in_domain]).all():
            return False
        flat = np.zeros((len(own.values), FRACTIONAL))
        return all(
            self._close(own.slopes.get(name, flat)[mine][in_domain], right.slopes[name][row][in_domain])
            for name in names
        )

    def _close(self, values: Array, expected: Array) -> bool:
        size = np.where(np.isfinite(expected), abs(expected), 0)
        tolerance = self.rtol * np.maximum(size, FLOOR * np.median(size))
        return bool(((values == expected) | (abs(values - expected) <= tolerance)).all())
