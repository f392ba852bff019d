"""Every grade under the right student, and none changed by accident."""

import json
import shutil

import pytest

from grader.errors import GradeError
from grader.files import read_tree, write_tree
from grader.record import opening
from support import ROOT, by_student, grade, lesson
from terms import Instructor, work

USERS = "Username,Comment\nann,\nbob,\n"


@pytest.fixture
def instructor(tmp_path):
    return Instructor(tmp_path)


def test_next_weeks_download_leaves_last_week(instructor):
    instructor.put_zip("submissions.zip", {"ann_11_501_hw1.ipynb": 6, "bob_12_502_hw1.ipynb": 10})
    instructor.grade("submissions.zip")
    strays = {"ann_11_602_hw1.ipynb": 10, "bob_12_603_hw1.ipynb": 3}
    instructor.put_zip(
        "submissions.zip", strays | {f"{who}_hw2.ipynb": 8 for who in ("ann_11_601", "cy_13_604", "di_14_605")}
    )
    assert instructor.grade("submissions.zip", prune=True).changes == []
    assert instructor.scores() == {"ann_11": 6, "bob_12": 10}
    assert instructor.scores("hw2") == {"ann_11": 8, "bob_12": None, "cy_13": 8, "di_14": 8}
    stray = instructor.counted("hw2")["bob_12"]
    assert stray.message == "It came in the download for hw2, but is a notebook for hw1."
    instructor.mark(stray, assignment="hw1")
    assert instructor.scores() == {"ann_11": 6, "bob_12": 3}


def test_a_changed_solver_regrades_the_class_from_the_stored_files_and_says_what_changed(instructor):
    instructor.put({"ontime/ann/hw1.ipynb": 9, "late/bob/hw1.ipynb": 5})
    instructor.grade("ontime")
    shutil.rmtree(instructor.folder / "ontime")
    instructor.set_points("hw1", 20)
    (change,) = instructor.grade("late").changes
    assert (change.student, change.before, change.after, change.reason) == ("ann", 9, 18, "the assignment changed")
    assert instructor.scores() == {"ann": 18, "bob": 10}


@pytest.mark.slow
def test_a_new_question_that_lowers_a_percentage_is_listed(tmp_path):
    solver = "from grader import answer\n@answer(points=2, confirm=False)\ndef n(): return 42\n"
    write_tree(tmp_path, {"reference/hw/solver.py": solver.encode(), "in/ann/hw.ipynb": lesson("n = 6 * 7")})
    grade("in", cwd=tmp_path)
    solver += "@answer(points=1, confirm=False)\ndef m(): return 7\n"
    write_tree(tmp_path, {"reference/hw/solver.py": solver.encode()})
    assert "ann, hw: 2 → 2 (the maximum went from 2 to 3)" in grade("regrade", cwd=tmp_path).stdout


def test_a_stopped_run_is_never_exported_and_its_changes_are_still_listed(instructor):
    instructor.put({"s/ann/hw1.ipynb": 9, "s/bob/hw1.ipynb": 5, "s/ann/hw2.ipynb": 3})
    instructor.grade("s")
    instructor.set_points("hw1", 20)
    instructor.grade("s", survives=1)
    with pytest.raises(GradeError, match="unfinished"):
        instructor.export(USERS)
    assert instructor.export(USERS, "hw2")[0][0]["hw2"] == "3"
    assert [(change.before, change.after) for change in instructor.grade().changes] == [(9, 18), (5, 10)]


def test_a_resubmission_counts_and_the_old_file_only_if_it_is_put_back(instructor):
    for tenths, score in ((9, 9), (4, 4), (9, 9), (4, 4)):
        instructor.put({"s/ann/hw1.ipynb": tenths})
        instructor.grade("s")
        assert instructor.scores() == {"ann": score}
    instructor.put({"archive/ann/hw1.ipynb": work(9, "s/ann/hw1.ipynb")})
    instructor.grade("archive")
    assert (instructor.scores(), len(instructor.results().submissions)) == ({"ann": 4}, 2)


@pytest.mark.parametrize("place", ["s/ann/hw1_v2.ipynb", "resubmitted/ann/hw1.ipynb", "s/ann/hw1.ipynb"])
@pytest.mark.parametrize("mark", [{"comment": "Please resubmit"}, {"score": 9}])
def test_newer_work_after_a_mark_needs_a_person(instructor, place, mark):
    instructor.put({"s/ann/hw1.ipynb": 5})
    instructor.grade("s")
    instructor.mark(first := instructor.counted()["ann"], **mark)
    instructor.put({place: 3})
    instructor.grade(place.partition("/")[0])
    newer = instructor.counted()["ann"]
    assert (newer.status, newer.file.endswith(place.partition("/")[2]), newer.comment) == ("review", True, "")
    instructor.mark(newer, counts=True)
    assert instructor.scores() == {"ann": 3}
    instructor.mark(first, counts=True, **mark)
    assert instructor.scores() == {"ann": mark.get("score", 5)}


