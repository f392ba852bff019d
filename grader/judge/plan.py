"""What each run of one notebook is given. A plan only makes jobs: the scheduler runs them."""

import functools
import operator
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace

from grader.checks.luck import DRAWS_AGAINST_LUCK
from grader.checks.needs import Needs
from grader.checks.notebook import Notebook
from grader.checks.observations import Run
from grader.checks.references import References
from grader.checks.requests import OnDraw, Reseeded, Shuffled
from grader.checks.searching.row_orders import orders_held, vectors_in
from grader.checks.source.code import is_only_self_check
from grader.checks.source.selfcheck import PASSED_OVER
from grader.course.data.draws import Draws
from grader.course.data.inputs import Data, with_variables
from grader.course.data.typed import columns_of, replace_typed
from grader.course.lessons.lesson import opening_given_cells
from grader.execute.job import Bindings, Job, Reseeding
from grader.execute.preloads import modules_for
from grader.judge.own_files import files_for_run
from grader.judge.repair import Moments
from grader.limits import Limits

MAX_TRANSCRIPT = 100_000  # characters of a cell's saved output
ASKING = ("input", "getpass", "upload")


class Plan:
    def __init__(
        self,
        draws: Draws,
        notebook: Notebook,
        own_files: dict[str, bytes],
        limits: Limits,
        *,
        undrawn: frozenset[int],
        may_stop_early: bool,
        only: Collection[str] = (),
        repairs: Moments | None = None,
        late_files: dict[str, bytes] | None = None,
    ) -> None:
        """With `may_stop_early`, the runs end after the last cell at which anything is judged.

        With `only`, they serve just these checks, and no feedback. `repairs` says where to bind the solution's answers.
        """
        self.assignment = assignment = draws.assignment
        self.draws, self.notebook, self.own_files = draws, notebook, own_files
        self.only, self.repairs, published = only, repairs or {}, assignment.published
        self.checks = [check for name, check in assignment.checks.items() if not only or name in only]
        used = {name for check in assignment.checks.values() for name in check.inputs}
        self.inputs = {name: entry for name, entry in assignment.solver.inputs.items() if name in used}
        self.typed = {name: published.inputs[name] for name, entry in self.inputs.items() if not entry.file}
        self.columns = [column for value in self.typed.values() for column in columns_of(value)]
        self.tests = tuple(test for check in self.checks for test in check.tests(notebook, in_full=True))
        self.cells = {
            cell: PASSED_OVER if is_only_self_check(code) else code for cell, code in notebook.code.cells.items()
        }
        needs = self._needs(lambda _: published.references, range(1))
        files = files_for_run(assignment, published.files, own_files)
        asks = any(word in source for source in self.cells.values() for word in ASKING)
        test_code = [case.source for check in self.checks for case in check.cases]
        modules = [content.decode(errors="replace") for name, content in files.items() if name.endswith(".py")]
        other_code = [*modules, *_libraries_of(published.references), *test_code]
        self.given = opening_given_cells(self.cells, assignment.lessons.values())
        self.published = Job(
            cells=self._until(self._judged_cells(needs)) if may_stop_early and not needs.shapes else self.cells,
            shared=self.given if files == published.files else 0,
            bindings=self._repaired({}, "published", published),
            files=files,
            own_modules=frozenset(notebook.code.modules),
            late_files=late_files or {},
            environment={
                name: value for each in assignment.lessons.values() for name, value in each.environment.items()
            },
            uploads=assignment.data_files,
            needs=needs,
            transcripts={cell: saved.stdout[:MAX_TRANSCRIPT] for cell, saved in notebook.saved.items() if asks},
            ending_errors={cell: saved.errors for cell, saved in notebook.saved.items()},
            before_each_cell=notebook.before_each_cell,
            limits=limits,
            undrawn=undrawn,
            modules=modules_for([*self.cells.values(), *other_code]),
        )

    def _judged_cells(self, needs: Needs) -> list[int]:
        """With those that a marker must see, and those whose output the feedback could not take from the notebook."""
        notebook = self.notebook
        unsaved = [cell for cell, code in self.cells.items() if cell not in notebook.saved and code != PASSED_OVER]
        for_markers = [cell for cells in notebook.answers.values() for cell in cells]
        ends = [end for name in needs.names for end in notebook.ends(name)]
        judged = [*ends, *(each.cell for each in needs.calls), *(test.after for test in self.tests)]
        return judged if self.only else [*judged, *unsaved, *for_markers]

    def _repaired(self, bindings: Bindings, key: Hashable, data: Data, seed: int = 0) -> Bindings:
        """With the solution's earlier answers on this data, if this is the plan of a repair."""
        if not self.repairs:
            return bindings
        right = self.draws.exports(key, data, seed)
        repaired = {
            moment: {name: right[check, name] for check, name in wanted if (check, name) in right}
            for moment, wanted in self.repairs.items()
        }
        return bindings | repaired

    def _until(self, wanted: list[int], cells: dict[int, str] | None = None) -> dict[int, str]:
        """Up to the last of those wanted. Later cells cannot change the past."""
        position = self.notebook.code.position
        count = 1 + max((position.get(cell, -1) for cell in wanted), default=-1)
        return dict(list((cells or self.cells).items())[:count])

    def _needs(self, references: Callable[[int], References], draws: range) -> Needs:
        each = (check.needs(self.notebook, references, draws) for check in self.checks)
        needs = functools.reduce(operator.or_, each, Needs())
        return self._with_columns(needs) if needs.shapes else needs

    def _with_columns(self, needs: Needs) -> Needs:
        """A search also finds the data's own columns, to tell their order and whether they were replaced."""
        shapes = frozenset((len(column),) for column in self.columns)
        return needs | Needs(shapes=shapes, compiles=any("numba" in source for source in self.cells.values()))

    @property
    def has_hidden_tests(self) -> bool:
        return bool(self.assignment.private) or any(check.has_hidden_part for check in self.checks)

    def all_tests(self) -> Job:
        """A private file with the name of a data file is that data's hidden version, and takes its place throughout."""
        private, given = self.assignment.private, self.assignment.published.files
        replaced = {name: content for name, content in private.items() if name in given}
        return replace(
            self.published,
            files=self.published.files | replaced,
            bindings=self._repaired({}, "tests", Data(self.assignment.published.inputs, given | replaced)),
            private={name: content for name, content in private.items() if name not in given},
            needs=Needs(tests=self.tests),
            keeps_outputs=False,
        )

    def on_draw(self, request: OnDraw, published: Run) -> Job:
        """The first makes the calls of every draw, since a function needs no new run for new arguments."""
        draw, is_first = request.draw, request == OnDraw(0)
        draws = range(draw, DRAWS_AGAINST_LUCK if is_first else draw + 1)
        needs = self._needs(lambda each: self.draws[each].references, draws)
        needs = replace(needs, tests=(), lines=self.published.needs.lines) if is_first else _values_only(needs)
        job = self._hidden(published, needs, draw, self.draws.data(draw))
        return replace(job, needs=self._with_columns(needs), keeps_outputs=True) if request.in_detail else job

    def reseeded(self, request: Reseeded, published: Run) -> Job:
        needs, data = _values_only(self.published.needs), self.assignment.published
        job = self._hidden(published, needs, ("seed", request.seed), data, request.seed)
        if request.keeps_outputs:  # then those of every cell are wanted
            job = replace(job, cells=self.published.cells, keeps_outputs=True).going_like(published)
        return replace(job, reseeding=Reseeding(request.seed, self.given, request.unrounded))

    def shuffled(self, request: Shuffled, files: dict[str, bytes], published: Run) -> Job:
        data = Data(self.assignment.published.inputs, self.assignment.published.files | files)
        return self._hidden(published, _values_only(self.published.needs), request, data)

    def _hidden(self, published: Run, needs: Needs, key: Hashable, data: Data, seed: int = 0) -> Job:
        """It is only asked what places held that the published run has shown, so it ends with the last of those."""
        asked = [*(each.place.cell for each in published.observations), *(each.cell for each in needs.calls)]
        placed = with_variables(self.cells, self.inputs, data)
        job = replace(
            self.published,
            cells=self._until(asked, placed.cells),
            files=files_for_run(self.assignment, data.files, self.own_files),
            sample=data.sample,
            bindings=self._repaired(placed.bindings, key, data, seed),
            needs=needs,
            keeps_outputs=False,
            previews=False,
            undrawn=frozenset(self.cells),
        )
        return job.going_like(published)

    def row_orders(self, published: Run) -> list[list[int]]:
        """Other orders in which the notebook types the rows, or holds a column of distinct values."""
        if not self.published.needs.shapes:  # a name is taken as it stands
            return []
        typed = replace_typed(self.cells, self.typed, self.typed).orders
        held = [order for order in orders_held(published, self.columns) if order not in typed]
        return typed + held[:1]

    def unreplaced(self, run: Run, draw: int) -> set[str]:
        """The inputs that may still have had their published values in a run on this draw."""
        hidden, published = self.draws.data(draw), self.assignment.published
        files = {name: entry.file for name, entry in self.inputs.items() if entry.file}
        changed = {name: file for name, file in files.items() if hidden.files[file] != published.files[file]}
        unread = {name for name, file in changed.items() if file not in run.read or file in run.written}
        placed, held = with_variables(self.cells, self.inputs, hidden), vectors_in(run)
        survivors = {
            name
            for name in placed.typed
            for old, new in zip(columns_of(self.typed[name]), columns_of(hidden.inputs[name]), strict=True)
            if old != new and old in held
        }
        return unread | survivors | placed.missed


def _values_only(needs: Needs) -> Needs:
    """One draw settles calls and lines, and tests are for the published data."""
    return replace(needs, calls=(), tests=(), lines=False)


def _libraries_of(references: References) -> set[str]:
    """Those that the arguments of calls come from."""
    calls = (call for calls in references.calls.values() for call in calls)
    return {type(argument).__module__ for call in calls for argument in call.arguments}
