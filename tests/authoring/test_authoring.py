"""The solver API, handouts, and `grade verify`."""

import re
import shutil
import zipfile
from contextlib import closing

import pytest

from corpus import as_bytes, save
from grader.authoring import verify
from grader.batch.grading import Grader, Settings
from grader.course.data.draws import Draws
from grader.course.locate import for_authoring
from grader.errors import GradeError
from grader.files import read_tree, write_tree
from grader.handouts.release import handout_files, lessons_of, release
from grader.intake.notebook import code_of
from support import ROOT, check, grade, lesson, passed, scores, solved, task

KMEANS = ROOT / "examples/course/reference/kmeans"


def replace_in(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.fixture
def folder(tmp_path):
    """An assignment with a solver."""
    data = "import numpy as np\nx = np.array([1.0, 2.0, 3.0, 4.0, 5.0, 6.0])\n"
    data += "y = np.array([2.9, 5.2, 6.8, 9.4, 10.7, 13.3])"
    notebook = lesson("md:# A line", data, "md:Fit it.", solved("line = np.polyfit(x, y, 1)"))
    solver = (ROOT / "tests/line_solver.txt").read_bytes()
    write_tree(tmp_path / "reference/hw", {"solution.ipynb": notebook, "solver.py": solver})
    release([load_assignment(tmp_path / "reference/hw")])
    return tmp_path / "reference/hw"


def load_assignment(folder):
    with for_authoring(folder.parents[1]) as course:
        return course.load(folder.name)


@pytest.mark.slow
def test_empty_folder_to_graded_class_in_three_commands(tmp_path):
    grade("new", "hw1", cwd=tmp_path)
    grade("release", "--zip", cwd=tmp_path)
    with zipfile.ZipFile(tmp_path / "dist/hw1.zip") as archive:
        assert sorted(archive.namelist()) == ["hw1/README.md", "hw1/hw1.ipynb", "hw1/spring.csv"]
        handout = archive.read("hw1/hw1.ipynb")
    function = b"return np.polyval(line, load) if load >= 0 else int('no')"
    lines = {"right": b"np.linalg.lstsq(np.c_[spring.load, np.ones(len(spring))], spring.length)[0]"}
    lines |= {"typed": b"[2.01084, 0.98788]"}
    work = {name: handout.replace(b"line = ...", b"line = " + code) for name, code in lines.items()}
    work = {name: text.replace(b"raise NotImplementedError", function) for name, text in work.items()}
    write_tree(tmp_path / "submissions", {f"{name}.ipynb": text for name, text in (work | {"idle": handout}).items()})
    assert grade("verify", cwd=tmp_path).stdout == "hw1: ok\n"
    grade("submissions", cwd=tmp_path)
    assert scores(tmp_path / "results") == {"right": 10, "typed": 4, "idle": 0}
    assert not (tmp_path / "reference/hw1/solver.py").exists()
    assert (tmp_path / ".github/workflows/course.yml").exists()
    assert "already exists" in grade("new", "hw1", cwd=tmp_path, status=2).stderr
    assert "cannot name" in grade("new", "../up", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("def line(x, y):", "def line(x, y)", 13, "SyntaxError"),
        ("def line(x, y):", "def line(x, z):", 12, "parameter z must be one of: x, y"),
        ("    return np.polyfit(x, y, 1)\n", "    return np.polyfi(x, y, 1)\n", 15, "AttributeError"),
        ("    return np.polyfit(x, y, 1)\n", "    pass\n", 12, "must return"),
        ("    return np.polyfit(x, y, 1)\n", "    return np.nan\n", 12, "empty or NaN"),
        ("points=10", "points=-1", 12, "0 or more"),
        ("close(rtol=1e-3)", "close", 12, "with its brackets"),
        ("credit=0.5", "credit=5", 18, "share of the points"),
        ("@hidden", "@answer(points=1)\ndef line(x): return x\n@hidden", 23, "line is defined twice"),
        ('{"y":', '{"z":', 23, "it returns z. It can replace only what it takes"),
        ("x.shape), 1)", "x.shape), 1)[1:]", 23, "shape"),
        ("import answer", "import data_file\nd = data_file('d.csv')\nfrom grader import answer", 6, "no data/d.csv"),
    ],
)
def test_a_slip_in_a_solver_is_reported_with_its_line(folder, old, new, line, message):
    replace_in(folder / "solver.py", old, new)
    with pytest.raises(GradeError, match=rf"solver\.py, line {line}: .*{re.escape(message)}"):
        Draws(load_assignment(folder), b"")[0]


