"""A real class in `grade review`: one decision for each cause, and one for each common mistake."""

import json
import subprocess
from collections import Counter

import pytest
from playwright.sync_api import expect

from grader.course.locate import for_authoring
from grader.files import write_tree
from grader.pages import feedback
from grader.record.database import Record
from grader.record.evidence import Evidence
from homework import SHOP_CSV, asked
from kernels import filled
from marking import saved, serving
from support import by_student, eventually, grade, lesson, scores, solved
from terms import Instructor, essay

LOAD = 'import numpy as np\nprices = np.loadtxt("shop.csv", delimiter=",", skiprows=1, usecols=2)'
SD, TOP = "sd = prices.std(ddof=1)", "top = np.sort(prices)[-3:]"
CUMULATIVE = "def running(values):\n    return np.cumsum(values)"
SOLUTION = [
    LOAD,
    asked("sd", SD, "points=2"),
    asked("top", TOP, "points=2, forbid=['partition']"),
    asked("running", CUMULATIVE, "points=2, calls=[[1, 2]], hidden_calls=[list(range(12))]"),
]
LAST_ENTRY = "def running(values):\n    sums = np.cumsum(values)\n    sums[11:] = 0\n    return sums"
# Each kind of student: their answers, how many in 200, and the score that they deserve of 6.
KINDS = {
    "right": ([SD, TOP, CUMULATIVE], 74, 6),
    "divisor": (["sd = np.sqrt(((prices - prices.mean()) ** 2).mean())", TOP, CUMULATIVE], 18, 5),
    "default": (["sd = prices.std()", TOP, CUMULATIVE], 12, 5),
    "banned": ([SD, "top = np.sort(np.partition(prices, -3)[-3:])", CUMULATIVE], 24, 4),
    "typo": ([SD, "top = np.sort(price)[-3:]", CUMULATIVE], 21, 4),
    "lowest": ([SD, "top = np.sort(prices)[:3]", CUMULATIVE], 10, 4),
    "last": ([SD, TOP, LAST_ENTRY], 8, 4),
    "package": (
        ["from humanize import intcomma\nintcomma(1)\nsd = prices.std(ddof=len(intcomma(1)))", TOP, CUMULATIVE],
        9,
        6,
    ),
    "packagewrong": (["from humanize import intcomma\nsd = prices.var(ddof=len(intcomma(1)))", TOP, CUMULATIVE], 3, 4),
    "file": (["sd = prices.std(ddof=int(open('mine.txt').read()))\nprint('mine', sd)", TOP, CUMULATIVE], 11, 6),
    "filewrong": (["sd = prices.std(ddof=3 * int(open('mine.txt').read()))", TOP, CUMULATIVE], 3, 4),
    "filetyped": (["open('mine.txt')\nsd = {sd}", TOP, CUMULATIVE], 1, 4),
    "slow": ([SD, "import time\ntime.sleep(2)\n" + TOP, CUMULATIVE], 6, 6),
}
ON_THEIR_MACHINE = {"humanize.py": b"intcomma = str", "mine.txt": b"1"}


def hand_in_class(folder, kernel, counts):
    write_tree(
        folder / "reference/hw",
        {"solution.ipynb": lesson(*SOLUTION), "data/shop.csv": SHOP_CSV["data/shop.csv"].encode()},
    )
    with for_authoring(folder) as course:
        assignment = course.load("hw")
    for kind, count in counts.items():
        answers = [
            each.replace("{sd}", str(assignment.published.references.values["sd"].value)) for each in KINDS[kind][0]
        ]
        notebook = json.loads(
            kernel.run(filled(assignment, *answers).decode(), assignment.published.files | ON_THEIR_MACHINE)
        )
        for number in range(count):
            notebook["cells"][-2]["source"] += [f"\n# {kind} {number}"]
            write_tree(folder / "in", {f"{kind}-{number}/hw.ipynb": json.dumps(notebook).encode()})


def by_kind(results):
    return {
        kind: set(found)
        for kind in KINDS
        if (found := [s for name, s in scores(results).items() if name.split("-")[0] == kind])
    }


@pytest.fixture(scope="module")
def graded(tmp_path_factory, kernel):
    folder = tmp_path_factory.mktemp("class")
    counts = {
        "divisor": 2,
        "default": 1,
        "banned": 2,
        "typo": 2,
        "last": 1,
        "file": 2,
        "filewrong": 1,
        "filetyped": 1,
        "package": 2,
    }
    hand_in_class(folder, kernel, counts)
    grade("in", cwd=folder)
    return folder


@pytest.fixture
def course(graded, tmp_path):
    subprocess.run(["cp", "-r", graded / "results", graded / "reference", graded / "in", tmp_path], check=True)
    return tmp_path


