"""Predictions, scored against labels that never leave the grader."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.checks.by_name.unconfirmed import broken_run
from grader.checks.check import Trial
from grader.checks.kinds.criterion import Criterion, Unconfirmed
from grader.checks.observations import Observation
from grader.checks.reason import Reason, because
from grader.checks.references import References
from grader.checks.requests import Shuffled
from grader.checks.source.code import constants_in
from grader.checks.values.forms import Array, Plain, Shape, Table
from grader.checks.verdict import doubt_for
from grader.checks.work import Work

ROUNDING = 1e-12  # by which a score may miss the bar, so that 39 of 50 reaches 0.78 despite floating point


def accuracy(labels: Any, predicted: Any) -> float:
    """The share of rows that are right."""
    labels, predicted = np.asarray(labels), np.asarray(predicted)
    if labels.shape != predicted.shape:
        raise ValueError("one prediction for each row")
    return float(np.mean([label == guess for label, guess in zip(labels.tolist(), predicted.tolist(), strict=True)]))


def rmse(labels: Any, predicted: Any) -> float:
    """The root of the mean squared error."""
    return float(np.sqrt(np.mean((np.asarray(labels, float) - np.reshape(predicted, np.shape(labels))) ** 2)))


@dataclass(frozen=True, kw_only=True)
class Score(Criterion):
    """The bar is applied on the published rows alone, so that no draw can cost a model its points."""

    labels: Array
    score: Callable[[Any, Any], float]
    bar: float
    is_loss: bool

    def form(self, references: References) -> Shape:
        return tuple(self.labels.shape)

    def objection(self, value: Plain, published: References) -> Reason | None:
        score = self._score(self.labels, value)
        if math.isnan(score):
            return because("not_scorable", rows=len(self.labels))
        margin = self.bar - score if self.is_loss else score - self.bar
        if margin >= -ROUNDING:
            return None
        return because("score_too_high" if self.is_loss else "score_too_low", **self._figures(score))

    def unconfirmed(self, found: Observation, work: Work) -> Unconfirmed | None:
        """With the rows shuffled, a model scores as before, and a typed-in list as if by chance."""
        shuffled = work.result(Shuffled(len(self.labels)))
        if not shuffled.files:
            return None
        labels = self.labels[shuffled.order]
        again = shuffled.hidden.at(found.place, found.value)
        published_score = self._score(self.labels, found.value)
        typed_score = self._score(labels, found.value)  # what a typed-in list would get now
        new_score = math.nan if again is None else self._score(labels, again)
        has_moved = again is not None and not np.array_equal(again, found.value)  # type: ignore[arg-type]
        if has_moved and abs(new_score - published_score) <= abs(new_score - typed_score):
            return None
        # A model that predicts one value for all rows has nothing to move.
        is_unaffected = not has_moved and math.isclose(published_score, typed_score)
        if is_unaffected and len(np.unique(np.asarray(found.value))) == 1:
            return None
        if has_moved or self._may_sort_rows(found, shuffled.files, work):
            return Unconfirmed(because("not_predicted"), doubt_for(because("own_order", name=found.place.name)))
        return Unconfirmed(because("not_predicted"), broken_run(shuffled.hidden, found.place.cell, work))

    def _may_sort_rows(self, found: Observation, files: list[str], work: Work) -> bool:
        """Whether the code names a shuffled file, and has too few constants to hold the predictions."""
        texts = [str(value) for value in constants_in(work.notebook.way_to(found.place))]
        reads_rows = any(file.rpartition("/")[2] in text for file in files for text in texts)
        return reads_rows and len(texts) < len(self.labels)

    def success(self, found: Observation) -> Reason:
        figures = self._figures(self._score(self.labels, found.value))
        return because("score_reached", name=found.place.name, cell=found.place.cell, **figures)

    def weaknesses(self, trial: Trial) -> Iterator[str]:
        if self.confirm and len(self.labels) not in trial.row_counts:
            yield f"`{self.name}` can be typed in: no data file has its {len(self.labels)} rows."
        classes, counts = np.unique(self.labels, return_counts=True)
        guess = self.labels.mean() if self.labels.dtype.kind == "f" else classes[counts.argmax()]
        if self.objection(np.full(self.labels.shape, guess), trial.published) is None:
            yield f"One guess for every row reaches the bar of `{self.name}`."

    def _figures(self, score: float) -> dict[str, str]:
        return {"score": f"{score:.4g}", "bar": f"{self.bar:g}"}

    def _score(self, labels: Array, value: Plain) -> float:
        if isinstance(value, Table) or value.shape[:1] != labels.shape[:1]:
            return math.nan
        try:
            return float(self.score(labels.copy(), value.copy()))
        except Exception:  # a score need not cope with every wrong value
            return math.nan
