"""Answering the marking page. Every reply also brings the page up to date."""

import threading
from typing import Annotated, Literal

import msgspec

from grader.checks.reason import Cause
from grader.record.database import Record, Transaction
from grader.record.rows import Mark
from grader.record.rubric import Item
from grader.review import due_dates, edits, views
from grader.review.dealing import Dealer, Seat
from grader.review.live import LiveTerm, is_waiting
from grader.review.publishing import Publisher
from grader.review.remedies import Regrading, Remedy
from grader.review.scope import Outside, Scope
from grader.review.shares import Links, Share

View = Literal[
    "", "overview", "search", "question", "answer", "next", "hand_in", "notebook", "cause", "mistake", "links"
]


class Request(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    marker: str = ""
    tab: str = ""
    known: Annotated[int, msgspec.Meta(ge=0)] | None = None  # how many marks the page has been told of
    assignment: str = ""  # where the page is
    check: str = ""
    hand_in: int = 0
    view: View = ""
    text: str = ""  # to search for
    cause: Cause | None = None
    failure: str = ""
    mark: edits.MarkEdit | None = None
    marks: list[edits.MarkEdit] = []  # of one decision, which is saved whole or not at all
    revert: list[int] = []  # the numbers of marks, each of which gives way to the one before it
    item: Item | None = None
    deadline: due_dates.DeadlineEdit | None = None
    remedy: Remedy | None = None
    invite: Share | None = None
    withdraw: str = ""
    hides_names: bool | None = None


class Desk:
    def __init__(self, record: Record) -> None:
        self.record, self.live, self.dealer = record, LiveTerm(record), Dealer()
        self.links, self.regrading = Links(record.state), Regrading(record.folder)
        self.publisher = Publisher(record.folder)
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            self.publisher.close()

    def published(self, name: str, share: Share) -> bytes | None:
        """The class page, or a feedback page."""
        with self._lock:
            self._catch_up()
            pages = {row.feedback for row in Scope(self.live, share).rows() if not share.check}
        if name not in pages and not (name == "index.html" and share.is_whole_class):
            if share.is_whole_class:
                return None
            raise Outside
        self.publisher.catch_up()
        path = self.record.folder / name
        return path.read_bytes() if path.is_file() else None

    def reply(self, request: Request, share: Share) -> bytes:
        scope, request.marker = Scope(self.live, share), share.name or request.marker
        request.marks += [request.mark] if request.mark else []
        if (request.marks or request.revert or request.item or request.deadline) and not request.marker.strip():
            raise ValueError("Give your name first.")
        if request.deadline or request.remedy or request.invite or request.withdraw:
            scope.require_instructor()
        reply: views.Json = {"stale": "", "saved": []}
        try:
            if request.deadline:
                self._save_deadline(request.deadline)
        except edits.Stale as error:
            reply["stale"] = str(error)
        with self._lock:
            try:
                reply["saved"] = self._save(request, scope)
            except edits.Stale as error:
                reply["stale"] = str(error)
            reply["token"] = self._manage(request, share)
            if request.view == "next":
                request.hand_in = self._deal(request, scope)
            return msgspec.json.encode(reply | {"view": self._view(request, scope)} | self._news(request, scope))

    def _catch_up(self) -> None:
        with self.record.marking() as transaction:
            self.live.catch_up(transaction)

    def _save_deadline(self, edit: due_dates.DeadlineEdit) -> None:
        with self._lock:
            self._catch_up()
            due_dates.check_student(edit, self.live.rows())
        due_dates.save(edit, self.record)  # outside the lock, as it waits while the views are written
        self.publisher.is_behind = True

    def _save(self, request: Request, scope: Scope) -> list[int]:
        """Returns the numbers of the new marks. Memory changes only after the commit."""
        with self.record.marking() as transaction:
            self.live.catch_up(transaction)
            item, marks = (
                None,
                [mark for edit in request.marks for mark in edits.marks_for(edit, request.marker, scope)],
            )
            marks += edits.reverted(request.revert, request.marker, scope)
            if request.item:
                item, revised = edits.revised(request.item, request.marker, scope)
                marks += revised
                transaction.save_item(item)
            self._append(marks, transaction)
        if item:
            self.live.rubric[item.id] = item
        if marks:
            self.publisher.is_behind = True
            self.live.take_in(marks)
        return [mark.number for _, mark in marks]

    def _append(self, marks: list[tuple[int, Mark]], transaction: Transaction) -> None:
        for number, (hand_in, mark) in enumerate(marks, len(self.live.log) + 1):
            mark.number = number
            transaction.add_marks(hand_in, [mark])

    def _manage(self, request: Request, share: Share) -> str:
        """Returns the token of a new link."""
        if request.hides_names is not None:
            self.links.hide_names(share.name, hides=request.hides_names)
        if request.remedy:
            self.regrading.start(request.remedy, self.live.term.settings.options)
        if request.withdraw:
            self.links.withdraw(request.withdraw)
        if request.invite and not request.invite.name.strip():
            raise ValueError("Name the marker.")
        if request.invite and request.invite.check and not request.invite.assignment:
            raise ValueError("Say which assignment the question is of.")
        return self.links.invite(request.invite) if request.invite else ""

    def _deal(self, request: Request, scope: Scope) -> int:
        """The next unmarked answer at which nobody else is, or 0."""
        taken = self.dealer.taken(request.tab, (request.assignment, request.check))
        answers = scope.answers(request.assignment, request.check)
        waiting = [number for number, answer in answers.items() if is_waiting(*answer)]
        waiting.sort(key=lambda number: (number <= request.hand_in, number))  # onwards from here, then round
        return next((number for number in waiting if self.live.likeness(number, request.check) not in taken), 0)

    def _view(self, request: Request, scope: Scope) -> object:
        match request.view:
            case "overview":
                return views.overview(scope)
            case "search":
                return views.search(scope, request.text)
            case "question":
                return views.question(scope, request.assignment, request.check)
            case "answer" | "next" if request.hand_in:
                return views.answer(scope, request.hand_in, request.check)
            case "hand_in":
                return views.hand_in(scope, request.hand_in)
            case "notebook":
                return views.notebook(scope, request.hand_in)
            case "cause" if request.cause:
                return views.cause(scope, request.cause)
            case "mistake":
                return views.mistake(scope, request.assignment, request.check, request.failure)
            case "links":
                return views.links(scope, self.links)
        return None

    def _news(self, request: Request, scope: Scope) -> views.Json:
        live, question = self.live, (request.assignment, request.check)
        answers = scope.answers(*question) if request.check else {}
        company = None
        if request.hand_in in answers:
            likeness = live.likeness(request.hand_in, request.check)
            self.dealer.seats[request.tab] = Seat(request.marker, question, likeness)
            company = self.dealer.taken(request.tab, question).get(likeness)
        else:
            self.dealer.seats.pop(request.tab, None)
        rubric = [item for item in live.rubric.values() if (item.assignment, item.check) == question]
        rubric = rubric if scope.share.has_question(*question) else []
        return {
            "edition": live.edition,
            "run": live.term.settings.run,
            "known": len(live.log),
            "marks": []
            if request.known is None
            else [each for each in live.log[request.known :] if scope.shows(*each)],
            "rubric": [item for item in rubric if not item.removed],
            "keys": {item.id: key for key, item in enumerate(rubric, 1)},  # a removed item's is not given out again
            "left": sum(is_waiting(*answer) for answer in answers.values()),
            "company": company,
            "ungraded": live.ungraded,
            "doing": self.regrading.doing,
            "fault": self.publisher.fault,
            "not_regraded": self.regrading.fault if scope.share.is_instructors else "",
        }
