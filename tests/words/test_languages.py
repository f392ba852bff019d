"""All that a student reads from us is in the course's language, and nothing else is."""

import ast
import html
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from babel.messages.pofile import read_po

from corpus import save
from grader.checks.reason import because
from grader.course.lessons import markers
from grader.course.locate import Course
from grader.handouts import release
from grader.pages import feedback
from grader.pages.render import _environment
from grader.record.rows import CheckResult, Row
from grader.words import self_checks
from grader.words.language import CATALOGUES, LANGUAGES, assignment_texts, gettext, speaking
from grader.words.wording import DIFFERENCES, FROM_A_RUN, HAND_INS, SENTENCES, VERDICTS
from support import RIGHT, ROOT, SWAPPED, by_student, grade, lesson, solved

PACKAGE = ROOT / "grader"
PLACEHOLDER = re.compile(r"\{\w*\}|%\(\w+\)s")
ENGLISH_WORDS = re.compile(r"[A-Za-z]{2,},? [a-z]{2,}")


def nodes(*patterns):
    paths = [path for pattern in patterns for path in PACKAGE.glob(pattern)]
    return [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]


def called(node):
    return getattr(node.func, "id", getattr(node.func, "attr", "")) if isinstance(node, ast.Call) else ""


def spelt(node):
    """A string literal, with {} for each expression in it."""
    if isinstance(node, ast.JoinedStr):
        return "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def our_texts():
    texts = {*SENTENCES.values(), self_checks.CANNOT_TELL, self_checks.UNJUDGED} - {"{hint}"}
    texts |= {self_checks.HIDDEN_TOO, self_checks.UNREAD}
    texts |= {release.INSTRUCTIONS, release.DATA_STEP, release.MODULE_STEP, release.CODE_PROMPT, markers.TEXT_STUB}
    texts |= {spelt(node.args[0]) for node in nodes("**/*.py") if called(node) in ("gettext", "_") and node.args}
    for name in ("feedback.html", "notebook.html", "cell.html"):
        source = (PACKAGE / "pages/templates" / name).read_text("utf-8")
        for _, _, strings in _environment().extract_translations(source):
            texts.add(strings if isinstance(strings, str) else strings[0])
    return texts - {""}


def catalogue(path):
    with path.open("rb") as file:
        messages = [message for message in read_po(file, abort_invalid=True) if message.id and not message.fuzzy]
    return {each.id[0] if each.pluralizable else each.id: each.string[0] if each.pluralizable else each.string
            for each in messages if each.string}  # fmt: skip


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_every_text_is_translated_with_its_placeholders(language):
    texts, translations = our_texts(), catalogue(CATALOGUES / f"{language}.po")
    assert not texts - translations.keys(), f"Add these to {language}.po."
    assert not translations.keys() - texts, f"Remove these from {language}.po."
    for text, translation in translations.items():
        assert set(PLACEHOLDER.findall(translation)) == set(PLACEHOLDER.findall(text)), text
        assert not set("{}%") & set(PLACEHOLDER.sub("", translation)), text
        if self_checks.CANNOT_TELL in text:  # `verify` knows such a self-check by these words
            assert translations[self_checks.CANNOT_TELL] in translation


def test_every_reason_has_a_sentence_with_its_arguments():
    made = [node for node in nodes("**/*.py") if called(node) in ("because", "_found") and spelt(node.args[0])]
    for node in (node for node in made if all(each.arg for each in node.keywords)):
        places = set(re.findall(r"{(\w+)}", SENTENCES[spelt(node.args[0])]))
        assert places <= {each.arg for each in node.keywords}, ast.unparse(node)
    assert len(made) > 150 and len(SENTENCES) == sum(map(len, (VERDICTS, DIFFERENCES, FROM_A_RUN, HAND_INS)))


@pytest.mark.parametrize("name", Course(ROOT).names)
def test_the_bundled_assignments_are_translated(name):
    assignment = Course(ROOT).load(name)
    texts = {assignment.title, *(figure.label for figure in assignment.solver.figures)}
    for check in assignment.checks.values():
        texts |= {check.label, *(mistake.hint for mistake in check.mistakes)}
    source = ast.parse((assignment.folder / "solver.py").read_bytes())
    texts |= {spelt(node.args[0]) for node in ast.walk(source) if called(node) == "translated"}
    assert assignment_texts(assignment.folder, "ja").keys() == texts


