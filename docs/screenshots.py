"""Remakes the manual's pictures from a fresh demo: `python -m docs.screenshots`. Needs Chromium on the PATH."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.command import demo

IMAGES = Path(__file__).parent / "images"
SCREENS = {"reader": "reading", "senior": "adjudication", "grader": "grading"}


def main() -> None:
    with tempfile.TemporaryDirectory() as home, demo(Path(home)) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for role, screen in SCREENS.items():
            page = _entered(browser, address, role)
            page.get_by_role("button", name=f"Start {screen}").click()
            page.locator("ecg-viewer svg").wait_for()
            page.screenshot(path=IMAGES / f"{screen}.png")
        page = _entered(browser, address, "lead")
        page.get_by_role("link", name="See the results").click()
        page.wait_for_load_state("networkidle")
        page.screenshot(path=IMAGES / "results.png")


def _entered(browser: Browser, address: str, role: str) -> Page:
    page = browser.new_page(viewport={"width": 1440, "height": 860})
    page.goto(address)
    page.get_by_role("button", name=f"Enter as {role}").click()
    return page


if __name__ == "__main__":
    main()