@pytest.mark.parametrize("member", ["ann_11_50{}_hw1.ipynb", "ann_11_assignsubmission_file/hw1.ipynb"])
def test_an_older_download_does_not_unsettle_a_mark(instructor, member):
    instructor.put_zip("old.zip", {member.format(1): 4}, day=1)
    instructor.put_zip("new.zip", {member.format(2): 6}, day=2)
    instructor.grade("new.zip")
    instructor.mark(instructor.counted()["ann_11"], score=7)
    instructor.grade("old.zip")
    assert instructor.scores() == {"ann_11": 7}


def test_marks_stay_with_the_work_that_was_marked_and_keep_their_history(instructor):
    instructor.put({"s/ann/hw1.ipynb": 8, "s/ann/hw1 old.ipynb": 2})
    instructor.grade("s")
    other, counted = instructor.results().submissions
    for points in (7, 0):
        instructor.mark(counted, points={"x": points})
    instructor.mark(other, comment="Only a draft.")
    row = instructor.counted()["ann"]
    assert (row.hand_in, row.score, row.comment) == (counted.hand_in, 0, "")
    assert [(mark.check, mark.value, mark.marker, mark.time[-3]) for mark in row.marks] == [
        ("x", n, "Kim", ":") for n in (7, 0)
    ]


def test_a_withdrawn_comment_goes_from_a_filled_sheet_and_anothers_stays(instructor):
    instructor.put({"s/ann/hw1.ipynb": 8, "s/bob/hw1.ipynb": 2})
    instructor.grade("s")
    for comment in ("See me.", ""):
        instructor.mark(instructor.counted()["ann"], comment=comment)
    lines, notes = instructor.export("Username,Comment\nann,See me.\nbob,Was ill.\n")
    assert [line["Comment"] for line in lines] == ["", "Was ill."]
    assert "Removed the comment 'See me.': ann" in notes


def test_prune_touches_only_the_assignments_and_paths_that_are_given(instructor):
    instructor.put({"s/ann/hw1.ipynb": 1, "s/bob/hw1.ipynb": 2, "s/bob/hw2.ipynb": 3, "mail/cy/hw1.ipynb": 4})
    instructor.grade("s", "mail")
    for folder in ("s/bob", "mail"):
        shutil.rmtree(instructor.folder / folder)
    (change,) = instructor.grade("s", prune=True).changes
    assert (change.before, change.after, change.reason) == (2, "nothing", "bob/hw1.ipynb was pruned")
    assert (instructor.scores(), instructor.scores("hw2")) == ({"ann": 1, "cy": 4}, {"bob": 3})


@pytest.mark.parametrize(
    ("stamp", "extension", "score"),
    [
        ("2027-01-15 23:59:40 UTC", None, 8),
        ("2027-01-16 08:59:00 JST", None, 8),
        ("2027-01-16 09:00:00.5 JST", None, 6.8),
        ("2027-01-18 09:00:00", None, 5.2),
        ("2027-03-01T09:00:00+09:00", None, 0),
        ("2027-01-18 09:00:00 UTC", "2027-01-18 12:00+00:00", 8),
        ("2027-01-16 03:00:00 CST", None, None),
        ("", None, 8),
    ],
)
def test_lateness_is_told_in_any_zone(instructor, stamp, extension, score):
    instructor.put({"submitted/ann/hw1/p.ipynb": 8, "submitted/ann/hw1/timestamp.txt": stamp.encode()})
    instructor.grade("submitted")
    extensions = {"ann": extension} if extension else {}
    instructor.set_deadline(due="2027-01-15 23:59+00:00", percent=5, percent_per_day=10, extensions=extensions)
    assert instructor.scores() == {"ann": score}


@pytest.mark.parametrize(("penalty", "score"), [({"percent": 25}, 6), ({"percent_per_day": 10}, None)])
def test_canvas_says_whether_work_is_late_but_not_when(instructor, penalty, score):
    instructor.put_zip("d.zip", {"ann_LATE_11_501_hw1.ipynb": 8})
    instructor.grade("d.zip")
    instructor.set_deadline(due="2027-01-15", **penalty)
    assert instructor.scores() == {"ann_11": score}


@pytest.mark.parametrize("slip", [{"score": 85}, {"points": {"X": 1}}, {"points": {"x": 11}}])
def test_a_mark_that_cannot_be_meant_holds_the_row(instructor, slip):
    instructor.put({"s/ann/hw1.ipynb": 4})
    instructor.grade("s")
    instructor.mark(instructor.counted()["ann"], **slip)
    assert instructor.counted()["ann"].message.startswith("A mark gives")


