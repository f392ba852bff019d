"""Reading a notebook as it arrives. Only each cell's type and source are required."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from grader.checks.reason import because
from grader.checks.source.selfcheck import FUNCTION, in_todays_form, without_helper
from grader.intake.unreadable import Unreadable
from grader.limits import MB, Limits

MAX_PARTS = 10_000_000  # JSON items, which cost far more memory than their text
MAX_CELLS = 10_000
SHOWN_TYPES = ["image/png", "image/jpeg", "image/svg+xml", "text/html", "text/latex", "text/markdown", "text/plain"]
ABOVE_A_MAGIC = re.compile(r"\A(?>(?:\s*+#.*+)+)\s*+(?=%%)")
KERNELS = {"ir": "R", "julia": "Julia", "octave": "Octave", "matlab": "MATLAB"}


@dataclass
class Cell:
    number: int  # among all cells, from 1
    kind: str
    source: str
    id: str = ""
    count: int | None = None  # its saved execution count
    has_output: bool = False
    errors: frozenset[str] = frozenset()  # the classes of its saved errors
    stdout: str = ""
    results: list[tuple[str, str]] = field(default_factory=list)  # its other saved outputs as (MIME type, text)
    value: str = ""  # the saved value of its last line, as plain text
    shown: list[tuple[str, str]] = field(default_factory=list)  # all its saved outputs, as a run here reports them
    attachments: dict[str, dict[str, str]] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    is_colabs: bool = False  # its notebook was saved there


def too_large(megabytes: int) -> Unreadable:
    return Unreadable(because("file_too_large", size=str(megabytes)))


def read_notebook(content: bytes, limits: Limits) -> list[Cell]:
    document = _parse(content, limits)
    _check_language(_dict(document.get("metadata")))
    cells = _upgraded(document) if "worksheets" in document else document.get("cells")
    if not isinstance(cells, list):
        raise Unreadable(because("no_cells"))
    if len(cells) > MAX_CELLS:
        raise Unreadable(because("too_many_cells", count=MAX_CELLS))
    is_colabs = "colab" in _dict(document.get("metadata"))
    return [_cell(number, _dict(cell), is_colabs=is_colabs) for number, cell in enumerate(cells, 1)]


def as_the_student_wrote_it(content: bytes, limits: Limits) -> bytes:
    """Without our helper, whose code a test that searches the notebook would take for theirs."""
    if f"def {FUNCTION}(".encode() not in content:
        return content
    document = _parse(content, limits)
    for cell in map(_dict, document.get("cells", ())):
        cell["source"] = without_helper(_text(cell.get("source"))).splitlines(keepends=True)
    return json.dumps(document, indent=1, ensure_ascii=False).encode(errors="replace")


def numbered(cells: list[Cell]) -> list[Cell]:
    """From 1, as in a file."""
    return [replace(cell, number=number) for number, cell in enumerate(cells, 1)]


def code_of(cells: list[Cell]) -> dict[int, str]:
    return {cell.number: _code(cell) for cell in cells if cell.kind == "code" and cell.source.strip()}


def _code(cell: Cell) -> str:
    """Colab allows comments above a cell magic, and IPython does not."""
    return ABOVE_A_MAGIC.sub("", cell.source) if cell.is_colabs else cell.source


def _parse(content: bytes, limits: Limits) -> dict[str, Any]:
    from nbformat.reader import NotJSONError, parse_json

    if len(content) > limits.notebook_mb * MB:
        raise too_large(limits.notebook_mb)
    start = content[:1024].lstrip(b"\xef\xbb\xbf \t\r\n")
    if not start and not content[1024:].strip():
        raise Unreadable(because("file_empty"))
    if start.startswith(b"<"):
        raise Unreadable(because("web_page"))
    if sum(map(content.count, (b",", b"[", b"{"))) > MAX_PARTS:
        raise Unreadable(because("json_too_long", count=MAX_PARTS))
    too_deep = Unreadable(because("json_too_deep", count=limits.nesting))
    try:
        document = parse_json(content, strict=False)
    except RecursionError:
        raise too_deep from None
    except NotJSONError as error:
        if isinstance(cause := error.__cause__, json.JSONDecodeError):
            text = cause.msg.removesuffix(" at")
            raise Unreadable(because("json_broken", line=cause.lineno, column=cause.colno, text=text)) from None
        raise Unreadable(because("not_json")) from None
    if _is_nested_deeper(document, limits.nesting):
        raise too_deep
    return _dict(document)


def _is_nested_deeper(document: object, most: int) -> bool:
    level = [document]
    for _ in range(most + 1):
        level = [part for item in level for part in _parts(item) if isinstance(part, dict | list)]
        if not level:
            return False
    return True


def _parts(item: object) -> Iterable[object]:
    return item.values() if isinstance(item, dict) else _list(item)


def _check_language(metadata: dict[str, Any]) -> None:
    kernel = _dict(metadata.get("kernelspec"))
    stated = [_text(kernel.get("language")), _text(_dict(metadata.get("language_info")).get("name"))]
    stated.append(KERNELS.get(_text(kernel.get("name")).partition("-")[0], ""))
    languages = [name for name in stated if name.lower() not in ("", "plaintext", "text", "unknown", "markdown")]
    if languages and not any("python" in name.lower() for name in languages):
        raise Unreadable(because("not_python", language=languages[0][:40]))


def _upgraded(document: dict[str, Any]) -> list[Any]:
    """Format 3, cell by cell: nbformat's own converter stops at any fault against the schema."""
    cells = [_dict(cell) for sheet in _list(document["worksheets"]) for cell in _list(_dict(sheet).get("cells"))]
    return [{"source": cell.get("input"), **cell} for cell in cells]


