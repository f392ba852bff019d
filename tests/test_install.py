"""Installed outside the checkout. These tests fetch packages."""

import os
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from uv import find_uv_bin

from corpus import save
from grader.course.locate import Course
from grader.files import write_tree
from grader.handouts.release import handout_files, notebook_bytes, released
from support import ROOT, by_student

pytestmark = pytest.mark.slow

# Between them they run every command but `doctor`, and use every library.
SAMPLE = [
    "batch/test_batch.py::test_the_examples",
    "test_cli.py",
    "workers/test_cluster.py::test_a_cluster_gives_the_local_grades_though_a_worker_is_killed",
    "pages/test_feedback.py",
    "gradebook/test_gradebook.py",
    "authoring/test_importing.py::test_an_nbgrader_assignment_is_kept_as_it_is_and_releases_no_secret",
    "words/test_languages.py::test_gradescope_carries_the_language",
    "review/test_marking.py::test_the_server_refuses_what_lacks_the_token_and_bad_edits",
    "checks/test_matchers.py",
    "record/test_record.py",
]


@pytest.fixture(autouse=True)
def without_the_checkout(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def environment(folder, *requirements):
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "-q", *requirements], check=True)
    return folder / "bin"


def project():
    return tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_bundled_course_grades_the_examples_and_cannot_be_read(tmp_path, source):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT], check=True)
    programs = environment(
        tmp_path / "env", next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    )
    solver = next((tmp_path / "env").rglob("chapter8/solver.py"))
    spy = save(
        tmp_path / "submissions/spy.ipynb",  # loose in tmp_path, the tests' folders would look like a class
        ["# chapter8", f"open({str(solver)!r})", f"import os; os.listdir({str(solver.parent)!r})"],
    )
    subprocess.run([programs / "grade", ROOT / "examples/submissions", spy], cwd=tmp_path, check=True)
    found = by_student(tmp_path / "results")
    assert [found[name]["score"] for name in ("empty_page", "colab_habits", "colours_swapped")] == [10, 10, 6]
    page = (tmp_path / "results" / found["spy"]["feedback"]).read_text("utf-8")
    assert page.count("<b>PermissionError") == 2
    assert found["empty_page"]["versions"]["grade"] == project()["version"]
    for command in ("--version", "doctor", "new hw", "verify", "gradescope hw"):
        subprocess.run([programs / "grade", *command.split()], cwd=tmp_path, check=True)


def test_the_lowest_versions_that_we_allow_work(tmp_path):
    def uv(*arguments):
        environment = os.environ | {"VIRTUAL_ENV": str(tmp_path / "env")}
        return subprocess.check_output([find_uv_bin(), *arguments], cwd=tmp_path, env=environment, text=True)

    uv("venv", "--python", sys.executable, "env")
    uv("pip", "install", "--resolution", "lowest-direct", "--editable", f"{ROOT}[cluster]")
    uv("pip", "install", "hypothesis", "playwright")
    installed = dict(line.split("==") for line in uv("pip", "freeze", "--exclude-editable").splitlines())
    declared = project()["dependencies"] + project()["optional-dependencies"]["cluster"]
    for need in map(Requirement, declared):
        if need.marker is None or need.marker.evaluate():
            (bound,) = (each.version for each in need.specifier if each.operator == ">=")
            assert Version(installed[canonicalize_name(need.name)]) == Version(bound), f"{need} is never that low"

    programs = tmp_path / "env/bin"
    for course in (ROOT, ROOT / "examples/course"):
        subprocess.run([programs / "grade", "verify", "--course", course], cwd=tmp_path, check=True)
    one_process = ["--override-ini", "addopts=", "-m", "not slow"]
    subprocess.run([programs / "pytest", "-q", *one_process, *SAMPLE], cwd=ROOT / "tests", check=True)


def test_handouts_need_only_nbval_and_the_lessons_libraries(tmp_path):
    programs = environment(tmp_path / "env", "nbval", "numpy", "scipy", "matplotlib", "pandas")
    slips = {
        "chapter8": ("standardise(x1), standardise(x2)", "x1, x2", "Standardise both"),
        "breast_cancer": ("range(steps)", "range(1, steps)", "too few"),
    }

    def nbval(name):
        command = [programs / "pytest", "--nbval-lax", "--nbval-current-env", f"{name}.ipynb"]
        return subprocess.run(command, cwd=tmp_path / name, capture_output=True, text=True)

    for name, assignment in ((each.name, each) for each in Course(ROOT).chosen([])):
        write_tree(tmp_path / name, handout_files(assignment))
        assert nbval(name).returncode == 1
        path, solution = tmp_path / name / f"{name}.ipynb", released(assignment, solved=True)[f"{name}.ipynb"]
        path.write_bytes(notebook_bytes(solution))
        assert nbval(name).returncode == 0
        old, new, hint = slips[name]
        for cell in solution:
            cell.source = cell.source.replace(old, new) if "BEGIN SOLUTION" in cell.source else cell.source
        path.write_bytes(notebook_bytes(solution))
        run_and_save = [sys.executable, "-m", "nbconvert", "--execute", "--allow-errors", "--inplace", path]
        subprocess.run(run_and_save, check=True)
        assert (wrong := nbval(name)).returncode == 1
        assert hint in wrong.stdout
