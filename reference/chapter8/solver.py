"""Linear discriminant analysis."""

import numpy as np

from grader import Line, answer, fair, figure, given, hidden, labels, up_to_sign

PUBLISHED = np.array([[10, 17], [13, 18], [15, 18], [19, 16], [23, 17], [25, 16]])
points = given(PUBLISHED)
label = given(np.array(["blue", "blue", "blue", "pink", "pink", "pink"]))

FRUIT = np.array([[9.5, 278], [11.2, 298], [10.3, 382], [11.5, 443], [13.4, 1221], [12.9, 1305], [14.2, 1512]])
COLOURS = labels(
    negative=["blue", "b", "tab:blue", "青", "青色", "ブルー"],
    positive=["pink", "p", "tab:pink", "ピンク", "ピンク色", "桃", "桃色"],
    either_sign=True,
)


# These helpers also take a stack of data sets, so that the draw can sift thousands at once.
def standardise(points):
    return (points - points.mean(axis=-2, keepdims=True)) / points.std(axis=-2, keepdims=True)


def centroid_gap(points, label):
    second = label == label[-1]
    return points[..., second, :].mean(axis=-2) - points[..., ~second, :].mean(axis=-2)


def unit(vector):
    return vector / np.linalg.norm(vector, axis=-1, keepdims=True)


def along(points, direction):
    return (points @ direction[..., None])[..., 0]


def fisher(points, label):
    classes = [points[..., label == name, :] for name in (label[0], label[-1])]
    spread = np.concatenate([rows - rows.mean(axis=-2, keepdims=True) for rows in classes], axis=-2)
    scatter = spread.mT @ spread + 1e-12 * np.eye(2)
    return unit(np.linalg.solve(scatter, centroid_gap(points, label)[..., None])[..., 0])


@answer(points=6, match=up_to_sign(atol=5e-3), draws=2)  # their directions lie apart, so no guess fits both
def w(points, label):
    """The unit vector that best separates the centroids"""
    return unit(centroid_gap(standardise(points), label))


@w.mistake("Standardise both features first: subtract the mean and divide by the standard deviation.")
def _(points, label):
    return unit(centroid_gap(points, label))


@w.mistake("This is Fisher's direction, as scikit-learn gives it. The lesson separates the centroids alone.")
def _(points, label):
    return fisher(standardise(points), label)


@w.mistake("This direction minimises g. To maximise g, give minimize its negative.")
def _(points, label):
    return w(points, label)[::-1] * [1, -1]


@w.mistake("The direction is right, but w must have length 1.")
def _(points, label):
    return centroid_gap(standardise(points), label)


@w.mistake("This is the w of the apples and melons. Now solve the exercise, with its own six points.")
def _():
    return w(FRUIT, np.array(["red"] * 4 + ["green"] * 3))


@answer(points=4, match=COLOURS, implied=True, draws=5)  # as `draw` exposes other methods
def predictions(points, label, w):
    """The colour of each of the six points"""
    z = standardise(points)
    towards_pink = w if w @ centroid_gap(z, label) >= 0 else -w
    return np.where(z @ towards_pink >= 0, "pink", "blue")


@predictions.shown_by
def _(points, label, w, predictions):
    in_raw_units = w / points.std(axis=0)
    boundaries = [Line(w), Line(in_raw_units, -in_raw_units @ points.mean(axis=0))]
    hits = predictions == label
    return [*boundaries, hits, hits.sum(), (~hits).sum(), hits.mean(), 100 * hits.mean()]


@predictions.mistake("The colours are swapped. See on which side of the boundary the pink centroid lies.")
def _(points, label, w):
    return np.where(predictions(points, label, w) == "pink", "blue", "pink")


def by_neighbours(z, label):
    nearest = np.linalg.norm(z[:, :, None] - z[:, None], axis=3).argsort(axis=2)[..., :3]
    return np.where(label == "pink", 1, -1)[nearest].mean(axis=2)


def by_city_blocks(z, label):
    blue, pink = (abs(z - np.median(z[:, label == name], axis=1, keepdims=True)) for name in ("blue", "pink"))
    return (blue - pink).sum(axis=2)