def _cell(number: int, cell: dict[str, Any], *, is_colabs: bool) -> Cell:
    outputs = [_dict(output) for output in _list(cell.get("outputs"))]
    attachments = _dict(cell.get("attachments"))
    source = in_todays_form(written := _text(cell.get("source")))
    outputs = outputs if source == written else []  # those self-checks judged by other rules, and are no evidence
    count = cell.get("execution_count", cell.get("prompt_number"))
    streams = [output for output in outputs if output.get("output_type") == "stream"]
    values = [output for output in outputs if output.get("output_type") == "execute_result"]
    return Cell(
        number,
        _kind(cell),
        without_helper(source),
        id=_text(cell.get("id")) or _text(_dict(cell.get("metadata")).get("id")),
        count=count if isinstance(count, int) and count > 0 else None,
        has_output=bool(outputs),
        errors=frozenset(_text(each.get("ename")) for each in outputs if each.get("output_type") in ("error", "pyerr")),
        stdout="".join(_text(each.get("text")) for each in streams if each.get("name") != "stderr"),
        results=[result for output in outputs if (result := _result(_dict(output.get("data"))))],
        value="".join(_text(_dict(each.get("data")).get("text/plain")) for each in values),
        shown=[form for output in outputs if (form := _shown(output))],
        attachments={
            name: {kind: _text(data) for kind, data in _dict(forms).items()} for name, forms in attachments.items()
        },
        metadata=_dict(cell.get("metadata")),
        is_colabs=is_colabs,
    )


def _kind(cell: dict[str, Any]) -> str:
    stated = _text(cell.get("cell_type")).strip().lower()
    if stated == "heading":  # of format 3
        return "markdown"
    if stated:
        return stated
    return "code" if "outputs" in cell else "raw"


def _shown(output: dict[str, Any]) -> tuple[str, str] | None:
    if output.get("output_type") == "stream":
        return "stderr" if output.get("name") == "stderr" else "stdout", _text(output.get("text"))
    forms = _dict(output.get("data"))
    return next(((kind, _text(forms[kind])) for kind in SHOWN_TYPES if kind in forms), None)


def _result(forms: dict[str, Any]) -> tuple[str, str] | None:
    """In the form that a run here would show, unless that is a picture or a widget."""
    if any(kind.startswith("image/") or "widget" in kind or kind in ("text/latex", "text/markdown") for kind in forms):
        return None
    return next(((kind, _text(forms[kind])) for kind in ("text/html", "text/plain") if kind in forms), None)


def _dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _text(value: object) -> str:
    text = value if isinstance(value, str) else "".join(line for line in _list(value) if isinstance(line, str))
    return text.replace("\r\n", "\n").encode(errors="replace").decode()
