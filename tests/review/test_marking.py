"""`grade review`, in a real browser. Most classes here state their own scores, so no notebook has to run."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import time

import pytest
from playwright.sync_api import expect

from corpus import save
from grader.record.database import RecordBeingMarked
from grader.record.rubric import Item, points_of
from marking import enter, post, saved, serving
from support import GRADE, SWAPPED, by_student, eventually, grade
from terms import Instructor, essay

ESSAYS = {"abe": "It overshoots", "ito": "Bad luck", "kim": "Too large", "mori": "Too large", "sato": "", "ueda": ""}
WHY = "#question/hw1/why"


@pytest.fixture
def term(tmp_path):
    instructor = Instructor(tmp_path)
    instructor.put({f"in/{name}/hw1.ipynb": essay(text) for name, text in ESSAYS.items()})
    instructor.grade("in")
    return instructor


@pytest.fixture
def server(term):
    with serving(term.out) as server:
        yield server


def add_item(page, points, comment):
    page.keyboard.type(f"a{points}\n{comment}\n")
    expect(page.locator("#rubric .item").last.locator("textarea")).to_have_value(comment)
    saved(page)


def go_on(page, name):
    page.keyboard.press("Enter")
    expect(page.locator("#who")).to_have_text(name)


def at(server, term, student):
    return f"{server.url}{WHY}/{term.counted()[student].hand_in}"


def whole(server, row):
    return f"{server.url}#hand-in/{row.hand_in}"


def send_mark(url, row, **fields):
    mark = {"hand_ins": [row.hand_in], "kind": "points", "check": "why", "seen": 0, "run": 1} | fields
    return post(url + "desk", json.dumps({"marker": "Kim", "mark": mark}).encode())


def test_two_keys_mark_an_essay_and_identical_answers_are_marked_once(term, server, visit):
    page = visit(server.url)
    expect(page.locator(".questions").first).to_contain_text("6 of 6 left")
    page.keyboard.press("n")
    expect(page.locator("#answer p")).to_have_text("It overshoots")
    expect(page.locator("#model p")).to_have_text("The step is too large.")
    add_item(page, 4, "Right.")
    go_on(page, "ito")
    add_item(page, 0, "Look at the <b>step</b>.")
    go_on(page, "kim")
    expect(page.locator("aside")).to_contain_text("Mark all 2 identical answers")
    page.keyboard.press("1")
    go_on(page, "sato")
    expect(page.locator("aside")).to_contain_text("Mark all 2 blank answers")
    page.keyboard.type("2\n")
    expect(page.locator("#finished")).to_have_text("No answer is left to mark.")
    eventually(lambda: by_student(term.out)["ueda"]["score"] == 6)
    assert term.scores() == {"abe": 10, "ito": 6, "kim": 10, "mori": 10, "sato": 6, "ueda": 6}
    assert term.counted()["ueda"].checks[1].comment == "Look at the <b>step</b>."
    assert {mark.marker for mark in term.counted()["mori"].marks} == {"Kim"}


def test_editing_an_item_changes_everyone_who_has_it(term, server, visit):
    page = visit(server.url + WHY)
    add_item(page, 4, "Right.")
    enter(page, "[name=comment]", "Well put.")
    page.keyboard.press("Escape")
    go_on(page, "ito")
    add_item(page, -1, "No units.")
    expect(page.locator("#score")).to_have_text("3 / 4")
    page.keyboard.press("1")
    enter(page, "#rubric input >> nth=0", "2")
    enter(page, "#rubric textarea >> nth=0", "Half right.")
    saved(page)
    checks = {student: row.checks[1] for student, row in term.counted().items()}
    assert (checks["abe"].points, checks["abe"].comment) == (2, "Half right.\nWell put.")
    assert (checks["ito"].points, checks["ito"].comment) == (1, "Half right.\nNo units.")
    page.get_by_label("Remove the item").first.click()
    expect(page.locator("#score")).to_have_text("3 / 4")
    assert [term.scores()[name] for name in ("abe", "ito")] == [None, 9]


def test_editing_an_item_does_not_settle_newer_work(term, server, visit):
    page = visit(server.url + WHY)
    add_item(page, 4, "Right.")
    term.put({"late/abe/hw1.ipynb": essay("Second thoughts")})
    term.grade("late")
    enter(page, "#rubric input", "3")
    saved(page)
    assert term.counted()["abe"].asks


@pytest.mark.parametrize(("points", "total"), [([1, 2], 3), ([3, 3], 4), ([-1], 3), ([2, -1], 1), ([-3, -3], 0)])
def test_items_add_up_within_the_questions_points(points, total):
    assert points_of([Item(assignment="", check="", points=each, comment="") for each in points], 4) == total


def test_one_of_a_group_can_be_marked_apart_and_stays_apart(term, server, visit):
    page = visit(at(server, term, "kim"))
    page.uncheck("#together")
    page.keyboard.type("p1\n\n")
    expect(page.locator("#who")).to_have_text("mori")
    expect(page.locator("#together")).to_have_count(0)
    page.keyboard.type("p2\n\n")
    expect(page.locator("#who")).to_have_text("sato")
    assert [term.scores()[name] for name in ("kim", "mori")] == [7, 8]


@pytest.mark.slow
def test_two_markers_are_dealt_different_answers_and_see_each_others_work(server, visit):
    one, two = visit(server.url + WHY), visit(server.url + WHY, "Lee")
    expect(one.locator("#who")).to_have_text("abe")
    expect(two.locator("#who")).to_have_text("ito")
    add_item(one, 4, "Right.")
    go_on(one, "kim")
    expect(two.locator("#rubric textarea")).to_have_value("Right.")
    expect(two.locator("#left")).to_have_text("5 of 6 left")
    two.keyboard.press("1")
    go_on(two, "sato")  # mori's answer is kim's


@pytest.mark.slow
def test_a_stale_save_is_refused_with_the_others_version(term, server, visit):
    one, two = visit(at(server, term, "abe")), visit(at(server, term, "abe"), "Lee")
    expect(two.locator("#warning")).to_contain_text("has this answer open too")
    two.fill("[name=points]", "1")
    enter(one, "[name=points]", "3")
    saved(one)
    expect(two.locator("#score")).to_have_text("3 / 4")
    two.keyboard.press("Enter")
    expect(two.locator("#troubles")).to_contain_text("Kim saved “3”")
    expect(two.locator("#saved")).to_have_text("Not saved")
    expect(two.locator("[name=points]")).to_have_value("1")
    assert term.scores()["abe"] == 9
    two.get_by_text("Use mine").click()
    expect(one.locator("[name=points]")).to_have_value("1")
    one.get_by_role("button", name="Undo").click()
    expect(one.locator("#troubles")).to_contain_text("Lee saved “1”")
    assert term.scores()["abe"] == 7


@pytest.mark.slow
def test_a_page_that_is_behind_neither_deletes_nor_replaces_a_mark(term, server, visit):
    one = visit(at(server, term, "abe"))
    add_item(one, 4, "Right.")
    two, three = (visit(at(server, term, "ito"), name, polls=False) for name in ("Lee", "Oda"))
    one.goto(at(server, term, "ito"))
    expect(one.locator("#who")).to_have_text("ito")
    enter(one, "[name=points]", "2")
    saved(one)
    two.keyboard.type("p\n\n")
    expect(two.locator("#who")).to_have_text("kim")
    three.keyboard.type("1\n")
    three.get_by_text("Keep theirs").click()
    expect(three.locator("#who")).to_have_text("ito")
    expect(three.locator("#score")).to_have_text("2 / 4")
    assert term.scores()["ito"] == 8


@pytest.mark.slow
def test_a_stale_edit_of_an_item_is_refused(server, visit):
    one = visit(server.url + WHY)
    add_item(one, 4, "Right.")
    two = visit(server.url + WHY, "Lee")
    two.fill("#rubric input", "1")
    enter(one, "#rubric input", "3")
    saved(one)
    two.keyboard.press("Enter")
    expect(two.locator("#troubles")).to_contain_text("Kim changed it to 3")


def test_a_comment_after_the_points_is_only_a_comment(term, server, visit):
    page = visit(server.url + WHY)
    page.keyboard.type("p3")
    page.keyboard.press("Tab")
    page.keyboard.type("Good, 1 point missing\n")
    expect(page.locator("#who")).to_have_text("ito")
    row = term.counted()["abe"]
    assert (row.score, row.checks[1].comment) == (9, "Good, 1 point missing")


def test_arrows_give_no_points_and_a_save_does_not_scroll(term, visit):
    term.put({"in/long/hw1.ipynb": essay("word " * 3000)})
    term.grade("in")
    with serving(term.out) as server:
        page = visit(at(server, term, "long"))
        page.keyboard.press("p")
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Escape")
        assert term.counted()["long"].marks == []
        page.evaluate("scrollTo({top: 600, behavior: 'instant'})")
        page.keyboard.type("p3")
        page.keyboard.press("Escape")
        saved(page)
        assert page.evaluate("scrollY") == 600


def test_nothing_typed_is_lost_and_saved_is_never_false(term, server, visit):
    page = visit(server.url + WHY)
    enter(page, "[name=points]", "2")
    saved(page)
    page.route("**/desk", lambda route: route.abort() if '"marks"' in route.request.post_data else route.continue_())
    page.fill("[name=comment]", "Half a thou")
    expect(page.locator("#saved")).to_have_text("Not saved yet: Comment")
    page.reload()
    expect(page.locator("[name=comment]")).to_have_value("Half a thou")
    page.keyboard.press("Enter")
    expect(page.locator("#troubles")).to_contain_text("does not answer")
    expect(page.locator("#who")).to_have_text("abe")
    page.unroute("**/desk")
    page.get_by_text("Try again").click()
    saved(page)
    enter(page, "[name=points]", "5")
    expect(page.locator("#troubles")).to_contain_text("from 0 to 4")
    expect(page.locator("#saved")).to_have_text("Not saved")
    expect(page.locator("[name=points]")).to_have_value("5")
    assert (term.scores()["abe"], term.counted()["abe"].checks[1].comment) == (8, "Half a thou")


def test_undo_and_clear(term, server, visit):
    page = visit(at(server, term, "kim"))
    add_item(page, 4, "Right.")
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#score")).to_have_text("– / 4")
    expect(page.locator("[name=points]")).to_have_value("")
    page.keyboard.press("Control+z")
    expect(page.locator("#score")).to_have_text("4 / 4")
    go_on(page, "sato")
    page.keyboard.press("Control+z")
    expect(page.locator("#who")).to_have_text("kim")
    expect(page.locator("#history li")).to_have_count(4)
    assert set(term.scores().values()) == {None}


def test_names_can_be_hidden_and_the_notebook_is_one_key_away(server, visit):
    page = visit(server.url + WHY)
    page.check("#hide")
    page.keyboard.type("w")
    expect(page.locator("#notebook .cells")).to_be_visible()
    expect(page.locator("#notebook")).to_contain_text("the notebook")
    page.locator("#who").click()
    expect(page.locator("h1")).to_contain_text("Hand-in 1")
    assert "abe" not in page.inner_text("body")


def test_without_evidence_the_notebook_is_shown_and_nothing_is_grouped(term, visit):
    shutil.rmtree(term.out / "state/evidence")
    with serving(term.out) as server:
        page = visit(at(server, term, "kim"))
        expect(page.locator("#notebook .cells")).to_be_visible()
        page.keyboard.type("p1\n\n")
        expect(page.locator("#who")).to_have_text("mori")


@pytest.mark.slow
def test_two_tabs_each_add_an_extension_and_half_a_date_removes_nothing(term, server, visit):
    term.set_deadline(due="2027-01-15 23:59", percent=10)
    one, two = (visit(server.url, name, polls=False) for name in ("Kim", "Lee"))
    for page, student in ((one, "abe"), (two, "ito")):
        page.get_by_text("Due 2027-01-15").click()
        page.locator("#deadline-hw1").get_by_label("Student").fill(student)
        page.keyboard.type("\n2027-01-20\n")
        saved(page)
    for text in ("2027-01-15 23:5", "2027-01-15 23", ""):
        one.fill("#deadline-hw1 [name=due]", text)
        one.keyboard.press("Enter")
        expect(one.locator("#troubles")).to_contain_text("Give a date")
    one.keyboard.type("2027-01-16\n")
    saved(one)
    enter(two, "#deadline-hw1 [name=due]", "2027-01-17")
    expect(two.locator("#troubles")).to_contain_text("2027-01-16")
    deadline = json.loads((term.out / "marks.json").read_bytes())["deadlines"]["hw1"]
    assert deadline["due"].startswith("2027-01-16T23:59")
    assert (deadline["percent"], list(deadline["extensions"])) == (10, ["abe", "ito"])
    one.get_by_role("button", name="Remove the due date").click()
    expect(one.locator("#deadline-hw1 summary")).to_have_text("No due date")


@pytest.mark.slow
def test_a_hand_in_shows_its_lateness_and_takes_a_score_and_a_comment(term, server, visit):
    term.set_deadline(due="2027-01-15", percent_per_day=10)
    send_mark(server.url, term.counted()["abe"], text="4")
    page = visit(server.url)
    page.keyboard.type("/AB")
    expect(page.locator("#found a")).to_have_text(["abe"])
    page.locator("#found a").click()
    enter(page, "[name=handed_in]", "2027-01-17 09:00")
    expect(page.locator("#lateness")).to_contain_text("2027-01-17 09:00")
    expect(page.locator("#lateness")).to_contain_text("2 days late. The penalty is 2 points.")
    enter(page, "[name=score]", "9.5")
    enter(page, "[name=comment]", "Excused.")
    expect(page.locator("#outcome")).to_have_text("9.5 / 10")
    saved(page)
    assert b"Excused." in post(server.url + term.counted()["abe"].feedback, None)[1]


@pytest.mark.slow
def test_an_unreadable_files_mark_moves_with_its_assignment(term, server, visit):
    page = visit(server.url)
    term.put({"mail/oda/work.ipynb": b"{"})
    term.grade("mail")
    page.locator("#held a").click()
    page.select_option("[name=assignment]", "hw1")
    enter(page, "[name=score]", "5")
    expect(page.locator("#outcome")).to_have_text("5 / 10")
    term.put({"two/abe/hw2.ipynb": 10})
    term.grade("two")
    page.reload()
    page.select_option("[name=assignment]", "hw2")
    expect(page.locator("#facts")).to_contain_text("hw2")
    assert ("oda" in term.scores(), term.scores("hw2")["oda"]) == (False, 5)


def test_points_for_a_question_that_is_gone_can_be_taken_back(term, server, visit):
    term.mark(term.counted()["abe"], points={"why": 4, "gone": 1})
    page = visit(server.url)
    page.locator("#held a").click()
    enter(page, "[aria-label^='Points for gone']", "")
    expect(page.locator("#outcome")).to_have_text("10 / 10")


def test_a_chosen_file_stays_chosen(term, server, visit):
    term.put({"in/oda/hw1.ipynb": 9, "in/oda/hw1_old.ipynb": 5})
    (other,) = [row for row in term.grade("in").submissions if not row.counted]
    page = visit(whole(server, other))
    page.get_by_text("Count this file").click()
    expect(page.get_by_text("Count this file")).to_be_hidden()
    enter(page, "[name=comment]", "As you asked.")
    saved(page)
    assert term.scores()["oda"] == 5
    page.get_by_text("Take the choice back").click()
    expect(page.locator("#facts")).to_contain_text("This file counts instead")


@pytest.mark.slow
def test_a_check_in_review_shows_why_and_its_mark_survives_a_regrade(tmp_path, visit):
    cells = [*SWAPPED[:-1], "import not_installed_here", "predictions = not_installed_here.f(w)"]
    name = "<img src=x onerror=alert(1)>"
    save(tmp_path / "in" / name / "chapter8.ipynb", cells)
    grade("in", cwd=tmp_path)
    with serving(tmp_path / "results") as server:
        page = visit(server.url + "#question/chapter8/predictions")
        expect(page.locator("#who")).to_have_text(name)
        expect(page.locator(".comparison")).to_contain_text("No module named 'not_installed_here'")
        add_item(page, 3, "The package is not on Colab.")
        page.goto(server.url + "#question/chapter8/w/1")
        expect(page.locator("#hidden")).to_contain_text("Expected")
    grade("in", "--timeout", 9, cwd=tmp_path)
    row = by_student(tmp_path / "results")[name]
    assert row["score"] == 9
    feedback = (tmp_path / "results" / row["feedback"]).read_text(encoding="utf-8")
    assert "The package is not on Colab." in feedback
    assert "Hidden data 1" not in feedback


def test_a_save_does_not_wait_while_the_views_are_written(term, server):
    row = term.counted()["abe"]
    with RecordBeingMarked(term.out).transaction() as transaction:
        transaction.load()
        assert send_mark(server.url, row, text="4")[0] == 200
    assert term.scores()["abe"] == 10


def test_a_save_that_the_record_refuses_is_not_shown_as_a_mark(term, server):
    with contextlib.closing(sqlite3.connect(term.out / "state/record.sqlite")) as connection:
        connection.execute("CREATE TRIGGER full BEFORE INSERT ON marks BEGIN SELECT raise(ABORT, 'full'); END")
    assert send_mark(server.url, term.counted()["abe"], text="4")[0] == 400
    assert json.loads(post(server.url + "desk", b'{"known": 0}')[1])["marks"] == []


def test_the_views_are_written_on_the_way_out(term):
    row = term.counted()["abe"]
    with subprocess.Popen([GRADE, "review", "--no-browser"], cwd=term.folder, stdout=subprocess.PIPE) as process:
        try:
            send_mark(process.stdout.readline().decode().split()[-1], row, text="3")
        finally:
            process.terminate()
    assert (process.returncode, by_student(term.out)["abe"]["score"]) == (0, 9)


def test_the_server_refuses_what_lacks_the_token_and_bad_edits(term, server):
    root, row = server.url.rsplit("/", 2)[0], term.counted()["abe"]
    assert root.startswith("http://127.0.0.1:")
    assert [post(server.url + path, None)[0] for path in ("", "index.html", row.feedback)] == [200] * 3
    assert [post(root + path, body)[0] for path, body in [("", None), ("/wrong/", None), ("/desk", b"{}")]] == [403] * 3
    private = ("state/secret", "feedback/../state/secret", "feedback/..%2fgrades.csv", "results.json")
    assert [post(server.url + path, None)[0] for path in private] == [404] * 4
    assert post(server.url + "desk", b"[")[0] == 400
    slips = [{"text": "nan"}, {"text": "-1"}, {"items": [7]}, {"text": "1", "check": "other"}]
    slips += [{"text": "1", "hand_ins": [row.hand_in, 99]}, {"text": "11", "kind": "score", "check": ""}]
    assert [send_mark(server.url, row, **slip)[0] for slip in slips] == [400] * 6
    assert term.counted()["abe"].marks == []


def test_typing_is_never_a_command_and_a_comment_is_one_students(term, server, visit):
    page = visit(at(server, term, "abe"))
    add_item(page, 4, "Right.")
    page.goto(at(server, term, "kim"))
    expect(page.locator("#who")).to_have_text("kim")
    page.keyboard.type("p3\nunclear units, but 1 good")
    page.get_by_text("Mark all 2").click()
    page.keyboard.press("Escape")
    saved(page)
    page.keyboard.type("unclear units, but 1 good\n")
    expect(page.locator("#activity")).to_contain_text("typing outside a field")
    expect(page.locator("#who")).to_have_text("kim")
    rows = term.counted()
    assert [rows[name].score for name in ("abe", "kim", "mori")] == [10, 9, 9]
    assert [rows[name].checks[1].comment for name in ("kim", "mori")] == ["unclear units, but 1 good", ""]


def test_a_group_is_left_or_chosen_before_what_was_typed_is_saved(term, server, visit):
    page = visit(at(server, term, "kim"))
    page.fill("[name=comment]", "Both of you")
    page.get_by_text("Give this comment to all 2").click()
    saved(page)
    page.fill("[name=points]", "1")
    page.get_by_text("Mark all 2").click()
    expect(page.locator("#score")).to_have_text("1 / 4")
    assert [(row.score, row.checks[1].comment) for row in map(term.counted().get, ("kim", "mori"))] == [
        (7, "Both of you"),
        (None, "Both of you"),
    ]
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("[name=comment]")).to_have_value("")


def test_undo_says_what_it_undid_and_can_be_redone_and_spares_a_later_mark(term, server, visit):
    page = visit(at(server, term, "kim"))
    enter(page, "[name=points]", "3")
    saved(page)
    page.click("#undo")
    expect(page.locator("#saved")).to_have_text("Undid points 3 on why for 2 students")
    assert term.scores()["mori"] is None
    page.keyboard.press("Control+y")
    expect(page.locator("#saved")).to_have_text("Redid points 3 on why for 2 students")
    assert send_mark(server.url, term.counted()["mori"], text="1", seen=99)[0] == 200
    page.click("#undo")
    expect(page.locator("#troubles")).to_contain_text("That stays")
    assert [term.scores()[name] for name in ("kim", "mori")] == [9, 7]


def test_an_item_keeps_its_key_when_another_is_removed(term, server, visit):
    page = visit(at(server, term, "abe"))
    add_item(page, 1, "One.")
    add_item(page, 2, "Two.")
    page.get_by_label("Remove the item").first.click()
    expect(page.locator("#rubric .item")).to_have_count(1)
    page.reload()
    expect(page.locator("#rubric .item > button").first).to_have_text("2")


@pytest.mark.slow
def test_hidden_names_stay_hidden_in_a_search_and_after_a_restart(term, visit):
    with serving(term.out) as server:
        page = visit(server.url)
        page.fill("#search", "mori")
        expect(page.locator("#found")).to_contain_text("mori")
        with page.expect_response(lambda reply: "hides_names" in (reply.request.post_data or "")):
            page.check("#hide")
        assert "mori" not in page.inner_text("body")
    with serving(term.out) as server:
        expect(visit(server.url + WHY).locator("#who")).to_have_text("Hand-in 1")


def test_an_extension_by_name_never_brings_a_date_forward_and_an_override_is_still_late(term, server, visit):
    term.put({"roster.csv": b"Username,Name,Reading\nabe,Abe Jun,\nito,Ito Mai,\nzed,Zed Roe,Zetto\n"})
    term.grade("in", roster="roster.csv")
    for name in ("abe", "ito"):
        term.mark(term.counted()[name], points={"why": 4}, handed_in="2027-01-18 12:00")
    term.set_deadline(due="2027-01-15", percent=50)
    page = visit(server.url)
    page.locator("#deadline-hw1 summary").click()
    page.locator("#deadline-hw1").get_by_label("Student").fill("abe  jun")
    page.locator("#deadline-hw1").get_by_label("Until").fill("2027-01-19")
    page.keyboard.press("Enter")
    saved(page)
    assert [term.scores()[name] for name in ("abe", "ito")] == [10, 5]
    term.mark(term.counted()["ito"], score=9, handed_in="2027-01-18 12:00")
    assert (term.scores()["ito"], term.counted()["ito"].days_late) == (9, 3)
    term.set_deadline(due="2027-01-22", percent=50, extensions={"abe": "2027-01-16"})
    assert term.scores()["abe"] == 10
    page.fill("#search", "zetto")
    expect(page.locator("#found")).to_contain_text("Nothing was handed in")


def test_a_date_edited_across_a_change_of_the_clocks_keeps_its_time(term, server, visit, monkeypatch, request):
    request.addfinalizer(time.tzset)
    with monkeypatch.context() as patched:
        patched.setenv("TZ", "Europe/Berlin")
        time.tzset()
        term.set_deadline(due="2027-03-20T23:59:00+01:00")
        page = visit(server.url)
        page.locator("#deadline-hw1 summary").click()
        enter(page, "#deadline-hw1 [name=due]", "2027-04-03 23:59:00+01:00")
        expect(page.locator("#deadline-hw1 summary")).to_have_text("Due 2027-04-03 23:59")


def test_a_change_to_the_old_files_points_leaves_the_question_of_which_counts(term, server):
    old = term.counted()["abe"]
    send_mark(server.url, old, text="2")
    term.put({"in/abe/hw1.ipynb": essay("Second thoughts")})
    term.grade("in")
    assert send_mark(server.url, old, text="3", seen=9, run=2)[0] == 200
    assert term.counted()["abe"].asks


def test_marking_goes_on_during_a_regrade_and_is_not_listed_as_its_doing(term, server, visit):
    term.put({"reference/hw1/note.txt": b"changed", "in/late/hw1.ipynb": essay("Late")})
    term.grade("in", survives=0)
    page = visit(server.url + WHY)
    expect(page.locator("#activity")).to_have_text("7 hand-ins still to be graded.")
    add_item(page, 4, "Right.")
    assert term.grade("in").changes == [] and term.scores()["abe"] == 10
