"""The data sets that come with scikit-learn lose rows on hidden data, as a course's own files do."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import sklearn.datasets
from IPython.core.getipython import get_ipython

from grader.execute.job import BUNDLED_DATA

BY_ROW = ("data", "target", "frame", "images")  # the other members describe the columns


def _sampled(load: Callable[..., Any]) -> Any:
    @functools.wraps(load)
    def load_sample(*args: Any, **options: Any) -> Any:
        shell: Any = get_ipython()
        loaded = load(*args, **options)
        shell.channel.touched(BUNDLED_DATA, False)
        if shell.job.sample is None:
            return loaded
        if isinstance(loaded, tuple):
            return tuple(_rows(each, shell.job.sample) for each in loaded)
        loaded.update({name: _rows(loaded[name], shell.job.sample) for name in BY_ROW if loaded.get(name) is not None})
        return loaded

    return load_sample


def _rows(table: Any, sample: Any) -> Any:
    kept = sample.of(len(table))
    return table.iloc[kept].reset_index(drop=True) if hasattr(table, "iloc") else table[kept]


for name, load in list(vars(sklearn.datasets).items()):
    if name.startswith("load_") and "return_X_y" in inspect.signature(load).parameters:  # so it is one table
        setattr(sklearn.datasets, name, _sampled(load))
