"""Notebooks on another Python's libraries. The slow tests fetch packages; the others make theirs from our own."""

import json
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import venv
import zipfile
from contextlib import closing
from datetime import date
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement

from corpus import save
from corpus.habits import WORKING
from grader.execute import portable
from grader.execute.environments.requirements import _build, environment_for
from grader.execute.job import Job
from grader.execute.runner import Runner
from grader.files import write_tree
from support import (
    GRADE,
    RIGHT,
    ROOT,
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

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these name Linux's folders")

COLAB = re.findall(r"```text\n(.*?)```", (ROOT / "docs/libraries.md").read_text(encoding="utf-8"), re.DOTALL)[0]
OLDEST = "# python 3.10\nipython==7.34.0\nnumpy==1.26.4\npandas==2.0.3\nmatplotlib==3.7.5\ntqdm\n"


def with_dependencies(*names):
    found, pending = {}, list(names)
    while pending:
        package = distribution(pending.pop())
        if package.name not in found:
            found[package.name] = package
            needs = map(Requirement, package.requires or [])
            pending += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return found.values()


def bare_python(folder):
    venv.create(folder, symlinks=True)
    return Path(sysconfig.get_path("purelib", "venv", {"base": folder}))


@pytest.fixture(scope="session")
def hub(tmp_path_factory):
    """A Python with NumPy, IPython and a library that we lack, and with none of our others."""
    folder = tmp_path_factory.mktemp("hub")
    libraries = bare_python(folder)
    for package in with_dependencies("numpy", "ipython"):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not top.startswith("psutil"):  # that one is to be lent
                subprocess.run(["cp", "-a", package.locate_file(top), libraries], check=True)
    (libraries / "hublib.py").touch()
    (libraries / "scipy-0.1.dist-info").mkdir()
    return folder


def course_with(folder, requirements):
    shutil.copytree(ROOT / "reference/chapter8", folder / "reference/chapter8")
    (folder / "reference/requirements.txt").write_text(requirements, encoding="utf-8")
    return folder


@pytest.mark.slow
def test_notebooks_run_confined_on_the_named_python(tmp_path, hub):
    save(tmp_path / "in/a/chapter8.ipynb", ["import hublib\nhublib.__name__\n" + RIGHT[0], *RIGHT[1:]])
    reads = [f"open({str(path)!r})" for path in (ROOT / "reference/chapter8/solver.py", "../" * 9 + pd.__file__)]
    save(tmp_path / "in/b/chapter8.ipynb", ["import pandas", *reads, *RIGHT])
    before = sorted(path for path in hub.rglob("*") if "__pycache__" not in path.parts)
    grade("in", "--python", hub / "bin/python", cwd=tmp_path)
    a, b = map(by_student(tmp_path / "results").get, "ab")
    assert (a["score"], a["versions"]["scipy"], "self-test passed" in a["sandbox"]) == (10, "0.1", True)
    assert "pandas" not in a["versions"]
    page = (tmp_path / "results" / b["feedback"]).read_text(encoding="utf-8")
    assert (page.count("PermissionError") >= 2, "ModuleNotFoundError" in page) == (True, True)
    assert sorted(path for path in hub.rglob("*") if "__pycache__" not in path.parts) == before

    grade("in", cwd=tmp_path)  # other libraries, so nothing stands
    assert by_student(tmp_path / "results")["a"]["versions"]["pandas"] == pd.__version__


@pytest.mark.parametrize(
    ("installed", "message"),
    [
        ([], "has no IPython. Notebooks need IPython 7.34 to 9."),
        (["ipython-7.16.1", "numpy-2.0"], "has IPython 7.16.1."),
        (["ipython-8.0", "numpy-1.24.4"], "has NumPy 1.24.4. Notebooks need NumPy 1.26 or later."),
        (["ipython-8.0", "numpy-2.0"], "Notebooks cannot run on"),
    ],
)
@pytest.mark.slow
def test_an_unfit_python_is_refused(tmp_path, installed, message):
    libraries = bare_python(tmp_path / "env")
    for name in installed:
        (libraries / f"{name}.dist-info").mkdir()
    done = grade(save(tmp_path / "chapter8.ipynb", RIGHT), "--python", "env", cwd=tmp_path, status=2)
    assert message in done.stderr


@pytest.mark.parametrize(("program", "message"), [("nowhere", "There is no Python at"), ("true", "does not run as")])
def test_what_is_no_python_is_refused(tmp_path, program, message):
    done = grade(save(tmp_path / "chapter8.ipynb", RIGHT), "--python", program, cwd=tmp_path, status=2)
    assert message in done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-e ..", "not other files or folders"),
        ("-r more.txt", "not other files or folders"),
        ("python==3.13", "such as: # python 3.13"),
        ("# python 3.99", "Python 3.99, for reference/requirements.txt, was not found"),
        ("numpy=2", "could not be installed"),
    ],
)
@pytest.mark.slow
def test_a_faulty_list_is_explained(tmp_path, line, message):
    notebook = save(course_with(tmp_path, line) / "chapter8.ipynb", RIGHT)
    done = grade(notebook, cwd=tmp_path, status=2, XDG_CACHE_HOME=str(tmp_path / "cache"), UV_OFFLINE="1")
    assert message in done.stderr


