"""Handouts that are filled in as a student would, and run in a real kernel."""

import json
import tempfile
from pathlib import Path
from textwrap import dedent

import nbformat
from jupyter_client import KernelManager
from nbclient import NotebookClient

from grader.files import write_tree
from grader.handouts.release import notebook_bytes, released

AFRESH = """
import os, sys
for name in [name for name, each in sys.modules.items() if str(getattr(each, "__file__", "")).startswith({old!r})]:
    del sys.modules[name]
os.chdir({new!r})
sys.path_importer_cache.clear()
get_ipython().reset()
"""


class Kernel:
    """One process serves many notebooks, each with no variables and a folder of its own."""

    def __init__(self):
        self.root = tempfile.TemporaryDirectory()
        self.manager = KernelManager()
        self.manager.start_kernel(cwd=self.root.name)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=120)

    def run(self, content, files):
        """The notebook with its outputs saved."""
        folder, notebook = tempfile.mkdtemp(dir=self.root.name), nbformat.reads(content, 4)
        write_tree(Path(folder), files)
        self.client.execute_interactive(AFRESH.format(old=self.root.name, new=folder), silent=True)
        runner = NotebookClient(notebook, km=self.manager, allow_errors=True, record_timing=False)
        runner.kc = self.client
        runner.reset_execution_trackers()
        for index, cell in enumerate(notebook.cells):
            runner.execute_cell(cell, index, execution_count=runner.code_cells_executed + 1)
        return nbformat.writes(notebook).encode()

    def value(self, expression):
        """As JSON, or None if it raises."""
        asked = {"value": f"__import__('json').dumps({expression})"}
        reply = self.client.execute_interactive("", silent=True, user_expressions=asked)["content"]
        result = reply["user_expressions"]["value"]
        return json.loads(result["data"]["text/plain"][1:-1]) if result["status"] == "ok" else None

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)
        self.root.cleanup()


def filled(assignment, *answers, self_checks=True, edit=lambda source: source):
    """The handout with an answer for each stub. `edit` gives what becomes of a given cell, or None to delete it."""
    (cells,) = released(assignment).values()
    notebook, answers, kept = json.loads(notebook_bytes(cells)), list(answers), []
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        if "_self_check" in source:
            source = source if self_checks else None
        elif "YOUR CODE HERE" in source or " = ..." in source:
            source = dedent(answers.pop(0)).strip() if answers else source
        else:
            source = edit(source)
        kept += [cell | {"source": source}] * (source is not None)
    assert not answers
    return json.dumps(notebook | {"cells": kept}).encode()
