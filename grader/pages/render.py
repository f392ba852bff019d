"""The HTML templates."""

import functools
import zlib
from pathlib import Path
from typing import Any

import jinja2

from grader.words.language import ENGLISH, gettext, ngettext, speaking, spoken
from grader.words.wording import told

FOR_STUDENTS = ("feedback.html", "notebook.html")


@functools.cache
def _environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, auto_reload=False, trim_blocks=True, lstrip_blocks=True
    )
    environment.add_extension("jinja2.ext.i18n")
    environment.install_gettext_callables(gettext, ngettext, newstyle=True)  # type: ignore[attr-defined]
    environment.filters["number"] = "{:g}".format
    environment.filters["told"] = told
    environment.globals["anchor"] = _anchor
    return environment


def _anchor(notebook: str, cell: int) -> str:
    return f"cell-{cell}-{zlib.crc32(notebook.encode()):x}" if notebook else f"cell-{cell}"


def render(template: str, **values: Any) -> str:
    if template in FOR_STUDENTS:
        return _filled(template, values)
    with speaking(ENGLISH):
        return _filled(template, values)


def _filled(template: str, values: dict[str, Any]) -> str:
    return _environment().get_template(template).render(values, language=spoken())
