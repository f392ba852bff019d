"""The class page in a real browser, over file://, and the table in the terminal."""

import io
import re
import shutil
import subprocess

import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect

from grader.pages.class_page import class_page, page_data
from grader.pages.terminal import summarise
from grader.record.rows import CheckResult, Passage, Results, Row, Similar
from grader.record.term import Term
from terms import Instructor

ROSTER = (
    "学籍番号,Username,Name\n2027001,abe,Abe Jun\n2027002,yamada,山田 太郎\n2027003,kim,Kim Min\n2027004,ono,Ono Zoë\n"
)
MARKUP = "</script><img src=x onerror=document.title='ran'>"


@pytest.fixture
def page(browser):
    """Fails the test if a script raises, or the page asks for what its policy forbids."""
    page, strays = browser.new_page(), []
    page.on("pageerror", lambda error: strays.append(error))
    page.on("console", lambda message: strays.append(message.text) if "Security Policy" in message.text else None)
    yield page
    page.close()
    assert strays == []


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    """Abe has extra credit, Yamada is late once, Kim's hw2 cannot be read and Ono handed in nothing."""
    instructor = Instructor(tmp_path_factory.mktemp("term"))
    instructor.put({"roster.csv": ROSTER.encode(), "1/abe/a.ipynb": 12, "1/yamada/a.ipynb": 10, "1/kim/a.ipynb": 4})
    instructor.put({"2/2027001/a.ipynb": 9, "2/kim/a.pdf": b"%PDF"})
    instructor.grade("1", assignment="hw1", roster="roster.csv")
    instructor.grade("2", assignment="hw2")
    instructor.set_deadline(due="2027-01-15T23:59+09:00", percent_per_day=10)
    instructor.mark(instructor.counted()["yamada"], handed_in="2027-01-17T09:00+09:00")
    instructor.results()
    return (instructor.out / "index.html").as_uri()


@pytest.fixture
def show(page, tmp_path):
    def show(rows, at="", **fields):
        (tmp_path / "index.html").write_bytes(class_page(page_data(Results(submissions=rows, **fields), Term())))
        page.goto((tmp_path / "index.html").as_uri() + at)

    return show


def row(student, score=10, **fields):
    usual = {"assignment": "hw1", "file": "a.ipynb", "status": "graded", "max_score": 10, "feedback": "a.html"}
    return Row(student=student, score=score, **usual | fields)


def failing(mistake):
    return [CheckResult(id=name, mistake=mistake) for name in "abcd"]


def names(page):
    return page.locator("#list tbody th")


def lines(page):
    return [" ".join(text.split()) for text in page.locator("#list tbody tr").all_inner_texts()]


def printed(page, *command):
    """What one of Poppler's tools makes of the page as a PDF."""
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not on PATH")
    return subprocess.run(command, input=page.pdf(format="A4"), capture_output=True, check=True).stdout


def printed_text(page):
    return printed(page, "pdftotext", "-raw", "-", "-").decode()


def test_students_by_assignments(term, page):
    page.goto(term)
    assert lines(page) == [
        "2027004 Ono Zoë missing missing 0",
        "Abe Jun 2027001 12 9 21",
        "Kim Min 2027003 4 unreadable unsettled",
        "山田 太郎 2027002 8 2 days late, −2 missing 8",
    ]
    page.locator("nav").get_by_text("hw1").click()
    expect(page.locator("#list tr", has_text="山田")).to_contain_text(re.compile(r"2027-01-1\d \d\d:\d\d"))
    expect(page.locator("#scores")).to_contain_text("12")


def test_an_unsettled_total_is_sorted_last_either_way(term, page):
    page.goto(term)
    for order in (["Ono", "山田", "Abe", "Kim"], ["Abe", "山田", "Ono", "Kim"]):
        page.get_by_role("button", name="Total").click()
        expect(names(page)).to_contain_text(order)


def test_a_file_for_no_known_assignment_leaves_the_total_open(show, page):
    show([row("abe"), row("kim", None, assignment="", status="unreadable", file="report.pdf")])
    assert lines(page)[1] == "kim No known assignment: report.pdf unsettled unsettled"


