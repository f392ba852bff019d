"""Fetching an assignment from a live LMS, and entering it as its zip would be."""

import io
import threading
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from grader.errors import GradeError
from grader.intake.entries import MAX_INNER_MB, Entry, expanded, is_clutter, tidy
from grader.intake.submissions import Submission, notebooks_among
from grader.limits import MB
from grader.lms.connecting import Connections, recognise, side_by_side
from grader.lms.naming import Owner
from grader.lms.site import Attempt, File, NoReply, Refused, Seat, Site, Survey, by_team
from grader.lms.web import retrying
from grader.pages.terminal import with_progress
from grader.record.database import Record, Transaction
from grader.record.deadlines import Deadline
from grader.record.exchanges import Listed, Source
from grader.record.marks_file import read_marks_file, write_marks_file
from grader.record.opening import has_record, open_record
from grader.record.term import HandIn, Student, Term
from grader.record.times import sortable_time, with_zone
from grader.sheets.match import agrees

LARGEST_FILE = MAX_INNER_MB * MB


class CutShort(NoReply):
    """A download is not of the size that the LMS gave for it."""


@dataclass
class Pull:
    site: Site
    survey: Survey
    record: Record
    source: Source
    faults: list[GradeError] = field(default_factory=list)
    _attempts: dict[str, tuple[Attempt, list[Seat]]] = field(default_factory=dict)  # by the origin of each file

    def fetch(self) -> None:
        """Stores the files that the record lacks. It keeps count of them even if it is stopped."""
        self._unfetched, self._storing = set[str](), threading.Lock()
        works = by_team(self.survey.seats)
        try:
            with closing(side_by_side(self._fetch, works)) as fetched:
                for members, fault in with_progress(fetched, len(works), "Pulling"):
                    if fault:
                        self._unfetched.update(seat.id for seat in members)
                        self.faults.append(GradeError(f"The work of {members[0].name} was not pulled: {fault}"))
        finally:
            with self.record.transaction() as transaction:
                kept = transaction.kept(Source).get(self.site.address, self.source)
                kept.downloads = self.source.downloads
                transaction.keep(self.site.address, kept)

    def _fetch(self, members: list[Seat]) -> str:
        try:
            for seat in members:
                self.site.complete(seat, self.survey)
            for file in (file for attempt in members[0].attempts for file in attempt.files):
                if file.url and file.size <= LARGEST_FILE and self._stored(file) is None:
                    content = retrying(CutShort)(self._whole, file)
                    with self._storing:  # two students may hand in the same bytes
                        self.source.downloads[file.key] = self.record.store(content)
        except (Refused, NoReply) as fault:
            return str(fault)
        return ""

    def _stored(self, file: File) -> bytes | None:
        sha256 = self.source.downloads.get(file.key)
        return self.record.stored(sha256) if sha256 else None

    def _whole(self, file: File) -> bytes:
        content = self.site.download(file)
        if len(content) != file.size:
            raise CutShort(f"{file.name.lstrip('/')} came with {len(content)} of its {file.size} bytes. Try again.")
        return content

    def submissions(self, term: Term) -> list[Submission]:
        """Enters the students, and returns their work."""
        self._enrol(term)
        self._now, found = datetime.now().isoformat("T", "seconds"), []
        for members in by_team(self.survey.seats):
            if members[0].id not in self._unfetched:
                for number, attempt in enumerate(members[0].attempts):
                    found += self._of_attempt(attempt, members, number)
        return found

    def _enrol(self, term: Term) -> None:
        """A student whom the LMS's zip has brought already keeps their key."""
        lms, earlier = self.site.lms, self.source.listed
        zipped = defaultdict(list)
        for student in term.students.values():
            zipped[student.ids.get(lms)].append(student)
        self.source.listed = {}
        for seat in self.survey.seats:
            is_lasting = lms in seat.ids  # any other number may be a group's too
            same = [each.key for each in zipped[seat.number] if is_lasting or agrees(each.name, seat.name)]
            same = [] if seat.team and not is_lasting else same
            old = earlier.get(seat.id) or Listed(student=next(iter(same), seat.key))
            student = term.students.setdefault(old.student, Student(key=old.student))
            student.name, student.ids = seat.name, student.ids | seat.ids
            for hand_in in term.hand_ins.values() if set(same) - {old.student} else ():
                hand_in.student = old.student if hand_in.student in same else hand_in.student
            state = old.state if seat.id in self._unfetched else seat.state
            number = "" if seat.team and not is_lasting else seat.number
            self.source.listed[seat.id] = Listed(
                student=old.student, state=state, number=number, sections=seat.sections
            )

    def _of_attempt(self, attempt: Attempt, members: list[Seat], number: int) -> list[Submission]:
        first, team = members[0], members[0].team
        owner = Owner(self._key(first), first.name, first.ids, attempt.order, batch=str(number))
        if team and team.key:
            owner.student, owner.name, owner.ids = team.key, team.name, team.ids
        given, together = Path(self.site.address), []
        for file in attempt.files:
            in_zip = team.id if team and team.key else first.number
            path, own_name = self.site.path_of(file, owner.student, in_zip)
            if any(map(is_clutter, [*path[1:], own_name])):
                continue
            for entry in expanded(self._entry(file, path, f"{given}!{first.id}/{number}/{tidy(file.name)}")):
                self._attempts[entry.origin] = attempt, members
                whose = replace(owner, file=tidy(own_name), upload=file.upload)
                together.append(Submission(entry, whose, Path(tidy(self.survey.title).replace("/", " ")), given))
        return notebooks_among(together) if together else []

    def _entry(self, file: File, path: tuple[str, ...], origin: str) -> Entry:
        return Entry(
            tuple(map(tidy, path)),
            origin,
            file.size,
            lambda: io.BytesIO(self._stored(file) or b""),
            zipped_at=self._now,
        )

    def _key(self, seat: Seat) -> str:
        return self.source.listed[seat.id].student

    def add_facts(self, filed: list[tuple[Submission, HandIn]], term: Term, transaction: Transaction) -> None:
        """What no zip tells: members, times, due dates, excuses and replies."""
        for submission, hand_in in filed:  # of two attempts with the same files, the later comes last
            attempt, members = self._attempts[submission.entry.origin]
            hand_in.handed_in, hand_in.unclear_time = with_zone(attempt.time), ""
            hand_in.late, hand_in.is_draft = attempt.is_late, attempt.is_draft
            hand_in.members = [self._key(seat) for seat in members] if members[0].team else []
        counts = Counter(each.download_for or each.assignment for _, each in filed if each.assignment)
        source = self.source
        if not source.is_chosen and counts:
            source.assignment = counts.most_common(1)[0][0]
        if source.assignment:
            self._add_dates(term, is_first=source.assignment not in term.settings.lms_deducts)
            self._add_replies(term)
        source.lms, source.is_anonymous = self.site.lms, self.survey.is_anonymous
        term.settings.notices += dict.fromkeys(self.survey.notices)
        transaction.keep(self.site.address, source)

    def _add_dates(self, term: Term, *, is_first: bool) -> None:
        name, survey = self.source.assignment, self.survey
        term.settings.lms_deducts[name] = survey.deducts
        for seat in (each for each in survey.seats if each.id not in self._unfetched):
            student = term.students[self._key(seat)]
            student.due = {each: time for each, time in (student.due | {name: seat.due}).items() if time}
            student.excused = [each for each in student.excused if each != name] + [name] * seat.is_excused
        marks_file = read_marks_file(self.record.folder)
        dues = [due for due in [survey.due, *(seat.due for seat in survey.seats)] if due]
        if is_first and dues and name not in marks_file.deadlines:
            marks_file.deadlines[name] = Deadline(due=with_zone(min(dues, key=sortable_time)))
            write_marks_file(self.record.folder, marks_file)

    def _add_replies(self, term: Term) -> None:
        """Each goes to the student's latest hand-in, once."""
        theirs = defaultdict(list)
        for hand_in in term.hand_ins.values():
            if (hand_in.download_for or hand_in.assignment) == self.source.assignment and not hand_in.withdrawn:
                for key in hand_in.members or [hand_in.student]:
                    theirs[key].append(hand_in)
        for seat in self.survey.seats:
            if hand_ins := theirs[self._key(seat)]:
                known = {(reply.time, reply.text) for hand_in in hand_ins for reply in hand_in.replies}
                latest = max(hand_ins, key=lambda each: (each.attempt, each.id))
                latest.replies = latest.replies + [each for each in seat.replies if (each.time, each.text) not in known]


def fetched(url: str | None, results: Path, assignment: str | None) -> tuple[list[Pull], list[GradeError]]:
    """That assignment, or all that have been pulled before. One that fails does not stop the others."""
    sources: dict[str, Source] = {}
    if has_record(results):
        with open_record(results).transaction() as transaction:
            sources = transaction.kept(Source)
    addresses = (
        [recognise(url)[1]] if url else [key for key in sources if assignment in (None, sources[key].assignment)]
    )
    if not addresses:
        raise GradeError("Nothing has been pulled before. Give the address of the assignment's page in the LMS.")
    connections, pulls, faults = Connections(addresses), [], []
    for address in addresses:
        source = sources.get(address, Source())
        if url and assignment:
            source.assignment, source.is_chosen = assignment, True
        try:
            pull = Pull(*connections.open(address), open_record(results, may_create=True), source)
            pull.fetch()
        except GradeError as fault:
            faults.append(GradeError(f"{address}: {fault}") if len(addresses) > 1 else fault)
        else:
            pulls.append(pull)
            faults += pull.faults
    if not pulls:
        raise faults[0]
    return pulls, faults
