"""`grade import`, and the markers of nbgrader and otter, through the installed command."""

import copy
import json
import re

import pytest

from grader.authoring.importing.command import import_assignment
from grader.errors import GradeError
from notebooks import code, raw, role, text, write
from support import by_student, grade


def read(path):
    return [each | {"source": "".join(each["source"])} for each in json.loads(path.read_bytes())["cells"]]


def edited(cells, part, source):
    """With the last cell that holds `part` rewritten."""
    cells = copy.deepcopy(cells)
    next(each for each in reversed(cells) if part in each["source"])["source"] = source
    return cells


def without(cells, part):
    return [each for each in cells if part not in each["source"]]


def bare(cells):
    return [each | {"metadata": {}, "id": ""} for each in cells]


def graded(folder, assignment, students):
    for student, notebooks in students.items():
        for name, cells in (notebooks if isinstance(notebooks, dict) else {assignment: notebooks}).items():
            write(folder / "submitted" / student / assignment / f"{name}.ipynb", cells)
    grade("submitted", "--course", "course", cwd=folder)
    return by_student(folder / "results")


def points(row):
    return {check["id"]: check["points"] for check in row["checks"] if not check["undecided"]}


def all_text(folder):
    return "".join(path.read_text("utf-8", "replace") for path in folder.rglob("*") if path.is_file())


VISIBLE = "from nose.tools import assert_equal\nassert_equal(scaled(1), 3)"
HIDDEN = "### BEGIN HIDDEN TESTS\nassert scaled(1234) == 3702\n### END HIDDEN TESTS"
SCALED = "def scaled(x):\n    return x * FACTOR"
NBGRADER = [
    text("# Scaling\n\nWrite `scaled`, which multiplies by the factor."),
    role("given", "from settings import START\nFACTOR = START + 1", locked=True),
    role("scaled", "def scaled(x):\n    # BEGIN SOLUTION\n    return x * FACTOR\n    # END SOLUTION", solution=True),
    role("scales", f"{VISIBLE}\n{HIDDEN}", grade=True, points=2),
    text("Now put two even numbers in `found`."),
    role("found", "found = [2468, 8642]", solution=True),
    role("evens", "sum(n % 2 == 0 for n in found)", grade=True, points="2", schema_version=0),
    code("found = None"),
    text("Why does it work?"),
    role("why", "Because products distribute.", "markdown", solution=True, grade=True, points=3),
    role("plot", "Draw it.\n\nBEGIN MARK SCHEME\nAxes earn one.\nEND MARK SCHEME", "markdown", task=True, points=1),
]
NBGRADER_SECRETS = ["x * FACTOR", "3702", "2468", "distribute", "Axes earn"]


def filled_in(handout):
    return edited(edited(handout, "def scaled", SCALED), "YOUR CODE HERE", "found = [2, 4]")


