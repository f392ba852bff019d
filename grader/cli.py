"""The command line's grammar. `grader.commands` does the work, and imports only what each command needs."""

import argparse
import gc
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path

from grader import commands
from grader.errors import GradeError
from grader.words.language import LANGUAGES

COMMANDS = {
    "regrade": "grade the stored hand-ins again, or finish a stopped run",
    "review": "mark in the browser what needs a person",
    "export": "fill in a gradebook that the LMS gave you",
    "new": "start an assignment, and a course if there is none",
    "import": "take an assignment over from nbgrader or otter",
    "release": "write the handouts in assignments/",
    "verify": "check the course, as its CI does",
    "gradescope": "build a Gradescope autograder zip",
}


def _number(kind: type, low: float, high: float = math.inf) -> Callable[[str], float]:
    def number(text: str) -> float:
        value: float = kind(text.removesuffix("%"))
        if not (low <= value <= high and math.isfinite(value)):
            raise argparse.ArgumentTypeError(
                f"must be {low:g} or more" + (f", and at most {high:g}" * (high < math.inf))
            )
        return value

    return number


def _program(text: str) -> str:
    """Absolute, for workers in other folders. Links are kept, as a virtual environment's Python is one."""
    return os.path.abspath(text) if os.path.exists(text) else text


def _parser(command: str | None) -> argparse.ArgumentParser:
    others = "\n".join(f"  grade {name:<11} {purpose}" for name, purpose in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog=f"grade {command}" if command else "grade",
        description=f"{COMMANDS[command].capitalize()}." if command else "Grade Jupyter notebooks.",
        epilog=None if command else f"other commands, each with its own --help:\n{others}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add, results = parser.add_argument, Path("results")
    match command:
        case None:
            add("paths", nargs="+", type=Path, metavar="PATH", help="a folder, a notebook or an LMS's zip")
            add("--out", type=Path, default=results, metavar="DIR", help="the results folder (default: results)")
            add("--assignment", metavar="NAME", help="take every notebook for this assignment")
            add("--roster", type=Path, metavar="SHEET", help="says whose each file is, and who handed in nothing")
            add("--groups", action="store_true", help="credit each hand-in to its student's group on the roster")
            add("--owner", choices=["outer", "inner"], help="which of two names in a path is the student's")
            add("--prune", action="store_true", help="drop the rows of files that are no longer there")
        case "regrade":
            add("--results", type=Path, default=results, metavar="DIR", help="(default: results)")
        case "review":
            add("--results", type=Path, default=results, metavar="DIR", help="(default: results)")
            add("--port", type=_number(int, 0, 65535), default=0, help="(default: any free one)")
            add("--marker", metavar="NAME", help="who gives the marks (default: your login)")
            add("--no-browser", action="store_true", help="only print the address")
        case "export":
            add("sheet", type=Path, metavar="SHEET", help="as you downloaded it")
            add("--results", type=Path, default=results, metavar="DIR", help="(default: results)")
            add("--out", type=Path, required=True, metavar="FILE", help="the filled sheet")
            add("--assignment", metavar="NAME", help="fill only its column (default: every assignment's)")
            add("--column", metavar="TITLE", help="the column to fill")
            add("--max", type=_number(float, 0.001), metavar="POINTS", help="the sheet's full score")
            add("--feedback-zip", type=Path, metavar="FILE", help="also write the feedback, named by student")
        case "new":
            add("name", metavar="NAME")
        case "import":
            add("source", type=Path, metavar="SOURCE", help="an nbgrader source folder, or an otter master notebook")
        case "release" | "verify":
            add("names", nargs="*", metavar="NAME", help="(default: every assignment)")
        case "gradescope":
            add("name", metavar="NAME")
            add("--out", type=Path, metavar="FILE", help="(default: dist/NAME-gradescope.zip)")
    if command in (None, "regrade"):
        add("--jobs", type=_number(int, 1), metavar="N", help="notebooks at a time (default: one for each core)")
        add("--timeout", type=_number(float, 0.1), metavar="SECONDS", help="for each cell (default: 30)")
        add("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
        add("--fail-under", type=_number(float, 0, 100), metavar="PERCENT", help="exit with 1 if a score is lower")
        add("--cluster", metavar="ADDRESS", help="grade on this Dask scheduler's workers")
    if command == "release":
        add("--zip", action="store_true", help="also write dist/NAME.zip to give out")
    if command in (None, "export"):
        add("--id-column", metavar="TITLE", help="the sheet's column that identifies students")
        add("--encoding", default="utf-8", help="of a CSV sheet (default: utf-8)")
    if command not in ("review", "export"):
        add("--course", type=Path, metavar="DIR", help="(default: the nearest course upwards)")
    if command in (None, "regrade", "verify"):
        add("--python", type=_program, metavar="PATH", help="run notebooks on this Python and its libraries")
    if command in (None, "regrade", "verify", "gradescope"):
        add("--no-sandbox", action="store_true", help="run notebooks with your own rights")
    if command in (None, "regrade", "release", "verify", "gradescope"):
        add("--language", choices=LANGUAGES, help="of all that students read (default: the course's)")
    return parser


def main() -> int:
    arguments = sys.argv[1:]
    command = arguments.pop(0) if arguments and arguments[0] in COMMANDS else None
    options = _parser(command).parse_intermixed_args(arguments or ([] if command else ["--help"]))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the cores are shared out by notebook
    gc.set_threshold(50_000)  # most of what we allocate is imports, which are never garbage
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    function = "import_" if command == "import" else command or "grade"
    try:
        status: int = getattr(commands, function)(options)
    except GradeError as error:
        print(f"grade: {error}", file=sys.stderr)
    except OSError as error:
        print(f"grade: {error.strerror or error}{f': {error.filename}' if error.filename else ''}", file=sys.stderr)
    except KeyboardInterrupt:
        print("\ngrade: stopped. The same command carries on from here.", file=sys.stderr)
        return 130
    else:
        return status
    return 2
