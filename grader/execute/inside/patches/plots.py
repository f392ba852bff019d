"""Importing this readies Matplotlib for a notebook: inline, and quick to draw."""

import io
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
from IPython.core.getipython import get_ipython
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageChops

DPI = 80
MARGIN = 0.25  # inches

shell: Any = get_ipython()


def as_png(figure: Figure) -> bytes | None:
    """Drawn once with a margin and then cropped, since Matplotlib's own tight crop lays everything out twice."""
    if (not figure.axes and not figure.lines) or _is_unseen():
        return None
    picture = _drawn(figure, figure.bbox_inches.padded(MARGIN))
    ink = ImageChops.invert(picture).getbbox()
    if ink and ink[0] > 0 and ink[1] > 0 and ink[2] < picture.width and ink[3] < picture.height:
        picture = picture.crop((ink[0] - 1, ink[1] - 1, ink[2] + 1, ink[3] + 1))
    else:  # something, such as a legend, lies further out
        picture = _drawn(figure, "tight")
    buffer = io.BytesIO()
    picture.save(buffer, "png", compress_level=2)
    return buffer.getvalue()


def _is_unseen() -> bool:
    return hasattr(shell, "job") and shell.channel.cell in shell.job.undrawn


def _drawn(figure: Figure, box: Any) -> Image.Image:
    buffer, canvas = io.BytesIO(), FigureCanvasAgg(figure) if type(figure.canvas) is FigureCanvasBase else figure.canvas
    figure.savefig(buffer, format="raw", dpi=DPI, bbox_inches=box, transparent=False)
    size = canvas.renderer.width, canvas.renderer.height  # type: ignore[attr-defined]
    return Image.frombytes("RGB", (int(size[0]), int(size[1])), buffer.getbuffer(), "raw", "RGBX")


def rehearse() -> None:
    """Fill the caches that every fork would otherwise fill again."""
    figure = Figure()
    axes = figure.add_subplot(title="w", xlabel="$x_1$")
    axes.plot([0, 1], label="a")
    axes.scatter([0], [1], c=["red"])
    axes.legend()
    as_png(figure)


shell.enable_matplotlib()
shell.display_formatter.formatters["image/png"].for_type(Figure, as_png)
# Or each figure would be drawn once more, for a window.
FigureCanvasAgg.draw_idle = lambda *_, **__: None  # type: ignore[method-assign]
matplotlib.use = lambda *_, **__: None  # no window can open here
plt.rcParams["text.hinting"] = "no_hinting"  # hinting is a quarter of the time to draw
