"""The labels that predictions are scored against. They stay in `held_out/`, which no notebook is given."""

import io
from pathlib import PurePosixPath

import numpy as np

from grader.checks.values.forms import Array, as_array
from grader.course.data.rows import DELIMITERS, read_rows
from grader.course.declared import Scored
from grader.course.solver import Solver
from grader.files import read_tree


def read_labels(declared: Scored, solver: Solver) -> Array:
    """The last column of the named file, or of the one named after the check, or of the only one."""
    import pandas

    files = read_tree(solver.folder / "held_out")
    named = [name for name in files if PurePosixPath(name).stem == declared.name] or list(files)
    source = named[0] if declared.labels is None and len(named) == 1 else declared.labels
    if source is None or (isinstance(source, str) and source not in files):
        raise solver.fault(declared.where, f"put the labels in held_out/{source or declared.name + '.csv'}")
    with solver.blamed(declared.where):
        if isinstance(source, str):
            content = files[source]
            header = content.decode(errors="replace").partition("\n")[0]
            delimiter = max(DELIMITERS, key=header.count)
            source = pandas.read_csv(io.BytesIO(content), sep=delimiter).dropna(how="all").iloc[:, -1].tolist()
        labels = as_array(source)
    for name, table in read_rows(solver.files).items():
        if len(table) == len(labels) and any(_spells(list(column), labels) for column in table.columns()):
            raise solver.fault(declared.where, f"the labels stand in data/{name}, which students are given")
    return labels


def _spells(column: list[str], labels: Array) -> bool:
    """Whether a column holds the labels. Its text was read as Latin-1, and is UTF-8 again here."""
    words = np.array([word.strip().encode("latin-1").decode(errors="replace") for word in column])
    if words.shape != labels.shape:
        return False
    try:
        return bool((words == labels.astype(str)).all() or (words.astype(float) == labels).all())
    except (ValueError, TypeError):
        return False
