"""The term as one link may see it. Views and edits reach hand-ins only through this."""

from dataclasses import dataclass

from grader.record.rows import CheckResult, Mark, Row
from grader.review.live import LiveTerm
from grader.review.shares import Share


class Outside(Exception):
    def __init__(self) -> None:
        super().__init__("That is outside the share that your link opens.")


@dataclass
class Scope:
    live: LiveTerm
    share: Share

    def holds(self, row: Row) -> bool:
        """A group's work is in a section only if all its members are."""
        if self.share.assignment not in ("", row.assignment):
            return False
        if not self.share.section:
            return True
        term, work = self.live.term, self.live.term.hand_ins[row.hand_in]
        return all(self.share.section in term.students[key].sections for key in work.members or [work.student])

    def rows(self) -> list[Row]:
        return self.live.rows() if self.share.is_whole_class else list(filter(self.holds, self.live.rows()))

    def checks(self, row: Row) -> list[CheckResult]:
        return [check for check in row.checks if self.share.check in ("", check.id)]

    def answers(self, assignment: str, check: str) -> dict[int, tuple[Row, CheckResult]]:
        answers = self.live.answers(assignment, check) if self.share.has_question(assignment, check) else {}
        return (
            {number: each for number, each in answers.items() if self.holds(each[0])} if self.share.section else answers
        )

    def row(self, hand_in: int, check: str = "") -> Row:
        """Without `check`, it is for all of the hand-in."""
        try:
            row = self.live.row(hand_in)
        except ValueError:
            if self.share.is_whole_class:
                raise
            raise Outside from None
        if not self.holds(row) or self.share.check not in ("", check):
            raise Outside
        return row

    def shows(self, hand_in: int, mark: Mark) -> bool:
        if self.share.is_whole_class:
            return True
        rows = [row for row in self.live.rows_beside(hand_in) if row.hand_in == hand_in]
        return self.share.check in ("", mark.check) and bool(rows) and all(map(self.holds, rows))

    def require_instructor(self) -> None:
        if not self.share.is_instructors:
            raise Outside
