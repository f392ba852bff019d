"""`grade push`: return scores and feedback through the LMS that the work was pulled from."""

import math
from collections import defaultdict
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass, replace

from grader.errors import GradeError
from grader.gradebook.scale import Scaled, page_of, scaled
from grader.lms.connecting import Connections, recognise, side_by_side
from grader.lms.site import NoReply, Parcel, Refused, Seat, Site, Survey, by_team
from grader.lms.web import retrying
from grader.pages.publish import publish
from grader.pages.terminal import with_progress
from grader.record.database import Record
from grader.record.deadlines import folded, names_of
from grader.record.exchanges import Listed, Sent, Source
from grader.record.notices import listing
from grader.record.opening import state_late_policy
from grader.record.rows import Row
from grader.record.term import Term
from grader.returning.sending import about_page, alone, excerpt, is_agreed, say, stamp_of
from grader.sheets.cells import decimal
from grader.words.language import speaking

ROUNDING = 0.0051  # an LMS may keep two decimals
EXCUSED = "excused"
NEWER = "the LMS has a newer attempt. Run `grade pull`"


@dataclass
class Delivery:
    """One student's score on its way."""

    site: Site
    seat: Seat
    listed: Listed
    row: Row
    score: Scaled
    sent: Sent
    may_overwrite: bool
    comment: str
    has_page: bool

    @property
    def key(self) -> str:
        return _key(self.site, self.seat)

    @property
    def stamp(self) -> str:
        return stamp_of(self.row, self.score, self.comment, self.has_page, self.listed.state)

    def has_arrived(self) -> bool:
        return self.sent.stamp == self.stamp and _is_among(self.seat.score, [self.score.score])

    def obstacle(self) -> str:
        seat = self.seat
        if seat.is_excused:
            return EXCUSED
        if seat.obstacle:
            return seat.obstacle
        if seat.state != self.listed.state:
            return NEWER
        return "" if self.may_overwrite else self._others_work()

    @property
    def wants_overwrite(self) -> bool:
        """Whether --overwrite would let it through."""
        return bool(self.obstacle()) and not replace(self, may_overwrite=True).obstacle()

    def _others_work(self) -> str:
        seat, sent = self.seat, self.sent
        if seat.score is None and sent.stamp and sent.state == seat.state:
            return "someone has cleared its grade in the LMS"
        if seat.score is not None and not _is_among(seat.score, [*sent.scores, self.score.score]):
            return f"someone has given it {decimal(seat.score)} in the LMS, and here it has {self.score}"
        is_ours = seat.comment.split() in (each.split() for each in ["", *sent.comments, self.comment])
        if not is_ours or (seat.has_others_files and self.has_page):
            return "someone has given it feedback in the LMS, which this would replace"
        if seat.unread not in ("", sent.unread) and not sent.is_under_way:
            return "someone has saved it in the LMS, which hides any feedback that this would replace"
        return ""


def _key(site: Site, seat: Seat) -> str:
    return f"{site.address} {seat.id}"


def _is_among(score: float | None, scores: list[float]) -> bool:
    return score is not None and any(math.isclose(score, each, abs_tol=ROUNDING) for each in scores)


