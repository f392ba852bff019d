"""Seedling heights: centre and spread"""

import numpy as np

from grader import answer, fair, given, hidden

heights = given(np.array([12.4, 15.1, 9.8, 14.3, 11.7, 21.6, 13.2, 10.9, 16.8, 12.9, 18.5, 11.3, 14.9, 13.6]))


@answer(points=1)
def mean_height(heights):
    """The mean height"""
    return heights.mean()


@answer(points=2)
def sample_sd(heights):
    """The sample standard deviation"""
    return heights.std(ddof=1)


@sample_sd.mistake("Divide by n - 1, not by n.", credit=0.5)
def _(heights):
    return heights.std()


@sample_sd.mistake("That is the variance: take its square root.")
def _(heights):
    return heights.var(ddof=1)


@answer(points=2, follow_through=1)
def std_error(heights, sample_sd):
    """The standard error of the mean"""
    return sample_sd / np.sqrt(len(heights))


@answer(points=1)
def n_tall(heights):
    """How many seedlings are taller than the mean"""
    return int((heights > heights.mean()).sum())


@hidden
def draw(rng, heights):
    return {"heights": np.round(8 + rng.gamma(3, 2, heights.shape), 1)}


@fair
def off_the_edge(heights):
    return np.abs(heights - heights.mean()).min() > 0.02
