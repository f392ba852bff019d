"""From each LMS's download to its filled sheet."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import sheets
from corpus import as_bytes, save
from support import CANCER, RIGHT, ROOT, SET_UP, SWAPPED, by_student, grade, rows, zipped

GOOD, FAIR, PDF = as_bytes(RIGHT), as_bytes(SWAPPED), b"%PDF"
SATO, SUZUKI, ONEIL, _ = sheets.CLASS
ATTEMPT = "Chapter 8_{}_attempt_2026-05-0{}-09-00-00"
# Sato is right, Suzuki's last attempt has the colours swapped, O'Neil sends a PDF and Kim nothing.
LMS = {
    "canvas": (
        {
            "satohanako_101_9001_work.zip": zipped({"work/Untitled0.ipynb": GOOD}),
            "鈴木太郎_102_9002_chapter8.ipynb": GOOD,
            "鈴木太郎_LATE_102_9005_chapter8-1.ipynb": FAIR,
            "oneilpat_103_9003_report.pdf": PDF,
        },
        sheets.canvas(),
        "Chapter 8 (812)",
        [20, 12],
    ),
    "moodle": (
        {
            f"{student.name}_{student.moodle}_assignsubmission_file/{name}": content
            for student, name, content in ((SATO, "a.ipynb", GOOD), (SUZUKI, "課題.ipynb", FAIR), (ONEIL, "a.pdf", PDF))
        },
        sheets.moodle(language="ja"),
        "評点",
        [100, 60],
    ),
    "manaba": (
        {
            "report/reportlist.xlsx": sheets.manaba(),
            "report/0012345@hsato/a.ipynb": GOOD,
            "report/0012346@tsuzuki/課題.ipynb": FAIR,
            "report/0012347@poneil/a.pdf": PDF,
        },
        sheets.manaba(),
        "# 合計点",
        [10, 6],
    ),
    "blackboard": (
        {
            ATTEMPT.format("hsato", 1) + ".txt": b"Name: Hanako Sato (hsato)\r\n",
            ATTEMPT.format("hsato", 1) + "_a.ipynb": GOOD,
            ATTEMPT.format("tsuzuki", 1) + "_a.ipynb": GOOD,
            ATTEMPT.format("tsuzuki", 2) + "_a.ipynb": FAIR,
            ATTEMPT.format("poneil", 1) + "_a.ipynb": GOOD,
            ATTEMPT.format("poneil", 2) + "_a.pdf": PDF,
        },
        sheets.blackboard(),
        "Chapter 8 [Total Pts: 20 Score] |812",
        [20, 12],
    ),
    "nbgrader": (
        {
            "submitted/hsato/chapter8/p1.ipynb": GOOD,
            "submitted/hsato/chapter8/timestamp.txt": b"2026-05-01 09:00:00.123 UTC",
            "submitted/tsuzuki/chapter8/p1.ipynb": FAIR,
            "submitted/poneil/chapter8/p1.pdf": PDF,
        },
        sheets.roster(),
        "chapter8",
        [10, 6],
    ),
}


@pytest.mark.parametrize("lms", LMS)
@pytest.mark.slow
def test_download_to_filled_sheet(tmp_path, lms):
    members, sheet, column, expected = LMS[lms]
    suffix = ".xlsx" if lms == "manaba" else ".csv"
    (tmp_path / "download.zip").write_bytes(zipped(members))
    (tmp_path / f"sheet{suffix}").write_bytes(sheet)
    done = grade("download.zip", "--roster", f"sheet{suffix}", cwd=tmp_path)
    assert "only a PDF" in done.stdout
    (absent,) = json.loads((tmp_path / "results/results.json").read_bytes())["absent"]
    assert "Kim" in absent
    found = by_student(tmp_path / "results").values()
    assert sum(row["late"] for row in found) == (lms == "canvas")
    assert any(row["handed_in"].startswith("2026-0") for row in found) == (lms not in ("canvas", "moodle"))
    for content, separator in ((sheet, ","), (sheets.resaved(sheet), ","), (sheets.resaved(sheet, separator=";"), ";")):
        (tmp_path / f"sheet{suffix}").write_bytes(content)
        extra = ["--feedback-zip", "feedback.zip"] if lms == "moodle" else []
        grade("export", f"sheet{suffix}", "--out", f"filled{suffix}", *extra, cwd=tmp_path)
        cells = sheets.column((tmp_path / f"filled{suffix}").read_bytes(), column, separator=separator)
        assert cells[-5 if lms == "manaba" else -4 :][:4] == [*map(str, expected), "", ""]
    if lms == "moodle":
        with zipfile.ZipFile(tmp_path / "feedback.zip") as archive:
            assert b"colours are swapped" in archive.read(archive.namelist()[1])


@pytest.mark.slow
def test_gradescope(tmp_path):
    grade("gradescope", "chapter8", "--out", tmp_path / "autograder.zip")
    with zipfile.ZipFile(tmp_path / "autograder.zip") as archive:
        archive.extractall(tmp_path / "source")
        assert all(archive.getinfo(name).external_attr >> 16 & 0o111 for name in ("setup.sh", "run_autograder"))
    (tmp_path / "run_autograder").write_bytes((tmp_path / "source/run_autograder").read_bytes())
    secret = tmp_path / "source/secret"
    save(tmp_path / "submission/work.ipynb", [f"open({str(secret)!r})\nnp = None", *SWAPPED])
    save(tmp_path / "submission/draft.ipynb", SET_UP)
    environment = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
    subprocess.run(["bash", tmp_path / "run_autograder"], cwd=ROOT.anchor, env=environment, check=True)
    results = json.loads((tmp_path / "results/results.json").read_bytes())
    assert results["score"] == 6
    assert [(test["score"], test["max_score"], test["status"]) for test in results["tests"]] == [
        (6, 6, "passed"),
        (0, 4, "failed"),
    ]
    assert "swapped" in results["tests"][1]["output"]


@pytest.mark.slow
def test_a_later_download_takes_over_and_loses_nothing(tmp_path):
    def download(name, members):
        (tmp_path / name).write_bytes(zipped(members))
        grade(name, cwd=tmp_path)
        found = [row for row in rows(tmp_path / "results") if row["counted"]]
        return {(row["student"], row["assignment"]): row["score"] for row in found}

    moodle = "A B_1_assignsubmission_file/a.ipynb"
    download("first.zip", {moodle: GOOD, "ito_7_51_a.ipynb": FAIR, "kim_8_52_a.pdf": PDF})
    after = {("A B_1", "chapter8"): 6, ("ito_7", "chapter8"): 10, ("kim_8", "chapter8"): None}
    assert download("second.zip", {moodle: FAIR, "newname_7_59_a-1.ipynb": GOOD}) == after
    assert download("first.zip", {moodle: GOOD + b" ", "kim_8_52_a.pdf": PDF}) == after | {("A B_1", "chapter8"): 10}
    grade("second.zip", "--timeout", 9, cwd=tmp_path)  # grading an old download again does not make it new
    after["A B_1", "chapter8"] = 10
    week_two = {"kim_8_61_a.ipynb": as_bytes(CANCER)}
    assert download("first.zip", week_two) == after | {("kim_8", "breast_cancer"): 10}
