"""Hidden data: drawn from a secret by the author's `@hidden`, and made by leaving rows out of the other data."""

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterator, Sized
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from grader.checks.check import Compared
from grader.checks.matchers import LEEWAY
from grader.checks.observations import NOTHING
from grader.checks.references import Reference, References
from grader.checks.requests import Solved
from grader.checks.values.forms import Plain, outline, shape_of
from grader.checks.values.search import search
from grader.course.assignment import Assignment
from grader.course.data.inputs import Data
from grader.course.data.rows import sample_for
from grader.course.references import Dataset, says_nothing
from grader.errors import SolverFault
from grader.execute.job import BUNDLED_DATA, Sample

ATTEMPTS = 300  # calls of `@hidden` for one draw; if none is fair, the fault is the author's
PATIENCE = 10  # fair attempts in search of new answers; no more, as a yes or no has only two answers to give
PATIENCE_WITH_EASY = 50  # fair attempts in search of one on which every answer takes work
FAR = 2 * LEEWAY  # tolerances between two draws' answers, so that no one value confirms both
ROUNDING = 1e-7  # about that of float32; an answer that changes when the inputs move by this much is unfair to ask


class Weaknesses(NamedTuple):
    """Of a fair draw. The least is the best."""

    easy: int  # answers that would need no work
    repeats: int  # how often an answer is that of an earlier draw


