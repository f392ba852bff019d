"""A Gradescope autograder: building its zip, and what its `run_autograder` runs."""

import json
import os
import secrets
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import requires
from pathlib import Path
from typing import Any

from grader import files
from grader.batch.grading import OUT_OF_MEMORY
from grader.batch.receiving import Given
from grader.batch.run import Batch
from grader.checks.reason import because
from grader.course.locate import Course
from grader.course.outline import Outline
from grader.distribution import DISTRIBUTION
from grader.errors import GradeError
from grader.execute.environments.requirements import REQUIREMENTS, environment_for
from grader.execute.job import Job
from grader.execute.runner import Runner
from grader.execute.warm_client import RunnerFault
from grader.handouts.release import write_zip
from grader.pages.feedback import for_student
from grader.pages.publish import publish
from grader.record.database import Record
from grader.record.rows import CheckResult, Row
from grader.words.language import COURSE_SETTINGS, ENGLISH, assignment_texts, chosen_language, joined, speaking
from grader.words.language import gettext as _
from grader.words.wording import told

PACKAGE = Path(__file__).parent
DEFAULT_MINUTES = 10  # Gradescope's own, which it does not tell an autograder
USABLE_SHARE = 0.9  # of that time. The rest is for starting, stopping and writing the results


class OutOfTime(KeyboardInterrupt):
    """A batch keeps what it has graded, as after Ctrl-C."""


def build(assignment: Outline, out: Path, *, confined: bool, language: str | None = None) -> None:
    package = files.read_tree(PACKAGE)
    options = b"" if confined else b" --no-sandbox"
    members = {
        "setup.sh": package["authoring/templates/setup.sh"],
        "run_autograder": package["authoring/templates/run_autograder"].replace(b" OPTIONS", options),
        "requirements.txt": "\n".join(line for line in requires(DISTRIBUTION) or [] if "extra ==" not in line).encode(),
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
    patterns = ["*.[iI][pP][yY][nN][bB]*", "*.zip", *(["*.py"] if assignment.needs_no_notebook else [])]
    if not any(path.is_file() for pattern in patterns for path in (root / "submission").rglob(pattern)):
        return {"score": 0, "output": _provisional(_("It holds no .ipynb file."))}
    with tempfile.TemporaryDirectory() as out:
        files.replace(Record(Path(out)).secret_path, (root / "source" / "secret").read_bytes(), mode=0o600)
        batch = Batch(
            paths=[root / "submission"],
            out=Path(out),
            course=course,
            given=Given(student="student"),
            assignment=assignment.name,
            confined=confined,
            jobs=1,  # the container sees all its host's cores, and has the memory for one notebook
        )
        try:
            with _time_limit():
                rows = batch.run().submissions
        except OutOfTime:
            return _cut_short(publish(batch.record).submissions, assignment, _("Grading ran out of time."))
    errors = [row for row in rows if row.status == "error"]
    if fault := next((row for row in errors if row.message != OUT_OF_MEMORY), None):
        raise GradeError(fault.message)  # Gradescope then shows a failed autograder, and no score
    if errors:
        return _cut_short(rows, assignment, _("Grading ran out of memory."))
    return _results(_best(rows), assignment)


@contextmanager
def _time_limit() -> Iterator[None]:
    """Gradescope gives 0 to a run that it has to stop, and does not say that this is no verdict. So stop before it."""

    def stop(*_: object) -> None:
        raise OutOfTime

    minutes = float(os.environ.get("GRADE_MINUTES", DEFAULT_MINUTES))
    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, 60 * minutes * USABLE_SHARE)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _best(rows: list[Row]) -> Row:
    return for_student(max(rows, key=lambda row: (row.percent, bool(row.checks))))


def _cut_short(rows: list[Row], assignment: Outline, why: str) -> dict[str, Any]:
    """The points that are certain. They are final only if no other notebook could have earned more."""
    best = _best(rows)
    checks = _automatic(best)
    if checks and all(check.passed for check in checks):
        return _results(best, assignment)
    return _results(best, assignment) | {"output": _provisional(why)}


def _automatic(row: Row) -> list[CheckResult]:
    """Marked questions are left to Gradescope's own rubrics."""
    return [check for check in row.checks if because("to_be_marked") not in check.reasons]


def _provisional(why: str) -> str:
    return joined([_("NOT A FINAL GRADE: a person must look at this submission."), why])


def _results(row: Row, assignment: Outline) -> dict[str, Any]:
    """Gradescope hides the total too, for as long as it hides a test."""
    hidden = {name for name, check in assignment.imported.items() if check.has_hidden_part}
    checks, tests = _automatic(row), []
    for check in checks:
        if check.id in hidden:  # or students could probe them, by handing in again and again
            tests.append(_shown_part(check))
        tests.append(
            {
                "name": f"{check.id}: {check.label}",
                "score": check.points,
                "max_score": check.max_points,
                "status": "passed" if check.passed else "failed",
                "output": check.message,
                "output_format": "text",
                "visibility": "after_published" if check.id in hidden else "visible",
            }
        )
    is_settled = bool(checks) and not any(check.undecided for check in checks)
    return {
        "score": sum(check.points for check in checks),
        "output": _("Graded {file}.").format(file=row.file) if is_settled else _provisional(row.message),
        "output_format": "text",
        "tests": tests,
    }


def _shown_part(check: CheckResult) -> dict[str, Any]:
    """It is the same whether the hidden cases pass or fail."""
    errors = [told(each) for each in check.reasons if each.key == "test_failed"]
    return {
        "name": _("{name}: the tests that you have").format(name=check.id),
        "status": "failed" if errors else "passed",
        "output": joined(errors) or _("The hidden tests are shown when grades are published."),
        "output_format": "text",
        "visibility": "visible",
    }


def _prepare(course: Path) -> None:
    """Build the libraries and the chroot's jail, so that no submission waits for them.

    The jail is built even if Landlock works here, as submissions may run on another kind of machine.
    """
    environment = environment_for(course, None)
    with closing(Runner(private=[course / "reference"], environment=environment)) as runner:
        runner.confine_by("chroot")
        try:
            runner.run(Job(cells={}))
        except RunnerFault as fault:
            print(f"No chroot was prepared ({fault}). Each submission tries the sandboxes anew.")


def main(root: Path, options: list[str]) -> None:
    if (root / "source" / REQUIREMENTS).exists():
        os.environ["XDG_CACHE_HOME"] = str(root / "cache")  # setup.sh and a submission's run may differ in their home
    if "--prepare" in options:  # by setup.sh, whose work becomes part of the image
        _prepare(root / "source")
    else:
        results = run(root, confined="--no-sandbox" not in options)
        files.replace(root / "results" / "results.json", json.dumps(results).encode())


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]).absolute(), sys.argv[2:])
    except GradeError as fault:
        sys.exit(f"grade: {fault}")
