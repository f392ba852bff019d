"""Looking everywhere in a running notebook for values of the shapes that checks want."""

import ast
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

from grader.checks.needs import Needs
from grader.checks.observations import Place, Seen
from grader.checks.values.forms import Array, Plain
from grader.checks.values.search import MANY, Path, as_fraction, pairs, search
from grader.execute.inside.channel import Channel, packed
from grader.execute.inside.probe import Probe, Sighting
from grader.execute.inside.searching.printed import printed_numbers
from grader.execute.inside.searching.rewriting import AddSites
from grader.execute.inside.sites import BETWEEN_STATEMENTS, Site

T = TypeVar("T")
MAX_VISITS = 16  # of a site in one statement. More make it an iteration, whose way is not its result.


class SearchingProbe(Probe):
    """Rewritten code calls `look` and `passing`. The shell calls the rest."""

    def __init__(self, needs: Needs, channel: Channel, namespace: dict[str, Any], *, previews: bool) -> None:
        super().__init__(needs, channel, namespace, previews=previews)
        self.sites, self.open = [BETWEEN_STATEMENTS], [True]
        self.visits: Counter[int] = Counter()  # by site, in the running statement
        self.fractions: dict[str, float] = {}  # the latest of the variables that are single numbers
        self.names_seen = len(namespace)
        self.ipythons = set(namespace)

    def rewritten(self, tree: Any, *, is_cell: bool) -> Any:
        tree = AddSites(self.sites, is_cell=is_cell, in_functions=not self.needs.compiles).visit(tree)
        self.open += [True] * (len(self.sites) - len(self.open))
        return ast.fix_missing_locations(tree)

    def watches(self, used: Iterable[str]) -> bool:
        return True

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
        super().after_statement(site, used)
        self._add_pairs(self._recent_fractions(site.names), site, 0)
        self._send()

    def after_cell(self, *, is_last: bool) -> None:
        """Finds what no statement names, such as the variables of `%run`. Only at the end are all looked at."""
        unseen = len(self.namespace) - (0 if is_last else self.names_seen)
        new = list(islice(reversed(self.namespace), max(unseen, 0)))[::-1]
        self.names_seen = len(self.namespace)
        own = [name for name in new if isinstance(name, str) and name[:1] != "_" and name not in self.ipythons]
        self._look_at([*own, *sorted(self.needs.names)], BETWEEN_STATEMENTS)
        if self.channel.recent:
            self._look_at_printed()
        self._send()

    def _look_at_printed(self) -> None:
        for way, index, numbers in printed_numbers("".join(self.channel.recent), self.needs.shapes):
            place = Place(self.channel.cell, self.channel.step, "printed", site=way, visit=index)
            self.channel.value(place, packed(numbers), is_named=False)

    def _within(self, value: Any) -> Iterable[tuple[Path, Plain]]:
        return () if self.channel.overflowed else search(value, self.needs.shapes)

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
        place = super()._place(seen, number, name, path, function)
        return replace(place, visit=self.visits[number]) if number else place

    def _send(self) -> None:
        self.unsent = [each for each in self.unsent if self.open[each.place.site]]
        super()._send()
        for number in list(self.visits):
            self.open[number] = True
        self.visits.clear()

    @contextmanager
    def switched_off(self) -> Iterator[None]:
        self.open[:] = [False] * len(self.open)
        try:
            yield
        finally:
            self.open[:] = [True] * len(self.open)
            self.unsent.clear()
