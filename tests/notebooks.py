"""Cells and notebooks as nbgrader and otter keep them."""

import json
from textwrap import dedent


def cell(kind, source, **metadata):
    node = {"cell_type": kind, "source": dedent(source).strip("\n"), "metadata": metadata}
    return node | ({"outputs": [], "execution_count": None} if kind == "code" else {})


def code(source, value=None, **metadata):
    shown = {"output_type": "execute_result", "data": {"text/plain": value}, "metadata": {}, "execution_count": 1}
    return cell("code", source, **metadata) | {"outputs": [shown] if value else []}


def text(source):
    return cell("markdown", source)


def raw(source):
    return cell("raw", source)


def role(name, source, kind="code", **roles):
    return cell(kind, source, nbgrader={"grade_id": name, "schema_version": 3, **roles})


def write(path, cells, **metadata):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}), "utf-8")
    return path
