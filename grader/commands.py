"""One function for each command. Each returns the exit status."""

from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from grader.errors import GradeError

if TYPE_CHECKING:
    from grader.batch.run import Batch
    from grader.intake.layout import Reading
    from grader.record.evidence import Evidence
    from grader.record.rows import Row
    from grader.record.term import RosterFile

DONE = 0
FELL_SHORT = 1  # a score under --fail-under, or a course that does not verify
FAULT = 2


class RunOptions(TypedDict):
    """What `grade PATH` and `grade regrade` share."""

    course: Path | None
    jobs: int | None
    timeout: float | None
    cluster: str | None
    python: str | None
    no_sandbox: bool
    language: str | None
    junit: Path | None
    fail_under: float | None


def grade(
    *,
    paths: list[Path],
    out: Path,
    assignment: str | None,
    roster: Path | None,
    id_column: str | None,
    encoding: str,
    groups: bool,
    owner: "Reading | None",
    prune: bool,
    **options: Unpack[RunOptions],
) -> int:
    from grader.batch.receiving import Given

    batch = _batch(paths, out, options)
    batch.assignment = assignment
    batch.given = Given(roster=_roster(roster, id_column, encoding), reading=owner, groups=groups, prune=prune)
    return _run(batch, options["junit"], options["fail_under"])


def _roster(path: Path | None, id_column: str | None, encoding: str) -> "RosterFile | None":
    from grader.record.term import RosterFile

    return RosterFile(str(path.resolve()), id_column, encoding) if path else None


def pull(*, url: str | None, results: Path, assignment: str | None, **options: Unpack[RunOptions]) -> int:
    from grader.batch.pulling import fetched

    batch = _batch([], results, options)
    if assignment:
        batch.course.outline(assignment)
    batch.pulls, batch.faults = fetched(url, results.resolve(), assignment)
    return _run(batch, options["junit"], options["fail_under"])


def push(*, url: str | None, results: Path, assignment: str | None, overwrite: Sequence[str], yes: bool) -> int:
    from grader.record.opening import open_record
    from grader.returning.push import Push

    return DONE if Push(open_record(results), overwrite).run(url, assignment, yes=yes) else FAULT


def mail(
    *,
    results: Path,
    assignment: str | None,
    roster: Path | None,
    id_column: str | None,
    encoding: str,
    trial: bool,
    yes: bool,
    **mailing: str | None,
) -> int:
    from grader.record.opening import open_record
    from grader.returning.mail import Mail

    letters = Mail(open_record(results), _roster(roster, id_column, encoding), assignment)
    return DONE if letters.run(mailing, trial=trial, yes=yes) else FAULT


def regrade(*, results: Path, **options: Unpack[RunOptions]) -> int:
    return _run(_batch([], results, options), options["junit"], options["fail_under"])


def _batch(paths: list[Path], out: Path, options: RunOptions) -> "Batch":
    from grader.batch.run import Batch
    from grader.course.locate import Course, find_course

    return Batch(
        paths=paths,
        out=out,
        course=Course(find_course(options["course"]), python=options["python"]),
        timeout=options["timeout"],
        confined=not options["no_sandbox"],
        python=options["python"],
        language=options["language"],
        jobs=options["jobs"],
        cluster=options["cluster"],
    )


def _run(batch: "Batch", junit: Path | None, fail_under: float | None) -> int:
    from grader import files
    from grader.pages.junit import junit_xml
    from grader.pages.terminal import summarise

    results = batch.run()
    rows = [row for row in results.submissions if row.hand_in in batch.touched]
    summarise(results, rows, sum(row.hand_in in batch.graded for row in rows), batch.out)
    if junit:
        files.replace(junit, junit_xml(rows))
    if batch.faults:
        raise GradeError("\ngrade: ".join(map(str, batch.faults)))
    if any(row.status == "error" for row in rows):
        return FAULT
    if fail_under is not None and any(row.counted and row.percent < fail_under for row in rows):
        return FELL_SHORT
    return DONE