@pytest.mark.parametrize("at", ["", "#assignment=hw1", "#assignment=hw2"])
def test_every_count_leads_to_its_students(term, page, at):
    page.goto(term + at)
    counts = page.locator("#summary a[href*='show=']")
    assert counts.count() >= 4
    for index in range(counts.count()):
        count = int(counts.nth(index).inner_text().split()[0])
        counts.nth(index).click()
        expect(names(page)).to_have_count(count)
        page.go_back()
        expect(names(page)).to_have_count(4)


def test_mistakes_are_counted_by_student_and_all_listed(show, page):
    rows = [row(f"s{n}", 0, checks=failing("The sign is wrong.")) for n in range(8)]
    rows += [row(f"t{n}", 0, checks=failing(f"Rare {n} & #{n}.")) for n in range(7)]
    show([row("t0", 0, checks=failing("The sign is wrong."), counted=False), *rows], "#assignment=hw1")
    expect(page.locator("#mistakes a")).to_have_text(["8 students"] + ["1 student"] * 7)
    page.locator("#mistakes a").first.click()
    expect(names(page)).to_have_text([f"s{n}" for n in range(8)])
    page.locator("#mistakes a").nth(1).click()
    expect(names(page)).to_have_text(["t0"])
    expect(page.locator("#list")).to_contain_text("Not counted: a.ipynb (0)")


def test_many_scores_go_into_bands_with_extra_credit_apart(show, page):
    show([row(f"s{n}", n / 2) for n in range(25)], "#assignment=hw1")
    expect(page.locator("#scores span")).to_contain_text(["over 10", "10", "9 to <10", "0 to <1"])
    page.locator("#scores a").first.click()
    expect(names(page)).to_have_text(["s21", "s22", "s23", "s24"])


def test_back_and_reload_keep_filter_and_sort(term, page):
    def is_as_left():
        expect(names(page)).to_have_text(["山田 太郎 2027002", "Kim Min 2027003"])
        expect(page.locator("#search")).to_have_value("m")
        expect(page.locator("[aria-sort=descending]")).to_contain_text("Score")

    page.goto(term + "#assignment=hw1")
    page.get_by_text("3 graded").click()
    page.fill("#search", "m")
    page.get_by_role("button", name="Score").click()
    page.get_by_role("button", name="Score").click()
    is_as_left()
    page.get_by_role("link", name="Kim Min").click()
    page.wait_for_url("**/feedback/kim-*")
    page.go_back()
    is_as_left()
    page.reload()
    is_as_left()
    page.get_by_role("link", name="Term").click()
    expect(page.locator("#search")).to_have_value("")
    page.go_back()
    is_as_left()


def test_search(term, page):
    page.goto(term)
    wanted = {"山田太郎": "山田", "山田　太郎": "山田", "２０２７００３": "Kim", "yamada": "山田", "jun, abe": "Abe"}
    for query, name in (wanted | {"2027004": "Ono", "zoe": "Ono"}).items():
        page.fill("#search", query)
        expect(names(page)).to_have_text([re.compile(name)])
    page.fill("#search", "nobody")
    expect(page.get_by_role("status")).to_contain_text("No student matches: “nobody”")
    page.get_by_text("Show everyone").click()
    expect(names(page)).to_have_count(4)


def test_moodles_ids_for_each_assignment_make_one_student_and_namesakes_two(show, page):
    def participant(name, number, assignment):
        return row(f"{name}_{number}", name=name, ids={"moodle": number}, assignment=assignment)

    abe = [participant("Abe", "1", "hw1"), participant("Abe", "2", "hw2")]
    show([*abe, *(participant("Kim", str(number), f"hw{number % 2 + 1}") for number in range(3, 7))])
    kim = "Kim Several have this name. Only a roster can tell whose each score is. 10 10 unknown"
    assert lines(page) == ["Abe Abe_1 10 10 20", kim, kim]


