"""A cell's outputs as Jupyter would have left them on the screen, or what can stand for them without a script."""

import re
from collections import defaultdict
from collections.abc import Iterable
from html import escape, unescape
from typing import Literal, NamedTuple

from markupsafe import Markup

from grader.checks.observations import Output, with_updates
from grader.pages import markup
from grader.pages.tex import Macros

STREAMS = ("stdout", "stderr")
LIVE = re.compile(r"<(?:script|iframe|video|audio|canvas|object|embed|svg)\b", re.IGNORECASE)
VISIBLE = re.compile(r"<img [^<>]*src=|(?:^|>)\s*+[^<\s]")
LOST_PICTURE = re.compile(r"<img\b(?![^>]* src=)")
ESTIMATOR = re.compile(r'<div class="sk-text-repr-fallback">\s*<pre>([^<]*)</pre>')  # scikit-learn's
FRAME = re.compile(r'frames\[0\] = "data:(image/[a-z+]+);base64,([^"]*)"')  # of matplotlib's `to_jshtml`
STYLER_RULE = re.compile(r"((?>(?:#T_\w+,?\s*)+))\{([^{}]*)\}")  # pandas gives each styled cell an id
STAND_IN = re.compile(r"<IPython\.[\w.]*display\.\w+ (?:object|at 0x\w+)>")  # the text of a script or a video


class Shown(NamedTuple):
    html: Markup
    # cell.html has a sentence for each.
    lacks: Literal["", "interactive", "animation", "large", "picture", "style"] = ""


def by_cell(outputs: Iterable[Output]) -> dict[int, list[Output]]:
    """Without what `clear_output` took away, and with the pieces of a stream joined."""
    cells: dict[int, list[Output]] = defaultdict(list)
    waiting = set()  # the cells that are cleared when their next output comes
    for output in with_updates(outputs):
        kept = cells[output.cell]
        if output.kind == "clear" and output.text == "wait":
            waiting.add(output.cell)
            continue
        if output.kind == "clear" or output.cell in waiting:
            waiting.discard(output.cell)
            kept.clear()
        if kept and output.kind in STREAMS and output.kind == kept[-1].kind and len(kept[-1].text) < markup.MAX_HTML:
            kept[-1] = Output(output.cell, output.kind, kept[-1].text + output.text)
        elif output.kind != "clear":
            kept.append(output)
    return cells


def shown(output: Output, macros: Macros) -> Shown:
    kind, text = output.kind, output.text
    if kind == "large":
        return Shown(Markup(), "large")
    if kind == "interactive" or (kind == "text/plain" and STAND_IN.fullmatch(text)):
        return Shown(Markup(), "interactive")
    if kind.startswith("image/"):
        return Shown(markup.image(kind, text))
    if kind in ("text/markdown", "text/latex"):
        return with_pictures(markup.markdown(text, {}, macros))
    return _html(text) if kind == "text/html" else as_text(text)


def as_text(text: str) -> Shown:
    return Shown(markup.terminal(text[: markup.MAX_HTML]), "large" if len(text) > markup.MAX_HTML else "")


def with_pictures(html: Markup) -> Shown:
    """A picture that is not in the notebook itself has lost its address."""
    return Shown(html, "picture" if LOST_PICTURE.search(html) else "")


def _html(text: str) -> Shown:
    if estimator := ESTIMATOR.search(text):
        return as_text(unescape(estimator[1]))
    if frame := FRAME.search(text):
        return Shown(markup.image(frame[1], frame[2].replace("\\", "")), "animation")
    is_live = bool(LIVE.search(text))
    if len(text) > markup.MAX_HTML:
        return Shown(Markup(), "interactive" if is_live else "large")
    text, has_all_styles = _with_styles_inline(text)
    html = markup.html(text)
    if not has_all_styles:
        return Shown(html, "style")
    if is_live and "<table" not in html:  # a table's script only decorates it
        return Shown(html if VISIBLE.search(html) else Markup(), "interactive")
    return with_pictures(html)


def _with_styles_inline(text: str) -> tuple[str, bool]:
    """Of a pandas Styler, whose style sheet could restyle the whole page. With whether none of it is lost."""
    styles: dict[str, str] = defaultdict(str)
    for cells, rules in STYLER_RULE.findall(text):
        for cell in re.findall(r"T_\w+", cells):
            styles[cell] += " ".join(rules.split())
    used = {name for rules in styles.values() for name in re.findall(r"([\w-]+)\s*:", rules)}
    inline = re.sub(r'id="(T_\w+)"', lambda cell: f'style="{escape(styles.get(cell[1], ""))}"', text)
    return inline, used <= markup.STYLES
