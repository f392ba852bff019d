"""Changing the course so that a cause goes away, and grading again. That is `grade regrade`, in its own process."""

import subprocess
import sys
import threading
from collections.abc import Callable
from importlib.metadata import requires, version
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace
from packaging.requirements import InvalidRequirement, Requirement

from grader import files
from grader.course.settings import read_settings, write_settings
from grader.distribution import DISTRIBUTION
from grader.errors import GradeError
from grader.execute.environments.requirements import REQUIREMENTS, environment_for, read_requirements
from grader.record.term import RunOptions

MOST_SECONDS = 3600


class Remedy(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    library: str = ""
    seconds: Annotated[float, msgspec.Meta(ge=0, le=MOST_SECONDS)] = 0  # for each cell of these assignments
    assignments: list[str] = []


def possible(options: RunOptions | None) -> list[str]:
    """The kinds of cause that have a remedy. The course that comes with grade is not ours to change."""
    if options is None or not Path(options.course).is_dir() or Path(options.course).is_relative_to(sys.prefix):
        return []
    return ["limit"] if options.python else ["limit", "package"]


class Regrading:
    def __init__(self, results: Path) -> None:
        self.results = results
        self.doing = ""  # in words, while it lasts
        self.fault = ""

    def start(self, remedy: Remedy, options: RunOptions | None) -> None:
        if options is None or ("package" if remedy.library else "limit") not in possible(options):
            raise ValueError("The course cannot be changed from here. Change it by hand, and run grade regrade.")
        if self.doing:
            raise ValueError("Wait until the class has been graded.")
        course = Path(options.course)
        if remedy.library:
            line = _requirement(remedy.library)
            self._begin(f"Installing {line}", lambda: _add_library(line, course), options)
        elif remedy.seconds:
            homes = [home for home in course.glob("reference/*/") if home.name in remedy.assignments]
            self._begin("Allowing more time", lambda: _allow(remedy.seconds, homes), replace(options, timeout=None))
        else:
            raise ValueError("Name a library, or a number of seconds.")

    def _begin(self, doing: str, change: Callable[[], None], options: RunOptions) -> None:
        self.doing, self.fault = doing, ""
        threading.Thread(target=self._run, args=[change, options], daemon=True).start()

    def _run(self, change: Callable[[], None], options: RunOptions) -> None:
        try:
            change()
            self.doing = "Grading again"
            command = [sys.executable, "-P", "-m", "grader", "regrade", f"--results={self.results}", *options.arguments]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)
            if done.returncode:
                self.fault = done.stderr.strip().rpartition("\n")[2] or "Some notebooks could not be graded."
        except (GradeError, OSError) as error:
            self.fault = str(error)
        finally:
            self.doing = ""


def _requirement(text: str) -> str:
    try:
        if not (requirement := Requirement(text.strip())).url:
            return str(requirement)
    except InvalidRequirement:
        pass
    raise ValueError("Give a package's name, such as numba or numba==0.61.")


def _add_library(line: str, course: Path) -> None:
    """A course's first list has what notebooks ran on so far. A list that cannot be installed is taken back."""
    path = course / REQUIREMENTS
    before = path.read_bytes() if path.exists() else None
    lines = _our_libraries() if before is None else read_requirements(path).splitlines()
    files.replace(path, "\n".join([*lines, line, ""]).encode())
    try:
        environment_for(course, None)
    except GradeError:
        if before is None:
            path.unlink()
        else:
            files.replace(path, before)
        raise


def _our_libraries() -> list[str]:
    needs = (Requirement(line) for line in requires(DISTRIBUTION) or [])
    return [f"{each.name}=={version(each.name)}" for each in needs if not each.marker]


def _allow(seconds: float, assignments: list[Path]) -> None:
    for folder in assignments:
        write_settings(folder, replace(read_settings(folder), timeout=seconds))
