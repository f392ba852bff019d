"""Hosts without Landlock, and hosts that would fail a right notebook."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import threading
import zipfile
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import hosts
from corpus import as_bytes, save
from grader import doctor, gradescope
from grader.batch.grading import OUT_OF_MEMORY
from grader.errors import GradeError
from grader.execute import selftest
from grader.execute.environments.environment import existing_environment
from grader.execute.host import machine
from grader.execute.job import Job
from grader.execute.runner import Runner
from grader.execute.warm_client import RunnerFault
from support import GRADE, RIGHT, ROOT, SWAPPED, errors, eventually, grade, printed, rows, run, task

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these are Linux's ways of confining")

NEW_ROOTS = ["bubblewrap", "chroot"]
EXAMPLES = ROOT / "examples/submissions"
SECRET = b"0" * 64
WAITING = "import subprocess; open('mine', 'w').close(); subprocess.run(['sleep', '20'])"


def runner_for(way):
    hosts.need(way)
    runner = Runner()
    runner.confine_by(way)
    return closing(runner)


@contextmanager
def running(runner, **options):
    """A run that waits, with its process."""

    def until_it_is_ended():
        with suppress(RunnerFault):
            runner.run(Job(cells={1: "pass", 2: WAITING}, **options))

    def waiting():
        return [each for each in psutil.Process(runner.warm.process.pid).children(True) if each.name() == "sleep"]

    (thread := threading.Thread(target=until_it_is_ended)).start()
    (sleeper,) = eventually(waiting)
    try:
        yield sleeper.parent()
    finally:
        with suppress(psutil.Error):
            sleeper.kill()
        thread.join()


def verdicts(results):
    return [
        (row["student"], row["assignment"], row["status"], row["score"], [check["message"] for check in row["checks"]])
        for row in rows(results)
    ]


def grade_examples(command, folder, **variables):
    (folder / "results/state").mkdir(parents=True)
    (folder / "results/state/secret").write_bytes(SECRET)
    subprocess.run(["chmod", "-R", "a+rwX", folder], check=True)
    variables |= {"HOME": str(folder), "TMPDIR": str(folder), "PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT)}
    done = subprocess.run([*command, EXAMPLES], cwd=folder, env=variables, capture_output=True, text=True)
    assert (folder / "results/results.json").exists(), done.stderr
    assert not list(folder.glob("grade-run-*"))
    return verdicts(folder / "results"), {row["sandbox"] for row in rows(folder / "results")} - {""}


@pytest.fixture(scope="module")
def usual_grades(tmp_path_factory):
    grades, _ = grade_examples([GRADE], tmp_path_factory.mktemp("usual"))
    assert sum(status == "graded" for _, _, status, _, _ in grades) > 5
    return grades


@pytest.mark.slow
@pytest.mark.parametrize("host", ["this user", "an ordinary user", "a container"])
def test_the_example_class_gets_the_same_grades_without_landlock(usual_grades, host):
    way = "chroot" if host == "a container" else "bubblewrap"
    hosts.need(way)
    python = hosts.ordinary_python() if host == "an ordinary user" else [sys.executable]
    command = hosts.without_landlock([*python, "-m", "grader"], in_a_container=way == "chroot")
    with tempfile.TemporaryDirectory() as folder:
        grades, (sandbox,) = grade_examples(command, Path(folder))
    assert grades == usual_grades
    assert sandbox.startswith(way)


def test_without_landlock_bubblewrap_takes_over(monkeypatch):
    hosts.need("bubblewrap")
    monkeypatch.setenv("GRADE_LANDLOCK_VERSION", "0")
    with closing(Runner()) as runner:
        assert selftest.prove(runner) == "bubblewrap and seccomp, self-test passed"


@pytest.mark.slow
@pytest.mark.parametrize("way", NEW_ROOTS)
def test_each_way_also_works_with_a_fresh_python_for_each_run(tmp_path, way):
    hosts.need(way)
    grade(save(tmp_path / "chapter8.ipynb", RIGHT), cwd=tmp_path, GRADE_NO_FORK="1", GRADE_SANDBOX=way)
    (row,) = rows(tmp_path / "results")
    assert (row["score"], row["sandbox"].startswith(way)) == (10, True)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["landlock", *NEW_ROOTS])
def test_a_run_cannot_reach_another_workers(way):
    with runner_for(way) as first, runner_for(way) as second, ExitStack() as stack:
        folder = printed(run(first, "import os; print(os.getcwd())")).strip()
        pid = stack.enter_context(running(first)).pid
        assert Path(folder, "mine").exists()
        attempts = [
            f"os.open('{folder}/mine', os.O_RDONLY)",
            f"os.open('{folder}/new', os.O_CREAT | os.O_WRONLY)",
            f"os.open('{folder}', os.O_RDONLY)",
            f"os.open('{folder}/../../report', os.O_RDONLY)",
            "os.open('../../report', os.O_RDONLY)",
            f"os.kill({pid}, 0)",
            "os.open('/left', os.O_CREAT | os.O_WRONLY)",
            "os.open('/tmp/left-by-a-notebook', os.O_CREAT | os.O_WRONLY)",
            "os.open(os.__file__, os.O_WRONLY)",
        ]
        refused = errors(run(second, "import os", *attempts))
    assert list(refused) == list(range(2, len(attempts) + 2))
    assert all("[Errno" in error for error in refused.values())


@pytest.mark.slow
@pytest.mark.parametrize("shared", [0, 1])
@pytest.mark.parametrize("way", NEW_ROOTS)
def test_a_run_dies_with_its_launcher(way, shared):
    with runner_for(way) as runner, running(runner, shared=shared) as process:
        warm = psutil.Process(runner.warm.process.pid)
        warm.suspend()  # or it would end the run itself
        try:
            process.parents()[shared].kill()
            eventually(lambda: process.status() == psutil.STATUS_ZOMBIE, seconds=10)
        finally:
            warm.resume()


@pytest.mark.slow
def test_a_chroot_keeps_nothing_of_a_run():
    with runner_for("chroot") as runner:
        user, home = printed(run(runner, "import os; print(os.getuid(), os.environ['HOME'])")).split()
        jailed = Path(home).resolve()
        assert (int(user) >= 65000, jailed.exists(), jailed != Path(home)) == (True, True, True)
    assert not jailed.parent.parent.exists()


@pytest.mark.slow
def test_the_limits_hold_in_a_container():
    hosts.need("chroot")
    command = [sys.executable, "-m", "pytest", "-n0", "-q", "tests/execute/test_limits.py", "-k", "greedy or outlives"]
    command = hosts.without_landlock(command, in_a_container=True)
    done = subprocess.run(command, cwd=ROOT, env=os.environ | {"GRADE_SANDBOX": "chroot"}, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


RHEL_9 = """
import os, pathlib, py_landlock
from grader.execute.sandbox import landlock, paths

