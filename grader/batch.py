"""A class from paths to a results folder: collect, grade what has changed, record, publish."""

import hashlib
import sys
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout
from msgspec.structs import replace

from grader.course import identify
from grader.course.locate import chosen, load_course
from grader.errors import GradeError, Unreadable
from grader.execute.environment import own_environment
from grader.execute.pool import LocalPool, Pool, cores
from grader.gradebook.roster import absent
from grader.grading import Grading, Outcome, Settings, Task, own_digest, reading_limits, unreadable
from grader.intake.notebook import too_large
from grader.intake.submissions import Submission, collect
from grader.limits import MB
from grader.pages import feedback
from grader.pages.publish import publish
from grader.pages.terminal import with_progress
from grader.record.marks import read_marks
from grader.record.rows import Results, Row
from grader.record.store import Record, Roster, Store


@dataclass(kw_only=True)
class Batch:
    paths: list[Path]
    out: Path
    course: Path
    assignment: str | None = None
    timeout: float | None = None
    confined: bool = True
    python: str | None = None
    jobs: int | None = None
    cluster: str | None = None
    roster: Roster | None = None
    prune: bool = False

    def __post_init__(self) -> None:
        self.store = Store(self.out.resolve())
        self.assignments = load_course(self.course)
        if self.assignment and self.assignment not in self.assignments:
            chosen(self.course, [self.assignment])  # raises, naming those that there are
        self.resolved = [path.resolve() for path in self.paths]
        self.fresh = 0  # graded by this run
        self.pages: set[str] = set()  # of this run's submissions

    def run(self) -> Results:
        ours = [self.store.folder / name for name in ("", "state", "feedback", "index.html")]
        ours += [self.course / name for name in ("reference", "assignments", "dist")]
        submissions, skipped = collect(self.paths, self.assignments, set(ours), self.store.records())
        read_marks(self.store.folder)  # a slip in these should show now, and not after the wait
        _absent(self.roster, [])
        lock = self.store.lock("grading")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            print(f"Waiting for another run that is using {self.out}.", file=sys.stderr)
            lock.acquire()
        try:
            info = self.store.class_info()
            info.skipped, info.roster = skipped, self.roster or info.roster
            info.max_scores |= {name: assignment.max_score for name, assignment in self.assignments.items()}
            self.store.save_class_info(info)
            self._grade(submissions)
            seen, paths = {item.entry.origin for item in submissions}, set(map(str, self.resolved))
            info.gone = self.store.tidy(seen, paths, prune=self.prune)
            if info.roster and Path(info.roster.path).exists():
                info.absent = _absent(info.roster, [record.row for record in self.store.records()])
            self.store.save_class_info(info)
            return publish(self.store)
        except KeyboardInterrupt:
            publish(self.store)
            raise
        finally:
            lock.release()

    def _grade(self, submissions: list[Submission]) -> None:
        settings = Settings(
            course=self.course,
            secret=self.store.secret(),
            timeout=self.timeout,
            confined=self.confined,
            private=(self.store.folder, *self.resolved),
            python=self.python,
        )
        libraries = (settings.environment().installed, own_environment().installed)  # the notebooks', and the solvers'
        conditions = (settings.secret, self.assignment, self.timeout, self.confined, libraries, own_digest())
        self._conditions = hashlib.sha256(repr(conditions).encode()).hexdigest()
        records = defaultdict(list)
        self._arrivals: dict[tuple[str, str], int] = {}
        for record in self.store.records():
            records[record.origin].append(record)
            self._arrivals[record.origin, record.row.sha256] = record.arrival
        latest = max(self._arrivals.values(), default=0)
        named = {str(path): latest + number for number, path in enumerate(self.resolved, 1)}
        self._downloads = {item.root: named.get(item.root, latest + 1) for item in submissions}
        changed = [
            item for item in submissions if not any(self._stands(old, item) for old in records[item.entry.origin])
        ]
        if changed:
            with closing(self._outcomes(self._pool(settings), changed)) as outcomes:
                for (submission, sha256), outcome in with_progress(outcomes, len(changed)):
                    self._save(submission, sha256, outcome)

    def _pool(self, settings: Settings) -> Pool[Task, Outcome]:
        if self.cluster is None:
            return LocalPool(Grading(settings), self.jobs or cores())
        try:
            from grader.execute.cluster import ClusterPool
        except ModuleNotFoundError:
            raise GradeError('--cluster needs Dask. In the checkout, run: pip install ".[cluster]"') from None
        return ClusterPool(Grading(settings), self.cluster)

    def _read(self, submission: Submission) -> bytes:
        entry, megabytes = submission.entry, reading_limits(self.assignments).notebook_mb
        if entry.problem:
            raise Unreadable(entry.problem)
        if entry.size > megabytes * MB:
            raise too_large(megabytes)
        return entry.read(megabytes * MB + 1)

    def _fingerprint(self, submission: Submission, sha256: str, row: Row) -> str:
        solvers = [each.digest for name, each in self.assignments.items() if name == row.assignment or not row.checks]
        parts = (self._conditions, sha256, solvers, list(self.assignments), submission.file, submission.owner)
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def _stands(self, record: Record, submission: Submission) -> bool:
        row = record.row
        try:
            sha256 = hashlib.sha256(self._read(submission)).hexdigest()
        except Unreadable:
            return False
        is_current = record.fingerprint == self._fingerprint(submission, sha256, row)
        if stands := is_current and row.status != "error" and feedback.has_page(self.store.folder, row):
            self.pages.add(row.feedback)
        return stands

    def _outcomes(
        self, pool: Pool[Task, Outcome], submissions: list[Submission]
    ) -> Generator[tuple[tuple[Submission, str], Outcome], None, None]:
        refused = []

        def tasks() -> Iterator[tuple[tuple[Submission, str], Task]]:
            for submission in submissions:
                try:
                    content = self._read(submission)
                except Unreadable as error:
                    assignment = self.assignments.get(self._named(submission) or "")
                    refused.append(((submission, ""), unreadable(error, assignment)))
                else:
                    yield (submission, hashlib.sha256(content).hexdigest()), Task(content, self._named(submission))

        yield from pool.run(tasks())
        yield from refused

    def _named(self, submission: Submission) -> str | None:
        return self.assignment or identify.by_name(self.assignments, submission.names)

    def _save(self, submission: Submission, sha256: str, outcome: Outcome) -> None:
        owner, origin = submission.owner, submission.entry.origin
        row = replace(
            outcome.row,
            student=owner.student,
            file=submission.file,
            name=owner.name,
            ids=owner.ids,
            attempt=owner.attempt,
            handed_in=owner.handed_in,
            late=owner.late,
            sha256=sha256,
        )
        row.feedback = feedback.page_name(row, origin)
        fingerprint = self._fingerprint(submission, sha256, row)
        arrival = self._arrivals.get((origin, sha256), self._downloads[submission.root])
        with self.store.lock("publishing"):  # `grade review` may be open
            feedback.write_page(self.store.folder, row, outcome.page)
            self.store.add(
                Record(origin=origin, root=submission.root, fingerprint=fingerprint, arrival=arrival, row=row)
            )
        self.pages.add(row.feedback)
        self.fresh += 1


def _absent(roster: Roster | None, rows: list[Row]) -> list[str]:
    return absent(Path(roster.path), rows, id_column=roster.id_column, encoding=roster.encoding) if roster else []
