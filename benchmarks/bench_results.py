"""The dashboard of `ecgreview serve` at the size of MyoCardBench and at ten times that, an export, and a bootstrap."""

import re
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx2
import numpy as np

from benchmarks.browser import filled_home, signed_in
from benchmarks.command import COMMAND, environment_for
from benchmarks.figures import Figure, at_most
from evaluations.stats.intervals import Intervals
from evaluations.stats.ranking import ranking
from evaluations.stats.resampling import bootstrap_weights
from evaluations.stats.samples import Sample

ITEMS = 2263
GRADES, STREAMED_GRADES = 3, 30
_STUDY = "benchmarks.results_study"
_GRADE = (sys.executable, "-m", _STUDY, "grade")
_NOT_FRESH = re.compile('id="(?:re)?computing"[^>]*every ([0-9]+)s')
_UNGRADED = re.compile("([0-9,]+) not graded")


class Timings(NamedTuple):
    """In seconds, until the dashboard shows fresh scores and comparisons."""

    first: float
    unchanged: float
    regraded: float
    behind: float
    """The greatest age, under a grade a second, of a grade that the page did not show."""
    longest_request: float
    megabytes: float


def run() -> list[Figure]:
    with filled_home(_STUDY, ITEMS) as home:
        small = _apart(home, 1)
    with filled_home(_STUDY, 10 * ITEMS) as home:
        large, exported = _apart(home, STREAMED_GRADES), _export_reads(home)
    return [
        Figure(f"first dashboard, {ITEMS:,} items by 7 models", small.first, "s"),
        at_most("dashboard when nothing changed", 1000 * small.unchanged, "ms", 300),
        at_most("dashboard after a new grade", small.regraded, "s", 3),
        Figure("ten times the items: first fresh dashboard", large.first, "s"),
        at_most("ten times the items: nothing changed", 1000 * large.unchanged, "ms", 140),
        at_most(
            "ten times the items: nothing changed, against the smaller", large.unchanged / small.unchanged, "x", 12
        ),
        at_most("ten times the items: fresh after a new grade", large.regraded, "s", 4),
        at_most("ten times the items: behind under a grade a second", large.behind, "s", 10),
        at_most("ten times the items: a new grade, against the smaller", large.regraded / small.regraded, "x", 12),
        at_most("ten times the items: longest request while computing", large.longest_request, "s", 3),
        at_most("ten times the items: the server's peak memory", large.megabytes, "MB", 1000),
        at_most(f"export of {10 * ITEMS:,} reads, start-up included", exported, "s", 3),
        at_most("1,000 draws of 44 AUROCs on 2,198 cases", _bootstrap(), "s", 1),
    ]


def _apart(home: Path, streamed: int) -> Timings:
    """In a new process, whose largest child is the server and not what filled the study."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, home, streamed).result()


def measure(home: Path, streamed: int) -> Timings:
    requests: list[float] = []
    with signed_in(home) as client:
        first = _until_fresh(client, requests)
        unchanged = median(_until_fresh(client, requests) for _ in range(9))
        regraded = []
        for _ in range(GRADES):
            subprocess.run([*_GRADE, "1"], env=environment_for(home), check=True, stdout=subprocess.DEVNULL)
            regraded.append(_until_fresh(client, requests))
        behind = _behind(client, home, streamed, requests)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Timings(first, unchanged, median(regraded), behind, max(requests), peak / 1e6)


def _until_fresh(client: httpx2.Client, requests: list[float]) -> float:
    start = time.perf_counter()
    while True:
        _, pause = _dashboard(client, requests)
        if not pause:
            return time.perf_counter() - start
        time.sleep(pause)


def _behind(client: httpx2.Client, home: Path, grades: int, requests: list[float]) -> float:
    """The page's count of ungraded replies tells which grades it shows. It shows them until the next page comes."""
    before, pause = _dashboard(client, requests)
    shown, replaced = 0, []
    command = [*_GRADE, str(grades)]
    with subprocess.Popen(command, env=environment_for(home), stdout=subprocess.PIPE, text=True) as grader:
        while shown < grades and not grader.poll():
            time.sleep(pause or 1)
            ungraded, pause = _dashboard(client, requests)
            replaced.append((shown, time.time()))
            shown = before - ungraded
        given = list(map(float, grader.communicate()[0].split()))
    return max(until - given[first_absent] for first_absent, until in replaced)


def _dashboard(client: httpx2.Client, requests: list[float]) -> tuple[int, int]:
    """How many replies are ungraded, and unless it is fresh the seconds after which the page asks again, at most 2."""
    page = client.get("/studies/bench/results/").raise_for_status()
    requests.append(page.elapsed.total_seconds())
    waiting, ungraded = _NOT_FRESH.search(page.text), _UNGRADED.search(page.text)
    assert waiting or "model-6" in page.text
    return int(ungraded[1].replace(",", "")) if ungraded else 0, min(int(waiting[1]), 2) if waiting else 0


def _export_reads(home: Path) -> float:
    start = time.perf_counter()
    command = [*COMMAND, "export", "bench", "reads"]
    written = subprocess.run(command, env=environment_for(home), check=True, capture_output=True).stdout
    assert written.count(b"\n") > 10 * ITEMS
    return time.perf_counter() - start


def _bootstrap() -> float:
    """Simulated labels, from 0.5% to 44% of the cases, on PTB-XL's number of test patients."""
    random, cases, patients = np.random.default_rng(0), 2198, 1904
    truth = random.random((cases, 44)) < np.geomspace(0.005, 0.44, 44)
    sample = Sample.of(np.arange(cases), np.arange(cases) % patients, truth + random.normal(size=truth.shape), truth)
    ranking(sample[np.arange(10)], np.ones((patients, 1)))  # Imports scipy.
    start = time.perf_counter()
    figures = ranking(sample, bootstrap_weights([patients])[:, :1001].copy())
    assert all(figures["auroc", label].interval(Intervals.CLUSTERED, patients) for label in range(44))
    return time.perf_counter() - start
