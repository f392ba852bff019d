"""Stands in for a package that no longer installs. Its successor has the same font."""

from matplotlib_fontja import get_font_path, get_font_ttf_path, japanize

__all__ = ["get_font_path", "get_font_ttf_path", "japanize"]

japanize()
