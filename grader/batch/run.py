"""A class from paths to a results folder: file the hand-ins, grade what awaits grading, publish."""

import gc
import hashlib
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from grader import files
from grader.batch.grading import Grader, Grading, Outcome, Prepared, Settings, Task, failed, own_digest
from grader.batch.receiving import Given, Receiving
from grader.course.locate import Course
from grader.errors import GradeError
from grader.execute.environments.environment import own_environment
from grader.execute.warm_client import FORKS
from grader.pages import feedback
from grader.pages.publish import publish
from grader.pages.terminal import with_progress
from grader.record import changes, opening
from grader.record.database import Transaction
from grader.record.marks_file import read_marks_file
from grader.record.rows import Results, Similar
from grader.record.settle import rows_of
from grader.record.similar import read_pieces, save_pieces, similar_pairs
from grader.record.term import HandIn, Result, RunOptions, Term
from grader.words.language import chosen_language
from grader.workers.pool import LocalPool, Pool, cores

if TYPE_CHECKING:
    from grader.batch.pulling import Pull

SAVE_EVERY = 0.25  # seconds. A commit waits for the disk, and takes longer than some notebooks


@dataclass(kw_only=True)
class Batch:
    paths: list[Path]  # with none and no pull, only what the record holds is graded
    pulls: list["Pull"] = field(default_factory=list)  # fetched already
    out: Path
    course: Course
    assignment: str | None = None
    timeout: float | None = None
    confined: bool = True
    python: str | None = None
    language: str | None = None  # else the course's, or else the record's
    jobs: int | None = None
    cluster: str | None = None
    given: Given = field(default_factory=Given)
    touched: set[int] = field(default_factory=set)  # the hand-ins that this run saw or graded
    graded: set[int] = field(default_factory=set)
    faults: list[GradeError] = field(default_factory=list)  # of solvers, each of which stopped only its own assignment

    def run(self) -> Results:
        if self.assignment:
            self.course.outline(self.assignment)
        for path in self.paths:
            if not path.exists():
                raise GradeError(f"There is no file or folder {path}.")
        self.record = opening.open_record(self.out.resolve(), may_create=bool(self.paths))
        with self._alone():
            term, settings = self._begin()
            try:
                self._grade([each for each in term.hand_ins.values() if self._can_grade(each)], settings)
            except KeyboardInterrupt:
                publish(self.record)
                raise
            return publish(self.record, finishing=self._finish)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Two runs at once would each grade the other's hand-ins, perhaps by different solvers."""
        lock = FileLock(self.record.state / "grading.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            print(f"Waiting for another run that is using {self.out}.", file=sys.stderr)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _begin(self) -> tuple[Term, Settings]:
        """One transaction enters everything that this run is to grade. From then on, a stop shows as unfinished."""
        with self.record.transaction() as transaction:
            term, marks_file = opening.load(self.record, transaction)
            if term.settings.state == "finished":
                known = marks_file.deadlines if term.settings.deadlines is None else term.settings.deadlines
                term.settings.before = changes.standings(rows_of(term, known), term)
                term.settings.marks_before = sum(map(len, term.marks.values()))
            term.settings.options = RunOptions(str(self.course.folder), self.python, self.timeout, self.confined)
            unchanged = opening.snapshot(term)
            term.settings.run += 1
            term.settings.state = "unfinished"
            term.settings.notices = []
            language = chosen_language(self.language, self.course.folder, term.settings.language)
            feedback.adopt_language(language, self.course, self.record, term)
            settings = self._settings(self.record.secret(term.settings), language)
            self._mark_for_grading(term, self._take_in(term, transaction))
            transaction.save(term.settings, *opening.changed_since(unchanged, term))
        return term, settings

    def _settings(self, secret: bytes, language: str) -> Settings:
        private = (self.record.folder, *(path.resolve() for path in self.paths))
        settings = Settings(
            course=self.course.folder,
            secret=secret,
            timeout=self.timeout,
            confined=self.confined,
            private=private,
            python=self.python,
            language=language,
        )
        libraries = (settings.environment().installed, own_environment().installed)  # the notebooks', and the solvers'
        conditions = (secret, self.timeout, self.confined, libraries, own_digest())
        self._conditions = hashlib.sha256(repr(conditions).encode()).hexdigest()
        return settings

    def _take_in(self, term: Term, transaction: Transaction) -> list[HandIn]:
        """Returns the hand-ins that this run is about."""
        receiving = Receiving(self.record, transaction, term, self.course)
        if self.pulls:
            return receiving.pulls(self.pulls)
        if self.paths:
            return receiving.paths(self.paths, self.assignment, self.given)
        return [each for each in term.hand_ins.values() if not each.withdrawn]

    def _mark_for_grading(self, term: Term, seen: list[HandIn]) -> None:
        """Marks a hand-in if its assignment has changed, or if it was seen under other conditions than last time."""
        self.touched = {each.id for each in seen}
        in_this_run = {each.assignment for each in seen}
        versions = term.settings.versions
        for name in sorted({each.assignment for each in term.hand_ins.values()} & set(self.course.names)):
            has_changed = name in versions and versions[name] != self.course.version(name)
            if has_changed or (name in in_this_run and name not in versions):
                self._adopt(name, term, is_needed=name in in_this_run)
        for hand_in in term.hand_ins.values():
            result = term.results.get(hand_in.id)
            if hand_in.problem or not hand_in.is_stored or hand_in.assignment not in versions:
                continue
            is_outdated = result is None or result.version != versions[hand_in.assignment]
            is_seen_anew = result and hand_in.id in self.touched and result.conditions != self._conditions
            has_failed = result and result.row.status == "error" and hand_in.assignment in in_this_run
            hand_in.awaits_grading |= bool(is_outdated or is_seen_anew or has_failed)

    def _adopt(self, name: str, term: Term, *, is_needed: bool) -> None:
        """Make the assignment as it now is the one that all its results must come from."""
        try:
            assignment = self.course.outline(name)
        except GradeError as fault:
            if is_needed:
                self.faults.append(fault)
            else:
                term.settings.notices.append(f"{name} has changed, but was not regraded: {fault}")
            return
        is_first = name not in term.settings.versions
        term.settings.versions[name] = self.course.version(name)
        term.settings.max_scores[name] = assignment.max_score
        if not is_first:
            return
        shape = list(assignment.points.items())
        for hand_in in term.hand_ins.values():
            result = term.results.get(hand_in.id)
            if result and hand_in.assignment == name and not hand_in.is_stored:
                # Format 1 did not say which solver graded it. One with the same checks and points is taken as this.
                has_same_checks = [(check.id, check.max_points) for check in result.row.checks] == shape
                hand_in.stands_for = self.course.version(name) if has_same_checks else ""

    def _can_grade(self, hand_in: HandIn) -> bool:
        if not hand_in.awaits_grading or hand_in.withdrawn or hand_in.assignment not in self.course.names:
            return False
        try:
            self.course.outline(hand_in.assignment)
        except GradeError as fault:
            if fault not in self.faults:
                self.faults.append(fault)
            return False
        return True

    def _grade(self, hand_ins: list[HandIn], settings: Settings) -> None:
        if not hand_ins:
            return
        lost = []

        def tasks() -> Iterator[tuple[HandIn, Task]]:
            for hand_in in hand_ins:
                if task := self._task(hand_in):
                    yield hand_in, task
                else:
                    lost.append(hand_in)

        assignments = sorted({hand_in.assignment for hand_in in hand_ins})
        unsaved, saved_at = list[tuple[HandIn, Outcome]](), 0.0
        try:
            with self._pool(settings, assignments) as pool, closing(pool.run(tasks())) as outcomes:
                for finished in with_progress(outcomes, len(hand_ins)):
                    unsaved.append(finished)
                    if time.monotonic() - saved_at > SAVE_EVERY:
                        self._save(unsaved)
                        unsaved, saved_at = [], time.monotonic()
            damaged = "the stored copy of its files is damaged. Grade the original again."
            unsaved += [(hand_in, failed(damaged)) for hand_in in lost]
        finally:
            self._save(unsaved)

    def _task(self, hand_in: HandIn) -> Task | None:
        stored = {name: self.record.stored(sha256) for name, sha256 in (hand_in.notebooks | hand_in.files).items()}
        contents = {name: content for name, content in stored.items() if content is not None}
        if len(contents) < len(stored):
            return None
        notebooks = {name: contents[name] for name in hand_in.notebooks}
        return Task(notebooks, hand_in.assignment, {name: contents[name] for name in hand_in.files})

    @contextmanager
    def _pool(self, settings: Settings, assignments: list[str]) -> Iterator[Pool[Task, Outcome]]:
        if self.cluster is not None:
            yield _cluster_pool(Grading(settings), self.cluster)
        elif FORKS:
            with closing(Grader(settings, self.course)) as grader:
                grader.prepare(assignments)
                gc.freeze()  # a collection in a worker would copy every page
                yield LocalPool(Prepared(grader), self.jobs or cores())
        else:
            yield LocalPool(Grading(settings), self.jobs or cores())

    def _save(self, finished: list[tuple[HandIn, Outcome]]) -> None:
        for hand_in, outcome in finished:
            files.replace(self.record.rendered(hand_in.id), outcome.page, sync=False)
            self.record.save_evidence(hand_in.id, outcome.judged.evidence)
            save_pieces(self.record.state, hand_in.id, outcome.judged.pieces)
        for model in {model for _, outcome in finished for model in outcome.judged.models.values()}:
            self.record.store(model)
        with self.record.transaction() as transaction:
            for hand_in, outcome in finished:
                version = self.course.version(hand_in.assignment)
                transaction.save_result(hand_in, Result(row=outcome.row, version=version, conditions=self._conditions))
        self.graded |= {hand_in.id for hand_in, _ in finished}
        self.touched |= self.graded

    def _finish(self, term: Term, results: Results) -> None:
        settings, deadlines = term.settings, read_marks_file(self.record.folder).deadlines
        results.changes = settings.changes = changes.changes(term, results.submissions, deadlines)
        results.similar = settings.similar = self._similar(term, results)
        if not results.unfinished:
            settings.state, settings.before, settings.deadlines = "finished", [], deadlines

    def _similar(self, term: Term, results: Results) -> list[Similar]:
        """The similar pairs: found anew for the assignments that this run saw, and kept for the others."""
        seen = {term.hand_ins[number].assignment for number in self.touched}
        pairs = [pair for pair in term.settings.similar if pair.assignment not in seen]
        for name in sorted(seen):
            rows = [row for row in results.submissions if row.assignment == name and row.counted]
            pairs += similar_pairs(rows, {row.hand_in: read_pieces(self.record.state, row.hand_in) for row in rows})
        return pairs


def _cluster_pool(work: Grading, address: str) -> Pool[Task, Outcome]:
    try:
        from grader.workers.cluster import ClusterPool
    except ModuleNotFoundError:
        raise GradeError('--cluster needs Dask. In the checkout, run: pip install ".[cluster]"') from None
    return ClusterPool(work, address)
