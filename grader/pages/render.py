"""The HTML templates."""

import functools
import zlib
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from grader.pages.retelling import PRINTED_NOTES, retold_failure
from grader.words.language import ENGLISH, gettext, ngettext, speaking, spoken, translated


@functools.cache
def _environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, auto_reload=False, trim_blocks=True, lstrip_blocks=True
    )
    environment.add_extension("jinja2.ext.i18n")
    environment.install_gettext_callables(gettext, ngettext, newstyle=True)  # type: ignore[attr-defined]
    environment.filters["number"] = "{:g}".format
    environment.globals["anchor"] = _anchor
    return environment


def _anchor(notebook: str, cell: int) -> str:
    return f"cell-{cell}-{zlib.crc32(notebook.encode()):x}" if notebook else f"cell-{cell}"


def render(template: str, **values: Any) -> str:
    if spoken() == ENGLISH or template == "feedback.html":
        return _filled(template, values)
    if template == "notebook.html":
        return _translated_notebook(values)
    with speaking(ENGLISH):  # all other templates are the instructor's
        return _filled(template, values)


def _filled(template: str, values: dict[str, Any]) -> str:
    return _environment().get_template(template).render(values, language=spoken())


def _translated_notebook(values: dict[str, Any]) -> str:
    """Beside the template's words, it holds the assignment's captions and what we said during the run."""
    for cell in (cell for stretch in values["stretches"] for cell in stretch.cells):
        cell.failures = [retold_failure(failure) for failure in cell.failures]
    figures = [_captioned(*figure) for figure in values["figures"]]
    page = _filled("notebook.html", values | {"figures": figures})
    for note in PRINTED_NOTES:
        page = page.replace(note, gettext(note))
    return page


def _captioned(caption: str, drawing: Markup) -> tuple[str, Markup]:
    """A picture has its caption as its description too."""
    old, new = (Markup(' alt="{}"').format(text) for text in (caption, translated(caption)))
    return translated(caption), drawing.replace(old, new)
