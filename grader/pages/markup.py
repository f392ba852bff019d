"""Students' Markdown, mathematics and HTML, made inert. Nothing that comes out can run or fetch anything."""

import base64
import functools
import re
import unicodedata
from collections.abc import Mapping
from html import escape, unescape
from typing import Any
from urllib.parse import unquote

import nh3
from markupsafe import Markup
from nbconvert.filters.ansi import strip_ansi
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from grader.pages import tex
from grader.pages.mathml import mathml

MAX_RICH = 20_000  # characters; parsers are slow on hostile text, so longer pieces are shown plain
MAX_HTML = 200_000
MAX_LINE = 2000
MAX_PICTURES = 100  # uses of attachments in one cell
MAX_NAME = 1000  # characters of an attachment's name, with its escapes

EMBEDDED = re.compile(r"data:image/(?:png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=]+")
MATH_TAGS = "math mi mn mo mrow ms mspace mtext mfrac mroot msqrt mstyle mpadded mphantom menclose msub msup msubsup"
MATH_TAGS += " munder mover munderover mtable mtr mtd"
MATH_ATTRIBUTES = {"display", "displaystyle", "stretchy", "fence", "form", "accent", "columnalign", "linethickness"}
MATH_ATTRIBUTES |= {"mathvariant", "mathcolor", "movablelimits", "lspace", "rspace", "minsize", "maxsize", "notation"}
STYLES = {"color", "background-color", "font-weight", "font-style", "text-align", "text-decoration"}
UNSHOWN = {"script", "style", "svg", "video", "audio", "iframe", "noscript"}  # with all that lies inside them
CLEANER = nh3.Cleaner(
    tags=(nh3.ALLOWED_TAGS - {"map", "area", "header", "footer", "nav"}) | {"font", *MATH_TAGS.split()},
    filter_style_properties=STYLES,
    attributes={
        "font": {"color"},
        **{tag: {"style"} for tag in ("span", "div", "p")},
        "a": {"href"},
        "img": {"src", "alt", "width"},
        "td": {"colspan", "rowspan", "style"},
        "th": {"colspan", "rowspan", "style"},
        "ol": {"start"},
        **dict.fromkeys(MATH_TAGS.split(), MATH_ATTRIBUTES),
        "mspace": {"width"},
    },
    allowed_classes={"span": {"formula"}},
    clean_content_tags=UNSHOWN,
    attribute_filter=lambda tag, name, value: value if _is_inert(name, value) else None,
    url_schemes={"http", "https", "data"},
)
# A formula is kept from the Markdown parser, as its number between two characters that no text needs.
OPEN, CLOSE = "\ufdd0", "\ufdd1"
SHELVED = re.compile(rf"{OPEN}(\d+){CLOSE}")
SHELVED_OR_LITERAL = re.compile(rf"{SHELVED.pattern}|<(pre|code)\b.*?</\2>|<[a-zA-Z][^<>]*>", re.DOTALL)
ELEMENTS = nh3.ALLOWED_TAGS | {"font", "input", "section", "tfoot", *MATH_TAGS.split()}
TAG = re.compile(r"</?(?P<name>[a-zA-Z][^\s/<>]*+)(?P<rest>[^<>]*+)>")
ATTRIBUTES = re.compile(
    r"""(?>(?:\s*+[\w:-]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s"']++)[,;]?|\s++(?:open|checked|disabled)\b)*)[\s/]*+"""
)
LEXER, FORMATTER = PythonLexer(), HtmlFormatter(nowrap=True)


def _is_inert(attribute: str, value: str) -> bool:
    if attribute == "src":
        return bool(EMBEDDED.fullmatch(value))
    return attribute != "href" or value.startswith(("http://", "https://"))


class Renderer(IPythonRenderer):
    """nbconvert's Markdown, which here reads no files."""

    def block_code(self, code: str, info: str | None = None) -> str:
        return f"<pre>{escape(code)}</pre>"

    def image(self, text: str, url: str, title: str | None = None) -> str:
        return f'<img src="{escape(url)}" alt="{escape(unescape(text))}">'


MARKDOWN = MarkdownWithMath(renderer=Renderer(escape=False, exclude_anchor_links=True))


def plain(text: str) -> Markup:
    return Markup(f"<pre>{escape(strip_ansi(text))}</pre>")


def terminal(text: str) -> Markup:
    """Printed text, where a progress bar has written over itself."""
    if "\r" in text or "\b" in text:
        text = "\n".join(_overwritten(line) for line in strip_ansi(text).split("\n"))
    return plain(text)


def _overwritten(line: str) -> str:
    screen: list[str] = []
    for stroke in line.split("\r"):
        typed: list[str] = []
        for character in stroke:
            if character == "\b":
                del typed[-1:]
            else:
                typed.append(character)
        screen[: len(typed)] = typed
    return "".join(screen)


def html(text: str) -> Markup:
    return Markup(CLEANER.clean(text))


