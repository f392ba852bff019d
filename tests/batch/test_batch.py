"""The command on a class: every input gets a row, and no grade is lost."""

import csv
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import psutil
import pytest

from corpus import as_bytes, save
from grader.files import read_tree, write_tree
from support import CANCER, GRADE, RIGHT, ROOT, SWAPPED, by_student, eventually, grade, graded_so_far, rows, scores

NAP = "import time; time.sleep({})"


def write_class(folder, size, *extra):
    for n in range(size):
        save(folder / f"s{n:03}" / "chapter8.ipynb", [f"n = {n}", *extra, *(SWAPPED if n % 3 else RIGHT)])
    return {f"s{n:03}": 6 if n % 3 else 10 for n in range(size)}


def start(*arguments, scratch):
    scratch.mkdir(exist_ok=True)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return psutil.Popen(
        [GRADE, *map(str, arguments)], env=os.environ | {"TMPDIR": str(scratch)}, start_new_session=True, **quiet
    )


def test_the_examples(tmp_path):
    before = read_tree(ROOT / "examples/submissions")
    done = grade(
        "examples/submissions", "--out", tmp_path, "--junit", tmp_path / "junit.xml", "--fail-under", 50, status=1
    )
    assert {(row["student"], row["assignment"]): row["score"] for row in rows(tmp_path)} == {
        ("colab_habits", "breast_cancer"): 10,
        ("colours_swapped", "chapter8"): 6,
        ("cut_short", "chapter8"): None,
        ("doubled_step", "breast_cancer"): 5,
        ("empty_page", "chapter8"): 10,
        ("fisher", "chapter8"): 0,
        ("needs_a_package", "breast_cancer"): None,
        ("not_standardised", "chapter8"): 0,
        ("own_names", "breast_cancer"): 10,
        ("typed_in", "chapter8"): 0,
    }
    assert all(
        text in done.stdout for text in ("10/10", "Needs attention", "broken JSON", "reference/requirements.txt")
    )
    assert "left" in done.stderr
    with (tmp_path / "grades.csv").open(encoding="utf-8-sig") as file:
        assert [line["score"] for line in csv.DictReader(file)][:3] == ["10", "6", ""]
    report = ElementTree.parse(tmp_path / "junit.xml")
    assert (len(report.findall("*/*/failure")), len(report.findall("*/*/error"))) == (9, 1)
    assert read_tree(ROOT / "examples/submissions") == before


@pytest.mark.slow
def test_one_row_for_every_input(tmp_path):
    files = {
        "a/Untitled0.ipynb": as_bytes(CANCER),
        "b/CHAPTER8 (1).IPYNB.json": b"\xef\xbb\xbf" + as_bytes(RIGHT),
        "c/chapter8.ipynb": b"",
        "d/chapter8.ipynb": b"<html>",
        "e/notes.ipynb": as_bytes(["print(1)"]),
        "f/report.pdf": b"%PDF",
        "g/chapter8.ipynb": as_bytes(RIGHT),
        "g/chapter8 old.ipynb": as_bytes(SWAPPED),
        "=1+1 [bold]\x1b.ipynb": as_bytes(RIGHT),
        "roster.csv": b"id",
    }
    write_tree(tmp_path / "in", files)
    with (tmp_path / "in/huge.ipynb").open("wb") as file:
        file.truncate(101 << 20)
    done = grade("in", cwd=tmp_path)
    found = by_student(tmp_path / "results")
    assert len(rows(tmp_path / "results")) == 10
    assert [found[name]["score"] for name in "abg"] == [10, 10, 10]
    assert {found[name]["status"] for name in [*"cdef", "huge"]} == {"unreadable"}
    assert all(text in done.stdout for text in ("best of 2 files", "roster.csv", "100 MB", "=1+1 [bold] "))
    assert "\n'=1+1" in (tmp_path / "results/grades.csv").read_text(encoding="utf-8-sig")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "no file or folder nowhere"),
        (["empty"], "no notebook in empty"),
        (["in", "--course", "empty"], "not a course"),
        (["in", "--course", "broken"], "solver.py, line 2: NameError"),
        (["in", "--assignment", "nine"], "It has: breast_cancer, chapter8"),
        (["in", "--out", "empty/.keep"], "Not a directory"),
        (["in", "--roster", "nobody.csv"], "nobody.csv"),
        (["review"], "holds no results"),
        (["release"], "no course here"),
    ],
)
def test_a_slip_gets_one_line(tmp_path, arguments, message):
    write_tree(tmp_path, {"in/a.ipynb": as_bytes(RIGHT), "empty/.keep": b"", "broken/reference/x/solver.py": b"\noops"})
    (line,) = grade(*arguments, cwd=tmp_path, status=2).stderr.splitlines()
    assert message in line


