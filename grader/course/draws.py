"""Hidden data: drawn from a secret, and drawn again until it is fair and telling."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from grader.checks.forms import outline, search, shape_of
from grader.course.assignment import Assignment, Dataset
from grader.course.declarations import Answer

ATTEMPTS = 300
FAR = 10  # tolerances between a hidden answer and the published one
ROUNDING = 1e-7  # about that of float32


def draw(assignment: Assignment, secret: bytes) -> Dataset:
    if assignment.draw is None:
        return assignment.published
    rng = np.random.default_rng(list(hashlib.sha256(secret + assignment.name.encode()).digest()))
    reasons: Counter[str] = Counter()
    for _ in range(ATTEMPTS):
        data = _solved(
            assignment, assignment.call(assignment.draw, {**assignment.published.inputs, "rng": rng.spawn(1)[0]})
        )
        reason = next(_objections(assignment, data, rng), None)
        if reason is None:
            return data
        reasons[reason] += 1
    raise assignment.fault(
        assignment.draw.line, f"none of {ATTEMPTS} hidden draws was fair: {reasons.most_common(1)[0][0]}"
    )


def _solved(assignment: Assignment, drawn: Any) -> Dataset:
    assert assignment.draw
    published, line = assignment.published, assignment.draw.line
    if not isinstance(drawn, dict) or not drawn.keys() <= published.inputs.keys():
        raise assignment.fault(line, f"return a dict whose keys are among: {', '.join(published.inputs)}")
    inputs, files = dict(published.inputs), dict(published.files)
    for name, value in drawn.items():
        entry = assignment.inputs[name]
        with assignment.blamed(line):
            if outline(value) != outline(inputs[name]) and not isinstance(inputs[name], list):
                raise ValueError(f"{name} is drawn with shape {outline(value)}, not {outline(inputs[name])}")
            if entry.file:  # the solver must see what students will read
                files[entry.file] = entry.write(value, published.files[entry.file])
                value = entry.read(files[entry.file])
            elif isinstance(inputs[name], np.ndarray):
                value = np.asarray(value)
            elif isinstance(value, np.ndarray):
                value = value.tolist()
            inputs[name] = value
    return assignment.solve(inputs, files)


def _objections(assignment: Assignment, data: Dataset, rng: np.random.Generator) -> Iterator[str]:
    for condition in assignment.conditions:
        if not assignment.call(condition, data.scope):
            yield f"{condition.name} refused it"
    confirmed = [answer for answer in assignment.answers.values() if answer.confirm]
    for answer in confirmed:
        yield from _shortcuts(assignment, answer, data)
    assignment.add_mistakes(data)
    nudged = assignment.solve({name: _nudged(value, rng) for name, value in data.inputs.items()}, data.files)
    for answer in confirmed:
        matcher, expected = assignment.matcher(answer), data.expected[answer.name]
        if not matcher.matches(nudged.expected[answer.name], expected):
            yield f"{answer.name} is unstable: rounding the inputs changes it"
        for mistake, value in zip(answer.mistakes, data.mistaken[answer.name], strict=True):
            if matcher.matches(value, expected):
                yield f"the mistake on line {mistake.line} gives the right {answer.name}"


def _shortcuts(assignment: Assignment, answer: Answer, data: Dataset) -> Iterator[str]:
    """The ways to the hidden answer that would need no work."""
    name, matcher = answer.name, assignment.matcher(answer)
    expected, published = data.expected[name], assignment.published.expected[name]
    if shape_of(expected) != shape_of(published):
        yield f"the shape of {name} changes"
    if matcher.distance(published, expected) <= FAR or matcher.confirms(published, expected):
        yield f"{name} stays too near its published value (say confirm=False if it cannot change)"
    if shape_of(expected):
        for source, value in data.inputs.items():
            if any(matcher.confirms(part, expected) for _, part in search(source, value, {shape_of(expected)})):
                yield f"{name} can be copied from {source}"
    if answer.implied:
        stale = {earlier: assignment.published.scope[earlier] for earlier in assignment.earlier(answer)}
        if matcher.confirms(assignment.plain(answer, assignment.call(answer, data.scope | stale)), expected):
            yield f"{name} also follows from the published {' and '.join(stale)}"


def _nudged(value: Any, rng: np.random.Generator) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind == "f" and (value != value.round()).any():
        return value * (1 + ROUNDING * rng.uniform(-1, 1, value.shape))
    return value
