"""`grade pull` and `grade push`, against stand-ins. Where no notebook need run, it states its score."""

import json
import os
import pty
import shutil
import signal
import subprocess
from contextlib import closing
from datetime import datetime

import canvasapi
import pytest
from flask import Response
from playwright.sync_api import expect

import sites
from corpus import as_bytes
from grader import cli
from grader.batch.pulling import fetched
from grader.errors import GradeError
from grader.lms import web
from grader.lms.connecting import recognise
from marking import serving
from sites import DAY, DUE, TEACHER, TOKEN
from support import GRADE, grade, scores, zipped
from terms import Instructor, essay, work

NO_KEYRING = {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}


class Teacher(Instructor):
    def __init__(self, folder, site, capsys):
        super().__init__(folder, ["hw1"])
        self.site, self.capsys = site, capsys

    def pull(self):
        pulls, self.faults = fetched(self.site.url, self.out, None)
        return self.grade(pulls=pulls)

    def push(self, *options, status=0):
        self.capsys.readouterr()
        ended = cli.run(["push", "--results", str(self.out), "--yes", *options])
        printed = "".join(self.capsys.readouterr())
        assert ended == status, printed
        return printed

    def by_name(self):
        return {row.name: row for row in self.counted().values()}

    def lose(self, percent):
        marks = json.loads((self.out / "marks.json").read_bytes())
        self.set_deadline(**marks["deadlines"]["hw1"] | {"percent": percent})


def hw(tenths, tag=""):
    return {"hw1.ipynb": work(tenths, tag)}


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name, value in (NO_KEYRING | {"GRADE_LMS_TOKEN": TOKEN}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(web, "BACKING_OFF", lambda state: 0)


@pytest.fixture(params=[sites.Canvas, sites.Moodle])
def site(request):
    with closing(request.param()) as site:
        site.enrol(11, "Ann Abe", hw(10, "ann"))
        site.enrol(12, "Bob Kim", hw(6, "bob"))
        site.enrol(13, "Cy Ono")
        yield site
    assert "LEAK" not in site.log


@pytest.fixture
def teacher(tmp_path, site, capsys):
    return Teacher(tmp_path, site, capsys)


only_canvas = pytest.mark.parametrize("site", [sites.Canvas], indirect=True)
only_moodle = pytest.mark.parametrize("site", [sites.Moodle], indirect=True)


def test_the_installed_commands_make_the_round_trip(tmp_path, site):
    Instructor(tmp_path, ["hw1"])
    prying = "import os\nprint(dict(os.environ))\nx = 2"
    for number, source in ((11, "x = len('a')"), (12, prying)):
        site.hand_in(number, {"hw1.ipynb": as_bytes([source])})
        site.learners[number].attempts.pop(0)
    pulled = grade("pull", site.url, cwd=tmp_path)
    assert "Pulling" in pulled.stderr and "Cy Ono" in pulled.stdout
    assert sorted(scores(tmp_path / "results").values()) == [0, 10]
    refused = subprocess.run([GRADE, "push"], cwd=tmp_path, input="n\n", capture_output=True, text=True)
    assert "Ann Abe: 20" in refused.stdout and "Nothing was sent" in refused.stdout and not any(site.scores().values())
    pushed = grade("push", "--yes", cwd=tmp_path)
    assert "Sending" in pushed.stderr and "Not sent: Cy Ono: nothing handed in" in pushed.stdout
    assert site.scores() == {"Ann Abe": 20, "Bob Kim": 0, "Cy Ono": None}
    ((anns,), (bobs,)) = site.pages(11), site.pages(12)
    assert "10 / 10 → 20 / 20".encode() in anns and b"Bob" not in anns and b"PATH" in bobs
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]
    assert "does not accept the token" in grade("pull", cwd=tmp_path, status=2, GRADE_LMS_TOKEN="stale").stderr


