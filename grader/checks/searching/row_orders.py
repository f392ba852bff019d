"""A student may type or hold the data's rows in another order. Their answers for each row then follow it."""

from dataclasses import replace
from typing import Any

import numpy as np

from grader.checks.observations import Observation, Run
from grader.checks.values.forms import Table


def vectors_in(run: Run) -> list[list[Any]]:
    arrays = (each.value for each in run.observations if not isinstance(each.value, Table))
    return [array.tolist() for array in arrays if array.ndim == 1]


def orders_held(run: Run, columns: list[list[float]]) -> list[list[int]]:
    """The other orders in which the run holds a column. Only one of distinct values tells its order."""
    distinct = [column for column in columns if len(set(column)) == len(column)]
    if not distinct:
        return []
    orders = set()
    for held in vectors_in(run):
        for column in distinct:
            if held != column and len(held) == len(column) and set(held) == set(column):
                orders.add(tuple(map(column.index, held)))
    return [list(order) for order in sorted(orders)]


def add_reordered(run: Run, orders: list[list[int]]) -> Run:
    """A value with an entry for each row is then also read in the published order."""
    if not orders:
        return run
    observations: list[Observation] = []
    for each in run.observations:
        observations.append(each)
        for number, order in enumerate(orders, 1):
            if not isinstance(each.value, Table) and each.value.shape[:1] == (len(order),):
                place = replace(each.place, row_order=number)
                observations.append(replace(each, place=place, value=each.value[np.argsort(order)]))
    return replace(run, observations=observations)