@dataclass
class Push:
    record: Record
    overwrite: Collection[str]  # the students whose grade in the LMS may be replaced

    def run(self, url: str | None, assignment: str | None, *, yes: bool) -> bool:
        """Returns whether all went as it was shown."""
        with alone(self.record):
            sources = self._sources(url, assignment)
            surveys = self._surveys(sources)
            self.rows = [row for row in publish(self.record).submissions if row.counted]
            with self.record.transaction() as transaction:
                self.term, self.sent = transaction.load(), transaction.kept(Sent)
            deliveries = [each for survey in surveys for each in self._plan(*survey)]
            is_well = len(surveys) == len(sources)
            if not deliveries:
                say("There is nothing to send.")
            elif is_agreed(f"Send {len(deliveries)}?", yes=yes):
                is_well &= self._send(deliveries)
            return is_well

    def _sources(self, url: str | None, assignment: str | None) -> dict[str, Source]:
        with self.record.transaction() as transaction:
            sources = transaction.kept(Source)
        address = recognise(url)[1] if url else None
        chosen = {
            key: each
            for key, each in sources.items()
            if each.assignment and address in (None, key) and assignment in (None, each.assignment)
        }
        if not chosen:
            raise GradeError(f"No work has been pulled{' for that' * bool(url or assignment)}. Run `grade pull URL`.")
        return chosen

    def _surveys(self, sources: dict[str, Source]) -> list[tuple[Site, Survey, Source]]:
        """Of those that can be pushed to. One that cannot stops no other."""
        connections, surveys = Connections(sources), []
        for address, source in sources.items():
            try:
                site, survey = connections.open(address)
                if survey.refusal:
                    raise GradeError(f"Nothing can be pushed to {survey.title}: {survey.refusal}.")
            except GradeError as fault:
                if len(sources) == 1:
                    raise
                say(f"{source.assignment}: {fault}")
            else:
                state_late_policy(self.record, source.assignment, lms_deducts=survey.deducts)
                surveys.append((site, survey, source))
        return surveys

    def _plan(self, site: Site, survey: Survey, source: Source) -> list[Delivery]:
        """Shows what it would send, and who is left out."""
        deliveries, left = self._deliveries(site, survey, source)
        unsent = [each for each in deliveries if not each.has_arrived() and not each.obstacle()]
        for delivery, seat in side_by_side(lambda each: site.closely(each.seat), unsent):
            delivery.seat = seat
        left |= {each.seat.id: reason for each in deliveries if (reason := each.obstacle())}
        if survey.grades_teams_as_one:
            left = _with_their_teams(left, deliveries, survey)
        unsent = [each for each in deliveries if each.seat.id not in left and not each.has_arrived()]
        say(f"{source.assignment} → {survey.title}, out of {decimal(survey.full)}: {len(unsent)} to send")
        say(*(f"  {each.seat.name}: {_change(each)}{excerpt(each.comment)}" for each in unsent))
        say(*(f"  Not sent: {seat.name}: {left[seat.id]}" for seat in survey.seats if seat.id in left))
        say(*(f"  {note}" for note in _notes(survey, unsent, deliveries)))
        return unsent

    def _deliveries(self, site: Site, survey: Survey, source: Source) -> tuple[list[Delivery], dict[str, str]]:
        """Of those who have a score, and by the LMS's id why each of the others has none."""
        by_person = defaultdict(list)
        for each in (row for row in self.rows if row.assignment == source.assignment):
            by_person[self.term.students[each.student].identity].append(each)
        deliveries, left, named = [], {}, set(map(folded, self.overwrite))
        for seat in survey.seats:
            listed = source.listed.get(seat.id)
            row = _row_of(listed, by_person, self.term) if listed else None
            if listed is None or row is None or row.why_no_score:
                left[seat.id] = _why_none(seat, listed, row)
                continue
            score = scaled(row, survey.full)
            delivery = Delivery(
                site,
                seat,
                listed,
                row,
                score if survey.takes_extra_credit else score.capped,
                self.sent.get(_key(site, seat), Sent()),
                may_overwrite=not named.isdisjoint(names_of(row)),
                comment="" if survey.no_comment else row.comment,
                has_page=not survey.no_page,
            )
            deliveries.append(delivery)
        return deliveries, left

    def _send(self, deliveries: list[Delivery]) -> bool:
        with self.record.transaction() as transaction:  # first, so that whatever arrives is known to be ours
            for each in deliveries:
                each.sent.scores, each.sent.comments = (
                    [*each.sent.scores, each.score.score],
                    [*each.sent.comments, each.comment],
                )
                transaction.keep(each.key, each.sent)
        faults = []
        with closing(side_by_side(self._deliver, deliveries)) as outcomes:
            for each, fault in with_progress(outcomes, len(deliveries), "Sending"):
                if fault:
                    faults.append(f"Not sent: {each.seat.name}: {fault}")
                    continue
                arrived = Sent(
                    scores=[each.score.score],
                    comments=[each.comment],
                    stamp=each.stamp,
                    state=each.seat.state,
                    unread=each.seat.unread,
                )
                with self.record.transaction() as transaction:
                    transaction.keep(each.key, arrived)
        say(*faults, f"Sent {len(deliveries) - len(faults)}, and read each grade back.")
        return not faults

    def _deliver(self, delivery: Delivery) -> str:
        """Returns why it has not arrived, if it has not."""
        site = delivery.site
        with speaking(self.term.settings.language):
            page = page_of(delivery.row, self.record.folder, delivery.score) if delivery.has_page else b""
            parcel = Parcel(delivery.score.score, delivery.comment, page, about_page(), delivery.stamp)
        try:
            if obstacle := retrying()(_look_and_send, delivery, parcel):
                return obstacle
            seat = site.now(delivery.seat)
            site.tidy(seat)
            delivery.seat.unread = seat.unread
        except (Refused, NoReply) as fault:
            return str(fault)
        return "" if _is_among(seat.score, [parcel.score]) else "the LMS took the request, but not the grade"


