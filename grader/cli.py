"""The command line's grammar. `grader.commands` does the work, and imports only what each command needs."""

import difflib
import gc
import math
import os
import sys
from pathlib import Path
from typing import Any

import click
from click import Argument, Command, Option

from grader import commands
from grader.distribution import DISTRIBUTION
from grader.errors import GradeError
from grader.words.language import LANGUAGES

INTERRUPTED = 130
LIKENESS = 0.7  # of a mistyped command to the real one: `verfiy` reaches it, and `results` is not `release`
HELP_WIDTH = 120


class Number(click.FloatRange):
    """Also takes `60%`, and refuses the `nan` and `inf` that a range lets through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if isinstance(value, str):
            value = value.removesuffix("%")
        number: float = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value!r} is not a valid number.", param, ctx)
        return number


def _program(text: str) -> str:
    """Absolute, for workers in other folders. Links are kept, as a virtual environment's Python is one."""
    return os.path.abspath(text) if os.path.exists(text) else text


def _option(name: str, metavar: str, purpose: str, kind: Any = str, **settings: Any) -> Option:
    return Option([name], metavar=metavar, help=purpose, type=kind, **settings)


def _flag(name: str, purpose: str) -> Option:
    return Option([name], is_flag=True, help=purpose)


COURSE = _option("--course", "DIR", "The course (default: the nearest one upwards).", Path)
RESULTS = _option("--results", "DIR", "The results folder (default: results).", Path, default="results")
PYTHON = _option("--python", "PATH", "Run notebooks on this Python and its libraries.", _program)
NO_SANDBOX = _flag("--no-sandbox", "Run notebooks with your own rights.")
LANGUAGE = Option(
    ["--language"], type=click.Choice(LANGUAGES), help="Of all that students read (default: the course's)."
)
NAME = Argument(["name"])
URL = Argument(["url"], required=False)
YES = _flag("--yes", "Send without asking.")
NAMES = Argument(["names"], nargs=-1, metavar="[NAME]...")
SHEET_OPTIONS = [
    _option("--id-column", "TITLE", "The sheet's column that identifies students."),
    _option("--encoding", "NAME", "Of a CSV sheet (default: utf-8).", default="utf-8"),
]
RUN_OPTIONS = [
    _option("--jobs", "N", "Notebooks at a time (default: one for each core).", click.IntRange(min=1)),
    _option("--timeout", "SECONDS", "For each cell (default: 30).", Number(min=0.1)),
    _option("--junit", "FILE", "Also write JUnit XML.", Path),
    _option("--fail-under", "PERCENT", "Exit with 1 if a score is lower.", Number(min=0, max=100)),
    _option("--cluster", "ADDRESS", "Grade on this Dask scheduler's workers."),
    COURSE,
    PYTHON,
    NO_SANDBOX,
    LANGUAGE,
]
GRADING_OPTIONS: list[click.Parameter] = [
    _option("--out", "DIR", "The results folder (default: results).", Path, default="results"),
    _option("--assignment", "NAME", "Take every notebook for this assignment."),
    _option("--roster", "SHEET", "Says whose each file is, and who handed in nothing.", Path),
    *SHEET_OPTIONS,
    _flag("--groups", "Credit each hand-in to its student's group on the roster."),
    Option(["--owner"], type=click.Choice(["outer", "inner"]), help="Which of two names in a path is the student's."),
    _flag("--prune", "Drop the rows of files that are no longer there."),
    *RUN_OPTIONS,
]