def image(kind: str, content: str, description: str = "") -> Markup:
    """Scripts in an SVG do not run inside an img."""
    data = base64.b64encode(content.encode()).decode() if kind == "image/svg+xml" else "".join(content.split())
    source = f"data:{kind};base64,{data}"
    return Markup(f'<img src="{source}" alt="{escape(description)}">') if EMBEDDED.fullmatch(source) else Markup()


def markdown(text: str, attachments: Mapping[str, Mapping[str, str]], macros: tex.Macros = ()) -> Markup:
    """`macros` are those of the cells above."""
    if not attachments and "data:image" not in text and len(text) <= MAX_RICH:
        return _markdown(text, macros)
    pictures: dict[str, str] = {}  # kept away from the parser, under short addresses of the same form

    def shelve(address: str) -> str:
        pictures[stub := f"data:image/png;base64,{len(pictures)}="] = address
        return stub

    text = EMBEDDED.sub(lambda match: shelve(match[0]), text)
    text, *references = re.split(r"(?<!\[)attachment:", text, maxsplit=MAX_PICTURES)
    by_name = {_plain_name(name): forms for name, forms in attachments.items()}
    for reference in references:
        forms, rest = _attached(reference, by_name)
        addresses = (f"data:{kind};base64,{''.join(data.split())}" for kind, data in forms.items())
        address = next(filter(EMBEDDED.fullmatch, addresses), None)
        text += shelve(address) + rest if address else f"attachment:{reference}"
    page = _markdown(text, macros) if len(text) <= MAX_RICH else plain(text)
    return Markup(EMBEDDED.sub(lambda match: pictures.pop(match[0], ""), page))


def _plain_name(name: str) -> str:
    """Editors escape a name in several ways, and macOS stores が as two characters."""
    return unicodedata.normalize("NFC", unquote(unescape(name)).replace("\\", ""))


def _attached(reference: str, by_name: Mapping[str, Mapping[str, str]]) -> tuple[Mapping[str, str], str]:
    """The attachment whose name begins `reference`, and the rest. A name may hold any character that could end it."""
    line = reference[:MAX_NAME].partition("\n")[0]
    for end in reversed([match.start() for match in re.finditer(r"""[\s)>"']|$""", line)]):
        if forms := by_name.get(_plain_name(line[:end])):
            return forms, reference[end:]
    return {}, reference


@functools.lru_cache(maxsize=512)  # a class shares the handout's cells
def _markdown(text: str, macros: tex.Macros) -> Markup:
    known = dict(macros)
    formulas: dict[str, tuple[str, str]] = {}  # the source and the MathML, by number
    size = 0  # of all that MathML, which macros can make far longer than the text

    def shelve(match: re.Match[str]) -> str:
        nonlocal size
        if size > MAX_HTML or not (formula := tex.formula_in(match)):
            return match[0]
        number = str(len(formulas))
        formulas[number] = escape(match[0]), mathml(formula, known)
        size += len(formulas[number][1])
        return f"{OPEN}{number}{CLOSE}"

    def restore(match: re.Match[str]) -> str:
        if match[1]:
            return formulas[match[1]][1]
        return SHELVED.sub(lambda inner: formulas[inner[1]][0], match[0])  # in code or a tag, it was no formula

    try:
        page = _with_false_tags_as_text(MARKDOWN.render(tex.FORMULA.sub(shelve, text.replace(OPEN, ""))))
        return html(SHELVED_OR_LITERAL.sub(restore, page) if formulas else page)
    except (RecursionError, KeyError):  # nested too deeply, or with a character reference that spells OPEN
        return plain(text)


def _with_false_tags_as_text(page: str) -> str:
    """Such as `List<int>` and `a<b and c>d`, which Jupyter would swallow. What is unshown must also be closed."""
    closed = {name for name in UNSHOWN if f"</{name}" in page.lower()}
    page = re.sub(rf"(?is)<({'|'.join(closed)})\b.*?</\1\s*>", "", page) if closed else page

    def kept(tag: re.Match[str]) -> str:
        is_markup = tag["name"].lower() in ELEMENTS and ATTRIBUTES.fullmatch(tag["rest"])
        return tag[0] if is_markup else escape(unescape(tag[0]))

    return TAG.sub(kept, page)


def code(source: str) -> Markup:
    if len(source) > MAX_LINE:
        source = "\n".join(line if len(line) <= MAX_LINE else f"{line[:60]}…" for line in source.split("\n"))
    return _highlighted(source) if len(source) <= MAX_RICH else plain(source)


@functools.lru_cache(maxsize=512)
def _highlighted(source: str) -> Markup:
    return Markup(f"<pre>{highlight(source, LEXER, FORMATTER)}</pre>")


def drawing(figure: Any, description: str) -> Markup:
    """An assignment's own figure."""
    if isinstance(figure, str):
        return image("image/svg+xml", figure, description) if figure.lstrip().startswith("<svg") else html(figure)
    from IPython.core.pylabtools import print_figure

    return image("image/png", print_figure(figure, "png", base64=True) or "", description)
