"""The result of a simulation: as near as chance allows, and different with other random numbers."""

from dataclasses import dataclass

import numpy as np

from grader.checks.by_name.unconfirmed import broken_run
from grader.checks.kinds.criterion import Criterion, Unconfirmed
from grader.checks.matchers import asked_form
from grader.checks.observations import Observation
from grader.checks.reason import Reason, because
from grader.checks.references import References
from grader.checks.requests import Reseeded
from grader.checks.self_checks import Near
from grader.checks.values.forms import Array, Plain, Shape, Table, as_floats, is_text, shape_of
from grader.checks.verdict import doubt_for
from grader.checks.work import Work

SEEDS = 20  # runs of the solution, from which its spread is taken
# With the spread known from that many runs, a right simulation lies further out about once in 10,000.
DEVIATIONS = 5
# Runs with other random numbers, of which one must give another result. A count may come out the same once or twice.
RESEEDINGS = 8
ROUNDING = 1e-9  # relative; floating point may differ by this much even where the spread is next to 0
CHANCE = {"random", "default_rng", "sample", "shuffle", "randint", "choice", "rvs", "train_test_split"}


@dataclass(frozen=True, kw_only=True)
class Simulation(Criterion):
    samples: Array  # one row for each run of the solution

    def form(self, references: References) -> Shape:
        return tuple(self.samples.shape[1:])

    def objection(self, value: Plain, published: References) -> Reason | None:
        if isinstance(value, Table) or is_text(value) or shape_of(value) != self.samples.shape[1:]:
            return asked_form(self.samples[0])
        mean, band = self._mean_and_band()
        is_near = np.abs(as_floats(value) - mean) <= band + _rounded_by(value, mean)
        return None if is_near.all() else because("simulation_off")

    def _mean_and_band(self) -> tuple[Array, Array]:
        mean, spread = self.samples.mean(axis=0), self.samples.std(axis=0, ddof=1)
        spread = np.where(spread > 0, spread, spread.max())  # a rare outcome may never have come up
        return np.asarray(mean), np.asarray(DEVIATIONS * spread + ROUNDING * np.abs(mean))

    def unconfirmed(self, found: Observation, work: Work) -> Unconfirmed | None:
        for seed in range(1, RESEEDINGS + 1):
            again = work.result(Reseeded(seed)).at(found.place, found.value)
            if again is not None and not np.array_equal(again, found.value):  # type: ignore[arg-type]
                return None
        first, second = (work.result(Reseeded(seed, unrounded=True)).at(found.place, found.value) for seed in (1, 2))
        if first is not None and second is not None and not np.array_equal(first, second):  # type: ignore[arg-type]
            return None  # only its rounding hid the chance in it
        uses_chance = any(statement.parsed.words & CHANCE for statement in work.notebook.way_to(found.place))
        doubt = doubt_for(because("own_seed")) if uses_chance else None
        return Unconfirmed(
            because("not_simulated"), broken_run(work.result(Reseeded(1)), found.place.cell, work) or doubt
        )

    def self_checking(self, published: References) -> Near:
        return Near(*self._mean_and_band(), has_draws=self.confirm)


def _rounded_by(value: Array, mean: Array) -> float:
    """Half of its last decimal place, if it is rounded and keeps two digits or more."""
    numbers, size = as_floats(value), float(np.abs(mean).max())
    places = (10.0**-decimals for decimals in range(1, 7) if (numbers == numbers.round(decimals)).all())
    return next((place / 2 for place in places if size >= 10 * place), 0.0)
