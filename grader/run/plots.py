"""Importing this readies Matplotlib for a notebook: inline, with Japanese text, and quick to draw."""

import io
import logging
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
import matplotlib_fontja
from IPython.core.getipython import get_ipython
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

JAPANESE = matplotlib_fontja.matplotlib_fontja.FONT_NAME
DPI = 80

shell: Any = get_ipython()
real_draw = Figure.draw


def as_png(figure: Figure) -> bytes | None:
    if not figure.axes and not figure.lines:
        return None
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=DPI, bbox_inches="tight", pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def draw_unless_hidden(figure: Figure, renderer: Any) -> None:
    if not shell.job.hidden:
        real_draw(figure, renderer)


def rehearse() -> None:
    figure = Figure()
    FigureCanvasAgg(figure)
    axes = figure.add_subplot(title="w", xlabel="x")
    axes.plot([0, 1], label="a")
    axes.scatter([0], [1], c=["red"])
    axes.legend()
    as_png(figure)


shell.enable_matplotlib()
shell.display_formatter.formatters["image/png"].for_type(Figure, as_png)
matplotlib.use = lambda *_, **__: None  # no window can open here
plt.rcParams["font.family"] = ["sans-serif", JAPANESE]
fontManager.defaultFamily["ttf"] = JAPANESE  # for a font that only the student has
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
rehearse()
Figure.draw = draw_unless_hidden  # type: ignore[method-assign,assignment]
