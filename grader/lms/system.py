"""All that the rest of grade knows of one LMS."""

from dataclasses import dataclass

from grader.lms.naming import Naming
from grader.lms.site import Site
from grader.sheets.sheet import Sheet


@dataclass(frozen=True)
class System:
    naming: type[Naming]  # of the files in its downloads
    sheet: type[Sheet] | None = None  # its gradebook, where a plain roster's rules do not hold
    site: type[Site] | None = None  # its API
