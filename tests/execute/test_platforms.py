"""What must hold on Linux, macOS and Windows alike. `test_wine.py` runs this file on a Windows Python."""

import csv
import json
import re
import subprocess
import sys
import urllib.request
import zipfile
from contextlib import closing, contextmanager, suppress

import psutil
import pytest

from corpus import as_bytes, save
from grader import files
from grader.execute.job import Job
from grader.execute.runner import Runner
from grader.execute.warm.watch import Watch
from grader.limits import Limits
from support import (
    GRADE,
    RIGHT,
    ROOT,
    SWAPPED,
    by_student,
    errors,
    eventually,
    grade,
    lesson,
    printed,
    run,
    scores,
    solved,
    zipped,
)

pytestmark = pytest.mark.slow

IS_WINDOWS = sys.platform == "win32"
UNCONFINED = ["--no-sandbox"] if IS_WINDOWS else []
only_windows = pytest.mark.skipif(not IS_WINDOWS, reason="only Windows does this")

# Each student's status and score, and the checks that did not pass.
EXAMPLE_CLASS = {
    "colab_habits": ("graded", 10, []),
    "colours_swapped": ("graded", 6, ["predictions"]),
    "cut_short": ("unreadable", None, []),
    "doubled_step": ("graded", 5, ["w_descent", "predictions_descent"]),
    "empty_page": ("graded", 10, []),
    "fisher": ("graded", 0, ["w", "predictions"]),
    "needs_a_package": ("review", None, ["w_qr", "predictions_qr"]),
    "not_standardised": ("graded", 0, ["w", "predictions"]),
    "own_names": ("graded", 10, []),
    "typed_in": ("graded", 0, ["w", "predictions"]),
}


@pytest.fixture(scope="module")
def runner():
    with closing(Runner(confined=not IS_WINDOWS)) as runner:
        yield runner


