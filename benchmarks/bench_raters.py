"""The pages that rest on ratings, at the size of MyoCardBench, with a judge's grade of every reply."""

import time
from statistics import median

from benchmarks.browser import filled_home, signed_in
from benchmarks.figures import Figure, at_most

ITEMS = 2263
PAGES = ("", "agreement/", "judge/", "judge/disagreements/", "key-points/", "preferences/")


def run() -> list[Figure]:
    figures = []
    with filled_home("benchmarks.raters_study", ITEMS) as home, signed_in(home) as client:
        for page in PAGES:
            times = []
            for _ in range(6):
                start = time.perf_counter()
                client.get(f"/studies/bench/results/{page}").raise_for_status()
                times.append(time.perf_counter() - start)
            figures.append(Figure(f"results/{page}, first visit", times[0], "s"))
            figures.append(at_most(f"results/{page}, nothing changed", 1000 * median(times[1:]), "ms", 300))
    return figures
