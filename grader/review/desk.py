"""Answering the marking page. Every reply also brings the page up to date."""

import threading
from typing import Annotated, Literal

import msgspec

from grader.record.database import Record, Transaction
from grader.record.rows import Mark
from grader.record.rubric import Item
from grader.review import edits, views
from grader.review.dealing import Dealer, Seat
from grader.review.live import LiveTerm, is_waiting
from grader.review.publishing import Publisher


class Request(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    marker: str = ""
    tab: str = ""
    known: Annotated[int, msgspec.Meta(ge=0)] | None = None  # how many marks the page has been told of

    assignment: str = ""  # where the page is
    check: str = ""
    hand_in: int = 0

    view: Literal["", "overview", "search", "question", "answer", "next", "hand_in", "notebook"] = ""
    text: str = ""  # to search for

    mark: edits.MarkEdit | None = None
    item: Item | None = None
    deadline: edits.DeadlineEdit | None = None


class Desk:
    def __init__(self, record: Record) -> None:
        self.record, self.live, self.dealer = record, LiveTerm(record), Dealer()
        self.publisher = Publisher(record.folder)
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            self.publisher.close()

    def reply(self, request: Request) -> bytes:
        if (request.mark or request.item or request.deadline) and not request.marker.strip():
            raise ValueError("Give your name first.")
        stale = ""
        try:
            if request.deadline:  # outside the lock, as it waits while the views are written
                edits.save_deadline(request.deadline, self.record)
                self.publisher.is_behind = True
        except edits.Stale as error:
            stale = str(error)
        with self._lock:
            try:
                self._save(request)
            except edits.Stale as error:
                stale = str(error)
            if request.view == "next":
                request.hand_in = self._deal(request)
            return msgspec.json.encode({"stale": stale, "view": self._view(request)} | self._news(request))

    def _save(self, request: Request) -> None:
        """Memory changes only after the commit, so it never shows what the record lacks."""
        with self.record.marking() as transaction:
            self.live.catch_up(transaction)
            item, marks = None, []
            if request.mark:
                marks = edits.marks_for(request.mark, request.marker, self.live)
            elif request.item:
                item, marks = edits.revised(request.item, request.marker, self.live)
                transaction.save_item(item)
            self._append(marks, transaction)
        if item:
            self.live.rubric[item.id] = item
        if marks:
            self.publisher.is_behind = True
            self.live.take_in(marks)

    def _append(self, marks: list[tuple[int, Mark]], transaction: Transaction) -> None:
        for number, (hand_in, mark) in enumerate(marks, len(self.live.log) + 1):
            mark.number = number
            transaction.add_marks(hand_in, [mark])

    def _deal(self, request: Request) -> int:
        """The next unmarked answer at which nobody else is, or 0."""
        taken = self.dealer.taken(request.tab, (request.assignment, request.check))
        answers = self.live.answers(request.assignment, request.check)
        waiting = [number for number, answer in answers.items() if is_waiting(*answer)]
        waiting.sort(key=lambda number: (number <= request.hand_in, number))  # onwards from here, then round
        return next((number for number in waiting if self.live.likeness(number, request.check) not in taken), 0)

    def _view(self, request: Request) -> object:
        match request.view:
            case "overview":
                return views.overview(self.live)
            case "search":
                return views.search(self.live, request.text)
            case "question":
                return views.question(self.live, request.assignment, request.check)
            case "answer" | "next" if request.hand_in:
                return views.answer(self.live, request.hand_in, request.check)
            case "hand_in":
                return views.hand_in(self.live, request.hand_in)
            case "notebook":
                return views.notebook(self.live, request.hand_in)
        return None

    def _news(self, request: Request) -> views.Json:
        live, question = self.live, (request.assignment, request.check)
        answers = live.answers(*question) if request.check else {}
        company = None
        if request.hand_in in answers:
            likeness = live.likeness(request.hand_in, request.check)
            self.dealer.seats[request.tab] = Seat(request.marker, question, likeness)
            company = self.dealer.taken(request.tab, question).get(likeness)
        else:
            self.dealer.seats.pop(request.tab, None)
        rubric = [item for item in live.rubric.values() if (item.assignment, item.check) == question]
        return {
            "edition": live.edition,
            "run": live.term.settings.run,
            "known": len(live.log),
            "marks": [] if request.known is None else live.log[request.known :],
            "rubric": [item for item in rubric if not item.removed],
            "left": sum(is_waiting(*answer) for answer in answers.values()),
            "company": company,
            "fault": self.publisher.fault,
        }