def test_a_search_finds_the_absent_by_any_id_and_the_late(term, page):
    page.goto(term)
    for words, found in (("2027004", "Ono"), ("ono", "Ono"), ("late", "山田")):
        page.fill("#search", words)
        expect(names(page)).to_contain_text([found])
        expect(names(page)).to_have_count(1)


def test_a_score_has_the_digits_that_the_feedback_has(show, page):
    show([row("abe", 3.3335)])
    assert lines(page) == ["abe 3.3335 3.3335"]


def test_an_assignment_prints_whole_with_bars(show, page):
    rows = [row(f"s{n}x", n % 3, message="word " * 40 + "END" if n == 1 else "") for n in range(260)]
    show(rows, "#assignment=hw1")
    text = printed_text(page)
    assert set(re.findall(r"s\d+x", text)) == {each.student for each in rows}
    assert "END" in text
    first_page = Image.open(io.BytesIO(printed(page, "pdftoppm", "-singlefile", "-r", "72", "-")))
    colour = page.locator(".bar i").first.evaluate("bar => getComputedStyle(bar).backgroundColor")
    stretch_of_a_bar = bytes(ImageColor.getrgb(colour)) * 40  # pixels, longer than any stroke of a letter
    assert stretch_of_a_bar in first_page.tobytes()
    expect(names(page)).to_have_count(200)


def test_a_term_of_15_assignments_prints_every_column(show, page):
    late = {"late": True, "days_late": 12, "penalty": 1.25}
    rows = [row("abe", 70.25 + n, assignment=f"a_long_assignment_name_{n}", **late) for n in range(15)]
    show([*rows, row("kim", None, assignment=rows[0].assignment, status="unreadable")])
    text = printed_text(page).partition("Students")[2]
    assert all(str(each.score) in text for each in rows)
    assert "1158.75" in text


def test_similar_work_stands_side_by_side(show, page):
    passage = Passage(cells=(3, 5), code=("total = a < b", MARKUP))
    pair = Similar(assignment="hw1", students=("abe", "kim"), hand_ins=(1, 2), share=0.8, passages=[passage])
    show([row("abe", hand_in=1), row("kim", hand_in=2)], "#assignment=hw1", similar=[pair])
    page.get_by_text("1 pair with similar code").click()
    expect(page.locator(".sides > div")).to_have_text(["abe, cell 3total = a < b", f"kim, cell 5{MARKUP}"])
    left, right = (each.bounding_box() for each in page.locator("pre").all())
    assert left["y"] == right["y"]
    assert not re.search("plagiar|cheat|cop(y|ied)|suspect", page.inner_text("body"))


def test_what_students_wrote_is_only_text(show, page):
    show([row(MARKUP, notes=[MARKUP], checks=failing(MARKUP), assignment="constructor"), row("abe")])
    page.locator("nav").get_by_text("constructor").click()
    expect(names(page)).to_have_text([MARKUP, "abe"])
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("at", ["", "#assignment=hw1", "#view=similar", "#assignment=gone&show=score&sort=x"])
def test_fits_a_phone(term, page, at):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(term + at)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_draws_only_a_part_of_3000_students(show, page):
    show([row(f"s{n}", assignment=f"hw{k}") for n in range(3000) for k in range(4)])
    expect(names(page)).to_have_count(200)
    page.fill("#search", "s2999")
    assert lines(page) == ["s2999 10 10 10 10 40"]


def test_the_terminal_lists_a_student_whose_counted_file_lies_elsewhere(tmp_path, capsys):
    instructor = Instructor(tmp_path)
    instructor.put({"first/abe/a.ipynb": 9, "first/kim/a.ipynb": 7, "second/abe/b.ipynb": 2})
    instructor.grade("first", assignment="hw1")
    results = instructor.grade("second", assignment="hw1")
    summarise(results, [each for each in results.submissions if "b.ipynb" in each.file], 1, instructor.out)
    table = capsys.readouterr().out
    assert re.search(r"abe +hw1 +9/10", table)
    assert "kim" not in table