@pytest.mark.slow
def test_a_rerun_grades_only_what_changed_and_keeps_the_rest(tmp_path):
    def unchanged(*arguments, **environment):
        summary = grade(*arguments, cwd=tmp_path, **environment).stdout.splitlines()[-1]
        return int(summary.partition("(")[2].partition(" ")[0] or 0)

    shutil.copytree(ROOT / "reference", tmp_path / "reference")
    expected = write_class(tmp_path / "in", 3)
    save(tmp_path / "in/c/breast_cancer.ipynb", CANCER)
    assert unchanged("in", "--jobs", 1) == 0
    first = (tmp_path / "results/results.json").read_bytes()
    assert unchanged("in") == 4
    assert (tmp_path / "results/results.json").read_bytes() == first

    save(tmp_path / "in/s001/chapter8.ipynb", RIGHT)
    (tmp_path / "in/s002/chapter8.ipynb").rename(tmp_path / "in/s002/renamed.ipynb")
    (tmp_path / "reference/breast_cancer/data/CREDIT.txt").write_bytes(b"changed")
    assert unchanged("in") == 2
    grade(save(tmp_path / "in/zoe/chapter8.ipynb", RIGHT), cwd=tmp_path)
    assert scores(tmp_path / "results") == expected | {"s001": 10, "c": 10, "zoe": 10}
    assert len(rows(tmp_path / "results")) == len(list((tmp_path / "results/feedback").iterdir())) == 6

    with (tmp_path / "reference/chapter8/solver.py").open("a", encoding="utf-8") as solver:
        solver.write("# edited\n")
    assert unchanged("in") == 1  # the others are chapter8's
    assert unchanged("in/c", "--timeout", 5) == 0
    (tmp_path / "site-packages/new-1.0.dist-info").mkdir(parents=True)
    assert unchanged("in/c", "--timeout", 5, PYTHONPATH=str(tmp_path / "site-packages")) == 0


@pytest.mark.slow
def test_the_next_assignment_under_the_same_file_name_loses_no_grade(tmp_path):
    for cells in (SWAPPED, CANCER):
        grade(save(tmp_path / "in/sato.ipynb", cells).parent, cwd=tmp_path)
    assert [(row["assignment"], row["score"]) for row in rows(tmp_path / "results")] == [
        ("breast_cancer", 10),
        ("chapter8", 6),
    ]


@pytest.mark.slow
def test_two_runs_on_one_folder_at_any_number_of_jobs(tmp_path):
    expected = write_class(tmp_path / "a", 6)
    save(tmp_path / "b/other/chapter8.ipynb", RIGHT)
    runs = [
        start(tmp_path / name, "--out", tmp_path / "out", "--jobs", jobs, scratch=tmp_path / "tmp")
        for name, jobs in ("a3", "b1")
    ]
    assert [run.wait() for run in runs] == [0, 0]
    assert scores(tmp_path / "out") == expected | {"other": 10}
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize(
    ("how", "whole_group"),
    [
        (signal.SIGKILL, False),
        *(pytest.param(how, True, marks=pytest.mark.slow) for how in (signal.SIGINT, signal.SIGKILL)),
    ],
)
@pytest.mark.slow
def test_a_stopped_run_leaves_nothing_behind_and_carries_on(tmp_path, how, whole_group):
    expected = write_class(tmp_path / "in", 8, "!sleep 0.05")
    run = start(tmp_path / "in", "--out", tmp_path / "out", scratch=tmp_path / "tmp")
    eventually(lambda: graded_so_far(tmp_path / "out") >= 2)
    family = run.children(recursive=True)
    (os.killpg if whole_group else os.kill)(run.pid, how)
    assert run.wait() == (130 if how == signal.SIGINT else -9)
    eventually(lambda: not list((tmp_path / "tmp").iterdir()) and not any(map(is_alive, family)))
    done = graded_so_far(tmp_path / "out")
    assert f"({done} unchanged)" in grade(tmp_path / "in", "--out", tmp_path / "out").stdout
    assert scores(tmp_path / "out") == expected


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_a_fault_of_ours_is_an_error_and_is_tried_again(tmp_path):
    save(tmp_path / "in/a/chapter8.ipynb", ["!sleep 0.5", *RIGHT])
    save(tmp_path / "in/b/chapter8.ipynb", RIGHT)
    run = start(tmp_path / "in", "--out", tmp_path / "out", "--jobs", 1, scratch=tmp_path / "tmp")
    eventually(lambda: len(run.children()) == 2 and "sleep" in [each.name() for each in run.children(recursive=True)])
    next(child for child in run.children() if "grader.execute.warm.main" not in child.cmdline()).kill()
    assert run.wait() == 2
    assert [(row["status"], row["score"]) for row in rows(tmp_path / "out")] == [("error", None), ("graded", 10)]
    grade(tmp_path / "in", "--out", tmp_path / "out")
    assert scores(tmp_path / "out") == {"a": 10, "b": 10}