def by_k_means(z, scores):
    """One more step of it, from the split that the scores make."""
    groups = np.stack([scores < 0, scores >= 0], axis=1)
    first, second = np.moveaxis(groups @ z / groups.sum(axis=2, keepdims=True), 1, 0)
    return along(z - (first + second)[:, None] / 2, second - first)


def shortcomings(drawn, label, side):
    """How far each data set is from one that no near miss splits as w does. The aim is 0."""
    z, centred = standardise(drawn), drawn - drawn.mean(axis=1, keepdims=True)
    direction = unit(centroid_gap(z, label))
    scores, sideways = along(z, direction), along(z, direction[:, ::-1] * [1, -1])
    near_misses = [
        scores + 0.08 * side,
        scores + 0.08 * side * sideways,
        z @ w(PUBLISHED, label),
        along(centred, direction),
        along(centred, centroid_gap(drawn, label)),
        scores - np.median(scores, axis=1, keepdims=True),
    ]
    if side > 0:
        midrange = (scores.min(axis=1, keepdims=True) + scores.max(axis=1, keepdims=True)) / 2
        near_misses += [along(centred / np.ptp(drawn, axis=1, keepdims=True), direction), scores - midrange]
        near_misses += [by_k_means(z, scores)]
    else:
        near_misses += [along(z, fisher(z, label)), by_neighbours(z, label) + 0.1 * scores, by_city_blocks(z, label)]
    agreement = (near_misses / np.std(near_misses, axis=2, keepdims=True) * np.sign(scores)).min(axis=2)
    all_on_own_side = (scores * np.where(label == "pink", 1, -1)).min(axis=1)
    on_a_knife_edge = 0.025 - abs(scores).min(axis=1)
    # In the published w's quadrant, so that the same starting guesses and search ranges work.
    out_of_range = abs(np.arctan2(direction[:, 1], direction[:, 0]) + 0.39 - 0.11 * side) - 0.09
    return np.maximum([*agreement + 1e-3, all_on_own_side, 5 * on_a_knife_edge, 5 * out_of_range], 0).sum(axis=0)


@hidden
def draw(rng, draw_number, label):
    """Six labels say little, so random points are nudged until the least shift or turn of the boundary shows.

    One draw pins it from one side, and the next from the other.
    """
    # The classes keep their sides of x1 = 17, since some students label the points by it.
    first = np.where(label == "pink", 18, 1)
    lowest, highest = np.c_[first, [10] * 6], np.c_[first + 15, [99] * 6]
    drawn = rng.integers(lowest, highest, (200, 6, 2))
    for _ in range(15):
        repeats_x1 = (np.diff(np.sort(drawn[..., 0])) == 0).any(axis=1)
        faults = shortcomings(drawn, label, side=(-1) ** draw_number) + repeats_x1
        best = drawn[np.argsort(faults)[:10]]
        if faults.min() == 0:
            break
        nudges = rng.integers([-2, -6], [3, 7], drawn.shape) * (rng.random(drawn.shape) < 0.25)
        drawn = np.clip(np.tile(best, (20, 1, 1)) + nudges, lowest, highest)
    # Scaling x2 changes no answer, but does change every rule in raw units.
    return {"points": best[0] * [1, 1 + 4 * (draw_number % 2)] if faults.min() == 0 else PUBLISHED}


@fair
def is_new(points):
    return (points != PUBLISHED).any()


@figure
def boundary(points, label, w):
    """Your boundary over the standardised points"""
    x, y = 150 * unit(w)[::-1]
    dots = "".join(
        f'<circle cx="{50 * z1:.1f}" cy="{-50 * z2:.1f}" r="5" fill="{"#2f6fd0" if name == "blue" else "#e86ca4"}"/>'
        for (z1, z2), name in zip(standardise(points), label, strict=True)
    )
    return f"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="-110 -95 220 190" width="352" font-family="sans-serif">
    <rect x="-110" y="-95" width="220" height="190" fill="white" stroke="#ccc"/>
    <path d="M-110 0H110M0 -95V95" stroke="#ccc"/>
    <text x="94" y="11" font-size="9">x1</text><text x="4" y="-84" font-size="9">x2</text>
    <path d="M{x:.1f} {y:.1f}L{-x:.1f} {-y:.1f}" stroke="#222" stroke-width="1.5"/>{dots}</svg>"""
