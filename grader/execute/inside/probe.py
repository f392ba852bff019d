"""Reporting what the checks' own names hold, without binding anything in the notebook's namespace."""

import copy
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from grader.checks.needs import Calls, Needs, Shape
from grader.checks.observations import NOTHING, Place, Seen
from grader.checks.values.forms import (
    MAX_ROWS,
    Plain,
    as_plain,
    as_result,
    forms_of_answer,
    preview,
    shape_of,
)
from grader.execute.inside import failures
from grader.execute.inside.channel import Channel, Packed, encodable, packed
from grader.execute.inside.sites import BETWEEN_STATEMENTS, Site

Path = tuple[str, ...]


@dataclass
class Sighting:
    place: Place
    data: Packed
    text: str = ""
    revised: bool = False


class Probe:
    def __init__(self, needs: Needs, channel: Channel, namespace: dict[str, Any], *, previews: bool) -> None:
        self.needs, self.channel, self.namespace, self.previews = needs, channel, namespace, previews
        self.unsent: list[Sighting] = []
        self.reported: dict[tuple[str, Path, type, Shape], tuple[Packed, str]] = {}  # of the notebook's variables
        self.arrays: dict[str, object] = {}  # what each check's name held last, if that was an array

    def rewritten(self, tree: Any, *, is_cell: bool) -> Any:
        return tree

    def watches(self, used: Iterable[str]) -> bool:
        """Whether a statement with these names in its code may have changed anything of interest."""
        return not self.needs.names.isdisjoint(used)

    def after_statement(self, site: Site, used: Iterable[str]) -> None:
        """`used` are the names in its code: it may have changed any of their objects."""
        self._look_at([*(name for name in used if name not in site.bound), *site.names], site)
        self._send()

    def after_cell(self, *, is_last: bool) -> None:
        self._look_at(sorted(self.needs.names), BETWEEN_STATEMENTS)
        self._send()

    def _look_at(self, names: list[str], site: Site) -> None:
        for name in dict.fromkeys(names):
            if name in self.namespace and self.watches([name]):
                self._add_variable("variable", name, self.namespace[name], site, 0)

    def _add_variable(self, seen: Seen, name: str, value: Any, site: Site, number: int) -> None:
        is_answer = not number and name in self.needs.names
        if is_answer and self._is_same_array(name, value) and name not in site.bound:
            return
        text = _preview(value) if is_answer and self.previews else ""
        finds = list(self._within(value))
        if is_answer:
            forms = forms_of_answer(value, self.needs.forms) or [NOTHING]
            finds = [((), form) for form in forms] + [(path, data) for path, data in finds if path]
        for path, data in finds:
            state = packed(data), "" if path else text
            if not number:
                key = name, path, type(data), shape_of(data)
                if self.reported.get(key) == state and name not in site.bound:
                    continue
                self.reported[key] = state
            revised = name in site.revised or not (path or name in site.bound)
            place = self._place(seen, number, name, path, site.function if seen == "local" else "")
            self.unsent.append(Sighting(place, *state, revised))

    def _within(self, value: Any) -> Iterable[tuple[Path, Plain]]:
        return ()

    def _is_same_array(self, name: str, value: Any) -> bool:
        """A quick way to tell that an answer is as it was when it was last looked at."""
        is_plain = type(value) is np.ndarray and not value.dtype.hasobject and value.size <= MAX_ROWS
        old, new = self.arrays.get(name), (value.dtype, value.shape, value.tobytes()) if is_plain else None
        self.arrays[name] = new
        return is_plain and old == new

    def _place(self, seen: Seen, number: int, name: str, path: Path, function: str) -> Place:
        path = tuple(step[:300] for step in path)
        return Place(self.channel.cell, self.channel.step, seen, name[:300], path, function[:300], number)

    def _send(self) -> None:
        unsent, self.unsent = self.unsent, []
        for each in unsent:
            is_named = each.place.is_variable(each.place.name) and each.place.name in self.needs.names
            self.channel.value(each.place, each.data, is_named=is_named, text=each.text, revised=each.revised)

    def switched_off(self) -> AbstractContextManager[None]:
        """While a test or a call of ours runs, which is not the student's work."""
        return nullcontext()

    def make_calls(self, calls: Calls) -> None:
        """Of a function that is an answer."""
        variable, *attributes = calls.name.split(".")
        function = self.namespace.get(variable)
        for attribute in attributes:
            function = getattr(function, attribute, None)
        for index, arguments in enumerate(calls.arguments if callable(function) else []):
            line = ""
            try:
                result = function(*copy.deepcopy(arguments))  # type: ignore[misc]
                data, text, raised, lack = as_result(result), _preview(result), False, None
            except (Exception, SystemExit) as error:
                data = as_plain([kind.__name__ for kind in type(error).__mro__])
                text, raised = ": ".join(filter(None, [type(error).__name__, str(error)])), True
                lack, line = failures.lack(error, self.namespace), failures.own_line(error, self.namespace)
            place = Place(calls.cell, 0, "called", calls.name, site=calls.draw, visit=index)
            self.channel.value(
                place, packed(data), is_named=True, text=encodable(text, 300), raised=raised, lack=lack, line=line
            )


def _preview(value: object) -> str:
    try:
        return preview(value)
    except Exception:
        return type(value).__name__
