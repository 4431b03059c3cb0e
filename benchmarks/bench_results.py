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
GRADES = 3
_STUDY = "benchmarks.results_study"
_NOT_FRESH = re.compile('id="(re)?computing"')


class Timings(NamedTuple):
    """In seconds, until the dashboard shows fresh scores and comparisons."""

    first: float
    unchanged: float
    regraded: float
    longest_request: float
    megabytes: float


def run() -> list[Figure]:
    with filled_home(_STUDY, ITEMS) as home:
        small = _apart(home)
    with filled_home(_STUDY, 10 * ITEMS) as home:
        large, exported = _apart(home), _export_reads(home)
    return [
        Figure(f"first dashboard, {ITEMS:,} items by 7 models", small.first, "s"),
        at_most("dashboard when nothing changed", 1000 * small.unchanged, "ms", 300),
        at_most("dashboard after a new grade", small.regraded, "s", 3),
        Figure("ten times the items: first fresh dashboard", large.first, "s"),
        Figure("ten times the items: nothing changed", 1000 * large.unchanged, "ms"),
        at_most(
            "ten times the items: nothing changed, against the smaller", large.unchanged / small.unchanged, "x", 12
        ),
        Figure("ten times the items: fresh after a new grade", large.regraded, "s"),
        at_most("ten times the items: a new grade, against the smaller", large.regraded / small.regraded, "x", 12),
        at_most("ten times the items: longest request while computing", large.longest_request, "s", 3),
        at_most("ten times the items: the server's peak memory", large.megabytes, "MB", 1000),
        at_most(f"export of {10 * ITEMS:,} reads, start-up included", exported, "s", 3),
        at_most("1,000 draws of 44 AUROCs on 2,198 cases", _bootstrap(), "s", 1),
    ]


def _apart(home: Path) -> Timings:
    """In a new process, whose largest child is the server and not what filled the study."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure, home).result()


def measure(home: Path) -> Timings:
    requests: list[float] = []
    with signed_in(home) as client:
        first = _until_fresh(client, requests)
        unchanged = median(_until_fresh(client, requests) for _ in range(9))
        regraded = []
        for _ in range(GRADES):
            subprocess.run([sys.executable, "-m", _STUDY, "grade"], env=environment_for(home), check=True)
            regraded.append(_until_fresh(client, requests))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Timings(first, unchanged, median(regraded), max(requests), peak / 1e6)


def _until_fresh(client: httpx2.Client, requests: list[float]) -> float:
    """Asks again every two seconds, as the page does."""
    start = time.perf_counter()
    while True:
        page = client.get("/studies/bench/results/").raise_for_status()
        requests.append(page.elapsed.total_seconds())
        if not _NOT_FRESH.search(page.text):
            assert "model-6" in page.text
            return time.perf_counter() - start
        time.sleep(2)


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
