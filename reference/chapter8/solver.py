"""Linear discriminant analysis."""

import numpy as np

from grader import answer, figure, given, hidden, labels, up_to_sign

points = given(np.array([[10, 17], [13, 18], [15, 18], [19, 16], [23, 17], [25, 16]]))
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


@answer(points=6, match=up_to_sign(atol=5e-3))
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


@answer(points=4, match=COLOURS, implied=True)
def predictions(points, label, w):
    """The colour of each of the six points"""
    z = standardise(points)
    towards_pink = w if w @ centroid_gap(z, label) >= 0 else -w
    return np.where(z @ towards_pink >= 0, "pink", "blue")


@predictions.mistake("The colours are swapped. See on which side of the boundary the pink centroid lies.")
def _(points, label, w):
    return np.where(predictions(points, label, w) == "pink", "blue", "pink")


@hidden
def draw(rng, points, label):
    # The classes keep their sides of x1 = 17, since some students label the points by it.
    pink = label == "pink"
    x1 = rng.integers(2, 16, (20_000, 6)) + 17 * pink
    x2 = rng.integers(12, 25, (20_000, 6)) - 2 * pink
    drawn = np.stack([x1, x2], axis=-1)[(np.diff(np.sort(x1)) > 0).all(axis=1) & (x2.std(axis=1) > 0)]
    gap = centroid_gap(standardise(drawn), label)
    angle = np.degrees(np.arctan2(gap[:, 1], gap[:, 0]))
    # In the published w's quadrant, so that the same starting guesses and search ranges work.
    drawn = drawn[(angle > -32) & (angle < -12)]
    z, centred = standardise(drawn), drawn - drawn.mean(axis=1, keepdims=True)
    direction = unit(centroid_gap(z, label))
    scores = along(z, direction)
    good = abs(scores).min(axis=1) > 0.04
    # No near miss may split the points as w does.
    for shortcut in (
        pink - 0.5,
        z[..., 0],
        z[..., 1],
        z @ w(points, label),
        along(z, fisher(z, label)),
        along(centred, direction),
        along(centred, centroid_gap(drawn, label)),
        scores - np.median(scores, axis=1, keepdims=True),
        scores - 0.5,
        scores + 0.5,
    ):
        good &= ((shortcut >= 0) == (scores >= 0)).sum(axis=1) % 6 != 0
    return {"points": drawn[good][0] if good.any() else points}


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
