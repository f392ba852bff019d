"""Taking work into the record, from paths or from pulls."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from grader.batch import enrolment, renaming
from grader.batch.arrivals import Reader
from grader.batch.filing import Filing
from grader.course.locate import Course
from grader.intake.layout import Reading
from grader.intake.submissions import Intake, Submission
from grader.record.database import Record, Transaction
from grader.record.exchanges import Source
from grader.record.notices import listing
from grader.record.term import Certainty, HandIn, RosterFile, Term

if TYPE_CHECKING:
    from grader.batch.pulling import Pull


@dataclass(kw_only=True)
class Given:
    """What the instructor says about the files."""

    roster: RosterFile | None = None
    reading: Reading | None = None
    student: str = ""  # whose they all are, where that is certain
    groups: bool = False
    prune: bool = False


@dataclass
class Receiving:
    record: Record
    transaction: Transaction
    term: Term
    course: Course

    def __post_init__(self) -> None:
        self._new_names: dict[str, str] = {}
        self._follow_renaming([])

    def paths(self, paths: list[Path], assignment: str | None, given: Given) -> list[HandIn]:
        term, notices = self.term, self.term.settings.notices
        roster = enrolment.open_roster(given.roster, self.record, term, notices)
        ours = [self.record.folder / name for name in ("", "state", "feedback", "index.html")]
        ours += [self.course.folder / name for name in ("reference", "assignments", "dist")]
        sure = {each.student for each in term.hand_ins.values() if each.evidence == Certainty.ID}
        intake = Intake(
            assignments=self.course.names,
            leave_out=set(ours),
            known={each.student for each in term.hand_ins.values() if each.evidence > Certainty.NONE},
            canvas_ids={term.students[key].ids["canvas"] for key in sure if "canvas" in term.students[key].ids},
            roster=roster,
            reading=given.reading,
            student=given.student,
        )
        submissions = intake.collect(paths)
        notices += listing("Skipped, as not notebooks", intake.skipped)
        filed = self._file(submissions, assignment, list(self.transaction.kept(Source).values()), prune=given.prune)
        seen = list({hand_in.id: hand_in for _, hand_in in filed}.values())
        if roster:
            enrolment.link(roster, term)
        notices += enrolment.credit_groups(roster, seen, term, all_are_groups=given.groups)
        if roster and given.roster:  # a sheet that was stored earlier would have earlier times
            enrolment.take_times(roster, seen, term)
        return seen

    def pulls(self, pulls: list["Pull"]) -> list[HandIn]:
        term, seen = self.term, []
        for pull in pulls:
            source = pull.source
            source.assignment = self._new_names.get(source.assignment, source.assignment)
            filed = self._file(pull.submissions(term), source.assignment if source.is_chosen else None, [])
            pull.add_facts(filed, term, self.transaction)
            seen += [hand_in for _, hand_in in filed]
        pulled = enrolment.pulled_roster(self.transaction.kept(Source).values(), self.record, term)
        if roster := enrolment.open_roster(pulled, self.record, term, term.settings.notices):
            enrolment.link(roster, term)
        return seen

    def _file(
        self, submissions: list[Submission], assignment: str | None, sources: list[Source], *, prune: bool = False
    ) -> list[tuple[Submission, HandIn]]:
        arrivals = Reader(self.record, self.term, self.course, assignment).read(submissions)
        self._follow_renaming([arrival.hand_in for arrival in arrivals])
        filing = Filing(self.record, self.term, sources, assignment, prune)
        filed = filing.enter(arrivals)
        self.term.settings.notices += filing.notices
        return filed

    def _follow_renaming(self, arrivals: list[HandIn]) -> None:
        for old, new in renaming.renamed(self.term, self.course, arrivals).items():
            renaming.rename(old, new, self.term, self.record, self.transaction)
            self._new_names[old] = new
