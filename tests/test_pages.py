"""The three pages, in a real browser."""

import json
import shutil
import subprocess
import urllib.error
import urllib.request

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

from corpus import notebook, save
from grader.pages.publish import class_page, page_data
from grader.record.rows import read_results
from support import CANCER, GRADE, RIGHT, SWAPPED, by_student, grade

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
HOSTILE = """<script>document.title = 'ran'</script><img src=x onerror="document.title = 'ran'">
<img src="http://mock.invalid/a.png"><a href="javascript:document.title = 'ran'">link</a>
<style>body { display: none }</style>
<iframe src="http://mock.invalid/"></iframe><meta http-equiv="refresh" content="0; url=http://mock.invalid/">
<svg xmlns="http://www.w3.org/2000/svg" onload="document.title = 'ran'"/></div></section><!-- notebook -->"""
NAME = "<img src=x onerror=document.title='ran'>"


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    shows = f"""from IPython.display import *
text = {HOSTILE!r}
display(HTML(text), Markdown(text), Javascript("document.title = 'ran'"))
display(SVG(text[text.index('<svg'):].split('</div>')[0]))
print(text); raise ValueError(text)"""
    document = notebook([*SWAPPED, "import matplotlib.pyplot as plt\nplt.title('決定境界')", shows])
    private = save(folder / "private.png", [])
    prose = (
        f"重み $w_1^2$\n\n![]({private}) ![](http://mock.invalid/b.png) $\\href{{javascript:a}}{{<b>}}$\n\n{HOSTILE}"
    )
    document["cells"].append({"cell_type": "markdown", "source": prose})
    save(folder / "in" / NAME / "chapter8.ipynb", []).write_text(json.dumps(document), encoding="utf-8")
    save(folder / "in/abe/chapter8.ipynb", RIGHT)
    save(folder / "in/kim/breast_cancer.ipynb", CANCER)
    for name in ("sato", "ueda"):
        save(
            folder / "in" / name / "chapter8.ipynb",
            [*SWAPPED[:-1], "import not_installed_here", "predictions = not_installed_here.f(w)"],
        )
    grade("in", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser):
    """Fails the test if a page asks for anything but our own, or a script of ours raises."""
    page, strays = browser.new_page(), []
    page.route("**://mock.invalid/**", lambda route: (strays.append(route.request.url), route.abort()))
    page.on("pageerror", strays.append)
    page.on("console", lambda message: strays.append(message.text) if "Security Policy" in message.text else None)
    yield page
    assert page.title() != "ran"
    assert strays == []
    page.close()


