"""The feedback page, in a real browser."""

import base64
import io
import shutil
import subprocess
import time
from types import SimpleNamespace

import msgspec
import pytest
from PIL import Image
from playwright.sync_api import expect

from corpus import save
from grader.checks.observations import Failure, Output, Run
from grader.checks.reason import because
from grader.intake.notebook import Cell
from grader.pages import markup
from grader.pages.notebook import cells_html, notebook_html
from grader.pages.render import render
from grader.record.rows import CheckResult, Row
from hostile import NAME, hand_in_hostile
from support import CANCER, ROOT, SWAPPED, by_student, grade

NO_FIGURES = SimpleNamespace(solver=SimpleNamespace(figures=[]))
RICH = {
    "estimator": "from sklearn.linear_model import Ridge\nRidge(alpha=3).fit([[0], [1]], [0, 1])",
    "progress": "for n in range(101):\n    print(f'\\r{n}% done', end='', flush=True)",
    "animation": """
        import matplotlib.pyplot as plt
        from matplotlib.animation import FuncAnimation
        from IPython.display import HTML, Javascript, clear_output, display
        figure = plt.figure(figsize=(2, 2)); plt.close()
        HTML(FuncAnimation(figure, lambda n: figure.gca().plot([0, n]), frames=2).to_jshtml())""",
    "plotly": "display({'application/vnd.plotly.v1+json': {'data': []}}, raw=True)",
    "plotly_html": "HTML('<div><script>Plotly.newPlot()</script><div id=plot></div></div>')",
    "widget": "display({'application/vnd.jupyter.widget-view+json': {}, 'text/plain': 'IntSlider()'}, raw=True)",
    "video": "HTML('<video controls><source src=a.mp4>Your browser does not support the video tag.</video>')",
    "script": "Javascript('1')",
    "frames": "for n in range(3):\n    print('frame', n)\n    clear_output(wait=True)",
    "large": "HTML('<p>' + 'a' * 30_000_000)",
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """Gives the address of a student's page."""
    folder = tmp_path_factory.mktemp("feedback")
    hand_in_hostile(folder)
    save(folder / "in/kim/breast_cancer.ipynb", CANCER)
    shutil.copy(ROOT / "assignments/chapter8/chapter8.ipynb", save(folder / "in/blank/chapter8.ipynb", []))
    grade("in", cwd=folder)
    return lambda student: (folder / "results" / by_student(folder / "results")[student]["feedback"]).as_uri()


@pytest.fixture
def page(browser):
    """Fails the test if a page runs a script, or asks for anything but itself."""
    page, strays = browser.new_page(), []
    page.route("**://mock.invalid/**", lambda route: route.abort())
    page.on("request", lambda request: None if request.url.endswith(".html") else strays.append(request.url))
    page.on("console", lambda message: strays.append(message.text) if "Security Policy" in message.text else None)
    yield page
    assert page.title() != "ran"
    assert strays == []
    page.close()


@pytest.fixture
def show(page, tmp_path):
    """Opens a page of these cells, where a string is Markdown."""

    def show(*cells, run=None, given=frozenset(), **fields):
        cells = [Cell(n, "markdown", each) if isinstance(each, str) else each for n, each in enumerate(cells, 1)]
        row = Row(student="abe", file="a.ipynb", status="graded", score=1, max_score=2, **fields)
        html = render("feedback.html", row=row) + notebook_html(NO_FIGURES, {}, cells, run or Run(), "", given)
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        page.goto((tmp_path / "page.html").as_uri())

    return show


def printed(page):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    done = subprocess.run(["pdftotext", "-raw", "-", "-"], input=page.pdf(format="A4"), capture_output=True, check=True)
    return "".join(done.stdout.decode().split())


def box(page, text):
    return page.locator("math").get_by_text(text, exact=True).bounding_box()


def test_nothing_in_a_notebook_runs_or_fetches(graded, page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(graded(NAME))
    expect(page.locator(".score")).to_have_text("6 / 10")
    expect(page.locator(".checks li").first).to_contain_text("colours are swapped")
    expect(page.locator(".failure")).to_contain_text("ValueError: <script>")
    expect(page.locator("#cell-9")).to_contain_text("重み")
    expect(page.locator("#cell-9 .placeholder")).to_contain_text("A picture is not shown")
    expect(page.locator("math msubsup")).to_be_visible()
    widths = page.locator("figure img, #cell-7 img").evaluate_all("all => all.map(i => i.naturalWidth > 99)")
    assert widths == [True, True]
    assert page.locator("script, iframe, svg, [onerror], [href^=javascript], #cell-9 img[src]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_text("Go to cell 6").click()
    expect(page.locator(".cell:target")).to_contain_text("predictions =")


def test_the_students_confusion_matrices_are_shown(graded, page):
    page.goto(graded("kim"))
    expect(page.locator("figure")).to_contain_text(["10 critical", "2 critical"])


def test_a_handouts_lesson_is_folded(graded, page):
    page.goto(graded("blank"))
    expect(page.locator(".fold").first).to_be_visible()
    expect(page.locator("#cell-1")).to_be_hidden()


@pytest.mark.slow
def test_rich_outputs_are_readable_or_have_a_placeholder(tmp_path, page):
    save(tmp_path / "rich/chapter8.ipynb", [*RICH.values(), *SWAPPED])
    grade("rich", cwd=tmp_path)
    page.goto(next((tmp_path / "results/feedback").iterdir()).as_uri())
    shown = {name: page.locator(f"#cell-{number} .shown") for number, name in enumerate(RICH, 1)}
    expect(shown["estimator"]).to_have_text("Ridge(alpha=3)")
    expect(shown["progress"]).to_have_text("100% done")
    expect(shown["frames"]).to_have_text("frame 2")
    expect(shown["animation"]).to_have_text("This is the first frame of an animation.")
    assert shown["animation"].locator("img").evaluate("i => i.naturalWidth") > 99
    expect(shown["large"]).to_contain_text("too large")
    for name in ("plotly", "plotly_html", "widget", "video", "script"):
        expect(shown[name]).to_have_text("This output is interactive. Open the notebook in Jupyter to see it.")


def test_given_cells_show_when_opened_linked_to_or_printed(show, page):
    check = CheckResult(id="w", cell=2)
    run = Run(failures=[Failure(2, 1, "NameError", "w")])
    show("# Lesson", Cell(2, "code", "given(w)"), "Mine", run=run, given={1, 2}, checks=[check])
    expect(page.locator(".cell:visible")).to_have_text(["Mine"])
    expect(page.locator("summary")).to_have_text("Given cells 1\N{EN DASH}2 · Lesson · An error was raised here.")
    assert "LessonCell2given(w)" in printed(page)
    page.get_by_text("Go to cell 2").click()
    expect(page.locator("#cell-2")).to_be_in_viewport()
    page.reload()
    expect(page.locator(".cell:visible")).to_have_count(2)
    page.locator("summary").press("Enter")
    expect(page.locator(".cell:visible")).to_have_count(3)


def test_checks_lead_with_what_went_wrong(show, page):
    error = "assert f('<a>  b') == 2."
    reasons = (because("test_failed", error=error),)
    commented = SimpleNamespace(**msgspec.structs.asdict(CheckResult(id="essay", undecided=True)) | {"comment": "<b>"})
    checks = [
        CheckResult(id="bonus", extra=True),
        CheckResult(id="right", passed=True),
        commented,
        CheckResult(id="wrong", reasons=reasons, message=f"The test fails: {error}"),
    ]
    show(checks=checks, days_late=2, penalty=1.5)
    expect(page.locator(".checks li > span")).to_have_text(["wrong", "essay", "right", "bonus Extra credit"])
    assert page.locator(".checks code").inner_text() == "assert f('<a>  b') == 2"
    expect(page.locator(".note")).to_have_text(
        ["Handed in 2 days late. 1.5 points were taken off.", "From your instructor: <b>"]
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"$\arg\max_w f$", "argmaxwf"),
        (r"$\boldsymbol{w\theta} \bm{1}$", "𝒘𝜽𝟏"),
        (r"$\mathbf{Xw} \mathbb{RE} \mathcal{LN}$", "𝐗𝐰ℝ𝔼ℒ𝒩"),
        (r"$\newcommand{\norm}[1]{\lVert#1\rVert} \norm{w}$", "‖w‖"),
        (r"$\newcommand\p[2][2]{#2^#1} \def\q#1{(#1)} \p{x} \p[3]y \q z$", "x2y3(z)"),
        (r"$\DeclareMathOperator*{\best}{best} \best_w$", "bestw"),
        (r"\begin{equation} a \label{first} \end{equation}", "a"),
        (r"$\text{if a<b} \quad x<y$", "ifa<bx<y"),
        ("$$\na\n- b % why\n$$", "a\N{MINUS SIGN}b%why"),
        (r"$\mathop{\arg\max}_x \operatorname*{arg\,min}_y \operatorname{\mathbb{E}}$", "argmaxxargminy𝔼"),
        (r"$a \not= 20% \cancel{b}$", "a≠20%b"),
        ("> $$\n> a\n> $$", "a"),
        ("| norm | 2 |\n|---|---|\n| $\\|w\\|$ | $|x|$ |", "‖w‖|x|"),
    ],
)
def test_mathematics(show, page, source, expected):
    show(source)
    assert "".join("".join(page.locator("math").all_text_contents()).split()) == expected
    assert page.locator("td").count() == (2 if source.startswith("|") else 0)


def test_limits_lines_and_tags_stand_in_their_places(show, page):
    show(r"$$\arg\max_w f \\ g \tag{7}$$")
    operator = page.locator("munder mo").bounding_box()
    assert box(page, "w")["y"] >= operator["y"] + operator["height"]
    assert box(page, "g")["y"] > box(page, "w")["y"]
    assert box(page, "(7)")["x"] > box(page, "g")["x"] + 30


def test_aligned_equations_meet_at_their_signs(show, page):
    show(r"$$\begin{aligned} a + b + c &= d \\[2pt] e &= f + g + h \end{aligned}$$")
    first, second = (sign.bounding_box() for sign in page.locator("mo", has_text="=").all())
    assert first["x"] == pytest.approx(second["x"], abs=1)
    assert first["y"] < second["y"]
    assert second["x"] - box(page, "e")["x"] < 20
    expect(page.locator("math")).not_to_contain_text("2pt")


def test_a_macro_holds_for_later_cells_and_outputs_but_no_other_notebook(show, page):
    run = Run(outputs=[Output(3, "text/latex", r"$\w$")])
    show(r"$\newcommand{\w}{q}$", r"$\w$", Cell(3, "code", "w"), run=run)
    expect(page.locator("math")).to_have_text(["q", "q"])
    show(r"$\w$")
    expect(page.locator("math")).to_have_text([r"\w"])


def test_dollars_in_code_open_no_formula(show, page):
    show("`$a` and `b$` cost \\$5 or \\$6.\n\n```\n$x$\n\n$$\n```\n\n    $y<z$\n\nOnly $5.\n\nOr $6.")
    expect(page.locator("math")).to_have_count(0)
    expect(page.locator(".cell")).to_have_text("$a and b$ cost $5 or $6. $x$ $$ $y<z$Only $5. Or $6.")


@pytest.mark.parametrize(
    "source",
    [
        r"$\def\a{\a\a}\a$",
        r"$\def\a#1{\a{#1#1}}\a x$",
        "$" + "{" * 5000 + "$",
        "$a" + "\\text{a}" * 2000,
        "`a``" * 4000,
    ],
    ids=range(5),
)
def test_broken_mathematics_is_soon_shown_as_its_source(source):
    start = time.process_time()
    assert "<math" not in markup.markdown(source, {})
    assert time.process_time() - start < 2


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("my plot.png", "![my plot.png](attachment:my plot.png)"),
        ("my plot.png", '![](attachment:my%20plot.png "A title")'),
        ("my%20plot.png", "![](attachment:my%20plot.png)"),
        ("my plot.png", "![](<attachment:my plot.png>)"),
        ("図 1.png", "![図](attachment:図 1.png)"),
        ("図.png", "![図](attachment:%E5%9B%B3.png)"),
        ("か\u3099.png", "![](attachment:が.png)"),
        ("plot (1).png", "(![plot (1).png](attachment:plot (1).png))"),
        ("plot[1].png", "![plot[1].png](attachment:plot[1].png)"),
        ("a&b's.png", '<img src="attachment:a&amp;b\'s.png" width=50>'),
    ],
)
def test_attachments(show, page, name, source):
    Image.new("RGB", (7, 7)).save(picture := io.BytesIO(), "png")
    attachments = {name: {"image/png": base64.b64encode(picture.getvalue()).decode()}}
    show(Cell(1, "markdown", source, attachments=attachments))
    assert page.locator(".cell img").evaluate("i => i.naturalWidth") == 7
    expect(page.locator(".cell")).not_to_contain_text("png")