def test_a_second_pull_downloads_nothing_and_a_second_push_sends_nothing(teacher, site):
    first = teacher.pull()
    assert [label.partition(" ")[2] for label in first.absent] == ["Cy Ono"]
    teacher.mark(teacher.by_name()["Bob Kim"], comment="See <b> & C:\\tmp\\")
    teacher.push()
    site.log.clear()
    assert len(teacher.pull().submissions) == 2 and "nothing to send" in teacher.push()
    assert not {site.downloading, site.sending} & set(site.log)
    teacher.mark(teacher.by_name()["Bob Kim"], score=7)
    assert "Bob Kim: 12 → 14" in teacher.push()
    assert site.scores()["Bob Kim"] == 14 and len(site.pages(11)) == 1 and b"7 / 10" in site.pages(12)[-1]


def test_a_damaged_download_is_fetched_again(teacher, site):
    before = {row.name: row.score for row in teacher.pull().submissions}
    for stored in teacher.folder.glob("results/state/files/*"):
        stored.write_bytes(b"damaged")
    assert [(row.name, row.score) for row in teacher.pull().submissions] == list(before.items())


@pytest.mark.parametrize("zip_first", [True, False])
def test_a_zip_of_the_same_work_makes_no_doubles(teacher, site, zip_first):
    site.enrol(14, "Bob Kim", hw(3, "a namesake") | {"helper.py": b"y = 1"})
    if not zip_first:
        teacher.pull()
    teacher.put({"d.zip": zipped(site.zip())})
    teacher.grade("d.zip")
    teacher.mark(next(row for row in teacher.counted().values() if row.score == 3), score=4)
    assert sorted(row.score for row in teacher.pull().submissions) == [4, 6, 10]
    assert len(teacher.grade("d.zip").submissions) == 3
    teacher.push()
    assert [each.score for each in site.learners.values()] == [20, 12, None, 8]


def test_lateness_follows_each_students_own_due_date(teacher, site):
    site.enrol(14, "Di Roe", due=DUE + 3 * DAY)
    for number in (12, 14):
        site.hand_in(number, hw(8, number), at=DUE + DAY + 60)
    teacher.pull()
    teacher.lose(50)
    rows = teacher.by_name()
    assert [(rows[name].score, rows[name].days_late) for name in ("Ann Abe", "Bob Kim", "Di Roe")] == [
        (10, 0),
        (4, 2),
        (8, 0),
    ]
    assert datetime.fromisoformat(rows["Bob Kim"].handed_in).timestamp() == DUE + DAY + 60
    teacher.push()
    assert site.scores()["Bob Kim"] == 8
    site.settings |= {"late_policy": True, "gradepenalty": 1}  # now the LMS deducts, from whatever it is sent
    assert "takes its own late penalty" in teacher.push()
    assert site.scores()["Bob Kim"] == 16 and b"taken off" not in site.pages(12)[-1]
    assert "nothing to send" in teacher.push()


def test_what_must_not_be_sent_is_listed(teacher, site):
    site.enrol(14, "Di Roe", {"hw1.ipynb": essay("it converges")})
    site.enrol(15, "Ed Poe", hw(9))
    site.enrol(16, "Fay Doe", hw(8))
    teacher.pull()
    site.learners[11].score = 3
    site.hand_in(12, hw(7, "newer"))
    printed = teacher.push()
    for line in ("Ann Abe: someone has given it 3", "Bob Kim: the LMS has a newer attempt", "Di Roe: review"):
        assert f"Not sent: {line}" in printed
    assert [each.score for each in site.learners.values()] == [3, None, None, None, 18, 16]
    site.learners[15].score, site.learners[16].score = None, 17
    teacher.pull()
    printed = teacher.push("--overwrite", "ann abe")
    assert "Ed Poe: someone has cleared" in printed and "Fay Doe: someone has given it 17" in printed
    assert [each.score for each in site.learners.values()] == [20, 14, None, None, None, 17]


