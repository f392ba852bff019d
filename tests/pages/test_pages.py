"""The three pages, in a real browser."""

import pytest
from playwright.sync_api import expect

from corpus import save
from hostile import NAME, hand_in_hostile
from support import CANCER, RIGHT, SWAPPED, by_student, grade


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    hand_in_hostile(folder)
    save(folder / "in/abe/chapter8.ipynb", RIGHT)
    save(folder / "in/kim/breast_cancer.ipynb", CANCER)
    for name in ("sato", "ueda"):
        save(
            folder / "in" / name / "chapter8.ipynb",
            [*SWAPPED[:-1], "import not_installed_here", "predictions = not_installed_here.f(w)"],
        )
    grade("in", cwd=folder)
    return folder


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
