"""From Ctrl+Enter to the next ECG on screen, in headless Chromium against `ecgreview serve` on SQLite.

A case's second read costs more than its first, since it settles the case, so the two are measured apart.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks.command import COMMAND, environment_for
from benchmarks.figures import Figure, at_most
from benchmarks.reading_study import AWAITING, EMAIL, PASSWORD

CASES = 22_630

# Less than any reader takes, and enough for the page to fetch the next signal.
_READING_MS = 1000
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
_SCRIPT_BYTES = """() => performance.getEntriesByType("resource")
  .filter((entry) => entry.name.endsWith(".js")).reduce((sum, entry) => sum + entry.decodedBodySize, 0)"""


def run() -> list[Figure]:
    with tempfile.TemporaryDirectory(prefix="ecgreview-bench-") as scratch:
        fill = [sys.executable, "-m", "benchmarks.reading_study", str(CASES)]
        subprocess.run(fill, env=environment_for(Path(scratch)), check=True)
        return measure(Path(scratch))


def measure(home: Path) -> list[Figure]:
    with _serving(home) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=address, viewport={"width": 1440, "height": 900})
        page.goto("/account/sign-in/")
        page.get_by_label("Email").fill(EMAIL)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("button", name="reading").click()
        page.wait_for_load_state("networkidle")
        figures = [at_most("script", page.evaluate(_SCRIPT_BYTES) / 1000, "KB", 150)]
        for which in ("second", "first"):
            drawn, served = zip(*(_read(page) for _ in range(AWAITING)), strict=True)
            figures.append(at_most(f"submit to next ECG drawn, {which} reads", median(drawn), "ms", 160))
            figures.append(at_most(f"server time, {which} reads", median(served), "ms", 50))
    return figures


@contextmanager
def _serving(home: Path) -> Iterator[str]:
    command = [*COMMAND, "serve", "--port", "0"]
    with subprocess.Popen(command, env=environment_for(home), stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield next(word for word in process.stdout.readline().split() if word.startswith("http://"))
        finally:
            process.terminate()


def _read(page: Page) -> tuple[float, float]:
    page.keyboard.type("70n")
    page.wait_for_timeout(_READING_MS)
    page.evaluate(_WATCH)
    page.keyboard.press("Control+Enter")
    drawn, served = page.evaluate("window.timed")
    return drawn, served
