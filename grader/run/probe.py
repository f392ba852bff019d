"""Looking for answers in a running notebook, without binding anything in its namespace."""

import ast
import functools
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from types import FrameType
from typing import Any

import numpy as np

from grader.answers.forms import FEW, Plain, as_plain, outline, pairs, search, squeezed
from grader.answers.matchers import describe_shape
from grader.run.channel import Channel, encodable
from grader.run.job import Job
from grader.run.messages import Found, Misfit, Packed

DECIMAL = re.compile(r"(?<![\w.])-?\d+(?:\.\d*(?:e[-+]?\d+)?|e[-+]?\d+)")
BRACKETED = re.compile(r"\[[^][]*\]|\([^()]*\)")
REPEATS = 4  # a line that shows more often is reporting progress, and only its last showing counts

Finds = list[tuple[str, Plain]]


class Probe:
    def __init__(self, job: Job, channel: Channel, namespace: dict[str, Any], ipythons: Mapping[str, Any]) -> None:
        self.wanted, self.names, self.channel = job.wanted, job.names, channel
        self.namespace, self.ipythons = namespace, ipythons
        self.reported: dict[str, Packed | list[Packed]] = {}
        self.misfits: dict[str, str] = {}
        self.unsent: list[Found] = []  # of this cell
        self.latest: dict[str, tuple[Found, int]] = {}  # of those by place, with the identity of the variable's object
        self.showings: Counter[tuple[str, int]] = Counter()
        self.first_shown: dict[tuple[str, int], Finds] = {}
        self.last_shown: dict[tuple[str, int], tuple[tuple[Any, ...], list[FrameType]]] = {}
        self.in_loop = False

    def before_statement(self, statement: ast.stmt) -> None:
        self.in_loop = isinstance(statement, ast.For | ast.While)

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
        for name in variables:
            self._look_at(name)
        for place, data in pairs(variables, self.wanted):
            self._add(place, data)
        for name in self.names & variables.keys():
            self._note_misfit(name, variables[name])
        self._add_shown()
        self.send()

    def returned(self, name: str, value: Any) -> None:
        try:
            self._add(f"{name}()", as_plain(value))
        except (TypeError, ValueError):
            self.channel.send(Misfit(self.channel.cell, f"{name}()", f"returns a {type(value).__name__:.100}"))
        self.send()

    def send(self) -> None:
        for found in self.unsent:
            self.channel.value(found, is_named=found.place.removesuffix("()") in self.names)
        self.unsent, self.latest = [], {}

    def shown(self, things: tuple[Any, ...], frames: list[FrameType] | None = None) -> None:
        """Something is printed or displayed: look at it, and into the functions that show it."""
        if frames is None:
            frames = [frame for frame in _stack() if frame.f_globals is self.namespace]
        # By the outermost line too, or a helper that serves every task would look like a loop.
        site = (" in ".join(frame.f_code.co_name for frame in frames[:3]), sum(frame.f_lineno for frame in frames[:3]))
        self.showings[site] += 1
        if self.showings[site] <= REPEATS:
            self.first_shown.setdefault(site, []).extend(self._seen(things, frames, f"{site[1]}.{self.showings[site]}"))
        else:
            self.first_shown.pop(site, None)
            self.last_shown[site] = things, frames

    def _seen(self, things: tuple[Any, ...], frames: list[FrameType], mark: str) -> Finds:
        """After " #", a place has what tells it from its like; students are not shown that part."""
        shown = {f"the value shown #{mark}.{index}": thing for index, thing in enumerate(things[: 2 * FEW])}
        finds = [(f"the values shown #{mark} {place}", data) for place, data in pairs(shown, self.wanted)]
        for place, thing in shown.items():
            finds += search(place, thing, self.wanted)
        for frame in frames[:FEW]:
            if frame.f_locals is not self.namespace:
                scope, where = dict(frame.f_locals), f" in {frame.f_code.co_name}()"
            elif self.in_loop and not mark.endswith("last"):
                scope = {name: self.namespace[name] for name in frame.f_code.co_names if name in self.namespace}
                where = " in a loop"
            else:
                continue
            inside = [find for name, value in scope.items() for find in search(name, value, self.wanted)]
            finds += [(f"{place}{where} #{mark}", data) for place, data in [*inside, *pairs(scope, self.wanted)]]
        return finds

    def _add_shown(self) -> None:
        if not self.showings and not self.channel.recent:
            return
        finds = [find for site in self.first_shown.values() for find in site]
        for (_, line), (things, frames) in self.last_shown.items():
            finds += self._seen(things, frames, f"{line}.last")
        for place, data in [*finds, *self._printed_numbers()]:
            self._add(place, data, always=True)
        self.showings, self.first_shown, self.last_shown = Counter(), {}, {}

    def _printed_numbers(self) -> Iterator[tuple[str, Plain]]:
        """For an answer that is formatted into text and kept nowhere."""
        text, self.channel.recent = "".join(self.channel.recent), []
        for kind, pieces in enumerate([BRACKETED.findall(text), text.splitlines(), [text]] if text else []):
            groups = [numbers for numbers in map(DECIMAL.findall, pieces) if (len(numbers),) in self.wanted]
            for index, numbers in enumerate(groups if len(groups) <= FEW else groups[-1:]):
                yield f"the printed numbers #{kind}.{index}", np.array(numbers, float)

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


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back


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
