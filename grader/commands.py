"""One function for each command. Each returns the exit status."""

from argparse import Namespace
from contextlib import closing, suppress
from pathlib import Path
from typing import Any


def grade(options: Namespace) -> int:
    from grader.record.term import RosterFile

    roster = options.roster and RosterFile(str(options.roster.resolve()), options.id_column, options.encoding)
    about_paths = {"assignment": options.assignment, "reading": options.owner, "groups": options.groups}
    return _run(options, paths=options.paths, out=options.out, roster=roster, prune=options.prune, **about_paths)


def regrade(options: Namespace) -> int:
    return _run(options, paths=[], out=options.results)


def _run(options: Namespace, **what: Any) -> int:
    from grader import files
    from grader.batch.run import Batch
    from grader.course.locate import Course, find_course
    from grader.pages.junit import junit_xml
    from grader.pages.terminal import summarise

    batch = Batch(
        course=Course(find_course(options.course)),
        timeout=options.timeout,
        confined=not options.no_sandbox,
        python=options.python,
        language=options.language,
        jobs=options.jobs,
        cluster=options.cluster,
        **what,
    )
    results = batch.run()
    rows = [row for row in results.submissions if row.hand_in in batch.touched]
    summarise(results, rows, sum(row.hand_in in batch.graded for row in rows), batch.out)
    if options.junit:
        files.replace(options.junit, junit_xml(rows))
    if batch.faults:
        raise batch.faults[0]
    if any(row.status == "error" for row in rows):
        return 2
    return int(options.fail_under is not None and any(row.counted and row.percent < options.fail_under for row in rows))


def review(options: Namespace) -> int:
    import signal
    import webbrowser

    from grader.review.server import Review

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the views are written on the way out
    with Review(options.results, options.port, options.marker) as server, suppress(KeyboardInterrupt):
        print(f"Review at {server.url}\nEach edit is saved at once. Ctrl-C ends it.", flush=True)
        if not options.no_browser:
            webbrowser.open(server.url)
        server.serve_forever()
    return 0


def export(options: Namespace) -> int:
    from grader.gradebook.export import export
    from grader.pages.publish import publish
    from grader.record.opening import has_record, open_record

    if has_record(options.results):
        publish(open_record(options.results))  # marks.json may have been edited by hand, or a run killed
    lines = export(
        options.sheet,
        options.results,
        options.out,
        assignment=options.assignment,
        column=options.column,
        id_column=options.id_column,
        maximum=options.max,
        feedback_zip=options.feedback_zip,
        encoding=options.encoding,
    )
    print(*lines, sep="\n")
    return 0


def new(options: Namespace) -> int:
    from grader.course.locate import nearest_course
    from grader.course.scaffold import scaffold

    for path in scaffold(options.course or nearest_course() or Path(), options.name):
        print(f"Wrote {path}")
    print(f"Edit reference/{options.name}/, then run `grade release` and `grade verify`.")
    return 0


def import_(options: Namespace) -> int:
    from grader.course.importing import import_assignment
    from grader.course.locate import nearest_course

    print(*import_assignment(options.source, options.course or nearest_course() or Path()), sep="\n")
    return 0


def release(options: Namespace) -> int:
    from grader.course.handouts.release import release, release_zip
    from grader.course.locate import for_authoring, own_course
    from grader.words.language import chosen_language, speaking

    with (
        for_authoring(own_course(options.course)) as course,
        speaking(chosen_language(options.language, course.folder)),
    ):
        for assignment in course.chosen(options.names):
            print(f"Wrote {release(assignment)}")
            if options.zip:
                print(f"Wrote {release_zip(assignment)}")
    return 0


def verify(options: Namespace) -> int:
    from grader.batch.grading import Grader, Settings, Task
    from grader.course.locate import own_course
    from grader.course.verify import verify
    from grader.words.language import chosen_language, speaking

    course, status = own_course(options.course), 0
    settings = Settings(course=course, secret=b"verify", confined=not options.no_sandbox, python=options.python)
    with closing(Grader(settings)) as grader, speaking(chosen_language(options.language, course)):
        for name, faults, warnings in verify(
            grader.course, options.names, lambda notebooks, name: grader.grade(Task(notebooks, name)).row
        ):
            print(*(f"{name}: {fault}" for fault in [*warnings, *(faults or ["ok"])]), sep="\n", flush=True)
            status |= bool(faults)
    return status


def gradescope(options: Namespace) -> int:
    from grader.course.locate import Course, find_course
    from grader.gradescope import build

    assignment = Course(find_course(options.course)).outline(options.name)
    out = options.out or Path("dist", f"{options.name}-gradescope.zip")
    build(assignment, out, confined=not options.no_sandbox, language=options.language)
    print(f"Wrote {out}. It holds the solver and a secret: upload it to Gradescope, and show it to no student.")
    return 0