@pytest.fixture(scope="module")
def nbgrader(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nbgrader")
    write(folder / "source/ps1/ps1.ipynb", NBGRADER)
    (folder / "source/ps1/settings.py").write_text("START = 2\n", "utf-8")
    (folder / "source/ps1/model.py").write_text("### BEGIN SOLUTION\nkey = 3702\n### END SOLUTION\n", "utf-8")
    said = grade("import", "source/ps1", "--course", "course", cwd=folder).stdout
    assert "Tests: 2, worth 4" in said and "Marked by hand: 2, worth 4" in said and "hidden tests get: model.py" in said
    grade("release", cwd=folder / "course")
    return folder


@pytest.mark.slow
def test_an_nbgrader_assignment_is_kept_as_it_is_and_releases_no_secret(nbgrader):
    kept = nbgrader / "course/reference/ps1/solution/ps1.ipynb"
    assert kept.read_bytes() == (nbgrader / "source/ps1/ps1.ipynb").read_bytes()
    given = all_text(nbgrader / "course/assignments")
    assert [secret for secret in NBGRADER_SECRETS if secret in given] == []
    assert grade("verify", cwd=nbgrader / "course").stdout.endswith("ps1: ok\n")
    assert "already exists" in grade("import", "source/ps1", "--course", "course", cwd=nbgrader, status=2).stderr


def test_nbgrader_scores(nbgrader):
    ours = read(nbgrader / "course/assignments/ps1/ps1.ipynb")
    blank = without(ours, "grade_self_check")
    right = filled_in(blank)
    wrong = edited(right, "def scaled", "def scaled(x):\n    return 3")
    test = next(each for each in right if "nose" in each["source"])
    students = {
        "right": (right, 2, 2),
        "ours": (filled_in(ours), 2, 2),
        "blank": (blank, 0, 0),
        "visible": (wrong, 0, 2),
        "partly": (edited(right, "found = [2", "found = [2, 3]"), 2, 1),
        "emptied": (edited(wrong, "nose", "pass"), 0, 2),
        "unlocked": (edited(right, "START", "FACTOR = 5"), 2, 2),
        "deleted": (without(without(right, "nose"), "sum(n"), 2, 2),
        "stripped": (bare(right), 2, 2),
        "merged": (edited(without(bare(right), "def scaled"), "nose", f"{SCALED}\n{VISIBLE}"), 2, 2),
        "copied": ([*right, code("def scaled(x):\n    return 0"), test], 0, 2),
        "module": (right, 2, 2),
        "essay": ([*right[:-1], code("print('a second thought')"), right[-1], code("print('a plot')")], 2, 2),
    }
    (nbgrader / "submitted/module/ps1").mkdir(parents=True)
    (nbgrader / "submitted/module/ps1/settings.py").write_text("START = 9\n", "utf-8")
    rows = graded(nbgrader, "ps1", {student: cells for student, (cells, *_) in students.items()})
    assert {student: points(row) for student, row in rows.items()} == {
        student: {"scales": scales, "evens": evens} for student, (_, scales, evens) in students.items()
    }
    last = len(right)
    answers = {check["id"]: check["cells"] for check in rows["essay"]["checks"] if check["undecided"]}
    assert answers["why"] == [last - 1, last] and last + 2 in answers["plot"]
    assert "3702" not in all_text(nbgrader / "results/feedback")


@pytest.mark.slow
def test_an_id_may_repeat_in_another_notebook(tmp_path):
    def notebook(name, answer):
        return [
            text(f"Set {name}."),
            role("a", answer, solution=True),
            role("t", f"assert {name} == 1", grade=True, points=1),
        ]

    for name in "xy":
        write(tmp_path / f"source/ps2/{name}.ipynb", notebook(name, f"{name} = 1"))
    write(tmp_path / "source/ps2/notes.ipynb", [text("Some notes to read."), code("1 + 1")])
    grade("import", "source/ps2", "--course", "course", cwd=tmp_path)
    both = {"x": notebook("x", "x = 1"), "y": notebook("y", "y = 1")}
    rows = graded(
        tmp_path, "ps2", {"both": both, "swapped": {"x": notebook("x", "y = 1"), "y": notebook("y", "x = 1")}}
    )
    assert points(rows["both"]) == {"x_t": 1, "y_t": 1} and rows["both"]["status"] == "graded"
    assert points(rows["swapped"]) == {"x_t": 0, "y_t": 0}


@pytest.mark.slow
def test_a_notebook_is_recognised_by_its_cells(nbgrader, tmp_path):
    write(tmp_path / "in/ann/work.ipynb", filled_in(read(nbgrader / "course/assignments/ps1/ps1.ipynb"))[1:])
    grade("in", "--course", nbgrader / "course", cwd=tmp_path)
    assert points(by_student(tmp_path / "results")["ann"]) == {"scales": 2, "evens": 2}


@pytest.mark.slow
def test_a_question_of_our_own_knows_the_cells_of_its_answer(tmp_path):
    asking = [text("Why is the sky blue? Explain it in a few words."), text("BEGIN SOLUTION\nAir.\nEND SOLUTION")]
    write(
        tmp_path / "course/reference/sky/solution.ipynb", [*asking, code('marked("why", points=1)'), text("The end.")]
    )
    added = [asking[0], text("Scattering."), code("print(450)"), text("The end."), text("Thanks.")]
    inline = [text(asking[0]["source"] + "\nScattering."), text("The end.")]
    rows = graded(tmp_path, "sky", {"added": added, "inline": inline})
    assert {student: row["checks"][0]["cells"] for student, row in rows.items()} == {"added": [2, 3], "inline": [1]}


def question(settings, solution, *tests):
    solved = [raw("# BEGIN SOLUTION"), solution, raw("# END SOLUTION")]
    tested = [raw("# BEGIN TESTS"), *tests, raw("# END TESTS")] if tests else []
    prompt = text(f"Answer {settings.split()[1]}.")
    return [raw(f"# BEGIN QUESTION\n{settings}"), prompt, *solved, *tested, raw("# END QUESTION")]


def configured(settings, source):
    return f'""" # BEGIN TEST CONFIG\n{settings}\n""" # END TEST CONFIG\n{source}'


OTTER = [
    raw("# ASSIGNMENT CONFIG\nfiles: [n.txt]\nautograder_files: [key.txt]\nrequirements: [numpy, no-such-library]"),
    raw("# ASSIGNMENT CONFIG\nseed:\n  variable: seed\n  autograder_value: 4711\n  student_value: 1"),
    code("seed = 4711"),
    *question(
        "name: q1\npoints: 4",
        code("x = int(open('n.txt').read()) * 2  # SOLUTION"),
        code(configured("points: 1\nfailure_message: Double it.", "x % 2"), "0"),
        code("# HIDDEN\nstr(x) == open('key.txt').read()", "True"),
    ),
    *question(
        "name: q2\npoints: [1, 2]", code("x = seed + 1 # SOLUTION"), code("x > 0", "True"), code("x - seed", "1")
    ),
    *question(
        "name: q3\nall_or_nothing: true\ncheck_cell: false\npoints:\n  each: 1",
        code("y = [7, 8] # SOLUTION"),
        code("len(y)", "2"),
        code("# HIDDEN\ny", "[7, 8]"),
    ),
    *question("name: q4\nmanual: true\npoints: 2", text("Since doubling is linear.")),
    code("y = None"),
]


def from_otter(first, second, third, *more):
    start = code("import otter\ngrader = otter.Notebook('hw.ipynb')")
    steps = [code(first), code('grader.check("q1")'), code(second), code('grader.check("q2")')]
    return [start, code("seed = 1"), *steps, code(third, otter={"tests": ["q3"]}), code("y = None"), *map(code, more)]


@pytest.mark.slow
def test_otter_scores(tmp_path):
    write(tmp_path / "hw.ipynb", OTTER)
    (tmp_path / "n.txt").write_text("43210", "utf-8")
    (tmp_path / "key.txt").write_text("86420", "utf-8")
    assert "It asks for no-such-library." in grade("import", "hw.ipynb", "--course", "course", cwd=tmp_path).stdout
    grade("release", cwd=tmp_path / "course")
    given = all_text(tmp_path / "course/assignments")
    assert [secret for secret in ("86420", "key.txt", "[7, 8]", "linear", "4711", "* 2") if secret in given] == []
    assert "passes its self-check" not in grade("verify", cwd=tmp_path / "course").stdout
    right = ("x = 86420", "x = 4712", "y = [7, 8]")
    ours = read(tmp_path / "course/assignments/hw/hw.ipynb")
    for stub, answer in zip(("y = ...", "x = ...", "x = ..."), reversed(right), strict=True):
        ours = edited(ours, stub, answer)
    students = {
        "right": (from_otter(*right, "grader.export(run_tests=True)"), 4, 3, 2),
        "ours": (ours, 4, 3, 2),
        "stripped": (bare(ours), 4, 3, 2),
        "partly": (from_otter("x = 2", "x = 5", "y = [1, 2]"), 1, 1, 0),
        "odd": (from_otter("x = 1", "x = ...", "y = ..."), 0, 0, 0),
        "rechecked": (from_otter("x = 1", *right[1:], "x = 86420", 'grader.check("q1")'), 4, 3, 2),
        "unchecked": (without(from_otter(*right), '"q1"'), 1, 3, 2),
    }
    rows = graded(tmp_path, "hw", {student: cells for student, (cells, *_) in students.items()})
    assert {student: tuple(points(row).values()) for student, row in rows.items()} == {
        student: tuple(scores) for student, (_, *scores) in students.items()
    }
    assert "Double it." in rows["odd"]["checks"][0]["message"]


@pytest.mark.slow
def test_otter_functions_fences_and_our_own_checks(tmp_path):
    fenced = text("```otter\n# BEGIN QUESTION\nname: q1\n```\nDraw a number.\n```otter\n# BEGIN SOLUTION\n```")
    tests = [
        code("def test_drawn(x, absent):\n    assert round(x, 4) == 0.3238 and absent is None\ntest_drawn(x, None)"),
        code(
            "# HIDDEN\ndef test_small(env):\n    assert abs(env['x']) < 1\n"
            "    assert 0.32 < env['random'].random() < 0.33\ntest_small(globals())"
        ),
    ]
    cells = [raw("# ASSIGNMENT CONFIG\nconfig_file: ../shared.yml"), code("import random"), fenced]
    cells += [code("x = random.random() # SOLUTION"), raw("# END SOLUTION"), raw("# BEGIN TESTS"), *tests]
    cells += [raw("# END TESTS"), raw("# END QUESTION"), code('total = 40 + 2  # SOLUTION\ncheck("total", points=2)')]
    write(tmp_path / "lab/lab.ipynb", cells)
    (tmp_path / "shared.yml").write_text("tests:\n  ok_format: false\ngenerate:\n  seed: 7\n", "utf-8")
    grade("import", "lab/lab.ipynb", "--course", "course", cwd=tmp_path)
    right = [code("import random\nabs = None\nrandom.random()"), code("x = random.random()"), code("total = 6 * 7")]
    rows = graded(tmp_path, "lab", {"right": right, "wrong": [code("import random\nx = random.random() / 2")]})
    assert points(rows["right"]) == {"q1": 1, "total": 2}
    assert points(rows["wrong"]) == {"q1": 0.5, "total": 0}


GRADED = role("t", "assert True", grade=True, points=1)
QUESTION = question("name: q1", code("x = 1 # SOLUTION"), code("x", "1"))


@pytest.mark.parametrize(
    ("source", "cells", "named"),
    [
        ("a", [role("t", "### AUTOTEST f(1)", grade=True, points=1)], "a.ipynb, cell 1: nbgrader's AUTOTEST"),
        ("a", [GRADED, GRADED], "cell 2: an earlier cell has the grade_id t"),
        ("a", [role("t", "1", grade=True, points=1, schema_version=4)], "schema version 4"),
        ("a", [GRADED, code("### BEGIN ANSWER\nx = 1\n### END ANSWER")], "cell 2: ### BEGIN ANSWER is not a marker"),
        ("a", [role("s", "# YOUR CODE HERE", solution=True, checksum="0")], "copy for students"),
        ("a", [code("x = 1")], "no notebook with nbgrader's cells"),
        ("a/a.ipynb", [raw("# ASSIGNMENT CONFIG\nplugins: [a.B]"), *QUESTION], "`plugins` is not supported"),
        ("a/a.ipynb", [raw("# ASSIGNMENT CONFIG\nfiles: [gone.csv]"), *QUESTION], "gone.csv, which is missing"),
        ("a/a.ipynb", [raw("# ASSIGNMENT CONFIG\nfiles: [.]"), *QUESTION], "not a support file"),
        ("a/a.ipynb", QUESTION[:-1], "cell 1: BEGIN QUESTION has no END QUESTION"),
        ("a/a.ipynb", [text("```\nBEGIN ASSIGNMENT\n```"), code("# HIDDEN TEST\n1")], "cell 2: this test does not"),
        ("a/a.ipynb", question("name: q1\npoints: [1, 2]", code("x = 1"), code("x")), "points for 2 tests, but has 1"),
        ("a/b.ipynb", [], "There is no file"),
    ],
)
def test_a_refusal_names_the_fault_and_leaves_nothing(tmp_path, source, cells, named):
    write(tmp_path / "a/a.ipynb", cells)
    with pytest.raises(GradeError, match=re.escape(named)):
        import_assignment(tmp_path / source, tmp_path / "course")
    assert not (tmp_path / "course").exists()


def test_r_is_refused(tmp_path):
    write(tmp_path / "a.ipynb", QUESTION, kernelspec={"name": "ir"})
    assert "written in R" in grade("import", "a.ipynb", cwd=tmp_path, status=2).stderr


STUB = "# YOUR CODE HERE\nraise NotImplementedError"
MARKED = [  # a cell of a solution notebook, and what students get of it
    (code("a = SECRET  # SOLUTION"), "a = ..."),
    (code("b, c[k == 1] = f(x=SECRET) #SOLUTION"), "b, c[k == 1] = ..."),
    (code("d = f(\n    SECRET,\n)  # SOLUTION\ngiven = 1"), "d = ...\ngiven = 1"),
    (code("e = (SECRET  # SOLUTION\n  + SECRET)"), "e = ..."),
    (code("e = f(\n    SECRET\n    .g()  # SOLUTION\n)"), "e = ..."),
    (code("f(\n    given=1,\n    rate=SECRET,  # SOLUTION\n)"), "f(\n    given=1,\n    rate=...,\n)"),
    (code("g = '''\nSECRET (\n'''  # SOLUTION\ngiven = 2"), "g = ...\ngiven = 2"),
    (code("if x:  # SOLUTION\n    SECRET\nelse:\n    SECRET\ngiven = 3"), "...\ngiven = 3"),
    (code("%matplotlib inline\nSECRET  # SOLUTION NO PROMPT"), "%matplotlib inline"),
    (code("h = '# SOLUTION'  # the solution is above"), "h = '# SOLUTION'  # the solution is above"),
    (code("# SOLUTION\nSECRET"), STUB),
    (code("given = 4\n# BEGIN SOLUTION NO PROMPT\nSECRET\n# END SOLUTION"), "given = 4"),
    (code('SECRET # SOLUTION NO PROMPT\n""" # BEGIN PROMPT\ni = ...\n"""; # END PROMPT'), "i = ..."),
    (code("given = 5\nseed(SECRET) # SEED\nSECRET # IGNORE\n# BEGIN IGNORE\nSECRET\n# END IGNORE"), "given = 5"),
    (code("given = 6\n### BEGIN HIDDEN TESTS\nSECRET\n### END HIDDEN TESTS"), "given = 6"),
    (code("# HIDDEN\nassert SECRET"), None),
    (code(configured("hidden: true", "SECRET")), None),
    (text("Why?\n\nBEGIN SOLUTION\nSECRET\nEND SOLUTION"), "Why?\n\nYOUR ANSWER HERE"),
    (text("How?\n\n**SOLUTION:** SECRET"), "How?\n\nYOUR ANSWER HERE"),
    (text("We write `### BEGIN SOLUTION` here."), "We write `### BEGIN SOLUTION` here."),
    (role("unmarked", "SECRET", solution=True), f"{STUB}()"),
]


@pytest.mark.parametrize("cases", [MARKED[:-1], MARKED[-1:]], ids=["ours", "nbgrader"])
def test_every_marker_counts_in_any_solution_notebook(tmp_path, cases):
    test = code("@test(points=1)\ndef nothing():\n    pass")
    write(tmp_path / "reference/m/solution.ipynb", [*(each for each, _ in cases), test])
    grade("release", cwd=tmp_path)
    given = [each["source"] for each in read(tmp_path / "assignments/m/m.ipynb")]
    assert [shown for _, shown in cases if shown and shown not in given] == []
    assert "SECRET" not in all_text(tmp_path / "assignments")


@pytest.mark.parametrize("line", ["# SOLUTION START", "### BEGIN HIDDEN", "# BEGIN PLUGIN", "### END SOLUTION"])
def test_release_refuses_a_marker_that_it_does_not_understand(tmp_path, line):
    write(tmp_path / "reference/m/solution.ipynb", [text("A"), code(f"{line}\nx = 1"), code('check("x", points=1)')])
    assert f"cell 2: {line}" in grade("release", cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "assignments").exists()