def create_ruleset(rules, real=py_landlock.create_ruleset):
    rules.scoped <<= 20  # to a flag that no kernel knows, so that this one refuses as RHEL's does
    return real(rules)

py_landlock.create_ruleset = create_ruleset
_, enter, seal = landlock.build(pathlib.Path.cwd(), paths.readable_paths([], []))
enter()
seal()
for attempt in (lambda: os.kill(os.getppid(), 0), lambda: os.listdir('..')):
    try: attempt()
    except PermissionError: print('denied')
"""


def test_a_kernel_that_rejects_the_signal_scope_it_reports_is_confined_all_the_same(tmp_path):
    assert subprocess.check_output([sys.executable, "-c", RHEL_9], cwd=tmp_path).split() == [b"denied"] * 2


def test_with_its_libraries_withheld_nothing_is_graded(monkeypatch):
    monkeypatch.setenv("GRADE_SANDBOX", "landlock")
    with closing(Runner(private=[Path(sysconfig.get_path("purelib"))])) as runner, pytest.raises(GradeError) as fault:
        selftest.prove(runner)
    assert "could not import an installed library" in str(fault.value)
    assert "--no-sandbox" not in str(fault.value)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["landlock", "bubblewrap"])
def test_a_venv_in_the_course_root_does_not_open_the_courses_lib(tmp_path, way):
    hosts.need(way)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    (packages,) = tmp_path.glob("lib/python*/site-packages")
    packages.rmdir()
    packages.symlink_to(sysconfig.get_path("purelib"))
    for name in ("answers.py", "libmkl_rt.so.2"):
        (tmp_path / "lib" / name).touch()
    with closing(Runner(environment=existing_environment(str(tmp_path), "it"))) as runner:
        runner.confine_by(way)
        assert selftest.examine(runner) == selftest.Findings([], [])
        result = run(runner, f"open('{tmp_path}/lib/answers.py')", f"open('{tmp_path}/lib/libmkl_rt.so.2')")
    assert list(errors(result)) == [1]


@pytest.mark.slow
@pytest.mark.parametrize("disk", ["size=8k", "size=600k", "nr_inodes=3", "nr_inodes=12", "nr_inodes=40"])
def test_a_full_scratch_disk_is_named(tmp_path, disk):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs user namespaces")
    (small := tmp_path / "small").mkdir()
    notebook = save(tmp_path / "chapter8.ipynb", RIGHT)
    script = f"mount -t tmpfs -o {disk} tmpfs {small} && TMPDIR={small} {GRADE} {notebook}"
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "disk is full" in done.stderr, "--no-sandbox" in done.stderr) == (2, True, False), done


def test_a_disk_has_room_only_for_what_fits(tmp_path):
    assert (machine.has_room(tmp_path, 1 << 20), machine.has_room(tmp_path, 1 << 60)) == (True, False)


@pytest.mark.parametrize("shared", [0, 1])
def test_a_notebook_is_the_first_that_linux_kills_for_memory(runner, shared):
    with running(runner, shared=shared) as process:
        assert Path(f"/proc/{process.pid}/oom_score_adj").read_bytes() == b"1000\n"


def test_after_a_kill_for_memory_no_failure_is_final(grader, monkeypatch):
    monkeypatch.setattr(machine, "memory_kills", iter(range(9)).__next__)
    right, wrong = (grader.grade(task(as_bytes(cells), "chapter8")).row for cells in (RIGHT, SWAPPED))
    assert (right.status, right.score) == ("graded", 10)
    assert (wrong.status, wrong.score, wrong.message) == ("error", None, OUT_OF_MEMORY)


@pytest.fixture
def autograder(tmp_path):
    grade("gradescope", "chapter8", "--out", tmp_path / "g.zip")
    with zipfile.ZipFile(tmp_path / "g.zip") as archive:
        archive.extractall(tmp_path / "source")
    (tmp_path / "venv").symlink_to(sys.prefix)
    return tmp_path


@pytest.mark.slow
def test_gradescope_stops_before_its_timeout_and_says_so(autograder):
    save(autograder / "submission/a.ipynb", SWAPPED)
    save(autograder / "submission/b.ipynb", [*["import time; time.sleep(20)"] * 3, *RIGHT])
    variables = os.environ | {"GRADE_MINUTES": "0.4"}
    subprocess.run(["bash", autograder / "source/run_autograder"], env=variables, check=True, timeout=45)
    results = json.loads((autograder / "results/results.json").read_bytes())
    assert (results["score"], "NOT A FINAL GRADE" in results["output"]) == (6, True)
    assert "ran out of time" in results["output"]


@pytest.mark.slow
def test_gradescope_keeps_the_certain_points_when_memory_runs_out(autograder, monkeypatch):
    monkeypatch.setattr(machine, "memory_kills", iter(range(9)).__next__)
    save(autograder / "submission/a.ipynb", SWAPPED)
    results = gradescope.run(autograder, confined=True)
    assert (results["score"], "NOT A FINAL GRADE" in results["output"]) == (6, True)
    assert "ran out of memory" in results["output"]


def test_the_doctor_names_the_sandbox():
    lines, is_well = doctor.examine(None, None)
    assert (is_well, lines[-1]) == (True, "This machine can grade safely.")
    assert any(line.startswith("Sandbox:") and line.endswith("self-test passed") for line in lines)


def test_the_doctor_says_what_to_do(monkeypatch):
    monkeypatch.setenv("GRADE_SANDBOX", "bubblewrap")
    monkeypatch.setattr(shutil, "which", lambda _: None)
    lines, is_well = doctor.examine(None, None)
    assert not is_well
    assert "bubblewrap is not installed" in "\n".join(lines)
