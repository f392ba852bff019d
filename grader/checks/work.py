"""All that a check may judge by: the notebook as it was handed in, the runs that have been made, and the references.

Judging only reads. Where a run is missing, it raises `Wanted`, and is begun again once the scheduler has made it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, cast

from grader.checks.notebook import Notebook
from grader.checks.observations import Run
from grader.checks.references import References
from grader.checks.requests import Published, Request, Result
from grader.checks.values.forms import Plain


class Wanted(Exception):
    def __init__(self, requests: list[Request[Any]]) -> None:
        self.requests = requests


class Neighbour(Protocol):
    """What one check may ask of another."""

    def is_answer(self, value: Plain, published: References) -> bool: ...

    def is_stuck(self, published: Plain, hidden: Plain) -> bool: ...


@dataclass(frozen=True)
class Work:
    notebook: Notebook
    published: References
    checks: Mapping[str, Neighbour]
    results: Mapping[Request[Any], Any]
    # The draws leave out rows, and no author has vouched that every right method survives them.
    is_thinned: bool = False
    is_altered: bool = False  # as by a repair, so that the saved run says nothing of these runs

    def require(self, *requests: Request[Any]) -> None:
        if missing := [request for request in requests if request not in self.results]:
            raise Wanted(missing)

    def result(self, request: Request[Result]) -> Result:
        self.require(request)
        return cast(Result, self.results[request])

    @property
    def run(self) -> Run:
        return self.result(Published())
