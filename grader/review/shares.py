"""Markers' links, and the share of the class that each of them opens."""

import hashlib
import secrets
import threading
from pathlib import Path

import msgspec

from grader import files
from grader.errors import GradeError


class Share(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """What one link opens. An empty field sets no limit."""

    name: str = ""  # of the marker; the instructor's own link has none
    section: str = ""
    assignment: str = ""
    check: str = ""

    @property
    def is_instructors(self) -> bool:
        return not self.name

    @property
    def is_whole_class(self) -> bool:
        return not (self.section or self.assignment)

    def has_question(self, assignment: str, check: str) -> bool:
        return self.assignment in ("", assignment) and self.check in ("", check)


class Stored(msgspec.Struct):
    links: dict[str, Share] = {}  # by the hash of each token, so that the file opens nothing
    hide_names: list[str] = []  # the markers who chose that


class Links:
    def __init__(self, state: Path) -> None:
        self.path, self.own_token, self._lock = state / "markers.json", secrets.token_urlsafe(24), threading.Lock()
        self.read()

    def read(self) -> Stored:
        """Each time anew, so that a link withdrawn by another process is withdrawn here too."""
        try:
            return msgspec.json.decode(self.path.read_bytes(), type=Stored)
        except FileNotFoundError:
            return Stored()
        except msgspec.DecodeError as error:
            raise GradeError(f"{self.path} is damaged ({error}). Delete it, and make the links again.") from None

    def share_of(self, token: str) -> Share | None:
        if secrets.compare_digest(token.encode(), self.own_token.encode()):
            return Share()
        return self.read().links.get(_hashed(token))

    def invite(self, share: Share) -> str:
        """Returns its token, which is never shown again."""
        token = secrets.token_urlsafe(24)
        with self._lock:
            stored = self.read()
            stored.links[_hashed(token)] = share
            self._write(stored)
        return token

    def withdraw(self, key: str) -> None:
        with self._lock:
            stored = self.read()
            stored.links.pop(key, None)
            self._write(stored)

    def rename(self, old: str, new: str) -> None:
        """The links to an assignment go on opening it."""
        with self._lock:
            stored = self.read()
            if theirs := {key: share for key, share in stored.links.items() if share.assignment == old}:
                stored.links |= {key: msgspec.structs.replace(share, assignment=new) for key, share in theirs.items()}
                self._write(stored)

    def hide_names(self, marker: str, *, hides: bool) -> None:
        with self._lock:
            stored = self.read()
            stored.hide_names = [name for name in stored.hide_names if name != marker] + [marker] * hides
            self._write(stored)

    def _write(self, stored: Stored) -> None:
        files.replace(self.path, msgspec.json.encode(stored), mode=0o600)


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
