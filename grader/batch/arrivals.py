"""Reading submissions: their files are stored, and each becomes the hand-in that it would be."""

import hashlib
import os
from collections import Counter, defaultdict
from dataclasses import dataclass

from grader.checks.reason import Reason, because
from grader.course.locate import Course
from grader.intake.attachments import all_of, attached
from grader.intake.entries import escaped
from grader.intake.names import is_part
from grader.intake.notebook import read_notebook, too_large
from grader.intake.submissions import Submission
from grader.intake.unreadable import Unreadable
from grader.limits import MB, Limits
from grader.recognising import identify
from grader.record.database import Record
from grader.record.term import HandIn, Term
from grader.words.wording import worded


@dataclass
class Arrival:
    """A submission, read and stored, as the hand-in that it would be."""

    submission: Submission
    hand_in: HandIn


@dataclass
class Reader:
    record: Record
    term: Term
    course: Course
    assignment: str | None  # that every notebook is for

    def read(self, submissions: list[Submission]) -> list[Arrival]:
        """Stores the files. It changes nothing in the term."""
        self._by_content: dict[str, list[HandIn]] = defaultdict(list)
        for hand_in in self.term.hand_ins.values():
            for sha256 in {hand_in.sha256, *hand_in.notebooks.values()}:
                self._by_content[sha256].append(hand_in)
        arrivals = _without_tools([self._read(submission) for submission in submissions])
        downloads = defaultdict(list)
        for arrival in arrivals:
            downloads[arrival.submission.download].append(arrival)
        for download, inside in downloads.items():
            if download:
                self._keep_to_one_assignment(inside)
        return self._with_parts_joined(arrivals)

    def _read(self, submission: Submission) -> Arrival:
        entry, owner = submission.entry, submission.owner
        named = self.assignment or identify.by_name(self.course.names, submission.names)
        hand_in = HandIn(
            student=owner.student,
            assignment=named or "",
            digest="",
            upload=owner.upload,
            file=submission.file,
            origin=entry.origin,
            root=escaped(str(submission.given)),
            evidence=owner.evidence,
            alternative=owner.alternative,
            question=owner.question,
            attempt=owner.attempt,
            handed_in=owner.handed_in,
            unclear_time=owner.unclear_time,
            late=owner.late,
        )
        try:
            if not self._take_lone_modules(submission, hand_in):
                content = self._content(submission, hand_in)
                hand_in.notebooks = {submission.own_path[-1]: self.record.store(content)}
                beside = attached(content, submission.beside)
                hand_in.files = {name: self.record.store(data) for name, data in beside.items()}
                hand_in.assignment = named or self._assignment_of(content, hand_in)
        except Unreadable as error:
            hand_in.problem = error.reason
        hand_in.digest = _digest(hand_in)
        return Arrival(submission, hand_in)

    def _take_lone_modules(self, submission: Submission, hand_in: HandIn) -> bool:
        """Whether they are the whole hand-in, for an assignment that has all its tasks in modules."""
        possible = [each for each in self.course.working() if each.needs_no_notebook] if submission.lone_modules else []
        if not possible:
            return False
        modules = all_of(submission.lone_modules)
        name = identify.by_definitions([each for each in possible if hand_in.assignment in ("", each.name)], modules)
        if name:
            hand_in.assignment, hand_in.files = name, {each: self.record.store(modules[each]) for each in modules}
            hand_in.sha256 = next(iter(hand_in.files.values()))
        return bool(name)

    def _content(self, submission: Submission, hand_in: HandIn) -> bytes:
        """Sets the hash also of what cannot be graded, so that a change to it is noticed."""
        entry, megabytes = submission.entry, Limits().notebook_mb
        if entry.size > megabytes * MB:  # only then are the solvers asked, since loading them takes time
            megabytes = self.course.reading_limits().notebook_mb
        hand_in.sha256 = hashlib.sha256(f"{worded(entry.problem or '')} {entry.size}".encode()).hexdigest()
        if entry.size > megabytes * MB:
            raise Unreadable(entry.problem) if entry.problem else too_large(megabytes)
        try:
            content = entry.read(megabytes * MB + 1)
        except Unreadable as error:
            raise Unreadable(entry.problem or error.reason) from None
        hand_in.sha256 = hashlib.sha256(content).hexdigest()
        if entry.problem:
            raise Unreadable(entry.problem)
        return content

    def _assignment_of(self, content: bytes, hand_in: HandIn) -> str:
        known = [old for old in self._by_content[hand_in.sha256] if old.assignment]
        own = [old for old in known if old.student == hand_in.student or old.origin == hand_in.origin]
        if own:
            return own[-1].assignment
        return identify.recognise(self.course, read_notebook(content, self.course.reading_limits())).name

    def _keep_to_one_assignment(self, download: list[Arrival]) -> None:
        """An LMS download is for the assignment that most of its students' notebooks are for."""
        hand_ins = [arrival.hand_in for arrival in download]
        votes = Counter(name for _, name in {(each.student, each.assignment) for each in hand_ins} if name)
        if not votes:
            return
        leading = [name for name, count in votes.items() if count == max(votes.values())]
        if len(leading) > 1:
            leading = self._break_tie(leading, download[0].submission.root.name)
        for hand_in in hand_ins:
            if len(leading) > 1:
                hand_in.question = because("mixed_download", names=" and ".join(sorted(leading)))
            elif not hand_in.assignment:
                hand_in.assignment = leading[0]
                if isinstance(hand_in.problem, Reason) and hand_in.problem.key == identify.UNKNOWN:
                    hand_in.problem = ""
            elif hand_in.assignment != leading[0]:
                hand_in.download_for = leading[0]

    def _break_tie(self, assignments: list[str], download_name: str) -> list[str]:
        """The one that the download is named after, or else the only one that is not yet graded, or else all."""
        if named := identify.by_name(assignments, [download_name]):
            return [named]
        fresh = [name for name in assignments if name not in self.term.settings.versions]
        return fresh if len(fresh) == 1 else assignments

    def _with_parts_joined(self, arrivals: list[Arrival]) -> list[Arrival]:
        """Notebooks that came together are one hand-in if the assignment has several, or their names say so."""
        together = defaultdict(list)
        for arrival in arrivals:
            hand_in, submission = arrival.hand_in, arrival.submission
            folder = submission.download or os.path.dirname(hand_in.origin)
            is_joinable = (
                not hand_in.problem
                and not hand_in.download_for
                and (self.course.has_parts(hand_in.assignment) or is_part(submission.own_path[-1]))
            )
            key = (hand_in.student, hand_in.assignment, hand_in.attempt, folder) if is_joinable else hand_in.origin
            together[key].append(arrival)
        for first, *rest in together.values():
            for other in rest:
                first.hand_in.notebooks |= other.hand_in.notebooks
                first.hand_in.files |= other.hand_in.files
            if rest:
                first.hand_in.digest, first.hand_in.alternative = _digest(first.hand_in), ""
        return [parts[0] for parts in together.values()]


def _without_tools(arrivals: list[Arrival]) -> list[Arrival]:
    """A notebook that is for no assignment, and that another of the student's runs, is part of that one."""
    used = {(each.hand_in.student, sha256) for each in arrivals for sha256 in each.hand_in.files.values()}
    return [
        each for each in arrivals if each.hand_in.assignment or (each.hand_in.student, each.hand_in.sha256) not in used
    ]


def _digest(hand_in: HandIn) -> str:
    """A notebook's name is no part of it, so that it may be renamed."""
    if len(hand_in.notebooks) <= 1 and not hand_in.files:
        return hand_in.sha256
    contents = sorted(hand_in.notebooks.values()), sorted(hand_in.files.items())
    return hashlib.sha256(repr(contents).encode()).hexdigest()
