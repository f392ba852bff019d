"""A real Dask scheduler and two worker processes, on loopback."""

import shutil
import subprocess

import pytest

from corpus import acceptance, save
from support import GRADE, RIGHT, eventually, grade, graded_so_far, rows


@pytest.mark.slow
def test_a_cluster_gives_the_local_grades_though_a_worker_is_killed(tmp_path, cluster):
    for case in acceptance.CANCER:
        save(tmp_path / "in" / case.student / "breast_cancer.ipynb", ["!sleep 0.05", *case.cells])
    grade("in", "--out", "local", cwd=tmp_path)
    (tmp_path / "remote/state").mkdir(parents=True)
    shutil.copy(tmp_path / "local/state/secret", tmp_path / "remote/state")
    address, workers = cluster({}, {})
    with subprocess.Popen([GRADE, "in", "--out", "remote", "--cluster", address], cwd=tmp_path) as run:
        eventually(lambda: graded_so_far(tmp_path / "remote") >= 5)
        workers[0].kill()
        assert run.poll() is None
    assert run.returncode == 0
    assert rows(tmp_path / "remote") == rows(tmp_path / "local")
    eventually(lambda: not list(tmp_path.glob("grade-run-*")))
    assert len(list(tmp_path.rglob("chapter8/solver.py"))) == 1  # the killed worker's, until Dask clears it


@pytest.mark.slow
def test_it_says_so_when_the_last_worker_is_lost(tmp_path, cluster):
    for number in range(8):
        save(tmp_path / f"in/s{number}/chapter8.ipynb", [f"!sleep 0.2  # {number}", *RIGHT])
    address, (worker,) = cluster({})
    with (log := tmp_path / "log").open("wb") as errors:
        run = subprocess.Popen([GRADE, "in", "--cluster", address], cwd=tmp_path, stderr=errors)
    try:
        eventually(lambda: graded_so_far(tmp_path / "results"))
        worker.kill()
        assert eventually(lambda: b"Waiting for one to join" in log.read_bytes())
    finally:
        run.kill()
        run.wait()


@pytest.mark.parametrize("fault", ["cannot be confined", "its numpy is 0.1"])
@pytest.mark.slow
def test_an_unfit_worker_stops_the_run(tmp_path, cluster, fault):
    (tmp_path / "site-packages/numpy-0.1.dist-info").mkdir(parents=True)
    no_sandbox = {"GRADE_SANDBOX": "landlock", "GRADE_LANDLOCK_VERSION": "0"}
    unfit = {"PYTHONPATH": str(tmp_path / "site-packages")} if "numpy" in fault else no_sandbox
    address, _ = cluster(unfit)
    done = grade(save(tmp_path / "chapter8.ipynb", RIGHT), "--cluster", address, cwd=tmp_path, status=2)
    assert fault in done.stderr