def test_a_grade_that_is_changed_while_the_question_waits_is_kept(teacher, site, monkeypatch):
    teacher.pull()
    monkeypatch.setattr("click.confirm", lambda question: setattr(site.learners[11], "score", 3) or True)
    assert cli.run(["push", "--results", str(teacher.out)]) == 2
    assert site.scores() == {"Ann Abe": 3, "Bob Kim": 12, "Cy Ono": None}


def test_a_reply_is_a_request_to_look_again_until_it_is_answered(teacher, site):
    teacher.pull()
    teacher.push()
    site.say(12, "Is <i>6</i> right?")
    site.say(11, "A note of the teacher's.", TEACHER)
    for _ in range(2):
        rows = teacher.pull().submissions
        assert [(reply.name, reply.text) for row in rows for reply in row.replies] == [
            ("Bob Kim", "Is <i>6</i> right?")
        ]
    assert teacher.by_name()["Bob Kim"].score == 6


def test_a_group_is_graded_once_and_each_member_is_sent_their_own_page(teacher, site):
    site.settings["teamsubmission"] = 1
    site.learners[11].group = site.learners[13].group = (12, "Team C/D: R&D")  # as a user's id, that would be Bob
    rows = teacher.pull().submissions
    assert len({row.hand_in for row in rows}) == 2
    teacher.push()
    assert site.scores() == {"Ann Abe": 20, "Bob Kim": 12, "Cy Ono": 20}
    assert b"Cy Ono" in site.pages(13)[0] and b"Cy Ono" not in site.pages(11)[0]


@pytest.mark.parametrize(
    "refusal", [Response(status=429), Response("403 Forbidden (Rate Limit Exceeded)", 403), Response(status=503)]
)
def test_every_other_request_is_refused_and_pages_are_short(teacher, site, refusal):
    site.page_size, seen = 1, set()

    def refuse_once(name):
        key = (
            name,
            sites.request.full_path,
            sites.request.form.get("userid"),
            sites.request.content_length if name == "upload" else 0,
        )
        seen.symmetric_difference_update({key})
        return Response(refusal.data, refusal.status) if key in seen else None

    site.before = refuse_once
    teacher.pull()
    teacher.push()
    assert site.scores() == {"Ann Abe": 20, "Bob Kim": 12, "Cy Ono": None} and len(site.pages(11)) == 1


@pytest.mark.parametrize("says_its_length", [True, False])
def test_a_download_that_is_cut_short_is_never_graded(teacher, site, says_its_length):
    def cut(name, response):
        if name == site.downloading and b"bob" in response.data:
            length = {"Content-Length": len(response.data), "Connection": "close"} if says_its_length else {}
            return Response(iter([response.data[:50]]), headers=length)
        return None

    site.after = cut
    assert [row.name for row in teacher.pull().submissions] == ["Ann Abe"]
    assert "The work of Bob Kim was not pulled" in str(teacher.faults[0])
    assert "Bob Kim: the LMS has a newer attempt" in teacher.push()
    site.after = None
    teacher.pull()
    assert teacher.by_name()["Bob Kim"].score == 6


def test_a_lost_reply_doubles_nothing(teacher, site):
    teacher.pull()
    lost = set()

    def lose_once(name, response):
        whose = sites.request.path, sites.request.form.get("userid")
        if name == site.sending and whose not in lost:
            lost.add(whose)
            return Response(iter([b""]), headers={"Content-Length": 99, "Connection": "close"})
        return None

    site.after = lose_once
    teacher.push()
    assert len(lost) == 2 and site.scores()["Bob Kim"] == 12 and len(site.written(12)) == len(site.pages(12)) == 1


def steps_of_a_push(teacher, site):
    """With one student, so that they come in one order."""
    del site.learners[11], site.learners[13]
    teacher.pull()
    shutil.copytree(teacher.out, teacher.folder / "pulled")
    site.log.clear()
    teacher.push()
    return list(site.log)


