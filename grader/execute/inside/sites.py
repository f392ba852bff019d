"""The spots in a notebook's code at which a probe looks."""

import ast
from dataclasses import dataclass

from grader.checks.observations import Seen
from grader.checks.source import bindings


@dataclass(frozen=True)
class Site:
    """A spot in the code at which the probe looks."""

    seen: Seen
    function: str = ""
    names: tuple[str, ...] = ()
    bound: frozenset[str] = frozenset()
    revised: frozenset[str] = frozenset()


def site_after(statement: ast.stmt, function: str = "") -> Site:
    bound = bindings.bound(statement)
    names = (*sorted(bindings.mutated(statement) - set(bound)), *bound)
    return Site("variable", function, names, frozenset(bound), frozenset(bindings.revised(statement)))


BETWEEN_STATEMENTS = Site("variable")
