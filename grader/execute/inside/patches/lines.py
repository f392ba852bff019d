"""Tells the probe of each straight line that is drawn, as (a, b, c) in ax + by + c = 0 with a² + b² = 1."""

import builtins
import functools
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from grader.checks.values.forms import Array
from grader.execute.inside.searching.rewriting import PROBE

STRAIGHT = 0.02  # how far points may stray from their line, as a share of its length


def _watched(real: Callable[..., Any], points: Callable[..., Iterator[Array]]) -> Any:
    @functools.wraps(real)
    def draw(axes: Any, *args: Any, **options: Any) -> Any:
        result, probe = real(axes, *args, **options), getattr(builtins, PROBE)
        with suppress(Exception), np.errstate(all="ignore"):  # it may have drawn dates, or anything else
            for each in points(result, *args, **options) if probe.needs.lines else ():
                if (line := _fitted(each)) is not None:
                    probe.drawn(line)
        return result

    return draw


def _fitted(points: Array) -> Array | None:
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) < 2:
        return None
    centre = points.mean(axis=0)
    spread, directions = np.linalg.eigh((points - centre).T @ (points - centre))
    is_straight = spread[0] < STRAIGHT**2 * spread[1]
    return np.append(directions[:, 0], -directions[:, 0] @ centre) if is_straight else None


def _of_plot(lines: Any, *_: Any, **__: Any) -> Iterator[Array]:
    return (np.asarray(line.get_xydata(), float) for line in lines if line.get_linestyle() != "None")


def _of_axline(_: Any, xy1: Any, xy2: Any = None, *, slope: float = 0, **__: Any) -> Iterator[Array]:
    yield np.array([xy1, np.add(xy1, [1, slope]) if xy2 is None else xy2], float)


def _of_fill(_: Any, x: Any, y1: Any, y2: Any = 0, *__: Any, **___: Any) -> Iterator[Array]:
    return (np.column_stack(np.broadcast_arrays(x, y)).astype(float) for y in (y1, y2))


def _of_grid(_: Any, x: Any, y: Any, heights: Any, *__: Any, **___: Any) -> Iterator[Array]:
    """Where scores change their sign, or one class meets the other."""
    heights = np.asarray(heights, float)
    level = (heights.min() + heights.max()) / 2 if len(np.unique(heights)) == 2 else 0
    grid, heights = np.stack(np.meshgrid(x, y) if np.ndim(x) == 1 else (x, y), axis=-1), heights - level
    crossings = []
    for here, there in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        crosses = (heights[here] < 0) != (heights[there] < 0)
        share = heights[here][crosses] / (heights[here] - heights[there])[crosses]
        crossings.append(grid[here][crosses] + share[:, None] * (grid[there] - grid[here])[crosses])
    yield np.concatenate(crossings)


WAYS: dict[str, Callable[..., Iterator[Array]]] = {
    "plot": _of_plot,
    "axline": _of_axline,
    "fill_between": _of_fill,
    "contour": _of_grid,
    "contourf": _of_grid,
    "pcolormesh": _of_grid,
}
for name, way in WAYS.items():
    setattr(Axes, name, _watched(getattr(Axes, name), way))
