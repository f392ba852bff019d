"""`grade new`: a small assignment that works, and a course around it if there is none."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path

from grader.course.locate import for_authoring, is_course
from grader.course.outline import SOLUTION
from grader.distribution import DISTRIBUTION
from grader.errors import GradeError
from grader.files import write_tree
from grader.handouts.release import notebook_bytes, release
from grader.intake.notebook import Cell

TEMPLATES = Path(__file__).with_name("templates")
COURSE_FILES = {"README.md": "README.md", ".gitignore": "gitignore", ".github/workflows/course.yml": "course.yml"}
LESSON = [
    ("markdown", "# Fitting a line\n\nA spring was measured under twelve loads."),
    (
        "code",
        "import numpy as np\nimport pandas as pd\n\nfrom grader import check, test\n\n%cd data\n"
        'spring = pd.read_csv("spring.csv")',
    ),
    ("markdown", "**Task 1.** Fit length = $a$ · load + $b$ by least squares, and store $(a, b)$ in `line`."),
    ("code", 'line = np.polyfit(spring.load, spring.length, 1)  # SOLUTION\ncheck("line", points=6)'),
    ("markdown", "**Task 2.** Write `length_at(load)`. It must raise `ValueError` for a negative load."),
    (
        "code",
        """def length_at(load):
    ### BEGIN SOLUTION
    if load < 0:
        raise ValueError("a load cannot be negative")
    return line[0] * load + line[1]
    ### END SOLUTION""",
    ),
    (
        "code",
        """import pytest


@test(points=2)
def follows_the_line():
    assert length_at(10) == pytest.approx(10 * line[0] + line[1])


@test(points=2, hidden=True)
def rejects_negative_loads():
    with pytest.raises(ValueError):
        length_at(-1)""",
    ),
]
LENGTHS = [2.9, 5.2, 6.8, 9.4, 10.7, 13.3, 14.6, 17.4, 18.9, 21.5, 22.7, 25.3]
DATA = "load,length\n" + "".join(f"{load},{length}\n" for load, length in enumerate(LENGTHS, 1))


def scaffold(course: Path, name: str) -> list[Path]:
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise GradeError(f"{name!r} cannot name an assignment. Use letters, digits, _ and -.")
    for taken in (course / "reference" / name, course / "assignments" / name):
        if taken.exists():
            raise GradeError(f"{taken} already exists.")
    new = {
        f"reference/{name}/data/spring.csv": DATA.encode(),
        f"reference/{name}/{SOLUTION}": notebook_bytes([Cell(0, kind, source) for kind, source in LESSON]),
    }
    new |= course_files(course)
    write_tree(course, new)
    with for_authoring(course) as opened:
        return [*(course / path for path in new), *release([opened.load(name)])]


def course_files(course: Path) -> dict[str, bytes]:
    """What a folder lacks of a new course. Nothing if it is a course already."""
    if is_course(course):
        return {}
    lacking = {path: name for path, name in COURSE_FILES.items() if not (course / path).exists()}
    origin = _installed_from().encode()
    return {path: (TEMPLATES / name).read_bytes().replace(b"INSTALLED_FROM", origin) for path, name in lacking.items()}


def _installed_from() -> str:
    """The requirement that installs this very version elsewhere, if it came from a public git address."""
    origin = json.loads(distribution(DISTRIBUTION).read_text("direct_url.json") or "{}")
    if "vcs_info" in origin and re.fullmatch(r"https://[\w./-]+", origin["url"]):
        return f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return ""
