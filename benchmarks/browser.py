"""Timing a screen of work in headless Chromium, against `ecgreview serve` on SQLite."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
from playwright.sync_api import Page, sync_playwright

from benchmarks.command import environment_for, serving
from benchmarks.reading_study import EMAIL, PASSWORD

# The clock stops after the frame that follows "ecg-drawn". The server's time is from request to first byte.
_WATCH = """() => {
  const url = location.href;
  performance.clearResourceTimings();
  window.timed = new Promise((resolve) => {
    let pressed;
    addEventListener("keydown", (event) => { if (event.key === "Enter") pressed = event.timeStamp }, true);
    addEventListener("ecg-drawn", () => requestAnimationFrame(() => setTimeout(() => {
      const [request] = performance.getEntriesByName(url, "resource");
      resolve([performance.now() - pressed, request.responseStart - request.requestStart]);
    })), { once: true });
  });
}"""


@contextmanager
def filled_home(module: str, size: int) -> Iterator[Path]:
    """A scratch home with the study that `module` makes."""
    with tempfile.TemporaryDirectory(prefix="ecgreview-bench-") as scratch:
        subprocess.run([sys.executable, "-m", module, str(size)], env=environment_for(Path(scratch)), check=True)
        yield Path(scratch)


@contextmanager
def signed_in(home: Path) -> Iterator[httpx2.Client]:
    """A client without a browser, for timing the server alone."""
    with serving(home) as address, httpx2.Client(base_url=address, timeout=600, trust_env=False) as client:
        [token] = set(re.findall('name="csrfmiddlewaretoken" value="(.*?)"', client.get("/account/sign-in/").text))
        client.post("/account/sign-in/", data={"login": EMAIL, "password": PASSWORD, "csrfmiddlewaretoken": token})
        yield client


@contextmanager
def first_screen(home: Path, queue: str) -> Iterator[Page]:
    """Signed in, at the start of the queue whose button has this word."""
    with serving(home) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=address, viewport={"width": 1440, "height": 900})
        page.goto("/account/sign-in/")
        page.get_by_label("Email").fill(EMAIL)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("button", name=queue).click()
        page.wait_for_load_state("networkidle")
        yield page


def timed_submit(page: Page) -> tuple[float, float]:
    """The milliseconds from Ctrl+Enter until the next ECG is drawn, and the server's share of them."""
    page.evaluate(_WATCH)
    page.keyboard.press("Control+Enter")
    drawn, served = page.evaluate("window.timed")
    return drawn, served
