import io
import subprocess
import sys
import zipfile
from datetime import datetime

import msgspec
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sheets
from grader.batch.enrolment import link
from grader.errors import GradeError
from grader.gradebook.export import export
from grader.gradebook.grades import grades_csv
from grader.gradebook.roster import Roster
from grader.lms.manaba import hand_ins
from grader.record.notices import absent_from
from grader.record.rows import CheckResult, Results, Row
from grader.record.term import Student, Term
from grader.sheets import table
from sheets import CLASS, as_csv, as_xlsx, cells, column, resaved

IDENTITIES = {
    "canvas": lambda s: {"student": f"{s.login}_{s.canvas}", "ids": {"canvas": s.canvas}},
    "moodle": lambda s: {"student": f"{s.name}_{s.moodle}", "name": s.name, "ids": {"moodle": s.moodle}},
    "manaba": lambda s: {"student": s.number, "ids": {"number": s.number, "user": s.login}},
    "swapped": lambda s: {"student": s.login, "ids": {"number": s.login, "user": s.number}},
    "blackboard": lambda s: {"student": s.login, "ids": {"user": s.login}},
    "number": lambda s: {"student": s.number},
    "login": lambda s: {"student": s.login.upper()},
    "name": lambda s: {"student": s.name.replace(" ", "_" if s.name.isascii() else "")},
}


def row(student, score=7.5, **fields):
    usual = {"assignment": "chapter8", "file": "a.ipynb", "status": "graded", "max_score": 10}
    return Row(student=student, score=score, **usual | fields)


def class_rows(identity, **fields):
    """7.5 points, 0 points and one to review. The fourth student is absent."""
    first, second, third = map(IDENTITIES[identity], CLASS[:3])
    unsettled = row(**third, score=None, status="review", message="Could not verify.", **fields)
    return [row(**first, **fields), row(**second, score=0, **fields), unsettled]


def absent(path, rows):
    term = Term(students={each.student: Student(key=each.student, name=each.name, ids=each.ids) for each in rows})
    link(Roster(table.read_table(path, "utf-8")), term)
    return absent_from(term, rows)["chapter8"]


def fill(folder, content, rows, **options):
    suffix = ".xlsx" if content.startswith(b"PK") else ".csv"
    sheet, out = folder / f"sheet{suffix}", folder / f"out{suffix}"
    sheet.write_bytes(content)
    (folder / "results.json").write_bytes(msgspec.json.encode(Results(submissions=rows)))
    lines = export(sheet, folder, out, **options)
    assert sheet.read_bytes() == content
    return out.read_bytes(), lines


@pytest.mark.parametrize("separator", [None, ",", ";", "\t"])
@pytest.mark.parametrize(
    ("content", "identity", "title", "first"),
    [
        *((sheets.canvas(maximum=15), who, "Chapter 8 (812)", 11.25) for who in ("canvas", "number", "login", "name")),
        *((sheets.moodle(), who, "Grade", 75) for who in ("moodle", "login")),
        (sheets.moodle(language="ja", maximum=5), "moodle", "評点", 3.75),
        (sheets.blackboard(), "blackboard", "Chapter 8 [Total Pts: 20 Score] |812", 15),
        *((sheets.roster(), who, "chapter8", 7.5) for who in ("manaba", "swapped", "moodle", "name")),
    ],
    ids=lambda value: "sheet" if isinstance(value, bytes) else None,
)
def test_fills_text_sheets(tmp_path, content, identity, title, first, separator):
    content = resaved(content, separator=separator) if separator else content
    out, lines = fill(tmp_path, content, class_rows(identity))
    mark = "," if separator == ";" and title != "評点" else "."
    assert column(out, title, separator=separator or ",")[-4:] == [str(first).replace(".", mark), "0", "", ""]
    assert lines[0].startswith("Filled 2 of 4 ")
    assert [line.split(": ")[-1] for line in lines[1:]] == ["review (Could not verify.)", "nothing handed in"]


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("identity", ["manaba", "swapped"])
def test_fills_manaba(tmp_path, wide, identity):
    content = resaved(sheets.manaba(wide=wide))
    out, lines = fill(tmp_path, content, class_rows(identity, comment="=1+1"), maximum=100)
    expected, at = cells(content), 9 if wide else 6
    expected[8][at : at + 3], expected[9][at : at + 3] = ["75", "", "=1+1"], ["0", "", "=1+1"]
    assert cells(out) == expected
    assert openpyxl.load_workbook(io.BytesIO(out)).active.cell(9, at + 3).data_type == "s"
    assert lines[2:] == ["Left blank: 12348 Min Kim: nothing handed in"]


