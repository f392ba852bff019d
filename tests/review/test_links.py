"""Markers' links, directly and behind the manual's nginx configuration."""

import json
import re
import shutil
import socket
import subprocess

import pytest
from playwright.sync_api import expect

from marking import post, saved, serving
from support import ROOT, eventually
from terms import Instructor, essay

ROSTER = b"Username,Name,Section\nabe,Abe Jun,A\nito,Ito Mai,A\nkim,Kim Min,B\n"


@pytest.fixture
def term(tmp_path):
    instructor = Instructor(tmp_path)
    words = {"abe": "Too large", "ito": "Bad luck", "kim": "Too large"}
    instructor.put({f"in/{name}/{work}.ipynb": essay(text) for name, text in words.items() for work in ("hw1", "hw2")})
    instructor.put({"roster.csv": ROSTER})
    instructor.grade("in", roster="roster.csv")
    return instructor


def ask(url, **request):
    status, reply = post(url + "desk", json.dumps({"marker": "Someone else"} | request).encode())
    return json.loads(reply) if status == 200 else status


def invite(server, **share):
    return server.url.rsplit("/", 2)[0] + f"/{ask(server.url, invite={'name': 'Lee'} | share)['token']}/"


def mark(*rows, check="why", **fields):
    edit = {
        "hand_ins": [row.hand_in for row in rows],
        "kind": "points",
        "check": check,
        "text": "1",
        "seen": 99,
        "run": 1,
    }
    return {"marks": [edit | fields]}


def requests_outside(theirs, own):
    """Each reads or changes `theirs`, or is the instructor's alone."""
    for view in ("answer", "hand_in", "notebook"):
        yield {"view": view, "hand_in": theirs.hand_in, "check": "why"}
    yield from (mark(theirs), mark(own, theirs), mark(theirs, kind="score", check=""), {"revert": [1]})
    yield from ({"view": "links"}, {"invite": {"name": "Eve"}}, {"withdraw": "x"}, {"remedy": {"seconds": 9}})
    yield {"deadline": {"assignment": "hw1", "part": "due", "text": "2027-01-01", "seen": None}}


def test_a_section_opens_only_its_students(term):
    abe, kim = term.counted()["abe"], term.counted()["kim"]
    with serving(term.out) as server:
        item = {"assignment": "hw1", "check": "why", "points": 2, "comment": "Half."}
        (item,) = ask(server.url, item=item, assignment="hw1", check="why")["rubric"]
        ask(server.url, **mark(kim, items=[item["id"]]))
        link = invite(server, section="A")
        assert {ask(link, **request) for request in requests_outside(kim, abe)} == {403}
        assert ask(link, item=item | {"points": 0}) == 400
        assert [post(link + page, None)[0] for page in (abe.feedback, kim.feedback, "index.html", "state/secret")] == [
            200,
            403,
            403,
            403,
        ]
        views = ("overview", "search", "question", "next")
        seen = [ask(link, view=view, assignment="hw1", check="why", text="i", known=0) for view in views]
        assert "Ito" in str(seen) and "kim" not in str(seen).lower() and seen[0]["marks"] == []
        ask(link, **mark(abe))
    assert term.scores() == {"abe": 7, "ito": None, "kim": 8} and term.counted()["abe"].marks[0].marker == "Lee"


def test_a_question_opens_only_its_answers(term):
    own, other = term.counted()["abe"], term.counted("hw2")["abe"]
    with serving(term.out) as server:
        ask(server.url, **mark(own, check="x", kind="comment", text="Private"))
        link = invite(server, assignment="hw1", check="why")
        outside = [*requests_outside(other, own), mark(own, check="x"), mark(own, kind="score", check="")]
        outside += [{"view": view, "hand_in": own.hand_in, "check": "x"} for view in ("answer", "hand_in", "notebook")]
        outside += [{"item": {"assignment": "hw1", "check": "x", "points": 1, "comment": ""}}]
        assert {ask(link, **request) for request in outside} == {403} and post(link + own.feedback, None)[0] == 403
        assert "Private" not in str(ask(link, view="answer", hand_in=own.hand_in, check="why", known=0))
        assert ask(link, **mark(own))["saved"]


def test_a_link_outlives_a_restart_and_is_not_stored(term):
    with serving(term.out) as server:
        token = invite(server).split("/")[-2]
    with serving(term.out) as server:
        assert post(f"{server.url.rsplit('/', 2)[0]}/{token}/", None)[0] == 200
    assert token not in (term.out / "state/markers.json").read_text("utf-8")


@pytest.fixture
def proxy(tmp_path):
    """Starts nginx with the manual's `location`, and a certificate of its own."""
    if not shutil.which("nginx"):
        pytest.skip("nginx is not on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    certificate += " -keyout key -out cert -subj /CN=localhost"
    subprocess.run(certificate.split(), cwd=tmp_path, check=True, capture_output=True)
    (location,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/markers.md").read_text("utf-8"), re.DOTALL)
    started = []

    def start(server):
        block = location.replace("8765", server.url.split(":")[2].partition("/")[0])
        folders = "".join(
            f"{name}_temp_path {tmp_path};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        listening = f"listen 127.0.0.1:{port} ssl; ssl_certificate cert; ssl_certificate_key key;"
        config = "daemon off; master_process off; pid pid; events {} "
        config += f"http {{ {folders} server {{ {listening}\n{block} }} }}"
        (tmp_path / "nginx.conf").write_text(config, "utf-8")
        started.append(subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]))
        eventually((tmp_path / "pid").exists)

    yield f"https://127.0.0.1:{port}/marking/", start
    for process in started:
        process.terminate()
        process.wait()


def test_behind_an_https_proxy_a_link_keeps_to_its_share_until_it_is_withdrawn(term, proxy, visit):
    address, start = proxy
    abe, kim = term.counted()["abe"], term.counted()["kim"]
    with serving(term.out, address) as server:
        start(server)
        own = visit(server.url + "#markers")
        own.get_by_label("Name", exact=True).fill("Lee")
        own.locator("[name=section]").select_option("A")
        own.get_by_role("button", name="Make a link").click()
        link = own.locator("#made code").inner_text()
        page = visit(link.rstrip("/") + "#question/hw1/why", marker=None)
        assert page.url.startswith(address)
        expect(page.locator("#left")).to_have_text("2 of 2 left")
        page.keyboard.type("p3\n")
        saved(page)
        refused = [
            page.request.post(link + "desk", data=each) for each in requests_outside(kim, abe) if "revert" not in each
        ]
        refused += [page.request.get(link + name) for name in (kim.feedback, "index.html", "..%2f..%2fresults.json")]
        assert all(400 <= each.status <= 404 for each in refused)
        own.get_by_role("button", name="Withdraw").click()
        expect(page.locator("#troubles")).to_contain_text("This link opens nothing")
        assert {page.request.get(link + name).status for name in ("", abe.feedback)} == {403}
    assert term.scores() == {"abe": 9, "ito": None, "kim": None}
