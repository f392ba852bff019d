"""The record keeps each student's work and only theirs, and a gradebook gets what is true."""

import csv
import shutil
import sqlite3
import zipfile

import pytest

from corpus import as_bytes
from grader import cli
from grader.review.shares import Links, Share
from sheets import as_csv
from support import zipped
from terms import Instructor, essay, work

TITLES = {
    "en": "Identifier,Full name,Email address,Status,{}Grade,Maximum grade,Grade can be changed,"
    "Last modified (submission),Last modified (grade),Feedback comments",
    "de": "ID,Vollständiger Name,E-Mail-Adresse,Status,{}Bewertung,Bestwertung,Bewertung kann geändert werden,"
    "Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar",
}
SUBMITTED = "Submitted for grading -  - "
CANVAS = "Student,ID,SIS User ID,Section,hw1 (8)\nPoints Possible,,,,10\nAnn,11,,A,\nBob,12,,A,\nCy,3,,A,\nDi,103,,A,\n"


@pytest.fixture
def instructor(tmp_path):
    return Instructor(tmp_path, ["hw1"])


def line(number, name, *more, status=SUBMITTED, changeable="Yes", time="-", comment=""):
    return [
        f"Participant {number}",
        name,
        f"u{number}@example.edu",
        status,
        *more,
        "",
        "20.00",
        changeable,
        time,
        "-",
        comment,
    ]


def worksheet(*lines, more="", language="en"):
    return as_csv([TITLES[language].format(more).split(","), *lines]).decode()


def from_moodle(instructor, folders, **options):
    instructor.put(
        {
            "d.zip": zipped(
                {f"{name}_assignsubmission_file/hw1.ipynb": work(each, name) for name, each in folders.items()}
            )
        }
    )
    return instructor.grade("d.zip", **options)


def column(lines, title="Grade"):
    return [each[title] for each in lines]


@pytest.mark.parametrize("has_roster", [False, True])
def test_a_groups_feedback_carries_the_groups_id_and_odd_names_are_found(instructor, has_roster):
    groups = ["Blue", "Red", "Red", "Team C/D: R&D", "Default group", "C++", "C#"]
    sheet = worksheet(
        *(line(59 + n, f"Student {'abcdefg'[n]}", group) for n, group in enumerate(groups)), more="Group,"
    )
    instructor.put({"roster.csv": sheet.encode()})
    folders = {"Red_59": 6, "Blue_60": 10, "Team CD Ramp;D_3": 5, "Default group": 4, "C++_4": 3, "C#_5": 2}
    from_moodle(instructor, folders, roster="roster.csv" if has_roster else None)
    lines, notes = instructor.export(sheet, feedback_zip=instructor.folder / "f.zip")
    assert column(lines) == ["20", "12", "12", "10", "8", "6", "4"]
    with zipfile.ZipFile(instructor.folder / "f.zip") as archive:
        pages = {
            name.partition("_assignsub")[0].rpartition("_")[2]: archive.read(name).decode()
            for name in archive.namelist()
        }
    assert sorted(pages) == ["3", "4", "5", "59", "60"] and "6 / 10 → 12 / 20" in pages["59"]
    assert any("No page in the zip" in note and "Student e" in note for note in notes)


def test_drafts_reopened_attempts_and_locked_grades_are_left_and_listed(instructor):
    from_moodle(instructor, {"Ann_1": 10, "Bob_2": 9, "Cy_3": 8, "Di_4": 7})
    sheet = worksheet(
        line(1, "Ann"),
        line(2, "Bob", status="Draft (not submitted) -  - "),
        line(3, "Cy", status="Reopened - 2 days late -  - "),
        line(4, "Di", changeable="No"),
    )
    lines, notes = instructor.export(sheet)
    assert column(lines) == ["20", "", "", ""]
    assert [word in note for word, note in zip(["Draft", "Reopened", "locked"], notes[1:], strict=True)] == [True] * 3
    instructor.mark(instructor.counted()["Bob_2"], counts=True)
    assert column(instructor.export(sheet)[0]) == ["20", "18", "", ""]


