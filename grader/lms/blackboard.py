"""Blackboard's downloads. Its gradebook is read as a plain roster."""

import os
import re
from contextlib import suppress
from functools import cached_property

from grader.lms.naming import Naming, Owner
from grader.lms.system import System

NAME = re.compile(r"(?P<head>.+_.+)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)")
RECEIPT = re.compile(r"^[^:\n]+: *(?P<name>.+) \((?P<user>[^()\s]+)\)\s*$", re.MULTILINE)
LONGEST_RECEIPT = 1000  # bytes that are read


class BlackboardNaming(Naming):
    @classmethod
    def gave(cls, name: str, *, is_file: bool) -> bool:
        return bool(NAME.fullmatch(name))

    def owner(self, name: str, *, is_file: bool) -> Owner | None:
        if not (match := NAME.fullmatch(name)):
            return None
        head = match["head"]
        text = self.folder.read(f"{head}_attempt_{match['time']}.txt", LONGEST_RECEIPT)
        receipt = RECEIPT.search(text.decode("utf-8-sig", errors="replace"))
        if receipt and head.endswith(f"_{receipt['user']}"):
            called, user = receipt["name"], receipt["user"]
        else:  # a title and a user name may both hold underscores
            called, user = "", head.removeprefix(self._title) if self._title else head.rpartition("_")[2]
        time = "{}-{}-{}T{}:{}:{}".format(*match["time"].split("-"))
        owner = Owner(user, called, {"user": user}, file=match["file"] or "", batch=time)
        with suppress(ValueError):
            owner.set_time(time)
        return owner

    @cached_property
    def _title(self) -> str:
        """The assignment's, which Blackboard puts before every user name."""
        heads = {match["head"] for match in map(NAME.fullmatch, self.folder.names) if match}
        shared = os.path.commonprefix(sorted(heads))  # noqa: RUF071
        return shared[: shared.rfind("_") + 1]


SYSTEM = System(BlackboardNaming)
