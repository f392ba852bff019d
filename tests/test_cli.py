"""The command line's grammar, and what the distribution declares."""

import ast
import inspect
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from corpus import as_bytes
from grader import cli, commands, doctor
from grader.distribution import DISTRIBUTION
from grader.files import write_tree
from support import RIGHT, ROOT, grade

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
ONLY_ON_SOME_PLATFORMS = {"py_landlock", "pyseccomp"}  # each is named like its distribution
NEVER_IMPORTED = {"nbval", "pytest", "scikit-learn", "seaborn"}  # pyproject.toml says why each is there


@pytest.fixture
def understood(monkeypatch, tmp_path):
    """The command that a line calls, and its arguments. They must be those of the real function."""
    monkeypatch.chdir(tmp_path)
    calls = []

    def recorder(name, function):
        def record(**arguments):
            left_over = inspect.signature(function).bind(**arguments).arguments.get("options")
            assert left_over is None or left_over.keys() == commands.RunOptions.__required_keys__
            calls.append((name, arguments))
            return 0

        return record

    monkeypatch.setattr(commands, "grade", recorder("grade", commands.grade))
    for command in cli.COMMANDS:
        monkeypatch.setattr(command, "callback", recorder(command.name, command.callback))

    def understand(line):
        assert cli.run(shlex.split(line, comments=True)) == 0, line
        (call,) = calls
        calls.clear()
        return call

    return understand


@pytest.mark.parametrize(
    ("line", "command", "expected"),
    [
        ("in", "grade", {"paths": [Path("in")], "out": Path("results"), "jobs": None, "no_sandbox": False}),
        ("--jobs 2 a --prune b --out=c", "grade", {"paths": [Path("a"), Path("b")], "jobs": 2, "out": Path("c")}),
        ("in --fail-under 60% --timeout 2.5", "grade", {"fail_under": 60, "timeout": 2.5}),
        ("in --fail-under 0", "grade", {"fail_under": 0}),
        ("in --roster r.csv --id-column ID --encoding cp932", "grade", {"id_column": "ID", "encoding": "cp932"}),
        ("in --junit r.xml --cluster tls://h:1 --no-sandbox", "grade", {"junit": Path("r.xml"), "no_sandbox": True}),
        ("./review", "grade", {"paths": [Path("review")]}),
        ("in review", "grade", {"paths": [Path("in"), Path("review")]}),
        ("--out review in", "grade", {"paths": [Path("in")], "out": Path("review")}),
        ("-- review --odd", "grade", {"paths": [Path("review"), Path("--odd")]}),
        ("--course . verify", "verify", {"course": Path(), "names": ()}),
        ("--no-sandbox --course=new verify a --language ja b", "verify", {"course": Path("new"), "names": ("a", "b")}),
        ("release --zip review", "release", {"names": ("review",), "with_zip": True}),
        ("--results new regrade", "regrade", {"results": Path("new")}),
        ("review --port 8765 --no-browser", "review", {"port": 8765, "no_browser": True}),
        ("--out f.csv export g.csv --max 20", "export", {"sheet": Path("g.csv"), "out": Path("f.csv"), "maximum": 20}),
        ("new verify", "new", {"name": "verify", "course": None}),
        ("import source/ps1 --course c", "import", {"source": Path("source/ps1")}),
        ("gradescope hw --out a.zip", "gradescope", {"name": "hw", "out": Path("a.zip")}),
        ("doctor --python python3", "doctor", {"python": "python3"}),
    ],
)
def test_options_may_stand_anywhere(understood, line, command, expected):
    called, arguments = understood(line)
    assert called == command
    assert {name: arguments[name] for name in expected} == expected