def test_what_waits_is_listed_by_cause_and_a_self_check_settles_only_what_it_can(course, visit):
    with serving(course / "results") as server:
        page = visit(server.url)
        expect(page.locator(".cause > b")).to_have_text(
            ["4 students open mine.txt, which is not here", "2 students import humanize, which is missing"]
        )
        card = page.locator(".cause").first
        card.get_by_role("button", name="Accept the work whose saved self-check passed (2 students)").click()
        page.get_by_role("button", name="Fail the work").click()
        expect(page.locator(".cause > b").last).to_have_text("1 student's notebook opens mine.txt, which is not here")
        page.click("#undo")
        expect(page.locator("#saved")).to_have_text("Undid failing the work for 1 student")
    assert [by_kind(course / "results")[kind] for kind in ("file", "filewrong", "filetyped")] == [{6}, {None}, {None}]


def test_one_by_one_shows_the_students_own_code_and_saved_output_and_groups_nothing_that_differs(course, visit):
    with serving(course / "results") as server:
        page = visit(server.url)
        page.get_by_text("Go through them one by one").first.click()
        expect(page.locator("#who")).to_have_text("file-0")
        expect(page.locator("#answer .source").first).to_contain_text("ddof=int(open")
        expect(page.locator("#answer .runs > div")).to_contain_text(["mine 7.00", "FileNotFoundError"])
        page.get_by_role("button", name="All are right").click()
        expect(page.locator("#who")).to_have_text("file-1")
        page.goto(f"{server.url}#question/hw/sd")
        expect(page.locator("#score")).to_have_text("– / 2")
        expect(page.locator("#together")).to_have_count(0)
        page.goto(f"{server.url}#question/hw/running/{by_student(course / 'results')['last-0']['hand_in']}")
        expect(page.locator("#hidden")).to_contain_text("Where they differ")
        expect(page.locator("#hidden")).to_contain_text("66")


@pytest.mark.slow
def test_one_mark_covers_a_mistake_and_is_offered_for_a_late_hand_in(course, visit):
    with serving(course / "results") as server:
        page = visit(server.url)
        expect(page.locator("#mistakes .count")).to_have_text(["3 students", "2 students", "2 students"])
        page.locator("#mistakes .count").first.click()
        page.get_by_label("The group's points").fill("1")
        page.get_by_label("The group's comment").fill("Divide by n − 1.")
        page.get_by_role("button", name="Give this to 3 students").click()
        saved(page)
        write_tree(course / "in", {"default-9/hw.ipynb": (course / "in/default-0/hw.ipynb").read_bytes() + b"\n"})
        grade("in", cwd=course)
        assert by_kind(course / "results")["default"] == {4, 5}
        page.get_by_text("Back to the list").click()
        page.get_by_role("button", name="Give the same to 1 more").click()
        eventually(lambda: by_kind(course / "results")["default"] == {5})
    late = by_student(course / "results")["default-9"]["checks"][0]
    assert late["comment"] == "Divide by n − 1." and late["message"].startswith("Your sd")


def test_the_class_page_leads_with_the_common_mistakes(graded, browser):
    page = browser.new_page()
    page.goto((graded / "results/index.html").as_uri() + "#assignment=hw")
    for words in ("Your sd", "partition is not allowed", "NameError"):
        expect(page.locator("#common")).to_contain_text(words)
    page.locator("#common a").first.click()
    expect(page.locator("#list tbody th")).to_have_text(["default-0", "divisor-0", "divisor-1"])
    page.close()


def test_an_essay_is_found_wherever_it_stands(homework):
    hw = homework(
        "md:Why?",
        "md:" + solved("Because."),
        "why = marked('Why?', points=2)",
        "md:Now x.",
        asked("x", "x = 1"),
        "md:The end.",
    )

    def answer(edit=lambda cells: cells, code="x = 1"):
        notebook = json.loads(hw.notebook(code))
        edit(notebook["cells"])
        return hw.outcome(json.dumps(notebook).encode()).judged.evidence.answers["why"]

    essay = {"cell_type": "markdown", "metadata": {}, "source": "It follows."}
    assert answer().is_blank
    last, commented = answer(lambda cells: cells.append(essay)), answer(code="x = 1  # It follows.")
    assert [(each.is_blank, each.place, "It follows" in each.elsewhere) for each in (last, commented)] == [
        (False, "empty", True)
    ] * 2
    placed = answer(lambda cells: cells[1].update(essay))
    assert (placed.place, placed.elsewhere) == ("", "") and "It follows" in placed.html
    moved = answer(lambda cells: cells.__setitem__(slice(0, 2), [essay]))
    assert "It follows" in moved.html + moved.elsewhere