def kill_a_push(teacher, site, step):
    """Once the LMS has carried that request out. Then the score changes, and the push is repeated."""
    shutil.rmtree(teacher.out)
    shutil.copytree(teacher.folder / "pulled", teacher.out)
    bob = site.learners[12]
    bob.score, bob.comments, bob.feedback_files = None, [], []
    site.log.clear()
    site.after = lambda name, response: os.kill(push.pid, signal.SIGKILL) if len(site.log) == step + 1 else None
    with subprocess.Popen(
        [GRADE, "push", "--yes"], cwd=teacher.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as push:
        assert push.wait(60) == -signal.SIGKILL
    site.after = None
    if step % 2:
        teacher.mark(teacher.by_name()["Bob Kim"], score=7)
    teacher.push()
    assert bob.score == (14 if step % 2 else 12) and len(set(site.written(12))) == len(site.written(12))
    assert len(site.pages(12)) == 1 or step % 2


def test_a_push_that_is_killed_as_the_grade_arrives_can_be_repeated(teacher, site):
    kill_a_push(teacher, site, steps_of_a_push(teacher, site).index(site.sending))


@pytest.mark.slow
def test_a_push_can_be_killed_at_each_step(teacher, site):
    for step in range(len(steps_of_a_push(teacher, site))):
        kill_a_push(teacher, site, step)


@only_canvas
def test_canvas_attempts_excuses_and_groups(teacher, site):
    site.hand_in(12, hw(5, "second"))
    site.learners[12].attempts.append((DUE, site.learners[12].attempts[0][1]))  # the first upload again
    site.learners[13].excused = True
    site.enrol(14, "Di Roe", hw(9), group=(1, "Red"))
    site.enrol(15, "Ed Poe", group=(1, "Red"), excused=True)
    results = teacher.pull()
    assert [row.score for row in results.submissions if row.name == "Bob Kim"] == [5, 6] and results.absent == []
    printed = teacher.push()
    assert "Ed Poe: excused" in printed and "Di Roe: the LMS would give this score to the whole group" in printed
    site.settings["grade_group_students_individually"] = True
    teacher.push()
    assert [(each.score, each.excused) for each in site.learners.values()][1:] == [
        (12, False),
        (None, True),
        (18, False),
        (None, True),
    ]


@only_canvas
def test_a_comment_that_lands_twice_is_taken_back(teacher, site):
    teacher.pull()

    def land_again(name, response):
        if name == "grade":
            number = sites.request.view_args["user"]
            site.say(number, site.written(number)[-1], TEACHER)

    site.after = land_again
    teacher.push()
    assert len(site.written(11)) == len(site.pages(11)) == 1


@pytest.mark.parametrize(
    ("site", "settings", "word"),
    [
        (sites.Canvas, {"anonymize_students": True}, "anonymously"),
        (sites.Canvas, {"moderated_grading": True}, "moderated"),
        (sites.Canvas, {"grading_type": "pass_fail"}, "pass_fail"),
        (sites.Moodle, {"method": "rubric"}, "rubric"),
        (sites.Moodle, {"grade": -2}, "not graded in points"),
    ],
    indirect=["site"],
)
def test_what_cannot_be_done_safely_is_refused_by_name(teacher, site, settings, word):
    teacher.pull()
    site.settings |= settings
    assert word in teacher.push(status=2) and site.sending not in site.log


@only_canvas
@pytest.mark.filterwarnings("ignore:Canvas may respond")
def test_the_canvas_stand_in_serves_canvasapi(site, tmp_path):
    site.page_size = 2
    assignment = canvasapi.Canvas(site.root, TOKEN).get_course(1).get_assignment(2)
    ann, _, cy = assignment.get_submissions()
    assert ann.attachments[0].size == len(work(10, "ann")) and cy.attempt is None
    ann.edit(submission={"posted_grade": 7}, comment={"text_comment": "Good"})
    assert site.scores()["Ann Abe"] == 7 and site.written(11) == ["Good"]
    with pytest.raises(canvasapi.exceptions.InvalidAccessToken):
        canvasapi.Canvas(site.root, "stale").get_course(1)


@only_moodle
def test_moodle_drafts_locks_extensions_and_others_feedback(teacher, site):
    site.learners[11].status, site.learners[12].locked = "draft", True
    site.enrol(14, "Di Roe", hw(9), feedback='<a href="https://example.org">Read this</a>')
    site.enrol(15, "Ed Poe", extension=DUE + 2 * DAY)
    site.hand_in(15, hw(12), at=DUE + DAY)
    site.enrol(16, "Fay Doe", hw(8))
    teacher.pull()
    teacher.lose(50)
    site.hand_in(16, {})
    site.learners[16].status = "reopened"
    printed = teacher.push()
    for line in (
        "Ann Abe: review (It is a draft",
        "Bob Kim: its grade is locked",
        "Di Roe: someone has given it feedback",
        "Fay Doe: a new attempt is open",
        "as the LMS takes no more: Ed Poe",
    ):
        assert line in printed
    assert [each.score for each in site.learners.values()] == [None, None, None, None, 20, None] and not site.pages(12)
    teacher.mark(teacher.by_name()["Ann Abe"], counts=True, comment="a < b\\")
    teacher.push()
    assert site.scores()["Ann Abe"] == 20 and site.written(11) == ["a &lt; b&#92;"]


@only_moodle
def test_a_grade_that_moodle_skips_in_silence_is_reported(teacher, site):
    teacher.pull()
    site.learners[12].locked = True
    site.before = lambda name: site.failure("nopermission") if name.startswith("gradereport") else None
    assert "Not sent: Bob Kim: the LMS took the request, but not the grade" in teacher.push(status=2)


@only_moodle
def test_a_filter_on_moodles_table_costs_nobody_their_own_due_date(teacher, site):
    site.is_filtered, site.learners[12].due = True, DUE + 2 * DAY
    site.hand_in(12, hw(7), at=DUE + DAY)
    assert any("Reset the table" in notice for notice in teacher.pull().notices)
    teacher.lose(50)
    assert teacher.by_name()["Bob Kim"].status == "review"
    site.is_filtered = False
    teacher.pull()
    assert teacher.by_name()["Bob Kim"].score == 7


@only_moodle
def test_blind_and_workflow_grades_stay_as_hidden_as_they_were(teacher, site):
    site.settings |= {"blindmarking": 1, "markingworkflow": 1}
    site.learners[12].workflow = "released"
    teacher.pull()
    teacher.mark(teacher.by_name()["Participant 31"], comment="Full marks")
    assert "marking is blind" in teacher.push()
    assert [(each.score, each.workflow) for each in site.learners.values()] == [
        (20, "readyforreview"),
        (12, "released"),
        (None, ""),
    ]
    assert not site.pages(11) and site.written(11) == [""]
    site.settings["revealidentities"] = 1
    assert len(teacher.pull().submissions) == 2
    teacher.push()
    assert b"Ann Abe" in site.pages(11)[0] and site.written(11) == ["Full marks"]


@only_moodle
def test_feedback_that_a_workflow_hides_is_not_replaced(teacher, site):
    site.settings["markingworkflow"] = 1
    site.learners[11].feedback = "Written in Moodle"
    teacher.pull()
    assert "Ann Abe: someone has saved it in the LMS" in teacher.push()
    teacher.mark(teacher.by_name()["Bob Kim"], score=7)
    assert "Bob Kim: 12 → 14" in teacher.push()
    site.learners[12].feedback = "Added later"
    teacher.mark(teacher.by_name()["Bob Kim"], score=8)
    assert "--overwrite" in teacher.push()
    assert [site.learners[each].feedback for each in (11, 12)] == ["Written in Moodle", "Added later"]


@only_canvas
def test_the_token_goes_to_no_other_place(teacher, site):
    def elsewhere(name, response):
        if name == "submissions" and "page=2" not in sites.request.url:
            response.headers["Link"] = f'<{site.store}{sites.request.path}?page=2>; rel="next"'

    teacher.pull()
    site.after = elsewhere
    teacher.push(status=2)
    with closing(sites.Moodle()) as other:
        other.enrol(11, "Ann Abe", hw(1))
        teacher.grade(pulls=fetched(other.url, teacher.out, None)[0])
        other.log.clear()
        assert "Name one address" in teacher.push(status=2) and not other.log


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" LMS.example.edu/courses/1/assignments/2?module_item_id=7 ", "/courses/1/assignments/2"),
        ("https://lms.example.edu:443/courses/1/assignments/2/submissions/5#top", "/courses/1/assignments/2"),
        ("https://lms.example.edu/m/mod/assign/view.php?action=grading&id=3", "/m/mod/assign/view.php?id=3"),
    ],
)
def test_an_address_has_one_spelling(typed, meant):
    assert recognise(typed)[1] == f"https://lms.example.edu{meant}"


