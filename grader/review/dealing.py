"""Who is looking at which answer, so that markers are dealt different ones."""

import time
from dataclasses import dataclass, field

LEASE = 90  # seconds for which a silent page keeps its answer. A browser may wake a hidden tab only once a minute


@dataclass
class Seat:
    marker: str
    question: tuple[str, str]  # assignment and check
    likeness: str  # of the answer, which stands for its whole group
    heard: float = field(default_factory=time.monotonic)


class Dealer:
    def __init__(self) -> None:
        self.seats: dict[str, Seat] = {}  # by browser tab

    def taken(self, tab: str, question: tuple[str, str]) -> dict[str, str]:
        """The marker at each answer, apart from `tab`."""
        self.seats = {key: seat for key, seat in self.seats.items() if time.monotonic() - seat.heard < LEASE}
        others = (seat for key, seat in self.seats.items() if key != tab)
        return {seat.likeness: seat.marker for seat in others if seat.question == question}
