"""From a key to "Saved" in Chromium, in a large class, while the views are being written. See docs/performance.md."""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from classes import BIN
from terms import Instructor, essay

# Milliseconds from a key to the frame after the one in which `selector` shows something new that matches `pattern`.
TIMED_KEY = """async ([key, selector, pattern]) => {
  const text = () => document.querySelector(selector)?.textContent, before = text(), began = performance.now();
  const isDone = () => text() !== before && text().match(pattern) && $("#saved").textContent === "Saved";
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  do await new Promise(requestAnimationFrame); while (!isDone() && performance.now() - began < 20000);
  await new Promise(resolve => setTimeout(resolve));
  return performance.now() - began;
}"""


def report(what: str, times: list[float]) -> None:
    ordered = sorted(times)
    figures = statistics.median(ordered), ordered[int(0.95 * (len(ordered) - 1))], ordered[-1]
    print(f"| {what} | " + " | ".join(f"{each:.0f} ms" for each in figures) + " |", flush=True)


def mark(page: Page, url: str, answers: int) -> None:
    page.add_init_script("localStorage.marker = 'Kim'")
    began = time.perf_counter()
    page.goto(url + "#question/hw1/why")
    page.wait_for_selector("#together")
    print(f"The question opened in {time.perf_counter() - began:.2f} s.")
    page.keyboard.press("a")
    page.keyboard.type("3\nGood.\n")
    page.locator("#score", has_text="3 / 4").wait_for()
    blanks = [page.evaluate(TIMED_KEY, ["1", "#score", "/"]) for _ in range(10)]
    saves, moves = [], []
    for _ in range(answers):
        moves.append(page.evaluate(TIMED_KEY, ["Enter", "#who", "."]))
        time.sleep(0.2)
        saves.append(page.evaluate(TIMED_KEY, ["1", "#score", "^3"]))
    print("| | Median | 95th percentile | Slowest |\n|---|---|---|---|")
    report("A save", saves)
    report("The next answer", moves)
    report("A save for all the blank answers", blanks)
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=3000, help="of whom one in ten leaves the essay blank")
    parser.add_argument("--answers", type=int, default=100, help="to mark")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        instructor = Instructor(Path(folder), ["hw1"])
        texts = [f"Answer {number}" if number % 10 else "" for number in range(options.students)]
        instructor.put({f"in/s{number:04}/hw1.ipynb": essay(text) for number, text in enumerate(texts)})
        instructor.grade("in")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with subprocess.Popen([BIN / "grade", "review", "--no-browser"], cwd=folder, stdout=subprocess.PIPE) as server:
            try:
                mark(browser.new_page(), server.stdout.readline().decode().split()[-1], options.answers)
            finally:
                server.terminate()