@pytest.mark.parametrize(
    ("old", "message"),
    [("### END SOLUTION", "cell 4: BEGIN SOLUTION has no END"), ("### BEGIN SOLUTION", "out of place")],
)
def test_a_lost_marker_stops_the_release(folder, old, message):
    replace_in(folder / "solution.ipynb", old, "")
    with pytest.raises(GradeError, match=message):
        release([load_assignment(folder)])


def test_markers_as_people_type_them(folder):
    cells = [
        "x = 1\n  #begin solution\nline = 1\n  ## End Solution ##\n### BEGIN HIDDEN TESTS\nsecret\n### END HIDDEN TESTS"
    ]
    save(folder / "solution.ipynb", cells)
    assert (
        lessons_of(load_assignment(folder))["hw.ipynb"].handout[0].source
        == "x = 1\n  # YOUR CODE HERE\n  raise NotImplementedError"
    )
    save(folder / "solution.ipynb", ["line = 1"])
    with pytest.raises(GradeError, match="would give the answers away"):
        lessons_of(load_assignment(folder))


SOLVE = "line = np.polyfit(x, y, 1)"
BREAKS = {
    "the solution raises": (
        "reference/hw/solution.ipynb",
        SOLVE,
        f"{SOLVE}; 1 / 0",
        ["fails under nbval, in cell 4: ZeroDiv"],
    ),
    "the solution is typed in": ("reference/hw/solution.ipynb", SOLVE, "line = [2.03143, 0.94]", ["not score in full"]),
    "the handout has the answer": (
        "reference/hw/solution.ipynb",
        '"### BEGIN',
        f'"{SOLVE}\\n### BEGIN',
        ["passes its self-check"],
    ),
    "the handout is edited": (
        "assignments/hw/hw.ipynb",
        '"outputs": []',
        '"outputs": [{"output_type": "stream"}]',
        ["out of date"],
    ),
    "a mistake is right": ("reference/hw/solver.py", "[::-1]", "", ["cannot be told from", "none of 300 hidden draws"]),
}


@pytest.mark.parametrize("name", BREAKS)
@pytest.mark.slow
def test_verify_names_what_is_broken(tmp_path, folder, name):
    path, old, new, messages = BREAKS[name]
    replace_in(tmp_path / path, old, new)
    if path.startswith("reference"):
        release([load_assignment(folder)])
    output = grade("verify", cwd=tmp_path, status=1).stdout
    assert [message for message in messages if message not in output] == []


@pytest.mark.slow
def test_a_draw_that_changes_nothing_is_a_fault(tmp_path, folder):
    replace_in(folder / "solver.py", 'return {"y"', 'return {} and {"y"')
    assert "changes no answer" in grade("verify", cwd=tmp_path, status=1).stdout


def test_a_stray_file_among_the_handouts_is_found(tmp_path, folder):
    shutil.copy(folder / "solution.ipynb", tmp_path / "assignments/hw")
    assert "solution.ipynb is not written by" in next(verify._stale(load_assignment(folder), []))


@pytest.mark.parametrize("course", [ROOT, ROOT / "examples/course"])
def test_the_committed_handouts_are_current(course):
    for folder in course.glob("reference/*/"):
        assert read_tree(course / "assignments" / folder.name) == handout_files(load_assignment(folder))