def test_workbook_keeps_formulas_and_formatting(tmp_path):
    lines = [["Class A"], [], ["学籍番号", "chapter8", "Twice"], ["007", None, "=B4*2"], ["008", "=1+2", "=B5*2"]]
    out, _ = fill(tmp_path, as_xlsx(lines), [row("007"), row("008")])
    assert cells(out)[3:] == [["007", "7.5", "=B4*2"], ["008", "=1+2", "=B5*2"]]
    assert openpyxl.load_workbook(io.BytesIO(out)).active["A1"].font.bold


def test_new_column_goes_beyond_formulas(tmp_path):
    out, _ = fill(tmp_path, as_xlsx([["ID"], ["007", "=A2"]]), [row("007")])
    assert cells(out) == [["ID", "", "chapter8"], ["007", "=A2", "7.5"]]


def test_every_other_byte_stays(tmp_path):
    before = '\ufeffClass A\r\n\r\n"id";"note";CHAPTER 8 /20\r\n"007"; "a;\n""b""";{}\r\n;;\r\n008;=A1;3,5'
    out, lines = fill(tmp_path, before.format("1").encode(), [row("7"), row("nobody")])
    assert out == before.format("15").encode()
    assert lines[1:] == [
        "Replaced 1 with 15: 007",
        "Left as '3,5': 008: nothing handed in",
        "Not on the sheet: nobody (a.ipynb)",
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "note",
    ['"a, b" ', ' "a,\r\n\n""b"","', '"Bob" Smith', '5" disk', '""', "a\u2028b\x0cc", "x" * 200_000],
    ids=lambda note: ascii(note[:20]),
)
def test_an_oddly_spelled_cell_stays_and_moves_no_score(tmp_path, note, end):
    before = end.join(["ID,Note,chapter8,Last", "007,{note},{},z", "", "008,,{}", ""])
    out, _ = fill(tmp_path, before.format("", "", note=note).encode(), [row("007", 1), row("008", 2)])
    assert out == before.format("1", "2", note=note).encode()


@pytest.mark.parametrize("rest", ['"Sato\n008,Kim\n', '"Sato\n008,"Kim"\n', '"Sato\n'])
def test_a_quote_that_swallows_other_cells_is_refused(tmp_path, rest):
    with pytest.raises(GradeError, match=r"Line 2 of sheet\.csv has a cell that opens a quote"):
        fill(tmp_path, f"ID,Name\n007,{rest}".encode(), [row("007"), row("008")])


def test_excused_stays_excused(tmp_path):
    out, lines = fill(tmp_path, sheets.canvas(excused=["hsato"]), class_rows("canvas"))
    assert column(out, "Chapter 8 (812)")[-4:] == ["EX", "0", "", ""]
    assert lines[1].startswith("Left as 'EX': 101 Sato, Hanako: scored 7.5 of 10")