TABLE = pd.DataFrame(
    {
        "text": ["a", None],
        "number": [1.5, np.nan],
        "count": pd.array([1, None], "Int64"),
        "kind": pd.Categorical(["x", "y"], ["y", "x"], ordered=True),
        "day": pd.to_datetime(["2026-01-01", None]),
        "zoned": pd.to_datetime(["2026-01-01", "2026-07-01"]).tz_localize("Asia/Tokyo"),
        "month": pd.period_range("2026-01", periods=2, freq="M"),
        "band": pd.cut([1, 9], [0, 5, 10]),
        "mixed": [[1], date(2026, 1, 1)],
    },
    index=["same", "same"],
)
PLAIN = [
    *(np.arange(6, dtype=np.int8).reshape(2, 3).T, np.array(["あ", "bc"]), np.array([2**70, None, [1]], object)),
    *(np.float32(1.5), np.float64(2), np.bool_(True), np.str_("a"), np.datetime64("2026-01-01"), np.array(3)),
    *(np.ma.masked_array([1, 2], [0, 1]), 10**5000, {"a": (np.int64(1), {2})}),
]
TABLES = [
    TABLE,
    TABLE.set_index(["kind", "day"]),
    pd.DataFrame([[1, 2.5]], columns=["a", "a"]),
    pd.Series([1, 2, 3], pd.date_range("2026-01-01", periods=3, freq="ME"), name="n"),
]


def test_arguments_are_rebuilt_as_they_were():
    for value in PLAIN:
        copy = pickle.loads(portable.dumps(value))
        assert (type(copy), getattr(copy, "dtype", None)) == (type(value), getattr(value, "dtype", None))
        assert np.all(copy == value)
    for table in TABLES:
        same = pd.testing.assert_frame_equal if table.ndim == 2 else pd.testing.assert_series_equal
        same(pickle.loads(portable.dumps(table)), table)
    assert not re.search(rb"numpy\._?core|pandas\.", portable.dumps([PLAIN, TABLES]))


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}


@pytest.mark.slow
def test_work_that_is_right_on_colab_scores_in_full(tmp_path, cache):
    habits = {
        "position": "assert pd.Series([7], ['a'])[0] == 7",
        "inplace": "t = pd.DataFrame({'a': ['x']}); t['a'].replace({'x': 1}, inplace=True); assert t.a[0] == 1",
        "fstring": 'print(f"{"w"}")',
        "fillna": "pd.Series([1, None]).fillna(method='ffill')",
        "freq": "pd.date_range('2026-01-01', periods=2, freq='M')",
        "multi_class": "from sklearn.linear_model import LogisticRegression\nLogisticRegression(multi_class='ovr')",
    }
    course_with(tmp_path, COLAB)
    for name, habit in habits.items():
        save(tmp_path / "in" / name / "chapter8.ipynb", [f"import pandas as pd\n{habit}\n{RIGHT[0]}", *RIGHT[1:]])
    grade("in", cwd=tmp_path, **cache)
    assert scores(tmp_path / "results") == dict.fromkeys(habits, 10)
    versions = by_student(tmp_path / "results")["freq"]["versions"]
    assert (versions["python"][:4], versions["pandas"], versions["ipywidgets"]) == ("3.13", "2.2.3", "7.7.1")


