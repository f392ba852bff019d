"""TeX as MathML that browsers draw without a script.

latex2mathml lacks some of what MathJax reads, and writes some of what Chromium ignores. The first is respelt before
the conversion, and the second is mended after it.
"""

import functools
import itertools
import re
import unicodedata
from html import escape, unescape
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from latex2mathml.converter import convert_to_element

from grader.pages import tex


def _comment_as_text(match: re.Match[str]) -> str:
    """A student may not know that % starts a comment, and a marker must see all their words."""
    words = re.sub(r"[\\{}$%]", "", match[1]).strip()
    return rf"\;\%\text{{ {words}}}" if words else ""


RESPELLINGS: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(pattern), replacement)
    for pattern, replacement in {
        r"(?<=\d)( ?)%": r"\1\\%",
        r"(?<!\\)%(.*)": _comment_as_text,
        r"\\not\s*=": r"\\neq ",
        r"\\not\s*<": r"\\nless ",
        r"\\not\s*>": r"\\ngtr ",
        r"\\\\\*?\[-?[\d.]+ ?[a-z]{2}\]": r"\\\\",
        r"\\(?:label\{[^{}]*\}|nonumber\b|notag\b)": "",
        r"\\(?:begin|end)\{(?:equation|displaymath)\*?\}": "",
        r"\\begin\{align(?:ed)?at\*?\}\{\d+\}": r"\\begin{align*}",
        r"\\(begin|end)\{(?:align|aligned|alignat|alignedat|flalign|split)\*?\}": r"\\\1{align*}",
        r"\\begin\{eqnarray\*?\}": r"\\begin{array}{rcl}",
        r"\\begin\{(?:gather|gathered|multline)\*?\}": r"\\begin{array}{c}",
        r"\\end\{(?:eqnarray|gather|gathered|multline)\*?\}": r"\\end{array}",
        r"\\tag(?=\*?\{)": r"\\qquad\\tag",
        r"\\arg(?:\s|\\[,!])*\\(max|min)(?![a-zA-Z])": r"\\operatorname*{arg\1}",
        # latex2mathml takes only plain letters for an operator's name.
        r"\\operatorname\*\s*\{(?![a-zA-Z]+\})((?:[^{}]|\{[^{}]*\})*)\}": r"\\mathop{\\mathrm{\1}}",
        r"\\operatorname\s*\{(?![a-zA-Z]+\})((?:[^{}]|\{[^{}]*\})*)\}": r"{\\mathrm{\1}}\\,",
        r"\\(arg|deg|dim|hom|ker|exp)(?![a-zA-Z])": r"\\operatorname{\1}",
        r"\\mathrm(?:\s*\{\s*([a-zA-Z])\s*\}|\s+([a-zA-Z]))": r"\\mathrm{\1\2{}}",  # a lone letter would be italic
    }.items()
]
OWN_DEFINITIONS = re.compile(r"\\(?:def|newcommand|newenvironment|DeclareMathOperator)(?![a-zA-Z])")

THIN = "0.1667em"
MINUS = "\N{MINUS SIGN}"
WITH_LIMITS = {"max", "min", "sup", "inf", "lim"}
BARS = {"|", "‖", "/"}
BEFORE_A_SIGN = set("=<>≤≥≈←→([{,")  # a minus after one of these is a sign, and stands close to its number
BREAKS = {*"=<>≤≥≈+", MINUS}  # where a long formula may go on in the next line
LONG = 24  # parts of a formula, about what fits the width of a phone

# Unicode's names for the alphabets of `mathvariant`, of which Chromium knows none.
ALPHABETS = {
    "bold": "BOLD",
    "bold-italic": "BOLD ITALIC",
    "italic": "ITALIC",
    "double-struck": "DOUBLE-STRUCK",
    "script": "SCRIPT",
    "fraktur": "FRAKTUR",
    "sans-serif": "SANS-SERIF",
    "monospace": "MONOSPACE",
}


def mathml(formula: tex.Formula, macros: dict[str, tex.Macro]) -> str:
    """Adds the formula's definitions to `macros`. What cannot be read is shown as its source."""
    try:
        source = tex.expand(tex.take_definitions(formula.tex, macros), macros)
        return _converted(source, "block" if formula.is_block else "inline") if source.strip() else ""
    except Exception:  # latex2mathml has many errors of its own, with no common base
        return f"<code>{escape(formula.tex)}</code>"


@functools.lru_cache(maxsize=2048)
def _converted(source: str, display: str) -> str:
    for pattern, replacement in RESPELLINGS:
        source = pattern.sub(replacement, source)
    if OWN_DEFINITIONS.search(source):
        raise ValueError("latex2mathml would expand this definition without a bound")
    math = convert_to_element(source, display=display)
    for element in math.iter():
        _mend_token(element)
    for element in list(math.iter()):
        _mend_layout(element, is_block=display == "block")
    if len(math[0]) >= LONG:
        math = _wrapping(list(math[0]), is_block=display == "block")
    return tostring(math, encoding="unicode", method="html")


