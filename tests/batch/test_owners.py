"""Whose a file is, whichever path was given."""

import pytest

from grader.errors import GradeError
from terms import Instructor, work

ROSTER = """学籍番号,氏名,Username,Group
2023001,Hanako Sato,hsato,Team A
2023002,山田 太郎,taro,Team A
7,Min Kim,mkim,Team B
8,Min Kim,mkim2,Team B
"""


@pytest.fixture
def instructor(tmp_path):
    return Instructor(tmp_path)


@pytest.mark.parametrize(
    "layout",
    [
        "dl/classA/{}/hw1.ipynb",
        "mail/{}/hw1.ipynb",
        "s/week1/{}/Copy of HW1 (2).ipynb",
        "s/hw1/{}/Untitled0.ipynb",
        "submitted/{}/hw1/problem1.ipynb",
        "s/hw1/{}/kernel methods.ipynb",
        "s/hw1/late/{}.ipynb",
        "s/hw1/{}.ipynb",
    ],
)
@pytest.mark.parametrize("size", [1, 2, 6])
def test_the_student_depends_neither_on_the_path_nor_on_the_size_of_the_class(tmp_path, layout, size):
    parts = layout.format("t0").split("/")
    for depth in range(1, len(parts) + 1):
        if size == 1 and "kernel" in layout and depth > 2:
            continue  # nothing at all tells a lone file's name from its folder's
        instructor = Instructor(tmp_path / str(depth))
        instructor.put({layout.format(f"t{n}"): n for n in range(size)})
        instructor.grade("/".join(parts[:depth]))
        assert instructor.scores()["t0"] == 0
        instructor.grade(parts[0])
        assert instructor.scores() == {f"t{n}": n for n in range(size)}


@pytest.mark.parametrize("one_by_one", [False, True])
def test_numbered_files_are_not_one_canvas_student(instructor, one_by_one):
    files = {f"s/math_101_{2023000 + n}_hw1.ipynb": n for n in range(8)}
    instructor.put(files)
    for path in files if one_by_one else ["s"]:
        instructor.grade(path)
    if one_by_one:
        assert instructor.scores() == {"math_101": None}
        instructor.grade("s", reading="inner")
    assert list(instructor.scores().values()) == list(range(8))


@pytest.mark.parametrize(
    ("files", "outer", "inner"),
    [
        (
            {"s/kyoto/erin.ipynb": 9, "s/kyoto/frank.ipynb": 5, "s/zoe/a.ipynb": 1},
            {"kyoto": 9, "zoe": 1},
            {"erin": 9, "frank": 5, "zoe": 1},
        ),
        ({"s/kyoto/erin.ipynb": 9, "s/zoe.ipynb": 1}, {"kyoto": 9, "zoe": 1}, {"erin": 9, "zoe": 1}),
        (
            {"s/classA/sato/hw1.ipynb": 9, "s/classB/sato/hw1.ipynb": 5},
            {"sato": 9},
            {"classA/sato": 9, "classB/sato": 5},
        ),
        ({"s/hw1.ipynb": 9, "s/hw1 (1).ipynb": 5}, {"s": 9}, {"hw1": 9, "hw1 (1)": 5}),
    ],
)
@pytest.mark.parametrize("reading", ["outer", "inner"])
def test_a_layout_with_two_readings_gets_no_number_until_one_is_chosen(instructor, files, outer, inner, reading):
    instructor.put(files)
    instructor.grade("s", assignment="hw1")
    (asked,) = [row for row in instructor.counted().values() if row.student != "zoe"]
    assert (asked.score, "--owner outer" in asked.message, "--owner inner" in asked.message) == (None, True, True)
    for options in ({"reading": reading}, {}):  # the answer is remembered
        instructor.grade("s", **options)
        assert instructor.scores() == (outer if reading == "outer" else inner)


def test_versions_in_a_students_folder_raise_no_question(instructor):
    instructor.put(
        {"s/ann/lda.ipynb": 4, "s/ann/lda_v2 (1).ipynb": 9, "s/ann/ann final.ipynb": 1, "s/bob/svm.ipynb": 2}
    )
    instructor.grade("s", assignment="hw1")
    assert instructor.scores() == {"ann": 9, "bob": 2}


def test_a_moved_file_keeps_its_student_and_a_classmates_identical_file_is_theirs(instructor):
    instructor.put({"s/ann/hw1.ipynb": 7, "s/bob/hw1.ipynb": work(0), "s/cy/hw1.ipynb": work(0)})
    instructor.grade("s")
    (instructor.folder / "s/ann").rename(instructor.folder / "elsewhere")
    instructor.put({"mail/di/hw1.ipynb": work(0)})
    assert "the file that ann handed in" in instructor.grade("elsewhere", "mail").notices[0]
    assert instructor.scores() == {"ann": 7, "bob": 0, "cy": 0, "di": 0}


@pytest.mark.parametrize(
    ("path", "student"),
    [
        ("s/kyoto/hw1_2023001_final.ipynb", "2023001"),
        ("s/kyoto/s2023001/lda.ipynb", "2023001"),
        ("s/Sato, Hanako - hw1.ipynb", "2023001"),
        ("s/kyoto/hsato/try/lda.ipynb", "hsato"),
        ("s/課題1山田太郎.ipynb", "2023002"),
        ("s/math_101_2023002_hw1.ipynb", "2023002"),
        ("s/7/Min Kim.ipynb", "7"),
        ("s/nobody/chapter 7.ipynb", "nobody"),
        ("s/Min Kim.ipynb", None),
        ("s/hsato/taro.ipynb", None),
    ],
)
def test_a_rosters_ids_and_names_decide_wherever_they_stand(instructor, path, student):
    instructor.put({path: 5, "roster.csv": ROSTER.encode()})
    instructor.grade("s", roster="roster.csv", assignment="hw1")
    (row,) = instructor.counted().values()
    assert (row.student, row.score) == (student, 5) if student else row.message.startswith("By the roster, it could be")