def _look_and_send(delivery: Delivery, parcel: Parcel) -> str:
    delivery.seat = delivery.site.now(delivery.seat)
    if obstacle := delivery.obstacle():
        return obstacle
    delivery.site.send(delivery.seat, parcel)
    return ""


def _row_of(listed: Listed, by_person: dict[str, list[Row]], term: Term) -> Row | None:
    """Their own, or else one that the roster shows to be theirs and that no LMS has given to another."""
    rows = by_person[term.students[listed.student].identity]
    own = [row for row in rows if row.student == listed.student] or [row for row in rows if not row.ids]
    return own[0] if len(own) == 1 else None


def _why_none(seat: Seat, listed: Listed | None, row: Row | None) -> str:
    if seat.is_excused:
        return EXCUSED
    if seat.attempts and (listed is None or listed.state != seat.state):
        return NEWER
    return row.why_no_score if row else "nothing handed in"


def _with_their_teams(left: dict[str, str], deliveries: list[Delivery], survey: Survey) -> dict[str, str]:
    """The LMS gives one member's score to all, so it must be right for all."""
    scores = {each.seat.id: each.score for each in deliveries if each.seat.id not in left}
    split = [members for members in by_team(survey.seats) if len({scores.get(seat.id) for seat in members}) > 1]
    reason = "the LMS would give this score to the whole group, and it is not every member's"
    return {seat.id: reason for members in split for seat in members} | left


def _change(delivery: Delivery) -> str:
    before, now = delivery.seat.score, decimal(delivery.score.score)
    return now if before is None or _is_among(before, [delivery.score.score]) else f"{decimal(before)} → {now}"


def _notes(survey: Survey, unsent: list[Delivery], every: list[Delivery]) -> list[str]:
    notes = []
    if any(each.wants_overwrite for each in every):
        notes.append("To replace what someone has given in the LMS, pass --overwrite with the student's name or id.")
    if unsent and survey.no_page:
        notes.append(f"No feedback page is sent: {survey.no_page}.")
    if survey.no_comment and any(each.row.comment for each in unsent):
        notes.append(f"No comment is sent: {survey.no_comment}.")
    if survey.deducts and any(each.row.late for each in unsent):
        notes.append("The LMS takes its own late penalty, so none is taken here.")
    lowered = [each.seat.name for each in unsent if each.score != scaled(each.row, survey.full)]
    return notes + listing("Lowered to the maximum, as the LMS takes no more", lowered)
