"""The HTML templates."""

import functools
import zlib
from pathlib import Path
from typing import Any

import jinja2


@functools.cache
def _environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, auto_reload=False, trim_blocks=True, lstrip_blocks=True
    )
    environment.add_extension("jinja2.ext.i18n")
    environment.install_null_translations(newstyle=True)  # type: ignore[attr-defined]
    environment.filters["number"] = "{:g}".format
    environment.globals["anchor"] = _anchor
    return environment


def _anchor(notebook: str, cell: int) -> str:
    return f"cell-{cell}-{zlib.crc32(notebook.encode()):x}" if notebook else f"cell-{cell}"


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
