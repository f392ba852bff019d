"""Whole notebooks with their saved outputs, one a line, all model-labelled.

Many are filled-in handouts of an earlier release, whose cells stand once in shared_cells.json. Those that are not for
the bundled assignments are for the three in ../course.
"""

import json
from pathlib import Path

HERE = Path(__file__).parent
SHARED = json.loads((HERE / "shared_cells.json").read_bytes())
CASES = [json.loads(line) for path in sorted(HERE.glob("*.jsonl")) for line in path.read_bytes().splitlines()]


def content(case):
    cells = [cell | {"source": SHARED[cell["shared"]]} if "shared" in cell else cell for cell in case["cells"]]
    return json.dumps({"cells": cells}).encode()
