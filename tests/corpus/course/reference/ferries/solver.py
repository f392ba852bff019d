"""Ferry crossings with pandas"""

import numpy as np
import pandas as pd

from grader import answer, data_file, hidden

crossings = data_file("crossings.csv")


@answer(points=3)
def route_summary(crossings):
    """Total passengers and mean delay of each route"""
    return crossings.groupby("route", as_index=False).agg(
        total_passengers=("passengers", "sum"), mean_delay=("delay_min", "mean")
    )


@route_summary.mistake("A missing delay is unknown, not zero: leave it out of the mean.", credit=0.5)
def _(crossings):
    filled = crossings.fillna({"delay_min": 0})
    return filled.groupby("route", as_index=False).agg(
        total_passengers=("passengers", "sum"), mean_delay=("delay_min", "mean")
    )


@answer(points=2)
def revenue_by_vessel(crossings):
    """The ticket revenue of each vessel"""
    return (crossings["passengers"] * crossings["fare"]).groupby(crossings["vessel"]).sum()


@answer(points=1)
def n_late(crossings):
    """How many crossings were more than 10 minutes late"""
    return int((crossings["delay_min"] > 10).sum())


@n_late.mistake("A delay of exactly 10 minutes is not late.")
def _(crossings):
    return int((crossings["delay_min"] >= 10).sum())


@hidden
def draw(rng, crossings):
    n = len(crossings)
    delay = rng.integers(0, 25, n).astype(float)
    delay[crossings["delay_min"].isna().to_numpy()] = np.nan
    return {
        "crossings": pd.DataFrame(
            {
                "crossing_id": crossings["crossing_id"].to_numpy(),
                "route": rng.permutation(crossings["route"].to_numpy()),
                "vessel": rng.permutation(crossings["vessel"].to_numpy()),
                "passengers": rng.integers(15, 220, n),
                "fare": rng.choice([4.5, 6.25, 7.8, 9.4], n),
                "delay_min": delay,
            }
        )
    }
