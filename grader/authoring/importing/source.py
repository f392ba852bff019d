"""What is taken over from another tool's assignment."""

import re
from dataclasses import dataclass, field
from pathlib import Path

LISTED = 6  # names of files in one line


@dataclass
class Source:
    name: str
    folder: Path  # in which its notebooks ran
    files: dict[str, bytes] = field(default_factory=dict)  # by their place in reference/NAME/
    origins: dict[str, Path] = field(default_factory=dict)  # of those that are read, for messages
    # By name: files that its notebooks could read, of which the tool does not say whether students got them.
    unsorted: dict[str, bytes] = field(default_factory=dict)
    requirements: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def add(self, place: str, path: Path) -> None:
        self.files[place], self.origins[place] = path.read_bytes(), path

    def within(self, folder: str) -> dict[str, bytes]:
        return {name.removeprefix(folder): content for name, content in self.files.items() if name.startswith(folder)}


def requirement_lines(content: bytes) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in content.decode("utf-8-sig", "replace").splitlines())
    return list(filter(None, lines))


def some(names: list[str]) -> str:
    return ", ".join(names[:LISTED]) + (f" and {len(names) - LISTED} more" if len(names) > LISTED else "")
