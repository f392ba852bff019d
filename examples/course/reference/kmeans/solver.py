"""Clustering with k-means."""

import numpy as np
import pandas as pd

from grader import Limits, answer, close, data_file, function, given, hidden, marked

geyser = data_file("eruptions.csv")
rows = given(np.array([[0.0, 0.5], [4.0, 1.0], [1.0, 3.5], [5.0, 4.0], [0.5, 1.5], [3.5, 0.0], [2.0, 4.0], [1.5, 0.0]]))
seeds = given(np.array([[0.0, 0.0], [4.0, 0.0], [2.0, 4.0]]))

limits = Limits(cell_seconds=10)
why_standardise = marked("Why standardise the features first?", points=2)


@function(points=2)
def nearest(rows, seeds):
    """The index of each row's nearest centre"""
    return np.linalg.norm(rows[:, None] - seeds, axis=2).argmin(axis=1)


def standardised(geyser):
    return ((geyser - geyser.mean()) / geyser.std(ddof=0)).to_numpy()


def lloyd(points, rounds=20):
    found = points[:3]
    for _ in range(rounds):
        found = np.array([points[nearest(points, found) == k].mean(axis=0) for k in range(3)])
    return found


def in_any_order(value, reference):
    return np.allclose(value[value[:, 0].argsort()], reference[reference[:, 0].argsort()], atol=1e-3)


@answer(points=3, match=in_any_order, forbid=["KMeans", "kmeans", "kmeans2"])
def centres(geyser):
    """The three centres, in standardised units"""
    return lloyd(standardised(geyser))


@centres.mistake("Standardise both columns first.", credit=0.5)
def _(geyser):
    return lloyd(geyser.to_numpy())


@answer(points=1, follow_through=1)
def largest(geyser, centres):
    """How many eruptions the largest cluster holds"""
    return np.bincount(nearest(standardised(geyser), centres)).max()


@answer(points=2, match=close(atol=0.01))
def profile(geyser, centres):
    """Each cluster's mean duration and wait, shortest first"""
    means = geyser.groupby(nearest(standardised(geyser), centres)).mean()
    return means.sort_values("duration", ignore_index=True)


@hidden
def draw(rng, geyser, rows):
    kinds = np.r_[0, 1, 2, rng.choice(3, len(geyser) - 3, p=rng.dirichlet([9, 9, 9]))]
    means = np.array([[4.6, 65], [2.0, 55], [3.3, 85]]) * rng.uniform(0.93, 1.07, (3, 2))
    drawn = means[kinds] + rng.normal(0, [0.2, 3], (len(geyser), 2))
    return {"geyser": pd.DataFrame(drawn.round(2), columns=geyser.columns), "rows": rng.uniform(0, 5, rows.shape)}
