"""A Gradescope autograder: building its zip, and what its `run_autograder` runs."""

import json
import os
import secrets
import sys
import tempfile
from importlib.metadata import requires
from pathlib import Path
from typing import Any

from grader import files
from grader.batch.run import Batch
from grader.checks.reason import because
from grader.course.handouts.release import write_zip
from grader.course.locate import Course
from grader.course.outline import Outline
from grader.errors import GradeError
from grader.execute.requirements import REQUIREMENTS, environment_for
from grader.pages.retelling import for_student
from grader.record.database import Record
from grader.record.rows import Row
from grader.words.language import COURSE_SETTINGS, ENGLISH, assignment_texts, chosen_language, joined, speaking
from grader.words.language import gettext as _

PACKAGE = Path(__file__).parent


def build(assignment: Outline, out: Path, *, confined: bool, language: str | None = None) -> None:
    package = files.read_tree(PACKAGE)
    options = b"" if confined else b" --no-sandbox"
    members = {
        "setup.sh": package["course/templates/setup.sh"],
        "run_autograder": package["course/templates/run_autograder"].replace(b" OPTIONS", options),
        "requirements.txt": "\n".join(line for line in requires("grade") or [] if "extra ==" not in line).encode(),
        "secret": secrets.token_hex(32).encode(),
    }
    members |= {f"grader/{name}": content for name, content in package.items()}
    members |= {
        f"reference/{assignment.name}/{name}": data for name, data in files.read_tree(assignment.folder).items()
    }
    if (libraries := assignment.folder.parents[1] / REQUIREMENTS).exists():
        members[REQUIREMENTS] = libraries.read_bytes()
    if (language := chosen_language(language, assignment.folder.parents[1])) != ENGLISH:
        assignment_texts(assignment.folder, language)  # a slip in the catalogue shows now, and not to a student
        members[COURSE_SETTINGS] = f'language = "{language}"\n'.encode()
    write_zip(out, members)


def run(root: Path, *, confined: bool) -> dict[str, Any]:
    course = Course(root / "source")
    (assignment,) = course.working()
    language = chosen_language(None, course.folder)
    with speaking(language, assignment_texts(assignment.folder, language)):
        return _run(root, course, assignment, confined=confined)


def _run(root: Path, course: Course, assignment: Outline, *, confined: bool) -> dict[str, Any]:
    if not any(path.is_file() for path in (root / "submission").rglob("*.[iI][pP][yY][nN][bB]*")) and not any(
        (root / "submission").rglob("*.zip")
    ):
        return {"score": 0, "output": _provisional(_("It holds no .ipynb file."))}
    with tempfile.TemporaryDirectory() as out:
        files.replace(Record(Path(out)).secret_path, (root / "source" / "secret").read_bytes(), mode=0o600)
        batch = Batch(
            paths=[root / "submission"],
            out=Path(out),
            course=course,
            student="student",
            assignment=assignment.name,
            confined=confined,
        )
        rows = batch.run().submissions
    if error := next((row for row in rows if row.status == "error"), None):
        raise GradeError(error.message)  # Gradescope then shows a failed autograder, and no score
    return _results(for_student(max(rows, key=lambda row: (row.percent, bool(row.checks)))))


def _provisional(why: str) -> str:
    return joined([_("NOT A FINAL GRADE: a person must look at this submission."), why])


def _results(row: Row) -> dict[str, Any]:
    """Marked questions are left to Gradescope's own rubrics."""
    checks = [check for check in row.checks if because("to_be_marked") not in check.reasons]
    is_settled = bool(checks) and not any(check.undecided for check in checks)
    return {
        "score": sum(check.points for check in checks),
        "output": _("Graded {file}.").format(file=row.file) if is_settled else _provisional(row.message),
        "output_format": "text",
        "tests": [
            {
                "name": f"{check.id}: {check.label}",
                "score": check.points,
                "max_score": check.max_points,
                "status": "passed" if check.passed else "failed",
                "output": check.message,
                "output_format": "text",
                "visibility": "visible",
            }
            for check in checks
        ],
    }


def main(root: Path, options: list[str]) -> None:
    if (root / "source" / REQUIREMENTS).exists():
        os.environ["XDG_CACHE_HOME"] = str(root / "cache")  # setup.sh and a submission's run may differ in their home
    if "--prepare" in options:  # by setup.sh, so that the libraries are part of the image
        environment_for(root / "source", None)
    else:
        results = run(root, confined="--no-sandbox" not in options)
        files.replace(root / "results" / "results.json", json.dumps(results).encode())


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]).absolute(), sys.argv[2:])
    except GradeError as fault:
        sys.exit(f"grade: {fault}")
