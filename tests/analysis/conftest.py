import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if not (path := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def open_page(browser):
    """Opens a file in a real browser, where it must log nothing and load nothing."""
    page, problems = browser.new_page(), []
    page.on("pageerror", problems.append)
    page.on("console", lambda message: problems.append(message.text))
    page.on(
        "request",
        lambda r: r.url.startswith("data:") or r.is_navigation_request() or problems.append(r.url),
    )

    def open_(path):
        page.goto(path.as_uri())
        return page

    yield open_
    assert not problems
    assert "NaN" not in re.sub(r'src="[^"]*"', "", page.inner_html("main"))
    page.close()
