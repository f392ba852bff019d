"""What works on Colab or a laptop works in a run, and nothing carries over from a classmate's."""

import os
import sys
from contextlib import closing
from pathlib import Path

import pytest

import grader
from corpus import save
from corpus.habits import WORKING
from grader.execute.job import Job
from grader.execute.preloads import modules_for
from grader.execute.runner import Runner
from support import RIGHT, by_student, errors, grade, printed, run

LOADED = "import sys\nprint(sorted({'PIL.Image', 'pan' + 'das', 'sym' + 'py'} & sys.modules.keys()))"


@pytest.mark.slow
def test_classmates_change_nothing(tmp_path):
    needs_pillow = "import scipy.linalg, PIL\nPIL.Image.new('L', (2, 2))\n"  # works only if Matplotlib was imported
    save(tmp_path / "in/abe/chapter8.ipynb", ["import matplotlib.pyplot as plt", *RIGHT])
    save(tmp_path / "in/mia/chapter8.ipynb", [*RIGHT[:-2], needs_pillow + RIGHT[-2], RIGHT[-1]])
    grade("in/mia", "--out", "alone", cwd=tmp_path)
    grade("in", "--out", "class", "--jobs", 1, cwd=tmp_path)
    (alone,) = by_student(tmp_path / "alone").values()
    assert by_student(tmp_path / "class")["mia"]["checks"] == alone["checks"]


def test_what_is_imported_ahead_depends_on_the_job_alone(runner):
    assert printed(run(runner, LOADED, "import seaborn")) == "['PIL.Image', 'pandas']\n"
    assert printed(run(runner, LOADED)) == "[]\n"
    first_cell_only = Job(cells={1: LOADED}, modules=modules_for([LOADED, "import pandas"]))
    assert printed(runner.run(first_cell_only)) == "['pandas']\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_notebook_has_no_connection_to_a_warm_process(runner):
    cell = """
        import os, stat, pandas
        def is_socket(number):
            try: return stat.S_ISSOCK(os.fstat(number).st_mode)
            except OSError: return False
        print(list(filter(is_socket, range(200))))
        """
    assert printed(run(runner, cell)) == "[]\n"


@pytest.mark.parametrize("name", WORKING)
def test_habit(runner, name):
    result = run(runner, *WORKING[name])
    assert (printed(result), errors(result)) == ("9\n", {})
    assert [output.text for output in result.outputs if output.kind == "stderr"] == []


def test_upload_file_saves_the_data_under_the_name_asked_for(runner):
    cell = "from google.colab import files\nfiles.upload_file('mine.txt')\nprint(open('mine.txt').read())"
    assert printed(runner.run(Job(cells={1: cell}, files={"a.csv": b"9"}, uploads=["a.csv"]))) == "9\n"


@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")
def test_files_move_between_folders_at_landlock_1(monkeypatch):
    monkeypatch.setenv("GRADE_LANDLOCK_VERSION", "1")
    cells = [
        "import os, pathlib\nos.mkdir('d'); os.mkdir('e'); pathlib.Path('f').write_text('9')",
        "os.rename('f', 'd/f'); os.replace('d/f', 'e/g'); pathlib.Path('e').rename('d/e')",
        "open('h', 'w').close(); os.rename('h', 'd/e')",
        "print(sorted(os.listdir()), os.listdir('d'), open('d/e/g').read())",
    ]
    with closing(Runner()) as runner:
        result = run(runner, *cells)
    assert runner.sandbox.startswith("Landlock 1 ")
    assert printed(result) == "['d', 'h'] ['e'] 9\n"
    assert [(failure.cell, failure.kind) for failure in result.failures] == [(3, "IsADirectoryError")]


@pytest.mark.parametrize(
    ("cell", "found"),
    [
        ("path = '/content/drive/MyDrive/train/x.txt'", "train/x.txt"),
        ("path = '/content/drive/MyDrive/test/x.txt'", "test/x.txt"),
        (r"path = r'C:\Users\me\Old\Test\x (1).txt'", "old/test/x.txt"),
        ("import os; os.chdir('test'); path = 'x.txt'", "test/x.txt"),
        ("%cd -q /content/drive/MyDrive/train\npath = 'x.txt'", "train/x.txt"),
        ("path = '/content/drive/MyDrive/x.txt'", None),
    ],
)
def test_data_files_with_one_name_are_told_apart_by_their_folders(runner, cell, found):
    files = {name: name.encode() for name in ("train/x.txt", "test/x.txt", "old/test/x.txt")}
    result = runner.run(Job(cells={1: cell, 2: "print(open(path).read(), end='')"}, files=files))
    assert (printed(result), result.read) == ((found, {found}) if found else ("", set()))


@pytest.mark.parametrize(
    "style", ["", "import seaborn as sns; sns.set()", "import seaborn as sns; sns.set()\nimport japanize_matplotlib"]
)
@pytest.mark.parametrize("label", ["{}", "{} $x_1$", r"$\\mathrm{{{}}}^2$"])
def test_japanese_is_drawn_in_any_style_and_beside_mathematics(runner, style, label):
    cells = [f"plt.figure(figsize=(1, 1)); plt.title('{label.format(word)}');" for word in ("誤差", "境界")]
    result = run(runner, f"import matplotlib.pyplot as plt\n{style}", *cells)
    assert [output.kind for output in result.outputs] == ["image/png"] * 2  # and no warning
    assert result.outputs[0].text != result.outputs[1].text  # boxes would look alike


def test_matplotlib_is_readied_even_if_it_was_not_imported_ahead(runner):
    result = runner.run(Job(cells={1: "import matplotlib.pyplot as plt\nplt.title('誤差');"}, modules=[]))
    assert ([output.kind for output in result.outputs], errors(result)) == (["image/png"], {})


def test_no_warning_shows_our_paths(runner):
    result = run(runner, "import numpy as np, matplotlib.pyplot as plt\nnp.mean([])", "plt.title('\U00013000');")
    warned = "".join(output.text for output in result.outputs if output.kind == "stderr")
    assert "Mean of empty slice" in warned
    assert "missing from" in warned
    assert sys.prefix + os.sep not in warned
    assert str(Path(grader.__file__).parent) not in warned
