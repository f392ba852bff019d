"""One notebook to its verdicts. What does not pass at first is tried again as the student may have meant it."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field, replace

from grader.checks.notebook import Notebook
from grader.checks.observations import SAVED, Output, Run
from grader.checks.reason import because
from grader.checks.requests import AllTests, Published
from grader.checks.verdict import Verdict, passed
from grader.checks.work import Work
from grader.course.data.draws import Draws
from grader.execute.job import Job
from grader.intake.notebook import Cell, code_of
from grader.judge.own_files import own_modules
from grader.judge.plan import Plan
from grader.judge.repair import Moments, followed_through, repairs_for, unless_unrepairable, with_definitions
from grader.judge.scheduler import Scheduler
from grader.limits import Limits
from grader.recognising.placing import place
from grader.recognising.restoring import with_given_cells_restored

MAX_OUTPUTS = 200  # of one cell


@dataclass
class Attempt:
    """One notebook, judged with its cells in one order."""

    cells: list[Cell]
    notebook: Notebook
    verdicts: dict[str, Verdict]
    works: dict[str, Work]  # by check: what it was judged by
    run: Run  # on the published data
    shown: Run  # the same, with the saved outputs of the cells that were not run or not drawn

    @property
    def points(self) -> float:
        return sum(verdict.points for verdict in self.verdicts.values())

    @property
    def is_reordered(self) -> bool:
        return list(self.notebook.code.cells) != sorted(self.notebook.code.cells)


@dataclass
class Attempts:
    execute: Callable[[Job], Run]
    draws: Draws
    files: dict[str, bytes]  # the student's own
    limits: Limits
    late_files: dict[str, bytes] = field(default_factory=dict)

    def best(self, cells: list[Cell]) -> Attempt:
        attempt = self._attempt(cells, code_of(cells))
        lessons = self.draws.assignment.lessons.values()
        if self.draws.assignment.imported:  # its tool runs the cells from the top, and gives its own scores
            return attempt
        if self._falls_short(attempt) and (order := _in_saved_order(cells)):
            attempt = max(attempt, self._attempt(cells, order), key=lambda each: each.points)
        is_of_a_handout = bool(attempt.notebook.tasks)
        if is_of_a_handout and self._falls_short(attempt) and (restored := with_given_cells_restored(lessons, cells)):
            for name, verdict in self._attempt(restored, code_of(restored)).verdicts.items():
                if verdict.outcome == "passed" and attempt.verdicts[name].outcome != "passed":
                    attempt.verdicts[name] = passed(verdict.points, because("right_as_given"), None, verdict.own)
        for name in self.draws.assignment.steps:
            self._follow_through(name, attempt)
        return attempt

    def _follow_through(self, name: str, attempt: Attempt) -> None:
        assignment, notebook, verdicts = self.draws.assignment, attempt.notebook, attempt.verdicts
        share = assignment.solver.declared[name].follow_through
        share = 1 if share is None else share

        def is_settled() -> bool:
            return verdicts[name].outcome == "passed" or verdicts[name].points >= share * assignment.checks[name].points

        repairs = [] if is_settled() else repairs_for(name, assignment.steps, verdicts, notebook)
        if not repairs:
            return
        for repair in repairs:
            mended = replace(self, files=with_definitions(self.files, repair, assignment.modules))
            plan = mended._plan_for([name], notebook, repair.moments)
            repaired = self._verdicts_by(plan)[name]
            verdicts[name] = followed_through(verdicts[name], repaired, repair, share, verdicts, notebook)
            if is_settled():
                return
        if repaired.outcome == "failed":
            step, bound = assignment.steps[name], plan.published.bindings
            verdicts[name] = unless_unrepairable(verdicts, repair, step, bound, notebook)

    def _placed(self, cells: list[Cell], order: dict[int, str]) -> Notebook:
        assignment = self.draws.assignment
        notebook = place(assignment.lessons, cells, order, own_modules(assignment, self.files))
        notebook.lacking = tuple(name for name in assignment.modules_to_write if name not in notebook.code.modules)
        return notebook

    def passes(self, cells: list[Cell], names: Collection[str]) -> bool:
        notebook = self._placed(cells, code_of(cells))
        verdicts = self._verdicts_by(self._plan_for(names, notebook, {}))
        return all(verdicts[name].outcome == "passed" for name in names)

    def _plan_for(self, names: Collection[str], notebook: Notebook, repairs: Moments) -> Plan:
        """For runs that nobody is shown."""
        undrawn = frozenset(notebook.code.cells)
        return Plan(
            self.draws,
            notebook,
            self.files,
            self.limits,
            undrawn=undrawn,
            may_stop_early=True,
            only=names,
            repairs=repairs,
        )

    def _verdicts_by(self, plan: Plan) -> dict[str, Verdict]:
        """The checks that the plan leaves out are taken as passed."""
        others = plan.assignment.checks.keys() - set(plan.only)
        return Scheduler(plan, self.execute, {}).verdicts(
            dict.fromkeys(others, passed(0, because("test_passed"), None))
        )

    def _falls_short(self, attempt: Attempt) -> bool:
        names = attempt.notebook.tasks or self.draws.assignment.automatic
        return any(attempt.verdicts[name].outcome != "passed" for name in names)

    def _attempt(self, cells: list[Cell], order: dict[int, str]) -> Attempt:
        """First each check is judged where its task ends. Only one that does not pass there needs the later cells."""
        assignment = self.draws.assignment
        notebook = self._placed(cells, order)
        pictured, made = _pictured(cells, notebook), dict[Hashable, Run]()
        undrawn = pictured | _given_and_seen(cells, notebook)

        def scheduler_for(notebook: Notebook, *, may_stop_early: bool) -> Scheduler:
            plan = Plan(
                self.draws,
                notebook,
                self.files,
                self.limits,
                undrawn=undrawn,
                may_stop_early=may_stop_early,
                late_files=self.late_files,
            )
            return Scheduler(plan, self.execute, made)

        expects_a_pass = all(each.has_passed for each in notebook.self_checks.values())
        scheduler = scheduler_for(notebook, may_stop_early=expects_a_pass)
        verdicts = scheduler.verdicts({})
        works = dict.fromkeys(verdicts, scheduler.work)
        retried = frozenset(name for name in assignment.automatic if verdicts[name].outcome != "passed")
        if retried & notebook.tasks.keys():
            scheduler = scheduler_for(replace(notebook, retried=retried), may_stop_early=False)
            verdicts = scheduler.verdicts({name: verdicts[name] for name in verdicts if name not in retried})
            works |= dict.fromkeys(retried, scheduler.work)
        if _has_saved_all(cells, scheduler):
            return Attempt(cells, notebook, verdicts, works, Run(), _with_saved(Run(), cells, set(order)))
        run, not_run = scheduler.make(Published()), order.keys() - scheduler.plan.published.cells.keys()
        return Attempt(cells, notebook, verdicts, works, run, _with_saved(run, cells, pictured | not_run))


def _for_markers(notebook: Notebook) -> set[int]:
    return {number for numbers in notebook.answers.values() for number in numbers} & notebook.code.cells.keys()


def _pictured(cells: list[Cell], notebook: Notebook) -> frozenset[int]:
    """The cells whose pictures the student saved, unless a marker must see ours."""
    saved = {cell.number for cell in cells if any(kind.startswith("image/") for kind, _ in cell.shown)}
    return frozenset(saved - _for_markers(notebook))


def _given_and_seen(cells: list[Cell], notebook: Notebook) -> set[int]:
    """If one of these has a picture, the student saved it. With them all, a class can share one checkpoint."""
    if not any(cell.has_output for cell in cells):
        return set()
    return notebook.saved.keys() - {statement.cell for statement in notebook.own} - _for_markers(notebook)


def _has_saved_all(cells: list[Cell], scheduler: Scheduler) -> bool:
    """Whether no check has asked for the published run, and the feedback needs none either."""
    if Published() in scheduler.results or _for_markers(scheduler.plan.notebook):
        return False
    tests: Run | None = scheduler.results.get(AllTests())
    return tests is not None and not tests.failures and tests.withheld <= {cell.number for cell in cells if cell.shown}


def _with_saved(run: Run, cells: list[Cell], as_saved: set[int] | frozenset[int]) -> Run:
    outputs = [output for output in run.outputs if output.cell not in as_saved]
    for cell in (cell for cell in cells if cell.number in as_saved and cell.shown):
        outputs += [Output(cell.number, kind, text) for kind, text in [(SAVED, ""), *cell.shown[:MAX_OUTPUTS]]]
    return replace(run, outputs=outputs)


def _in_saved_order(cells: list[Cell]) -> dict[int, str] | None:
    """None unless the execution counts show another order than the page does."""
    code = code_of(cells)
    counts = {cell.number: cell.count for cell in cells if cell.number in code and cell.count is not None}
    if list(counts.values()) == sorted(counts.values()):
        return None
    return {number: code[number] for number in sorted(code, key=lambda number: counts.get(number, float("inf")))}