DAMAGE = {
    "an empty database": ("state/record.sqlite", lambda content: b"", "is damaged"),
    "half a database": ("state/record.sqlite", lambda content: content[: len(content) // 2], "is damaged"),
    "noise in it": ("state/record.sqlite", lambda content: content.replace(b'"digest":', b'"digest"?'), "is damaged"),
    "no database": ("state/record.sqlite", None, "is missing"),
    "no secret": ("state/secret", None, "missing or empty"),
    "an unknown field": ("marks.json", lambda content: b'{"mark": []}', "unknown field"),
    "an unclear date": ("marks.json", lambda content: content.replace(b"2027-01-15", b"1/2/27"), "such as 2027"),
}


def damaged(path, change):
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()


@pytest.mark.parametrize("name", DAMAGE)
def test_damage_is_reported_and_nothing_is_overwritten(instructor, name):
    instructor.put({"s/ann/hw1.ipynb": 4})
    instructor.grade("s")
    instructor.set_deadline(due="2027-01-15")
    file, change, message = DAMAGE[name]
    damaged(instructor.out / file, change)
    before = read_tree(instructor.out)
    with pytest.raises(GradeError, match=message):
        instructor.grade("s")
    assert read_tree(instructor.out) == before


def test_a_roster_that_has_moved_is_still_used_and_lists_the_absent_for_each_assignment(instructor):
    instructor.put({"roster.csv": USERS.encode(), "s/ann/hw1.ipynb": 4, "s/bob/hw2.ipynb": 4})
    instructor.grade("s", roster="roster.csv")
    (instructor.folder / "roster.csv").unlink()
    results = instructor.grade("s")
    assert results.absent_from == {"hw1": ["bob"], "hw2": ["ann"]}
    assert "no longer at" in results.notices[0]


@pytest.fixture
def format_1(tmp_path):
    """Written by commit cb983e8, with its roster and the sheet that it exported. The submissions are gone."""
    return shutil.copytree(ROOT / "tests/formats/1", tmp_path / "course")


def test_a_results_folder_of_format_1_migrates_whole(format_1):
    results = format_1 / "results"
    old = json.loads((results / "results.json").read_bytes())["submissions"]
    secret = (results / "state/secret").read_bytes()
    for _ in range(2):
        grade("export", "roster.csv", "--assignment", "chapter8", "--out", "filled.csv", cwd=format_1, TZ="UTC")
        assert (format_1 / "filled.csv").read_bytes() == (format_1 / "exported.csv").read_bytes()
    new = json.loads((results / "results.json").read_bytes())
    same = ["student", "assignment", "file", "status", "score", "counted", "comment", "penalty", "sha256", "feedback"]
    assert [[row[field] for field in same] for row in new["submissions"]] == [
        [row[field] for field in same] for row in old
    ]
    assert new["absent_from"]["chapter8"] == ["mkim Min Kim"]
    assert (results / "state/secret").read_bytes() == secret
    assert "as it ran here" in (results / by_student(results)["hsato"]["feedback"]).read_text(encoding="utf-8")
    late = shutil.copytree(ROOT / "examples/submissions/empty_page", format_1 / "mkim")
    grade(late, "--course", ROOT, cwd=format_1, TZ="UTC")
    grade("export", "exported.csv", "--assignment", "chapter8", "--out", "filled.csv", cwd=format_1, TZ="UTC")
    expected = (format_1 / "exported.csv").read_bytes().replace(b"Min Kim,,", b"Min Kim,,10")
    assert (format_1 / "filled.csv").read_bytes() == expected


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("state/journal.jsonl", lambda content: content.replace(b'"origin"', b"\0", 1)),
        ("state/journal.jsonl", lambda content: b""),
        ("state/journal.jsonl", None),
        ("state/class.json", lambda content: content[:20]),
    ],
)
def test_a_damaged_folder_of_format_1_is_left_as_it_is(format_1, file, change):
    damaged(format_1 / "results" / file, change)
    before = read_tree(format_1)
    message = grade("export", "roster.csv", "--out", "filled.csv", cwd=format_1, status=2).stderr
    assert "Nothing was changed" in message
    assert {name: content for name, content in read_tree(format_1).items() if not name.endswith(".lock")} == before


def test_a_results_folder_of_format_2_opens_whole(tmp_path):
    folder = shutil.copytree(ROOT / "tests/formats/2", tmp_path / "term")
    old = json.loads((folder / "results/results.json").read_bytes())["submissions"]
    grade("export", "gradebook.csv", "--out", "filled.csv", cwd=folder, TZ="UTC")
    assert (folder / "filled.csv").read_bytes() == (folder / "exported.csv").read_bytes()
    new = json.loads((folder / "results/results.json").read_bytes())["submissions"]
    same = ["student", "name", "status", "score", "comment", "penalty", "handed_in", "sha256", "feedback"]
    assert [[row[field] for field in same] for row in new] == [[row[field] for field in same] for row in old]
    assert [[mark["value"] for mark in row["marks"]] for row in new] == [
        [2],
        [0.5, "That is the slope.", "2027-01-17T10:00:00+00:00"],
    ]
    assert "Right." in (folder / "results" / new[0]["feedback"]).read_text(encoding="utf-8")
    with opening.open_record(folder / "results").transaction() as transaction:
        assert [item.comment for item in transaction.rubric().values()] == ["Right."]
