"""A report as Chromium shows it."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from support.needs import need


@contextmanager
def shown(path):
    """The page, which may fetch nothing, log no error and leave no picture broken."""
    program = need(shutil.which("chromium"), "needs the chromium browser on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        page, complaints = browser.new_page(), []
        page.on("console", lambda message: complaints.append(message.text))
        page.on(
            "request", lambda request: request.url == path.as_uri() or complaints.append(request.url[:80])
        )
        page.goto(path.as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        yield page
        assert not complaints