@pytest.fixture(scope="module")
def kmeans():
    solution = "\n#CELL\n".join(code_of(lessons_of(load_assignment(KMEANS))["kmeans.ipynb"].solution).values())
    solution = re.sub(r"(?m)^.*(plt|self_check|SOLUTION).*$", "", solution)
    with closing(Grader(Settings(course=KMEANS.parents[1], secret=b"tests"))) as grader:

        def row(old="", new=""):
            assert old in solution
            return grader.grade(task(as_bytes(solution.replace(old, new).split("#CELL")), "kmeans")).row

        yield row


EVERY = {"nearest", "centres", "largest", "profile"}


@pytest.mark.slow
def test_a_marked_question_waits_for_a_person(kmeans):
    row = kmeans()
    assert (row.status, row.score, row.max_score, passed(row)) == ("review", None, 10, EVERY)
    assert check(row, "why_standardise").undecided


@pytest.mark.parametrize(
    ("old", "new", "lost", "message"),
    [
        ("centres = points[:3]", "centres = points[2::-1]", None, ""),
        ("centres = points[:3]", "centres = points[:3]  # not KMeans\n'KMeans'", None, ""),
        (
            "    squared =",
            "    if len(rows) == 8: return [0, 1, 2, 2, 0, 1, 2, 0]\n    squared =",
            "nearest",
            "hidden ones",
        ),
        ("nearest", "closest", "nearest", "no function nearest(rows, seeds)"),
        ("largest =", "biggest =", "largest", "under the name largest"),
        ("np.bincount(cluster).max()", "len(cluster)", "largest", "is 60: that is too large"),
        ('.sort_values("duration")', '.sort_values("wait")', "profile", "in another order"),
        (
            "centres = points[:3]",
            "from scipy.cluster.vq import kmeans2 as k\ncentres = k(points, points[:3])[0]",
            "centres",
            "kmeans2 is not allowed",
        ),
    ],
)
def test_kinds_of_answer(kmeans, old, new, lost, message):
    row = kmeans(old, new)
    assert EVERY - passed(row) == {lost} - {None}
    assert not lost or message in check(row, lost).message


def test_partial_and_follow_through_credit(kmeans):
    unscaled = check(kmeans("((geyser - geyser.mean()) / geyser.std(ddof=0))", "geyser"), "centres")
    assert (unscaled.passed, unscaled.points) == (False, 1.5)
    row = kmeans(
        "for _ in range(20):\n    cluster = nearest(points, centres)\n    centres =",
        "centres = centres + [1.5, 0]\nfor _ in [0]:\n    cluster = nearest(points, centres)\n    _ =",
    )
    assert (check(row, "centres").points, check(row, "largest").points, check(row, "largest").passed) == (0, 1, False)


OTHER_KINDS = """
import numpy as np
from matplotlib.figure import Figure
from grader import Limits, answer, figure, function, given, hidden

x = given([3, 14, 15, 92, 65])
limits = Limits(cell_seconds=0.5)

@answer(points=1, require="median")
def middle(x): return np.median(x) + 0.5

@answer(points=1)
def verdict(x): return "Rising" if x[-1] > x[0] else "Falling"

@answer(points=0, confirm=False)
def convex(): return True

@function(points=1, each=True)
def is_even(x): return x % 2 == 0

@hidden
def draw(rng): return {"x": rng.integers(0, 99, 5)}

@figure
def picture(middle):
    drawing = Figure()
    drawing.add_subplot().bar([0], [middle])
    return drawing
"""


