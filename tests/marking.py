"""`grade review` in a thread, and what a marker does on its page."""

import contextlib
import threading
import urllib.error
import urllib.request

from playwright.sync_api import expect

from grader.review.server import Review

expect.set_options(timeout=15_000)


@contextlib.contextmanager
def serving(folder, address=None):
    with contextlib.closing(Review(folder, 0, None, address)) as server:
        threading.Thread(target=server.serve, daemon=True).start()
        yield server


def enter(page, selector, text):
    page.fill(selector, text)
    page.keyboard.press("Tab")


def saved(page):
    expect(page.locator("#saved")).to_have_text("Saved")


def post(url, body):
    try:
        reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, body, timeout=20)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, reply.read()
