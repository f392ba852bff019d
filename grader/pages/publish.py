"""Writing every view of the record."""

import os
from collections.abc import Callable

import msgspec

from grader import files
from grader.gradebook.grades import grades_csv
from grader.pages import feedback
from grader.pages.class_page import class_page, page_data
from grader.record import opening
from grader.record.database import Record, Transaction
from grader.record.restoring import what_was_lost
from grader.record.rows import Results
from grader.record.settle import settle
from grader.record.term import Term
from grader.words.language import speaking


def publish(record: Record, finishing: Callable[[Term, Results], None] | None = None) -> Results:
    """Within one transaction, so that two processes never write views of different states."""
    opening.tidy_marks_file(record)
    with record.transaction() as transaction:
        term, marks_file = opening.load(record, transaction)
        results = settle(term, marks_file)
        results.notices += what_was_lost(record.folder, results.submissions)
        if finishing:
            finishing(term, results)
            transaction.save(term.settings)
        files.replace(record.folder / "results.json", msgspec.json.format(msgspec.json.encode(results), indent=1))
        files.replace(record.folder / "grades.csv", grades_csv(results.submissions))
        _write_feedback(record, results, term, transaction)
        files.replace(record.folder / "index.html", class_page(page_data(results, term)))
    return results


def _write_feedback(record: Record, results: Results, term: Term, transaction: Transaction) -> None:
    """Only the pages that are missing or out of date."""
    folder, old, new = record.folder / "feedback", transaction.page_stamps(), {}
    present = {f"feedback/{name}" for name in os.listdir(folder)} if folder.exists() else set()
    language, texts = term.settings.language, feedback.kept_texts(record)
    for row in results.submissions:
        result = term.results.get(row.hand_in)
        stamp = feedback.stamp(row, language + (result.version + result.conditions if result else ""))
        if old.get(row.feedback) != stamp or row.feedback not in present:
            rendered = record.rendered(row.hand_in)
            notebook = rendered.read_bytes() if row.status != "error" and rendered.exists() else b""
            with speaking(language, texts.get(row.assignment)):
                files.replace(record.folder / row.feedback, feedback.page(row, notebook), sync=False)
            new[row.feedback] = stamp
    dropped = old.keys() - {row.feedback for row in results.submissions}
    for name in dropped:
        (folder / os.path.basename(name)).unlink(missing_ok=True)
    transaction.save_page_stamps(new, dropped)