@pytest.mark.parametrize(
    "typed",
    [
        "http://lms.example.edu/courses/1/assignments/2",
        "https://lms.example.edu/courses/1",
        "https://a:b@lms.example.edu/courses/1/assignments/2",
    ],
)
def test_an_unsafe_or_wrong_address_is_refused_before_any_request(typed):
    with pytest.raises(GradeError):
        recognise(typed)


KEYRING = """
import pathlib
import keyring.backend

class InAFile(keyring.backend.KeyringBackend):
    priority, file = 1, pathlib.Path(__file__).with_name("kept")
    def get_password(self, service, name): return self.file.read_text() if self.file.exists() else None
    def set_password(self, service, name, password): self.file.write_text(password)
    def delete_password(self, service, name): self.file.unlink()
"""


@only_canvas
def test_the_token_is_asked_for_once_and_forgotten_when_it_is_refused(teacher, site, tmp_path, monkeypatch):
    teacher.pull()
    teacher.put({"ring/ring.py": KEYRING.encode()})
    monkeypatch.delenv("GRADE_LMS_TOKEN")
    ring = {"PYTHON_KEYRING_BACKEND": "ring.InAFile", "PYTHONPATH": str(tmp_path / "ring")}
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [GRADE, "push", "--yes"],
        cwd=tmp_path,
        env=os.environ | ring,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        start_new_session=True,
    ) as push:
        os.close(theirs)
        shown = b""
        while not shown.endswith(b": "):
            shown += os.read(ours, 999)
        os.write(ours, f"{TOKEN}\n".encode())
        assert push.wait(60) == 0 and TOKEN.encode() not in os.read(ours, 9999)
    os.close(ours)
    assert (tmp_path / "ring/kept").read_text() == TOKEN
    (tmp_path / "ring/kept").write_text("expired")
    assert "Run the command again" in grade("push", cwd=tmp_path, status=2, **ring).stderr
    assert not (tmp_path / "ring/kept").exists()


@only_canvas
def test_a_request_to_look_again_is_shown_in_review_and_put_away_there(teacher, site, visit):
    teacher.pull()
    teacher.push()
    site.say(12, "Is <i>6</i> right?")
    teacher.pull()
    with serving(teacher.out) as server:
        page = visit(server.url)
        expect(page.locator("#requests")).to_contain_text("Is <i>6</i> right?")
        page.locator("#requests").get_by_role("link", name="Bob Kim").click()
        expect(page.locator(".reply")).to_contain_text("Is <i>6</i> right?")
        page.get_by_role("button", name="I have looked again").click()
        expect(page.locator(".reply")).to_have_count(0)
    site.say(12, "And now?")
    assert [reply.text for row in teacher.pull().submissions for reply in row.replies] == ["And now?"]
    assert "nothing to send" in teacher.push()