@pytest.mark.parametrize(
    ("language", "more", "day", "extension"),
    [
        (
            "en",
            "Allow submissions from,Due date,Cut-off date,",
            "Friday, {} January 2027, 8:18 PM",
            "Extension granted until",
        ),
        (
            "de",
            "Abgabebeginn,Fälligkeitsdatum,Letzte Abgabemöglichkeit,",
            "Freitag, {}. Januar 2027, 20:18",
            "Verlängerung bis",
        ),
    ],
)
def test_the_worksheet_gives_times_extensions_and_own_due_dates(instructor, language, more, day, extension):
    def handed_in(number, name, on, due=15, status=SUBMITTED):
        return line(number, name, "", day.format(due), "", time=day.format(on), status=status)

    extended = f"Submitted for grading - {extension}: {day.format(18)} -  - "
    lines = [
        handed_in(1, "Ann", 14),
        handed_in(2, "Bob", 17),
        handed_in(3, "Cy", 17, status=extended),
        handed_in(4, "Di", 17, due=19),
    ]
    instructor.put({"roster.csv": worksheet(*lines, more=more, language=language).encode()})
    from_moodle(instructor, dict.fromkeys(["Ann_1", "Bob_2", "Cy_3", "Di_4"], 10), roster="roster.csv")
    instructor.set_deadline(due="2027-01-15 20:18", percent_per_day=10)
    assert instructor.scores() == {"Ann_1": 10, "Bob_2": 8, "Cy_3": 10, "Di_4": 10}


def test_a_column_of_markers_in_another_language_pools_no_work(instructor):
    sheet = worksheet(
        line(1, "Ann", "Tess"), line(2, "Bob", "Tess"), line(3, "Tess", "Tess"), more="Bewerter,", language="de"
    )
    instructor.put({"roster.csv": sheet.encode()})
    from_moodle(instructor, {"Ann_1": 10, "Tess_3": 4}, roster="roster.csv", groups=True)
    assert column(instructor.export(sheet)[0], "Bewertung") == ["20", "", "8"]


def test_comments_survive_an_upload_and_a_worksheet_is_not_used_twice_in_silence(instructor):
    from_moodle(instructor, {"Ann_1": 10, "Bob_2": 9})
    instructor.mark(instructor.counted()["Ann_1"], comment='Write \\"a\\" in C:\\')
    lines, _ = instructor.export(worksheet(line(1, "Ann"), line(2, "Bob")))
    assert "\\" not in lines[0]["Feedback comments"] and "C:&#92;" in lines[0]["Feedback comments"]
    instructor.mark(instructor.counted()["Bob_2"], score=5)
    lines, notes = instructor.export(worksheet(line(1, "Ann"), line(2, "Bob", comment="See this link")))
    assert column(lines) == ["20", "10"] and "Feedback comments" not in lines[0]
    ours = list(csv.DictReader((instructor.folder / "filled-comments.csv").read_text("utf-8").splitlines()))
    assert column(ours, "Full name") == ["Ann"] and ours[0]["Feedback comments"].startswith("Write")
    assert "filled in before" in notes[-1] and notes[-1].endswith("Bob.")


def test_a_late_penalty_is_taken_once(instructor):
    instructor.put({"d.zip": zipped({"ann_11_9001_hw1.ipynb": work(10), "bob_LATE_12_9002_hw1.ipynb": work(8)})})
    instructor.grade("d.zip")
    instructor.set_deadline(due="2027-01-15", percent=50)
    lines, notes = instructor.export(CANVAS)
    assert column(lines, "hw1 (8)")[1:3] == ["10", ""] and "--late-penalty" in notes[1]
    for who, score in (("here", "4"), ("lms", "8")):
        sheet = instructor.folder / "sheet.csv"
        assert (
            cli.run(
                ["export", str(sheet), "--results", str(instructor.out), "--out", str(sheet), "--late-penalty", who]
            )
            == 0
        )
        assert column(instructor.export(CANVAS)[0], "hw1 (8)")[2] == score


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["team_3_103_9003_hw1", "ann_11_9001_hw1", "bob_12_9002_2027_hw1"], ["103", "11", "12"]),
        (["team_1_11_9001_hw1", "team_2_12_9002_hw1", "team_3_103_9003_hw1"], ["103", "11", "12"]),
        (["ann_11_9001_2023001_hw1", "bob_12_9002_2023002_hw1"], ["11", "12"]),
    ],
)
def test_a_number_in_a_groups_or_a_files_name_is_no_canvas_id(instructor, names, ids):
    instructor.put({"d.zip": zipped({f"{name}.ipynb": work(5, name) for name in names})})
    assert sorted(row.ids["canvas"] for row in instructor.grade("d.zip").submissions) == ids