@pytest.mark.parametrize("full", ["out", "tmp"])
@pytest.mark.slow
def test_a_full_disk_loses_nothing(tmp_path, full):
    expected = write_class(tmp_path / "in", 12)
    (disk := tmp_path / full).mkdir()
    (tmp_path / "tmp").mkdir(exist_ok=True)
    if sys.platform != "linux" or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96k", "small", disk]).returncode:
        pytest.skip("a small disk can be mounted only by root")
    try:
        arguments = tmp_path / "in", "--out", tmp_path / "out"
        done = grade(*arguments, status=2, TMPDIR=str(tmp_path / "tmp"))
        assert "No space left" in done.stderr or "disk is full" in done.stderr
        subprocess.run(["mount", "-o", "remount,size=50m", disk], check=True)
        grade(*arguments, TMPDIR=str(tmp_path / "tmp"))
        assert scores(tmp_path / "out") == expected
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


MISBEHAVIOUR = [
    "import time\nend = time.time() + 20\nwhile time.time() < end: pass",
    NAP.format(20),
    "for _ in range(10**5): print('x' * 1000)",
    "x = bytearray(3 << 30)",
    "import os; os._exit(1)",
    "import ctypes; ctypes.string_at(0)",
    "import os, time\nfor _ in range(100):\n    if not os.fork(): time.sleep(5); os._exit(0)\ntime.sleep(5)",
    "import time\nfor n in range(300): open(str(n), 'wb').write(bytes(1 << 20))\ntime.sleep(0.5)",
    "import os, shutil; shutil.rmtree(os.environ['HOME'], ignore_errors=True)",
    "import os; os.write(get_ipython().channel.report, os.urandom(1 << 20))",
]


@pytest.mark.slow
def test_one_misbehaving_notebook_in_ten_changes_no_other_grade(tmp_path):
    expected = write_class(tmp_path / "in", 200)
    for n, cell in zip(range(0, 200, 10), MISBEHAVIOUR * 2, strict=True):
        save(tmp_path / f"in/s{n:03}/chapter8.ipynb", [*(SWAPPED if n % 3 else RIGHT), cell, "pass"])
    grade(tmp_path / "in", "--out", tmp_path / "out", "--timeout", 2)
    found = scores(tmp_path / "out")
    waiting = {student for student, score in found.items() if score is None}
    assert waiting <= {f"s{n:03}" for n in range(0, 200, 10) if n % 3}  # wrong, and stopped by this machine's limits
    assert found == expected | dict.fromkeys(waiting)


@pytest.mark.slow
def test_killed_at_twenty_random_moments(tmp_path):
    write_class(tmp_path / "in", 400, NAP.format(0.02))
    (tmp_path / "whole/state").mkdir(parents=True)
    moments = random.Random(0)
    for number in range(20):
        before = graded_so_far(tmp_path / "out")
        run = start(tmp_path / "in", "--out", tmp_path / "out", scratch=tmp_path / "tmp")
        if number % 2:  # in the midst of grading, however slowly it starts
            eventually(lambda before=before: graded_so_far(tmp_path / "out") > before)
        time.sleep(moments.uniform(0, 0.3 if number % 2 else 2.5))
        run.kill()
        assert run.wait() == -9
    assert 0 < graded_so_far(tmp_path / "out") < 400
    shutil.copy(tmp_path / "out/state/secret", tmp_path / "whole/state")
    for out in ("out", "whole"):
        grade(tmp_path / "in", "--out", tmp_path / out)
    assert rows(tmp_path / "out") == rows(tmp_path / "whole")
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.slow
def test_rows_of_deleted_files_stay_until_pruned(tmp_path):
    write_class(tmp_path / "in", 2)
    grade("in", cwd=tmp_path)
    shutil.rmtree(tmp_path / "in/s001")
    assert "--prune: s001/chapter8.ipynb" in grade("in", cwd=tmp_path).stdout
    assert scores(tmp_path / "results") == {"s000": 10, "s001": 6}
    grade("in", "--prune", cwd=tmp_path)
    assert scores(tmp_path / "results") == {"s000": 10}
