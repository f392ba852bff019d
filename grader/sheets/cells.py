"""The text of one cell: how it is written, and which spellings mean the same."""

import functools
import re
import unicodedata

FORMULA_SIGNS = tuple("=+-@＝＋－＠")


def inert(text: str) -> str:
    """`text` as a CSV field that no spreadsheet takes for a formula."""
    return "'" + text if text.lstrip().startswith(FORMULA_SIGNS) else text


@functools.lru_cache(maxsize=1024)  # a term's table holds the same few numbers many times
def decimal(points: float) -> str:
    return f"{points:.2f}".rstrip("0").rstrip(".")


def number(text: str) -> float | None:
    """The value with either decimal mark. `1,000` and `1.000` have two readings, so they give None."""
    text = fold(text)
    return float(text.replace(",", ".")) if re.fullmatch(r"-?\d+([.,](\d\d?|\d{4,}))?", text) else None


def fold(text: str) -> str:
    """Without regard to letter case, character width or surrounding space."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def squash(title: str) -> str:
    """Letters and digits only, except that `8.1` stays apart from `81`."""
    return re.sub(r"[\W_]", "", re.sub(r"(?<=\d)[\W_]+(?=\d)", "x", fold(title)))


def garbled(text: str) -> bool:
    """Whether `text` holds bytes that its encoding could not read."""
    return bool(re.search("[\udc80-\udcff]", text))
