from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.needs import program

expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    # The headless shell has the same engine and no window round it, so a new page takes a third of the work.
    path = program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield browser
        browser.close()