def test_text_booleans_required_calls_and_zero_points(tmp_path):
    write_tree(tmp_path, {"reference/misc/solver.py": OTHER_KINDS.encode()})
    start = "import numpy as np, time\nx = [3, 14, 15, 92, 65]\nverdict = 'rising ' if x[-1] > x[0] else 'falling'"
    right = [start, "time.sleep(2)", "m = np.median(x) + .5; convex = True\ndef is_even(n): return not n & 1"]
    wrong = [start, "m = sorted(x)[2] + .5; other = True\ndef is_even(n): print(n)"]
    with closing(Grader(Settings(course=tmp_path, secret=b""))) as grader:
        good, bad = (grader.grade(task(as_bytes(cells), "misc")) for cells in (right, wrong))
    assert (good.row.score, len(passed(good.row))) == (3, 4)
    assert b"more than 0.5 s" in good.page
    assert b"data:image/png" in good.page
    assert (bad.row.score, passed(bad.row)) == (1, {"verdict"})
    assert "with median" in check(bad.row, "middle").message


PLAIN_PYTHON = """
from grader import answer, data_file, function, given, hidden

shops = data_file("shops.csv")
lists = given([[3, 1, 2], [5, 4], []])
words = given(["ab", "cd", "ef"])

@function(points=1, each=True, forbid="sorted")
def ordered(lists): return sorted(lists)

@function(points=1, each=True)
def shout(words): return words.upper()

@answer(points=1)
def totals(shops): return shops.groupby("region").sales.sum()

@answer(points=1)
def northern_mean(shops): return shops.sales[shops.code < 1000].mean()

@hidden
def draw(rng, shops):
    lists = [rng.integers(0, 99, size).tolist() for size in (4, 0, 3)]
    return {"shops": shops.assign(sales=rng.uniform(1, 9, 4)), "lists": lists, "words": ["x", "yy", "zed"]}
"""
PLAIN_WORK = """
import pandas as pd
def ordered(items):
    if not items: return []
    items.remove(least := min(items))
    return [least, *ordered(items)]
print(ordered([2, 1]) == sorted([2, 1]))
def shout(word): return word.upper()
shops = pd.read_csv("shops.csv", dtype={"code": str})
by_region = shops.groupby("region").sales.sum().sort_values(ascending=False)
print(f"The mean is {shops.sales[shops.code.str.startswith('0')].mean():.5f}.")
"""


@pytest.mark.parametrize(
    ("old", "new", "lost", "message"),
    [
        ("", "", None, ""),
        ("sort_values(ascending=False)", "to_dict()", None, ""),
        ("sort_values(ascending=False)", "set_axis(['west', 'east'])", "totals", "first that for west"),
        ("word.upper()", "word", "shout", "shout('ab') returns 'ab', and should return 'AB'"),
        ("word.upper()", "word.uper()", "shout", "shout('ab') raises AttributeError"),
        (
            "def ordered(items):",
            "tidy = lambda x: sorted(x)\ndef ordered(items):\n    return tidy(items)",
            "ordered",
            "sorted",
        ),
    ],
)
def test_lists_text_labelled_values_and_printed_numbers(plain_python, old, new, lost, message):
    row = plain_python.grade(task(as_bytes([PLAIN_WORK.replace(old, new)]), "plain")).row
    assert {check.id for check in row.checks} - passed(row) == {lost} - {None}
    assert not lost or message in check(row, lost).message


@pytest.fixture(scope="module")
def plain_python(tmp_path_factory):
    shops = b"code,region,sales\n0123,east,1.5\n0456,west,2.25\n7890,east,3\n8901,west,9\n"
    course = tmp_path_factory.mktemp("course")
    write_tree(course / "reference/plain", {"solver.py": PLAIN_PYTHON.encode(), "data/shops.csv": shops})
    with closing(Grader(Settings(course=course, secret=b""))) as grader:
        yield grader


def test_self_checks_of_another_version_are_a_warning_unless_more_has_changed(tmp_path, folder):
    assignment, handout, warnings = load_assignment(folder), tmp_path / "assignments/hw/hw.ipynb", []
    replace_in(handout, "# helper ", "# helper 0")
    assert not list(verify._stale(assignment, warnings)) and "another version" in warnings[0]
    replace_in(handout, "YOUR CODE HERE", "An answer")
    assert "out of date" in next(verify._stale(assignment, []))