@pytest.mark.slow
@pytest.mark.parametrize("requirements", [COLAB, OLDEST], ids=["Colab", "oldest"])
def test_habits_and_arguments_hold_on_other_versions(tmp_path, cache, monkeypatch, requirements):
    monkeypatch.setenv("XDG_CACHE_HOME", cache["XDG_CACHE_HOME"])
    monkeypatch.setenv("GRADE_LANDLOCK_VERSION", "1")
    with closing(Runner(environment=environment_for(course_with(tmp_path, requirements), None))) as runner:
        for cells in WORKING.values():
            result = run(runner, *cells)
            assert (printed(result), errors(result)) == ("9\n", {})
        drawn = run(runner, "import matplotlib.pyplot as plt\nplt.title('誤差 $x$'); plt.xlabel('誤差');")
        assert [output.kind for output in drawn.outputs] == ["image/png"]
        assert printed(run(runner, "!python -c 'import japanize_matplotlib; print(9)'")) == "9\n"

        def load(value):
            return f"import pathlib, pickle, numpy as np\nvalue = pickle.loads({portable.dumps(value)!r})\n"

        moved = "pathlib.Path('d').mkdir(); pathlib.Path('a').rename('d/b')"
        cells = [
            load(TABLES) + "for table in value: print(table.to_csv(), end='')",
            load(PLAIN) + "print([type(each).__name__.rstrip('_') for each in value], value[-2] == 10**5000)",
            f"print(pathlib.Path('/content/drive/a').read_text())\n{moved}",
        ]
        result = runner.run(Job(cells=dict(enumerate(cells, 1)), files={"a": b"9"}))
    kinds = [type(each).__name__ for each in PLAIN]
    expected = "".join(table.to_csv() for table in TABLES) + f"{[kind.rstrip('_') for kind in kinds]} True\n9\n"
    assert (printed(result), errors(result)) == (expected, {})


SOLVER = '''"""Totals"""
from grader import data_file, function, hidden

games = data_file("games.csv")

@function(points=2)
def total(games):
    return games[games.team == "a"].goals.sum()

@hidden
def draw(rng, games):
    return {"games": games.assign(goals=rng.integers(10, 999, len(games)))}
'''


@pytest.mark.slow
def test_a_function_gets_its_table_in_the_students_pandas(tmp_path, cache):
    write_tree(
        course_with(tmp_path, COLAB) / "reference/totals",
        {"solver.py": SOLVER.encode(), "data/games.csv": b"team,goals\na,3\nb,1\na,40\n"},
    )
    code = "def total(games):\n    return games.fillna(method='ffill').query('team == \"a\"').goals.sum()"
    save(tmp_path / "reference/totals/solution.ipynb", [code])
    grade(save(tmp_path / "ann/totals.ipynb", [code]), cwd=tmp_path, **cache)
    assert scores(tmp_path / "results") == {"ann": 2}


@pytest.mark.slow
def test_the_libraries_are_built_once_despite_a_kill_and_a_second_run(tmp_path):
    notebook = save(course_with(tmp_path, "toolz") / "ann/chapter8.ipynb", ["import toolz\n" + RIGHT[0], *RIGHT[1:]])
    cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")}

    def start(out):
        command = [GRADE, notebook, "--out", out]
        options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        return subprocess.Popen(command, cwd=tmp_path, env=os.environ | cache, **options)

    with start("killed") as killed:
        eventually(lambda: list(tmp_path.glob("cache/grade/environments/*/build-*/requirements.txt")))
        os.killpg(killed.pid, signal.SIGKILL)
    with start("a") as first, start("b") as second:
        said = first.communicate()[1] + second.communicate()[1]
    assert said.count("Installing the libraries") == 1
    assert len(list(tmp_path.glob("cache/grade/environments/*/build-*"))) == 1
    shutil.rmtree(tmp_path / "cache/uv", ignore_errors=True)
    grade(notebook, "--out", "c", cwd=tmp_path, UV_OFFLINE="1", **cache)
    assert [scores(tmp_path / out) for out in "abc"] == [{"ann": 10}] * 3


ON_COLAB_ONLY = ['print(f"{"w"}"); import ipywidgets\n' + RIGHT[0], *RIGHT[1:]]


