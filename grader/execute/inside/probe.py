"""Looking for answers in a running notebook, without binding anything in its namespace."""

import copy
import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from grader.checks.needs import Calls, Needs, Shape
from grader.checks.observations import NOTHING, Place, Seen
from grader.checks.values.forms import (
    MAX_ROWS,
    Array,
    Plain,
    as_plain,
    as_result,
    forms_of,
    is_frame,
    is_labelled,
    outline,
    preview,
    shape_of,
)
from grader.checks.values.search import MANY, Path, as_fraction, pairs, search
from grader.execute.inside import failures
from grader.execute.inside.channel import Channel, Packed, encodable, packed
from grader.execute.inside.printed import printed_numbers
from grader.execute.inside.rewriting import Site

T = TypeVar("T")
MAX_VISITS = 16  # of a site in one statement. More make it an iteration, whose way is not its result.


@dataclass
class Sighting:
    place: Place
    data: Packed
    text: str = ""
    revised: bool = False


class Probe:
    """Rewritten code calls `look` and `passing`. The shell calls the rest."""

    def __init__(self, needs: Needs, channel: Channel, namespace: dict[str, Any], *, previews: bool) -> None:
        self.needs, self.channel, self.namespace, self.previews = needs, channel, namespace, previews
        self.sites = [Site("variable")]  # the first stands for the end of a cell's own statement
        self.open = [True]  # by site
        self.visits: Counter[int] = Counter()  # in the running statement
        self.unsent: list[Sighting] = []
        self.reported: dict[tuple[str, Path, type, Shape], tuple[Packed, str]] = {}  # of the notebook's variables
        self.arrays: dict[str, object] = {}  # what each check's name held last, if that was an array
        self.fractions: dict[str, float] = {}  # the latest of those that are single numbers
        self.names_seen = len(namespace)
        self.ipythons = set(namespace)

    def look(self, number: int) -> None:
        if self._visit(number):
            frame, site = sys._getframe(1), self.sites[number]
            scope = {} if frame.f_locals is self.namespace else frame.f_locals
            for name in site.names:
                if name in scope:
                    self._add_variable("local", name, scope[name], site, number)
                elif name in self.namespace:
                    self._add_variable("variable", name, self.namespace[name], site, number)
            self._add_pairs(scope or self._recent_fractions(site.names), site, number)

    def passing(self, number: int, value: T) -> T:
        if self.open[number] and self._visit(number):
            site = self.sites[number]
            for path, data in search(value, self.needs.shapes):
                self.unsent.append(Sighting(self._place(site.seen, number, "", path, site.function), packed(data)))
        return value

    def drawn(self, line: Array) -> None:
        self.visits[0] += 1
        if self.visits[0] <= MANY:
            place = Place(self.channel.cell, self.channel.step, "drawn", visit=self.visits[0])
            self.unsent.append(Sighting(place, packed(line)))

    def _visit(self, number: int) -> bool:
        self.visits[number] += 1
        self.open[number] = self.visits[number] <= MAX_VISITS
        return self.open[number]

    def after_statement(self, site: Site, used: Iterable[str]) -> None:
        """`used` are the names in its code: it may have changed any of their objects."""
        self._look_at([*(name for name in used if name not in site.bound), *site.names], site)
        if self.needs.shapes:
            self._add_pairs(self._recent_fractions(site.names), site, 0)
        self._send()

    def after_cell(self, *, is_last: bool) -> None:
        """Finds what no statement names, such as the variables of `%run`. Only at the end are all looked at."""
        unseen = len(self.namespace) - (0 if is_last else self.names_seen)
        new = list(islice(reversed(self.namespace), max(unseen, 0)))[::-1] if self.needs.shapes else []
        self.names_seen = len(self.namespace)
        own = [name for name in new if isinstance(name, str) and name[:1] != "_" and name not in self.ipythons]
        self._look_at([*own, *sorted(self.needs.names)], self.sites[0])
        if self.needs.shapes and self.channel.recent:
            self._look_at_printed()
        self._send()

    def _look_at_printed(self) -> None:
        for way, index, numbers in printed_numbers("".join(self.channel.recent), self.needs.shapes):
            place = Place(self.channel.cell, self.channel.step, "printed", site=way, visit=index)
            self.channel.value(place, packed(numbers), is_named=False)

    def _look_at(self, names: list[str], site: Site) -> None:
        for name in dict.fromkeys(names):
            if name in self.namespace and (self.needs.shapes or name in self.needs.names):
                self._add_variable("variable", name, self.namespace[name], site, 0)

    def _add_variable(self, seen: Seen, name: str, value: Any, site: Site, number: int) -> None:
        is_answer = not number and name in self.needs.names
        if is_answer and self._is_same_array(name, value) and name not in site.bound:
            return
        text = _preview(value) if is_answer and self.previews else ""
        finds = list(search(value, self.needs.shapes)) if self.needs.shapes and not self.channel.overflowed else []
        if is_answer:
            finds = [((), form) for form in self._forms(value)] + [(path, data) for path, data in finds if path]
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

    def _is_same_array(self, name: str, value: Any) -> bool:
        """A quick way to tell that an answer is as it was when it was last looked at."""
        is_plain = type(value) is np.ndarray and not value.dtype.hasobject and value.size <= MAX_ROWS
        old, new = self.arrays.get(name), (value.dtype, value.shape, value.tobytes()) if is_plain else None
        self.arrays[name] = new
        return is_plain and old == new

    def _forms(self, value: Any) -> list[Plain]:
        """What a check's own name holds is reported even where it cannot be the answer, to say so."""
        forms: list[Plain] = []
        with suppress(Exception):  # a student's object may raise anything
            shape = outline(value)
            forms = list(forms_of(value, shape, self.needs.forms))
            is_small = math.prod(shape or ()) <= MAX_ROWS and sys.getsizeof(value) < 10 * MAX_ROWS
            if is_small and (not forms or is_frame(value) or is_labelled(value)):
                own = as_plain(value)  # first, as a message describes that and not what another check wants
                return [own, *(each for each in forms if shape_of(each) != shape_of(own))]
        return forms or [NOTHING]

    def _recent_fractions(self, changed: Iterable[str]) -> dict[str, float]:
        for name in changed if (2,) in self.needs.shapes else ():
            self.fractions.pop(name, None)
            if (number := as_fraction(self.namespace.get(name))) is not None:
                self.fractions[name] = number
        if len(self.fractions) > MANY:
            self.fractions = dict(list(self.fractions.items())[-MANY:])
        return self.fractions

    def _add_pairs(self, scope: Mapping[str, Any], site: Site, number: int) -> None:
        changed = {name for name in site.names if as_fraction(scope.get(name)) is not None}
        for (first, second), pair in pairs(scope, self.needs.shapes) if changed else ():
            if changed & {first, second}:
                place = self._place("pair", number, f"({first}, {second})", (), site.function)
                self.unsent.append(Sighting(place, packed(pair), revised=not site.revised.isdisjoint(changed)))

    def _place(self, seen: Seen, number: int, name: str, path: Path, function: str) -> Place:
        visit = self.visits[number] if number else 0
        path = tuple(step[:300] for step in path)
        return Place(self.channel.cell, self.channel.step, seen, name[:300], path, function[:300], number, visit)

    def _send(self) -> None:
        unsent, self.unsent = self.unsent, []
        for each in unsent:
            if self.open[each.place.site]:
                is_named = each.place.is_variable(each.place.name) and each.place.name in self.needs.names
                self.channel.value(each.place, each.data, is_named=is_named, text=each.text, revised=each.revised)
        for number in list(self.visits):
            self.open[number] = True
        self.visits.clear()

    @contextmanager
    def switched_off(self) -> Iterator[None]:
        """While a test runs, whose calls are not the student's work."""
        self.open[:] = [False] * len(self.open)
        try:
            yield
        finally:
            self.open[:] = [True] * len(self.open)
            self.unsent.clear()

    def make_calls(self, calls: Calls) -> None:
        """Of a function that is an answer."""
        variable, *attributes = calls.name.split(".")
        function = self.namespace.get(variable)
        for attribute in attributes:
            function = getattr(function, attribute, None)
        self.open[:] = [False] * len(self.open)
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
