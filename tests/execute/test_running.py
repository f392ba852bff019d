"""A notebook behaves as it did for its student."""

import ast
from contextlib import closing

import nbformat
import pytest
from nbconvert.preprocessors import ExecutePreprocessor

from corpus import as_bytes, save
from corpus.acceptance import DESCENT, LOAD, QR
from grader.checks.needs import Needs
from grader.execute.job import Job
from grader.execute.runner import Runner
from support import CANCER, RIGHT, by_student, errors, grade, printed, run, task

VARIED = [
    "import numpy as np, pandas as pd, matplotlib.pyplot as plt\nv = np.array([1.5, 2.5])",
    "v * 2",
    "v = _ + Out[2]\nprint(v, __name__, len(In))",
    "v = v + 1\n1 / 0\nv = v + 100",
    "def broken(:\n    pass",
    "x　= 1",
    "  v = v * 3\n  print('indented')",
    ">>> v = v - 1",
    "%%capture caught\nprint('quiet')\nv = v / 2",
    "print(caught.stdout)\nlines = !echo one; echo two\nprint(lines)",
    "n = 3\n!echo {n} $n",
    "%env COLOUR=blue\nimport os\nprint(os.environ['COLOUR'])",
    "%%writefile helper.py\ndef twice(x): return 2 * x",
    "from helper import twice\nv = twice(v)",
    "%run helper.py\ntwice(4)",
    "%matplotlib inline\nplt.plot(v);",
    "plt.scatter([1, 2], [3])",
    "%nosuchmagic\nv = v + 1000",
    "import asyncio\nawait asyncio.sleep(0)\nv = v + 0.25",
    "from __future__ import annotations\ndef f(x: Undefined): return x",
    "class P:\n    def __repr__(self): return 'a P'\nimport pickle\npickle.loads(pickle.dumps(P()))",
    "import sys\nsys.exit(2)",
    "raise KeyboardInterrupt",
    "def deep(n): return deep(n + 1)\ntry: deep(0)\nexcept RecursionError: print('deep')",
    "with open('日本語.txt', 'w') as f: f.write('あ')\nopen('日本語.txt').read()",
    "open('missing.txt')",
    "v = pd.DataFrame({'a': v}).a.to_numpy() ** 2\nassert v[0] < 0, 'no'",
    "'%f' % np.ones(1)",
    "who_ls int",
    "%reset -f\nv",
    "import numpy as np\nv = np.float32([1, 3]) / 3",
]


@pytest.mark.slow
def test_parity_with_a_real_kernel(runner, tmp_path):
    document = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in VARIED])
    values = []

    class Watching(ExecutePreprocessor):
        def preprocess_cell(self, cell, resources, index):
            result = super().preprocess_cell(cell, resources, index)
            asked = {"v": "globals()['v'].tolist() if 'v' in globals() else None"}
            reply = self.wait_for_reply(self.kc.execute("", silent=True, user_expressions=asked))
            values.append(ast.literal_eval(reply["content"]["user_expressions"]["v"]["data"]["text/plain"]))
            return result

    Watching(allow_errors=True).preprocess(document, {"metadata": {"path": tmp_path}})
    ours = runner.run(
        Job(cells=dict(enumerate(VARIED, 1)), needs=Needs(names=frozenset("v"), shapes=frozenset([(2,)])))
    )
    for number, (cell, value) in enumerate(zip(document.cells, values, strict=True), 1):
        held = [
            each.value.tolist()
            for each in ours.observations
            if each.place.is_variable("v") and each.place.cell <= number
        ]
        assert value in (held[-1], None), cell.source
        raised = [output.ename for output in cell.outputs if output.output_type == "error"]
        raised += ["UsageError" for output in cell.outputs if output.get("text", "").startswith("UsageError")]
        assert [failure.kind for failure in ours.failures if failure.cell == number] == raised, cell.source
        shown = [output for output in ours.outputs if output.cell == number]
        text = "".join(output.text for output in cell.outputs if output.get("name") == "stdout")
        own_text = "".join(output.text for output in shown if output.kind == "stdout")
        assert own_text == text.replace("\r", ""), cell.source
        results = [output.data["text/plain"] for output in cell.outputs if output.output_type == "execute_result"]
        assert [output.text for output in shown if output.kind == "text/plain" and not raised] == results, cell.source


def test_nothing_is_bound_in_the_namespace(runner):
    assert printed(run(runner, "print(sorted(name for name in globals() if name[0] != '_'))")).strip() == str(
        ["In", "Out", "exit", "get_ipython", "open", "quit"]
    )


def test_randomness_is_seeded(runner):
    cell = """
        import random, numpy as np
        print(random.random(), np.random.rand(), np.random.default_rng().random(), hash('a'))
        print(np.random.default_rng().random() != np.random.default_rng().random())
        """
    with closing(Runner()) as other:
        assert printed(run(runner, cell)) == printed(run(other, cell))
    assert printed(run(runner, cell)).endswith("True\n")