def test_every_line_in_the_manuals_examples_is_understood(understood):
    manual = "".join(page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
    examples = "".join(re.findall(r"^```(?:sh|console)\n(.*?)^```", manual, re.DOTALL | re.MULTILINE))
    lines = re.findall(r"^(?:\$ )?(?:\.venv/bin/)?grade (?!--help|--version|\d)([^&|>\n]+)", examples, re.MULTILINE)
    called = {understood(line)[0] for line in lines}
    assert called >= {"grade", "new", "release", "review", "export"}


def test_a_folder_that_is_almost_named_like_a_command_is_graded(understood):
    Path("reviews").mkdir()
    assert understood("reviews")[1]["paths"] == [Path("reviews")]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("relase --zip", "Did you mean `grade release`?"),
        ("--course . verfiy", "Did you mean `grade verify`?"),
        ("help", "Did you mean `grade --help`?"),
        ("results", "There is no file or folder results."),
        ("--prune", "Name a command, or a PATH"),
        ("in --job 2", "--jobs"),
        ("in --jobs 0", "--jobs"),
        ("in --fail-under 101%", "--fail-under"),
        ("in --fail-under nan", "--fail-under"),
        ("in --timeout inf", "--timeout"),
        ("in --language xx", "'ja'"),
        ("--prune verify", "`grade verify --help`"),
        ("export sheet.csv", "--out"),
        ("new", "NAME"),
    ],
)
def test_a_slip_on_the_command_line_gets_one_line(line, said, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert cli.run(line.split()) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert message.startswith("grade: ") and said in message


@pytest.mark.parametrize(("fault", "status"), [(KeyboardInterrupt(), 130), (BrokenPipeError(32, "Broken pipe"), 2)])
def test_a_stop_is_never_reported_as_a_low_score(monkeypatch, fault, status):
    def stop(**_):
        raise fault

    monkeypatch.setattr(commands, "grade", stop)
    assert cli.run(["in"]) == status


def test_doctor_prints_its_findings_and_fails_on_an_unfit_machine(capsys):
    lines, can_grade = doctor.examine(None, "no-such-python")
    assert not can_grade
    assert cli.run(["doctor", "--python", "no-such-python"]) == 2
    assert capsys.readouterr().out.splitlines() == lines


@pytest.mark.parametrize("arguments", [[], ["-h"], ["--help"]])
def test_help_lists_every_command_and_grading_option(arguments, capsys):
    assert cli.run(arguments) == 0
    listed = re.findall(r"^  (\S+)", capsys.readouterr().out, re.MULTILINE)
    assert set(listed) >= {each.name for each in cli.COMMANDS} | {each.opts[0] for each in cli.GRADING_OPTIONS}


def test_help_imports_no_library_but_click():
    code = "import sys; had = set(sys.modules); from grader import cli; cli.run([]); print(*set(sys.modules) - had)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1].split()
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"grader", "click"}


def test_the_version_is_printed_and_recorded_with_each_grade(row_of):
    assert PROJECT["name"] == DISTRIBUTION
    assert grade("--version").stdout == f"grade {PROJECT['version']}\n"
    assert row_of("chapter8", *RIGHT).versions["grade"] == PROJECT["version"]


@pytest.mark.slow
def test_a_folder_that_is_named_like_a_command_is_graded(tmp_path):
    write_tree(tmp_path, {"review/chapter8.ipynb": as_bytes(RIGHT)})
    grade("--fail-under", "100%", "./review", cwd=tmp_path)
    assert (tmp_path / "results/grades.csv").exists()


def imported_modules():
    for path in (ROOT / "grader").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def test_the_libraries_that_are_declared_are_those_that_are_imported():
    libraries = {name.partition(".")[0] for name in imported_modules()} - sys.stdlib_module_names - {"grader"}
    libraries.remove("torch")  # by its patch, once a notebook has imported it
    homes = packages_distributions() | {name: [name] for name in ONLY_ON_SOME_PLATFORMS}
    imported = {canonicalize_name(homes[name][0]) for name in libraries}
    declared = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["cluster"]
    assert {canonicalize_name(Requirement(line).name) for line in declared} == imported | NEVER_IMPORTED


def test_no_pattern_repeats_a_group_possessively():
    """Debian 12's Python 3.11.2 misreads `(?:…)++`. An atomic group, `(?>(?:…)+)`, means the same."""
    sources = {path.name: path.read_text("utf-8") for path in (ROOT / "grader").rglob("*.py")}
    assert [name for name, text in sources.items() if re.search(r"\)[*+?]\+", text)] == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, any file name can be written")
def test_a_name_that_the_locale_lacks_is_not_taken_for_a_damaged_record(tmp_path):
    write_tree(tmp_path, {"in/José/chapter8.ipynb": as_bytes(RIGHT), "sheet.csv": "ID\nJosé\n".encode()})
    grade("in", cwd=tmp_path)
    shutil.rmtree(tmp_path / "results/feedback")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = grade("export", "sheet.csv", "--out", "filled.csv", cwd=tmp_path, status=commands.FAULT, **locale)
    assert "PYTHONUTF8=1" in done.stderr