def _mend_token(element: Element) -> None:
    if not element.text:
        return
    text = unescape(element.text)  # latex2mathml leaves character references in the text
    is_word = len(text) > 1 and text.isascii() and text[0].isalpha()
    if is_word and element.tag in ("mi", "mo"):  # sin, max, or an \operatorname
        text = re.sub(r"\\[,;: ]|(?<=^arg)(?=m)", "\N{THIN SPACE}", text)
        element.tag = "mo"
        element.attrib |= {"lspace": THIN, "rspace": THIN}
        if text in WITH_LIMITS:
            element.set("movablelimits", "true")
    elif text in BARS:
        element.attrib |= {"lspace": "0", "rspace": "0"}
    if alphabet := ALPHABETS.get(element.get("mathvariant", "")):
        text = "".join(_styled(character, alphabet) for character in text)
        del element.attrib["mathvariant"]
    element.text = text


def _styled(character: str, alphabet: str) -> str:
    name = re.sub(r"LATIN |GREEK |LETTER |LUNATE ", "", unicodedata.name(character, ""))
    candidates = [
        f"MATHEMATICAL {alphabet} {name}",
        f"{alphabet.replace('FRAKTUR', 'BLACK-LETTER')} {name}",  # those that Unicode had earlier, such as the reals
        f"MATHEMATICAL {alphabet.removesuffix(' ITALIC')} {name}",  # digits are never italic
    ]
    for candidate in candidates:
        try:
            return unicodedata.lookup(candidate)
        except KeyError:
            continue
    return character


def _mend_layout(element: Element, *, is_block: bool) -> None:
    parts = list(element)
    if element.tag == "mo" and parts:  # of \mathop. A browser draws nothing that lies inside an operator
        element.tag = "mrow"
        SubElement(element, "mspace", width=THIN)
    if element.tag == "msub" and parts and parts[0].get("movablelimits") == "true":
        element.tag = "munder"
    if element.tag == "msub" and parts and parts[0].tag == "mo" and len(parts[0]) and is_block:
        element.tag = "munder"
    if element.tag == "mtable":
        _draw_rules(element)
    if element.tag == "mtable" and is_block and element.find("mtr/mtd[@columnalign='right']") is not None:
        element.set("displaystyle", "true")  # aligned equations, whose fractions keep their size
        element[:] = [line for row in parts for line in _continued(row)]
    if element.tag not in ("mrow", "mtd", "mstyle"):
        return
    for before, part in itertools.pairwise(parts):
        if part.text == MINUS and before.text in BEFORE_A_SIGN:
            part.set("form", "prefix")
        if part.text == "(" and before.get("rspace") == THIN:
            before.set("rspace", "0")
    if any(part.get("linebreak") == "newline" for part in parts):
        element[:] = [_lines(parts, is_block=is_block)]


def _draw_rules(table: Element) -> None:
    """Chromium ignores a table's own lines, so each cell is told which of its sides has one."""
    columns, rows = (table.get(name, "").split() for name in ("columnlines", "rowlines"))
    for down, row in enumerate(table):
        for across, cell in enumerate(row):
            sides = {"right": columns[across : across + 1], "bottom": rows[down : down + 1]}
            if ruled := [side for side, line in sides.items() if line not in ([], ["none"])]:
                cell.set("notation", " ".join(ruled))


def _continued(row: Element) -> list[Element]:
    """A long line of aligned equations as several, since a table cannot wrap and paper cannot scroll."""
    if len(row) != 2 or len(row[1]) < LONG:
        return [row]
    rows, cell, parts = [row], row[1], list(row[1])
    cell[:] = []
    for part in parts:
        if part.text in BREAKS and len(cell) >= LONG:
            rows.append(Element("mtr"))
            SubElement(rows[-1], "mtd")
            cell = SubElement(rows[-1], "mtd", columnalign="left")
            SubElement(cell, "mspace", width="1em")
        cell.append(part)
    return rows


def _lines(parts: list[Element], *, is_block: bool) -> Element:
    """A table, since browsers break no line inside a formula."""
    table = Element("mtable", displaystyle=str(is_block).lower())
    line = SubElement(SubElement(table, "mtr"), "mtd")
    for part in parts:
        if part.get("linebreak") == "newline":
            line = SubElement(SubElement(table, "mtr"), "mtd")
        else:
            line.append(part)
    return table


def _wrapping(parts: list[Element], *, is_block: bool) -> Element:
    """A long formula as several short ones, between which a line may break."""
    style = {"displaystyle": str(is_block).lower()}
    whole = Element("span", {"class": "formula"} if is_block else {})
    piece = SubElement(whole, "math", style)
    for part in parts:
        if part.text in BREAKS and len(piece) and "form" not in part.attrib:
            part.set("form", "infix")
            SubElement(whole, "wbr")
            piece = SubElement(whole, "math", style)
        piece.append(part)
    return whole