class Draws:
    """The hidden data sets of one assignment, each made when it is first asked for."""

    def __init__(self, assignment: Assignment, secret: bytes) -> None:
        self.assignment, self.solver, self.solving = assignment, assignment.solver, assignment.solving
        digest = hashlib.sha256(secret + assignment.name.encode()).digest()
        self.rng, self.seed = np.random.default_rng(list(digest)), int.from_bytes(digest)
        drawn = [check for check in assignment.compared.values() if check.draws]
        self.values = [check for check in drawn if check.name in self.solver.answers]
        self.functions = [check for check in drawn if check.name in self.solver.functions]
        self.made: list[Dataset] = []
        self.always_easy = 0  # answers that no draw could make hard
        self.solved: dict[Solved, References] = {}  # for the whole class
        self._exports: dict[Hashable, dict[tuple[str, str], bytes]] = {}
        self.thinnable = self._thinnable()
        self.is_thinned = bool(self.thinnable) or self._has_free_data_set()

    def __getitem__(self, index: int) -> Dataset:
        while len(self.made) <= index:
            draw = len(self.made)
            self.made.append(self._draw() if self.solver.draw else self._thinned(draw))
            self.solved[Solved(draw)] = self.made[-1].references
        return self.made[index]

    def solve(self, request: Solved) -> References:
        data = self.assignment.published if request.draw is None else self[request.draw]
        if request.is_reversed:
            data = self._leniently(self._with_rows(data, data.sample, is_reversed=True))
        self.solved[request] = data.references
        return data.references

    def data(self, draw: int) -> Data:
        """For a student's run."""
        if self.thinnable and not self[draw].files:
            self[draw].files = self._with_rows(self.assignment.published, self[draw].sample).files
        return self[draw]

    def exports(self, key: Hashable, data: Data, seed: int = 0) -> dict[tuple[str, str], bytes]:
        """The solution's answers on the data that `key` stands for, as they are bound in a repair run."""
        if key not in self._exports:
            self._exports[key] = self.solving.solution.export(data, seed)
        return self._exports[key]

    def shuffle(self, rows: int) -> list[int]:
        return list(map(int, np.random.default_rng(self.seed).permutation(rows)))

    def drawn(self) -> Data:
        """By one call of `@hidden`, and with no rows left out."""
        assert self.solver.draw
        published, where = self.assignment.published, self.solver.draw.where
        scope = {"draw_number": len(self.made), **published.inputs, "rng": self.rng.spawn(1)[0]}
        drawn = self.solver.call(self.solver.draw, scope)
        if not isinstance(drawn, dict):
            raise self.solver.fault(where, "return a dict of the variables to replace, by name")
        if unknown := ", ".join(str(name) for name in drawn if name not in published.inputs):
            raise self.solver.fault(where, f"it returns {unknown}. It can replace only what it takes as a parameter")
        inputs, files = dict(published.inputs), dict(published.files)
        for name, value in drawn.items():
            entry = self.solver.inputs[name]
            with self.solver.blamed(where):
                is_only_typed = not (entry.file or entry.set_by) and any(name in each.inputs for each in self.values)
                if is_only_typed and outline(value) != outline(inputs[name]):
                    raise ValueError(f"{name} is drawn with shape {outline(value)}, not {outline(inputs[name])}")
                if entry.file:  # the solver must see what students will read
                    files[entry.file] = entry.write(value, published.files[entry.file])
                    value = entry.read(files[entry.file])
                elif isinstance(inputs[name], np.ndarray):
                    value = np.asarray(value)
                elif isinstance(value, np.ndarray | np.generic):
                    value = value.tolist()
                inputs[name] = value
        return Data(inputs, files)

    def _thinnable(self) -> dict[str, list[int]]:
        """The files that lose rows, with those that must stay. None whose rows may go with what `@hidden` makes."""
        tables = self.assignment.tables
        if not self.solver.draw or not tables:
            return self.assignment.rows_to_keep
        published, drawn = self.assignment.published, self.drawn()
        its = [
            name
            for name, value in drawn.inputs.items()
            if value is not published.inputs[name] or name in self.solver.draw.needs
        ]
        lengths = {len(published.inputs[name]) for name in its if isinstance(published.inputs[name], Sized)}
        lengths |= {len(tables[file]) for name in its if (file := self.solver.inputs[name].file) in tables}
        return {name: rows for name, rows in self.assignment.rows_to_keep.items() if len(tables[name]) not in lengths}

    def _has_free_data_set(self) -> bool:
        """A variable that `@hidden` makes may hold its rows, and would then no longer fit the others."""
        return BUNDLED_DATA in self.assignment.published.read and not self.solver.draw

    def _with_rows(self, data: Data, sample: Sample | None, *, is_reversed: bool = False) -> Data:
        files, inputs = self.assignment.published.files | data.files, dict(data.inputs)
        for name, needed in self.thinnable.items():
            table = self.assignment.tables[name]
            rows = np.union1d(sample.of(len(table)), needed).astype(int) if sample else np.arange(len(table))
            files[name] = table.only(rows[::-1] if is_reversed else rows)
        for name, entry in self.solver.inputs.items():
            if entry.is_parsed and entry.file in self.thinnable:
                inputs[name] = entry.read(files[entry.file])
        return Data(inputs, files, sample)

    def _thinned(self, draw: int) -> Dataset:
        """A draw beyond those that every student needs may only be looked at, so its files are not kept."""
        is_needed = draw < max((check.draws for check in self.values), default=1) or not self.thinnable
        fewer = self._with_rows(self.assignment.published, sample_for(draw, self.seed))
        data = self._leniently(fewer, is_for_students=is_needed)
        return data if is_needed else replace(data, files={})

    def _leniently(self, given: Data, *, is_for_students: bool = False) -> Dataset:
        """Nobody promised that the solver copes with fewer rows. Where it does not, the draw says nothing."""
        with suppress(SolverFault):
            data = self.solving.solve(given, is_for_students=is_for_students)
            self.solving.complete(data)
            for reference in data.references.values.values():
                if says_nothing(reference.value):
                    reference.value = NOTHING
            return data
        published = self.assignment.published
        values = {name: Reference(NOTHING, [], [], lambda _: None) for name in published.references.values}
        known = published.references
        return Dataset(published.inputs, published.files, references=References(values, known.calls, known.conditions))

    def _draw(self) -> Dataset:
        """The least weak of the fair attempts. If none is fair, the last draw is used again."""
        assert self.solver.draw
        objections: Counter[str] = Counter()
        best: tuple[Weaknesses, Dataset] | None = None
        fair = 0
        for attempt in range(ATTEMPTS):
            given = self.drawn()
            if self.thinnable and objections.total() < PATIENCE:  # then fewer rows may be what is unfair
                given = self._with_rows(given, sample_for(len(self.made), self.seed))
            data = self.solving.solve(
                given, is_for_students=not attempt
            )  # the first is most often the one that is kept
            if objection := next(self._objections(data), None):
                objections[objection] += 1
                continue
            fair += 1
            weaknesses = self._weaknesses(data)
            if best is None or weaknesses < best[0]:
                best = weaknesses, data
            if self._is_good_enough(best[0], fair):
                break
        if best:
            weaknesses, data = best
            self.always_easy = max(self.always_easy, weaknesses.easy)
            return data
        if self.made:
            return self.made[-1]
        reason = objections.most_common(1)[0][0]
        raise self.solver.fault(self.solver.draw.where, f"none of {ATTEMPTS} hidden draws was fair: {reason}")

    def _is_good_enough(self, least: Weaknesses, fair_attempts: int) -> bool:
        if least.easy > self.always_easy:
            return fair_attempts >= PATIENCE_WITH_EASY
        return not least.repeats or fair_attempts >= PATIENCE

    def _weaknesses(self, data: Dataset) -> Weaknesses:
        published = self.assignment.published
        easy = sum(self._has_shortcut(check, data) for check in self.values)
        if not self.made:  # the first draw must change some result of each function
            for function in self.functions:
                pairs = zip(_results(function, published), _results(function, data), strict=False)
                easy += all(function.matcher.confirms(old, new) for old, new in pairs)
        repeats = sum(_is_near(check, earlier, data) for check in self.values for earlier in self.made)
        return Weaknesses(easy, repeats)

    def _objections(self, data: Dataset) -> Iterator[str]:
        """Why a right answer could fail on this draw."""
        yield from data.unsolved.values()
        yield from (f"{each.name} is empty or NaN" for each in self.values if says_nothing(*_results(each, data)))
        for condition in self.solver.conditions:
            if not self.solver.call(condition, data.scope):
                yield f"{condition.name} refused it"
        self.solving.complete(data)
        inputs = {name: self._nudged(value) for name, value in data.inputs.items()}
        is_nudged = any(inputs[name] is not data.inputs[name] for name in inputs)
        nudged = self.solving.solve(Data(inputs, data.files, data.sample)) if is_nudged else data
        for check in self.values + self.functions:
            results, again = _results(check, data), _results(check, nudged)
            if not all(map(check.matcher.matches, again, results)):
                yield f"{check.name} is unstable: rounding the inputs changes it"
            for index, mistake in enumerate(self.solver.declared[check.name].mistakes):
                if is_blurred(check, data, index):
                    yield f"the mistake on line {mistake.where.rpartition(' ')[2]} gives the right {check.name}"

    def _has_shortcut(self, check: Compared, data: Dataset) -> bool:
        """Whether the hidden answer is the published one, a part of an input, or follows from published answers."""
        matcher, published = check.matcher, self.assignment.published
        reference = data.references.values[check.name]
        shape = shape_of(reference.value)
        if not self.made and _is_near(check, published, data):
            return True
        parts = (part for value in data.inputs.values() for _, part in search(value, {shape}))
        is_a_part = bool(shape) and any(matcher.confirms(part, reference.value) for part in parts)
        return is_a_part or check.follows_from(published.references, reference)

    def _nudged(self, value: Any) -> Any:
        """An array of fractions, each moved by a rounding error. Any other value is returned as it is."""
        if isinstance(value, np.ndarray) and value.dtype.kind == "f" and (value != value.round()).any():
            return value * (1 + ROUNDING * self.rng.uniform(-1, 1, value.shape))
        return value


def _is_near(check: Compared, old: Dataset, new: Dataset) -> bool:
    (before,), (now,) = _results(check, old), _results(check, new)
    return check.matcher.distance(before, now) <= FAR or check.matcher.confirms(before, now)


def _results(check: Compared, data: Dataset, mistake: int | None = None) -> list[Plain]:
    return [each.value if mistake is None else each.mistakes[mistake] for each in data.references.of(check.name)]


def is_blurred(check: Compared, data: Dataset, mistake: int) -> bool:
    """Whether a known mistake gives the right answer on this data."""
    return all(map(check.matcher.matches, _results(check, data, mistake), _results(check, data)))
