"""Files as they arrive, and whose they are."""

import json
import tracemalloc
import unicodedata
import zipfile

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus import as_bytes, notebook, save
from grader.errors import GradeError
from grader.files import write_tree
from grader.intake import entries
from grader.intake.notebook import code_of, read_notebook
from grader.intake.submissions import Intake
from grader.intake.unreadable import Unreadable
from grader.limits import MB, Limits
from grader.recognising.identify import by_name
from grader.words.wording import worded
from support import zipped

CELLS = ["x = 'あ'\ny = 2", "x"]
CLEAN = as_bytes(CELLS)
NAMES = ["chapter8", "breast_cancer"]


def edited(**changes):
    return json.dumps(notebook(CELLS) | changes).encode()


def version_3():
    cells = [nbformat.v3.new_code_cell(input=cell) for cell in CELLS]
    return nbformat.v3.writes_json(nbformat.v3.new_notebook(worksheets=[nbformat.v3.new_worksheet(cells=cells)]))


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.decode().encode("utf-16"),
        CLEAN.replace(b"\n", b"\r\n").replace(b"\\n", b"\\r\\n"),
        version_3().encode(),
        json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in CELLS]}).encode(),
        edited(cells=[{"cell_type": "code", "source": cell, "id": "same", "extra": float("nan")} for cell in CELLS]),
        edited(metadata={"kernelspec": {"name": "conda-env-ml-py"}, "language_info": {"name": "plaintext"}}),
        edited(metadata=None, nbformat_minor="five"),
    ],
)
def test_forms_of_one_notebook(content):
    assert list(code_of(read_notebook(content, Limits())).values()) == CELLS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \n", "empty"),
        (b'{"cells": [\n  {"source": oops', "line 2, column 14"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"\x89PNG\xff\xfe\xfd", "not JSON"),
        (b"[1, 2]", "not a notebook"),
        (edited(metadata={"kernelspec": {"name": "ir"}}), "written in R"),
        (edited(metadata={"language_info": {"name": "julia"}}), "written in julia"),
        (b'{"cells": [], "a": ' + b"[" * 200 + b"]" * 200 + b"}", "nested more than 100"),
        (b"[" * 100_000, "nested more than 100"),
        (b"[" + b"[]," * 6_000_000, "JSON items"),
    ],
    ids=range(11),
)
def test_the_cause_is_named(content, cause):
    with pytest.raises(Unreadable, match=cause):
        read_notebook(content, Limits())


def test_size_and_nesting_can_be_set():
    large = edited(padding=" " * 2 * MB)
    assert read_notebook(large, Limits())
    for limits, cause in ((Limits(notebook_mb=1), "1 MB"), (Limits(nesting=2), "2 levels")):
        with pytest.raises(Unreadable, match=cause):
            read_notebook(large, limits)


