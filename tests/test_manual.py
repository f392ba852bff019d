"""The manual: its links lead somewhere, and its walk through a week prints what the page says."""

import os
import re
import shlex
import signal
import subprocess
import zipfile
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

from support import CHROMIUM, GRADE, QUIET, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
WEEK = (ROOT / "docs/week.md").read_text(encoding="utf-8")
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
ENVIRONMENT = os.environ | {
    "PATH": os.pathsep.join([str(Path(GRADE).parent), os.environ["PATH"]]),
    "BROWSER": "true",  # a program that opens nothing
    "COLUMNS": "80",
}


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", prose(page))
    return [target for target in targets if "://" not in target]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_and_anchor_resolves():
    assert [f"{page.name}: {link}" for page in PAGES for link in links(page) if not resolves(page, link)] == []


def test_the_readme_lists_every_page():
    listed = {link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")} - listed == set()


def commands(block):
    """Each command of a console block, with what the page says that it prints."""
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        yield command, shown


def assert_same(printed, shown):
    """Word for word. On the page, "…" stands for a part that differs from run to run."""
    printed, shown = " ".join(printed.split()), " ".join(shown.split())
    pattern = ".+?".join(map(re.escape, shown.split("…")))
    if not re.fullmatch(pattern, printed):
        assert printed == shown


def mark_as_the_page_says(address):
    rows = re.findall(r"^\| ([\w ]+) \| (`a` .+) \|$", WEEK, re.MULTILINE)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page()
        page.goto(address)
        page.get_by_role("button", name="Start marking").click()
        page.get_by_role("link", name="meaning", exact=True).click()
        for student, keys in rows:
            expect(page.locator("#who")).to_have_text(student)
            *item, last = [key.replace("Enter", "\n") for key in re.findall(r"`(.+?)`", keys)]
            page.keyboard.type("".join(item))
            expect(page.locator("#given")).to_contain_text("by ")
            page.keyboard.type(last)
        expect(page.locator("#finished")).to_have_text("No answer is left to mark.")


def review(folder):
    with subprocess.Popen([GRADE, "review"], cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as server:
        try:
            first_line = server.stdout.readline()
            mark_as_the_page_says(first_line.split()[-1])
        finally:
            server.send_signal(signal.SIGTERM)  # as Ctrl-C, which a job in the background ignores
        return first_line + server.stdout.read()


def output_of(command, folder):
    done = subprocess.run(
        shlex.split(command), cwd=folder, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
def test_the_week_prints_what_the_page_says(tmp_path):
    folder, blocks = tmp_path, BLOCK.findall(WEEK)
    for language, block in blocks:
        if script := re.match(r"# (\w+\.py)\n", block):
            (folder / script[1]).write_text(block, encoding="utf-8")
        for command, shown in commands(block) if language == "console" else ():
            if command.startswith("cd "):
                folder /= command.removeprefix("cd ")
            elif command == "grade review":
                assert_same(review(folder), shown)
            else:
                assert_same(output_of(command, folder), shown)

    # A reader who types the cells in Jupyter gets the same notebook as one who runs the script.
    solution = nbformat.read(folder / "reference/hw1/solution.ipynb", as_version=4)
    cells = [
        block.strip() for language, block in blocks if language not in ("console", "sh") and not block.startswith("# ")
    ]
    assert cells[0] in [cell.source for cell in solution.cells]
    assert cells[1:] == [cell.source for cell in solution.cells[-3:]]

    with zipfile.ZipFile(folder / "feedback.zip") as archive:
        feedback = archive.read("kim_Kim_Min_hw1.html").decode()
    assert re.search(r"^> (.+)$", WEEK, re.MULTILINE)[1] in feedback
    assert "That is the slope." in feedback
