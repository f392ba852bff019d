"""Nothing that `release` writes holds a solution or a hidden test."""

import bz2
import gzip
import html
import io
import json
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from grader.course.outline import read_outline
from grader.files import write_tree
from grader.handouts.leaks import leaks_in
from support import grade, lesson, solved, zipped

LINES = {
    "cell": 'cheap = [each for each in prices if each < 10 and each != "n/a"]',
    "module": "return sorted(values, key=abs)[-1] & 0xFF",
    "hidden test": "assert biggest([3, -7]) == 249, 'über'",
    "essay": "平均は外れ値に引かれるため、中央値を使います。",
    "short line": "def double(x):\n    return x + x",
}
SHARED = "total = sum(price for price in prices)"
REFERENCE = {
    "solution.ipynb": lesson(
        f"from tools import biggest\nimport helpers\nprices = [1, 20]\n{SHARED}",
        solved(f"{SHARED}\ncolumns = [\n 'median_household_income',\n]\n{LINES['cell']}\nn = len(cheap) * 1000")
        + "check('cheap', points=1)",
        "def double(x):\n    ### BEGIN SOLUTION\n    return x + x\n    ### END SOLUTION",
        f"@test(points=1, hidden=True)\ndef signs():\n    {LINES['hidden test']}",
        "md:" + solved(LINES["essay"]),
    ),
    "data/tools.py": f"def biggest(v):\n    # BEGIN SOLUTION\n    {LINES['module']}\n    # END SOLUTION\n".encode(),
    "data/helpers.py": b"",
}


def tarred(text):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:xz") as archive:
        member = tarfile.TarInfo("notes.txt")
        member.size = len(text.encode())
        archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def as_word_saves(text):
    runs = "".join(f"<w:r><w:t>{html.escape(text[at : at + 5])}</w:t></w:r>" for at in range(0, len(text), 5))
    return zipped({"word/document.xml": f"<w:p>{runs}</w:p>"})


FORMS = {
    "notes.txt": str.encode,
    "windows.txt": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "old.py": lambda text: text.replace(" = ", "=").replace('"', "'").encode(),
    "table.csv": lambda text: ('id,code\n1,"' + text.replace('"', '""') + '"\n').encode(),
    "log.json": lambda text: json.dumps({"code": text}).encode(),
    "draft.ipynb": lambda text: json.dumps({"cells": [{"source": text.splitlines(True)}]}, indent=1).encode(),
    "page.html": lambda text: highlight(text, PythonLexer(), HtmlFormatter()).encode(),
    "notes.docx": as_word_saves,
    "notes.tar.xz": tarred,
}
WRAPPERS = {"": bytes, ".zip": lambda content: zipped({"inner": content}), ".gz": gzip.compress, ".bz2": bz2.compress}


@pytest.fixture(scope="module")
def outline(tmp_path_factory):
    write_tree(folder := tmp_path_factory.mktemp("course") / "reference/hw", REFERENCE)
    return read_outline(folder)


@settings(max_examples=300)
@given(
    st.sampled_from(sorted(LINES.values())),
    st.sampled_from(sorted(FORMS)),
    st.lists(st.sampled_from(sorted(WRAPPERS)), max_size=2),
    st.text("abc 12=\n", max_size=30),
)
def test_a_planted_line_is_found_in_any_file(outline, line, form, wrappers, around):
    def file_with(text):
        content = FORMS[form](f"{around}\n{text}\n{around}")
        for wrapper in wrappers:
            content = WRAPPERS[wrapper](content)
        return {form + "".join(wrappers): content}

    assert [leak.file for leak in leaks_in(outline, file_with(line))] == list(file_with(line))
    assert not list(leaks_in(outline, file_with(f"{SHARED}\n'median_household_income',")))


def test_a_pdf_is_read(outline):
    figure = Figure(figsize=(12, 1))
    figure.text(0, 0.5, LINES["module"])
    figure.savefig(content := io.BytesIO(), format="pdf")
    assert [leak.line for leak in leaks_in(outline, {"slides.pdf": content.getvalue()})] == [LINES["module"]]
    assert not list(leaks_in(outline, {"cut.pdf": content.getvalue()[:300], "cut.gz": b"\x1f\x8b", "empty": b""}))


def test_a_helper_that_the_handout_imports_may_share_a_line_but_no_whole_answer(outline):
    assert not list(leaks_in(outline, {"helpers.py": LINES["cell"].encode()}))
    assert list(leaks_in(outline, {"helpers.py": LINES["module"].encode()}))
    assert list(leaks_in(outline, {"query.sql": b"-- ### BEGIN SOLUTION\nSELECT 1"}))


def test_release_names_each_file_and_writes_nothing(tmp_path):
    planted = {f"data/{name}": form(LINES["module"]) for name, form in FORMS.items()}
    write_tree(tmp_path / "reference/a_clean_one", REFERENCE)
    write_tree(tmp_path / "reference/hw", REFERENCE | planted)
    told = grade("release", "--zip", cwd=tmp_path, status=2).stderr
    assert all(f"In the handout of hw, {name} holds" in told for name in FORMS)
    assert [path.name for path in tmp_path.iterdir()] == ["reference"]
