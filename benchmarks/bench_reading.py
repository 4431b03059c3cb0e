"""From Ctrl+Enter to the next ECG on screen, in headless Chromium against `ecgreview serve` on SQLite.

A case's second read costs more than its first, since it settles the case, so the two are measured apart.
"""

from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from benchmarks.browser import filled_home, first_screen, timed_submit
from benchmarks.figures import Figure, at_most
from benchmarks.reading_study import AWAITING

CASES = 22_630

# Less than any reader takes, and enough for the page to fetch the next signal.
_READING_MS = 1000
_SCRIPT_BYTES = """() => performance.getEntriesByType("resource")
  .filter((entry) => entry.name.endsWith(".js")).reduce((sum, entry) => sum + entry.decodedBodySize, 0)"""


def run() -> list[Figure]:
    with filled_home("benchmarks.reading_study", CASES) as home:
        return measure(home)


def measure(home: Path) -> list[Figure]:
    with first_screen(home, "reading") as page:
        figures = [at_most("script", page.evaluate(_SCRIPT_BYTES) / 1000, "KB", 150)]
        for which in ("second", "first"):
            drawn, served = zip(*(_read(page) for _ in range(AWAITING)), strict=True)
            figures.append(at_most(f"submit to next ECG drawn, {which} reads", median(drawn), "ms", 160))
            figures.append(at_most(f"server time, {which} reads", median(served), "ms", 32))
    return figures


def _read(page: Page) -> tuple[float, float]:
    page.keyboard.type("70n")
    page.wait_for_timeout(_READING_MS)
    return timed_submit(page)