@pytest.mark.parametrize(
    ("reason", "expected"),
    [
        (
            because("cell_stopped", cell=2, limit=because("and_no_more", limit=because("cell_time", seconds="0.5"))),
            "セル 2 の実行は中断されました。実行時間が 0.5 秒を超えました。以降のセルは実行されていません。",
        ),
        (
            because("test_failed", error=because("line_compared", line="assert f(1) == {2}", value="{3}")),
            "テストに不合格でした。assert f(1) == {2} の左辺は {3} でした。",
        ),
        (
            because("test_failed", error=because("line_failed", line="f()", text="ValueError: it raises hell")),
            "テストに不合格でした。f() でエラーが発生しました（ValueError: it raises hell）。",
        ),
        (because("test_failed", error="As it was stored."), "テストに不合格でした。As it was stored."),
        (because("hint", hint="Not in any {catalogue}."), "Not in any {catalogue}."),
    ],
)
def test_a_reason_inside_a_reason(reason, expected):
    with speaking("ja"):
        row = feedback.for_student(Row(student="", file="", checks=[CheckResult(id="x", reasons=(reason,))]))
    assert row.checks[0].message == expected


def our_words(results, student):
    """The page's text and descriptions, without the notebook's own cells."""
    page = (results / by_student(results)[student]["feedback"]).read_text("utf-8")
    assert '<html lang="ja">' in page
    labels = re.findall(r'<div class="number">.*?</div>|<p class="placeholder">.*?</p>', page)
    labels += re.findall(r"Stopped.*|(?<=aria-label=)[^>]*", page)
    page = re.sub(r'(?s)<style>.*?</style>|<section class="cell".*?</section>| · <b>.*?</b>', "", page)
    page = re.sub(r'<img[^>]* alt="([^"]*)"[^>]*>', r"\1", page) + "".join(labels)
    return html.unescape(re.sub(r"<[^>]*>", "\n", page))


@pytest.fixture
def course(tmp_path):
    shutil.copytree(ROOT / "reference", tmp_path / "reference")
    (tmp_path / "reference/course.toml").write_text('language = "ja"\n', "utf-8")
    return tmp_path


@pytest.mark.slow
def test_feedback_is_japanese_and_the_instructors_views_are_not(tmp_path):
    for name in ("colours_swapped", "doubled_step", "cut_short", "needs_a_package"):
        shutil.copytree(ROOT / "examples/submissions" / name, tmp_path / "in" / name)
    save(tmp_path / "in/slow/chapter8.ipynb", ["%pip install numpy", "import time\ntime.sleep(8)\nw = [1, 0]"])
    grade("in", "--language", "ja", "--timeout", 4, "--jobs", 1, cwd=tmp_path)
    results = tmp_path / "results"
    pages = {student: our_words(results, student) for student in by_student(results)}
    for text in pages.values():
        assert not ENGLISH_WORDS.findall(re.sub(r"（[A-Z][^）]*）", "", text)), text  # Python's own errors stay
    assert "色が逆になっています" in pages["colours_swapped"]
    assert "あなたが求めた境界" in pages["colours_swapped"]
    assert "悪性と判定" in pages["doubled_step"]
    assert "壊れています" in pages["cut_short"]
    assert "4 秒を超えました" in pages["slow"]
    assert "The colours are swapped" in by_student(results)["colours_swapped"]["checks"][1]["message"]
    for view in ("results.json", "index.html"):
        assert not re.search("セル|です。", (results / view).read_text("utf-8"))

    # `export` needs neither the option nor the course.
    shutil.rmtree(results / "feedback")
    (tmp_path / "sheet.csv").write_text("ID,chapter8\ncolours_swapped,\n", "utf-8")
    grade("export", "sheet.csv", "--out", "filled.csv", "--assignment", "chapter8", "--id-column", "ID", cwd=tmp_path)
    assert our_words(results, "colours_swapped") == pages["colours_swapped"]


@pytest.mark.slow
def test_a_new_language_reaches_every_page_and_is_remembered(tmp_path):
    save(tmp_path / "one/ann/chapter8.ipynb", SWAPPED)
    save(tmp_path / "two/bob/chapter8.ipynb", RIGHT)
    grade("one", cwd=tmp_path)
    grade("two", "--language", "ja", cwd=tmp_path)
    grade("regrade", cwd=tmp_path)
    assert not ENGLISH_WORDS.findall(our_words(tmp_path / "results", "ann"))
    grade("regrade", "--language", "en", cwd=tmp_path)
    assert not any("セル" in page.read_text("utf-8") for page in (tmp_path / "results/feedback").iterdir())


