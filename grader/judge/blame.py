"""The first error that could have kept an answer from being computed."""

import re
from collections.abc import Collection, Mapping

from grader.execute.messages import Failure

BINDING = re.compile(r"^\s*(?:([\w\s,()\[\]]+?)\s*[-+*/@]?=(?!=)|(?:def|class|for) +(\w+)|(?:from \S+ )?import (.+))")
UNDEFINED = re.compile(r"name '(\w+)' is not defined")
LINES = 2000  # of a cell that are looked at, and characters of each


def _rest(failure: Failure, cells: Mapping[int, str]) -> list[str]:
    """The lines of its cell from the statement that failed."""
    lines = cells.get(failure.cell, "").splitlines()[max(failure.line - 1, 0) :][:LINES]
    return [" ".join(line[:LINES].split())[:100] for line in lines]


def _unbound(failure: Failure, cells: Mapping[int, str]) -> set[str]:
    bindings = (match.groups("") for line in _rest(failure, cells) if (match := BINDING.match(line)))
    return {name for groups in bindings for name in re.findall(r"\w+", " ".join(groups))}


def cause(name: str, others: Collection[str], failures: list[Failure], cells: Mapping[int, str]) -> Failure | None:
    """`others` are the other checks' names: an error that cost one of them is about that check."""

    def mentions(failure: Failure) -> bool:
        return name in re.findall(r"\w+", " ".join(_rest(failure, cells)))

    lost = [(failure, _unbound(failure, cells)) for failure in failures[:100]]
    suspects = (
        [failure for failure, names in lost if name in names]
        or [failure for failure, _ in lost if failure.kind == "NotImplementedError" and mentions(failure)]
        or [failure for failure, _ in lost if failure.foreign]
        or [failure for failure, names in lost if names and names.isdisjoint(others)]
        or [failure for failure, _ in lost if failure.kind == "Stopped" or failure.traceback.count("\n") > 1]
    )
    if not suspects:
        return None
    found = suspects[0]
    if not found.foreign:  # its cell, or an earlier one, may have gone on without what a foreign error cost
        found = next((failure for failure, _ in lost if failure.foreign and failure.cell <= found.cell), found)
    for failure, names in reversed(lost):  # an undefined name leads back to the error that cost it
        if failure.cell < found.cell and names.intersection(UNDEFINED.findall(found.message)):
            found = failure
    return found


def describe(failure: Failure) -> str:
    if failure.kind == "Stopped":
        return f"Cell {failure.cell} was stopped: {failure.message}."
    message = " ".join(failure.message.split())[:200].rstrip(".")
    return f"Cell {failure.cell} raised {failure.kind}{': ' * bool(message)}{message}."
