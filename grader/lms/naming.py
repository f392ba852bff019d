"""What the name of a file in an LMS's download says of who handed it in, and when."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from grader.checks.reason import Words
from grader.record.term import Certainty
from grader.record.times import sortable_time, with_zone


@dataclass
class Owner:
    student: str
    name: str = ""
    ids: dict[str, str] = field(default_factory=dict)
    attempt: str = ""
    handed_in: str = ""
    late: bool = False
    file: str = ""  # the student's own name for it, where the LMS has put more in front
    batch: str = ""  # files of one student with the same batch were handed in together
    upload: str = ""  # the LMS's number or time for this very file
    unclear_time: str = ""
    depth: int = 0  # which part of the path names the student; below 0 where it lies above the path that was given
    evidence: Certainty = Certainty.ID
    alternative: str = ""  # whose it would be if its folder held several students
    question: Words = ""

    def set_time(self, time: str) -> None:
        self.handed_in = with_zone(time)
        self.attempt = self.upload = sortable_time(time)


@dataclass
class Folder:
    """One folder of a download. Some names can be read only beside their neighbours."""

    names: Collection[str]
    read: Callable[[str, int], bytes]  # so many bytes of a file in it, or none if there is no such file
    is_zipped: bool


class Naming(ABC):
    """One LMS's reading of one folder."""

    may_be_chance = False  # a student could well give a file of their own such a name

    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    @abstractmethod
    def owner(self, name: str, *, is_file: bool) -> Owner | None: ...

    def people(self) -> set[str]:
        """Whom the names stand for. It is asked only where they may be chance."""
        return set()

    @classmethod
    def gave(cls, name: str, *, is_file: bool) -> bool:
        """Whether the name alone shows that the folder around it is a download."""
        return False


def own_name(file: str) -> str:
    """Without the `-1` that Canvas adds to a repeated name, or the ` (1)` that a browser does."""
    return re.sub(r"(-\d+| ?\(\d+\))+(?=\.\w+$)", "", file)