def test_an_essay_that_shares_the_last_cell_with_its_question_is_in_its_place(homework):
    hw = homework(asked("x", "x = 1"), "md:**Question.** Why?\n\n" + solved("So."), "why = marked('Why?', points=2)")
    answer = hw.outcome(hw.notebook("x = 1").replace(b"YOUR ANSWER HERE", b"It follows.")).judged.evidence.answers[
        "why"
    ]
    assert answer.place == "" and "It follows." in answer.html


@pytest.mark.slow
def test_a_class_of_200_is_settled_in_at_most_20_decisions_and_no_wrong_work_gains(tmp_path, kernel, visit):
    hand_in_class(tmp_path, kernel, {kind: count for kind, (_, count, _) in KINDS.items()})
    grade("in", "--timeout", 1, cwd=tmp_path)
    decisions = Counter()

    def decide(button):
        decisions[button.inner_text()] += 1
        button.click()

    with serving(tmp_path / "results") as server:
        page = visit(server.url)
        expect(page.locator(".cause > b")).to_contain_text(
            ["15 students open", "12 students import humanize", "6 students reach"]
        )
        for words in ("reach a limit", "import humanize"):
            decide(page.locator(".cause", has_text=words).get_by_role("button", name="and grade again"))
            expect(page.locator("#activity")).to_be_visible()
            expect(page.locator("#activity")).to_be_hidden(timeout=400_000)
            expect(page.locator(".cause", has_text=words)).to_have_count(0)
        decide(page.get_by_role("button", name="Accept the work"))
        decide(page.get_by_role("button", name="Fail the work"))
        expect(page.locator(".cause > b")).to_contain_text(["1 student's"])
        page.get_by_text("Go through them one by one").click()
        decide(page.get_by_role("button", name="All are wrong"))
        page.get_by_text("Back to the list").click()
        expect(page.locator("#mistakes .count")).to_have_text([f"{count} students" for count in (30, 24, 21, 10, 8, 3)])
        for place in range(5):
            page.locator("#mistakes .count").nth(place).click()
            page.get_by_label("The group's points").fill("" if place else "1")
            page.get_by_label("The group's comment").fill("See the lecture.")
            decide(page.locator("#give"))
            saved(page)
            page.get_by_text("Back to the list").click()
    assert by_kind(tmp_path / "results") == {kind: {score} for kind, (*_, score) in KINDS.items()}
    assert len(scores(tmp_path / "results")) == 200 and decisions.total() == 10


@pytest.mark.slow
def test_a_saved_plot_below_long_code_is_on_the_first_screen(homework, browser, tmp_path):
    hw = homework("import matplotlib.pyplot as plt", solved("plt.plot([1, 2])"), "plot = marked('Plot it.', points=1)")
    answer = hw.outcome(hw.notebook("x = 1\n" * 30 + "plt.plot([2, 1])", run=True)).judged.evidence.answers["plot"]
    term = Instructor(tmp_path / "term")
    term.put({"in/kim/hw1.ipynb": essay("Words")})
    term.grade("in")
    Record(term.out).save_evidence(1, Evidence({"why": answer}))
    with serving(term.out) as server, browser.new_page(viewport={"width": 1280, "height": 720}) as page:
        page.goto(server.url + "#question/hw1/why")
        expect(page.locator("#answer img").first).to_be_in_viewport(ratio=1)


def test_outputs_are_shown_as_jupyter_leaves_them_and_print_whole(homework, browser, tmp_path):
    hw = homework(asked("x", "x = 1"))
    code = """
        import numpy as np, pandas as pd
        from IPython.display import HTML, Math
        handle = display("starting", display_id=True)
        for step in range(300):
            handle.update(f"step {step}")
        display(HTML("<font color=red>warm</font>"), pd.DataFrame({"a": [1, 77]}).style.highlight_max(color="lime"))
        wide = pd.DataFrame(np.arange(24).reshape(2, 12) + 1234.5, columns=[f"measurement_{n}" for n in range(12)])
        display(wide.describe())
        Math(r"\\begin{pmatrix}" + "&".join(f"{n}.9876" for n in range(100, 114)) + r"\\end{pmatrix}")
    """
    outcome = hw.outcome(hw.notebook(code))
    (tmp_path / "page.html").write_bytes(feedback.page(outcome.row, outcome.page))
    with browser.new_page() as page:
        page.goto((tmp_path / "page.html").as_uri())
        expect(page.locator(".shown").first).to_have_text("'step 299'")
        expect(page.locator(".shown").get_by_text("warm")).to_have_css("color", "rgb(255, 0, 0)")
        expect(page.locator("td", has_text="77")).to_have_css("background-color", "rgb(0, 255, 0)")
        page.pdf(path=tmp_path / "page.pdf", format="A4")
    words = subprocess.run(
        ["pdftotext", tmp_path / "page.pdf", "-"], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {"measurement_0", "measurement_11", "1251.500000", "100.9876", "113.9876"} <= set(words)
