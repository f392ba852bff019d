"""Writing everything that follows from the records and the marks."""

from typing import Any

import msgspec
from markupsafe import Markup

from grader import files
from grader.gradebook.grades import grades_csv
from grader.pages.feedback import refresh_page
from grader.pages.render import render
from grader.record.marks import read_marks
from grader.record.rows import Results
from grader.record.settle import settle
from grader.record.store import Store

UNSHOWN = {"versions", "sandbox", "attempt", "ids"}


def current(store: Store) -> Results:
    return settle(store.records(), read_marks(store.folder), store.class_info())


def publish(store: Store) -> Results:
    with store.lock("publishing"):
        results = current(store)
        files.replace(store.folder / "results.json", msgspec.json.format(msgspec.json.encode(results), indent=1))
        files.replace(store.folder / "grades.csv", grades_csv(results.submissions))
        for row in results.submissions:
            refresh_page(store.folder, row)
        files.replace(store.folder / "index.html", class_page(page_data(results)))
    return results


def page_data(results: Results) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.to_builtins(results)
    for row in data["submissions"]:
        for field in UNSHOWN:
            del row[field]
        for check in row["checks"]:
            del check["reasons"]
    return data


def class_page(data: dict[str, Any]) -> bytes:
    """With `marks` in the data, it is the page of `grade review`."""
    as_json = Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c"))
    return render("class.html", data=as_json, review="marks" in data).encode()
