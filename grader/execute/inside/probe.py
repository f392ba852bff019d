"""Looking for answers in a running notebook, without binding anything in its namespace."""

import ast
import copy
import functools
from collections.abc import Iterable, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from grader.checks.forms import Plain, as_fraction, as_result, outline, pairs, search, squeezed
from grader.checks.matchers import describe_shape
from grader.execute.inside.channel import Channel, encodable
from grader.execute.inside.showings import Showings, printed_numbers
from grader.execute.job import Job
from grader.execute.messages import Found, Misfit, Packed

SMALL = 10_000  # bytes


class Probe:
    def __init__(self, job: Job, channel: Channel, namespace: dict[str, Any], ipythons: Mapping[str, Any]) -> None:
        self.wanted, self.names, self.channel = job.wanted, job.names, channel
        self.namespace, self.ipythons = namespace, ipythons
        self.reported: dict[str, Packed | list[Packed]] = {}
        self.states: dict[str, Any] = {}  # of simple variables, after the last cell
        self.misfits: dict[str, str] = {}
        self.unsent: list[Found] = []  # of this cell
        self.latest: dict[str, tuple[Found, int]] = {}  # of those by place, with the identity of the variable's object
        self.showings = Showings(namespace, self.wanted)

    def before_statement(self, statement: ast.stmt) -> None:
        self.showings.is_loop = isinstance(statement, ast.For | ast.While)

    def after_statement(self, statement: ast.stmt, names: Iterable[str]) -> None:
        """A name may serve two answers within one cell, so each statement's names are looked at."""
        for name in names:
            if name in self.namespace:
                self._look_at(name, statement)
        self._add_shown()

    def after_cell(self) -> None:
        variables = {
            name: value
            for name, value in list(self.namespace.items())
            if isinstance(name, str) and self.ipythons.get(name, self) is not value and not name.startswith("__")
        }
        changed = [name for name, value in variables.items() if self._may_have_changed(name, value)]
        for name in changed:
            self._look_at(name)
        if any(as_fraction(variables[name]) is not None for name in changed):
            for place, data in pairs(variables, self.wanted):
                self._add(place, data)
        for name in self.names & variables.keys():
            self._note_misfit(name, variables[name])
        self._add_shown()
        if text := "".join(self.channel.recent):
            self._add_all(printed_numbers(text, self.wanted))
        self.send()

    def _may_have_changed(self, name: str, value: Any) -> bool:
        """A quick test, or a long notebook would search each of its variables after each of its cells."""
        if type(value) is np.ndarray and value.nbytes <= SMALL and not value.dtype.hasobject:
            state: Any = value.shape, value.dtype, value.tobytes()
        elif type(value) in (int, float, np.float64, str, FunctionType, ModuleType):
            state = (type(value), value)
        else:
            self.states.pop(name, None)
            return True
        old, self.states[name] = self.states.get(name), state
        return bool(old != state)

    def call(self, name: str, each: bool, calls: list[tuple[Any, ...]]) -> None:
        """A function that is an answer."""
        if callable(function := self.namespace.get(name)):
            try:
                results = [function(*copy.deepcopy(arguments)) for arguments in calls]
                self._add(f"{name}()", as_result(results if each else results[0]))
            except Exception as error:
                description = encodable(f"raised {type(error).__name__}: {error}", 300)
                self.channel.send(Misfit(self.channel.cell, f"{name}()", description))
            self.send()

    def send(self) -> None:
        for found in self.unsent:
            self.channel.value(found, is_named=found.place.removesuffix("()") in self.names)
        self.unsent, self.latest = [], {}

    def _add_all(self, finds: Iterable[tuple[str, Plain]]) -> None:
        for place, data in finds:
            self._add(place, data, always=True)

    def _add_shown(self) -> None:
        self._add_all(self.showings.finds())
        self.showings = Showings(self.namespace, self.wanted)

    def _look_at(self, name: str, statement: ast.stmt | None = None) -> None:
        value = self.namespace.get(name)
        for place, data in search(name, value, self.wanted):
            draft, identity = self.latest.get(place, (None, 0))
            is_reused = draft or place in self.reported
            bound, revised = _bindings(statement) if statement and is_reused else ((), ())
            if draft and (name in revised or (identity == id(value) and name not in bound)):
                # Changed in place or from itself: what it held earlier in this cell was only a draft.
                draft.data = self.reported[place] = _pack(data)
                self.latest[place] = draft, id(value)
            elif found := self._add(place, data, always=name in bound):
                self.latest[place] = found, id(value)

    def _add(self, place: str, data: Plain, *, always: bool = False) -> Found | None:
        packed = _pack(data)
        if (not always and self.reported.get(place) == packed) or (self.channel.overflowed and place not in self.names):
            return None
        self.reported[place] = packed
        self.unsent.append(Found(self.channel.cell, self.channel.step, encodable(place, 300), packed))
        return self.unsent[-1]

    def _note_misfit(self, name: str, value: Any) -> None:
        try:
            shape = outline(value)
        except Exception:
            return
        description = "" if shape is None else f"is {describe_shape(squeezed(shape))}"
        if description and self.misfits.get(name) != description:
            self.misfits[name] = description
            self.channel.send(Misfit(self.channel.cell, name, description))


def _pack(data: Plain) -> Packed | list[Packed]:
    if isinstance(data, dict):
        return [Packed.of(column, encodable(name, 300)) for name, column in data.items()]
    return Packed.of(data)


def _ids(nodes: Iterable[ast.AST], use: type = ast.expr_context) -> set[str]:
    names = (name for node in nodes for name in ast.walk(node) if isinstance(name, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, use)}


@functools.lru_cache(maxsize=1)
def _bindings(statement: ast.stmt) -> tuple[set[str], set[str]]:
    """The names that a statement binds, and those that it binds from their own old value."""
    bound, revised, pending = set[str](), set[str](), [statement]
    while pending:
        match node := pending.pop():
            case ast.Assign(targets, value):
                bound |= _ids(targets, ast.Store)
                revised |= _ids(targets) & _ids([value])
            case ast.AugAssign(target):
                revised |= _ids([target])
            case ast.AnnAssign(target) | ast.For(target):
                bound |= _ids([target], ast.Store)
        if not isinstance(node, ast.FunctionDef | ast.ClassDef):
            pending += [inner for part in ("body", "orelse", "finalbody") for inner in getattr(node, part, [])]
    return bound, revised