def test_printing_cuts_nothing(show, page):
    code = [f"name{n}" for n in range(80)]
    lines = [f"line{n}." for n in range(300)]
    table = "<table><tr>" + "".join(f"<td>column{n}.</td>" for n in range(30)) + "</tr></table>"
    formula = "$$" + " + ".join(str(n) for n in range(1000, 1060)) + "$$"
    formula += r" $$\begin{aligned} a &= " + " + ".join(str(n) for n in range(1060, 1078)) + r"\end{aligned}$$"
    run = Run(outputs=[Output(1, "stdout", "\n".join(lines)), Output(1, "text/html", table)])
    show(Cell(1, "code", " + ".join(code)), formula, "<details><summary>Hint</summary>Inside</details>", run=run)
    text = printed(page)
    expected = [*code, *lines, *(f"column{n}." for n in range(30)), *map(str, range(1000, 1078)), "Inside"]
    assert [each for each in expected if each not in text] == []


def test_dark_colours_are_for_the_screen_only(show, page):
    show("Text")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).not_to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_cells_for_a_marker_come_with_only_their_outputs():
    html = cells_html([Cell(2, "code", "x")], Run(outputs=[Output(1, "stdout", "other"), Output(2, "stdout", "own")]))
    assert "<pre>own</pre>" in html
    assert [each for each in ("other", "<h2", " id=") if each in html] == []


@pytest.mark.parametrize(
    "words",
    [
        "costs $5 and 20% of it $7",
        "low<mean and high>mean",
        "List<int>",
        "a<b and c>d",
        "<answer>so</answer>",
        "a <style> tag",
    ],
)
def test_no_word_of_an_essay_vanishes(show, page, words):
    show(f"I say: {words} <b>here</b>.")
    assert page.locator(".cell").inner_text() == f"I say: {words} here."
    expect(page.locator(".cell b")).to_have_text("here")


def test_nothing_of_a_formula_is_left_undrawn(show, page):
    show(r"$$\mathop{\arg\max}_x \cancel{y} \begin{array}{cc|c}1&2&3\end{array}$$")
    assert page.locator("mo > *").count() == 0
    assert "gradient" in page.locator("menclose").evaluate("each => getComputedStyle(each).backgroundImage")
    borders = page.locator("mtd").evaluate_all("all => all.map(each => getComputedStyle(each).borderRightStyle)")
    assert borders == ["none", "solid", "none"]
