"""What the record keeps of each pull, push and mail. It holds no token or password."""

import msgspec

from grader.record.term import RosterFile


class Listed(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A student in the LMS, as of the latest pull."""

    student: str  # their key in the record
    state: str = ""  # of their latest attempt, to tell whether the LMS has a newer one
    number: str = ""  # that the LMS's zip gives them, where it is known
    sections: list[str] = []


class Source(msgspec.Struct, kw_only=True):
    """An assignment in an LMS. It is kept under the address of its page."""

    assignment: str = ""  # ours
    is_chosen: bool = False  # with --assignment
    lms: str = ""
    is_anonymous: bool = False
    listed: dict[str, Listed] = {}  # by the LMS's id
    downloads: dict[str, str] = {}  # the hash of each file, by the LMS's key for it


class Sent(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What one student has been sent for one assignment."""

    scores: list[float] = []  # the last one that was read back, and each that may have arrived since
    comments: list[str] = []  # the same for the comment
    stamp: str = ""  # of all that has arrived for certain
    state: str = ""  # of the attempt that it was for
    unread: str = ""  # the seat's, once it had arrived

    @property
    def is_under_way(self) -> bool:
        """More may have arrived than has been read back."""
        return len(self.scores) > bool(self.stamp)


class Mailing(msgspec.Struct):
    server: str
    sender: str
    user: str = ""
    roster: RosterFile | None = None  # that has the addresses, if the record's own has none


def mail_key(assignment: str, address: str) -> str:
    """Under which a mail's `Sent` is kept."""
    return f"mail {assignment} {address.lower()}"
