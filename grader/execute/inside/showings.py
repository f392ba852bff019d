"""Answers that a notebook shows but keeps nowhere: what it prints or displays, and the locals of whatever does so.

After " #", a place has what tells it from its like. Students are not shown that part.
"""

import re
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from types import FrameType
from typing import Any

import numpy as np

from grader.checks.forms import FEW, Plain, Shape, pairs, search

DECIMAL = re.compile(r"(?<![\w.])-?\d++(?:\.\d*(?:e[-+]?\d+)?|e[-+]?\d+)")
BRACKETED = re.compile(r"\[[^][]*\]|\([^()]*\)")
FIRST = 4  # showings of one line that are always looked at; later ones only if an array has been rebound

Finds = list[tuple[str, Plain]]


@dataclass
class Site:
    """One line that shows things. If it shows over FEW states, it is reporting progress, and only the last counts."""

    showings: int = 0
    states: list[Finds] = field(default_factory=list)
    arrays: list[Any] = field(default_factory=list)  # in scope at the latest state
    last: tuple[tuple[Any, ...], list[FrameType]] = ((), [])


class Showings:
    """Of one statement."""

    def __init__(self, namespace: dict[str, Any], wanted: Collection[Shape], *, is_loop: bool = False) -> None:
        self.namespace, self.wanted, self.is_loop = namespace, wanted, is_loop
        self.sites: dict[int, Site] = {}

    def add(self, things: tuple[Any, ...], frames: list[FrameType] | None = None) -> None:
        if frames is None:
            frames = [frame for frame in _stack() if frame.f_globals is self.namespace]
        # By its callers' lines too, or a helper that serves every task would look like a loop.
        line = hash(tuple(frame.f_lineno for frame in frames[:3])) % 10**6
        site = self.sites.get(line) or self.sites.setdefault(line, Site())
        site.showings, site.last = site.showings + 1, (things, frames)
        if len(site.states) <= FEW:
            scopes = self._scopes(frames, in_loop=self.is_loop)
            arrays = [value for _, scope in scopes for value in scope.values() if isinstance(value, np.ndarray | list)]
            if site.showings <= FIRST or list(map(id, arrays)) != list(map(id, site.arrays)):
                site.arrays = arrays
                site.states.append(self._seen(things, scopes, f"{line}.{len(site.states)}"))

    def finds(self) -> Iterator[tuple[str, Plain]]:
        for line, site in self.sites.items():
            for state in site.states if len(site.states) <= FEW else []:
                yield from state
            if site.showings > FIRST:
                things, frames = site.last
                yield from self._seen(things, self._scopes(frames, in_loop=False), f"{line}.last")

    def _scopes(self, frames: list[FrameType], *, in_loop: bool) -> list[tuple[str, dict[str, Any]]]:
        scopes = []
        for frame in frames[:FEW]:
            if frame.f_locals is not self.namespace:
                scopes.append((f" in {frame.f_code.co_name}()", dict(frame.f_locals)))
            elif in_loop:
                names = [name for name in frame.f_code.co_names if name in self.namespace]
                scopes.append((" in a loop", {name: self.namespace[name] for name in names}))
        return scopes

    def _seen(self, things: tuple[Any, ...], scopes: list[tuple[str, dict[str, Any]]], mark: str) -> Finds:
        shown = {f"the value shown #{mark}.{index}": thing for index, thing in enumerate(things[: 2 * FEW])}
        finds = [(f"the values shown #{mark} {place}", data) for place, data in pairs(shown, self.wanted)]
        for place, thing in shown.items():
            finds += search(place, thing, self.wanted)
        for where, scope in scopes:
            inside = [find for name, value in scope.items() for find in search(name, value, self.wanted)]
            finds += [(f"{place}{where} #{mark}", data) for place, data in [*inside, *pairs(scope, self.wanted)]]
        return finds


def printed_numbers(text: str, wanted: Collection[Shape]) -> Iterator[tuple[str, Plain]]:
    """The decimals in a cell's printing: within brackets, on a line, on two lines, all together and one by one."""
    lines = text.splitlines()
    ways = [BRACKETED.findall(text), lines, map(" ".join, pairwise(lines)), [text]]
    for kind, pieces in enumerate([*ways, DECIMAL.findall(text)]):
        groups = [np.array(numbers, float).squeeze() for numbers in map(DECIMAL.findall, pieces) if numbers]
        groups = [group for group in groups if group.shape in wanted]
        for index, group in enumerate(groups if len(groups) <= 2 * FEW else groups[-1:]):
            yield f"the printed numbers #{kind}.{index}", group


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back