def review(*, results: Path, port: int, marker: str | None, address: str | None, no_browser: bool) -> int:
    import signal
    import webbrowser

    from grader.review.server import Review

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the views are written on the way out
    with closing(Review(results, port, marker, address)) as server, suppress(KeyboardInterrupt):
        print(f"Review at {server.url}\nEach edit is saved at once. Ctrl-C ends it.", flush=True)
        if not no_browser:
            webbrowser.open(server.url)
        server.serve()
    return DONE


def export(
    *,
    sheet: Path,
    results: Path,
    out: Path,
    assignment: str | None,
    column: str | None,
    id_column: str | None,
    maximum: float | None,
    feedback_zip: Path | None,
    late_penalty: str | None,
    encoding: str,
) -> int:
    from grader.gradebook.export import export
    from grader.pages.publish import publish
    from grader.record.opening import has_record, open_record, state_late_policy

    if late_penalty:
        state_late_policy(open_record(results), assignment, lms_deducts=late_penalty == "lms")
    if has_record(results):
        publish(open_record(results))  # marks.json may have been edited by hand, or a run killed
    lines = export(
        sheet,
        results,
        out,
        assignment=assignment,
        column=column,
        id_column=id_column,
        maximum=maximum,
        feedback_zip=feedback_zip,
        encoding=encoding,
    )
    print(*lines, sep="\n")
    return DONE


def doctor(*, course: Path | None, python: str | None) -> int:
    from grader.doctor import examine

    lines, can_grade = examine(course, python)
    print(*lines, sep="\n")
    return DONE if can_grade else FAULT


def new(*, name: str, course: Path | None) -> int:
    from grader.authoring.scaffold import scaffold
    from grader.course.locate import nearest_course

    for path in scaffold(course or nearest_course() or Path(), name):
        print(f"Wrote {path}")
    print(f"Edit reference/{name}/, then run `grade release` and `grade verify`.")
    return DONE


def import_(*, source: Path, course: Path | None) -> int:
    from grader.authoring.importing.command import import_assignment
    from grader.course.locate import nearest_course

    print(*import_assignment(source, course or nearest_course() or Path()), sep="\n")
    return DONE


def release(
    *, names: Sequence[str], with_zip: bool, course: Path | None, python: str | None, language: str | None
) -> int:
    from grader.course.locate import for_authoring, own_course
    from grader.handouts.release import NO_HANDOUT, release
    from grader.words.language import chosen_language, speaking

    folder = own_course(course)
    with for_authoring(folder, python) as opened, speaking(chosen_language(language, folder)):
        assignments = opened.chosen(names)
        for path in release([each for each in assignments if each.has_handout], with_zip=with_zip):
            print(f"Wrote {path}")
    for name in (each.name for each in assignments if not each.has_handout):
        print(f"{name}: {NO_HANDOUT}")
    return DONE


def verify(
    *, names: Sequence[str], course: Path | None, python: str | None, no_sandbox: bool, language: str | None
) -> int:
    from grader.authoring.verify import verify
    from grader.batch.grading import Grader, Settings, Task
    from grader.course.locate import own_course
    from grader.words.language import chosen_language, speaking

    folder = own_course(course)
    settings = Settings(course=folder, secret=b"verify", confined=not no_sandbox, python=python)
    status = DONE
    with closing(Grader(settings)) as grader, speaking(chosen_language(language, folder)):

        def grade_one(notebooks: dict[str, bytes], name: str, files: dict[str, bytes]) -> tuple["Row", "Evidence"]:
            outcome = grader.grade(Task(notebooks, name, files))
            return outcome.row, outcome.judged.evidence

        findings = verify(grader.course, names, grade_one, grader.judge.passes, grader.runner.environment)
        for name, faults, warnings in findings:
            for line in [*warnings, *(faults or ["ok"])]:
                print(f"{name}: {line}", flush=True)
            if faults:
                status = FELL_SHORT
    return status


def gradescope(*, name: str, out: Path | None, course: Path | None, no_sandbox: bool, language: str | None) -> int:
    from grader.course.locate import Course, find_course
    from grader.gradescope import build

    assignment = Course(find_course(course)).outline(name)
    out = out or Path("dist", f"{name}-gradescope.zip")
    build(assignment, out, confined=not no_sandbox, language=language)
    print(f"Wrote {out}. It holds the solver and a secret: upload it to Gradescope, and show it to no student.")
    return DONE
