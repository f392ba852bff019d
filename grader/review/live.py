"""The term in memory, kept level with the record by settling only the students whose marks changed."""

import dataclasses
import hashlib
from collections import defaultdict

import msgspec

from grader.record.database import Record, Transaction
from grader.record.marks_file import MarksFile, read_marks_file
from grader.record.rows import CheckResult, Mark, Row
from grader.record.rubric import Item
from grader.record.settle import rows_of
from grader.record.term import Term


class LiveTerm:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.term, self.marks_file = Term(), MarksFile()
        self.rubric: dict[int, Item] = {}
        self.log: list[tuple[int, Mark]] = []  # every mark with its hand-in. A page says how many it has seen
        self.edition = 0  # grows when more than marks has changed, so that pages load their lists again
        self.ungraded = 0  # hand-ins that a run has yet to grade
        self._stamp: object = None
        self._hand_ins_of: dict[str, list[int]] = {}  # by person
        self._rows_of: dict[str, list[Row]] = {}
        self._likeness: dict[int, dict[str, str]] = {}

    def catch_up(self, transaction: Transaction) -> None:
        """With what any process has committed."""
        stamp, marks_file = transaction.stamp(), read_marks_file(self.record.folder)
        self.rubric = transaction.rubric()
        if (stamp, marks_file) == (self._stamp, self.marks_file):
            self.take_in(transaction.marks_after(len(self.log)))
            return
        self.term, self.log = transaction.load(), transaction.marks_after(0)
        self._keep_earlier_results()
        if stamp != self._stamp:
            self._likeness = {}
        self._stamp, self.marks_file = stamp, marks_file
        self._hand_ins_of, self._rows_of = defaultdict(list), {}
        for hand_in in self.term.hand_ins:
            for person in self._people(hand_in):
                self._hand_ins_of[person].append(hand_in)
        self._settle(set(self._hand_ins_of))
        self.edition += 1

    def _keep_earlier_results(self) -> None:
        """Marking goes on during a regrade, by the results that it has not replaced yet. This is never saved."""
        term = self.term
        waiting = [each for each in term.hand_ins.values() if each.awaits_grading and not each.withdrawn]
        self.ungraded = len(waiting)
        for hand_in in (each for each in waiting if each.id in term.results):
            hand_in.awaits_grading = False
            version = term.settings.versions.get(hand_in.assignment, "")
            term.results[hand_in.id] = msgspec.structs.replace(term.results[hand_in.id], version=version)

    def take_in(self, marks: list[tuple[int, Mark]]) -> None:
        self.log += marks
        for hand_in, mark in marks:
            self.term.marks.setdefault(hand_in, []).append(mark)
        people = {person for hand_in, _ in marks for person in self._people(hand_in)}
        before = self._counted(people)
        self._settle(people)
        if self._counted(people) != before:
            self.edition += 1

    def _counted(self, people: set[str]) -> set[tuple[int, str]]:
        return {(row.hand_in, row.assignment) for person in people for row in self._rows_of[person] if row.counted}

    def _settle(self, people: set[str]) -> None:
        numbers = sorted({hand_in for person in people for hand_in in self._hand_ins_of[person]})
        theirs = dataclasses.replace(self.term, hand_ins={number: self.term.hand_ins[number] for number in numbers})
        settled: dict[str, list[Row]] = {person: [] for person in sorted(people)}
        for row in rows_of(theirs, self.marks_file.deadlines):
            if (person := self._person(row.student)) in people:  # a group's other members may have more hand-ins
                settled[person].append(row)
        self._rows_of |= settled

    def _person(self, key: str) -> str:
        return self.term.students[key].identity

    def _people(self, hand_in: int) -> set[str]:
        work = self.term.hand_ins[hand_in]
        return {self._person(key) for key in work.members or [work.student] if key in self.term.students}

    def rows(self) -> list[Row]:
        return [row for rows in self._rows_of.values() for row in rows]

    def rows_beside(self, hand_in: int) -> list[Row]:
        """All the rows of those whom it credits."""
        people = self._people(hand_in) if hand_in in self.term.hand_ins else set()
        return [row for person in sorted(people) for row in self._rows_of[person]]

    def row(self, hand_in: int) -> Row:
        rows = [row for row in self.rows_beside(hand_in) if row.hand_in == hand_in]
        if not rows:
            raise ValueError("There is no such hand-in. It may have been pruned.")
        return max(rows, key=lambda row: row.counted)

    def answers(self, assignment: str, check: str) -> dict[int, tuple[Row, CheckResult]]:
        """Those that count, by hand-in, with their marks applied."""
        rows = (row for row in self.rows() if row.counted and row.assignment == assignment)
        return {row.hand_in: (row, each) for row in rows for each in row.checks if each.id == check}

    def verdict(self, hand_in: int, check: str) -> CheckResult:
        """As the machine gave it."""
        if any(each.id == check for each in self.row(hand_in).checks):
            return next(each for each in self.term.results[hand_in].row.checks if each.id == check)
        raise ValueError(f"This hand-in has no question {check}.")

    def latest(self, hand_in: int, kind: str, check: str) -> Mark | None:
        history = reversed(self.term.marks.get(hand_in, []))
        return next((mark for mark in history if (mark.kind, mark.check) == (kind, check)), None)

    def likeness(self, hand_in: int, check: str) -> str:
        """Equal for answers that may be marked as one: the same cells, which also fared the same."""
        if hand_in not in self._likeness:
            self._likeness[hand_in] = self._likenesses(hand_in)
        return self._likeness[hand_in].get(check, f"only {hand_in}")

    def _likenesses(self, hand_in: int) -> dict[str, str]:
        """By check, for the answers whose cells are known."""
        answers = self.record.evidence(hand_in).answers
        found = {}
        for check in self.term.results[hand_in].row.checks:
            answer = answers.get(check.id)
            if answer and (answer.is_blank or answer.key):
                outputs = (check.comparison.saved, check.comparison.fresh) if check.comparison else None
                facts = [
                    answer.is_blank or answer.key,
                    answer.hidden,
                    check.points,
                    check.undecided,
                    check.cause,
                    outputs,
                ]
                found[check.id] = hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:24]
        return found


def is_waiting(row: Row, check: CheckResult) -> bool:
    """An overridden score leaves nothing to mark."""
    return check.undecided and row.score is None