# In the order of a term's work, which is how the help lists them.
COMMANDS = [
    Command(
        "doctor",
        help="Say whether this machine can grade safely.",
        callback=commands.doctor,
        params=[COURSE, PYTHON],
    ),
    Command(
        "new",
        help="Start an assignment, and a course if there is none.",
        callback=commands.new,
        params=[NAME, COURSE],
    ),
    Command(
        "import",
        help="Take an assignment over from nbgrader or otter.\n\n"
        "SOURCE is an nbgrader source folder, or otter's master notebook, folder with tests/, or autograder.zip.",
        callback=commands.import_,
        params=[Argument(["source"], type=Path), COURSE],
    ),
    Command(
        "release",
        help="Write the handouts in assignments/.\n\nWith no NAME, it writes every assignment's.",
        callback=commands.release,
        params=[
            NAMES,
            Option(["--zip", "with_zip"], is_flag=True, help="Also write dist/NAME.zip to give out."),
            COURSE,
            PYTHON,
            LANGUAGE,
        ],
    ),
    Command(
        "verify",
        help="Check the course, as its CI does.\n\nWith no NAME, it checks every assignment.",
        callback=commands.verify,
        params=[NAMES, COURSE, PYTHON, NO_SANDBOX, LANGUAGE],
    ),
    Command(
        "pull",
        help="Fetch an assignment from Canvas or Moodle, and grade it.\n\n"
        "URL is the address of its page. With none, it fetches all that it has pulled before.",
        callback=commands.pull,
        params=[
            URL,
            Option(["--results", "--out", "results"], metavar="DIR", help=RESULTS.help, type=Path, default="results"),
            _option("--assignment", "NAME", "Take every notebook for this assignment."),
            *RUN_OPTIONS,
        ],
    ),
    Command(
        "regrade",
        help="Grade the stored hand-ins again, or finish a stopped run.",
        callback=commands.regrade,
        params=[RESULTS, *RUN_OPTIONS],
    ),
    Command(
        "review",
        help="Mark in the browser what needs a person.",
        callback=commands.review,
        params=[
            RESULTS,
            _option("--port", "N", "Listen here (default: any free port).", click.IntRange(0, 65535), default=0),
            _option("--marker", "NAME", "Who gives the marks (default: your login)."),
            _option("--address", "URL", "Where your HTTPS proxy serves it, for markers' links."),
            _flag("--no-browser", "Only print the address."),
        ],
    ),
    Command(
        "push",
        help="Return scores and feedback through Canvas or Moodle.\n\nWith no URL, it does so for all that was pulled.",
        callback=commands.push,
        params=[
            URL,
            RESULTS,
            _option("--assignment", "NAME", "Send only this one's."),
            _option("--overwrite", "STUDENT", "Replace what someone gave them in the LMS.", multiple=True),
            YES,
        ],
    ),
    Command(
        "mail",
        help="Mail each student their feedback.",
        callback=commands.mail,
        params=[
            _option("--server", "HOST:PORT", "Your SMTP server (default: the last one)."),
            Option(["--from", "sender"], metavar="ADDRESS", help="Your own address (default: the last one)."),
            _option("--user", "NAME", "Your login at the server, if it needs one."),
            RESULTS,
            _option("--assignment", "NAME", "Send only this one's."),
            _option("--roster", "SHEET", "Has the addresses (default: the last roster).", Path),
            *SHEET_OPTIONS,
            _flag("--trial", "Send the first mail to yourself, and nothing to students."),
            YES,
        ],
    ),
    Command(
        "export",
        help="Fill in a gradebook that the LMS gave you.\n\nSHEET is the gradebook as you downloaded it.",
        callback=commands.export,
        params=[
            Argument(["sheet"], type=Path),
            RESULTS,
            _option("--out", "FILE", "The filled sheet.", Path, required=True),
            _option("--assignment", "NAME", "Fill only its column (default: every assignment's)."),
            _option("--column", "TITLE", "The column to fill."),
            Option(["--max", "maximum"], metavar="POINTS", type=Number(min=0.001), help="The sheet's full score."),
            _option("--feedback-zip", "FILE", "Also write the feedback, named by student.", Path),
            Option(
                ["--late-penalty"], type=click.Choice(["here", "lms"]), help="Who takes it, so that it is taken once."
            ),
            *SHEET_OPTIONS,
        ],
    ),
    Command(
        "gradescope",
        help="Build a Gradescope autograder zip.",
        callback=commands.gradescope,
        params=[
            NAME,
            _option("--out", "FILE", "The zip (default: dist/NAME-gradescope.zip).", Path),
            COURSE,
            NO_SANDBOX,
            LANGUAGE,
        ],
    ),
]


