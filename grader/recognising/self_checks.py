"""What the self-checks told a student, from their saved outputs."""

from collections.abc import Mapping

from grader.checks.notebook import SavedRun, SelfCheck
from grader.checks.source.selfcheck import FUNCTION, checked_name
from grader.intake.notebook import Cell
from grader.words.language import gettext
from grader.words.self_checks import CANNOT_TELL, HIDDEN_TOO, UNREAD


def saved_self_checks(
    cells: list[Cell], saved: Mapping[int, SavedRun], tests: Mapping[str, int] | None = None
) -> dict[str, SelfCheck]:
    """By check. `tests` gives the cells that are another tool's tests themselves, and pass in silence."""
    names = {number: name for name, number in (tests or {}).items()}
    found, latest = {}, 0
    for cell in (cell for cell in cells if cell.number in saved):
        name = names.get(cell.number) or checked_name(cell.source)
        is_outdated = cell.count is not None and cell.count < latest  # a cell above it was run again
        was_not_set_up = any(f"'{FUNCTION}'" in text for _, text in cell.shown)
        if name and cell.errors and not is_outdated and not was_not_set_up:
            found[name] = SelfCheck(cell.number, has_passed=False)
        elif name and not cell.errors and (cell.number in names or _says_right(cell.stdout, name)):
            found[name] = SelfCheck(cell.number, has_passed=True)
        latest = max(latest, 0 if name else cell.count or 0)
    return found


def _says_right(printed: str, name: str) -> bool:
    """A test's says so of the cases that students may see."""

    def says(text: str) -> bool:
        return any(each.format(name=name) in printed for each in (text, gettext(text)))

    return bool(printed) and (says(HIDDEN_TOO) or not (says(CANNOT_TELL) or says(UNREAD)))
