"""The names in Moodle's zips of hand-ins and of feedback."""

import html
import re

from grader.lms.naming import Naming, Owner

KIND = r"_assignsubmission_(?:file|onlinetext)(?:_(?P<file>.*))?"
NAME = re.compile(r"(?P<name>.+)_(?P<id>\d+)" + KIND)  # the id is a participant's, or a group's
DEFAULT_GROUP = re.compile(r"(?P<name>[^_]+)" + KIND)  # of everyone who is in no group
NO_ID = "0"
DROPPED = re.compile(r"""[\x00-\x1f&<>"`|':\\/]""")  # from a name in a zip


class MoodleNaming(Naming):
    @classmethod
    def gave(cls, name: str, *, is_file: bool) -> bool:
        return owner_of(name) is not None

    def owner(self, name: str, *, is_file: bool) -> Owner | None:
        return owner_of(name)


def owner_of(name: str) -> Owner | None:
    if match := NAME.fullmatch(name):
        return Owner(f"{match['name']}_{match['id']}", match["name"], {"moodle": match["id"]}, file=match["file"] or "")
    if match := DEFAULT_GROUP.fullmatch(name):
        return Owner(match["name"], match["name"], {"moodle": NO_ID}, file=match["file"] or "")
    return None


def in_a_zip(group: str) -> str:
    """Moodle escapes a group's name as HTML, and then drops what a file's name must not hold."""
    return DROPPED.sub("", html.escape(group, quote=False))


def feedback_path(name: str, number: str) -> str:
    plain = re.sub(r"[\W_]+", " ", name) or "Participant"  # Moodle splits the path at underscores
    return f"{plain}_{number}_assignsubmission_file_/feedback.html"


def as_html(comment: str) -> str:
    """PHP would take a backslash in a worksheet as an escape."""
    return "<br>".join(html.escape(comment, quote=False).replace("\\", "&#92;").splitlines())
