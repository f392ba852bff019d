"""Which of one student's hand-ins for one assignment counts, or what a person must settle first."""

from dataclasses import dataclass

from grader.checks.reason import Reason, because
from grader.record.marks import Marks
from grader.record.rows import Row
from grader.record.term import HandIn

NAMES_LISTED = 3


@dataclass(eq=False)
class Candidate:
    hand_in: HandIn
    row: Row  # with its marks applied
    marks: Marks
    at_best: float  # its score if every open check earns its points. A mark that lowers a check leaves it as it is
    certain: float
    is_stray: bool = False  # it came in another assignment's download

    @property
    def merit(self) -> tuple[bool, float, float, bool, int]:
        """The greater counts. Work that may yet score higher wins, so that a person sees it. Ties go to the later."""
        return not self.is_stray, self.at_best, self.certain, self.row.status == "graded", self.hand_in.id


@dataclass
class Choice:
    counted: Candidate
    rule: str  # for the note: "best", "last attempt" or "chosen"
    question: Reason | None = None


def choose(candidates: list[Candidate], marked: list[tuple[HandIn, int]]) -> Choice:
    """`marked` are the student's hand-ins with marks, shown or not, each with the run at which it was first marked."""
    if len(candidates) == 1 and not marked:  # most of a term, which is settled anew in every run
        return Choice(candidates[0], "best")
    own = [each for each in candidates if not each.is_stray] or candidates
    contenders = _latest_of_the_lms(own) + _not_replaced(own)
    best = max(contenders, key=lambda each: each.merit)
    chosen, chosen_in = _chosen(candidates)
    # An old download that is graded after a mark brings no newer work.
    current = [each for each in own if not any(_is_earlier(each.hand_in, other.hand_in) for other in own)]
    news = max([each.hand_in.arrival for each in current] + [each.hand_in.reappeared_in for each in own])
    if chosen and chosen_in >= news:
        return Choice(chosen, "chosen")
    if newer := _newer_than_a_mark(current, marked):
        return Choice(newer, "last attempt", because("newer_than_mark"))
    rule = "best" if len(contenders) == len(own) else "last attempt"
    question = _unclear_owner(own) or _unclear_order(own, contenders) or _may_be_parts(best, contenders)
    question = question or _may_be_a_slip(best, own)
    return Choice(best, rule, question)


def _chosen(candidates: list[Candidate]) -> tuple[Candidate | None, int]:
    """The one that a person last said should count, and the run after which they did."""
    choices = [(each.marks["counts", ""], each) for each in candidates if ("counts", "") in each.marks]
    if not choices:
        return None, 0
    mark, chosen = max(choices, key=lambda choice: choice[0].number)
    return chosen, mark.run


def _is_earlier(one: HandIn, other: HandIn) -> bool:
    """Only where the LMS or the zips say so."""
    if one.attempt or other.attempt:
        return bool(one.attempt) and one.attempt < other.attempt
    return bool(one.downloaded) and one.downloaded < other.downloaded


def _is_from_lms(candidate: Candidate) -> bool:
    return bool(candidate.hand_in.attempt or candidate.hand_in.download_run)


def _latest_of_the_lms(candidates: list[Candidate]) -> list[Candidate]:
    from_lms = list(filter(_is_from_lms, candidates))
    has_times = all(each.hand_in.downloaded for each in from_lms)

    def recency(each: Candidate) -> tuple[str, str, int]:
        """By the LMS's own order, else by the times in the zips, else by the run that saw it."""
        hand_in = each.hand_in
        zipped_at = hand_in.downloaded if has_times and not hand_in.attempt else ""
        return hand_in.attempt, zipped_at, hand_in.download_run

    latest = max(map(recency, from_lms), default=None)
    return [each for each in from_lms if recency(each) == latest]


def _not_replaced(candidates: list[Candidate]) -> list[Candidate]:
    """Only what can be graded takes the place of what could."""
    plain = [each for each in candidates if not _is_from_lms(each)]

    def succeeds(new: Candidate, old: Candidate) -> bool:
        is_later = 0 < old.hand_in.replaced_in <= new.hand_in.arrival
        return new is not old and is_later and (not new.hand_in.problem or bool(old.hand_in.problem))

    return [old for old in plain if not any(succeeds(new, old) for new in plain)] or plain


def _newer_than_a_mark(candidates: list[Candidate], marked: list[tuple[HandIn, int]]) -> Candidate | None:
    def is_newer(new: HandIn) -> bool:
        return any(run < new.arrival for hand_in, run in marked if hand_in is not new)

    newer = [each for each in candidates if is_newer(each.hand_in)]
    return max(newer, key=lambda each: (each.hand_in.attempt, each.hand_in.arrival, each.merit), default=None)


def _unclear_owner(candidates: list[Candidate]) -> Reason | None:
    names = list(dict.fromkeys(each.hand_in.alternative for each in candidates if each.hand_in.alternative))
    if len(names) < 2:
        return None
    listed = ", ".join(names[:NAMES_LISTED])
    if len(names) > NAMES_LISTED:
        listed += ", …"
    return because("one_owner_or_several", name=candidates[0].row.student, count=len(names), others=listed)


def _unclear_order(candidates: list[Candidate], contenders: list[Candidate]) -> Reason | None:
    downloads = {each.hand_in.download for each in contenders if _is_from_lms(each) and not each.hand_in.attempt}
    latest = max(each.hand_in.download_run for each in contenders)
    has_come_back = any(each.hand_in.reappeared_in > latest for each in candidates if each not in contenders)
    if len(downloads) > 1 or has_come_back:
        return because("order_unknown")
    return None


def _may_be_a_slip(best: Candidate, candidates: list[Candidate]) -> Reason | None:
    """Such as an empty notebook, or the handout itself."""
    if best.at_best == 0 and _is_from_lms(best) and any(each.at_best > 0 for each in candidates):
        return because("last_earns_nothing")
    return None


def _may_be_parts(best: Candidate, contenders: list[Candidate]) -> Reason | None:
    """Two notebooks that came together, each with right answers of which the other has none."""

    def passed(each: Candidate) -> set[str]:
        return {check.id for check in each.row.checks if check.passed}

    for other in contenders:
        if other.hand_in.arrival == best.hand_in.arrival and passed(other) and passed(other).isdisjoint(passed(best)):
            return because("may_be_parts", file=other.row.file)
    return None