def test_only_counted_rows_of_the_assignment_are_written(tmp_path):
    rows = [
        row("hsato", 1, counted=False),
        row("hsato", None, assignment="", status="unreadable"),
        row("hsato", 2),
        row("tsuzuki", 3, assignment="other"),
        row("poneil", None, assignment="", status="unreadable", message="Only a PDF."),
        row("mkim", 4, status="review"),
    ]
    out, lines = fill(tmp_path, sheets.roster(), rows, assignment="chapter8")
    assert column(out, "chapter8") == ["2", "", "", ""]
    assert "Left blank: 0012347 Pat O'Neil: unreadable (Only a PDF.)" in lines


def test_unlike_ids_and_names_are_never_merged(tmp_path):
    content = b"id,name\n0123,A\n123,B\n5,Li Na\n6,Hanako Sato\n101,C\n"
    strays = [row("Lina"), row("Sato"), row("9", name="Hanako Sato", ids={"number": "9"}), *class_rows("canvas")[:1]]
    out, lines = fill(tmp_path, content, [row("0123", 1), row("123", 2), *strays])
    assert column(out, "chapter8") == ["1", "2", "", "", ""]
    assert sum(line.startswith("Not on the sheet") for line in lines) == 4


def test_options_choose_the_columns(tmp_path):
    options = {"id_column": "lms", "column": "HW 3", "maximum": 1}
    out, _ = fill(tmp_path, b"LMS,HW 3,HW 4\n101,,\n", class_rows("canvas"), **options)
    assert out == b"LMS,HW 3,HW 4\n101,0.75,\n"


def test_cp932(tmp_path):
    out, _ = fill(tmp_path, resaved(sheets.canvas(), encoding="cp932"), class_rows("canvas"))
    assert cells(out, encoding="cp932")[4][::6] == ["鈴木, 太郎", "0"]
    content = resaved(sheets.moodle(language="ja"), encoding="cp932")
    out, _ = fill(tmp_path, content, class_rows("moodle", comment="良い"), encoding="cp932")
    assert cells(out, encoding="cp932")[1][4::5] == ["75", "良い"]


TWO = [row("1"), row("1", assignment="other")]
SHUFFLED = [student._replace(moodle=other.moodle) for student, other in zip(CLASS, CLASS[::-1], strict=True)]


