"""Entering submissions in the record: each is recognised again, or becomes a new hand-in."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from grader.batch.arrivals import Arrival
from grader.intake.submissions import Submission
from grader.lms.naming import Owner
from grader.record.database import Record
from grader.record.exchanges import Listed, Source
from grader.record.notices import listing
from grader.record.term import Certainty, HandIn, Student, Term
from grader.sheets.cells import squash


@dataclass
class Filing:
    record: Record
    term: Term
    sources: list[Source]  # that have been pulled
    assignment: str | None  # that every notebook is for
    prune: bool
    seen: dict[int, HandIn] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    def enter(self, arrivals: list[Arrival]) -> list[tuple[Submission, HandIn]]:
        self._origins = {arrival.hand_in.origin for arrival in arrivals}
        self._given = {arrival.hand_in.root for arrival in arrivals}
        self._copies = Counter(arrival.hand_in.digest for arrival in arrivals)
        self._earlier = list(self.term.hand_ins.values())
        self._by_digest: dict[str, list[HandIn]] = defaultdict(list)
        for hand_in in self._earlier:
            self._by_digest[hand_in.digest].append(hand_in)
        self._last_id = max(self.term.hand_ins, default=0)
        self._moved_from: set[str] = set()  # the roots of those that were found elsewhere
        self._by_canvas_id = {
            each.ids["canvas"]: key for key, each in self.term.students.items() if "canvas" in each.ids
        }
        from_one_student, filed = defaultdict(list), []
        for arrival in arrivals:
            hand_in = self._enter(arrival)
            self.seen[hand_in.id] = hand_in
            filed.append((arrival.submission, hand_in))
            if download := arrival.submission.download:
                from_one_student[download, hand_in.student].append((hand_in, arrival.submission.entry.zipped_at))
        for number, work in enumerate(from_one_student.values(), 1):
            self._date(work, number)
        self._note_what_is_gone()
        return filed

    def _enter(self, arrival: Arrival) -> HandIn:
        new, owner, run = arrival.hand_in, arrival.submission.owner, self.term.settings.run
        if "canvas" in owner.ids:  # a name may change between downloads
            new.student = self._by_canvas_id.setdefault(owner.ids["canvas"], new.student)
        new.student = self._pulled_as(new, owner) or new.student
        old = self._recognised(new)
        if old is None:
            self._last_id += 1
            new.id, new.arrival = self._last_id, run
            self.term.hand_ins[new.id] = new
            self.record.forget(new.id)
            self._by_digest[new.digest].append(new)
        else:
            self._update(old, new)
        hand_in = old or new
        if hand_in.student == new.student:
            student = self.term.students.setdefault(new.student, Student(key=new.student))
            student.ids = student.ids | owner.ids
            student.name = student.name if "email" in student.ids else owner.name or student.name  # a zip drops signs
        return hand_in

    def _pulled_as(self, new: HandIn, owner: Owner) -> str:
        """The student whom a pull has brought, where the LMS's zip knows them by a number that the API did not give."""
        named = self._pulled[new.download_for or new.assignment, squash(owner.name)]
        keys = {each.student for lms, each in named if lms in owner.ids and each.number in ("", owner.ids[lms])}
        if len(keys) > 1:  # namesakes
            keys &= {old.student for old in self._by_digest[new.digest]}
        return keys.pop() if len(keys) == 1 else ""

    @cached_property
    def _pulled(self) -> dict[tuple[str, str], list[tuple[str, Listed]]]:
        """By assignment and name, each with its LMS."""
        pulled = defaultdict(list)
        for source in self.sources:
            for each in source.listed.values():
                pulled[source.assignment, squash(self.term.students[each.student].name)].append((source.lms, each))
        return pulled

    def _recognised(self, new: HandIn) -> HandIn | None:
        """The earlier hand-in that this one is, if there is one."""
        same = [old for old in self._by_digest[new.digest] if _may_be_same(old, new)]
        if own := [old for old in same if old.student == new.student]:
            return own[-1]
        if unmoved := [old for old in same if old.origin == new.origin]:
            return unmoved[-1]
        is_numbered = new.upload.isdigit() and new.evidence == Certainty.ID
        if uploaded := [
            old for old in same if is_numbered and old.upload == new.upload and old.evidence == Certainty.ID
        ]:
            return uploaded[-1]  # a group's file comes under any one of its members
        # Two students may hand in the very same bytes, above all the untouched handout.
        is_unique = len(same) == 1 and self._copies[new.digest] == 1 and same[0].id not in self.seen
        is_of_known_student = new.student in self.term.students and new.evidence > Certainty.NONE
        if not is_unique or is_of_known_student:
            return None
        return self._renamed(same[0], new)

    def _renamed(self, old: HandIn, new: HandIn) -> HandIn | None:
        """`old`, if `new` is its file under another name. It also settles which of the two names will hold."""
        if new.evidence == Certainty.NONE or old.question:
            return old
        result = self.term.results.get(old.id)
        is_distinctive = old.id in self.term.marks or (result and any(check.points for check in result.row.checks))
        is_renamed_by_lms = new.evidence == Certainty.ID == old.evidence
        if not is_distinctive or is_renamed_by_lms or not self._is_gone(old):
            return None
        if new.evidence < Certainty.OPTION and not self.prune:
            new.evidence = Certainty.NONE
            self.notices.append(
                f"{new.file} is the file that {old.student} handed in. --prune gives it to {new.student}."
            )
        else:
            old.evidence = Certainty.NONE
        return old

    def _update(self, old: HandIn, new: HandIn) -> None:
        """Its files and marks stay. Only where it lies, and what is known of its student, may change."""
        is_restated = new.evidence == old.evidence and new.evidence >= Certainty.OPTION
        is_better_founded = new.evidence > old.evidence or is_restated
        is_renamed = self.prune and new.student != old.student and new.evidence > Certainty.NONE
        is_asked_again = bool(old.question) and new.student == old.student
        if is_better_founded or is_renamed or is_asked_again:
            old.student, old.evidence = new.student, new.evidence
            old.alternative, old.question = new.alternative, new.question
        elif new.evidence == old.evidence and new.student == old.student:
            old.alternative = new.alternative or old.alternative
            if not new.question:
                old.question = ""
        if self.assignment:
            old.download_for, old.question = "", new.question
        if old.id not in self.seen:
            if old.origin != new.origin:
                self._moved_from.add(old.root)
            self._take_back_place(old, new.origin)
            old.file, old.origin, old.root = new.file, new.origin, new.root
        if new.assignment and not old.assignment:
            old.assignment, old.problem = new.assignment, new.problem
        if new.is_stored and not old.is_stored:  # a result from format 1, or one that was over a limit
            old.notebooks, old.files, old.problem = new.notebooks, new.files, new.problem
        if new.attempt > old.attempt or (new.handed_in and old.upload != new.upload):
            old.attempt = new.attempt
            if not old.upload.isdigit():
                old.upload = new.upload
            old.handed_in, old.unclear_time = new.handed_in, new.unclear_time
        old.unclear_time = old.unclear_time or new.unclear_time
        old.withdrawn = False

    def _take_back_place(self, old: HandIn, origin: str) -> None:
        """A file that is changed back counts again. A copy from an archive does not."""
        if not old.replaced_in:
            return
        theirs = [each for each in self._earlier if each.student == old.student and each is not old]
        if any(each.arrival >= old.replaced_in and each.origin == origin for each in theirs):
            old.replaced_in, old.arrival = 0, self.term.settings.run

    def _date(self, work: list[tuple[HandIn, str]], number: int) -> None:
        """One student's files in one download. It is their latest if it brings anything new."""
        run, time = self.term.settings.run, max(time for _, time in work)
        has_news = any(not hand_in.download[0] for hand_in, _ in work)
        for hand_in, _ in work:
            if has_news:
                hand_in.download, hand_in.downloaded = (run, number), time
            elif hand_in.downloaded and self._is_after_successor(hand_in, time) and not hand_in.attempt:
                hand_in.reappeared_in = hand_in.reappeared_in or run

    def _is_after_successor(self, hand_in: HandIn, time: str) -> bool:
        """Whether another download took the hand-in's place, and was made before `time`."""
        latest = self._latest.get((hand_in.student, hand_in.assignment), hand_in)
        was_replaced = latest.download > hand_in.download and bool(latest.downloaded)
        return was_replaced and time > latest.downloaded

    @cached_property
    def _latest(self) -> dict[tuple[str, str], HandIn]:
        """By student and assignment, the earlier hand-in from the latest download."""
        in_order = sorted(self._earlier, key=lambda each: each.download)
        return {(each.student, each.assignment): each for each in in_order}

    def _is_gone(self, hand_in: HandIn) -> bool:
        """Whether the file of a hand-in that this run has not seen is no longer where it was."""
        if hand_in.origin in self._origins:  # other work lies there now
            return True
        if archive := re.match(r".*?\.zip(?=!)", hand_in.origin, re.IGNORECASE):
            return self._was_looked_for(archive[0]) or not os.path.exists(archive[0])
        return not os.path.exists(hand_in.origin)

    def _was_looked_for(self, origin: str) -> bool:
        return any(origin == given or origin.startswith((given + os.sep, given + "!")) for given in self._given)

    def _note_what_is_gone(self) -> None:
        run = self.term.settings.run
        assignments = {each.download_for or each.assignment for each in self.seen.values()}
        present = {(each.student, each.download_for or each.assignment) for each in self.seen.values()}
        active = {each.student for each in self.seen.values() if each.arrival == run}
        missed = []
        for old in self._earlier:
            assignment = old.download_for or old.assignment
            was_here = self._was_looked_for(old.origin) or old.root in self._moved_from
            has_new_work = old.student in active
            was_expected = was_here and assignment in assignments
            if old.id in self.seen or old.withdrawn:
                continue
            if not (has_new_work or was_expected) or not self._is_gone(old):
                continue
            if has_new_work:
                old.replaced_in = old.replaced_in or run
                told_nothing = not old.assignment and old.id not in self.term.marks
                old.withdrawn = told_nothing
            if was_expected and self.prune:
                old.withdrawn = True
            elif was_expected and (old.student, assignment) not in present:
                missed.append(old.file)
        self.notices += listing("These files are gone, but their rows are kept unless you pass --prune", missed)


def _may_be_same(old: HandIn, new: HandIn) -> bool:
    """Whether two hand-ins of the same content may be one, by their assignments and their uploads."""
    if old.assignment and new.assignment and old.assignment != new.assignment:
        return False
    if old.origin == new.origin:
        return True
    is_other_upload = bool(old.upload and new.upload) and old.upload != new.upload
    is_for_other_download = bool(new.download_for) and old.download_for != new.download_for
    return not is_other_upload and not is_for_other_download