def test_a_last_attempt_that_earns_nothing_is_shown_to_a_person(instructor):
    instructor.put({"d.zip": zipped({"kim_104_9001_hw1.ipynb": work(10), "kim_104_9002_hw1-1.ipynb": work(0)})})
    instructor.grade("d.zip")
    assert instructor.counted()["kim_104"].asks


def test_a_notebook_of_tools_has_no_row(instructor):
    instructor.set_points("hw2", 10)
    instructor.put(
        {
            "s/kim/hw1.ipynb": as_bytes(["%run tools.ipynb", "tenths = 7"]),
            "s/kim/tools.ipynb": as_bytes(["y = 1"]),
            "s/ono/hw1.ipynb": 5,
        }
    )
    assert [row.files for row in instructor.grade("s").submissions] == [["hw1.ipynb", "tools.ipynb"], ["hw1.ipynb"]]


def test_a_restored_record_names_what_it_lacks_and_shows_nobody_anothers_notebook(instructor):
    instructor.put(
        {"s/kim/hw1.ipynb": 6, "late/alice/hw1.ipynb": 10, "d.zip": zipped({"bob_104_9001_hw1.pdf": "%PDF"})}
    )
    record = instructor.out / "state/record.sqlite"
    instructor.grade("s")
    backup = record.read_bytes()
    instructor.grade("late")
    newer = (instructor.out / "results.json").read_bytes()
    record.write_bytes(backup)
    results = instructor.grade("d.zip")
    assert [path.read_bytes() for path in instructor.out.glob("results-before-*.json")] == [newer]
    assert "alice (hw1)" in results.notices[-1]
    assert b"the notebook" not in (instructor.out / results.submissions[0].feedback).read_bytes()
    assert not any("alice" in notice for notice in instructor.grade("late").notices)


def test_a_due_date_that_was_edited_by_hand_is_listed_as_the_cause(instructor):
    instructor.put(
        {"s/kim/hw1/hw1.ipynb": 10, "s/kim/hw1/timestamp.txt": b"2027-01-18 12:00:00 UTC", "s/ono/hw1/hw1.ipynb": 5}
    )
    instructor.grade("s")
    instructor.set_deadline(due="2027-01-15", percent=50)
    (change,) = instructor.grade().changes
    assert (change.before, change.after) == (10, 5) and "due date" in change.reason
    assert instructor.grade().changes == []


@pytest.mark.parametrize("is_edited_too", [False, True])
def test_a_renamed_assignment_keeps_its_marks_and_its_due_date(instructor, is_edited_too):
    instructor.put({"s/kim/a.ipynb": essay("because"), "s/ono/a.ipynb": 5})
    instructor.grade("s", assignment="hw1")
    instructor.mark(instructor.counted()["kim"], points={"why": 3}, handed_in="2027-01-18")
    instructor.set_deadline(due="2027-01-15", percent=50)
    instructor.grade()
    links = Links(instructor.out / "state")
    token = links.invite(Share(name="tess", assignment="hw1"))
    (instructor.folder / "reference/hw1").rename(instructor.folder / "reference/week1")
    if is_edited_too:
        instructor.put({"reference/week1/notes.txt": b"new"})
    results = instructor.grade("s", assignment="week1") if is_edited_too else instructor.grade()
    assert [(row.assignment, row.score) for row in results.submissions] == [("week1", 4.5), ("week1", 5)]
    assert results.changes == [] and links.share_of(token).assignment == "week1"


def test_a_lost_copy_is_not_blamed_on_the_mark(instructor):
    instructor.put({"s/kim/hw1.ipynb": essay("because"), "s/ono/hw1.ipynb": 5})
    instructor.grade("s")
    instructor.mark(instructor.counted()["kim"], points={"why": 3})
    shutil.rmtree(instructor.out / "state/files")
    instructor.put({"reference/hw1/notes.txt": b"new"})
    assert "stored copy" in instructor.grade().submissions[0].message
    instructor.grade("s")
    assert instructor.scores()["kim"] == 9


def test_a_record_is_made_on_a_python_that_cannot_serialise_a_database(instructor, monkeypatch):
    class Older(sqlite3.Connection):
        serialize = None

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *given, **named: connect(*given, **named, factory=Older))
    instructor.put({"s/kim/hw1.ipynb": 6, "s/ono/hw1.ipynb": 5})
    assert len(instructor.grade("s").submissions) == 2
