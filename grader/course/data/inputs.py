"""One set of an assignment's data, and how its variables get into a notebook's cells."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from grader.checks.source.code import parse
from grader.course.data.typed import columns_of, replace_typed
from grader.course.declared import Input
from grader.execute import portable
from grader.execute.job import Bindings, Sample


@dataclass
class Data:
    inputs: dict[str, Any]
    files: dict[str, bytes]
    sample: Sample | None = None  # of the data sets that come with scikit-learn


@dataclass
class Placed:
    cells: dict[int, str]
    bindings: Bindings = field(default_factory=dict)
    typed: set[str] = field(default_factory=set)  # the inputs whose numbers were replaced in the text
    missed: set[str] = field(default_factory=set)


def with_variables(cells: Mapping[int, str], inputs: Mapping[str, Input], data: Data) -> Placed:
    """One that is typed in has its numbers replaced. Any other is bound after the given statement that sets it."""
    variables = {name: entry for name, entry in inputs.items() if not entry.file}
    changed = {name: entry for name, entry in variables.items() if _differs(entry.value, data.inputs[name])}
    alike = {name: each.value for name, each in changed.items() if _lengths(each.value) == _lengths(data.inputs[name])}
    replacement = replace_typed(cells, alike, data.inputs)
    placed = Placed(replacement.cells, typed=replacement.found)
    for name in sorted(changed.keys() - placed.typed):
        steps = ((cell, step, each) for cell, code in cells.items() for step, each in enumerate(parse(code), 1))
        moment = next(((cell, step) for cell, step, each in steps if each.text == changed[name].set_by), None)
        if moment:
            placed.bindings.setdefault(moment, {})[name] = portable.dumps(data.inputs[name])
        else:
            placed.missed.add(name)
    return placed


def _differs(published: Any, hidden: Any) -> bool:
    return hidden is not published and not ((columns := columns_of(published)) and columns == columns_of(hidden))


def _lengths(value: Any) -> list[int]:
    return [len(column) for column in columns_of(value)]
