"""Makes the runs that one notebook's checks ask for, each once. Nothing else in judging starts a process."""

from collections import ChainMap
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any

from grader.checks.decoys import Decoys
from grader.checks.observations import Run
from grader.checks.requests import (
    AllTests,
    HiddenRun,
    OnDraw,
    Published,
    Request,
    Reseeded,
    Shuffled,
    ShuffledRun,
    Solved,
)
from grader.checks.searching.row_orders import add_reordered
from grader.checks.verdict import Verdict
from grader.checks.work import Wanted, Work
from grader.execute.job import Job
from grader.judge.plan import Plan


class Scheduler:
    def __init__(self, plan: Plan, execute: Callable[[Job], Run], made: dict[Hashable, Run]) -> None:
        """`made` holds the notebook's runs under other plans, which serve again where the job is the same."""
        self.plan, self.execute, self.made = plan, execute, made
        self.results: dict[Request[Any], Any] = {}
        self.orders: list[list[int]] = []
        assignment, draws = plan.assignment, plan.draws
        known: Mapping[Request[Any], Any] = ChainMap[Any, Any](self.results, draws.solved)
        self.work = Work(
            plan.notebook,
            assignment.published.references,
            assignment.checks,
            known,
            draws.is_thinned,
            bool(plan.only),
        )

    def verdicts(self, settled: Mapping[str, Verdict]) -> dict[str, Verdict]:
        """Each check that is not settled is judged in rounds, until it wants no more runs."""
        verdicts: dict[str, Verdict] = {}
        for name, check in self.plan.assignment.checks.items():
            verdict = settled.get(name)
            while verdict is None:
                try:
                    verdict = check.judge(self.work, verdicts)
                except Wanted as wanted:
                    for request in wanted.requests:
                        self.make(request)
            verdicts[name] = verdict
        return verdicts

    def make(self, request: Request[Any]) -> Any:
        if request not in self.results:
            self.results[request] = self._result_of(request)
        return self.results[request]

    def _result_of(self, request: Request[Any]) -> Any:
        plan = self.plan
        match request:
            case Solved():
                return plan.draws.solve(request)
            case Published():
                run = self._run(request, plan.published)
                self.orders = plan.row_orders(run)
                return add_reordered(run, self.orders)
            case AllTests():
                return self._run(request, plan.all_tests()) if plan.has_hidden_tests else self.make(Published())
            case OnDraw(draw, in_detail):
                hidden = self._hidden(request, plan.on_draw(request, self.make(Published())))
                return replace(hidden, unreplaced=plan.unreplaced(hidden.run, draw)) if in_detail else hidden
            case Reseeded():
                return self._hidden(request, plan.reseeded(request, self.make(Published())))
            case Shuffled(rows):
                order = plan.draws.shuffle(rows)
                files = {
                    name: table.only(order) for name, table in plan.assignment.tables.items() if len(table) == rows
                }
                hidden = self._hidden(request, plan.shuffled(request, files, self.make(Published())))
                return ShuffledRun(hidden, order, list(files))
        raise TypeError(f"no run answers {request}")

    def _hidden(self, request: Request[Any], job: Job) -> HiddenRun:
        return HiddenRun(self.plan.notebook.code, add_reordered(self._run(request, job), self.orders), job.cells)

    def _run(self, request: Request[Any], job: Job) -> Run:
        calls, tests = tuple((each.name, each.cell) for each in job.needs.calls), job.needs.tests
        key = request, tuple(job.cells), calls, tests
        if key not in self.made:
            decoys = Decoys(tests)
            self.made[key] = self.execute(replace(job, needs=replace(job.needs, tests=tuple(decoys.tests))))
            decoys.read_back(self.made[key])
        return self.made[key]