@pytest.mark.parametrize(
    ("content", "rows", "options", "message"),
    [
        (sheets.canvas(title="Chapter 8 quiz"), class_rows("canvas"), {}, r"--column: .*Chapter 8 quiz \(812\)"),
        (sheets.canvas().replace(b"Quiz 1", b"chapter8"), class_rows("canvas"), {}, r"\(811\).* and .*\(812\)"),
        (sheets.canvas(maximum=0), class_rows("canvas"), {}, "Line 3 .* --max"),
        (sheets.canvas().replace(b"20.00", b""), class_rows("canvas"), {}, "Line 3 .* --max"),
        (sheets.canvas().replace(b"20.00", b"1.000"), class_rows("canvas"), {}, "'1.000'.* --max"),
        (sheets.canvas(), class_rows("canvas"), {"column": "Final Score"}, "read only"),
        (sheets.canvas(), class_rows("canvas"), {"column": "Final Score", "maximum": 5}, "read only"),
        (sheets.canvas(), class_rows("canvas"), {"column": "ID"}, "identifies students"),
        (sheets.canvas(), class_rows("canvas"), {"maximum": float("nan")}, "--max"),
        (sheets.moodle(SHUFFLED), class_rows("moodle"), {}, "Nobody"),
        (sheets.moodle().replace(b"Maximum Grade", b"Scale"), class_rows("moodle"), {}, "in points"),
        (resaved(sheets.moodle(language="ja"), encoding="cp932"), class_rows("moodle"), {}, "CSV UTF-8"),
        (resaved(sheets.roster(), encoding="cp932"), class_rows("name"), {}, "CSV UTF-8"),
        (resaved(sheets.moodle(), encoding="cp932"), class_rows("moodle", comment="良い"), {}, "CSV UTF-8"),
        (resaved(sheets.roster(), encoding="utf-16"), class_rows("number"), {}, "CSV UTF-8"),
        (b"id,name\n1,Min Kim\n2,Min Kim\n", [row("Min Kim")], {}, "line 2 .* or line 3"),
        (b"id,login\n1,a\n2,b\n", [row("1", ids={"number": "1", "user": "b"})], {}, "line 2 .* or line 3"),
        (b"id\n123\n", [row("0123"), row("123")], {}, "Both 0123 and 123"),
        (b"id\n1.23457E+11\n", [row("123456789012")], {}, "Excel rounded"),
        (b"name,id\nKim, Min,1\n", [row("1")], {}, "Line 2 .* more cells"),
        (b"id,comment,feedback\n1,,\n", [row("1", comment="Good")], {}, "two columns of comments"),
        (b"id\n1\n", TWO, {"column": "HW"}, "chapter8, other.* --assignment"),
        (b"id\n1\n", TWO, {"maximum": 5}, "chapter8, other.* --assignment"),
        (b"id\n1\n", TWO, {"assignment": "third"}, "chapter8, other.* --assignment"),
        (sheets.moodle(), TWO, {}, "chapter8, other.* --assignment"),
        (sheets.manaba(), TWO, {}, "chapter8, other.* --assignment"),
        (b"id\n1\n", [row("1", assignment="hw1"), row("1", assignment="hw_1")], {}, "Both hw1 and hw_1"),
        (b"a,b\n1,2\n", [row("1")], {}, "--id-column"),
        (b"", [row("1")], {}, "--id-column"),
        (b"PK\3\4 cut short", [row("1")], {}, "not a readable workbook"),
        (b"x" * (table.MAX_BYTES + 1), [row("1")], {}, "limit of 10 MB"),
        (b"," * (table.MAX_CELLS + 1), [row("1")], {}, "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refuses_rather_than_guess(tmp_path, content, rows, options, message):
    with pytest.raises(GradeError, match=message) as refusal:
        fill(tmp_path, content, rows, **options)
    assert "\n" not in str(refusal.value)
    assert not list(tmp_path.glob("out*"))


def test_moodle_comments_and_feedback_zip(tmp_path):
    (tmp_path / "page.html").write_bytes(b"<p>Well done")
    rows = class_rows("moodle", feedback="page.html", comment="-1: w < 0\nSee me")
    out, _ = fill(tmp_path, sheets.moodle(), rows, feedback_zip=tmp_path / "feedback.zip")
    assert column(out, "Feedback comments") == ["'-1: w &lt; 0<br>See me"] * 2 + ["", ""]
    with zipfile.ZipFile(tmp_path / "feedback.zip") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            "Hanako Sato_456_assignsubmission_file_/feedback.html": b"<p>Well done",
            "鈴木 太郎_457_assignsubmission_file_/feedback.html": b"<p>Well done",
        }


def test_failure_leaves_the_sheet_even_when_it_is_the_output(tmp_path):
    filled, _ = fill(tmp_path, sheets.moodle(), class_rows("moodle"))
    sheet = tmp_path / "sheet.csv"
    for feedback_zip, message in ((sheet, "overwrite"), (tmp_path / "feedback.zip", "no feedback page")):
        with pytest.raises(GradeError, match=message):
            export(sheet, tmp_path, sheet, feedback_zip=feedback_zip)
        assert sheet.read_bytes() == sheets.moodle()
    export(sheet, tmp_path, sheet)
    assert sheet.read_bytes() == filled


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    marks=st.lists(st.tuples(st.none() | st.integers(0, 40), st.text(' ,;\t"\n=aあ', max_size=5)), min_size=1),
    separator=st.sampled_from(",;\t"),
    shuffler=st.randoms(use_true_random=False),
)
def test_each_score_lands_on_its_own_line(tmp_path_factory, marks, separator, shuffler):
    people = [(f"{index + 1:04}", note, score) for index, (score, note) in enumerate(marks)]
    rows = [row(id, score, max_score=40, status="review" if score is None else "graded") for id, _, score in people]
    shuffler.shuffle(rows)
    content = as_csv([["Note", "ID"], *([note, id] for id, note, _ in people)], separator=separator)
    out, _ = fill(tmp_path_factory.mktemp("fill"), content, rows, maximum=80)
    expected = [[note, id, "" if score is None else str(2 * score)] for id, note, score in people]
    assert cells(out, separator=separator) == [["Note", "ID", "chapter8"], *expected]


@pytest.mark.parametrize(
    ("content", "identity", "expected"),
    [
        (sheets.canvas([*CLASS, sheets.Student("Student", "Test", "", "x", "9", "")]), "canvas", "104 Kim, Min"),
        (sheets.moodle(), "moodle", "Participant 459 Min Kim"),
        (sheets.moodle(SHUFFLED), "moodle", "Participant 456 Min Kim"),
        (sheets.manaba(), "manaba", "0012348 Min Kim"),
        (sheets.roster(xlsx=True), "login", "0012348 Min Kim"),
        (sheets.roster().replace(b"'", "’".encode()) + b"Total,,\n", "name", "0012348 Min Kim"),
        (as_xlsx([None, *line] for line in cells(sheets.manaba())), "manaba", "0012348 Min Kim"),
    ],
    ids=lambda value: "sheet" if isinstance(value, bytes) else None,
)
def test_absent(tmp_path, content, identity, expected):
    (tmp_path / "roster").write_bytes(content)
    assert absent(tmp_path / "roster", class_rows(identity) * 2) == [expected]


def test_absent_marks_namesakes(tmp_path):
    (tmp_path / "roster").write_bytes(b"id,name\n1,Min Kim\n2,Min Kim\n")
    assert [line[:17] for line in absent(tmp_path / "roster", [row("Min Kim")])] == [
        "1 Min Kim (unsure",
        "2 Min Kim (unsure",
    ]


@pytest.mark.parametrize("titled", [False, True])
@pytest.mark.parametrize("wide", [False, True])
def test_hand_ins(wide, titled):
    times = {"hsato": "2026-05-01 09:30:15", "tsuzuki": datetime(2026, 5, 2, 23, 59), "poneil": "2026/5/3 8:05"}
    content = sheets.manaba(wide=wide, times=times)
    if not titled:
        content = as_xlsx([["#?"] * len(line) if "# 氏名" in line else line for line in cells(content)])
    assert hand_ins(content) == {
        "teacher": ("山田 先生", ""),
        "hsato": ("Hanako Sato", "2026-05-01T09:30:15"),
        "tsuzuki": ("鈴木 太郎", "2026-05-02T23:59:00"),
        "poneil": ("Pat O'Neil", "2026-05-03T08:05:00"),
        "mkim": ("Min Kim", ""),
    }


def test_hand_ins_refuses_other_files():
    for content in (b"", sheets.roster(), sheets.roster(xlsx=True), as_xlsx([])):
        with pytest.raises(GradeError, match="reportlist"):
            hand_ins(content)


def test_grades_csv():
    checks = [CheckResult(id="w", points=6), CheckResult(id="score", undecided=True)]
    rows = [
        row("007", 0, name="鈴木 太郎", checks=[CheckResult(id="w")]),
        row("=cmd", 6, counted=False, file="@a"),
        row("b", 6, status="review", message="-1,\nsee", checks=checks),
    ]
    content = grades_csv(rows)
    assert content.startswith(b"\xef\xbb\xbfstudent,name,assignment,status,score,max_score,counted,file,message,")
    assert cells(content)[0][-1] == "score (check)"
    assert cells(content)[1:] == [
        ["007", "鈴木 太郎", "chapter8", "graded", "0", "10", "yes", "a.ipynb", "", "", "", "0", "0", ""],
        ["'=cmd", "", "chapter8", "graded", "", "10", "no", "'@a", "", "", "", "", "", ""],
        ["b", "", "chapter8", "review", "", "10", "yes", "a.ipynb", "'-1,\nsee", "", "", "", "6", ""],
    ]


def test_grades_csv_shows_lateness():
    time = "2027-01-17T09:00:00+09:00"
    rows = [
        row("a", 8, handed_in=time, late=True, days_late=2, penalty=2),
        row("b", handed_in=time),
        row("c", late=True),
    ]
    content = grades_csv(rows)
    assert column(content, "handed_in") == [time, time, ""]
    assert column(content, "days_late") == ["2", "0", ""]
    assert column(content, "penalty") == ["2", "0", "0"]


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
def test_fills_every_assignment_at_once(tmp_path, write):
    rows = [row("1", 1, assignment="a"), row("1", 2, assignment="b"), row("2", 3, assignment="c")]
    rows.append(row("2", None, assignment="b", status="review"))
    out, lines = fill(tmp_path, write([["ID", "b /20"], ["1", ""], ["2", ""]]), rows)
    assert cells(out) == [["ID", "b /20", "a", "c"], ["1", "4", "1", ""], ["2", "", "", "3"]]
    assert lines[2].startswith('Filled 1 of 2 in the column "b /20"')
    assert lines[3] == "  Left blank: 2: review"


def test_an_assignment_without_a_place_is_skipped_and_listed(tmp_path):
    rows = [*class_rows("canvas"), *class_rows("canvas", assignment="essay"), row("nobody", assignment="quiz1")]
    out, lines = fill(tmp_path, sheets.canvas(), rows)
    assert out == fill(tmp_path, sheets.canvas(), class_rows("canvas"))[0]
    assert [line.split(":")[0] for line in lines[-3:-1]] == ["Skipped essay", "Skipped quiz1"]


def test_assignments_never_share_a_column_of_comments(tmp_path):
    rows = [row("1", assignment="a", comment="On a"), row("1", assignment="b", comment="On b")]
    out, lines = fill(tmp_path, b"id,comment,a comment\n1,mine,\n", rows)
    assert cells(out)[1] == ["1", "mine", "On a", "7.5", "7.5"]
    assert '  Comments not written: add a column titled "b comment".' in lines


@pytest.mark.parametrize(
    ("content", "title", "written", "note"),
    [
        (sheets.canvas(), "Chapter 8 (812)", "24", "Above the maximum, with 24"),
        (sheets.roster(), "chapter8", "12", "Above the maximum, with 12"),
        (sheets.moodle(), "Grade", "100", "Lowered 120 to 100"),
    ],
    ids=["canvas", "roster", "moodle"],
)
def test_extra_credit(tmp_path, content, title, written, note):
    out, lines = fill(tmp_path, content, [row("hsato", 12)])
    assert column(out, title)[-4] == written
    assert lines[1].startswith(note)


def test_feedback_zip_is_named_by_student_for_any_sheet(tmp_path):
    rows = [row("1", feedback="1"), row("1", assignment="b", feedback="2"), row("a/b", feedback="3")]
    rows += [row("a:B", feedback="4"), row("5", None, status="review", feedback="5")]
    for each in rows:
        (tmp_path / each.feedback).write_text(each.feedback, encoding="utf-8")
    content = "id,name\n1,山田 太郎\na/b,../X\na:B,../x\n5,Kim\n".encode()
    fill(tmp_path, content, rows, feedback_zip=tmp_path / "feedback.zip")
    with zipfile.ZipFile(tmp_path / "feedback.zip") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            "1_山田_太郎_chapter8.html": b"1",
            "1_山田_太郎_b.html": b"2",
            "a_b_.._X_chapter8.html": b"3",
            "a_B_.._x_chapter8_2.html": b"4",
        }


def test_openpyxl_is_imported_only_for_a_workbook():
    code = "import sys; from grader.gradebook import export, grades, roster; sys.exit('openpyxl' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
