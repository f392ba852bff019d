"""One small assignment for each way in which a right or a wrong notebook can look like the other."""

import json

import pytest

from support import ROOT, course_of, lesson, task

CORPUS = json.loads((ROOT / "tests/corpus/small_assignments.json").read_bytes())
IMPORTS = "import math\nimport numpy as np\nimport pandas as pd\nfrom grader import *\n"


@pytest.fixture(scope="module")
def grader(tmp_path_factory):
    files = {}
    for name, parts in CORPUS["assignments"].items():
        files[f"{name}/solver.py"] = IMPORTS + parts["solver"]
        files |= {f"{name}/solution.ipynb": lesson(*parts["lesson"])} if "lesson" in parts else {}
        files |= {f"{name}/data/{file}": text for file, text in parts.get("data", {}).items()}
    with course_of(tmp_path_factory.mktemp("course"), files) as grader:
        yield grader


@pytest.mark.parametrize("case", CORPUS["cases"], ids=lambda case: case["title"])
def test_verdict(grader, case):
    saved = case["saved"] and {int(cell): text for cell, text in case["saved"].items()}
    row = grader.grade(task(lesson(*case["cells"], saved=saved), case["assignment"])).row
    assert (row.status, row.score) == (case["status"], case["score"]), row.checks