@pytest.fixture
def review(graded, tmp_path):
    shutil.copytree(graded / "results", tmp_path / "results")
    with subprocess.Popen([GRADE, "review", "--no-browser"], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().split()[-1]
        server.terminate()


def test_feedback(graded, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((graded / "results" / by_student(graded / "results")[NAME]["feedback"]).as_uri())
    assert requests == [page.url]
    expect(page.locator(".score")).to_have_text("6 / 10")
    expect(page.locator(".checks")).to_contain_text("colours are swapped")
    expect(page.locator(".failure")).to_contain_text("ValueError: <script>")
    expect(page.locator("#cell-9")).to_contain_text("重み")
    expect(page.locator("math msubsup")).to_be_visible()
    assert (
        page.locator("figure img, #cell-7 img").evaluate_all("all => all.map(i => i.naturalWidth > 99)") == [True] * 2
    )
    assert page.locator("script, iframe, svg, [onerror], [href^=javascript], #cell-9 img[src]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_text("Go to cell 6").click()
    expect(page.locator(".cell:target")).to_contain_text("predictions =")


def test_feedback_shows_the_students_confusion_matrices(graded, page):
    page.goto((graded / "results" / by_student(graded / "results")["kim"]["feedback"]).as_uri())
    expect(page.locator("figure")).to_contain_text(["10 critical", "2 critical"])


def test_class_page(graded, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((graded / "results/index.html").as_uri())
    assert requests == [page.url]
    expect(page.locator("#attention a")).to_have_text(["sato", "ueda"])
    expect(page.locator(".mistakes").last).to_contain_text("1 × The colours are swapped")
    names = page.locator("#rows tbody a")
    page.get_by_role("button", name="Score").click()
    expect(names).to_have_text(["sato", "ueda", NAME, "abe", "kim"])
    page.fill("#filter", "BREAST")
    expect(names).to_have_text(["kim"])
    names.click()
    expect(page.locator(".score")).to_have_text("10 / 10")


def test_class_page_draws_only_a_part_of_3000_rows(graded, page, tmp_path):
    results = read_results(graded / "results")
    results.submissions = [replace(results.submissions[0], student=f"s{n}") for n in range(3000)]
    (tmp_path / "index.html").write_bytes(class_page(page_data(results)))
    page.goto((tmp_path / "index.html").as_uri())
    expect(page.locator("#rows tbody tr")).to_have_count(200)
    page.fill("#filter", "s2999")
    expect(page.locator("#rows tbody a")).to_have_text(["s2999"])


def test_marking_by_keyboard_is_saved_and_survives_a_regrade(graded, review, page, tmp_path):
    results = tmp_path / "results"
    page.goto(review)
    page.keyboard.press("n")
    expect(page.locator(".comparison")).to_contain_text("No module named 'not_installed_here'")
    page.keyboard.type("3")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.type("Check the <b>sign</b>.")
    page.keyboard.press("Enter")
    expect(page.locator("#mark p b")).to_have_text("ueda")
    assert page.locator("#comments option").get_attribute("value") == "Check the <b>sign</b>."
    page.fill("[name=score]", "0")
    page.keyboard.press("Enter")
    expect(page.locator("#attention")).to_contain_text("Every submission is settled")
    expect(page.frame_locator("#feedback").locator(".score")).to_have_text("0 / 10")

    page.reload()
    page.locator("#rows a", has_text="sato").click()
    expect(page.locator("[name='points:predictions']")).to_have_value("3")
    expect(page.frame_locator("#feedback").locator(".note")).to_contain_text("Check the <b>sign</b>.")
    page.keyboard.press("Escape")
    page.get_by_text("late penalty for chapter8").click()
    page.fill("#deadline-chapter8 [name=due]", "2027-01-15T23:59")
    expect(page.locator("#attention")).to_contain_text("carry no hand-in time")

    marks = (results / "marks.json").read_bytes()
    grade(graded / "in/sato", graded / "in/ueda", "--out", results, "--timeout", 9)
    assert [by_student(results)[name]["score"] for name in ("sato", "ueda")] == [9, 0]
    assert ",sato,,chapter8,graded,9," in "," + (results / "grades.csv").read_text(encoding="utf-8").replace("\n", ",")
    grade(save(tmp_path / "again/sato/chapter8.ipynb", RIGHT).parents[1], "--out", results)
    assert (results / "marks.json").read_bytes() == marks


def test_a_chosen_file_stays_chosen_and_the_panel_follows(graded, review, page, tmp_path):
    grade(save(tmp_path / "again/abe/chapter8.ipynb", SWAPPED), "--out", tmp_path / "results")
    page.goto(review)
    page.locator("#rows .uncounted a").click()
    page.get_by_text("Count this file").click()
    expect(page.get_by_text("Count this file")).to_be_hidden()
    expect(page.locator("#history")).to_contain_text("counts yes")
    page.get_by_role("button", name="Save and go on").click()
    expect(page.locator("#mark p b")).to_have_text("sato")
    expect(page.locator("#rows .uncounted")).to_contain_text("10 / 10")
    page.locator("#rows tr", has_text="abe").filter(has_text="6 / 10").locator("a").click()
    page.get_by_text("Clear mark").click()
    expect(page.locator("#rows .chosen")).to_contain_text("Not counted")


def test_the_server_refuses_what_lacks_the_token(review, tmp_path):
    def status(url, body=None):
        try:
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, body).status
        except urllib.error.HTTPError as error:
            return error.code

    root = review.rsplit("/", 2)[0]
    assert root.startswith("http://127.0.0.1:")
    assert [status(review), status(root), status(f"{root}/wrong/"), status(f"{root}/mark", b"{}")] == [
        200,
        403,
        403,
        403,
    ]
    assert [
        status(review + path) for path in ("state/secret", "feedback/../state/secret", "feedback/..%2fgrades.csv")
    ] == [404] * 3
    too_high = {"student": "abe", "assignment": "chapter8", "sha256": "", "score": 11}
    assert [status(review + "mark", body) for body in (b"[", json.dumps(too_high).encode())] == [400, 400]
    assert not (tmp_path / "results/marks.json").exists()