class Program(click.Group):
    """If the first word that is no option names a command, that command gets all the rest. Else the words are paths."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = self._first_word(args)
        if at is not None and args[at] in self.commands:
            return super().parse_args(ctx, [args[at], *args[:at], *args[at + 1 :]])
        if at is not None:
            self._refuse_mistyped(args[at])
        ctx.allow_interspersed_args = True
        return Command.parse_args(self, ctx, args)  # which leaves the paths in `ctx.args`

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def _first_word(self, args: list[str]) -> int | None:
        """Where it stands. An option's value is not one, so `--out review` names no command."""
        parameters = [each for command in [self, *self.commands.values()] for each in command.params]
        options = [each for each in parameters if isinstance(each, Option)]
        with_value = {name for option in options if not option.is_flag for name in option.opts}
        at = 0
        while at < len(args) and args[at] != "--":
            if not args[at].startswith("-"):
                return at
            at += 2 if args[at] in with_value else 1
        return None

    def _refuse_mistyped(self, word: str) -> None:
        if not word.isalpha() or os.path.exists(word):
            return
        alike = difflib.get_close_matches(word, [*self.commands, "--help", "--version"], n=1, cutoff=LIKENESS)
        if alike:
            raise GradeError(f"There is no command, file or folder {word}. Did you mean `grade {alike[0]}`?")


@click.group(
    "grade",
    cls=Program,
    commands=COMMANDS,
    params=GRADING_OPTIONS,
    invoke_without_command=True,
    subcommand_metavar="PATH... | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": HELP_WIDTH},
    epilog="Each command has its own --help.",
)
@click.version_option(package_name=DISTRIBUTION, message="grade %(version)s")
@click.pass_context
def program(context: click.Context, /, **options: Any) -> int:
    """Grade Jupyter notebooks.

    PATH is a folder, a notebook or an LMS's zip. Write a folder that is named like a command as ./review.
    """
    if context.invoked_subcommand:
        return 0
    if not context.args:
        context.fail("Name a command, or a PATH to grade.")
    return commands.grade(paths=[Path(each) for each in context.args], **options)


def run(arguments: list[str]) -> int:
    """Click's own `main` would exit with 1, which means a low score here, after Ctrl-C or a closed pipe."""
    try:
        with program.make_context("grade", arguments or ["--help"]) as context:
            status: int = program.invoke(context)
            return status
    except click.exceptions.Exit as done:  # after --help or --version
        return done.exit_code
    except (KeyboardInterrupt, click.Abort):
        print("\ngrade: stopped. The same command carries on from here.", file=sys.stderr)
        return INTERRUPTED
    except (click.UsageError, GradeError, OSError, UnicodeEncodeError) as error:
        print(f"grade: {_one_line(error)}", file=sys.stderr)
        return commands.FAULT


def _one_line(error: Exception) -> str:
    if isinstance(error, click.UsageError):
        command = error.ctx.command_path if error.ctx else "grade"
        return f"{error.format_message()} (see `{command} --help`)"
    if isinstance(error, OSError):
        reason = error.strerror or str(error)
        return f"{reason}: {error.filename}" if error.filename else reason
    if isinstance(error, UnicodeEncodeError):
        return f"{error.object[:200]!a} cannot be written as {error.encoding}. Run grade with PYTHONUTF8=1."
    return str(error)


def main() -> int:
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):  # the cores are shared out by notebook, among forks
        os.environ.setdefault(name, "1")
    gc.set_threshold(50_000)  # most of what we allocate is imports, which are never garbage
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    return run(sys.argv[1:])
