"""Hidden data: drawn from a secret by the author's `@hidden`, or else made by leaving rows out of the data files."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from grader.checks.kinds.function import FunctionCheck
from grader.checks.kinds.value import ValueCheck
from grader.checks.matchers import LEEWAY
from grader.checks.observations import NOTHING
from grader.checks.references import Reference, References
from grader.checks.requests import Solved
from grader.checks.values.forms import Plain, outline, shape_of
from grader.checks.values.search import search
from grader.course.assignment import Assignment
from grader.course.data.rows import Positions, thinned
from grader.course.references import Dataset, says_nothing
from grader.errors import SolverFault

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
        checks = assignment.compared.values()
        self.values = [check for check in checks if isinstance(check, ValueCheck) and check.draws]
        self.functions = [check for check in checks if isinstance(check, FunctionCheck) and check.draws]
        self.made: list[Dataset] = []
        self.always_easy = 0  # answers that no draw could make hard
        self.is_thinned = self.solver.draw is None
        self.solved: dict[Solved, References] = {}  # for the whole class

    def __getitem__(self, index: int) -> Dataset:
        while len(self.made) <= index:
            draw = len(self.made)
            self.made.append(self._thinned(draw) if self.is_thinned else self._draw())
            self.solved[Solved(draw)] = self.made[-1].references
        return self.made[index]

    def solve(self, request: Solved) -> References:
        if request.is_reversed:
            data = self._on(self._only({name: rows[::-1] for name, rows in self._kept(request.draw).items()}))
        else:
            data = self.assignment.published if request.draw is None else self[request.draw]
        self.solved[request] = data.references
        return data.references

    def files(self, draw: int) -> dict[str, bytes]:
        if self.is_thinned and not self[draw].files:
            self[draw].files = self._only(self._kept(draw))
        return self[draw].files

    def shuffle(self, rows: int) -> list[int]:
        return list(map(int, np.random.default_rng(self.seed).permutation(rows)))

    def _kept(self, draw: int | None) -> dict[str, Positions]:
        """By file, the rows that stay in a draw. None stands for the published data."""
        tables = self.assignment.tables
        whole: dict[str, Positions] = {name: range(len(table)) for name, table in tables.items()}
        return whole if draw is None else whole | thinned(tables, draw, self.seed)

    def _only(self, kept: Mapping[str, Positions]) -> dict[str, bytes]:
        tables = self.assignment.tables
        return self.assignment.published.files | {name: tables[name].only(rows) for name, rows in kept.items()}

    def _thinned(self, draw: int) -> Dataset:
        """A draw beyond those that every student needs may only be looked at, so its files are not kept."""
        is_needed = draw < max((check.draws for check in self.values), default=1)
        data = self._on(self._only(self._kept(draw)), is_for_students=is_needed)
        return data if is_needed else replace(data, files={})

    def _on(self, files: dict[str, bytes], *, is_for_students: bool = False) -> Dataset:
        """Nobody promised that the solver copes with fewer rows. Where it does not, the draw says nothing."""
        published = self.assignment.published
        with suppress(SolverFault):
            data = self.solving.solve(self.solver.read_inputs(files), files, is_for_students=is_for_students)
            self.solving.complete(data)
            for reference in data.references.values.values():
                if says_nothing(reference.value):
                    reference.value = NOTHING
            return data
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
            scope = {"draw_number": len(self.made), **self.assignment.published.inputs, "rng": self.rng.spawn(1)[0]}
            data = self._solved(self.solver.call(self.solver.draw, scope), is_first=not attempt)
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

    def _solved(self, drawn: Any, *, is_first: bool) -> Dataset:
        """The first attempt is most often the one that is kept."""
        assert self.solver.draw
        published, where = self.assignment.published, self.solver.draw.where
        if not isinstance(drawn, dict) or not drawn.keys() <= published.inputs.keys():
            raise self.solver.fault(where, f"return a dict whose keys are among: {', '.join(published.inputs)}")
        inputs, files = dict(published.inputs), dict(published.files)
        for name, value in drawn.items():
            entry = self.solver.inputs[name]
            with self.solver.blamed(where):
                stands_in_cells = not entry.file and any(name in each.inputs for each in self.values)
                if stands_in_cells and outline(value) != outline(inputs[name]):
                    raise ValueError(f"{name} is drawn with shape {outline(value)}, not {outline(inputs[name])}")
                if entry.file:  # the solver must see what students will read
                    files[entry.file] = entry.write(value, published.files[entry.file])
                    value = entry.read(files[entry.file])
                elif isinstance(inputs[name], np.ndarray):
                    value = np.asarray(value)
                elif isinstance(value, np.ndarray):
                    value = value.tolist()
                inputs[name] = value
        return self.solving.solve(inputs, files, is_for_students=is_first)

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
        nudged = self.solving.solve(inputs, data.files) if is_nudged else data
        for check in self.values + self.functions:
            results, again = _results(check, data), _results(check, nudged)
            if not all(map(check.matcher.matches, again, results)):
                yield f"{check.name} is unstable: rounding the inputs changes it"
            for index, mistake in enumerate(self.solver.declared[check.name].mistakes):
                if is_blurred(check, data, index):
                    yield f"the mistake on line {mistake.line} gives the right {check.name}"

    def _has_shortcut(self, check: ValueCheck, data: Dataset) -> bool:
        """Whether the hidden answer is the published one, a part of an input, or follows from published answers."""
        matcher, published = check.matcher, self.assignment.published
        reference = data.references.values[check.name]
        shape = shape_of(reference.value)
        if not self.made and _is_near(check, published, data):
            return True
        parts = (part for value in data.inputs.values() for _, part in search(value, {shape}))
        if shape and any(matcher.confirms(part, reference.value) for part in parts):
            return True
        if not check.implied:
            return False
        stale = reference.follow({source: published.references.values[source].value for source in check.sources})
        return stale is not None and matcher.confirms(stale, reference.value)

    def _nudged(self, value: Any) -> Any:
        """An array of fractions, each moved by a rounding error. Any other value is returned as it is."""
        if isinstance(value, np.ndarray) and value.dtype.kind == "f" and (value != value.round()).any():
            return value * (1 + ROUNDING * self.rng.uniform(-1, 1, value.shape))
        return value


def _is_near(check: ValueCheck, old: Dataset, new: Dataset) -> bool:
    (before,), (now,) = _results(check, old), _results(check, new)
    return check.matcher.distance(before, now) <= FAR or check.matcher.confirms(before, now)


def _results(check: ValueCheck | FunctionCheck, data: Dataset, mistake: int | None = None) -> list[Plain]:
    return [each.value if mistake is None else each.mistakes[mistake] for each in data.references.of(check.name)]


def is_blurred(check: ValueCheck | FunctionCheck, data: Dataset, mistake: int) -> bool:
    """Whether a known mistake gives the right answer on this data."""
    return all(map(check.matcher.matches, _results(check, data, mistake), _results(check, data)))
