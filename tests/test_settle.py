"""Which file counts, and what marks and due dates do to it."""

import shutil

import pytest

from grader.errors import GradeError
from grader.pages.publish import publish
from grader.record.marks import Deadline, Mark, Marks, read_marks
from grader.record.rows import CheckResult, Row
from grader.record.settle import settle
from grader.record.store import ClassInfo, Record, Store
from support import ROOT


def row(points, *, undecided=False, file="a", **fields):
    made = Row(student="s", assignment="hw", file=file, sha256=file, max_score=10, **fields)
    made.checks = [CheckResult(id="w", points=points, max_points=10, undecided=undecided)]
    made.add_up()
    return made


def counted(*rows, mark=None, deadline=None):
    marks = Marks(marks=[Mark(student="s", assignment="hw", **mark)] if mark else [])
    marks.deadlines = {"hw": Deadline(**deadline)} if deadline else {}
    records = [Record(origin=row.file, root="", fingerprint="", row=row) for row in rows]
    (one,) = [row for row in settle(records, marks, ClassInfo()).submissions if row.counted]
    return one


def test_the_best_file_of_the_last_attempt_counts():
    assert counted(row(9, file="a"), row(4, file="b")).score == 9
    assert counted(row(9, file="a", attempt="1"), row(4, file="b", attempt="2")).score == 4


def test_a_file_under_review_holds_the_grade_back_unless_another_is_perfect():
    assert counted(row(9), row(0, undecided=True, file="b")).status == "review"
    assert counted(row(10), row(0, undecided=True, file="b")).score == 10


def test_zero_is_a_mark_like_any_other():
    assert counted(row(0, undecided=True), mark={"sha256": "a", "points": {"w": 0}}).score == 0
    assert counted(row(10), mark={"sha256": "a", "score": 0}).score == 0
    assert counted(row(0, undecided=True), mark={"sha256": "a", "comment": "Hm."}).score is None


def test_a_mark_on_another_notebook_is_flagged_and_not_applied():
    stale = counted(row(4), mark={"sha256": "old", "score": 9, "comment": "Good."})
    assert (stale.status, stale.score, stale.comment, "changed" in stale.message) == ("review", None, "", True)
    assert counted(row(4, attempt="1"), row(5, file="b", attempt="2"), mark={"sha256": "a", "score": 9}).score is None


@pytest.mark.parametrize(
    ("fields", "extension", "score"),
    [
        ({"handed_in": "2027-01-15T23:59:40"}, None, 8),
        ({"handed_in": "2027-01-16T00:00:00"}, None, 6.8),
        ({"handed_in": "2027-01-18T09:00:00"}, None, 5.2),
        ({"handed_in": "2027-03-01T09:00:00"}, None, 0),
        ({"handed_in": "2027-01-18T09:00:00", "late": True}, "2027-01-18", 8),
        ({"late": True}, None, None),
        ({}, None, 8),
    ],
)
def test_late_penalty(fields, extension, score):
    deadline = {"due": "2027-01-15 23:59", "percent": 5, "percent_per_day": 10}
    assert (
        counted(row(8, **fields), deadline=deadline | {"extensions": {"s": extension} if extension else {}}).score
        == score
    )


def test_a_flat_penalty_needs_no_time():
    assert counted(row(8, late=True), deadline={"due": "2027-01-15", "percent": 25}).score == 6


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"mark": []}', "unknown field"),
        ('{"deadlines": {"hw": {"due": "1/2/27"}}}', "such as 2027"),
        ("{", "marks.json"),
    ],
)
def test_a_slip_in_the_marks_file_is_named(tmp_path, text, cause):
    (tmp_path / "marks.json").write_text(text, encoding="utf-8-sig")
    with pytest.raises(GradeError, match=cause):
        read_marks(tmp_path)


def test_a_results_folder_of_format_1_opens_whole(tmp_path):
    shutil.copytree(ROOT / "tests/formats/1", tmp_path, dirs_exist_ok=True)
    (settled,) = publish(Store(tmp_path)).submissions
    assert (settled.student, settled.score, settled.penalty, settled.comment) == ("sato", 7.2, 0.8, "See the plot.")


@pytest.mark.parametrize("slip", [{"score": 85}, {"points": {"W": 1}}, {"points": {"w": 11}}])
def test_a_mark_that_cannot_be_meant_holds_the_row(slip):
    assert "marks.json gives" in counted(row(4), mark={"sha256": "a", **slip}).message


def test_a_mark_for_nobody_is_noticed():
    marks = Marks(marks=[Mark(student="S", assignment="hw", sha256="a", score=1)])
    assert settle([], marks, ClassInfo()).notices == ["These marks match no submission: S (hw)."]


def test_a_whole_class_under_one_name_is_not_given_its_best_score():
    assert counted(*(row(n, file=str(n)) for n in range(5))).status == "review"