KEYS = "cells worksheets source input cell_type outputs output_type text metadata kernelspec language attachments"
ANY_JSON = st.recursive(
    st.none() | st.floats() | st.text(st.characters()) | st.sampled_from(["code", "stream", "\ud800"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
)


@given(st.binary() | (ANY_JSON | st.fixed_dictionaries({"cells": ANY_JSON})).map(lambda v: json.dumps(v).encode()))
def test_arbitrary_input_is_read_or_clearly_refused(content):
    read_notebook(CLEAN, Limits())
    tracemalloc.start()
    try:
        assert all(cell.source.encode() is not None for cell in read_notebook(content, Limits()))
    except Unreadable as error:
        assert str(error).startswith("The ")
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < MB


@pytest.mark.parametrize(
    ("name", "assignment"),
    [
        ("chapter8 (1).ipynb", "chapter8"),
        ("Copy of CHAPTER_08.IPYNB", "chapter8"),
        ("ｃｈａｐｔｅｒ８のコピー.ipynb.json", "chapter8"),
        ("Breast Cancer [final].ipynb", "breast_cancer"),
        ("chapter80.ipynb", None),
        ("Untitled0.ipynb", None),
    ],
)
def test_names_of_assignments(name, assignment):
    assert by_name(NAMES, [name]) == assignment


def found(path, *more):
    return Intake(assignments=NAMES).collect([path, *more])


def owners(tmp_path, names, as_zip=False):
    files = names if isinstance(names, dict) else dict.fromkeys(names, CLEAN)
    write_tree(tmp_path, {"download.zip": zipped(files)} if as_zip else files)
    return [item.owner for item in found(tmp_path / "download.zip" if as_zip else tmp_path)]


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize(
    ("names", "students"),
    [
        (["abe/x/a.ipynb", "sato.IPYNB", "ueda.ipynb.json"], ["abe", "sato", "ueda"]),
        (["a.ipynb", "._a.ipynb", ".ipynb_checkpoints/a-checkpoint.ipynb", "__MACOSX/a.ipynb", "b.csv"], ["a"]),
        ([unicodedata.normalize("NFD", "ごとう/a.ipynb"), "z.ipynb"], ["ごとう", "z"]),
        (["chapter8/abe.ipynb", "breast_cancer/sato.ipynb"], ["abe", "sato"]),
        (["submitted/abe/chapter8/p.ipynb", "submitted/sato/chapter8/p.ipynb", "source/c/p.ipynb"], ["abe", "sato"]),
        (["satohanako_11_501_a.ipynb", "satohanako_LATE_12_502_a_1_2.ipynb"], ["satohanako_11", "satohanako_12"]),
        (["mori_105_5001_a.ipynb"], ["mori_105"]),
        (["download/abe/chapter8.ipynb", "download/sato/chapter8.ipynb"], ["abe", "sato"]),
        (["sato/chapter8/a.ipynb", "sato/breast_cancer/a.ipynb"], ["sato", "sato"]),
        (["README.md", "submissions/abe.ipynb", "submissions/sato/a.ipynb"], ["abe", "sato"]),
        (["submitted/abe/chapter8/a.ipynb", "submitted/abe/breast_cancer/a.pdf"], ["abe", "abe"]),
        (["anon_a1_501_a.ipynb", "LATE_anon_b2_502_a.ipynb"], ["anon_a1", "anon_b2"]),
        (["hw_8_1_abe.ipynb", "hw_8_1_sato.ipynb"], ["hw_8_1_abe", "hw_8_1_sato"]),
        (["hw_2026_1001_abe.ipynb", "hw_2026_1002_sato.ipynb"], ["hw_2026_1001_abe", "hw_2026_1002_sato"]),
        (["abe/run_1_2_a.ipynb", "sato/run_1_2_a.ipynb"], ["abe", "sato"]),
        (
            [f"A B_{n}_assignsubmission_file{end}a.ipynb" for n, end in enumerate(["/", "_/", "_"], 1)],
            ["A B_1", "A B_2", "A B_3"],
        ),
        (["001@u1/a.ipynb", "002@u2@a.ipynb", "u3@003@a.ipynb"], ["001", "002", "003"]),
        (["sato@a.ac.jp/a.ipynb", "sato@b.ac.jp/a.ipynb"], ["sato@a.ac.jp", "sato@b.ac.jp"]),
        ([f"HW_1_{u}_attempt_2026-05-01-09-00-00_a.ipynb" for u in ("h_sato", "k_sato")], ["h_sato", "k_sato"]),
    ],
)
def test_layouts(tmp_path, names, students, as_zip):
    assert sorted(owner.student for owner in owners(tmp_path, names, as_zip)) == sorted(students)


def test_a_zip_of_the_folder_itself_and_a_download_among_the_submissions(tmp_path):
    assert [o.student for o in owners(tmp_path / "a", ["class/abe/a.ipynb", "class/sato.ipynb"], True)] == [
        "abe",
        "sato",
    ]
    download = zipped({"abe_1_5_a.ipynb": CLEAN, "sato_2_6_a.ipynb": CLEAN})
    assert [o.student for o in owners(tmp_path / "b", {"week1.zip": download})] == ["abe_1", "sato_2"]


def test_a_students_own_zip(tmp_path):
    own = zipped({"work/a.ipynb": CLEAN, "work/data.csv": b"1"})
    assert [o.student for o in owners(tmp_path / "a", {"sato_2_6_w.zip": own}, True)] == ["sato_2"]
    assert [o.student for o in owners(tmp_path / "b", {"sato.zip": own})] == ["sato"]


def test_japanese_names_from_windows(tmp_path):
    stand_in, name = b"@@@@/a.ipynb", "表示/a.ipynb".encode("cp932")  # its second byte is a backslash
    (tmp_path / "d.zip").write_bytes(zipped({stand_in.decode(): CLEAN, "z.ipynb": CLEAN}).replace(stand_in, name))
    assert [item.file for item in found(tmp_path / "d.zip")] == ["z.ipynb", "表示/a.ipynb"]


def test_whoever_sent_no_notebook_gets_a_row(tmp_path):
    write_tree(
        tmp_path, dict.fromkeys(["abe_1_link.html", "kim_2_5_r.pdf", "sato_3_6_r.pdf", "sato_3_7_a.ipynb"], b"x")
    )
    submissions = Intake(assignments=NAMES).collect([tmp_path])
    assert [worded(item.entry.problem or "").rpartition("only ")[2] for item in submissions] == [
        "a link.",
        "a PDF.",
        "",
    ]


def test_paths_that_escape_and_links_are_refused(tmp_path):
    write_tree(tmp_path, {"in/d.zip": zipped({"../../up.ipynb": CLEAN, "/root.ipynb": CLEAN, "ok.ipynb": CLEAN})})
    (tmp_path / "in/link.ipynb").symlink_to(save(tmp_path / "solution.ipynb", []))
    assert [bool(item.entry.problem) for item in found(tmp_path / "in")] == [True, True, False, True]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["d.zip", "in", "link.ipynb", "solution.ipynb"]


def test_archives_past_the_limit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(entries, "MAX_UNPACKED_MB", 1)
    write_tree(tmp_path, {"big.zip": zipped({"a.ipynb": bytes(2 * MB)}), "broken.zip": b"PK"})
    with pytest.raises(GradeError, match="holds more than"):
        found(tmp_path / "big.zip")
    assert [item.entry.problem.key for item in found(tmp_path)] == ["zip_too_large", "zip_broken"]
    with zipfile.ZipFile(tmp_path / "bz.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.ipynb", CLEAN)
    assert found(tmp_path / "bz.zip")[0].entry.problem.key == "zip_method"


def test_students_own_zips_as_paths(tmp_path):
    write_tree(tmp_path, {f"{name}.zip": zipped({"work/a.ipynb": CLEAN}) for name in ("abe", "sato")})
    assert [item.owner.student for item in found(*tmp_path.iterdir())] == ["abe", "sato"]


def test_canvas_files_of_different_names_are_one_attempt(tmp_path):
    names = ["lee_4_51_a.ipynb", "lee_4_52_a-1.ipynb", "lee_4_53_draft.ipynb", "kim_5_54_a.ipynb"]
    assert [int(owner.attempt) for owner in owners(tmp_path, names)] == [54, 51, 53, 53]


@pytest.mark.parametrize("stem", ["chapter8", "Homework 8 (1)"])
def test_files_that_are_all_named_after_the_assignment_stay_apart(tmp_path, stem):
    paths = [save(tmp_path / name / f"{stem}.ipynb", []) for name in ("abe", "sato")]
    for named in (paths, [path.parent for path in paths]):
        assert [item.owner.student for item in found(*named)] == ["abe", "sato"]
    assert found(paths[0])[0].owner.student == "abe"
