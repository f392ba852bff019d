"""All that a check may judge by: the notebook as it was handed in, the runs that have been made, and the references.

Judging only reads. Where a run is missing, it raises `Wanted`, and is begun again once the scheduler has made it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, cast

from grader.checks.needs import Needs
from grader.checks.notebook import Notebook
from grader.checks.observations import Run
from grader.checks.references import References
from grader.checks.requests import Published, Request, Result
from grader.checks.values.forms import Plain
from grader.checks.verdict import Verdict


class Wanted(Exception):
    def __init__(self, requests: list[Request[Any]]) -> None:
        self.requests = requests


class Check(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def label(self) -> str: ...

    @property
    def points(self) -> float: ...

    def needs(self, notebook: Notebook, references: Callable[[int], References], draws: range) -> Needs:
        """What to observe, in a run that stands for these draws of the data."""

    def judge(self, work: "Work", earlier: Mapping[str, Verdict]) -> Verdict: ...

    def is_answer(self, value: Plain, published: References) -> bool: ...


@dataclass(frozen=True)
class Work:
    notebook: Notebook
    published: References
    checks: Mapping[str, Check]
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
