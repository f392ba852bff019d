"""Importing this lets Matplotlib draw Japanese, whichever font a notebook or a style has chosen."""

import logging
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from matplotlib import _mathtext
from matplotlib.font_manager import FontManager, FontProperties, fontManager
from matplotlib.mathtext import MathTextParser

FAMILY = "IPAexGothic"
JAPANESE = re.compile("[\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef]")

# Private, and so absent from some versions.
real_find_fonts: Any = getattr(FontManager, "_find_fonts_by_props", None)
real_get_info: Any = getattr(_mathtext.TruetypeFonts, "_get_info", None)
real_parse: Any = MathTextParser.parse


def add_font() -> None:
    """Without importing its package, which must still take effect when the notebook imports it."""
    spec = find_spec("matplotlib_fontja")
    assert spec and spec.origin
    for file in Path(spec.origin).parent.glob("fonts/*.ttf"):
        fontManager.addfont(str(file))


def find_fonts(manager: FontManager, *arguments: Any, **options: Any) -> list[Any]:
    """Ours is the last resort for each letter."""
    fonts: list[Any] = real_find_fonts(manager, *arguments, **options)
    ours = manager.findfont(PLAIN)
    return fonts if ours in fonts else [*fonts, ours]


def parse(parser: Any, s: str, dpi: float = 72, prop: FontProperties | None = None, **options: Any) -> Any:
    """A label with mathematics has only one font for its text."""
    if JAPANESE.search(s):
        prop = prop.copy() if prop else FontProperties()
        prop.set_family(FAMILY)
    return real_parse(parser, s, dpi, prop, **options)


def get_info(fonts: Any, fontname: str, font_class: str, sym: str, *arguments: Any, **options: Any) -> Any:
    """Between the dollar signs too, Japanese takes the text's font."""
    is_japanese = isinstance(sym, str) and JAPANESE.match(sym)
    return real_get_info(fonts, "default" if is_japanese else fontname, font_class, sym, *arguments, **options)


PLAIN = FontProperties(family=[FAMILY])
add_font()
fontManager.defaultFamily["ttf"] = FAMILY  # for a font that only the student has
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
MathTextParser.parse = parse  # type: ignore[method-assign,assignment]
if real_find_fonts:
    FontManager._find_fonts_by_props = find_fonts  # type: ignore[method-assign,assignment]
if real_get_info:
    _mathtext.TruetypeFonts._get_info = get_info  # type: ignore[method-assign,assignment]
