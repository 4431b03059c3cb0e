"""From Ctrl+Enter to the next item on screen with its ECG drawn, in a study the size of MyoCardBench."""

from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from benchmarks.browser import filled_home, first_screen, timed_submit
from benchmarks.figures import Figure, at_most
from benchmarks.grading_study import MODELS

RESPONSES = 15_841
SUBMITS = 20


def run() -> list[Figure]:
    with filled_home("benchmarks.grading_study", RESPONSES // MODELS) as home:
        return measure(home)


def measure(home: Path) -> list[Figure]:
    with first_screen(home, "grading") as page:
        drawn, served = zip(*(_grade(page) for _ in range(SUBMITS)), strict=True)
    return [
        at_most(f"submit to next item drawn, {MODELS} responses", median(drawn), "ms", 200),
        at_most("server time", median(served), "ms", 74),
    ]


def _grade(page: Page) -> tuple[float, float]:
    points = page.locator("tr[data-counts], tr[data-negative]").count()
    page.keyboard.type(f"{'c' * points}70\n" * MODELS)
    page.locator("[data-saved]").get_by_text("Saved").wait_for()
    return timed_submit(page)