def test_the_roster_makes_one_student_of_a_download_and_a_mail(instructor):
    instructor.put_zip("d.zip", {"Hanako Sato_456_assignsubmission_file/hw1.ipynb": 3})
    instructor.put({"mail/hsato/hw1.ipynb": 8, "roster.csv": ROSTER.encode()})
    instructor.grade("d.zip", "mail", roster="roster.csv")
    assert [line["hw1"] for line in instructor.export(ROSTER)[0]] == ["8", "", "", ""]


@pytest.mark.parametrize(
    ("path", "options", "scores"),
    [
        ("s/Team A/hw1.ipynb", {}, ["6", "6"]),
        ("s/Team A_31_assignsubmission_file/hw1.ipynb", {}, ["6", "6"]),
        ("s/taro/hw1.ipynb", {"groups": True}, ["6", "6"]),
        ("s/taro/hw1.ipynb", {}, ["", "6"]),
    ],
)
def test_group_work_credits_every_member(instructor, path, options, scores):
    instructor.put({path: 6, "roster.csv": ROSTER.encode()})
    results = instructor.grade("s", roster="roster.csv", **options)
    assert [line["hw1"] for line in instructor.export(ROSTER)[0]] == [*scores, "", ""]
    assert len({row.feedback for row in results.submissions}) == scores.count("6")
    assert ("--groups" in "".join(results.notices)) == ("" in scores)


WORKSHEETS = {
    "Bewertung": "ID,Vollständiger Name,E-Mail-Adresse,Status,Gruppe,Bewertung,Bestwertung,"
    "Bewertung kann geändert werden,"
    "Zuletzt geändert (Abgabe),Zuletzt geändert (Bewertung),Feedback als Kommentar\n"
    + "".join(
        f'Teilnehmer/in{n},{name},{n}@example.edu,Abgegeben,{group},,"20,00",Ja,-,-,\n'
        for n, name, group in [(31, "Ann A", "Team B"), (32, "Bob B", "Team A"), (33, "Cy C", "Team A")]
    ),
    "成绩": "标识符,姓名,状态,成绩,最高成绩,可以修改成绩,最后修改（提交）,最后修改（成绩）\n"
    + "".join(
        f"参与者{n},{name},已提交,20.00,20.00,是,-,-\n" for n, name in [(31, "Ann A"), (32, "Bob B"), (33, "Cy C")]
    ),
}


@pytest.mark.parametrize(("column", "scores"), [("Bewertung", ["8", "12", "12"]), ("成绩", ["8", "20.00", "20.00"])])
def test_a_moodle_worksheet_in_any_language_is_filled_also_for_its_groups(instructor, column, scores):
    instructor.put_zip(
        "d.zip", {"Team A_31_assignsubmission_file/hw1.ipynb": 6, "Ann A_31_assignsubmission_file/hw1.ipynb": 4}
    )
    instructor.grade("d.zip")
    assert [line[column] for line in instructor.export(WORKSHEETS[column])[0]] == scores


def test_a_worksheet_may_have_rules_and_one_with_moved_columns_says_so(instructor):
    instructor.put_zip("d.zip", {"Team A_7_assignsubmission_file/hw1.ipynb": 6})
    instructor.grade("d.zip")
    sheet = WORKSHEETS["Bewertung"]
    assert [line["Bewertung"] for line in instructor.export(sheet + "---\n")[0]] == ["", "12", "12", None]
    swapped = "".join("{1},{0},{2}\n".format(*line.split(",", 2)) for line in sheet.splitlines())
    with pytest.raises(GradeError, match="moved or deleted a column"):
        instructor.export(swapped)


@pytest.mark.parametrize("placeholder", ["-", "n/a", "#N/A", "NaN", "#REF!", "TBD", "未定"])
def test_students_with_no_group_share_no_grade(instructor, placeholder):
    roster = f"Username,Group\nann,{placeholder}\nbob,{placeholder}\ncy,1\n---\n"
    instructor.put({"s/ann/hw1.ipynb": 6, "roster.csv": roster.encode()})
    results = instructor.grade("s", roster="roster.csv", groups=True)
    assert instructor.scores() == {"ann": 6}
    assert results.absent == ["bob", "cy"]


def test_a_roster_without_students_is_refused(instructor):
    instructor.put({"s/ann/hw1.ipynb": 6, "roster.csv": b"Username,Group\n"})
    with pytest.raises(GradeError, match="lists no students"):
        instructor.grade("s", roster="roster.csv")


def test_a_folder_of_several_students_is_nobodys_own(instructor):
    instructor.put({"in/ann/hw1.ipynb": 1, "in/bob/hw1.ipynb": 2, "kept/hw1/hw1.ipynb": 9})
    instructor.grade("in")
    instructor.put({"in/late/hw1.ipynb": 3})
    instructor.grade("in/late/hw1.ipynb")
    assert "in" not in instructor.scores()