@pytest.mark.parametrize(
    "habit",
    [
        "from google.colab import drive, files\ndrive.mount('/content/drive'); files.upload(); files.download('x')",
        "!pip install -q japanize-matplotlib\n%pip install seaborn\n!apt-get -y install fonts-ipafont",
        "import subprocess, sys\nsubprocess.check_call([sys.executable, '-m', 'pip', 'install', 'x'])",
        "import japanize_matplotlib, matplotlib_fontja\nmatplotlib_fontja.japanize()",
        "%matplotlib notebook\nimport matplotlib\nmatplotlib.use('TkAgg')",
        "%config InlineBackend.figure_format = 'retina'\n%load_ext autoreload\n%autoreload 2",
        "%cd /content/drive/MyDrive/Colab Notebooks",
        "import os\nos.chdir(r'C:\\Users\\hanako'); os.makedirs('/content/drive/MyDrive/out', exist_ok=True)",
        "import numpy as np\nnp.save('/content/drive/MyDrive/w.npy', [1]); np.load('/content/drive/MyDrive/w.npy')",
        "import shutil\nshutil.copy('/content/drive/MyDrive/train_A.data', '.')",
        "!wget -O train_A.data file:train_A.data",
        "name, number = input('Name? '), int(input())",
        "exit()",
        "get_ipython().run_cell_magic('bash', '', 'pip install x; ls')",
    ],
)
def test_habits_do_not_stop_their_cell(row_of, habit):
    assert row_of("breast_cancer", habit + LOAD, DESCENT, QR).score == 10


@pytest.mark.parametrize(
    "prefix", ["/content/drive/MyDrive/授業/", "C:\\\\Users\\\\me\\\\", "../codes/", "~/", "data/"]
)
@pytest.mark.parametrize(
    "reader",
    [
        "np.loadtxt",
        "np.genfromtxt",
        "lambda p: np.fromfile(p, sep=' ').reshape(-1, 30 if '_A' in p else 1).squeeze()",
        "lambda p: pd.read_csv(p, sep='\\t', header=None).to_numpy().squeeze()",
        "lambda p: np.array([line.split() for line in open(p)], float).squeeze()",
        "lambda p: np.loadtxt(pathlib.Path(p).read_text().splitlines())",
    ],
)
def test_data_is_found_under_any_prefix(row_of, prefix, reader):
    load = LOAD.replace('np.loadtxt("', f'read("{prefix}')
    assert (
        row_of("breast_cancer", f"import numpy as np, pandas as pd, pathlib\nread = {reader}", load, DESCENT, QR).score
        == 10
    )


def test_a_students_own_copy_of_a_file_is_theirs(row_of):
    mine = "import os\nos.mkdir('mine'); open('mine/train_b.data', 'w').write('7')\n"
    assert (
        row_of("breast_cancer", mine + "assert open('mine/train_b.data').read() == '7'" + LOAD, DESCENT, QR).score == 10
    )


def test_japanese_text_is_drawn(runner):
    result = run(runner, "import matplotlib.pyplot as plt\nplt.title('決定境界');", "plt.xlabel('あ', font='Meiryo');")
    assert [output.kind for output in result.outputs] == ["image/png"] * 2  # and no warning of a missing glyph


@pytest.mark.slow
def test_scikit_learn_works_in_parallel_too(runner):
    cell = """
        from sklearn.cluster import KMeans
        from joblib import Parallel, delayed
        def fit(k):
            model = KMeans(k).fit([[0], [1], [9]])
            return len(model.cluster_centers_)
        print(fit(2), Parallel(2)(delayed(fit)(k) for k in (1, 3)))
        """
    result = run(runner, cell)
    assert (printed(result), errors(result)) == ("2 [1, 3]\n", {})


@pytest.mark.slow
def test_grading_works_without_fork_and_in_another_locale(tmp_path):
    save(tmp_path / "in/佐藤/chapter8.ipynb", ["print('日本語')", "import os; os._exit(1)", *RIGHT])
    save(tmp_path / "in/suzuki.ipynb", CANCER)
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "cp932"}
    grade(tmp_path / "in", "--out", tmp_path / "out", GRADE_NO_FORK="1", **locale)
    found = by_student(tmp_path / "out")
    assert [found[name]["score"] for name in ("佐藤", "suzuki")] == [10, 10]
    assert "self-test passed" in found["suzuki"]["sandbox"]


def test_the_run_folder_holds_the_data_and_no_reference_code(grader):
    cells = ["import os; print(*sorted(os.listdir()))", "import solver", "import reference.breast_cancer.solver"]
    page = grader.grade(task(as_bytes(cells), "breast_cancer")).page.decode()
    assert "<pre>CREDIT.txt train_A.data train_b.data validate_A.data validate_b.data\n" in page
    assert page.count('class="failure"') == 2