@pytest.mark.slow
def test_a_dask_worker_builds_the_libraries_too(tmp_path, cache, cluster):
    notebook = save(course_with(tmp_path, COLAB) / "ann/chapter8.ipynb", ON_COLAB_ONLY)
    address, _ = cluster({"XDG_CACHE_HOME": str(tmp_path / "workers_cache")})
    grade(notebook, "--cluster", address, cwd=tmp_path, **cache)
    row = by_student(tmp_path / "results")["ann"]
    assert (row["score"], row["versions"]["pandas"]) == (10, "2.2.3")


@pytest.mark.slow
def test_gradescope_builds_the_libraries_at_set_up(tmp_path):
    grade("gradescope", "chapter8", "--out", "g.zip", cwd=course_with(tmp_path, COLAB))
    root = tmp_path / "autograder"
    zipfile.ZipFile(tmp_path / "g.zip").extractall(root / "source")
    (root / "venv").symlink_to(sys.prefix)
    last_line = (root / "source/setup.sh").read_text(encoding="utf-8").splitlines()[-1]
    subprocess.run(last_line.replace("/autograder", str(root)), shell=True, cwd=root, check=True)
    save(root / "submission/chapter8.ipynb", ON_COLAB_ONLY)
    subprocess.run(["bash", root / "source/run_autograder"], env=os.environ | {"UV_OFFLINE": "1"}, check=True)
    assert json.loads((root / "results/results.json").read_bytes())["score"] == 10


def test_an_extra_index_is_read_as_pip_reads_it(tmp_path):
    """PyTorch's index has old copies of other packages, at which uv would stop."""
    for index, version in (("extra", "1.0"), ("main", "2.0")):
        info, wheel = f"thing-{version}.dist-info", f"thing-{version}-py3-none-any.whl"
        members = {
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: thing\nVersion: {version}\n",
            f"{info}/RECORD": "",
        }
        members[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        write_tree(
            tmp_path / index / "thing", {wheel: zipped(members), "index.html": f'<a href="{wheel}">x</a>'.encode()}
        )
    lines = [f"--index-url {(tmp_path / 'main').as_uri()}", f"--extra-index-url {(tmp_path / 'extra').as_uri()}"]
    _build(tmp_path / "built", [*lines, "thing==2.0"], None)
    assert list((tmp_path / "built").rglob("thing-2.0.dist-info"))


def test_colabs_list_reads_excel_files():
    assert "openpyxl==" in COLAB


@pytest.mark.slow
def test_declarations_may_use_a_library_that_only_the_notebooks_have(tmp_path, hub):
    (next(hub.rglob("hublib.py"))).write_text("class Money(int):\n    pass\n", encoding="utf-8")
    cells = (
        "import hublib",
        solved("def kind(x):\n    return type(x).__name__") + "check('kind', points=1, calls=[hublib.Money(1)])",
    )
    write_tree(tmp_path / "reference/hw", {"solution.ipynb": lesson(*cells)})
    write_tree(tmp_path / "s", {"ann/hw.ipynb": lesson("kind = lambda x: x.__class__.__name__")})
    grade("s", "--python", hub, cwd=tmp_path)
    assert scores(tmp_path / "results") == {"ann": 1}


def test_gradescope_does_not_take_ubuntus_release_candidate(tmp_path):
    """Stand-ins for apt and for a Python 3.10 record what the set-up asks of them."""
    logging = '#!/bin/sh\necho "${0##*/} $*" >> ' + f"{tmp_path}/log\n"
    programs = dict.fromkeys(("bin/apt-get", "venv/bin/pip", "venv/bin/uv", "venv/bin/python"), logging)
    programs |= {"bin/python3": logging + '[ "$1" != -c ]', "python/cpython-3.12.9-linux/bin/python3": logging}
    write_tree(tmp_path, {name: text.encode() for name, text in programs.items()})
    for name in programs:
        (tmp_path / name).chmod(0o755)
    script = (ROOT / "grader/authoring/templates/setup.sh").read_text("utf-8").replace("/autograder", str(tmp_path))
    subprocess.run([shutil.which("bash"), "-c", script], env={"PATH": str(tmp_path / "bin")}, check=True)
    log = (tmp_path / "log").read_text("utf-8")
    assert (
        "python3.11" not in log
        and "uv python install --no-bin 3.12\npython3 -m venv --clear venv\npip install -r" in log
    )
