"""Made-up submissions to the two assignments, each with the verdict it must get (model-labelled).

A verdict names only the checks whose outcome is certain; the others may go either way.
Each module holds a list `CASES`. A student's name is unique within an assignment, across all the modules.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent


@dataclass
class Case:
    assignment: str
    student: str
    cells: list[str]
    verdict: dict[str, bool]

    def __post_init__(self) -> None:
        self.cells = [dedent(cell).strip() for cell in self.cells]


def lda(student: str, *cells: str, **verdict: bool) -> Case:
    return Case("chapter8", student, list(cells), verdict)


def cancer(student: str, *cells: str, **verdict: bool) -> Case:
    return Case("breast_cancer", student, list(cells), verdict)


def notebook(cells: list[str]) -> dict:
    """As Colab saves one: no cell ids and no language."""
    code = {"cell_type": "code", "execution_count": None, "outputs": []}
    return {
        "nbformat": 4,
        "nbformat_minor": 0,
        "metadata": {"colab": {"provenance": []}, "kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "cells": [{**code, "metadata": {}, "source": dedent(cell).strip().splitlines(True)} for cell in cells],
    }


def as_bytes(cells: list[str]) -> bytes:
    return json.dumps(notebook(cells), ensure_ascii=False, indent=1).encode()


def save(path: Path, cells: list[str]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(cells))
    return path
