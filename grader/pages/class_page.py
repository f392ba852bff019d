"""The class page."""

from typing import Any

import msgspec
from markupsafe import Markup

from grader.pages.render import render
from grader.record.rows import Results

UNSHOWN = {"versions", "sandbox", "attempt", "ids", "files"}


def page_data(results: Results) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.to_builtins(results)
    for row in data["submissions"]:
        for field in UNSHOWN:
            del row[field]
        for check in row["checks"]:
            del check["reasons"]
    return data


def class_page(data: dict[str, Any]) -> bytes:
    """With `deadlines` in the data, it is the page of `grade review`."""
    as_json = Markup(msgspec.json.encode(data).decode().replace("<", "\\u003c"))
    return render("class.html", data=as_json, review="deadlines" in data).encode()
