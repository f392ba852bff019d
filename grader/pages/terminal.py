"""The progress bar, and the summary after a run."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table

from grader.record.rows import Change, Results, Row

T = TypeVar("T")
MAX_ROWS = 60  # a larger class is shown as counts
MAX_ATTENTION = 20
MAX_NAMED = 3  # files that share a note; more are counted
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def with_progress(items: Iterable[T], total: int, doing: str = "Grading") -> Iterator[T]:
    columns = doing, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left"
    # Redrawn from this loop and not from a thread, which a worker could inherit half-way through a write.
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, disable=not total) as progress:
        task, drawn = progress.add_task("", total=total), 0.0
        progress.refresh()
        for item in items:
            yield item
            progress.advance(task)
            if progress.get_time() - drawn > 0.1:
                progress.refresh()
                drawn = progress.get_time()


def safe(text: str) -> str:
    return CONTROL.sub(" ", text)


def _score(row: Row) -> str:
    return row.status if row.score is None else f"{row.score:g}/{row.max_score:g}"


def _change(change: Change) -> str:
    before, after = (each if isinstance(each, str) else f"{each:g}" for each in (change.before, change.after))
    return f"{change.student}, {change.assignment}: {before} → {after} ({change.reason})"


def summarise(results: Results, rows: list[Row], fresh: int, folder: Path) -> None:
    """`rows` are those of this run, of which `fresh` were graded now."""
    console = Console(markup=False, highlight=False, emoji=False)
    standing_in = _counted_instead(results, rows)
    counted = sorted([row for row in rows if row.counted] + standing_in, key=lambda row: (row.student, row.assignment))
    if len(counted) <= MAX_ROWS:
        table = Table("Student", "Assignment", "Score", "Not passed", box=box.SIMPLE_HEAD, pad_edge=False)
        for row in counted:
            failed = ", ".join(check.id for check in row.checks if not check.passed and not check.undecided)
            table.add_row(safe(row.name or row.student), row.assignment, _score(row), failed)
    else:
        table = Table("Assignment", "Score", "Students", box=box.SIMPLE_HEAD, pad_edge=False)
        by_score = sorted(counted, key=lambda row: (row.assignment, row.score is None, -(row.score or 0)))
        for (assignment, score), count in Counter((row.assignment, _score(row)) for row in by_score).items():
            table.add_row(assignment, score, str(count))
    console.print(table)
    lines = [*_attention(rows + standing_in), *results.notices]
    for name, labels in results.absent_from.items():
        if labels and any(row.assignment == name for row in rows):
            lines.append(f"Nothing handed in for {name} ({len(labels)}): {', '.join(labels[:MAX_ROWS])}")
    if results.changes:
        console.print("Changed", style="bold")
        for change in results.changes:
            console.print(f"  {safe(_change(change))}", soft_wrap=True)
    if lines:
        console.print("Needs attention", style="bold")
        for line in lines:
            console.print(f"  {safe(line)}", soft_wrap=True)
    statuses = ", ".join(f"{count} {status}" for status, count in sorted(Counter(row.status for row in rows).items()))
    unchanged = f" ({len(rows) - fresh} unchanged)" if fresh < len(rows) else ""
    console.print(f"\n{statuses}{unchanged}. Open {folder / 'index.html'}, or run `grade review`.", soft_wrap=True)


def _counted_instead(results: Results, rows: list[Row]) -> list[Row]:
    """Rows from outside this run that count in place of one of `rows`."""
    in_this_run = {row.hand_in for row in rows}
    found, is_wanted = [], False
    for row in results.submissions:  # among a student's rows for an assignment, the one that counts comes last
        if not row.counted:
            is_wanted |= row.hand_in in in_this_run
            continue
        if is_wanted and row.hand_in not in in_this_run:
            found.append(row)
        is_wanted = False
    return found


def _attention(rows: list[Row]) -> list[str]:
    """A note that many share is given once."""
    lines = [f"{row.file}: {row.message}" for row in rows if row.status != "graded"]
    lines += [f"{reply.name} asks you to look again: {reply.text[:200]}" for row in rows for reply in row.replies]
    notes: dict[str, list[str]] = {}
    for row in rows:
        for note in row.notes:
            notes.setdefault(note, []).append(row.file)
    shared = []
    for note, files in sorted(notes.items(), key=lambda item: -len(item[1])):
        which = ", ".join(files) if len(files) <= MAX_NAMED else f"{len(files)} notebooks"
        shared.append(f"{which}: {note}")
    return [*_some(lines), *_some(shared)]


def _some(lines: list[str]) -> list[str]:
    more = len(lines) - MAX_ATTENTION
    return lines if more <= 0 else [*lines[:MAX_ATTENTION], f"… and {more} more, on the class page."]
