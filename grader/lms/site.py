"""One assignment in a live LMS: all that `grade pull` and `grade push` ask of it."""

from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from grader.errors import GradeError
from grader.record.rows import Reply

if TYPE_CHECKING:
    from grader.lms.web import Web

Json = dict[str, Any]


class BadToken(GradeError):
    """Nothing more can be done at this site."""


class Refused(GradeError):
    """The LMS understood one request, and said no."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class NoReply(GradeError):
    """The request may have been carried out, or not."""


@dataclass(frozen=True)
class File:
    key: str  # changes with its content
    name: str
    size: int
    url: str  # empty for a text or a link, which is not fetched
    upload: str = ""  # the LMS's number for it, as its zip has it


@dataclass
class Attempt:
    files: list[File]
    time: str  # empty where the work is late, but by how much is not known
    order: str = ""  # later attempts sort later, where the LMS's zip has an order too
    is_late: bool = False
    is_draft: bool = False


@dataclass
class Team:
    id: str
    key: str = ""  # what the LMS's zip calls it. Empty where that names a member instead
    name: str = ""
    ids: dict[str, str] = field(default_factory=dict)


@dataclass(kw_only=True)
class Seat:
    """One student's place in the assignment."""

    id: str  # the LMS's own
    key: str  # for the record, unless that knows them already
    name: str
    ids: dict[str, str]  # by kind, as in a row
    number: str = ""  # that the LMS's zip gives them
    sections: list[str] = field(default_factory=list)
    team: Team | None = None
    attempts: list[Attempt] = field(default_factory=list)
    state: str = ""  # changes when they hand in again
    due: str = ""
    is_excused: bool = False
    replies: list[Reply] = field(default_factory=list)
    score: float | None = None  # before any late penalty that the LMS takes
    comment: str = ""  # that sending would replace
    has_others_files: bool = False  # that sending would replace
    unread: str = ""  # changes with any feedback that sending would replace, but that the LMS does not show
    obstacle: str = ""  # why no score may be sent
    details: Json = field(default_factory=dict)  # for the site's own use


def by_team(seats: list[Seat]) -> list[list[Seat]]:
    """Each group, and each student who is in none."""
    together = defaultdict(list)
    for seat in seats:
        together[f"team {seat.team.id}" if seat.team else seat.id].append(seat)
    return list(together.values())


@dataclass(kw_only=True)
class Survey:
    title: str
    full: float  # the points
    due: str
    seats: list[Seat]
    deducts: bool = False  # for lateness, from any score that it is sent
    refusal: str = ""  # why no score can be sent safely
    takes_extra_credit: bool = True
    grades_teams_as_one: bool = False  # a score for one member goes to all
    no_page: str = ""  # why the feedback page must not, or cannot, be sent
    no_comment: str = ""
    is_anonymous: bool = False
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Parcel:
    """What one student is sent."""

    score: float
    comment: str
    page: bytes  # empty if none is sent
    about_page: str  # a sentence in the student's language
    stamp: str  # changes with any of these


class Site(ABC):
    lms: str  # as in a row's ids
    how_to_get_a_token: str

    def __init__(self, address: str, web: "Web") -> None:
        self.address, self.web = address, web

    @classmethod
    @abstractmethod
    def address_of(cls, url: str) -> str | None:
        """The one spelling of an assignment's address, if `url` is one of this LMS's."""

    @abstractmethod
    def survey(self) -> Survey: ...

    def complete(self, seat: Seat, survey: Survey) -> None:  # noqa: B027
        """Adds what a pull needs, and the LMS tells only of one student at a time."""

    @abstractmethod
    def download(self, file: File) -> bytes: ...

    @abstractmethod
    def path_of(self, file: File, owner: str, number: str) -> tuple[tuple[str, ...], str]:
        """Where the LMS's zip would have it, and its own name if that path puts more in front."""

    def closely(self, seat: Seat) -> Seat:
        """With all that could stand against sending, where the survey does not tell it."""
        return seat

    @abstractmethod
    def now(self, seat: Seat) -> Seat:
        """The same, read anew."""

    @abstractmethod
    def send(self, seat: Seat, parcel: Parcel) -> None:
        """`seat` has just been read. Whatever of the parcel it shows to have arrived is not doubled."""

    def tidy(self, seat: Seat) -> None:  # noqa: B027
        """Removes what has arrived twice all the same."""
