"""Hidden data: drawn from a secret, and drawn again until it is fair and telling."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.checks.forms import Plain, outline, shape_of
from grader.checks.function import FunctionCheck
from grader.checks.search import search
from grader.checks.value import ValueCheck
from grader.course.assignment import Assignment
from grader.course.solver import Dataset

ATTEMPTS = 300
PATIENCE = 10  # fair draws in search of one with new answers; a yes or no has only two to give
FAR = 10  # tolerances between two draws' answers: twice the leeway, so that no one value confirms both
ROUNDING = 1e-7  # about that of float32


class Draws:
    """The hidden data sets of one assignment, each made when it is first asked for."""

    def __init__(self, assignment: Assignment, secret: bytes) -> None:
        self.assignment, self.solver = assignment, assignment.solver
        self.rng = np.random.default_rng(list(hashlib.sha256(secret + assignment.name.encode()).digest()))
        checks = assignment.automatic.values()
        self.values = [check for check in checks if isinstance(check, ValueCheck) and check.draws]
        self.functions = [check for check in checks if isinstance(check, FunctionCheck)]
        self.made: list[Dataset] = []

    def __getitem__(self, index: int) -> Dataset:
        while len(self.made) <= index:
            self.made.append(self._draw() if self.solver.draw else self.assignment.published)
        return self.made[index]

    def _draw(self) -> Dataset:
        assert self.solver.draw
        objections: Counter[str] = Counter()
        fair: list[Dataset] = []
        for _ in range(ATTEMPTS):
            scope = {"draw_number": len(self.made), **self.assignment.published.inputs, "rng": self.rng.spawn(1)[0]}
            data = self._solved(self.solver.call(self.solver.draw, scope))
            if objection := next(self._objections(data), None):
                objections[objection] += 1
                continue
            fair.append(data)
            if not self._repeats(data) or len(fair) == PATIENCE:
                break
        if fair or self.made:
            return min(fair, key=self._repeats, default=None) or self.made[-1]
        reason = objections.most_common(1)[0][0]
        raise self.solver.fault(self.solver.draw.line, f"none of {ATTEMPTS} hidden draws was fair: {reason}")

    def _solved(self, drawn: Any) -> Dataset:
        assert self.solver.draw
        published, line = self.assignment.published, self.solver.draw.line
        if not isinstance(drawn, dict) or not drawn.keys() <= published.inputs.keys():
            raise self.solver.fault(line, f"return a dict whose keys are among: {', '.join(published.inputs)}")
        inputs, files = dict(published.inputs), dict(published.files)
        for name, value in drawn.items():
            entry = self.solver.inputs[name]
            with self.solver.blamed(line):
                is_only_an_argument = isinstance(inputs[name], list) and not any(
                    name in each.inputs for each in self.values
                )
                if outline(value) != outline(inputs[name]) and not is_only_an_argument:
                    raise ValueError(f"{name} is drawn with shape {outline(value)}, not {outline(inputs[name])}")
                if entry.file:  # the solver must see what students will read
                    files[entry.file] = entry.write(value, published.files[entry.file])
                    value = entry.read(files[entry.file])
                elif isinstance(inputs[name], np.ndarray):
                    value = np.asarray(value)
                elif isinstance(value, np.ndarray):
                    value = value.tolist()
                inputs[name] = value
        return self.solver.solve(inputs, files)

    def _repeats(self, data: Dataset) -> int:
        """How often one of its answers is that of an earlier draw."""
        return sum(_is_near(check, earlier, data) for check in self.values for earlier in self.made)

    def _objections(self, data: Dataset) -> Iterator[str]:
        for condition in self.solver.conditions:
            if not self.solver.call(condition, data.scope):
                yield f"{condition.name} refused it"
        for value in self.values:
            yield from self._shortcuts(value, data)
        for function in self.functions if not self.made else []:
            calls = (each.references.calls[function.name] for each in (self.assignment.published, data))
            if all(function.matcher.confirms(old.value, new.value) for old, new in zip(*calls, strict=False)):
                yield f"{function.name} stays too near its published value"
        self.solver.complete(data)
        nudged = self.solver.solve({name: self._nudged(value) for name, value in data.inputs.items()}, data.files)
        for check in self.values + self.functions:
            results, again = _results(check, data), _results(check, nudged)
            if not all(map(check.matcher.matches, again, results)):
                yield f"{check.name} is unstable: rounding the inputs changes it"
            for index, mistake in enumerate(self.solver.declared[check.name].mistakes):
                if is_blurred(check, data, index):
                    yield f"the mistake on line {mistake.line} gives the right {check.name}"

    def _shortcuts(self, check: ValueCheck, data: Dataset) -> Iterator[str]:
        """The ways to the hidden answer that would need no work."""
        name, matcher, published = check.name, check.matcher, self.assignment.published
        reference = data.references.values[name]
        shape = shape_of(reference.value)
        if shape != shape_of(published.references.values[name].value):
            yield f"the shape of {name} changes"
        if not self.made and _is_near(check, published, data):  # the first draw alone exposes what is typed in
            yield f"{name} stays too near its published value (say confirm=False if it cannot change)"
        for source, value in data.inputs.items() if shape else ():
            if any(matcher.confirms(part, reference.value) for _, part in search(value, {shape})):
                yield f"{name} can be copied from {source}"
        if check.implied:
            stale = reference.follow({source: published.references.values[source].value for source in check.sources})
            if stale is not None and matcher.confirms(stale, reference.value):
                yield f"{name} also follows from the published {' and '.join(check.sources)}"

    def _nudged(self, value: Any) -> Any:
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
