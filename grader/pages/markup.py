"""Students' Markdown, mathematics and HTML, made inert. Nothing that comes out can run or fetch anything."""

import base64
import functools
import re
from collections.abc import Mapping
from html import escape
from typing import Any

import nh3
from latex2mathml.converter import convert
from markupsafe import Markup
from nbconvert.filters.ansi import strip_ansi
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

MAX_RICH = 20_000  # characters; parsers are slow on hostile text, so longer pieces are shown plain
MAX_HTML = 200_000
MAX_LINE = 2000

EMBEDDED = re.compile(r"data:image/(?:png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=]+")
MATH_TAGS = "math mi mn mo mrow ms mspace mtext mfrac mroot msqrt mstyle mpadded mphantom menclose msub msup msubsup"
MATH_TAGS += " munder mover munderover mtable mtr mtd"
MATH_ATTRIBUTES = {"display", "displaystyle", "stretchy", "fence", "form", "accent", "columnalign", "linethickness"}
CLEANER = nh3.Cleaner(
    tags=(nh3.ALLOWED_TAGS - {"map", "area", "header", "footer", "nav"}) | set(MATH_TAGS.split()),
    attributes={
        "a": {"href"},
        "img": {"src", "alt", "width"},
        "td": {"colspan", "rowspan"},
        "th": {"colspan", "rowspan"},
        "ol": {"start"},
        **{tag: MATH_ATTRIBUTES | {"mathvariant"} for tag in MATH_TAGS.split()},
        "mspace": {"width"},
    },
    attribute_filter=lambda tag, name, value: value if _is_inert(name, value) else None,
    url_schemes={"http", "https", "data"},
)
LEXER, FORMATTER = PythonLexer(), HtmlFormatter(nowrap=True)


def _is_inert(attribute: str, value: str) -> bool:
    if attribute == "src":
        return bool(EMBEDDED.fullmatch(value))
    return attribute != "href" or value.startswith(("http://", "https://"))


class Renderer(IPythonRenderer):
    """nbconvert's Markdown, with MathML where it would leave the mathematics to a script."""

    def block_math(self, body: str) -> str:
        return _math(body, "block")

    def inline_math(self, body: str) -> str:
        return _math(body, "inline")

    def latex_environment(self, name: str, body: str) -> str:
        return _math(f"\\begin{{{name}}}{body}\\end{{{name}}}", "block")

    def block_code(self, code: str, info: str | None = None) -> str:
        return f"<pre>{escape(code)}</pre>"

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return f'<img src="{escape(url)}" alt="{escape(text)}">'


MARKDOWN = MarkdownWithMath(renderer=Renderer(escape=False, exclude_anchor_links=True))


def _math(latex: str, display: str) -> str:
    try:
        return convert(re.sub(r"\{(aligned|align|eqnarray\*?)\}", "{align*}", latex), display=display)
    except Exception:  # it has many errors of its own, with no common base
        return f"<code>{escape(latex)}</code>"


def plain(text: str) -> Markup:
    return Markup("<pre>{}</pre>").format(strip_ansi(text))


def html(text: str) -> Markup:
    return Markup(CLEANER.clean(text)) if len(text) <= MAX_HTML else plain("[This output is too large to show.]")


def image(kind: str, content: str, description: str = "A figure") -> Markup:
    """Scripts in an SVG do not run inside an img."""
    data = base64.b64encode(content.encode()).decode() if kind == "image/svg+xml" else "".join(content.split())
    source = f"data:{kind};base64,{data}"
    return Markup('<img src="{}" alt="{}">').format(source, description) if EMBEDDED.fullmatch(source) else Markup()


def markdown(text: str, attachments: Mapping[str, Mapping[str, str]]) -> Markup:
    pictures: dict[str, str] = {}  # kept away from the parser, under short addresses of the same form

    def shelve(address: str) -> str:
        pictures[stub := f"data:image/png;base64,{len(pictures)}="] = address
        return stub

    def attached(match: re.Match[str]) -> str:
        addresses = (
            f"data:{kind};base64,{''.join(data.split())}" for kind, data in attachments.get(match[1], {}).items()
        )
        return shelve(next(filter(EMBEDDED.fullmatch, addresses), ""))

    text = re.sub(r"attachment:([^\s)\"']+)", attached, EMBEDDED.sub(lambda match: shelve(match[0]), text), count=100)
    page = _markdown(text) if len(text) <= MAX_RICH else plain(text)
    return Markup(EMBEDDED.sub(lambda match: pictures.pop(match[0], ""), page))


@functools.lru_cache(maxsize=512)  # a class shares the handout's cells
def _markdown(text: str) -> Markup:
    try:
        return html(MARKDOWN.render(text))
    except RecursionError:
        return plain(text)


def code(source: str) -> Markup:
    source = "\n".join(line if len(line) <= MAX_LINE else f"{line[:60]}…" for line in source.split("\n"))
    return _highlighted(source) if len(source) <= MAX_RICH else plain(source)


@functools.lru_cache(maxsize=512)
def _highlighted(source: str) -> Markup:
    return Markup(f"<pre>{highlight(source, LEXER, FORMATTER)}</pre>")


def output(kind: str, text: str) -> Markup:
    if kind.startswith("image/"):
        return image(kind, text)
    if kind in ("text/markdown", "text/latex"):
        return markdown(text, {})
    return html(text) if kind == "text/html" else plain(text[:MAX_HTML])


def drawing(figure: Any, description: str) -> Markup:
    """An assignment's own figure."""
    if isinstance(figure, str):
        return image("image/svg+xml", figure, description) if figure.lstrip().startswith("<svg") else html(figure)
    from IPython.core.pylabtools import print_figure

    return image("image/png", print_figure(figure, "png", base64=True) or "", description)