@contextmanager
def started(*arguments):
    """The installed command. What is left of it at the end is killed."""
    with subprocess.Popen([GRADE, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            kill(family_of(process))


def family_of(process):
    with suppress(psutil.Error):
        return [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    return []


def command_of(process):
    """Empty if it has ended since it was listed."""
    with suppress(psutil.Error):
        return process.cmdline()
    return []


def kill(processes):
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def test_the_example_class_gets_the_same_grades_everywhere(tmp_path):
    grade(ROOT / "examples/submissions", "--out", tmp_path, *UNCONFINED)
    found = {
        student: (row["status"], row["score"], [check["id"] for check in row["checks"] if not check["passed"]])
        for student, row in by_student(tmp_path).items()
    }
    assert found == EXAMPLE_CLASS
    sandbox = by_student(tmp_path)["fisher"]["sandbox"]
    assert sandbox == "none" if IS_WINDOWS else "self-test passed" in sandbox


def test_an_assignment_is_started_and_released_in_folders_with_japanese_names(tmp_path):
    course = tmp_path / "線形代数 #1 100%"
    course.mkdir()
    grade("new", "ばね", cwd=course)
    grade("release", "--zip", cwd=course)
    with zipfile.ZipFile(course / "dist/ばね.zip") as handout:
        (name,) = [name for name in handout.namelist() if name.endswith("ばね.ipynb")]
        assert b"polyfit" not in handout.read(name)


def test_a_class_is_graded_exported_and_marked_in_folders_with_japanese_names(tmp_path):
    course = tmp_path / "線形代数 #1 100%"
    save(course / "提出/佐藤/chapter8.ipynb", ["print('日本語')", *RIGHT])
    grade("提出", "--course", ROOT, "--out", "結果", *UNCONFINED, cwd=course)
    assert scores(course / "結果") == {"佐藤": 10}
    page = course / "結果" / by_student(course / "結果")["佐藤"]["feedback"]
    assert "<pre>日本語" in page.read_text("utf-8")

    (course / "名簿.csv").write_text("Username,chapter8\n佐藤,\n", "utf-8")
    grade("export", "名簿.csv", "--results", "結果", "--out", "成績.csv", "--feedback-zip", "返却.zip", cwd=course)
    assert list(csv.reader((course / "成績.csv").read_text("utf-8-sig").splitlines()))[1] == ["佐藤", "10"]
    with zipfile.ZipFile(course / "返却.zip") as feedback:
        assert ["<pre>日本語" in feedback.read(name).decode() for name in feedback.namelist()] == [True]

    with started("review", "--no-browser", "--results", course / "結果") as server:
        url = re.search(r"http://127\.0\.0\.1:(\d+)/\S+", server.stdout.readline())
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        request = json.dumps({"view": "search", "text": "佐藤"}).encode()
        assert "佐藤" in opener.open(url[0] + "desk", request).read().decode()
        grade("review", "--no-browser", "--results", course / "結果", "--port", url[1], status=2)


def test_an_nbgrader_assignment_is_imported_and_graded(tmp_path):
    notebook = json.loads(lesson("def double(x):\n" + solved("    return 2 * x"), "assert double(2) == 4"))
    roles = [{"grade_id": "double", "solution": True}, {"grade_id": "doubles", "grade": True, "points": 2}]
    for cell, role in zip(notebook["cells"], roles, strict=True):
        cell["metadata"] = {"nbgrader": role}
    files.write_tree(tmp_path, {"source/ps1/ps1.ipynb": json.dumps(notebook).encode()})
    assert "Tests: 1, worth 2" in grade("import", "source/ps1", "--course", "course", cwd=tmp_path).stdout
    save(tmp_path / "in/ann/ps1.ipynb", ["def double(x):\n    return x + x", "assert double(2) == 4"])
    grade("in", "--course", "course", *UNCONFINED, cwd=tmp_path)
    assert scores(tmp_path / "results") == {"ann": 2}


def test_a_zip_may_hold_names_that_windows_forbids(tmp_path):
    cells = ["assert open('why?.csv').read() == '1'", *RIGHT]
    members = {"ann/chapter8.ipynb": as_bytes(cells), "ann/why?.csv": "1", "ann/aux.py": "", "ann/C:x.py": ""}
    (tmp_path / "class.zip").write_bytes(zipped(members | {"b*b/chapter8.ipynb": as_bytes(SWAPPED)}))
    grade(tmp_path / "class.zip", "--out", tmp_path / "out", *UNCONFINED)
    assert scores(tmp_path / "out") == {"ann": 10, "b*b": 6}
    assert "Error" not in (tmp_path / "out" / by_student(tmp_path / "out")["ann"]["feedback"]).read_text("utf-8")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("import time; time.sleep(200)", "more than 1 s"),
        ("import time\nend = time.process_time() + 20\nwhile time.process_time() < end: pass", "more than 1 s"),
        ("import os; os._exit(1)", "crashed"),
        ("import faulthandler; faulthandler._sigsegv()", "crashed"),
    ],
    ids=["sleeping", "computing", "exit", "crash"],
)
def test_a_time_out_or_a_crash_costs_only_its_cell(runner, cell, message):
    result = run(runner, "before = 1", cell, "print(before)", cell_seconds=1)
    assert (printed(result), list(errors(result))) == ("1\n", [2])
    assert message in errors(result)[2]


@pytest.mark.parametrize(
    ("load", "used", "quiet_for", "waits"),
    [(100, 0, 0, True), (100, 0.01, 60, True), (100, 0, 60, False), (10, 0.001, 0, False)],
    ids=["starved", "slowed", "asleep on a busy machine", "polling on an idle machine"],
)
def test_off_linux_only_a_busy_machine_stops_a_cells_clock(monkeypatch, load, used, quiet_for, waits):
    monkeypatch.setattr(psutil, "cpu_percent", lambda: load)
    watch = Watch(None, None, Limits(), lambda: False)
    watch.computed_at -= quiet_for
    assert watch._seems_to_wait(used) == waits


HABITS = {
    "a Drive folder": "assert os.path.isdir('/content/drive/MyDrive') and Path('/content/drive/MyDrive').is_dir()",
    "a Drive file": "assert os.path.exists('/content/drive/MyDrive/a.csv') and os.path.isfile('drive/MyDrive/a.csv')",
    "listing Drive": "assert [path.name for path in Path('/content/drive/MyDrive').iterdir()] == ['a.csv']",
    "a Windows path": r"assert open(r'C:\Users\ann\Downloads\a.csv').read() == '1'",
    "writing elsewhere": r"open(r'D:\out.txt', 'w').close(); assert os.path.exists('out.txt')",
    "its own folder": "os.mkdir('own'); assert os.listdir(Path('own').resolve().as_posix()) == []",
    "a library's folder": "import importlib.metadata; assert importlib.metadata.version('numpy')",
    "an installer": "said = !pip install cvxopt\nassert said == ['pip is skipped in grading.']",
    "a read-only file": "open('f', 'w').close(); os.chmod('f', 0o400)",
    "awaiting": "import asyncio; await asyncio.sleep(0)",
    "joblib": "from joblib import *; assert Parallel(n_jobs=2)(delayed(abs)(n) for n in (-1, -2)) == [1, 2]",
    "a process pool": "import concurrent.futures as f\nwith f.ProcessPoolExecutor(2) as p: p.submit(abs, 1).result()",
}


@pytest.mark.parametrize("name", HABITS)
def test_habit(runner, name):
    cells = {1: "import os\nfrom pathlib import Path", 2: HABITS[name], 3: "print('done')"}
    result = runner.run(Job(cells=cells, files={"a.csv": b"1"}))
    assert (errors(result), printed(result)) == ({}, "done\n")


def test_a_process_that_left_its_group_and_lost_its_parent_ends_with_the_run(runner):
    sleeper = "import os, time; held = open('held', 'w'); print(os.getpid(), flush=True); time.sleep(60)"
    cell = f"""
        import subprocess, sys
        child = subprocess.Popen([sys.executable, '-c', {sleeper!r}], stdout=subprocess.PIPE, start_new_session=True)
        print(int(child.stdout.readline()))
        """
    result = run(runner, cell)
    assert errors(result) == {}
    pid = int(printed(result))
    eventually(lambda: not psutil.pid_exists(pid), seconds=10)
    assert printed(run(runner, "import os; print(os.listdir())")) == "[]\n"


def test_no_notebook_or_folder_outlives_a_killed_grade(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    save(tmp_path / "ann/chapter8.ipynb", ["import time; open('begun', 'w').close(); time.sleep(200)", *RIGHT])
    with started(tmp_path / "ann", "--out", tmp_path / "out", "--timeout", 200, *UNCONFINED) as process:
        eventually(lambda: list(scratch.rglob("begun")), seconds=200)
        family = family_of(process)
        try:
            kill([each for each in family if "--timeout" in command_of(each)])
            assert psutil.wait_procs(family, timeout=60)[1] == []
        finally:
            kill(family)
    assert list(scratch.glob("grade-run-*")) == []


@only_windows
@pytest.mark.parametrize("course", [ROOT, ROOT / "examples/course"], ids=["a solver", "only a notebook"])
def test_windows_runs_nothing_until_asked(tmp_path, course):
    name = "chapter8" if course == ROOT else "stack"
    save(tmp_path / f"ann/{name}.ipynb", [f"import os; os.open({str(tmp_path / 'ran')!r}, os.O_CREAT)"])
    said = grade(tmp_path / "ann", "--course", course, "--out", tmp_path / "out", status=2).stderr
    assert all(words in said for words in ("Nothing was run", "WSL2", "--no-sandbox")), said
    assert not (tmp_path / "ran").exists()


@only_windows
def test_a_file_that_is_open_elsewhere_is_named_and_kept(tmp_path):
    files.replace(path := tmp_path / "grades.csv", b"old")
    with path.open("rb"), pytest.raises(PermissionError, match="Close this file") as refusal:
        files.replace(path, b"new")
    assert (refusal.value.filename, path.read_bytes(), list(tmp_path.iterdir())) == (str(path), b"old", [path])