@pytest.mark.slow
def test_the_language_reaches_dask_workers(course, cluster):
    save(course / "in/ann/chapter8.ipynb", SWAPPED)
    grade("in", "--cluster", cluster({})[0], cwd=course)
    assert not ENGLISH_WORDS.findall(text := our_words(course / "results", "ann"))
    assert "あなたが求めた境界" in text


def english_in(handout):
    """In the title and the messages of its self-checks, and in its stubs."""
    cells = ["".join(cell["source"]) for cell in json.loads(handout.read_bytes())["cells"]]
    checks = [cell for cell in cells if "def _self_check" in cell]
    assert checks
    texts = [cell.partition("\n")[0] for cell in checks]
    for node in (node for cell in checks for node in ast.walk(ast.parse(cell).body[0].body[-1])):
        texts += [spelt(node)] if "import " not in spelt(node) and "calls = " not in spelt(node) else []
    return [*filter(ENGLISH_WORDS.search, texts), *(cell for cell in cells if "YOUR " in cell)]


@pytest.mark.slow
def test_handouts_are_japanese_and_verify(course):
    grade("release", cwd=course)
    for name in Course(course).names:
        assert not english_in(course / "assignments" / name / f"{name}.ipynb")
        instructions = (course / "assignments" / name / "README.md").read_text("utf-8")
        assert not ENGLISH_WORDS.search(re.sub("`.*?`", "", instructions))
    grade("verify", "chapter8", cwd=course)
    assert "out of date" in grade("verify", "chapter8", "--language", "en", cwd=course, status=1).stdout


def test_any_course_translates_its_own_hints(tmp_path):
    home = tmp_path / "reference/double"
    home.mkdir(parents=True)
    (home / "solution.ipynb").write_bytes(
        lesson("md:# Double", "x = [1, 3]", solved("def double(x):\n    return 2 * x"))
    )
    solver = """\
from grader import function, given

x = given([1, 3])

@function(points=1, each=True)
def double(x):
    return 2 * x

@double.mistake("It squares.")
def _(x):
    return x * x
"""
    (home / "solver.py").write_text(solver, "utf-8")
    (home / "ja.po").write_text('msgid "It squares."\nmsgstr "\\"2 乗\\" {x} です。"\n', "utf-8")
    grade("release", "--language", "ja", cwd=tmp_path)
    handout = tmp_path / "assignments/double/double.ipynb"
    assert not english_in(handout)
    sources = ("".join(cell["source"]) for cell in json.loads(handout.read_bytes())["cells"])
    self_check = "\n".join(source for source in sources if "_self_check" in source)
    with pytest.raises(AssertionError, match='double: "2 乗" {x} です。'):  # noqa: RUF043
        exec(self_check, {"double": lambda x: x * x})
    with pytest.raises(AssertionError, match=r"double\(1\) の結果は 0 で"):
        exec(self_check, {"double": lambda x: 0})


@pytest.mark.slow
def test_gradescope_carries_the_language(tmp_path):
    grade("gradescope", "chapter8", "--language", "ja", "--out", tmp_path / "g.zip")
    with zipfile.ZipFile(tmp_path / "g.zip") as archive:
        archive.extractall(tmp_path / "source")
    shutil.copy(tmp_path / "source/run_autograder", tmp_path)
    save(tmp_path / "submission/work.ipynb", SWAPPED)
    environment = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}/usr/bin:/bin"}
    subprocess.run(["bash", tmp_path / "run_autograder"], cwd=tmp_path, env=environment, check=True)
    results = json.loads((tmp_path / "results/results.json").read_bytes())
    texts = [results["output"], *(test[part] for test in results["tests"] for part in ("name", "output"))]
    assert not any(map(ENGLISH_WORDS.search, texts))
    assert "色が逆になっています" in texts[-1]


@pytest.mark.parametrize(
    ("file", "content", "said"),
    [
        ("course.toml", b'language = "jp"', "Choose from: en, ja"),
        ("course.toml", b"language = ja", "course.toml cannot be read"),
        ("course.toml", b'lang = "ja"', "the only setting is language"),
        ("chapter8/ja.po", 'msgid "a"\nmsgstr "あ"'.encode("shift_jis"), "ja.po is not a gettext catalogue"),
        ("chapter8/ja.po", b"a = b", "ja.po is not a gettext catalogue"),
    ],
)
def test_a_slip_in_the_settings_is_named(course, file, content, said):
    (course / "reference" / file).write_bytes(content)
    assert said in grade("release", "chapter8", cwd=course, status=2).stderr


def test_english_reads_no_catalogue():
    code = "import sys, grader.batch.run, grader.gradescope; sys.exit('babel' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert gettext("Graded {file}.") == "Graded {file}."
